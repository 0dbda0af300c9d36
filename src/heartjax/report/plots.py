"""Each figure of the reports. All return a matplotlib figure, and draw on `ax` if it is given."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from sklearn.calibration import calibration_curve
from sklearn.metrics import auc, confusion_matrix, roc_curve

from heartjax.engine.exhaustive import Optimum
from heartjax.engine.result import SearchResult
from heartjax.engine.sweep import Sweep
from heartjax.errors import InputError
from heartjax.evaluation.assessment import Assessment, Untouched
from heartjax.evaluation.statistics import contenders
from heartjax.report.canvas import COLOURS, GUIDE, axes, legend, literal, literals

_MOST_BARS = 25
_MOST_POINTS = 250
_MOST_CLASSES = 10


def convergence(results: Sweep | SearchResult, ax: Axes | None = None) -> Figure:
    """Median best fitness against evaluations, with the middle half of the repeats as a band."""
    ax = axes(ax, "subsets submitted", "best fitness")
    named = _by_contender(results)
    for name, result in named.items():
        last = len(result.spent)
        shown = np.unique(np.geomspace(1, last, _MOST_POINTS).round().astype(int)) - 1
        curves = np.where(np.isfinite(result.curves), result.curves, np.nan)[:, shown]
        low, middle, high = np.percentile(curves, [25, 50, 75], axis=0)
        marker = "o" if np.ptp(result.spent) == 0 else None
        [line] = ax.plot(result.spent[shown], middle, label=literal(name), marker=marker)
        ax.fill_between(result.spent[shown], low, high, color=line.get_color(), alpha=0.15, lw=0)
    _mark_optimum(ax, named)
    if ax.dataLim.x1 > 20 * ax.dataLim.x0:
        ax.set_xscale("log")
    legend(ax)
    return ax.figure


def box_plot(results: Sweep, measure: str = "fitness", ax: Axes | None = None) -> Figure:
    """The spread over repeats of "fitness", "test_score" or "n_selected"."""
    named = _by_contender(results)
    ax = axes(ax, ylabel=measure.replace("_", " "))
    values = [result.to_frame()[measure].dropna() for result in named.values()]
    ax.boxplot(values, medianprops={"color": COLOURS[1]}, flierprops={"markersize": 3})
    ax.set_xticks(np.arange(len(named)) + 1, literals(named), rotation=90 * (len(named) > 7))
    if measure == "fitness" and _mark_optimum(ax, named):
        legend(ax)
    return ax.figure


def score_by_size(
    source: Assessment | Sweep | SearchResult | Optimum, ax: Axes | None = None
) -> Figure:
    """For each size, an assessment's scores, an optimum's fitness, or a search's best visited."""
    if isinstance(source, Assessment):
        ax, sizes = axes(ax, "features", source.metric), source.sizes
        ax.plot(sizes["search_score"], "o-", ms=4, label="the search's own score")
        ax.plot(sizes["test_score"], "o-", ms=4, label="untouched rows")
        label = f"{source.baseline_name}, untouched rows"
        ax.axhline(source.all_features_estimate, label=label, **GUIDE)
    else:
        best = "best" if isinstance(source, Optimum) else "best visited"
        ax = axes(ax, "features", f"{best} fitness")
        named = _by_contender(source) if isinstance(source, Sweep) else {best: source}
        for name, each in named.items():
            ax.plot(each.front.sizes, each.front.fitness, "o-", ms=3, label=literal(name))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    legend(ax)
    return ax.figure


def selection_frequency(
    source: Assessment | Sweep | SearchResult, ax: Axes | None = None
) -> Figure:
    """How often each feature was chosen, in an assessment's folds or a search's repeats."""
    results = list(_by_contender(source).values()) if isinstance(source, Sweep) else [source]
    shares = np.concatenate([each.masks for each in results]).mean(axis=0)
    order = np.argsort(-shares, kind="stable")[:_MOST_BARS][::-1]
    ax = axes(ax, "share of runs that chose it", height=max(3.7, 0.8 + 0.19 * len(order)))
    ax.barh(np.arange(len(order)), shares[order])
    ax.set_yticks(np.arange(len(order)), literals(results[0].feature_names[at] for at in order))
    ax.set_xlim(0, 1)
    return ax.figure


def roc(source: Assessment | Untouched, ax: Axes | None = None) -> Figure:
    """The ROC curve on untouched rows; with more than two classes, each against the rest."""
    rows = _untouched(source, "ranking")
    ax = axes(ax, "false positive rate", "true positive rate")
    for label, members, scores in _against_the_rest(rows, rows.ranking):
        false, true, _ = roc_curve(members, scores)
        shown = np.unique(np.linspace(0, len(false) - 1, 4 * _MOST_POINTS).astype(int))
        ax.plot(false[shown], true[shown], label=f"class {label}: AUC {auc(false, true):.2f}")
    ax.plot([0, 1], [0, 1], **GUIDE)
    legend(ax)
    return ax.figure


