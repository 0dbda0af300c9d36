"""The final model: an estimator with its preparation, which takes columns as they were."""

from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_classifier
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from heartjax.errors import InputError
from heartjax.fitness.fitting import ModelInput, fit, names_labels
from heartjax.fitness.passthrough import frame_for, takes_frames
from heartjax.hints import Estimator, TableLike
from heartjax.prepare.frames import default_names, named_frame
from heartjax.prepare.preparation import Preparation, as_frame, as_labels
from heartjax.settings import ProblemSettings


class Predictor(BaseEstimator):
    """Imputes, encodes and scales a table as in training, and applies an estimator to it.

    A frame may hold other columns too, in any order. An array holds just `columns_`. An estimator
    that holds a `ColumnTransformer` gets the columns as they are.

    Attributes:
        columns_: The names of the columns that it needs.
        classes_: The sorted labels of a classifier.
        preparation_: The fitted `Preparation`; None if the estimator prepares its own columns.
        estimator_: The estimator, fitted on the prepared matrix and on class numbers.
    """

    def __init__(self, estimator: Estimator, scale: str | None = ProblemSettings.scale):
        self.estimator = estimator
        self.scale = scale

    def fit(self, X: TableLike, y: ArrayLike) -> Self:
        frame = frame_for(self.estimator, X)
        targets, named = as_labels(y, len(frame)), None
        if is_classifier(self.estimator):
            self.classes_, targets = np.unique(targets, return_inverse=True)
            named = self.classes_ if names_labels(self.estimator) else None
        self.columns_: list[str] = frame.columns.tolist()
        self.n_features_in_ = len(self.columns_)
        self.preparation_: Preparation | None = None
        if not takes_frames(self.estimator):
            self.preparation_ = Preparation(self.scale).set_output(transform="default")
        inputs = frame if self.preparation_ is None else self.preparation_.fit_transform(frame)
        self.estimator_ = fit(self.estimator, inputs, targets, named)
        return self

    def predict(self, X: TableLike) -> np.ndarray:
        """Return each row's likeliest label, or its predicted value."""
        matrix = self.prepared(X)
        predicted = self.estimator_.predict(matrix)
        return self.classes_[predicted] if is_classifier(self) else predicted

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: TableLike) -> np.ndarray:
        """Return a column of probabilities for each of `classes_`."""
        matrix = self.prepared(X)
        return self.estimator_.predict_proba(matrix)

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))
    def decision_function(self, X: TableLike) -> np.ndarray:
        matrix = self.prepared(X)
        return self.estimator_.decision_function(matrix)

    def score(self, X: TableLike, y: ArrayLike) -> float:
        """Return the accuracy, or R2, as scikit-learn's estimators do."""
        return float((accuracy_score if is_classifier(self) else r2_score)(y, self.predict(X)))

    def prepared(self, X: TableLike) -> ModelInput:
        """Return the matrix, or the frame, that `estimator_` takes."""
        check_is_fitted(self)
        frame = self._own_columns(X)
        return frame if self.preparation_ is None else self.preparation_.transform(frame)

    def _own_columns(self, X: TableLike) -> pd.DataFrame:
        # What a frame's other columns hold is no concern of the model's.
        frame = named_frame(X) if isinstance(X, pd.DataFrame) else as_frame(X)
        names = frame.columns.tolist()
        if names == default_names(self.n_features_in_):
            return frame.set_axis(self.columns_, axis=1)
        if absent := [name for name in self.columns_ if name not in frame.columns]:
            raise InputError(
                f"X lacks the column {absent[0]!r}. The model needs {', '.join(self.columns_)}."
            )
        return frame[self.columns_]

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.estimator_type = inner.estimator_type
        tags.classifier_tags, tags.regressor_tags = inner.classifier_tags, inner.regressor_tags
        tags.input_tags.allow_nan = tags.input_tags.string = tags.target_tags.required = True
        tags.input_tags.sparse = True
        return tags
