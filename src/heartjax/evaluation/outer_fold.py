"""Judge one outer fold's selection on its untouched rows, and keep the outcome in a file."""

import io
import json
import math
import zipfile
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from heartjax.engine.choice import Choice
from heartjax.engine.provenance import current_provenance
from heartjax.errors import InputError
from heartjax.evaluation.assessment import Untouched
from heartjax.evaluation.baselines import standard_models
from heartjax.evaluation.chance import score_if_able
from heartjax.evaluation.classifiers import classifier_scores
from heartjax.evaluation.size_curve import SizeScores
from heartjax.files import write_whole
from heartjax.fingerprint.values import fingerprint
from heartjax.fitness.fitting import ModelInput, NoColumnsLeft, fit
from heartjax.fitness.holdout import Holdout
from heartjax.fitness.metrics import METRICS
from heartjax.hints import Estimator
from heartjax.prepare.copies import copy_groups
from heartjax.prepare.positive import positive_place

MOST_EXTRA_ROWS = 5000  # for the other classifiers and the size curve; an SVM is quadratic
_MOST_SIZES = 16
_RESAMPLES, _MOST_RESAMPLED_ROWS = 200, 1000


class Judging(NamedTuple):
    """What a fold is judged with, apart from its choice.

    Attributes:
        classifiers: Further models to score on the selection, by name.
        groups: The group of each row of the whole table, as a number.
        alone: Whether the fold's score is reported alone, and so needs an error of its own.
        seed: Seeds the baselines and that error.
    """

    classifiers: dict[str, Estimator]
    groups: np.ndarray | None
    alone: bool
    seed: int


class Outcome(NamedTuple):
    """How one fold's selection did."""

    mask: np.ndarray
    untouched: Untouched
    score: float
    all_features_score: float
    search_score: float
    sizes: SizeScores
    classifiers: list[dict[str, Any]]
    baselines: dict[str, float]
    family: str
    error: float  # of `score`; NaN unless it is reported alone


def outcome_of(choice: Choice, holdout: Holdout, judging: Judging, folder: Path | None) -> Outcome:
    """Judge a choice that was made on the holdout's training rows, unless `folder` has done so."""
    if folder is None:
        return _judge(holdout, choice, judging)
    chosen = (choice.mask, choice.result.front.masks, choice.estimator, choice.family)
    key = fingerprint((chosen, holdout.digest, tuple(judging), current_provenance()))
    path = folder / f"outcome-{key}.npz"
    if not path.exists():
        _save(path, _judge(holdout, choice, judging))
    return _load(path, holdout.task.classes)


def untouched_predictions(holdout: Holdout, fitted: Estimator, matrix: ModelInput) -> Untouched:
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


def _judge(holdout: Holdout, choice: Choice, judging: Judging) -> Outcome:
    problem, metric, truth = holdout.problem, holdout.task.metric, holdout.test_targets
    n_classes = len(holdout.task.classes)
    mask = choice.mask
    fitted, matrix = holdout.fit(mask, choice.estimator)
    score = float(metric.score(fitted, matrix, truth, n_classes))

    def score_of(subset: np.ndarray, most_rows: int) -> float:
        if np.array_equal(subset, mask) and most_rows >= len(holdout.train):
            return score
        try:
            refitted = holdout.fit(subset, choice.estimator, most_rows)
        except NoColumnsLeft:
            return math.nan
        return float(metric.score(*refitted, truth, n_classes))

    def scores_of(model: Estimator) -> dict[str, float]:
        refitted, inputs = holdout.fit(mask, model, MOST_EXTRA_ROWS)
        positive = positive_place(holdout.task.classes)
        return classifier_scores(refitted, inputs, truth, n_classes, positive=positive)

    front = _curve_subsets(choice)
    sizes = [
        {
            "n_selected": int(each.sum()),
            "search_score": float(own),
            "test_score": score_of(each, MOST_EXTRA_ROWS),
        }
        for each, own in zip(front, choice.own_scores(front), strict=True)
    ]
    table = [
        {"classifier": name, **scores_of(model)} for name, model in judging.classifiers.items()
    ]
    return Outcome(
        mask,
        untouched_predictions(holdout, fitted, matrix),
        score,
        score_of(problem.constraints.usable, len(holdout.train)),
        float(choice.own_scores(mask[None])[0]),
        sizes,
        table,
        _baseline_scores(holdout, judging),
        choice.family,
        _resampled_error(holdout, fitted, matrix, judging.seed) if judging.alone else math.nan,
    )


def _curve_subsets(choice: Choice) -> np.ndarray:
    """Take a short front whole. Of a long one, take the small sizes and those up to the choice."""
    front = choice.result.front
    if len(front.masks) <= _MOST_SIZES:
        return front.masks
    masks = front.masks[front.sizes <= max(_MOST_SIZES, choice.mask.sum())]
    return masks[np.unique(np.linspace(0, len(masks) - 1, 2 * _MOST_SIZES).astype(int))]


def _baseline_scores(holdout: Holdout, judging: Judging) -> dict[str, float]:
    problem, task, groups = holdout.problem, holdout.task, judging.groups
    columns = problem.columns(problem.constraints.usable)
    training = holdout.training_rows(columns)
    own_groups = None if groups is None else groups[holdout.train][problem.rows.order]
    models = standard_models(*training, own_groups, task.target.categorical, judging.seed)
    test = (holdout.test_matrix[:, columns], holdout.test_targets, len(task.classes))
    return {
        name: score_if_able(task.metric, fit(model, *training, task.named_labels), *test)
        for name, model in models.items()
    }


def _resampled_error(holdout: Holdout, fitted: Estimator, matrix: ModelInput, seed: int) -> float:
    """Bootstrap the score over the test rows, whose copies add nothing to its precision."""
    metric, truth, n_classes = holdout.task.metric, holdout.test_targets, len(holdout.task.classes)
    copies = copy_groups(pd.DataFrame(holdout.test_matrix), truth)
    records = len(truth) if copies is None else copies.max() + 1
    size = min(records, _MOST_RESAMPLED_ROWS)
    draws = np.random.default_rng(seed).integers(len(truth), size=(_RESAMPLES, size))
    draws = draws[metric.row_mean | (np.ptp(truth[draws], axis=1) > 0)]
    if metric.needs == "estimator":
        scores = [metric.score(fitted, matrix.take(at, 0), truth[at], n_classes) for at in draws]
    else:
        output = metric.output(fitted, matrix, n_classes)
        scores = [metric.compare(truth[at], output[at]) for at in draws]
    return float(pd.Series(scores, dtype=float).std() * math.sqrt(size / records))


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
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{path} is damaged. Delete it, and that fold will be scored again."
        ) from error
