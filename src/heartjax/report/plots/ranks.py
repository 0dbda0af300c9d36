"""The critical-difference diagram (Demšar, 2006)."""

import math
import textwrap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from heartjax.evaluation.statistics import Comparison
from heartjax.report.canvas import PAGE_WIDTH, blank_figure, literal

# Heights are in rows, each of which holds a name, and grow downwards from the axis of ranks.
_ROW = 0.2  # inches
_BAR_STEP = 0.45
_LETTERS_A_LINE = 24  # longer labels wrap, or they would squeeze the axis
_THIN: dict[str, Any] = {"color": "black", "lw": 0.8, "clip_on": False}
_BAR: dict[str, Any] = {"color": "black", "lw": 3, "clip_on": False, "solid_capstyle": "round"}


def critical_difference(
    comparison: Comparison, ax: Axes | None = None, control: str | None = None
) -> Figure:
    """The mean ranks of `compare`, best on the left. A bar joins those that it cannot tell apart.

    Args:
        control: The optimizer that is written in bold.
    """
    ranks, count = comparison.ranks, len(comparison.ranks)
    bars = [ranks[list(group)] for group in comparison.groups if len(group) > 1]
    # With few datasets it exceeds the whole axis, and a ruler would run off the figure.
    ruled = comparison.critical_difference <= count - 1
    first_row = _BAR_STEP * len(bars) + 1
    top = -1.3 if math.isnan(comparison.critical_difference) else -2.8
    labels = {name: _label(name, rank) for name, rank in ranks.items()}
    step = 1 + 0.7 * max(each.count("\n") for each in labels.values())
    bottom = first_row + step * (math.ceil(count / 2) - 0.5)
    if ax is None:
        ax = blank_figure(PAGE_WIDTH, _ROW * (bottom - top) + 0.1).subplots()
    stub = 0.02 * (count - 1)
    ax.set(xlim=(1 - stub, count + stub), ylim=(bottom, top))
    ax.set_axis_off()
    _draw_axis(ax, count)
    _draw_names(ax, ranks, labels, first_row + step * np.arange(count), control)
    overhang = 0.004 * (count - 1)  # so that a bar over tied ranks shows
    for at, own in enumerate(bars, start=1):
        height = _BAR_STEP * at + 0.1
        ax.plot([own.min() - overhang, own.max() + overhang], [height, height], **_BAR)
    if ruled:
        ax.plot([1, 1 + comparison.critical_difference], [-1.7, -1.7], marker="|", **_THIN)
    if not math.isnan(comparison.critical_difference):
        text = f"critical difference: {comparison.critical_difference:.2f}"
        ax.text(1, -2.1, text + ("" if ruled else ", more than the axis"), size=8.5)
    figure: Any = ax.figure
    return figure


def _label(name: object, rank: float) -> str:
    text = f"{literal(name, 40)} ({rank:.2f})"
    return textwrap.fill(text, _LETTERS_A_LINE, break_long_words=False)


def _draw_axis(ax: Axes, count: int) -> None:
    ax.plot([1, count], [0, 0], **_THIN)
    ax.vlines(np.arange(1, count + 1), 0, -0.3, **_THIN)
    for rank in range(1, count + 1, 1 + (count - 1) // 12):
        ax.text(rank, -0.5, str(rank), ha="center", size=8.5)


def _draw_names(
    ax: Axes, ranks: pd.Series, labels: dict[Any, str], rows: np.ndarray, control: str | None
) -> None:
    """The better half runs down the left and the rest up the right, so that no lines cross."""
    count = len(ranks)
    for at, (name, rank) in enumerate(ranks.items()):
        left = at < count / 2
        row, edge = rows[at if left else count - 1 - at], ax.get_xlim()[0 if left else 1]
        ax.plot([rank, rank, edge], [0, row, row], **_THIN)
        ax.annotate(
            labels[name],
            (edge, row),
            (-4 if left else 4, 0),
            textcoords="offset points",
            ha="right" if left else "left",
            va="center",
            size=8.5,
            weight="bold" if name == control else "normal",
            annotation_clip=False,
        )
