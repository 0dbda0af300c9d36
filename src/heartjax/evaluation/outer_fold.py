"""Judge one outer fold's selection on its untouched rows, and keep the outcome in a file."""

import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from heartjax.engine.choice import Choice
from heartjax.engine.provenance import current_provenance
from heartjax.errors import InputError
from heartjax.evaluation.assessment import Untouched
from heartjax.evaluation.classifiers import classifier_scores
from heartjax.files import write_whole
from heartjax.fingerprint.values import fingerprint
from heartjax.fitness.holdout import Holdout
from heartjax.fitness.metrics import METRICS
from heartjax.hints import Estimator

MOST_EXTRA_ROWS = 5000  # for the other classifiers and the size curve; an SVM is quadratic
_MOST_SIZES = 16


class Outcome(NamedTuple):
    """How one fold's selection did."""

    mask: np.ndarray
    untouched: Untouched
    score: float
    all_features_score: float
    search_score: float
    sizes: list[dict[str, float]]
    classifiers: list[dict[str, Any]]


def outcome_of(
    choice: Choice, holdout: Holdout, others: dict[str, Estimator], folder: Path | None
) -> Outcome:
    """Judge a choice that was made on the holdout's training rows, unless `folder` has done so."""
    if folder is None:
        return _judge(holdout, choice, others)
    chosen = (choice.mask, choice.result.front.masks, choice.estimator)
    path = (
        folder
        / f"outcome-{fingerprint((chosen, holdout.digest, others, current_provenance()))}.npz"
    )
    if not path.exists():
        _save(path, _judge(holdout, choice, others))
    return _load(path, holdout.task.classes)


def untouched_predictions(holdout: Holdout, fitted: Estimator, matrix: np.ndarray) -> Untouched:
    """Gather all that a fitted model can say about a holdout's test rows."""
    classes = holdout.task.classes

    def output(metric: str, *methods: str) -> np.ndarray | None:
        able = holdout.task.target.categorical and any(
            hasattr(fitted, method) for method in methods
        )
        return METRICS[metric].output(fitted, matrix, len(classes)) if able else None

    probabilities = output("neg_log_loss", "predict_proba")
    ranking = output("roc_auc", "decision_function") if probabilities is None else probabilities
    return Untouched(classes, holdout.test_targets, fitted.predict(matrix), ranking, probabilities)


def _judge(holdout: Holdout, choice: Choice, others: dict[str, Estimator]) -> Outcome:
    problem, metric, truth = holdout.problem, holdout.task.metric, holdout.test_targets
    n_classes = len(holdout.task.classes)
    mask, result = choice.mask, choice.result
    fitted, matrix = holdout.fit(mask, choice.estimator)
    every = holdout.fit(problem.constraints.usable, choice.estimator)

    def on_few_rows(subset: np.ndarray, model: Estimator = choice.estimator) -> tuple[Any, ...]:
        return *holdout.fit(subset, model, MOST_EXTRA_ROWS), truth, n_classes

    front = result.front.masks[result.front.sizes <= max(_MOST_SIZES, mask.sum())]
    front = front[np.unique(np.linspace(0, len(front) - 1, 2 * _MOST_SIZES).astype(int))]
    sizes = [
        {
            "n_selected": int(each.sum()),
            "search_score": float(own),
            "test_score": float(metric.score(*on_few_rows(each))),
        }
        for each, own in zip(front, choice.own_scores(front), strict=True)
    ]
    table = [
        {"classifier": name, **classifier_scores(*on_few_rows(mask, model))}
        for name, model in others.items()
    ]
    return Outcome(
        mask,
        untouched_predictions(holdout, fitted, matrix),
        float(metric.score(fitted, matrix, truth, n_classes)),
        float(metric.score(*every, truth, n_classes)),
        float(choice.own_scores(mask[None])[0]),
        sizes,
        table,
    )


def _save(path: Path, outcome: Outcome) -> None:
    mask, untouched, *figures = outcome
    arrays = {name: each for name, each in untouched._asdict().items() if each is not None}
    del arrays["classes"]  # labels may be Python objects, which only a pickle could hold
    buffer = io.BytesIO()
    np.savez_compressed(buffer, mask=mask, figures=json.dumps(figures), **arrays)
    write_whole(path, buffer.getvalue())


def _load(path: Path, classes: np.ndarray) -> Outcome:
    try:
        with np.load(io.BytesIO(path.read_bytes())) as saved:
            outputs = saved.get("ranking"), saved.get("probabilities")
            untouched = Untouched(classes, saved["truth"], saved["predicted"], *outputs)
            return Outcome(saved["mask"], untouched, *json.loads(saved["figures"].item()))
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{path} is damaged. Delete it, and that fold will be scored again."
        ) from error
