"""Draw a grid of lines that can be told apart in greyscale."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from heartjax.engine.result import SearchResult
from heartjax.errors import InputError
from heartjax.report.lineup import MOST_BANDS, ordered
from heartjax.report.plots.panels import OPTIMUM, Panels, fit_magnitudes
from heartjax.report.plots.styles import Style

_MARKERS_A_LINE = 3
_LONG = 100  # an x axis that spans this factor is logarithmic


class Curve(NamedTuple):
    x: np.ndarray
    low: np.ndarray
    middle: np.ndarray
    high: np.ndarray


def draw_lines(
    table: dict[str, dict[str, SearchResult]],
    curve_of: Callable[[SearchResult], Curve | None],
    labels: tuple[str, str],
    ax: Axes | None,
    styles: dict[str, Style],
    optima: dict[str, float | None],
    falling: bool = False,
) -> Figure:
    """Draw each result's curve, if it has one. `falling` ones show the best fitness so far."""
    curves: dict[str, dict[str, Curve]] = {}
    for dataset, named in table.items():
        for name, result in named.items():
            if curve := curve_of(result):
                curves.setdefault(dataset, {})[name] = curve
    if not curves:
        raise InputError(
            "These results lack what this figure shows. A Function has no Pareto fronts, and "
            "searches saved by 0.1.0 have neither fronts nor diversity until they are run again."
        )
    drawn = ordered(curves)
    styles = {name: each for name, each in styles.items() if name in drawn}
    keys = [*styles.values(), *[OPTIMUM] * any(each is not None for each in optima.values())]
    panels = Panels(list(curves), ax, labels, keys)
    for dataset, panel in panels.axes.items():
        own = curves[dataset]
        panel.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5], integer=True, min_n_ticks=1))
        if all(each.positions is None for each in table[dataset].values()):
            _fit_counts(panel, np.concatenate([each.x for each in own.values()]))
        elif falling:
            fit_magnitudes(panel, np.concatenate([each.middle for each in own.values()]))
        for name, curve in own.items():
            panel.plot(curve.x, curve.middle, **styles[name] | {"marker": ""})
        if (optimum := optima.get(dataset)) is not None:
            panel.axhline(optimum, **OPTIMUM)
        if len(styles) <= MOST_BANDS:
            _draw_bands(panel, own, styles)
        elif falling:
            _crop_starts(panel, list(own.values()))
        for place, (name, style) in enumerate(styles.items()):
            if name in own:
                _draw_markers(panel, own[name], style, 1 - (place + 0.5) / len(styles))
    return panels.figure


def _fit_counts(ax: Axes, counts: np.ndarray) -> None:
    if counts.min() > 0 and counts.max() > _LONG * counts.min():
        ax.set_xscale("log")
        ax.xaxis.set_minor_locator(NullLocator())


def _crop_starts(ax: Axes, curves: list[Curve]) -> None:
    """A search that starts from one feature would press all other lines together."""
    lines = [each.middle[np.isfinite(each.middle)] for each in curves]
    starts = [each[0] for each in lines if len(each)]
    if starts and ax.get_yscale() == "linear":
        top = max(np.median(starts), *(each[-1] for each in lines if len(each)))
        span = top - ax.dataLim.y0
        if span > 0 and max(starts) > top + span / 2:
            ax.set_ylim(ax.dataLim.y0 - span / 15, top + span / 4)


def _draw_markers(ax: Axes, curve: Curve, style: Style, offset: float) -> None:
    """They start at `offset` of their spacing, so that lines that coincide show them all."""
    points = np.column_stack([curve.x, curve.middle])[curve.middle <= ax.get_ylim()[1]]
    if len(points):
        x, y = ax.transScale.transform(points).T
        places = x[0] + np.ptp(x) * (np.arange(_MARKERS_A_LINE) + offset) / _MARKERS_A_LINE
        marked = np.column_stack([places, np.interp(places, x, y)])
        above: Style = {"linestyle": "", "label": "", "zorder": style.get("zorder", 2) + 2}
        ax.plot(*ax.transScale.inverted().transform(marked).T, **style | above)


def _draw_bands(ax: Axes, curves: dict[str, Curve], styles: dict[str, Style]) -> None:
    if ax.get_yscale() != "linear":  # a quartile may lie hundreds of decades below its median
        ax.set_ylim(ax.get_ylim())
    for name, curve in curves.items():
        colour = styles[name]["color"]
        ax.fill_between(curve.x, curve.low, curve.high, color=colour, alpha=0.15, lw=0)
