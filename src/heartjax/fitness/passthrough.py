"""Models that prepare their own columns, and so get a subset's columns as they were.

Such a model names its columns for the whole table. `for_subsets` rewrites it once, and after that
it can be fitted on any of those columns.
"""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from heartjax.errors import InputError, unknown
from heartjax.fitness.fitting import fit
from heartjax.hints import Estimator, TableLike
from heartjax.prepare.frames import named_frame
from heartjax.prepare.preparation import Preparation, as_frame


class GivenTable(NamedTuple):
    """Rows as they were given, cut by the masks that cut their prepared matrix."""

    frame: pd.DataFrame
    starts: np.ndarray  # the first matrix column of each of the frame's columns

    @classmethod
    def of(cls, frame: pd.DataFrame, preparation: Preparation) -> "GivenTable":
        if len(preparation.feature_names_) != frame.shape[1]:
            raise InputError(
                "one_hot splits a column, but this model takes whole columns and encodes them "
                "itself. Leave one_hot unset."
            )
        return cls(frame.copy(), preparation.starts_)

    def rows(self, positions: np.ndarray) -> "GivenTable":
        return self._replace(frame=self.frame.iloc[positions].reset_index(drop=True))

    def columns(self, matrix_columns: np.ndarray) -> pd.DataFrame:
        return self.frame.loc[:, matrix_columns[self.starts]]

    def described(self) -> list[object]:
        """All that a model can tell from the rows, for a digest."""
        return [
            (name, str(column.dtype), _categories(column), column.to_numpy())
            for name, column in self.frame.items()
        ]


@dataclass(frozen=True)
class Present:
    """Picks those of a transformer's columns that a subset holds. With none, it is skipped."""

    names: list[str] | str  # one name, not in a list, gives the transformer a 1-D column

    def __call__(self, table: pd.DataFrame) -> list[str] | str:
        if not hasattr(table, "columns"):
            raise ValueError(
                "its ColumnTransformer gets an array, and cannot tell which columns a subset "
                "holds. Make the ColumnTransformer the first step of an outer Pipeline."
            )
        if isinstance(self.names, str):
            return self.names if self.names in table.columns else []
        return [name for name in self.names if name in table.columns]


def takes_frames(model: object) -> bool:
    """Whether a model, or the name of one, says for itself how each column is prepared."""
    if isinstance(model, type) or not hasattr(model, "get_params"):
        return False
    return _lists_categories(model) or _holds_column_transformer(model)


def frame_for(model: object, X: TableLike) -> pd.DataFrame:
    """`as_frame`, but a model that takes frames keeps the dtypes of a pandas frame."""
    as_given = isinstance(X, pd.DataFrame) and takes_frames(model)
    return named_frame(X) if as_given else as_frame(X)


def for_subsets(estimator: Estimator, frame: pd.DataFrame, labels: np.ndarray) -> Estimator:
    """Return a copy of a model that takes `frame`, which takes any subset of its columns too."""
    model = _with_category_step(estimator) if _lists_categories(estimator) else clone(estimator)
    _rewrite(model, frame, labels)
    return model


def _rewrite(model: Any, table: pd.DataFrame, labels: np.ndarray) -> None:
    """Change each ColumnTransformer inside `model`, which gets `table`, in place."""
    if not _holds_column_transformer(model):
        return
    if isinstance(model, ColumnTransformer):
        model.transformers = [
            (name, transformer, _narrowing(transformer, columns, table, labels))
            for name, transformer, columns in model.transformers
        ]
    elif isinstance(model, Pipeline):
        steps = [step for _, step in model.steps]
        for place, step in enumerate(steps):
            _rewrite(step, table, labels)
            feeds_one = any(map(_holds_column_transformer, steps[place + 1 :]))
            if feeds_one and hasattr(step, "transform"):
                table = _named_output(step, table, labels)
    else:
        for part in _parts(model):
            _rewrite(part, table, labels)


def _narrowing(transformer: Any, columns: Any, table: pd.DataFrame, labels: np.ndarray) -> Any:
    """Rewrite one transformer, and return what picks its columns from any subset."""
    names = _names(columns(table) if callable(columns) else columns, table)
    if names:
        _rewrite(transformer, table[names], labels)
    return columns if isinstance(columns, make_column_selector) else Present(names)


def _names(columns: Any, table: pd.DataFrame) -> list[str] | str:
    """Name the columns that are given by name, by position, by a slice or by a mask."""
    if isinstance(columns, slice):
        by_name = isinstance(columns.start, str) or isinstance(columns.stop, str)
        return (table.loc if by_name else table.iloc)[:, columns].columns.tolist()
    listed = np.atleast_1d(columns).tolist()
    if all(isinstance(each, str) for each in listed):
        if absent := [each for each in listed if each not in table.columns]:
            raise unknown("column in the ColumnTransformer:", absent[0], table.columns)
    else:
        try:
            listed = table.columns[listed].tolist()
        except IndexError as error:
            raise InputError(
                f"The ColumnTransformer asks for the columns {columns!r} of a table that has "
                f"{table.shape[1]}. Give their names, or their positions from 0."
            ) from error
    return listed[0] if np.isscalar(columns) else listed


def _named_output(step: Any, table: pd.DataFrame, labels: np.ndarray) -> pd.DataFrame:
    """Make a step name its columns, since their positions differ between subsets."""

    def output() -> Any:
        return fit(step, table, labels, None).transform(table)

    if not isinstance(made := output(), pd.DataFrame) and hasattr(step, "set_output"):
        with contextlib.suppress(ValueError):  # its output is sparse, or has no names
            step.set_output(transform="pandas")
            made = output()
    if not isinstance(made, pd.DataFrame):
        raise InputError(
            f"{type(step).__name__} comes before a ColumnTransformer, so it must return a frame "
            "with named columns. Make it do so, or put the ColumnTransformer first."
        )
    return made


def _holds_column_transformer(model: Any) -> bool:
    inside = model.get_params().values() if hasattr(model, "get_params") else ()
    return any(isinstance(each, ColumnTransformer) for each in (model, *inside))


def _parts(model: Any) -> Iterator[Any]:
    """The estimators directly inside another, such as the voters of an ensemble."""
    settings = model.get_params().items()
    return (part for name, part in settings if "__" not in name and hasattr(part, "fit"))


def _lists_categories(model: Any) -> bool:
    """Whether it is scikit-learn's gradient boosting, and lists its categorical columns."""
    boosts = type(model).__name__.startswith("HistGradientBoosting")
    return boosts and np.ndim(model.categorical_features) == 1


def _with_category_step(model: Any) -> Pipeline:
    """The list cannot follow a subset, so mark those columns by their dtype."""
    step = ("categories", FunctionTransformer(_as_categories), model.categorical_features)
    marking = ColumnTransformer([step], remainder="passthrough", verbose_feature_names_out=False)
    by_dtype = clone(model).set_params(categorical_features="from_dtype")
    return Pipeline([("columns", marking.set_output(transform="pandas")), ("model", by_dtype)])


def _as_categories(table: pd.DataFrame) -> pd.DataFrame:
    return table.astype("category")


def _categories(column: pd.Series) -> object:
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return None
    return column.cat.categories.to_numpy(), column.cat.ordered
