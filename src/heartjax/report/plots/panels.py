"""A grid with a panel for each dataset, its shared legend, and the scales of its axes."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from heartjax.errors import InputError
from heartjax.report.canvas import GUIDE, PAGE_WIDTH, add_legend, axes, blank_figure, literal
from heartjax.report.plots.styles import Style

OPTIMUM: Style = {**GUIDE, "linewidth": 0.8, "zorder": 1, "label": "certified optimum"}
_MOST_IN_TWO_COLUMNS = 8
_LEGEND_ROW, _LEGEND_KEY, _LETTER = 0.19, 0.7, 0.065  # inches
_WIDE = 100  # values that differ by this factor need a logarithmic axis
_TINIEST = 1e-100  # matplotlib's transforms overflow near the ends of float64


class Panels:
    """The axes of one figure, by dataset.

    Args:
        keys: The styles that the legend explains.
        margin: Inches added for what stands below the last row.
    """

    def __init__(
        self,
        datasets: Sequence[str],
        ax: Axes | None,
        labels: tuple[str, str],
        keys: Iterable[Style] = (),
        margin: float = 0,
    ):
        self._handles = [Line2D([], [], **style) for style in keys]
        self.columns = min(len(datasets), 2 if len(datasets) <= _MOST_IN_TWO_COLUMNS else 3)
        if ax is not None and len(datasets) > 1:
            raise InputError(
                "Several datasets need a panel each. Leave out ax, or pick one with "
                "sweep.only(dataset=...)."
            )
        if len(datasets) == 1:
            self.axes = {datasets[0]: axes(ax, *labels, height=3.7 + margin)}
        else:
            self.axes = dict(zip(datasets, self._grid(datasets, labels, margin), strict=True))
        self.figure: Any = self.axes[datasets[0]].figure
        self._add_legend(ax)

    def _grid(self, datasets: Sequence[str], labels: tuple[str, str], margin: float) -> list[Any]:
        rows = math.ceil(len(datasets) / self.columns)
        legend_rows = math.ceil(len(self._handles) / self._legend_columns(PAGE_WIDTH))
        height = rows * (2.15 if self.columns == 2 else 1.9) + 0.3 + _LEGEND_ROW * legend_rows
        figure, panels = blank_figure(PAGE_WIDTH, height + margin), []
        places = figure.add_gridspec(rows, self.columns)
        for at, dataset in enumerate(datasets):
            ax = figure.add_subplot(places[at])
            ax.set_title(literal(dataset, 80 // self.columns), size=8.5, pad=4, y=1)
            ax.spines[["top", "right"]].set_visible(False)
            ax.tick_params(labelsize=7.5, length=2.5, pad=2)
            ax.yaxis.get_offset_text().set_fontsize(7.5)
            ax.locator_params(nbins=5)
            if at >= len(datasets) - self.columns:
                ax.set_xlabel(literal(labels[0], 32), size=8)
            if at % self.columns == 0:
                ax.set_ylabel(literal(labels[1], 32), size=8)
            panels.append(ax)
        return panels

    def _legend_columns(self, width: float) -> int:
        longest = max((len(str(each.get_label())) for each in self._handles), default=0)
        most = max(1, int(width / (_LEGEND_KEY + _LETTER * longest)))
        return math.ceil(len(self._handles) / math.ceil(len(self._handles) / most or 1)) or 1

    def _add_legend(self, callers: Axes | None) -> None:
        spacing = {"handlelength": 4, "columnspacing": 1.2, "handletextpad": 0.5}
        if callers is not None:  # the rest of the caller's figure is not ours to use
            add_legend(callers, self._handles, ncols=1 + len(self._handles) // 7, **spacing)
        else:
            columns = self._legend_columns(self.figure.get_figwidth())
            where = "outside upper center"
            add_legend(self.figure, self._handles, ncols=columns, loc=where, **spacing)


def fit_magnitudes(ax: Axes, values: np.ndarray) -> None:
    """Make the y axis logarithmic if the values need it, and linear about zero if they reach it."""
    values = values[np.isfinite(values)].astype(float)
    if not (values > 0).any():
        return
    low, high = values.min(), values.max()
    least = max(-low if low < 0 else values[values > 0].min(), _TINIEST)
    if high < _WIDE * least:
        return
    if low >= _TINIEST:
        ax.set_yscale("log")
        ax.yaxis.set_major_locator(LogLocator(numticks=7))
    else:
        first, last = math.floor(math.log10(least)), math.floor(math.log10(high))
        ax.set_yscale("symlog", linthresh=10.0**first, linscale=max(1, (last - first) / 8))
        powers = np.array(MaxNLocator(4, integer=True).tick_values(first, last))
        ticks = 10.0 ** powers[(first <= powers) & (powers <= last)]
        ax.set_yticks([-(10.0**first)] * int(low < 0) + [0, *ticks])
    ax.yaxis.set_minor_locator(NullLocator())  # they take most of a grid's time
