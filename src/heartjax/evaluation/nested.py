"""Repeated nested cross-validation of a whole selection procedure."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone

from heartjax import settings, threads
from heartjax.engine.result import SearchResult
from heartjax.engine.search import search_many
from heartjax.engine.spec import SearchSpec
from heartjax.errors import InputError, seed_number, whole_number
from heartjax.evaluation.assessment import Assessment, Untouched
from heartjax.evaluation.classifiers import classifier_scores, paper_classifiers
from heartjax.fitness.holdout import Holdout
from heartjax.fitness.metrics import METRICS
from heartjax.fitness.task import LearningTask, define_task
from heartjax.hints import Estimator, Fold, Progress, TableLike
from heartjax.prepare.preparation import as_frame, as_labels
from heartjax.prepare.splits import make_folds, sample_rows
from heartjax.settings import AssessSettings

MOST_EXTRA_ROWS = 5000  # for the other classifiers and the size curve; an SVM is quadratic
_MOST_SIZES = 16
_BATCH_CELLS = 2**24


class Selector(Protocol):
    """What `assess` needs of a `FeatureSelector`."""

    n_jobs: int | None

    def search_setup(self) -> tuple[dict[str, Any], SearchSpec]: ...


class _Outcome(NamedTuple):
    mask: np.ndarray
    score: float
    all_features_score: float
    search_score: float
    sizes: list[dict[str, float]]
    classifiers: list[dict[str, Any]]
    untouched: Untouched


def assess(
    selector: Selector,
    X: TableLike,
    y: ArrayLike,
    groups: ArrayLike | None = None,
    *,
    folds: int = AssessSettings.folds,
    repeats: int | None = AssessSettings.repeats,
    seed: int = settings.SEED,
    classifiers: bool = AssessSettings.classifiers,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> Assessment:
    """Estimate how a selector and its model do on new rows.

    Preparation, selection and fitting are redone inside each outer fold, and scored on its test
    rows. The selector itself is left as it is.

    Args:
        selector: A `FeatureSelector`.
        X: The table, (samples, features).
        y: The labels, (samples,).
        groups: Rows of one group, like copies of one record, stay on one side of every split.
        folds: Outer folds in a round.
        repeats: Rounds of outer folds: by default 4, or 2 above 500 rows, or 1 above 2,000.
        seed: Seeds the outer folds.
        classifiers: Whether to score five common classifiers on the selection too.
        n_jobs: The most CPU cores to use; by default the selector's.
        progress: Called with the share of the work that is done.
    """
    if not hasattr(selector, "search_setup"):
        raise InputError(f"assess needs a FeatureSelector, not {type(selector).__name__}.")
    outer = AssessSettings.among(locals())
    with threads.limited_cores(selector.n_jobs if n_jobs is None else n_jobs):
        return _assess(clone(selector), X, y, groups, outer, seed_number(seed), progress)


def _assess(
    selector: Selector,
    X: TableLike,
    y: ArrayLike,
    groups: ArrayLike | None,
    outer: AssessSettings,
    seed: int,
    progress: Progress | None,
) -> Assessment:
    options, spec = selector.search_setup()
    if np.iterable(options["cv"]) and not isinstance(options["cv"], str):
        raise InputError("Fixed row positions do not fit the outer folds. Give cv as a splitter.")
    frame = as_frame(X)
    labels = as_labels(y, len(frame))
    task = define_task(options["model"], options["metric"], labels, options["seed"])
    rounds = _outer_rounds(frame, labels, groups, task, outer, seed)
    splits = [fold for each in rounds for fold in each]
    others = paper_classifiers(seed) if outer.classifiers and task.target.categorical else {}

    outcomes: list[_Outcome] = []
    notes: dict[str, str] = {}
    for batch in _batches(splits, frame.size):
        holdouts = [Holdout(frame, labels, fold, groups=groups, **options) for fold in batch]
        done = len(outcomes)

        def report(share: float, done: int = done, size: int = len(batch)) -> None:
            if progress:
                progress((done + share * size) / len(splits))

        problems = [holdout.problem for holdout in holdouts]
        results = search_many(problems, spec, progress=lambda share: report(0.7 * share))
        pairs = list(zip(holdouts, results, strict=True))
        for outcome in threads.in_threads(lambda pair: _judge(*pair, others), pairs):
            outcomes.append(outcome)
            report(0.7 + 0.3 * (len(outcomes) - done) / len(batch))
        notes |= {
            note[:20]: f"Inside the outer folds: {note[0].lower()}{note[1:]}"
            for note in problems[0].notes
        }
    if len(splits[0][0]) > MOST_EXTRA_ROWS:
        notes["extra"] = (
            f"The other classifiers and the curve of sizes use {MOST_EXTRA_ROWS:,} training rows "
            "per fold. The estimate uses all."
        )
    scores = np.array([outcome.score for outcome in outcomes])
    if np.isfinite(scores).sum() < 2:
        raise InputError(
            f"{task.metric.name} is undefined on the outer folds, whose rows are too few or of "
            "one class. Lower folds, or choose another metric."
        )
    return Assessment(
        task.metric.name,
        frame.columns.tolist(),
        np.array([outcome.mask for outcome in outcomes]),
        scores,
        np.array([outcome.all_features_score for outcome in outcomes]),
        np.array([outcome.search_score for outcome in outcomes]),
        sum(len(test) for _, test in splits) / sum(len(train) for train, _ in splits),
        _mean_by("n_selected", [row for each in outcomes for row in each.sizes]).sort_index(),
        _mean_by("classifier", [r for e in outcomes for r in e.classifiers]) if others else None,
        _pooled([outcome.untouched for outcome in outcomes[: len(rounds[0])]]),
        list(notes.values()),
        task.metric.bounds,
    )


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


def _outer_rounds(
    frame: pd.DataFrame,
    labels: np.ndarray,
    groups: ArrayLike | None,
    task: LearningTask,
    outer: AssessSettings,
    seed: int,
) -> list[list[Fold]]:
    count, repeats = whole_number("folds", outer.folds, minimum=2), outer.repeats
    if len(task.classes) == 2:  # each fold needs both classes
        count = max(2, min(count, int(np.bincount(task.target.encode(labels)).min())))
    if repeats is None:
        repeats = 4 if len(frame) <= 500 else 2 if len(frame) <= 2000 else 1
    seeds = np.random.default_rng(seed).integers(2**32, size=whole_number("repeats", repeats))
    stratify = task.target.categorical
    return [make_folds(count, frame, labels, groups, seed=int(s), stratify=stratify) for s in seeds]


def _batches(splits: list[Fold], cells: int) -> Iterator[list[Fold]]:
    """Take as many outer folds at once as fit in memory, in batches of one size."""
    most = max(1, _BATCH_CELLS // (8 * cells))
    size = max(each for each in range(1, min(most, len(splits)) + 1) if len(splits) % each == 0)
    return (splits[start : start + size] for start in range(0, len(splits), size))


def _judge(holdout: Holdout, result: SearchResult, others: dict[str, Estimator]) -> _Outcome:
    problem, metric, truth = holdout.problem, holdout.task.metric, holdout.test_targets
    n_classes = len(holdout.task.classes)
    mask = result.best_mask
    fitted, matrix = holdout.fit(mask)
    stratify = holdout.task.target.categorical
    few = sample_rows(holdout.train_targets, MOST_EXTRA_ROWS, seed=0, stratify=stratify)

    front = result.front.masks[result.front.sizes <= max(_MOST_SIZES, mask.sum())]
    front = front[np.unique(np.linspace(0, len(front) - 1, 2 * _MOST_SIZES).astype(int))]
    sizes = [
        {
            "n_selected": each.sum(),
            "search_score": own,
            "test_score": metric.score(*holdout.fit(each, rows=few), truth, n_classes),
        }
        for each, own in zip(front, problem.score(front), strict=True)
    ]
    table = [
        {"classifier": name, **classifier_scores(*holdout.fit(mask, model, few), truth, n_classes)}
        for name, model in others.items()
    ]
    return _Outcome(
        mask,
        metric.score(fitted, matrix, truth, n_classes),
        float(holdout.score(np.ones_like(mask))),
        float(problem.score(mask)),
        sizes,
        table,
        untouched_predictions(holdout, fitted, matrix),
    )


def _mean_by(key: str, rows: list[dict[str, Any]]) -> pd.DataFrame:
    """Average over the folds, leaving out what fewer than half as many saw as the commonest."""
    grouped = pd.DataFrame(rows).groupby(key, sort=False)
    return grouped.mean()[2 * grouped.size() >= grouped.size().max()]


def _pooled(parts: list[Untouched]) -> Untouched:
    _, *fields = zip(*parts, strict=True)
    joined: list[Any] = [None if each[0] is None else np.concatenate(each) for each in fields]
    return Untouched(parts[0].classes, *joined)
