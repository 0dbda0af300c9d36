"""A line for each optimizer and a panel for each dataset: convergence, diversity and fronts."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from heartjax.engine.result import SearchResult
from heartjax.engine.sweep import Sweep
from heartjax.report.lineup import by_dataset, listed, minima_known, ordered, shared_optimum
from heartjax.report.plots.line_grid import Curve, draw_lines
from heartjax.report.plots.styles import line_styles

_MOST_POINTS = 120
_STRETCHES = 40
_HUGE = 1e300  # stands for infinity, between which and a number no quantile can be taken


def convergence(
    results: Sweep | SearchResult,
    ax: Axes | None = None,
    control: str | None = None,
    order: Sequence[str] = (),
) -> Figure:
    """Median best fitness against evaluations, in a panel for each dataset.

    With up to three optimizers, a band holds the middle half of the repeats. With more, a curve
    that starts far above the rest enters from the top. If the minimum of every `Function` is
    known, the regret is drawn: the fitness less that minimum.

    Args:
        control: The optimizer that stands out.
        order: The optimizers of a larger sweep, so that each keeps its style in figures of parts.
    """
    regret = minima_known(listed(results))

    def curve(result: SearchResult) -> Curve:
        last = len(result.spent)
        places = [np.geomspace(1, last, _MOST_POINTS), np.linspace(1, last, _MOST_POINTS)]
        shown = np.unique(np.round(places).astype(int)) - 1
        values = result.curves[:, shown].astype(float) - (result.optimum if regret else 0)
        return _quartiles(result.spent[shown], values)

    table = by_dataset(results)
    optima = {} if regret else {name: shared_optimum(named) for name, named in table.items()}
    labels = ("evaluations", "regret" if regret else "best fitness")
    styles = line_styles(ordered(table, order), control)
    return draw_lines(table, curve, labels, ax, styles, optima, falling=True)


def diversity(
    results: Sweep | SearchResult,
    ax: Axes | None = None,
    control: str | None = None,
    order: Sequence[str] = (),
) -> Figure:
    """The population's median diversity against evaluations. The rest is as in `convergence`.

    Long searches are averaged over 40 stretches, since a jagged line would hide its dashes.
    """
    table = by_dataset(results)
    styles = line_styles(ordered(table, order), control)
    return draw_lines(table, _smooth_diversity, ("evaluations", "diversity"), ax, styles, {})


def pareto(
    results: Sweep | SearchResult,
    ax: Axes | None = None,
    control: str | None = None,
    order: Sequence[str] = (),
) -> Figure:
    """The median of the repeats' Pareto fronts. The rest is as in `convergence`.

    At each size, it is the loss that half of the repeats reached with no more features.
    """
    table = by_dataset(results)
    largest = {
        dataset: max(
            (each.pareto.masks.sum(1).max(initial=0) for each in named.values() if each.pareto),
            default=0,
        )
        for dataset, named in table.items()
    }

    def curve(result: SearchResult) -> Curve | None:
        return _attained(result, largest[result.dataset])

    styles = line_styles(ordered(table, order), control)
    return draw_lines(table, curve, ("features", "cross-validated loss"), ax, styles, {})


def _smooth_diversity(result: SearchResult) -> Curve | None:
    if result.diversity is None:
        return None
    count = len(result.spent)
    steps = pd.DataFrame(np.column_stack([result.spent, result.diversity.T]))
    means = steps.groupby(np.arange(count) * _STRETCHES // count).mean().to_numpy().T
    return _quartiles(means[0], means[1:])


def _attained(result: SearchResult, largest: int) -> Curve | None:
    """Each repeat's least loss up to each size, as the corners of steps."""
    if (fronts := result.pareto) is None or not len(fronts.losses):
        return None
    own = fronts.masks.sum(axis=1)
    sizes = np.union1d(own, [largest])
    losses = np.full((len(result.fitness), len(sizes)), np.inf)
    losses[fronts.repeats, np.searchsorted(sizes, own)] = fronts.losses
    least = np.minimum.accumulate(losses, axis=1)
    return _quartiles(sizes.repeat(2)[1:], least.repeat(2, axis=1)[:, :-1])


def _quartiles(x: np.ndarray, values: np.ndarray) -> Curve:
    """A quartile that involves an infinite value is NaN, and so not drawn."""
    found = pd.DataFrame(values.astype(float).clip(-_HUGE, _HUGE)).quantile([0.25, 0.5, 0.75])
    return Curve(x, *np.where(found.abs() < _HUGE / 10, found, np.nan))
