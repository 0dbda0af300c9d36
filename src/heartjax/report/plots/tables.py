"""Figures of any table of numbers."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from heartjax.report.canvas import COLOURS, axes, legend, legend_above, literal, literals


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
    legend_above(ax)
    return ax.figure
