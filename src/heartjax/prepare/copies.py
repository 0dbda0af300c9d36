"""Find the rows that are copies of one record."""

import numpy as np
import pandas as pd

from heartjax.prepare.frames import numbers_of, of_kind, value_ranks

# Equal rows are different people once a row can expect this many equals by chance.
_CHANCE_EQUALS = 0.5
# A row that makes up this share of a table is a common profile, not one person's record.
_COMMON_SHARE, _COMMON_ROWS = 0.1, 10
_TELLING_COLUMNS = 64


def copy_groups(X: pd.DataFrame, y: np.ndarray) -> np.ndarray | None:
    """Number the records so that copies share a number, or return None if there are no copies."""
    records = record_numbers(X, y)
    if records.max() + 1 == len(X) or _equal_by_chance(X, y):
        return None
    common = np.bincount(records)[records] > max(_COMMON_SHARE * len(X), _COMMON_ROWS)
    records, distinct = pd.factorize(np.where(common, -1 - np.arange(len(X)), records))
    return records if len(distinct) < len(X) else None


def record_numbers(X: pd.DataFrame, y: np.ndarray) -> np.ndarray:
    """Number the rows from 0, so that those with equal features and label share a number."""
    if X.shape[1] > 2 * _TELLING_COLUMNS:  # a wide table's first columns may tell all rows apart
        records = record_numbers(X.iloc[:, :_TELLING_COLUMNS], y)
        if records.max() + 1 == len(X):
            return records
    return pd.factorize(row_hashes(X, y))[0]


def table_key(X: pd.DataFrame, y: np.ndarray) -> str:
    """Return a key for a table's problems to share, whatever their settings or order of rows."""
    return rows_key(row_hashes(X, y))


def rows_key(hashes: np.ndarray) -> str:
    """Join some rows' hashes, in any order."""
    return f"{hashes.sum():016x}"


def row_hashes(X: pd.DataFrame, y: np.ndarray) -> np.ndarray:
    """Return numbers that are equal for rows with equal features and label."""
    numeric = of_kind(X)
    numbers = numbers_of(X, numeric)
    others = [pd.Series(y), *(X.iloc[:, place] for place in np.flatnonzero(~numeric))]
    codes = np.stack([value_ranks(column) for column in others], axis=1)
    rng = np.random.default_rng(0)
    hashes = np.zeros(len(X), dtype=np.uint64)
    for block in (numbers, codes):
        weights = rng.integers(2**64, size=block.shape[1], dtype=np.uint64) | np.uint64(1)
        step = max(1, 2**16 // max(1, block.shape[1]))  # slices that stay in the CPU cache
        for start in range(0, len(X), step):
            cells = block[start : start + step] + 0.0  # one bit pattern for 0 and -0
            cells[np.isnan(cells)] = np.nan
            mixed = pd.util.hash_array(cells.ravel()).reshape(cells.shape)
            hashes[start : start + step] += mixed @ weights
    return hashes


def _equal_by_chance(X: pd.DataFrame, y: np.ndarray) -> bool:
    """Tell whether independent columns with these values would often repeat a row."""
    equals = len(X) * _match_chance(pd.Series(y))
    for _, column in X.items():
        equals *= _match_chance(column)
        if equals < _CHANCE_EQUALS:
            return False
    return True


def _match_chance(column: pd.Series) -> float:
    shares = np.bincount(pd.factorize(column)[0] + 1) / len(column)
    return float(shares @ shares)
