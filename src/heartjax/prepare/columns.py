"""What `Preparation` learns about single columns: their levels, medians and magnitudes."""

import numpy as np
import pandas as pd

from heartjax.prepare.frames import of_kind, spell, with_columns

_ROUNDING = 1e-14


def dates_as_seconds(frame: pd.DataFrame) -> pd.DataFrame:
    seconds = {}
    for name in frame.columns[of_kind(frame, "mM")]:
        column = frame[name]
        if column.dtype.kind == "M":
            column = pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")
        seconds[name] = column.dt.total_seconds()
    return with_columns(frame, seconds)


def commonest_levels(column: pd.Series, most: int) -> list[str]:
    """List the commonest values that occur, sorted. A dtype's unused categories do not count."""
    codes, uniques = pd.factorize(column)
    values = np.asarray(uniques)
    by_value = np.argsort(values if values.dtype.kind in "iuf" else list(map(spell, values)))
    # Among equally common levels the value decides, and not the order of the rows.
    counts = np.bincount(codes[codes >= 0])[by_value]
    ordered = values[by_value[np.sort(np.argsort(-counts, kind="stable")[:most])]]
    return list(dict.fromkeys(map(spell, ordered)))


def level_codes(column: pd.Series, levels: list[str]) -> np.ndarray:
    """Give each cell the position of its level, or -1."""
    codes, uniques = pd.factorize(column)
    position = {level: at for at, level in enumerate(levels)}
    return np.array([*(position.get(spell(value), -1) for value in uniques), -1])[codes]


def scale_factors(matrix: np.ndarray) -> np.ndarray:
    """Enlarge columns in tiny units, which a scaler takes for constant, and zero those that are.

    Powers of two change no digit. A column is constant if only rounding varies it.
    """
    low, high = matrix.min(axis=0), matrix.max(axis=0)
    sizes = np.maximum(-low, high)
    factors = np.where(high > low, 2.0 ** -np.frexp(sizes)[1].clip(-1000, 0), 1)
    return np.where((high > low) & (high - low < _ROUNDING * sizes), 0, factors)


def medians(matrix: np.ndarray) -> np.ndarray:
    """Return the median of each column's known cells, as one row."""
    ordered = np.sort(matrix, axis=0)  # NaN sorts last
    known = len(matrix) - np.isnan(ordered).sum(axis=0)
    middle = np.take_along_axis(ordered, np.stack([(known - 1) // 2, known // 2]), axis=0)
    return middle.mean(axis=0, keepdims=True)
