"""Figures of the predictions for untouched rows."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import auc, confusion_matrix, roc_curve

from heartjax.errors import InputError
from heartjax.evaluation.assessment import Assessment, Untouched
from heartjax.evaluation.calibration import calibration_bins
from heartjax.evaluation.decision_curve import net_benefit
from heartjax.evaluation.measures import shown_classes, untouched_of
from heartjax.report.canvas import COLOURS, GUIDE, POINTS_WITH_BARS, axes, legend, literal
from heartjax.report.plots.tables import heat_map

_MOST_POINTS = 1000


def roc(source: Assessment | Untouched, ax: Axes | None = None) -> Figure:
    """The ROC curve on untouched rows; with more than two classes, each against the rest."""
    rows = _untouched(source, "ranking")
    ax = axes(ax, "false positive rate", "true positive rate")
    for label, members, scores in _against_the_rest(rows, rows.ranking):
        false, true, _ = roc_curve(members, scores)
        shown = np.unique(np.linspace(0, len(false) - 1, _MOST_POINTS).astype(int))
        ax.plot(false[shown], true[shown], label=f"class {label}: AUC {auc(false, true):.2f}")
    ax.plot([0, 1], [0, 1], **GUIDE)
    legend(ax)
    return ax.figure


def calibration(source: Assessment | Untouched, ax: Axes | None = None) -> Figure:
    """Observed against predicted probability, in bins of untouched rows, with 95% intervals."""
    rows = _untouched(source, "probabilities")
    ax = axes(ax, "predicted probability", "observed share")
    for label, members, scores in _against_the_rest(rows, rows.probabilities):
        bins = calibration_bins(members, scores.clip(0, 1), rows.groups)
        predicted, observed = bins["predicted"], bins["estimate"]
        [line] = ax.plot(predicted, observed, "o-", ms=4, label=f"class {label}")
        reach = [observed - bins["low"], bins["high"] - observed]
        bars = {"fmt": "none", "color": line.get_color(), "alpha": 0.6, **POINTS_WITH_BARS}
        ax.errorbar(predicted, observed, reach, **bars)
    ax.plot([0, 1], [0, 1], **GUIDE)
    legend(ax)
    return ax.figure


def decision_curve(
    source: Assessment | Untouched, threshold: float | None = None, ax: Axes | None = None
) -> Figure:
    """The net benefit of treating those whose risk reaches each threshold, with a 95% band."""
    rows = _untouched(source, "probabilities")
    if rows.probabilities is None or len(rows.classes) != 2:
        raise InputError(f"A decision curve needs two classes, not {len(rows.classes)}.")
    events, risks = rows.truth == 1, rows.probabilities[:, 1]
    curve = net_benefit(events, risks, rows.groups)
    ax = axes(ax, "threshold risk", "net benefit")
    ax.plot(curve["estimate"], color=COLOURS[0], label="the model")
    ax.fill_between(curve.index, curve["low"], curve["high"], color=COLOURS[0], alpha=0.15, lw=0)
    ax.plot(curve["treat_all"], color=COLOURS[1], label="treat all")
    ax.axhline(0, label="treat none", **GUIDE)
    if threshold is not None:
        ax.axvline(threshold, color="black", linestyle=":", lw=1, label=f"threshold {threshold:g}")
    # No policy gains more than the share of events, and treating all soon loses far more.
    most = max(events.mean(), 0.01)
    ax.set(xlim=(0, min(1, 1.1 * max(risks.max(), threshold or 0, 0.1))))
    ax.set(ylim=(-0.25 * most, 1.2 * most))
    legend(ax)
    return ax.figure


def confusion(source: Assessment | Untouched, ax: Axes | None = None) -> Figure:
    """True against predicted classes, on untouched rows."""
    rows = _untouched(source, "predicted")
    counts = confusion_matrix(rows.truth, rows.predicted, labels=np.arange(len(rows.classes)))
    table = pd.DataFrame(counts, rows.classes, rows.classes)
    return heat_map(table, ax, "d", "predicted", "true", cmap="Blues", vmin=0)


def predicted_values(source: Assessment | Untouched, ax: Axes | None = None) -> Figure:
    """Predicted against true values of a regression, on untouched rows."""
    rows = untouched_of(source)
    ax, step = axes(ax, "true", "predicted"), 1 + len(rows.truth) // 2000
    ax.plot(rows.truth[::step], rows.predicted[::step], ".", ms=4, alpha=0.5)
    ax.axline((rows.truth.mean(),) * 2, slope=1, **GUIDE)
    return ax.figure


def _untouched(source: Assessment | Untouched, needed: str) -> Untouched:
    rows = untouched_of(source)
    if not len(rows.classes) or getattr(rows, needed) is None:
        raise InputError(f"This figure needs a classifier's {needed}, which this model lacks.")
    return rows


def _against_the_rest(rows: Untouched, scores: Any) -> list[tuple[str, np.ndarray, np.ndarray]]:
    shown = shown_classes(rows) if np.ptp(rows.truth) else []
    return [(literal(rows.classes[at]), rows.truth == at, scores[:, at]) for at in shown]
