"""Point out a column that, in new rows, is unlike the one that the model learned from."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from heartjax.data.words import counted, listed
from heartjax.handover.columns import Column, numbers
from heartjax.prepare.frames import spell

_MORE_MISSING = 0.1  # than in training, where a column may have been mostly missing too
_FEWEST_FOR_A_MEDIAN = 10
_FENCE = 1.5  # Tukey's, in interquartile ranges


def cautions(
    columns: list[Column], X: pd.DataFrame, unseen: Mapping[str, pd.Series]
) -> Iterator[str]:
    """`unseen` holds each column's cells of new levels, which are missing in `X`."""
    for column in columns:
        yield from _of_column(column, X[column.name], unseen.get(column.name))
    blank = X[[column.name for column in columns]].isna().all(axis=1).to_numpy()
    if columns and blank.any():
        yield (
            f"The model has no value to go by in {counted(blank.sum(), 'row')}, the first being "
            f"row {blank.argmax() + 1:,}. What it predicts there says nothing of the patient."
        )


def _of_column(column: Column, cells: pd.Series, unseen: pd.Series | None) -> Iterator[str]:
    name, new = repr(column.name), [] if unseen is None else unseen.tolist()
    rows, absent = counted(len(cells), "row"), int(cells.isna().sum()) - len(new)
    if absent / len(cells) > max(0.5, min(column.missing_share + _MORE_MISSING, 0.99)):
        yield (
            f"{name} is missing in {absent:,} of {rows}, against {column.missing_share:.0%} in "
            "training. The model fills in one value for them all, so it predicts them less well."
        )
    if new:
        extent = "some" if len(new) <= cells.count() else "mostly" if cells.count() else "only"
        yield (
            f"{name} has {extent} categories that are new to the model, in {len(new):,} of {rows}: "
            f"{listed(dict.fromkeys(map(spell, new)))}. They count as missing. The model knows "
            f"{listed(column.levels or [])}."
        )
    if column.levels is None and cells.count():
        yield from _out_of_range(column, numbers(cells.dropna()))


def _out_of_range(column: Column, values: np.ndarray) -> Iterator[str]:
    low, lower, middle, upper, high = column.quartiles
    median, reach = float(np.median(values)), _FENCE * (upper - lower)
    fenced = reach > 0 and len(values) >= _FEWEST_FOR_A_MEDIAN
    margin = 0 if (low, high) == (0, 1) else high - low  # nothing lies beyond a share or a flag
    far = values[(values < low - margin) | (values > high + margin)]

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
