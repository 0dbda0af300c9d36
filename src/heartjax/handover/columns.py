"""What a column held in training: its type, its levels or its range, and none of its rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from heartjax.prepare.frames import spell

_EPOCH, _DAY = pd.Timestamp(0, tz="UTC"), pd.Timedelta(days=1)


@dataclass(frozen=True)
class Column:
    """Holds plain values only, so that JSON can.

    Attributes:
        dtype: The name of its pandas dtype.
        levels: Its categories or truth values, the commonest first; None for numbers and dates.
        quartiles: The lowest number, the three quartiles and the highest, as `numbers` gives them.
        missing_share: The share of its cells that were missing.
    """

    name: str
    dtype: str
    levels: list[Any] | None = None
    quartiles: list[float] = field(default_factory=list)
    missing_share: float = 0.0

    @classmethod
    def of(cls, cells: pd.Series) -> "Column":
        name, missing, known = str(cells.name), float(cells.isna().mean()), cells.dropna()
        if cells.dtype.kind in "iufmM":
            values = numbers(known) if len(known) else np.zeros(1)
            quartiles = np.percentile(values, [0, 25, 50, 75, 100]).tolist()
            return cls(name, str(cells.dtype), None, quartiles, missing)
        counts = known.value_counts()
        common = sorted(counts[counts > 0].items(), key=lambda pair: (-pair[1], spell(pair[0])))
        levels = pd.Series([level for level, _ in common]).tolist()
        if not all(isinstance(level, int | float) for level in levels):
            levels = [spell(level) for level in levels]
        dtype = str(cells.dtype) if cells.dtype.kind == "b" else "category"
        return cls(name, dtype, levels, [], missing)

    @property
    def kind(self) -> str:
        """NumPy's letter for the type, such as "M" for dates."""
        return pd.api.types.pandas_dtype(self.dtype).kind

    def empty(self) -> pd.Series:
        """Return no cells, in the column's own dtype."""
        return self.holding([]) if self.kind == "O" else pd.Series(name=self.name, dtype=self.dtype)

    def holding(self, values: Sequence[Any] | np.ndarray) -> pd.Series:
        """Return cells of this kind from levels or `numbers`, with None for a missing one."""
        if self.levels is not None:
            dtype = "boolean" if self.kind == "b" else pd.CategoricalDtype(sorted(self.levels))
            return pd.Series(list(values), name=self.name, dtype=dtype)
        cells = pd.Series(values, name=self.name, dtype="float64")
        if self.kind not in "mM":
            return cells
        spans = pd.to_timedelta(cells, unit="D")
        return spans + _EPOCH if self.kind == "M" else spans


def numbers(cells: pd.Series) -> np.ndarray:
    """Return numbers as floats, spans of time as days, and dates as days since 1970."""
    if cells.dtype.kind == "M":
        cells = pd.to_datetime(cells, utc=True) - _EPOCH
    return (cells / _DAY if cells.dtype.kind == "m" else cells).to_numpy(float, na_value=np.nan)


def table_of(columns: Sequence[Column], values: Sequence[Sequence[Any]]) -> pd.DataFrame:
    """Build a table from each column's values."""
    return pd.concat([c.holding(v) for c, v in zip(columns, values, strict=True)], axis=1)


def invented_values(columns: Sequence[Column], rows: int) -> list[list[Any]]:
    """Draw each column's values by itself, so that no row is a patient's. Some are missing."""
    rng = np.random.default_rng(0)
    drawn = []
    for column in columns:
        if column.levels is None:
            values: list[Any] = np.interp(
                rng.uniform(0, 4, rows), range(5), column.quartiles
            ).tolist()
        else:
            levels = column.levels or [None]
            values = [levels[at] for at in rng.integers(len(levels), size=rows)]
        values[int(rng.integers(rows))] = None
        drawn.append(values)
    return drawn
