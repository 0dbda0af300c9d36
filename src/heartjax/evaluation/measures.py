"""The measures that a clinical paper reports of predictions, each with a 95% interval."""

import html
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special, stats

from heartjax.data.words import counted
from heartjax.digits import as_text, number
from heartjax.errors import InputError, real_number
from heartjax.evaluation import calibration
from heartjax.evaluation.assessment import Assessment, Untouched
from heartjax.evaluation.decision_curve import net_benefit
from heartjax.evaluation.jackknife import Figure, Figures, share, with_intervals
from heartjax.evaluation.statistics import ALPHA
from heartjax.settings import THRESHOLD

MOST_CLASSES = 10  # the commonest, where each class is shown by itself
_CLEAR_GAP = 0.2  # in log odds, or in standard deviations of a value
_FAIR_SLOPES = (0.8, 1.2)
_PLACES = 3


@dataclass(frozen=True, eq=False)
class Measures:
    """How good some predictions are. What the rows do not define is NaN.

    Attributes:
        table: A row per measure: `estimate`, `low` and `high`.
        by_class: With more than two classes, such rows for each class against the rest.
        decision_curve: With two classes and risks, a row per threshold: the net benefit's
            `estimate`, `low` and `high`, and that of `treat_all`.
        threshold: The risk from which a row counts as positive, or None if it played no part.
        warnings: Sentences that say where predictions are clearly too high or too low on average.
        notes: Other sentences for the user.
    """

    table: pd.DataFrame
    by_class: pd.DataFrame | None
    decision_curve: pd.DataFrame | None
    threshold: float | None
    warnings: list[str]
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        """Return `table` as plain values."""
        return self.table.to_dict("index")

    def __repr__(self) -> str:
        return "\n".join([as_text(self.table, _PLACES).to_string(), *self.warnings, *self.notes])

    def _repr_html_(self) -> str:
        lines = "<br>".join(map(html.escape, [*self.warnings, *self.notes]))
        return f"{as_text(self.table, _PLACES).to_html()}<p>{lines}</p>"


def measures(source: Assessment | Untouched, threshold: float = THRESHOLD) -> Measures:
    """Measure the predictions for untouched rows.

    The intervals come from a jackknife that leaves out groups whole. They take the fitted models
    as given, so they can be narrower than an assessment's own.

    Args:
        source: An assessment, or `Untouched` rows. Of their two classes, the second is positive.
        threshold: With two classes, the risk from which a row counts as positive.
    """
    rows, threshold = untouched_of(source), checked_threshold(threshold)

    def estimated(figures: Figures) -> pd.DataFrame:
        return with_intervals(figures, len(rows.truth), rows.groups).rename_axis("measure")

    by_class = curve = used = None
    if not len(rows.classes):
        table = estimated(_of_values(rows))
    elif len(rows.classes) > 2:
        table = estimated(_of_all_classes(rows))
        each = {
            str(rows.classes[at]): estimated(_of_one_class(rows, at, rows.predicted == at))
            for at in shown_classes(rows)
        }
        by_class = pd.concat(each, names=["class"])
    elif rows.probabilities is None:
        table = estimated(_of_one_class(rows, 1, rows.predicted == 1))
    else:
        risks, used = rows.probabilities[:, 1], threshold
        table = estimated(_of_one_class(rows, 1, risks >= threshold))
        curve = net_benefit(rows.truth == 1, risks, rows.groups)
    return Measures(table, by_class, curve, used, list(_warnings(rows)), list(_notes(rows, table)))


def untouched_of(source: Assessment | Untouched) -> Untouched:
    """Return the predictions."""
    return source.untouched if isinstance(source, Assessment) else source


def checked_threshold(threshold: object) -> float:
    value = real_number("threshold", threshold)
    if not 0 < value < 1:
        raise InputError(f"threshold must be a risk between 0 and 1, such as 0.2, not {value:g}.")
    return value


def shown_classes(rows: Untouched) -> list[int]:
    """The positive class of two, or the commonest of more that the rows hold."""
    counts = np.bincount(rows.truth, minlength=len(rows.classes))
    if len(counts) == 2:
        return [1]
    return sorted(int(at) for at in np.argsort(-counts, kind="stable")[:MOST_CLASSES] if counts[at])


def _of_one_class(rows: Untouched, at: int, all_called: np.ndarray) -> Figures:
    all_events = rows.truth == at
    ranks = None if rows.ranking is None else _dense_ranks(rows.ranking[:, at])
    all_risks = None if rows.probabilities is None else rows.probabilities[:, at].clip(0, 1)
    all_odds = None if all_risks is None else calibration.log_odds(all_risks)

    def figures(kept: np.ndarray) -> dict[object, Figure]:
        events, called = all_events[kept], all_called[kept]
        found: dict[object, Figure] = {} if ranks is None else {"auc": _auc(events, ranks[kept])}
        if all_risks is not None and all_odds is not None:
            risks, odds = all_risks[kept], all_odds[kept]
            found |= {
                "brier": share((risks - events) ** 2),
                "calibration_slope": Figure(calibration.calibration_slope(events, odds)),
                "calibration_intercept": Figure(calibration.calibration_intercept(events, odds)),
                "mean_predicted": Figure(risks.mean(), least=0, most=1),
            }
        return found | {
            "observed": share(events),
            "sensitivity": share(called[events]),
            "specificity": share(~called[~events]),
            "ppv": share(events[called]),
            "npv": share(~events[~called]),
        }

    return figures


