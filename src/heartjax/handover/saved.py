"""A fitted model, with all that it needs to predict a new file."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from heartjax.errors import InputError
from heartjax.evaluation.assessment import Untouched
from heartjax.evaluation.measures import checked_threshold
from heartjax.evaluation.positive import with_positive_last
from heartjax.fitness.metrics import METRICS
from heartjax.fitness.predictor import Predictor
from heartjax.handover.form import Form, NewRows
from heartjax.hints import Source
from heartjax.prepare.frames import unique_names


@dataclass(frozen=True, eq=False)
class SavedModel:
    """What `task=select` saves, and `load_model` returns.

    Attributes:
        predictor: The fitted model, as a selector's `model_` has it.
        form: How the training file was read.
        threshold: With two classes, the risk from which a row is predicted as positive.
        metric: The name of the metric that it was chosen by.
    """

    predictor: Predictor
    form: Form
    threshold: float
    metric: str

    def predict(
        self, source: Source, threshold: float | None = None, **settings: Any
    ) -> pd.DataFrame:
        """Return the table of `predictions.csv`, and warn of columns that are unlike training's.

        Args:
            source: A file or a frame, as for `load`. It needs only the selected columns.
            threshold: By default, the saved one.
            **settings: Those of `load` from `missing` on, where this file needs its own.
        """
        new = self.form.read(source, **settings)
        for caution in new.cautions:
            warnings.warn(caution, stacklevel=2)
        return self.table(new, self.answers(new, threshold))

    @property
    def has_risks(self) -> bool:
        """Whether a threshold applies."""
        return len(self._classes) == 2 and hasattr(self.predictor, "predict_proba")

    @property
    def _classes(self) -> np.ndarray:
        return self.predictor.classes_ if is_classifier(self.predictor) else np.empty(0)

    def answers(self, new: NewRows, threshold: float | None = None) -> Untouched:
        """Predict every row. Where it has no label that the model knows, its truth is NaN."""
        if threshold is not None and not self.has_risks:
            raise InputError(
                "threshold needs two classes, and a model that gives probabilities. Remove it."
            )
        model, classes = self.predictor, self._classes
        X = new.X[model.columns_]
        y = pd.Series(np.nan, X.index) if new.y is None else new.y
        if not len(classes):
            truth = y.to_numpy(float, na_value=np.nan)
            return Untouched(classes, truth, model.predict(X), None, None)

        places = {label: place for place, label in enumerate(classes.tolist())}
        truth = np.array([places.get(label, np.nan) for label in y.tolist()], dtype=float)
        risks = ranking = model.predict_proba(X) if hasattr(model, "predict_proba") else None
        if risks is None and hasattr(model, "decision_function"):
            ranking = METRICS["roc_auc"].output(model.estimator_, model.prepared(X), len(classes))
        predicted = np.searchsorted(classes, model.predict(X))
        rows = with_positive_last(Untouched(classes, truth, predicted, ranking, risks))
        if self.has_risks and rows.probabilities is not None:
            least = checked_threshold(self.threshold if threshold is None else threshold)
            rows = rows._replace(predicted=(rows.probabilities[:, 1] >= least).astype(np.intp))
        return rows._replace(classes=self.form.reference.class_names(rows.classes))

    def table(self, new: NewRows, answers: Untouched) -> pd.DataFrame:
        """Lay out the answers, a row for each row of the file."""
        classes, predicted = answers.classes, answers.predicted
        own = [("prediction", classes[predicted] if len(classes) else predicted)]
        if answers.probabilities is not None:
            by_class = dict(zip(classes.tolist(), answers.probabilities.T, strict=True))
            in_order = self.form.reference.class_names(self._classes).tolist()
            own += [(f"probability_{name}", by_class[name]) for name in in_order]
        if new.labels is not None:
            own.append(("label", new.labels))
        # An identifier that is called `row` or `label` gives way, as `row.1`.
        taken = ["row", *dict(own)]
        names = unique_names([*taken, *new.names])[len(taken) :]
        numbers = pd.DataFrame({"row": np.arange(len(predicted)) + 1})
        return pd.concat(
            [numbers, new.names.set_axis(names, axis=1), pd.DataFrame(dict(own))], axis=1
        )
