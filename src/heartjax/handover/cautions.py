"""Point out a column that, in new rows, is unlike the one that the model learned from."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from heartjax.data.words import counted, listed
from heartjax.handover.columns import Column, numbers
from heartjax.prepare.frames import spell

_MORE_MISSING = 0.1  # than in training, where a column may have been mostly missing too
_FEWEST_FOR_A_MEDIAN = 10
_FENCE = 1.5  # Tukey's, in interquartile ranges


def cautions(column: Column, cells: pd.Series, unseen: pd.Series | None) -> Iterator[str]:
    """`unseen` holds the cells of new levels, which are missing in `cells`."""
    name, new = repr(column.name), [] if unseen is None else unseen.tolist()
    rows, absent = counted(len(cells), "row"), int(cells.isna().sum()) - len(new)
    if absent / len(cells) > max(0.5, min(column.missing_share + _MORE_MISSING, 0.99)):
        yield (
            f"{name} is missing in {absent:,} of {rows}, against {column.missing_share:.0%} in "
            "training. The model fills in one value for them all, so it predicts them less well."
        )
    if len(new) > cells.count():
        yield (
            f"{name} has {'mostly' if cells.count() else 'only'} categories that are new to the "
            f"model, in {len(new):,} of {rows}: {listed(dict.fromkeys(map(spell, new)))}. They "
            f"count as missing. The model knows {listed(column.levels or [])}."
        )
    if column.levels is None and cells.count():
        yield from _out_of_range(column, numbers(cells.dropna()))


def _out_of_range(column: Column, values: np.ndarray) -> Iterator[str]:
    low, lower, middle, upper, high = column.quartiles
    median, reach = float(np.median(values)), _FENCE * (upper - lower)
    fenced = reach > 0 and len(values) >= _FEWEST_FOR_A_MEDIAN
    far = values[(values < 2 * low - high) | (values > 2 * high - low)]

    def shown(value: float) -> str:
        cell = column.holding([value]).iloc[0]
        return f"{cell:g}" if isinstance(cell, float) else str(cell).partition(" 00:")[0]

    trained = f"training had {shown(low)} to {shown(high)}"
    if not low <= median <= high or (fenced and not lower - reach <= median <= upper + reach):
        yield (
            f"{column.name!r} has a median of {shown(median)}, where {trained} with a median of "
            f"{shown(middle)}. Check its units, and that the model suits these patients."
        )
    elif len(far):
        yield (
            f"{column.name!r} is far out of range in {counted(len(far), 'row')}, such as "
            f"{shown(far[0])}, where {trained}. If that is a code for no value, add it to missing."
        )
