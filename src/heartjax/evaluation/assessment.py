"""What nested cross-validation found."""

import html
import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from heartjax.digits import as_text
from heartjax.engine.result import stability
from heartjax.evaluation.headline import PLACES, headline
from heartjax.evaluation.sampling_error import sampling_error, share_error
from heartjax.evaluation.statistics import (
    FEWEST_STEADY_SPLITS,
    NORMAL_QUANTILE,
    Estimate,
    corrected_mean,
)

_VERDICTS = {1: "helped", 0: "made no detectable difference", -1: "hurt"}
_ROUNDING = 1e-9


class Untouched(NamedTuple):
    """Predictions for rows that neither the selection nor the model saw."""

    classes: np.ndarray  # the labels, the positive one of two last; empty for regression
    truth: np.ndarray  # class numbers or values
    predicted: np.ndarray
    ranking: np.ndarray | None  # (rows, classes)
    probabilities: np.ndarray | None  # (rows, classes)
    groups: np.ndarray | None = None  # rows that must be resampled together share a number


@dataclass(frozen=True, eq=False)
class Assessment:
    """How well the whole procedure does on new rows. Higher scores are better.

    Attributes:
        metric: The name of the metric.
        feature_names: The name of each feature.
        masks: bool (outer folds, features): the subset chosen inside each fold.
        scores: (outer folds,): its score on the fold's untouched rows.
        all_features_scores: (outer folds,): the same with every allowed feature.
        search_scores: (outer folds,): the score that the search itself saw.
        test_to_train: The ratio of test to training rows.
        sizes: A row per subset size: the search's own `search_score`, the untouched `test_score`
            and its standard error `test_error`.
        classifiers: A row per classifier on the selection; None if not asked for, or regression.
        untouched: Each row's prediction, from the first round of folds.
        notes: Sentences for the user.
        bounds: The metric's lowest and highest score, which no interval passes.
        baseline_size: How many features `all_features_scores` used; None for every one.
        families: The kind of model that each outer fold chose, in words.
        baseline_scores: By name, a standard model's score in each fold with every allowed feature.
        chance: The score of the best guess that knows only the training labels.
        smallest_size: The smallest of `sizes` whose gap to the best one, paired by fold, is within
            one standard error.
        group_scores: If each fold left one group out, a row per group: its `rows`, its `score`,
            and that score's 95% interval from `low` to `high`.
    """

    metric: str
    feature_names: list[str]
    masks: np.ndarray
    scores: np.ndarray
    all_features_scores: np.ndarray
    search_scores: np.ndarray
    test_to_train: float
    sizes: pd.DataFrame
    classifiers: pd.DataFrame | None
    untouched: Untouched
    notes: list[str]
    bounds: tuple[float, float] = (-np.inf, np.inf)
    baseline_size: int | None = None
    families: list[str] = field(default_factory=list)
    baseline_scores: dict[str, np.ndarray] = field(default_factory=dict)
    chance: float = math.nan
    smallest_size: int = 1
    group_scores: pd.DataFrame | None = None

    @property
    def estimate(self) -> float:
        return self._mean(self.scores).mean

    @property
    def interval(self) -> tuple[float, float]:
        """The estimate's 95% Nadeau-Bengio interval, widened if the folds agree by chance."""
        return self._within_range(self._mean(self.scores))

    @property
    def all_features_estimate(self) -> float:
        return self._mean(self.all_features_scores).mean

    @property
    def all_features_interval(self) -> tuple[float, float]:
        return self._within_range(self._mean(self.all_features_scores))

    @property
    def baseline_name(self) -> str:
        """What the selection is compared with: "all features" or "all allowed features"."""
        fewer = self.baseline_count < len(self.feature_names)
        return "all allowed features" if fewer else "all features"

    @property
    def baseline_count(self) -> int:
        return len(self.feature_names) if self.baseline_size is None else self.baseline_size

    @property
    def difference(self) -> Estimate:
        """The selection's score less that of all features, paired by fold."""
        return self._gain_over(self.all_features_scores)

    @property
    def baselines(self) -> pd.DataFrame | None:
        """A row per standard model: its estimate, and the selection's less it, with intervals."""
        columns = ["estimate", "low", "high", "difference", "difference_low", "difference_high"]
        rows = {}
        for name, scores in self.baseline_scores.items():
            own = self._mean(scores)
            rows[name] = [own.mean, *self._within_range(own), *self._gain_over(scores)[:3]]
        return pd.DataFrame.from_dict(rows, orient="index", columns=columns) if rows else None

    @property
    def beats_chance(self) -> bool:
        """Whether the whole interval lies above `chance`, or else each fold clearly does.

        Two or three folds give a very wide interval, however well each of them scores.
        """
        worst = float(np.nanmin(self.scores))
        margin = NORMAL_QUANTILE * self._error_in_one_fold(worst)
        return bool(self.interval[0] > self.chance or 0 < margin < worst - self.chance)

    @property
    def family_counts(self) -> pd.Series:
        """How many outer folds chose each kind of model, the commonest first."""
        return pd.Series(dict(Counter(self.families).most_common()), dtype=int, name="folds")

    @property
    def optimism(self) -> float:
        """How much higher the search's own score was than the estimate."""
        return float(self.search_scores.mean() - self.estimate)

    @property
    def verdict(self) -> str:
        """Whether selection "helped", "hurt" or "made no detectable difference"."""
        return _VERDICTS[self.difference.direction]

    @property
    def frequencies(self) -> pd.Series:
        """The share of outer folds that chose each feature."""
        return pd.Series(self.masks.mean(axis=0), self.feature_names, name="frequency")

    @property
    def stability(self) -> float:
        """Nogueira's stability of the subsets chosen in the outer folds."""
        return stability(self.masks)

    def sentences(self) -> list[str]:
        """Say the findings in plain words."""
        return headline(self)

    def to_dict(self) -> dict[str, Any]:
        """Return the findings as plain values."""
        names = ["estimate", "interval", "all_features_estimate", "all_features_interval"]
        names += ["verdict", "optimism", "stability", "scores", "all_features_scores"]
        names += ["chance", "beats_chance", "smallest_size"]
        tables = ["classifiers", "baselines", "sizes", "group_scores"]
        return {
            **{name: getattr(self, name) for name in names},
            **{name: _by_row(getattr(self, name)) for name in tables},
            "difference": self.difference._asdict(),
            "frequencies": self.frequencies.to_dict(),
            "family_counts": self.family_counts.to_dict(),
        }

    def __repr__(self) -> str:
        return "\n".join([*self.sentences(), *self.notes])

    def _repr_html_(self) -> str:
        lines = "<br>".join(map(html.escape, [*self.sentences(), *self.notes]))
        table = "" if self.classifiers is None else as_text(self.classifiers, PLACES).to_html()
        return f"<p>{lines}</p>{table}"

    def _mean(self, scores: np.ndarray) -> Estimate:
        """Folds truly vary at least as the sampling of their test rows makes them.

        Their observed spread may be less, since they share one table. So the correction for shared
        rows is also applied to that known variance, and the wider interval holds.
        """
        ratio, mean = self.test_to_train, corrected_mean(scores, self.test_to_train).mean
        least = self._error_in_one_fold(mean) * math.sqrt(1 / np.isfinite(scores).sum() + ratio)
        return corrected_mean(scores, ratio, least)

    def _error_in_one_fold(self, score: float) -> float:
        on_all_rows = sampling_error(self.metric, self.bounds, score, self.untouched.truth)
        return on_all_rows * math.sqrt(1 + 1 / self.test_to_train)

    def _gain_over(self, other_scores: np.ndarray) -> Estimate:
        gaps = self.scores - other_scores
        span, known = self.bounds[1] - self.bounds[0], gaps[np.isfinite(gaps)]
        steady = len(known) >= FEWEST_STEADY_SPLITS and np.ptp(known) > _ROUNDING
        if steady or math.isinf(span) or not known.any():
            return corrected_mean(gaps, self.test_to_train)
        # Few or equal gaps say nothing of their spread, but need that share of the rows to differ.
        least = span * share_error(abs(known.mean()) / span, len(self.untouched.truth))
        return corrected_mean(gaps, self.test_to_train, least)

    def _within_range(self, estimate: Estimate) -> tuple[float, float]:
        low, high = np.clip([estimate.low, estimate.high], *self.bounds).tolist()
        return low, high


def _by_row(table: pd.DataFrame | None) -> dict[str, Any] | None:
    """The keys are text, as JSON needs, though a group may be named by a date or a number."""
    return None if table is None else {str(key): row for key, row in table.to_dict("index").items()}
