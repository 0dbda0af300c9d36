"""95% intervals for any figure of some rows, from leaving out a part of them at a time.

The jackknife needs few repeats, so it is quick on many rows. With Student's t it also holds for a
few large groups, where a bootstrap's intervals are too narrow.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from heartjax.evaluation.statistics import LEVEL

_FEWEST_PARTS, _MOST_PARTS = 40, 400
_ROWS_VISITED = 3_000_000  # over all parts, which bounds the time
_QUANTILE = (1 + LEVEL) / 2


class Figure(NamedTuple):
    """A value, which is NaN where the rows do not define it."""

    value: float
    out_of: int | None = None  # for a value from 0 to 1: the number of rows that it rests on
    least: float = -np.inf
    most: float = np.inf


def share(flags: np.ndarray) -> Figure:
    """The mean of values from 0 to 1."""
    return Figure(flags.mean() if len(flags) else np.nan, len(flags))


def with_intervals(
    figures: Callable[[np.ndarray], Mapping[object, Figure]], rows: int, groups: np.ndarray | None
) -> pd.DataFrame:
    """Return `estimate`, `low` and `high` for each of the figures.

    Args:
        figures: Takes the positions of some rows, and always returns the same keys.
        rows: How many rows there are.
        groups: (rows,): rows of one group are left out together.
    """
    whole, parts = figures(np.arange(rows)), _parts(rows, groups)
    count = parts.max() + 1
    errors, reach = np.full(len(whole), np.nan), np.nan
    if count > 1:
        others = [figures(np.flatnonzero(parts != part)) for part in range(count)]
        values = np.array([[each[name].value for name in whole] for each in others])
        errors, reach = np.sqrt((count - 1) * values.var(axis=0)), stats.t.ppf(_QUANTILE, count - 1)
    table = [
        (figure.value, *_interval(figure, reach * error))
        for figure, error in zip(whole.values(), errors, strict=True)
    ]
    return pd.DataFrame(table, pd.Index(list(whole)), ["estimate", "low", "high"], dtype=float)


def _parts(rows: int, groups: np.ndarray | None) -> np.ndarray:
    """Deal the groups, or else the rows, into parts. A single group tells nothing of its spread."""
    units = np.arange(rows) if groups is None else pd.factorize(groups, use_na_sentinel=False)[0]
    if not units.any():
        units = np.arange(rows)
    count = np.clip(_ROWS_VISITED // rows, _FEWEST_PARTS, _MOST_PARTS)
    return np.random.default_rng(0).permutation(units.max() + 1)[units] % count


def _interval(figure: Figure, margin: float) -> tuple[float, float]:
    value = figure.value
    if figure.out_of is None or np.isnan(value):
        return np.maximum(value - margin, figure.least), np.minimum(value + margin, figure.most)
    # Wilson's interval, which stays inside 0 to 1 and has a width even at either end.
    variance = value * (1 - value)
    if variance > 0 and margin > 0:
        pull = margin**2 / variance
    else:
        pull = stats.norm.ppf(_QUANTILE) ** 2 / figure.out_of
    middle, half = value + pull / 2, np.sqrt(pull * variance + pull**2 / 4)
    return min(value, max(0, middle - half) / (1 + pull)), max(value, (middle + half) / (1 + pull))