def calibration(source: Assessment | Untouched, ax: Axes | None = None) -> Figure:
    """Observed against predicted probability, on untouched rows."""
    rows = _untouched(source, "probabilities")
    ax = axes(ax, "predicted probability", "observed share")
    for label, members, scores in _against_the_rest(rows, rows.probabilities):
        bins = int(np.clip(len(scores) // 40, 4, 10))
        observed, predicted = calibration_curve(
            members, scores.clip(0, 1), n_bins=bins, strategy="uniform"
        )
        ax.plot(predicted, observed, "o-", ms=4, label=f"class {label}")
    ax.plot([0, 1], [0, 1], **GUIDE)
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
    rows = source.untouched if isinstance(source, Assessment) else source
    ax, step = axes(ax, "true", "predicted"), 1 + len(rows.truth) // 2000
    ax.plot(rows.truth[::step], rows.predicted[::step], ".", ms=4, alpha=0.5)
    ax.axline((rows.truth.mean(),) * 2, slope=1, **GUIDE)
    return ax.figure


def heat_map(
    table: pd.DataFrame,
    ax: Axes | None = None,
    spec: str = ".1f",
    xlabel: str = "",
    ylabel: str = "",
    **colouring: Any,
) -> Figure:
    """A table of numbers as colours, such as `X.corr()`."""
    ax = axes(ax, xlabel, ylabel, height=3.7 if len(table) < 8 else 5.2)
    mesh = ax.pcolormesh(
        table.to_numpy(), **(colouring or {"cmap": "RdBu_r", "vmin": -1, "vmax": 1})
    )
    size, upright = min(10, 90 / len(table)), len(table) > 4
    ax.set_xticks(np.arange(table.shape[1]) + 0.5, literals(table.columns), rotation=90 * upright)
    ax.set_yticks(np.arange(len(table)) + 0.5, literals(table.index))
    ax.invert_yaxis()
    for (row, column), value in np.ndenumerate(table.to_numpy() if len(table) <= 20 else []):
        colour = "white" if np.mean(mesh.to_rgba(value)[:3]) < 0.5 else "black"
        text = format(value, spec)
        ax.text(column + 0.5, row + 0.5, text, size=size, color=colour, ha="center", va="center")
    return ax.figure


def lines(table: pd.DataFrame, ylabel: str, ax: Axes | None = None) -> Figure:
    """A line per column, over a whole-number index, as in an elbow plot."""
    ax = axes(ax, table.index.name or "", ylabel)
    for name, column in table.items():
        ax.plot(column, "o-", ms=4, label=literal(name))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    legend(ax)
    return ax.figure


def bars(table: pd.DataFrame, ylabel: str, ax: Axes | None = None) -> Figure:
    """For each row, the column `published` beside `ours`, with its spread `sd`."""
    ax, places = axes(ax, ylabel=ylabel, height=3), np.arange(len(table))
    ax.bar(places - 0.2, table["published"], 0.4, label="published", color="#aab4bd")
    ax.bar(places + 0.2, table["ours"], 0.4, label="ours", yerr=table["sd"], color=COLOURS[0])
    ax.set_xticks(places, [textwrap.fill(name, 12) for name in literals(table.index)])
    ax.legend(frameon=False, fontsize=8, ncols=2, loc="lower left", bbox_to_anchor=(0, 1))
    return ax.figure


def _by_contender(results: Sweep | SearchResult) -> dict[str, SearchResult]:
    listed = results.results if isinstance(results, Sweep) else [results]
    if len({each.dataset for each in listed}) > 1:
        raise InputError("This figure shows one dataset. Pick one with sweep.only(dataset=...).")
    keys = [(each.optimizer, each.population) for each in listed]
    names = contenders(pd.DataFrame(keys, columns=["optimizer", "population"]))
    return dict(zip(names, listed, strict=True))


def _mark_optimum(ax: Axes, named: dict[str, SearchResult]) -> bool:
    optima = {each.optimum for each in named.values() if each.optimum is not None}
    if len(optima) == 1:
        ax.axhline(*optima, label="certified optimum", **GUIDE)
    return len(optima) == 1


def _untouched(source: Assessment | Untouched, needed: str) -> Untouched:
    rows = source.untouched if isinstance(source, Assessment) else source
    if not len(rows.classes) or getattr(rows, needed) is None:
        raise InputError(f"This figure needs a classifier's {needed}, which this model lacks.")
    return rows


def _against_the_rest(rows: Untouched, scores: Any) -> list[tuple[str, np.ndarray, np.ndarray]]:
    counts = np.bincount(rows.truth, minlength=len(rows.classes))
    shown = [1] if len(counts) == 2 else np.sort(np.argsort(-counts)[:_MOST_CLASSES])
    return [
        (literal(rows.classes[at]), rows.truth == at, scores[:, at])
        for at in shown
        if 0 < counts[at] < len(rows.truth)
    ]
