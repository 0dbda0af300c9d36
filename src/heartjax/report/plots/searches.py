"""Figures of the subsets that searches chose."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from heartjax.engine.exhaustive import Optimum
from heartjax.engine.result import SearchResult
from heartjax.engine.sweep import Sweep
from heartjax.errors import InputError
from heartjax.evaluation.assessment import Assessment
from heartjax.report.canvas import axes, legend, literal, literals
from heartjax.report.lineup import by_dataset
from heartjax.report.plots.assessments import size_curve
from heartjax.report.plots.styles import line_styles

_MOST_BARS = 25
_MOST_MARKERS = 15


def score_by_size(
    source: Assessment | Sweep | SearchResult | Optimum, ax: Axes | None = None
) -> Figure:
    """For each size, an assessment's scores, an optimum's fitness, or a search's best visited."""
    if isinstance(source, Assessment):
        return size_curve(source, ax)
    best = "best" if isinstance(source, Optimum) else "best visited"
    named = {best: source} if isinstance(source, Optimum) else _by_contender(source)
    ax = axes(ax, "features", f"{best} fitness")
    for name, style in line_styles(list(named)).items():
        front = named[name].front
        label = literal(name) if isinstance(source, Sweep) else best
        step = 1 + len(front) // _MOST_MARKERS
        ax.plot(front.sizes, front.fitness, **style | {"label": label, "markevery": step})
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    legend(ax)
    return ax.figure


def selection_frequency(
    source: Assessment | Sweep | SearchResult, ax: Axes | None = None
) -> Figure:
    """How often each feature was chosen, in an assessment's folds or a search's repeats."""
    results = [source] if isinstance(source, Assessment) else list(_by_contender(source).values())
    shares = np.concatenate([each.masks for each in results]).mean(axis=0)
    order = np.argsort(-shares, kind="stable")[:_MOST_BARS][::-1]
    ax = axes(ax, "share of runs that chose it", height=max(3.7, 0.8 + 0.19 * len(order)))
    ax.barh(np.arange(len(order)), shares[order])
    ax.set_yticks(np.arange(len(order)), literals(results[0].feature_names[at] for at in order))
    ax.set_xlim(0, 1)
    return ax.figure


def _by_contender(results: Sweep | SearchResult) -> dict[str, SearchResult]:
    named, *others = by_dataset(results).values()
    if others:
        raise InputError("This figure shows one dataset. Pick one with sweep.only(dataset=...).")
    if any(each.positions is not None for each in named.values()):
        raise InputError("This figure shows subsets, and a Function has none. Try convergence.")
    return named
