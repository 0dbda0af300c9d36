"""Hash all that decides a subset's fitness."""

import joblib

from heartjax.fitness.sample import Sample
from heartjax.fitness.task import LearningTask


def problem_digest(
    task: LearningTask, sample: Sample, size_penalty: float, features: tuple[object, ...]
) -> str:
    estimator, metric, _ = task
    options = {name: _stable(value) for name, value in estimator.get_params().items()}
    model = (type(estimator).__name__, options, metric.name, size_penalty)
    scorer = metric.reference if metric.needs == "estimator" else None
    rows = (sample.matrix, sample.targets, sample.n_classes, sample.folds, sample.labels)
    return joblib.hash((rows, model, _stable(scorer), features), hash_name="sha1")


def _stable(value: object) -> object:
    """Describe a setting without the memory addresses that differ between runs."""
    code = getattr(value, "__code__", None)
    return (
        repr(value)
        if code is None
        else (getattr(value, "__qualname__", ""), code.co_code, code.co_names)
    )