def _of_all_classes(rows: Untouched) -> Figures:
    right = rows.predicted == rows.truth
    ranks = None if rows.ranking is None else [_dense_ranks(each) for each in rows.ranking.T]
    errors = None
    if rows.probabilities is not None:
        errors = ((rows.probabilities - np.eye(len(rows.classes))[rows.truth]) ** 2).sum(axis=1)

    def figures(kept: np.ndarray) -> dict[object, Figure]:
        truth, found = rows.truth[kept], dict[object, Figure]()
        present, counts = np.unique(truth, return_counts=True)
        if ranks is not None:
            areas = [_auc(truth == at, ranks[at][kept]).value for at in present]
            found["auc"] = Figure(float(np.mean(areas)), int(counts.min()))
        if errors is not None:
            found["brier"] = Figure(errors[kept].mean(), least=0, most=2)
        recalls = np.bincount(truth, right[kept])[present] / counts
        return found | {
            "accuracy": share(right[kept]),
            "balanced_accuracy": Figure(recalls.mean(), len(kept)),
        }

    return figures


def _of_values(rows: Untouched) -> Figures:
    def figures(kept: np.ndarray) -> dict[object, Figure]:
        truth, predicted = rows.truth[kept].astype(float), rows.predicted[kept].astype(float)
        squared = np.mean((predicted - truth) ** 2)
        covariance = np.mean((predicted - predicted.mean()) * (truth - truth.mean()))
        slope = covariance / predicted.var() if np.ptp(predicted) else np.nan
        return {
            "r2": Figure(1 - squared / truth.var() if np.ptp(truth) else np.nan, most=1),
            "rmse": Figure(np.sqrt(squared), least=0),
            "mae": Figure(np.abs(predicted - truth).mean(), least=0),
            "calibration_slope": Figure(slope),
            "mean_predicted": Figure(predicted.mean()),
            "observed": Figure(truth.mean()),
        }

    return figures


def _dense_ranks(scores: np.ndarray) -> np.ndarray:
    return np.unique(scores, return_inverse=True)[1]


def _auc(events: np.ndarray, ranks: np.ndarray) -> Figure:
    """From ranks that were worked out once, since the jackknife would sort again for each part."""
    ill, well = (np.bincount(ranks[each], minlength=ranks.max() + 1) for each in (events, ~events))
    if not (pairs := ill.sum() * well.sum()):
        return Figure(np.nan)
    return Figure(ill @ (well.cumsum() - well / 2) / pairs, int(min(ill.sum(), well.sum())))


def _warnings(rows: Untouched) -> Iterator[str]:
    if not len(rows.classes):
        gap = rows.predicted.mean() - rows.truth.mean()
        if abs(gap) > _CLEAR_GAP * rows.truth.std() and _is_biased(rows.predicted - rows.truth):
            yield (
                f"Predictions are too {'high' if gap > 0 else 'low'}: they average "
                f"{number(rows.predicted.mean(), 2)}, against {number(rows.truth.mean(), 2)} "
                "observed."
            )
    elif rows.probabilities is not None:
        for at in (shown := shown_classes(rows)):
            risks, events = rows.probabilities[:, at], rows.truth == at
            gap = special.logit(risks.mean()) - special.logit(events.mean())
            if abs(gap) > _CLEAR_GAP and _is_biased(risks - events, len(shown)):
                scope = f" of class {rows.classes[at]}" * (len(rows.classes) > 2)
                yield (
                    f"Predicted risks{scope} are too {'high' if gap > 0 else 'low'}: they average "
                    f"{number(risks.mean(), 2)}, against {number(events.mean(), 2)} observed."
                )


def _is_biased(errors: np.ndarray, tests: int = 1) -> bool:
    """Whether the mean error is beyond chance on these very rows, whatever their groups."""
    if len(errors) < 2:
        return False
    reach = stats.t.isf(ALPHA / 2 / tests, len(errors) - 1)
    return bool(abs(errors.mean()) > reach * stats.sem(errors))


def _notes(rows: Untouched, table: pd.DataFrame) -> Iterator[str]:
    if "calibration_slope" in table.index:
        slope, low, high = table.loc["calibration_slope"]
        if slope < _FAIR_SLOPES[0] and high < 1:
            yield "The calibration slope is clearly below 1: the predictions are too extreme."
        if slope > _FAIR_SLOPES[1] and low > 1:
            yield "The calibration slope is clearly above 1: the predictions are too cautious."
    if not len(rows.classes):
        return
    if not np.ptp(rows.truth):
        yield f"Every row is of class {rows.classes[rows.truth[0]]}: some measures are undefined."
    if rows.probabilities is None:
        yield "The model gives no probabilities, so it has no calibration and takes no threshold."
    elif certain := calibration.is_certain(rows.probabilities[:, shown_classes(rows)]).any(1).sum():
        least = calibration.LEAST_RISK
        yield (
            f"A risk of exactly 0 or 1 was predicted for {counted(certain, 'row')}. For the "
            f"calibration slope and intercept, risks are kept from {least:g} to {1 - least:g}."
        )
