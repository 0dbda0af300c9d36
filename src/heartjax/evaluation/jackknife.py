"""95% intervals for any figure of some rows, from leaving out a part of them at a time.

The jackknife needs few repeats, so it is quick on many rows. With Student's t it also holds for a
few large groups, where a bootstrap's intervals are too narrow.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from heartjax.evaluation.statistics import LEVEL, NORMAL_QUANTILE

_FEWEST_PARTS, _MOST_PARTS = 40, 400
_ROWS_VISITED = 3_000_000  # over all parts, which bounds the time
_QUANTILE = (1 + LEVEL) / 2


class Figure(NamedTuple):
    """A value, which is NaN where the rows do not define it."""

    value: float
    out_of: int | None = None  # for a value from 0 to 1: the number of rows that it rests on
    least: float = -np.inf
    most: float = np.inf


Figures = Callable[[np.ndarray], dict[object, Figure]]  # of the rows at some positions


def share(flags: np.ndarray) -> Figure:
    """The mean of values from 0 to 1."""
    return Figure(flags.mean() if len(flags) else np.nan, len(flags))


def with_intervals(figures: Figures, rows: int, groups: np.ndarray | None) -> pd.DataFrame:
    """Return `estimate`, `low` and `high` for each of the figures.

    Args:
        figures: Takes the positions of some rows, and always returns the same keys in order.
        rows: How many rows there are.
        groups: (rows,): rows of one group are left out together.
    """
    singly = np.arange(rows)
    whole = figures(singly)
    units = singly if groups is None else pd.factorize(groups, use_na_sentinel=False)[0]
    units = units if units.any() else singly  # one group tells nothing of how groups vary
    margins = _margins(figures, units)
    if units.max() + 1 < min(rows, _FEWEST_PARTS):
        # A few groups may agree by chance, but their rows still vary.
        margins = np.maximum(margins, _margins(figures, singly))
    table = [
        (figure.value, *_interval(figure, margin))
        for figure, margin in zip(whole.values(), margins, strict=True)
    ]
    return pd.DataFrame(table, pd.Index(list(whole)), ["estimate", "low", "high"], dtype=float)


def _margins(figures: Figures, units: np.ndarray) -> np.ndarray:
    """Deal the units into parts, and leave out each in turn. `units` holds each row's."""
    distinct = units.max() + 1
    if distinct == 1:
        return np.full(len(figures(units)), np.nan)
    count = min(distinct, np.clip(_ROWS_VISITED // len(units), _FEWEST_PARTS, _MOST_PARTS))
    parts = np.random.default_rng(0).permutation(distinct)[units] % count
    others = (figures(np.flatnonzero(parts != part)) for part in range(count))
    values = np.array([[figure.value for figure in each.values()] for each in others])
    return stats.t.ppf(_QUANTILE, count - 1) * np.sqrt((count - 1) * values.var(axis=0))


def _interval(figure: Figure, margin: float) -> tuple[float, float]:
    value = figure.value
    if figure.out_of is None or np.isnan(value):
        return np.maximum(value - margin, figure.least), np.minimum(value + margin, figure.most)
    # Wilson's interval, which stays inside 0 to 1 and has a width even at either end.
    variance = value * (1 - value)
    if variance > 0 and margin > 0:
        pull = margin**2 / variance
    else:
        pull = NORMAL_QUANTILE**2 / figure.out_of
    middle, half = value + pull / 2, np.sqrt(pull * variance + pull**2 / 4)
    return min(value, max(0, middle - half) / (1 + pull)), max(value, (middle + half) / (1 + pull))
