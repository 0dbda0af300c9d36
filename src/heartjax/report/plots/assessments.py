"""Figures of a selector's scores: by size, by group and by family of model."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from heartjax.errors import InputError
from heartjax.evaluation.assessment import Assessment
from heartjax.report.canvas import (
    COLOURS,
    GUIDE,
    POINTS_WITH_BARS,
    axes,
    legend,
    legend_above,
    literal,
    literals,
)

_RING = {"marker": "o", "ms": 12, "mfc": "none", "mew": 1.5, "linestyle": "none", "color": "black"}


def size_curve(found: Assessment, ax: Axes | None = None) -> Figure:
    """Each size's score on untouched rows, with its standard error, beside the search's own."""
    ax, sizes = axes(ax, "features", found.metric), found.sizes
    scores = sizes["test_score"]
    [line] = ax.plot(scores, "o-", ms=4, label="untouched rows")
    bars = {"fmt": "none", "color": line.get_color(), **POINTS_WITH_BARS}
    ax.errorbar(sizes.index, scores, sizes["test_error"], **bars)
    ax.plot(sizes["search_score"], ".:", label="the search's own score (optimistic)")
    label = f"{found.baseline_name}, untouched rows"
    ax.axhline(found.all_features_estimate, label=label, **GUIDE)
    label = f"smallest as good: {found.smallest_size}"
    ax.plot(found.smallest_size, scores[found.smallest_size], label=label, **_RING)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    legend_above(ax)
    return ax.figure


def group_scores(found: Assessment, ax: Axes | None = None) -> Figure:
    """Each group's score when it was left out, with its 95% interval."""
    if (table := found.group_scores) is None:
        raise InputError("This figure needs an assessment that left out one group at a time.")
    ax, places = axes(ax, found.metric, height=1.6 + 0.3 * len(table)), np.arange(len(table))
    ax.hlines(places, table["low"], table["high"], color=COLOURS[0])
    ax.plot(table["score"], places, "s", color=COLOURS[0])
    ax.axvline(found.estimate, label="the estimate", **GUIDE)
    ax.set_yticks(places, literals(table.index))
    ax.set_ylim(len(table) - 0.5, -1)
    legend(ax)
    return ax.figure


def candidates(table: pd.DataFrame, metric: str = "score", ax: Axes | None = None) -> Figure:
    """A selector's `candidates_`: each family's inner score by size. These are optimistic."""
    ax = axes(ax, "features", f"{metric} in the inner folds (optimistic)")
    for family, own in table.sort_values("n_selected").groupby("family"):
        ax.plot(own["n_selected"], own["score"], "o-", ms=3, label=literal(family, 48))
    chosen = table[table["chosen"]]
    ax.plot(chosen["n_selected"], chosen["score"], label="chosen", **_RING)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    legend(ax)
    return ax.figure
