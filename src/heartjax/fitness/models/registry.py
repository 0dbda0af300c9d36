"""The models by name."""

from heartjax.errors import InputError, look_up
from heartjax.fitness.metrics import Metric, named_metric
from heartjax.fitness.models import naive_bayes
from heartjax.fitness.models.base import Model
from heartjax.fitness.models.knn import model as knn
from heartjax.fitness.models.linear import model as linear
from heartjax.fitness.models.svm import model as svm
from heartjax.hints import Estimator, Scorer
from heartjax.settings import SELECTOR_MODEL

MODELS: dict[str, Model] = {
    model.name: model
    for model in (
        knn.KNNClassifier(),
        linear.LogisticModel(),
        naive_bayes.NaiveBayes(),
        svm.SVM(),
        knn.KNNRegressor(),
        linear.RidgeModel(),
    )
}


def is_auto(model: object) -> bool:
    return isinstance(model, str) and model.casefold() == SELECTOR_MODEL


def named_model(name: str, metric: str | Scorer | Metric = "auto", **settings: object) -> Estimator:
    """Return the estimator that a name stands for. A regression metric makes KNN a regressor."""
    if is_auto(name):
        raise InputError(
            "model=auto chooses among models, which only FeatureSelector and task=select do. "
            f"Name one here: {', '.join(MODELS)}."
        )
    model, chosen = look_up("model", name, MODELS), named_metric(metric)
    if model.regressor and chosen and chosen.needs == "value":
        model = MODELS[model.regressor]
    return model.estimators[0](**{**model.settings, **settings})


def model_of(estimator: Estimator) -> Model | None:
    """Return the model that knows the estimator's class, if any does."""
    return next((each for each in MODELS.values() if isinstance(estimator, each.estimators)), None)


def in_words(estimator: Estimator) -> str:
    """What a report calls the estimator."""
    model = model_of(estimator)
    return (model and model.words) or type(estimator).__name__
