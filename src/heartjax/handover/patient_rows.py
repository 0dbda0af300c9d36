"""Say what a fitted model keeps of the rows that it was fitted on."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from heartjax.fitness.predictor import Predictor

_PLAIN = (str, bytes, int, float, type, np.generic, type(None))
_FEWEST_ROWS = 3  # two class means can equal rows, as when one column separates the classes
_MORE_THAN_WEIGHTS = 1000  # a table this long, and as wide as the data, is a sample of its rows


def disclosure(model: Predictor, X: pd.DataFrame, file: str) -> str:
    """Return a sentence on what `file`, which holds the model, reveals of the training rows `X`."""
    parts = list(_parts(model.estimator_, {}))
    if kept := _rows_kept(model, parts, X):
        share = f"all {kept:,}" if kept == len(X) else f"{kept:,} of the {len(X):,}"
        return (
            f"{file} holds patients' rows: the selected columns of {share} training rows, and "
            "what the model knows of their labels. Share it only as you would the data."
        )
    if leaves := [size for part in parts if (size := _smallest_leaf(part))]:
        return (
            f"{file} holds no whole row, but its trees split between patients' values, and give "
            f"the outcomes of groups as small as {min(leaves):,}. Rows can in part be worked out "
            "from that, so share it only as you would the data."
        )
    return (
        f"No patient's row was found in {file}. Beside the model, it holds the selected columns' "
        "categories, ranges and quartiles."
    )


def _parts(value: Any, seen: dict[int, object]) -> Iterator[Any]:
    """Yield every object that `value` holds, however deep."""
    if isinstance(value, _PLAIN) or id(value) in seen:
        return
    seen[id(value)] = value  # which keeps its id from being used again
    yield value
    if isinstance(value, np.ndarray):
        inner = value.ravel().tolist() if value.dtype == object else []
    elif isinstance(value, dict):
        inner = list(value.values())
    elif isinstance(value, list | tuple | set):
        inner = list(value)
    else:
        inner = list(getattr(value, "__dict__", {}).values())
    for each in inner:
        yield from _parts(each, seen)


def _rows_kept(model: Predictor, parts: list[Any], X: pd.DataFrame) -> int:
    """Count the rows in the largest table that holds training rows, as they were or rescaled."""
    views = [model.prepared(X)]
    if isinstance(pipeline := model.estimator_, Pipeline):
        views += [pipeline[:stop].transform(views[0]) for stop in range(1, len(pipeline))]
    matrices = [matrix for view in views if (matrix := _as_matrix(view)) is not None]
    known = {row for matrix in matrices for row in _row_keys(matrix)}
    widths = {matrix.shape[1] for matrix in matrices}
    counts = [len(part.support_) for part in parts if hasattr(part, "support_vectors_")]
    counts += [
        len(part.component_indices_) for part in parts if hasattr(part, "component_indices_")
    ]
    counts += [part.n_samples_fit_ for part in parts if hasattr(part, "n_samples_fit_")]
    for part in parts:
        if (table := _as_matrix(part)) is None:
            continue
        for rows in (table, table.T):
            if rows.shape[1] not in widths or len(rows) < _FEWEST_ROWS:
                continue
            found = sum(key in known for key in _row_keys(rows))
            rescaled = len(rows) == len(X) or len(rows) >= _MORE_THAN_WEIGHTS
            if rescaled or 2 * found > len(rows):
                counts.append(len(rows))
    return min(max(counts, default=0), len(X))


def _as_matrix(value: Any) -> np.ndarray | None:
    if hasattr(value, "toarray"):
        value = value.toarray()
    elif isinstance(value, pd.DataFrame):
        value = value.select_dtypes("number").to_numpy(float, na_value=np.nan)
    elif isinstance(value, list) and value and isinstance(value[0], list | tuple | np.ndarray):
        try:
            value = np.array(value, dtype=float)
        except (TypeError, ValueError):
            return None
    is_table = isinstance(value, np.ndarray) and value.ndim == 2 and value.dtype.kind in "biuf"
    return value if is_table else None


def _row_keys(matrix: np.ndarray) -> list[bytes]:
    return [row.tobytes() for row in matrix.astype(np.float32) + np.float32(0)]


def _smallest_leaf(part: Any) -> int:
    """The fewest rows in a node, if `part` is one of scikit-learn's trees."""
    if hasattr(part, "n_node_samples"):
        return int(part.n_node_samples.min())
    is_boosted = isinstance(part, np.ndarray) and {"count", "is_leaf"} <= set(
        part.dtype.names or ()
    )
    return int(part["count"].min()) if is_boosted else 0
