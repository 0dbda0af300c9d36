"""A line for each optimizer and a panel for each dataset: convergence, diversity and fronts."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, StrMethodFormatter

from heartjax.engine.result import SearchResult
from heartjax.engine.sweep import Sweep
from heartjax.errors import InputError
from heartjax.report.lineup import (
    MOST_BANDS,
    by_dataset,
    listed,
    minima_known,
    ordered,
    shared_optimum,
)
from heartjax.report.plots.panels import OPTIMUM, Panels, fit_magnitudes
from heartjax.report.plots.styles import Style, line_styles

_MOST_POINTS = 120
_STRETCHES = 40
_MARKERS_A_LINE = 3
_LONG = 20  # an x axis that spans this factor is logarithmic
_HUGE = 1e300  # stands for infinity, between which and a number no quantile can be taken


class _Curve(NamedTuple):
    x: np.ndarray
    low: np.ndarray
    middle: np.ndarray
    high: np.ndarray


def convergence(
    results: Sweep | SearchResult,
    ax: Axes | None = None,
    control: str | None = None,
    order: Sequence[str] = (),
) -> Figure:
    """Median best fitness against evaluations, in a panel for each dataset.

    With up to three optimizers, a band holds the middle half of the repeats. If the minimum of
    every `Function` is known, the regret is drawn: the fitness less that minimum.

    Args:
        control: The optimizer that stands out.
        order: The optimizers of a larger sweep, so that each keeps its style in figures of parts.
    """
    regret = minima_known(listed(results))

    def curve(result: SearchResult) -> _Curve:
        last = len(result.spent)
        places = [np.geomspace(1, last, _MOST_POINTS), np.linspace(1, last, _MOST_POINTS)]
        shown = np.unique(np.round(places).astype(int)) - 1
        values = result.curves[:, shown].astype(float) - (result.optimum if regret else 0)
        return _quartiles(result.spent[shown], values)

    table = by_dataset(results)
    optima = {} if regret else {name: shared_optimum(named) for name, named in table.items()}
    labels = ("evaluations", "regret" if regret else "best fitness")
    return _draw(table, curve, labels, ax, line_styles(ordered(table, order), control), optima)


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
    return _draw(
        table, _smooth_diversity, ("evaluations", "diversity"), ax, styles, {}, linear=True
    )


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

    def curve(result: SearchResult) -> _Curve | None:
        return _attained(result, largest[result.dataset])

    styles = line_styles(ordered(table, order), control)
    return _draw(table, curve, ("features", "cross-validated loss"), ax, styles, {})


def _smooth_diversity(result: SearchResult) -> _Curve | None:
    if result.diversity is None:
        return None
    count = len(result.spent)
    steps = pd.DataFrame(np.column_stack([result.spent, result.diversity.T]))
    means = steps.groupby(np.arange(count) * _STRETCHES // count).mean().to_numpy().T
    return _quartiles(means[0], means[1:])


def _attained(result: SearchResult, largest: int) -> _Curve | None:
    """Each repeat's least loss up to each size, as the corners of steps."""
    if (fronts := result.pareto) is None or not len(fronts.losses):
        return None
    own = fronts.masks.sum(axis=1)
    sizes = np.union1d(own, [largest])
    losses = np.full((len(result.fitness), len(sizes)), np.inf)
    losses[fronts.repeats, np.searchsorted(sizes, own)] = fronts.losses
    least = np.minimum.accumulate(losses, axis=1)
    return _quartiles(sizes.repeat(2)[1:], least.repeat(2, axis=1)[:, :-1])


def _quartiles(x: np.ndarray, values: np.ndarray) -> _Curve:
    """A quartile that involves an infinite value is NaN, and so not drawn."""
    found = pd.DataFrame(values.astype(float).clip(-_HUGE, _HUGE)).quantile([0.25, 0.5, 0.75])
    return _Curve(x, *np.where(found.abs() < _HUGE / 10, found, np.nan))


def _draw(
    table: dict[str, dict[str, SearchResult]],
    curve_of: Callable[[SearchResult], _Curve | None],
    labels: tuple[str, str],
    ax: Axes | None,
    styles: dict[str, Style],
    optima: dict[str, float | None],
    linear: bool = False,
) -> Figure:
    curves: dict[str, dict[str, _Curve]] = {}
    for dataset, named in table.items():
        for name, result in named.items():
            if curve := curve_of(result):
                curves.setdefault(dataset, {})[name] = curve
    if not curves:
        raise InputError(
            "These results lack what this figure shows. A Function has no Pareto fronts, and "
            "searches saved by 0.1.0 have neither fronts nor diversity until they are run again."
        )
    styles = {
        name: each for name, each in styles.items() if any(name in c for c in curves.values())
    }
    keys = [*styles.values(), *[OPTIMUM] * any(each is not None for each in optima.values())]
    panels = Panels(list(curves), ax, labels, keys)
    for dataset, panel in panels.axes.items():
        own = curves[dataset]
        panel.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5], integer=True, min_n_ticks=1))
        if not linear:
            _fit_scales(panel, list(own.values()), list(table[dataset].values()))
        for place, (name, style) in enumerate(styles.items()):
            if name in own:
                _draw_line(panel, own[name], style, 1 - (place + 0.5) / len(styles))
        if (optimum := optima.get(dataset)) is not None:
            panel.axhline(optimum, **OPTIMUM)
        if len(styles) <= MOST_BANDS:
            _draw_bands(panel, own, styles)
    return panels.figure


def _fit_scales(ax: Axes, curves: list[_Curve], results: list[SearchResult]) -> None:
    counts = np.concatenate([each.x for each in curves])
    if any(each.positions is not None for each in results):
        fit_magnitudes(ax, np.concatenate([each.middle for each in curves]))
    elif counts.min() > 0 and counts.max() > _LONG * counts.min():
        ax.set_xscale("log")
        between = (1, 3) if counts.max() < 1000 * counts.min() else (1,)
        ax.xaxis.set_major_locator(LogLocator(subs=between))
        ax.xaxis.set_minor_locator(NullLocator())
        ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))


def _draw_line(ax: Axes, curve: _Curve, style: Style, offset: float) -> None:
    """The markers start at `offset` of their spacing, so that lines that coincide show them all."""
    ax.plot(curve.x, curve.middle, **style | {"marker": ""})
    points = np.column_stack([curve.x, curve.middle])[np.isfinite(curve.middle)]
    if len(points):
        x, y = ax.transScale.transform(points).T
        places = x[0] + np.ptp(x) * (np.arange(_MARKERS_A_LINE) + offset) / _MARKERS_A_LINE
        marked = np.column_stack([places, np.interp(places, x, y)])
        above: Style = {"linestyle": "", "label": "", "zorder": style.get("zorder", 2) + 2}
        ax.plot(*ax.transScale.inverted().transform(marked).T, **style | above)


def _draw_bands(ax: Axes, curves: dict[str, _Curve], styles: dict[str, Style]) -> None:
    if ax.get_yscale() != "linear":  # a quartile may lie hundreds of decades below its median
        ax.set_ylim(ax.get_ylim())
    for name, curve in curves.items():
        colour = styles[name]["color"]
        ax.fill_between(curve.x, curve.low, curve.high, color=colour, alpha=0.15, lw=0)
