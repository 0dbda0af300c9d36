"""Resolve the user's model and metric, and check that they suit each other and the labels."""

from typing import NamedTuple

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor

from heartjax.errors import InputError
from heartjax.fitness.fitting import names_labels
from heartjax.fitness.metrics import Metric, named_metric, require_probabilities
from heartjax.fitness.models.registry import MODELS, model_of, named_model
from heartjax.fitness.targets import Classes, Quantity, Target
from heartjax.hints import Estimator, Scorer


class LearningTask(NamedTuple):
    """What is predicted, by which estimator, and how it is scored."""

    estimator: Estimator
    metric: Metric
    target: Target

    @property
    def classes(self) -> np.ndarray:
        """The sorted labels; empty for regression."""
        return self.target.classes

    @property
    def named_labels(self) -> np.ndarray | None:
        """The classes, if a setting such as `class_weight` or `pos_label` may name one."""
        names = names_labels(self.estimator) or self.metric.users_own
        return self.classes if self.target.categorical and names else None


def define_task(
    model: str | Estimator, metric: str | Scorer | Metric, labels: np.ndarray, seed: int
) -> LearningTask:
    if isinstance(model, str):
        estimator = named_model(model, metric)
    elif not isinstance(model, type) and hasattr(model, "fit") and hasattr(model, "get_params"):
        known = model_of(model)
        estimator = known.adopt(clone(model)) if known else clone(model)
    else:
        raise InputError(
            f"model must be one of {', '.join(MODELS)} or a scikit-learn estimator, not {model!r}."
        )
    if not is_classifier(estimator) and not is_regressor(estimator):
        raise InputError(f"{estimator!r} predicts no label. Give a classifier or a regressor.")
    # Unseeded, a random model would give one subset several scores.
    settings = estimator.get_params().items()
    estimator.set_params(
        **{n: seed for n, v in settings if n.endswith("random_state") and v is None}
    )
    target = Quantity.of(labels) if is_regressor(estimator) else Classes.of(labels)
    chosen = named_metric(metric) or target.default_metric(target.encode(labels))
    if chosen.needs != "estimator" and (chosen.needs == "value") == target.categorical:
        raise InputError(
            f"The metric {chosen.name} does not suit {type(estimator).__name__}. "
            "Use metric='auto', or pair a classifier with a classification metric."
        )
    if chosen.needs == "probability" and model_of(estimator):
        require_probabilities(chosen.name, estimator)
    if chosen.binary and len(target.classes) > 2:
        raise InputError(
            f"{chosen.name} needs two classes, and the label has {len(target.classes)}. "
            f"Use {chosen.name}_macro."
        )
    return LearningTask(estimator, chosen, target)
