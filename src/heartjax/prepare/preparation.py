"""From a table to the numeric matrix that models see."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from heartjax.errors import InputError, look_up, unknown
from heartjax.hints import TableLike
from heartjax.prepare.columns import (
    commonest_levels,
    dates_as_seconds,
    level_codes,
    medians,
    scale_factors,
)
from heartjax.prepare.frames import default_names, numbers_of, of_kind, plain_frame, unique_names

MOST_LEVELS = 64
_SCALERS = {"minmax": MinMaxScaler, "standard": StandardScaler}


def as_frame(X: TableLike) -> pd.DataFrame:
    """Return a table as a pandas frame, without changing the original.

    Args:
        X: A pandas or Polars frame, a dense or sparse array or nested lists, (samples, columns).

    Returns:
        Every column in order, under unique text names (x0, x1, ... for an array), with a
        RangeIndex.

    Raises:
        InputError: If `X` is empty or not 2-D, holds complex or infinite numbers, or is sparse
            and too large to make dense.
    """
    frame = plain_frame(X)
    floats = of_kind(frame, "f")
    infinite = np.isinf(numbers_of(frame, floats))
    if infinite.any():
        row, place = np.argwhere(infinite)[0]
        raise InputError(
            f"Column {frame.columns[floats][place]!r} holds an infinite value in row {row + 1}. "
            "Replace it with a number, or with NaN to have it imputed."
        )
    return frame


def as_labels(y: ArrayLike | None, rows: int) -> np.ndarray:
    """Return the labels as a 1-D array of numbers, booleans or text.

    Args:
        y: A list, array, series or one-column frame.
        rows: The number of rows in the table that `y` labels.

    Raises:
        InputError: If the length differs from `rows`, or a label is missing or infinite.
    """
    if y is None:
        raise InputError("This requires y to be passed, but the target y is None. Give labels.")
    labels = np.asarray(y, dtype=object if isinstance(y, list | tuple) else None)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise InputError(f"y has shape {labels.shape}. Give one label per row, as a 1-D array.")
    if len(labels) != rows:
        raise InputError(f"X has {rows} rows but y has {len(labels)}. Give one label per row.")
    if (missing := pd.isna(labels)).any():
        raise InputError(
            f"y has {missing.sum()} missing (NaN) labels, the first in row "
            f"{missing.argmax() + 1}. Drop those rows, as heartjax.load does."
        )
    if labels.dtype.kind in "Oc":
        labels = plain_frame(pd.DataFrame({"y": labels}))["y"].to_numpy()
    if labels.dtype.kind == "f" and np.isinf(labels).any():
        row = np.isinf(labels).argmax() + 1
        raise InputError(f"y is infinite in row {row}. Correct or drop that row.")
    return labels


class Preparation(TransformerMixin, BaseEstimator):
    """Impute, encode and scale a table, with everything learned from the rows given to `fit`.

    Numbers and two-valued columns become one matrix column each, and their missing cells take the
    median. Other categorical columns get an indicator for each of their `MOST_LEVELS` commonest
    levels; a missing, rarer or unseen level sets none of them. An all-missing column is zeros.

    Args:
        scale: "minmax", "standard" or None. It applies to indicators too.
        one_hot: Columns whose indicators are each a feature. They may be integer-coded.

    Attributes:
        feature_names_in_: The names of the table's columns, if it had any.
        feature_names_: The name of each feature.
        column_features_: (matrix columns,) the feature that owns each matrix column.
        feature_sources_: (features,) the table column that each feature comes from.
    """

    def __init__(self, scale: str | None = "minmax", one_hot: Sequence[str] | None = None):
        self.scale = scale
        self.one_hot = one_hot

    def fit(self, X: TableLike, y: object = None) -> Self:
        """Learn the medians, levels and scales of `X`."""
        self.fit_transform(X)
        return self

    def fit_transform(self, X: TableLike, y: object = None) -> np.ndarray:
        """Learn from `X` and return its float64 matrix, (samples, matrix columns)."""
        scaler = None if self.scale is None else look_up("scale", self.scale, _SCALERS)
        frame = dates_as_seconds(as_frame(X))
        self.columns_: list[str] = frame.columns.tolist()
        self.n_features_in_ = len(self.columns_)
        self._note_names(X)
        split = self._split_columns()
        coded = ~of_kind(frame) | split | frame.isna().to_numpy().all(axis=0)
        self.levels_ = {
            int(at): commonest_levels(frame.iloc[:, at], MOST_LEVELS)
            for at in np.flatnonzero(coded)
        }
        self._lay_out(split)

        matrix = self._encode(frame)
        # SimpleImputer sorts a masked copy to find medians, which is ten times slower than this.
        self.imputer_ = SimpleImputer(strategy="median", copy=False).fit(medians(matrix))
        self.imputer_.set_output(transform="default")
        matrix = self._impute(matrix)
        self.scaler_ = scaler and scaler(copy=False).set_output(transform="default")
        if not self.scaler_:
            return matrix
        self.factors_ = scale_factors(matrix)
        matrix *= self.factors_
        return self.scaler_.fit_transform(matrix)

    def transform(self, X: TableLike) -> np.ndarray:
        """Return the float64 matrix of `X`, (samples, matrix columns), in table order."""
        check_is_fitted(self)
        frame = self._aligned(dates_as_seconds(as_frame(X)))
        matrix = self._impute(self._encode(frame))
        if not self.scaler_:
            return matrix
        matrix *= self.factors_
        return self.scaler_.transform(matrix)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """Name each matrix column: `age` for numbers, and `pain=sharp` for an indicator."""
        check_is_fitted(self)
        columns = enumerate(self._input_names(input_features))
        names = (each for place, name in columns for each in self._matrix_names(place, name))
        return np.array(unique_names(names), dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    def _note_names(self, X: TableLike) -> None:
        names = np.array(getattr(X, "columns", ()), dtype=object)
        if pd.api.types.infer_dtype(names, skipna=False) == "string":
            self.feature_names_in_ = names
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_

    def _input_names(self, input_features: ArrayLike | None) -> list[str]:
        if input_features is None:
            return self.columns_
        names = [str(name) for name in np.ravel(input_features)]
        if names != list(getattr(self, "feature_names_in_", names)):
            raise InputError("input_features is not equal to feature_names_in_. Leave it unset.")
        if len(names) != self.n_features_in_:
            raise InputError(
                f"input_features should have length equal to the {self.n_features_in_} columns "
                f"in fit, not {len(names)}."
            )
        return names

    def _matrix_names(self, place: int, name: str) -> list[str]:
        """Name the matrix columns of one table column. Of two levels, the second is the 1."""
        levels = self.levels_.get(place, [])
        shown = levels if len(levels) > 2 else levels[-1:]
        return [f"{name}={level}" for level in shown] or [name]

    def _split_columns(self) -> np.ndarray:
        listed = () if self.one_hot is None else self.one_hot
        split = np.zeros(self.n_features_in_, dtype=bool)
        for name in [listed] if np.isscalar(listed) else listed:
            if str(name) not in self.columns_:
                raise unknown("one_hot column", name, self.columns_)
            split[self.columns_.index(str(name))] = True
        return split

    def _lay_out(self, split: np.ndarray) -> None:
        widths = np.ones(self.n_features_in_, dtype=np.intp)
        for place, levels in self.levels_.items():
            widths[place] = len(levels) if len(levels) > 2 else 1
        self.starts_ = np.cumsum(widths) - widths
        self.feature_sources_ = np.repeat(np.arange(len(widths)), np.where(split, widths, 1))
        feature_widths = np.where(split, 1, widths)[self.feature_sources_]
        self.column_features_ = np.repeat(np.arange(len(feature_widths)), feature_widths)
        names = np.array(self.columns_, dtype=object)[self.feature_sources_]
        for place in np.flatnonzero(split).tolist():
            names[self.feature_sources_ == place] = self._matrix_names(place, self.columns_[place])
        self.feature_names_: list[str] = names.tolist()

    def _aligned(self, frame: pd.DataFrame) -> pd.DataFrame:
        names, expected = frame.columns.tolist(), self.n_features_in_
        if names == self.columns_:
            return frame
        if len(names) != expected:
            raise InputError(
                f"X has {len(names)} features, but Preparation is expecting {expected} features "
                "as input. Give the columns that it was fitted on."
            )
        if default_names(expected) in (names, self.columns_):
            return frame
        if absent := sorted(set(self.columns_) - set(names)):
            raise InputError(f"X lacks column {absent[0]!r}. Give the columns used in fit.")
        return frame[self.columns_]

    def _encode(self, frame: pd.DataFrame) -> np.ndarray:
        numeric = np.ones(self.n_features_in_, dtype=bool)
        numeric[list(self.levels_)] = False
        if (text := numeric & ~of_kind(frame)).any():
            text[text] = frame.loc[:, text].notna().any().to_numpy()
        if text.any():
            raise InputError(
                f"Column {frame.columns[text][0]!r} held numbers in fit but holds text now. "
                "Give it as numbers, with NaN for missing cells."
            )
        matrix = np.zeros((len(frame), len(self.column_features_)), order="F")
        numeric &= of_kind(frame)
        matrix[:, self.starts_[~numeric]] = np.nan
        matrix[:, self.starts_[numeric]] = numbers_of(frame, numeric)

        for place, levels in self.levels_.items():
            code, start = level_codes(frame.iloc[:, place], levels), self.starts_[place]
            if len(levels) > 2:
                for number in range(len(levels)):
                    matrix[:, start + number] = code == number
            else:
                matrix[:, start] = np.where(code < 0, np.nan, code) if levels else 0
        return matrix

    def _impute(self, matrix: np.ndarray) -> np.ndarray:
        return self.imputer_.transform(matrix) if np.isnan(matrix).any() else matrix
