"""Figures of searches, and of the subsets that they chose."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from heartjax.engine.exhaustive import Optimum
from heartjax.engine.result import SearchResult
from heartjax.engine.sweep import Sweep
from heartjax.errors import InputError
from heartjax.evaluation.assessment import Assessment
from heartjax.evaluation.statistics import contenders
from heartjax.report.canvas import COLOURS, GUIDE, axes, legend, literal, literals
from heartjax.report.plots.assessments import size_curve

_MOST_BARS = 25
_MOST_POINTS = 250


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
        return size_curve(source, ax)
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
