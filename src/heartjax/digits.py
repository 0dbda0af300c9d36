"""Write numbers for reading, so that no value is rounded away."""

import numpy as np
import pandas as pd

PLACES = 4
_SMALL, _HUGE = 0.01, 1e15


def number(value: float, places: int = PLACES) -> str:
    """Write `places` decimals, or three significant digits if so few would hide the value."""
    if 0 < abs(value) < max(_SMALL, 10.0**-places):
        return f"{value:.3g}"
    return f"{value:.6g}" if abs(value) >= _HUGE else f"{value:z,.{places}f}"


def percent(share: float) -> str:
    """Write a share so that a near miss is not 100%."""
    return f"{100 * share:.4g}%"


def as_text(table: pd.DataFrame, places: int = PLACES) -> pd.DataFrame:
    """Format every cell and heading. Missing cells are blank."""
    columns = {at: _cells(column, places) for at, (_, column) in enumerate(table.items())}
    texts = pd.DataFrame(columns, table.index, dtype=object)
    return texts.set_axis([str(name) for name in table.columns], axis=1)


def _cells(column: pd.Series, places: int) -> list[str]:
    if column.dtype.kind in "iu":
        return ["" if pd.isna(cell) else f"{cell:,}" for cell in column]
    if column.dtype.kind != "f":
        return ["" if pd.isna(cell) else str(cell) for cell in column]
    values = column.to_numpy(float, na_value=np.nan)
    plain = values[np.abs(values) < _HUGE]
    # Drop only the zeros that every cell would end in.
    needed = next((n for n in range(places) if (plain.round(n) == plain).all()), places)
    return ["" if np.isnan(value) else number(value, needed) for value in values]
