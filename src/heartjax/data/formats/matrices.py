"""Read the formats that hold a matrix and its labels: MATLAB's and LIBSVM's."""

import io
import re
from typing import Any

import numpy as np
import pandas as pd
from scipy.io import loadmat, whosmat
from scipy.sparse import issparse
from sklearn.datasets import load_svmlight_file

from heartjax.data.limits import check_shape
from heartjax.data.table import RawTable, Reading
from heartjax.data.words import listed
from heartjax.errors import InputError
from heartjax.prepare.frames import plain_frame

# After any comments and rows of zeros: a label, and nothing but index:value pairs.
_LIBSVM = re.compile(
    r"(?:[ \t]*(?:[-+.\d]+[ \t]*)?(?:#.*)?\n)*+"
    r"[ \t]*(?:[-+.,?\w]+[ \t])?(?:[ \t]*(?:qid|0|[1-9]\d*):[-+.\w]++)++[ \t]*(?:#.*)?(?:\n|$)"
)
_UNLABELLED = re.compile(r"^[ \t]*(?:\?[ \t]+)?(?=\d+:)", re.MULTILINE)
_MATRIX_NAMES, _LABEL_NAMES = ("x", "fea", "data"), ("y", "gnd", "label", "labels")


def read_matlab(raw: bytes, reading: Reading) -> RawTable:
    """Read `X` and `Y`, or else the one matrix and the one vector that the file holds."""
    held = {name: shape for name, shape, _ in whosmat(io.BytesIO(raw))}
    # An array of characters comes as a list of texts.
    shapes = {name: (*shape, 1)[:2] for name, shape in held.items() if len(shape) <= 2}
    matrices = [name for name, shape in shapes.items() if min(shape) > 1]
    matrix = _chosen(shapes, _MATRIX_NAMES, matrices)
    vectors = [
        name
        for name, shape in shapes.items()
        if matrix and min(shape) == 1 and max(shape) in shapes[matrix]
    ]
    label = _chosen(shapes, _LABEL_NAMES, vectors)
    if matrix is None or (label is None and vectors):
        raise InputError(
            f"The MATLAB file holds {listed(held) or 'no matrix'}. Save the features as a 2-D "
            "matrix X, with a row for each sample, and the labels as a vector Y."
        )
    step = -1 if reading.transpose else 1
    rows, columns = shapes[matrix][::step]
    check_shape(rows, columns)
    if label and sorted(shapes[label]) != [1, rows]:
        turned = sorted(shapes[label]) == [1, columns]
        cure = f"Set transpose to {str(not reading.transpose).lower()}" if turned else None
        raise InputError(
            f"{matrix!r} has {rows:,} samples, but {label!r} has the shape {shapes[label]}. "
            f"{cure or 'Give one label for each sample'}."
        )
    saved = loadmat(io.BytesIO(raw), variable_names=[matrix, label], spmatrix=False)
    frame = plain_frame(_values(saved[matrix]).T if reading.transpose else _values(saved[matrix]))
    if label:
        labels = plain_frame(pd.DataFrame({label: _values(saved[label]).ravel()}))
        frame = pd.concat([frame, labels], axis=1)
    return RawTable.of(frame, headerless=True, outputs=[label] if label else [])


def is_libsvm(text: str) -> bool:
    return _LIBSVM.match(text) is not None


def read_libsvm(text: str) -> RawTable:
    """A feature is named by its index, so that two files agree whatever entries they lack."""
    text = _UNLABELLED.sub("nan ", text)
    X, y = load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)
    first = int(not (X.indices == 0).any())
    check_shape(X.shape[0], X.shape[1] - first)
    names = [f"x{index}" for index in range(first, X.shape[1])]
    frame = pd.DataFrame(X[:, first:].toarray(), columns=names, copy=False).assign(label=y)
    return RawTable.of(frame, sparse=True, outputs=["label"])


def _chosen(shapes: dict[str, Any], usual: tuple[str, ...], fitting: list[str]) -> str | None:
    named = [name for each in usual for name in shapes if name.lower() == each]
    return named[0] if named else fitting[0] if len(fitting) == 1 else None


def _values(saved: Any) -> np.ndarray:
    """A cell array holds each of its texts or numbers in an array of its own."""
    if issparse(saved):
        return saved.toarray()
    if saved.dtype.kind == "O":
        return np.frompyfunc(lambda cell: cell.item() if cell.size else None, 1, 1)(saved)
    return saved.astype(saved.dtype.newbyteorder("="), copy=False)
