"""Any in-memory table as a pandas frame, and column-wise views of it."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from heartjax.errors import InputError
from heartjax.hints import TableLike
from heartjax.prepare.sparse import dense_array, dense_columns

_NUMBER_KINDS = frozenset("biuf")
_INFERRED_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "empty")


def named_frame(table: TableLike) -> pd.DataFrame:
    """Return `table` as a dense pandas frame with unique text names and a RangeIndex."""
    frame = _to_pandas(table)
    if not len(frame) or not frame.shape[1]:
        raise InputError(
            f"The table has {len(frame)} rows and {frame.shape[1]} columns. "
            "Give at least one row and one column."
        )
    frame = frame.copy(deep=False)
    frame.index = pd.RangeIndex(len(frame))
    if isinstance(frame.columns, pd.RangeIndex):
        frame.columns = pd.Index(default_names(frame.shape[1]))
    elif frame.columns.inferred_type != "string" or not frame.columns.is_unique:
        frame.columns = pd.Index(unique_names(str(name) for name in frame.columns))
    return with_columns(frame, dense_columns(frame))


def plain_frame(table: TableLike) -> pd.DataFrame:
    """`named_frame`, where each column of Python objects has the dtype of what it holds."""
    frame = named_frame(table)
    dtypes = frame.dtypes.tolist()
    loose = {
        frame.columns[place]: _tighten(frame.iloc[:, place])
        for place, dtype in enumerate(dtypes)
        if isinstance(dtype, np.dtype) and dtype.kind == "O"
    }
    frame = with_columns(frame, loose)
    if of_kind(frame, "c").any():
        name = frame.columns[of_kind(frame, "c")][0]
        raise InputError(f"Complex data not supported: give column {name!r} as real numbers.")
    return frame


def default_names(count: int) -> list[str]:
    """Name the columns of a table that has no header."""
    return [f"x{place}" for place in range(count)]


def unique_names(names: Iterable[str]) -> list[str]:
    """Number the repeats among `names`: age, age.1, age.2."""
    given = list(names)
    taken, repeats = set(given), dict.fromkeys(given, -1)
    result = []
    for name in given:
        repeats[name] += 1
        if repeats[name]:
            while f"{name}.{repeats[name]}" in taken:
                repeats[name] += 1
            name = f"{name}.{repeats[name]}"
            taken.add(name)
        result.append(name)
    return result


def with_columns(
    frame: pd.DataFrame, columns: Mapping[str, pd.Series | np.ndarray]
) -> pd.DataFrame:
    """Return `frame` with some columns replaced, in one step however many they are."""
    if not columns:
        return frame
    parts = [frame.drop(columns=list(columns)), pd.DataFrame(columns, index=frame.index)]
    return pd.concat(parts, axis=1)[frame.columns]


def of_kind(frame: pd.DataFrame, kinds: Iterable[str] = _NUMBER_KINDS) -> np.ndarray:
    """Mark the columns whose NumPy kind is among `kinds`; by default, numbers and booleans."""
    return np.array([dtype.kind in kinds for dtype in frame.dtypes.tolist()], dtype=bool)


def numbers_of(frame: pd.DataFrame, chosen: np.ndarray) -> np.ndarray:
    """Return the columns marked in `chosen` as float64, which may be a view of the frame."""
    part = frame if chosen.all() else frame.iloc[:, np.flatnonzero(chosen)]
    if all(isinstance(dtype, np.dtype) for dtype in set(part.dtypes.tolist())):
        return part.to_numpy(dtype=np.float64)
    return part.to_numpy(dtype=np.float64, na_value=np.nan)


def spell(value: object) -> str:
    """Write a cell as text, so that 1 and 1.0 are one value."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def value_ranks(column: pd.Series) -> np.ndarray:
    """Number the values in rising order from 1, with 0 for a missing one."""
    codes, distinct = pd.factorize(column)
    values = np.asarray(distinct)
    if values.dtype.kind in "biufmM":
        order = values.argsort()
    else:
        texts = [spell(each) for each in values]
        order = np.array(sorted(range(len(texts)), key=lambda i: (texts[i].casefold(), texts[i])))
    ranks = np.zeros(len(values) + 1, np.int64)
    ranks[order.astype(np.intp)] = np.arange(1, len(ranks))
    return ranks[codes]


def _to_pandas(table: TableLike) -> pd.DataFrame:
    if isinstance(table, pd.DataFrame):
        return table
    if hasattr(table, "to_pandas") and hasattr(table, "columns"):
        return table.to_pandas()
    if issparse(table):
        return pd.DataFrame(dense_array(table), copy=False)
    # Without dtype=object, one text cell would turn a nested list's numbers into text.
    array = np.asarray(table, dtype=object if isinstance(table, list | tuple) else None)
    if array.ndim != 2:
        raise InputError(
            f"Expected a 2-D table with rows of equal length, but got {array.ndim}-D data. "
            "Reshape your data to (rows, columns)."
        )
    if array.dtype.kind in "US":
        return pd.DataFrame(array.astype(str)).apply(_numbers_if_all)
    return pd.DataFrame(array)


def _numbers_if_all(column: pd.Series) -> pd.Series:
    try:
        return pd.to_numeric(column)
    except ValueError:
        return column


def _tighten(column: pd.Series) -> pd.Series:
    """Give a column of Python objects the dtype of what it holds."""
    held = pd.api.types.infer_dtype(column.dropna())
    if held in _INFERRED_NUMBERS or not column.notna().any():
        return pd.to_numeric(column.where(column.notna(), np.nan))
    if held == "boolean":
        return column.astype("boolean")
    if held in ("date", "datetime"):
        return pd.to_datetime(column, utc=True, errors="coerce")
    if held == "complex":
        return column.astype(complex)
    return column if held == "string" else column.map(spell, na_action="ignore")
