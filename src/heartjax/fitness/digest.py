"""Hash all that decides a subset's fitness."""

from heartjax.fingerprint.values import code_fingerprint, fingerprint
from heartjax.fitness.sample import Sample
from heartjax.fitness.task import LearningTask


def problem_digest(
    task: LearningTask, sample: Sample, weighing: float | str, features: tuple[object, ...]
) -> str:
    rows = (sample.matrix, sample.targets, sample.n_classes, sample.folds, sample.labels)
    if sample.given is not None:
        features = (*features, sample.given.described())
    return fingerprint((rows, task.estimator, _scorer(task), weighing, features))


def task_code(task: LearningTask) -> dict[str, str | None]:
    """Fingerprint the user's code as it is now. A problem keeps the digest that it first had."""
    return {
        "model_code": code_fingerprint(task.estimator),
        "scorer_code": code_fingerprint(_scorer(task)),
    }


def _scorer(task: LearningTask) -> object:
    return task.metric if task.metric.users_own else task.metric.name
