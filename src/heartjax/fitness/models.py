"""The models by name, and the kernel for each estimator class."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from heartjax.errors import InputError, look_up, whole_number
from heartjax.fitness import naive_bayes
from heartjax.fitness.kernel import Kernel, Sample
from heartjax.fitness.knn import build as knn
from heartjax.fitness.linear import model as linear
from heartjax.fitness.linear.logistic import Logistic
from heartjax.fitness.metrics import Metric, default_metric, named_metric

MOST_CLASSES = 100

KERNELS: dict[type, Callable[[Any, Sample], Kernel | None]] = {
    KNeighborsClassifier: knn.build,
    KNeighborsRegressor: knn.build,
    Logistic: linear.build_logistic,
    LogisticRegression: linear.build_logistic,
    Ridge: linear.build_ridge,
    GaussianNB: naive_bayes.build,
}
MODELS: dict[str, Callable[..., Any]] = {
    "knn": lambda **settings: KNeighborsClassifier(**{"n_neighbors": 3, **settings}),
    "logistic": Logistic,
    "naive_bayes": GaussianNB,
    "knn_regressor": lambda **settings: KNeighborsRegressor(**{"n_neighbors": 3, **settings}),
    "ridge": Ridge,
}


def default_settings() -> dict[str, dict[str, float]]:
    """For each model's name, the settings that the command line lists, with their defaults."""
    return {
        "knn": {"n_neighbors": 3},
        "logistic": {"C": 1.0},
        "naive_bayes": {"var_smoothing": 1e-9},
        "knn_regressor": {"n_neighbors": 3},
        "ridge": {"alpha": 1.0},
    }


class Task(NamedTuple):
    """What is predicted, by which estimator, and how it is scored."""

    estimator: Any
    metric: Metric
    classes: np.ndarray  # the sorted labels; empty for regression

    @property
    def named_labels(self) -> np.ndarray | None:
        """The classes, if a setting such as `class_weight` or `pos_label` may name one."""
        settings = self.estimator.get_params().items()
        names = any(
            isinstance(value, dict) or name.endswith("constant") for name, value in settings
        )
        return self.classes if len(self.classes) and (names or self.metric.users_own) else None

    def encode(self, labels: np.ndarray) -> np.ndarray:
        """Return class numbers, or values as floats."""
        if len(self.classes):
            return np.searchsorted(self.classes, labels)
        return labels.astype(np.float64)


def named_model(name: str, metric: Any = "auto", **settings: Any) -> Any:
    """Return the estimator that a name stands for. A regression metric makes KNN a regressor."""
    chosen = named_metric(metric)
    if name == "knn" and chosen and chosen.needs == "value":
        name = "knn_regressor"
    return look_up("model", name, MODELS)(**settings)


def define_task(model: Any, metric: Any, labels: np.ndarray, seed: int) -> Task:
    """Resolve the model and the metric, and check that they suit each other and the labels."""
    if isinstance(model, str):
        estimator = named_model(model, metric)
    elif not isinstance(model, type) and hasattr(model, "fit") and hasattr(model, "get_params"):
        estimator = clone(model)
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
    classes = _values(labels) if is_regressor(estimator) else _classes(labels)
    chosen = named_metric(metric) or default_metric(np.searchsorted(classes, labels), len(classes))
    if chosen.needs != "estimator" and (chosen.needs == "value") != is_regressor(estimator):
        raise InputError(
            f"The metric {chosen.name} does not suit {type(estimator).__name__}. "
            "Use metric='auto', or pair a classifier with a classification metric."
        )
    if chosen.binary and len(classes) > 2:
        raise InputError(
            f"{chosen.name} needs two classes, and the label has {len(classes)}. "
            f"Use {chosen.name}_macro."
        )
    return Task(estimator, chosen, classes)


def build_kernel(estimator: Any, sample: Sample) -> Kernel | None:
    """Return the estimator's kernel, or None if none honours all of its settings."""
    fewest = min(len(train) for train, _ in sample.folds)
    if isinstance(estimator, KNeighborsClassifier | KNeighborsRegressor):
        k = whole_number("n_neighbors", estimator.n_neighbors)
        if k > fewest:
            raise InputError(
                f"k = {k} neighbours is more than the {fewest} training rows of a fold. "
                "Lower n_neighbors, or give more rows."
            )
    if type(estimator) not in KERNELS:
        return None
    try:
        # Fitting two rows is the public way to have scikit-learn check the settings.
        with warnings.catch_warnings(action="ignore"):
            clone(estimator).fit([[0.0], [1.0]], [0, 1])
    except ValueError as error:
        if type(error).__name__ in ("InvalidParameterError", "InputError"):
            raise InputError(str(error)) from error
        return None
    return KERNELS[type(estimator)](estimator, sample)


def _values(labels: np.ndarray) -> np.ndarray:
    if labels.dtype.kind not in "biuf":
        raise InputError("A regressor needs a numeric label. Use a classifier, such as knn.")
    if (labels == labels[0]).all():
        raise InputError(
            f"The label has one value only (n_samples={len(labels)}). Give rows that differ."
        )
    return labels[:0]


def _classes(labels: np.ndarray) -> np.ndarray:
    classes = np.unique(labels)
    if len(classes) < 2:
        raise InputError(
            f"The label has one class only ({classes.tolist()[0]!r}). "
            "Give rows of at least two classes."
        )
    fractional = labels.dtype.kind == "f" and (classes != np.round(classes)).any()
    crowded = len(classes) > max(20, min(MOST_CLASSES, len(labels) / 8))
    if (fractional and len(classes) > 2) or (crowded and labels.dtype.kind in "iuf"):
        raise InputError(
            f"The label is continuous ({len(classes):,} values), but the model is a classifier. "
            "Use model=ridge or model=knn_regressor, choose another target, or give classes as "
            "text."
        )
    if len(classes) > MOST_CLASSES:
        raise InputError(
            f"The label has {len(classes):,} classes, and the limit is {MOST_CLASSES}. "
            "Choose another target."
        )
    return classes
