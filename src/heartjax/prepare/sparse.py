"""Sparse tables as dense ones. Scaling and the kernels need every cell."""

from typing import Any

import numpy as np
import pandas as pd

from heartjax.errors import InputError

MOST_SPARSE_CELLS = 100_000_000  # 800 MB as float64, of which a search holds a few copies


def dense_array(matrix: Any) -> np.ndarray:
    """Return a SciPy sparse matrix or array with each column in one piece, as pandas keeps it."""
    if matrix.ndim != 2:
        raise InputError("Expected a 2-D sparse table. Reshape your data to (rows, columns).")
    _check_size(*matrix.shape)
    return matrix.toarray(order="F")


def dense_columns(frame: pd.DataFrame) -> dict[str, np.ndarray]:
    """Return the sparse columns of a frame. A gap holds its column's `fill_value`."""
    kinds = frame.dtypes.tolist()
    places = [at for at, dtype in enumerate(kinds) if isinstance(dtype, pd.SparseDtype)]
    _check_size(len(frame), len(places))
    return {frame.columns[at]: np.asarray(frame.iloc[:, at]) for at in places}


def _check_size(rows: int, columns: int) -> None:
    if rows * columns > MOST_SPARSE_CELLS:
        raise InputError(
            f"The sparse table has {rows:,} rows and {columns:,} columns. heartjax makes it dense, "
            f"which it does for up to {MOST_SPARSE_CELLS:,} cells. Give fewer rows, or fewer "
            "columns, such as those that VarianceThreshold keeps."
        )
