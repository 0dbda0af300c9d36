"""The types of what users pass in. Nothing here imports JAX, pandas or scikit-learn."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

# A pandas or Polars frame, a dense or sparse array, or nested lists: (samples, columns).
TableLike = ArrayLike | Sequence[Sequence[object]]
Source = str | os.PathLike[str] | TableLike  # a dataset's name, a file or a table
Value = str | float | np.generic  # one cell, such as a class or a code for a missing cell
Values = Value | Iterable[Value]
MissingCodes = Values | Mapping[str, Values]  # for every column, or by column
Fold = tuple[np.ndarray, np.ndarray]  # the positions of the training rows, and of the test rows
Progress = Callable[[float], None]  # told the share of the work that is done
Scorer = Callable[..., float]  # scikit-learn's `scorer(estimator, X, y)`
Features = str | int | Iterable[str | int]  # by name or by position
FeatureSets = Iterable[Iterable[str | int]] | Iterable[str | int]  # a flat list is one set
Formula = Callable[[Any, Any], Any]  # from the loss and the share of the features to the fitness
TransferLike = str | Callable[..., Any]  # a name, a curve, or a `SetBits` or `FlipBits` of one
Costs = Mapping[str, float] | Sequence[float] | np.ndarray


class Estimator(Protocol):
    """A scikit-learn classifier or regressor."""

    def fit(self, X: Any, y: Any) -> Self: ...
    def predict(self, X: Any) -> np.ndarray: ...
    def get_params(self, deep: bool = True) -> dict[str, Any]: ...
    def set_params(self, **settings: Any) -> Self: ...


class Splitter(Protocol):
    """A scikit-learn splitter, such as `GroupKFold`."""

    def split(self, X: Any, y: Any, groups: Any) -> Iterable[Fold]: ...


CrossValidation = int | float | str | Splitter | Iterable[tuple[ArrayLike, ArrayLike]]
