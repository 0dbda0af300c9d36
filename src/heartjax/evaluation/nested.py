"""Repeated nested cross-validation of a whole selection procedure."""

from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone

from heartjax import settings, threads
from heartjax.engine.batch import rescaled
from heartjax.engine.choice import Choice
from heartjax.errors import InputError, seed_number, whole_number
from heartjax.evaluation.assessment import Assessment, Untouched
from heartjax.evaluation.classifiers import paper_classifiers
from heartjax.evaluation.outer_fold import MOST_EXTRA_ROWS, Outcome, outcome_of
from heartjax.fitness.constraints import without_never
from heartjax.fitness.holdout import Holdout
from heartjax.fitness.metrics import FEWEST_ROWS_WITH_A_VARIANCE
from heartjax.fitness.problem import Problem
from heartjax.fitness.task import LearningTask, define_task
from heartjax.hints import Estimator, Fold, Progress, TableLike
from heartjax.locks import locked
from heartjax.prepare.folds import Folds
from heartjax.prepare.groups import groups_of
from heartjax.prepare.preparation import as_frame, as_labels
from heartjax.prepare.splits import is_own, make_folds
from heartjax.procedure import Procedure
from heartjax.settings import AssessSettings

_BATCH_CELLS = 2**24
_SEARCH_SHARE = 0.7  # of the progress bar


class Selector(Protocol):
    """What `assess` needs of a `FeatureSelector`."""

    n_jobs: int | None

    def procedure(self, labels: np.ndarray) -> Procedure: ...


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
    folder: str | Path | None = None,
    progress: Progress | None = None,
) -> Assessment:
    """Estimate how a selector and its model do on new rows.

    Preparation, selection and fitting are redone inside each outer fold, and scored on its test
    rows. The selector itself is left as it is. Its `time_limit` and `evaluations` apply to each
    fold's search, so a limit of 10 seconds allows 200 for 20 folds.

    Args:
        selector: A `FeatureSelector`.
        X: The table, (samples, features).
        y: The labels, (samples,).
        groups: Rows of one group, like copies of one record, stay on one side of every split.
            By default, those from `load`.
        folds: Outer folds in a round.
        repeats: Rounds of outer folds: by default 4, or 2 above 500 rows, or 1 above 2,000.
        seed: Seeds the outer folds.
        classifiers: Whether to score five common classifiers on the selection too.
        n_jobs: The most CPU cores to use; by default the selector's.
        folder: Saves each fold's search and scores as they finish. The same call then skips them.
        progress: Called with the share of the work that is done.
    """
    if not hasattr(selector, "procedure"):
        raise InputError(f"assess needs a FeatureSelector, not {type(selector).__name__}.")
    outer = AssessSettings.among(locals())
    lock = nullcontext() if folder is None else locked(Path(folder).expanduser(), "assessment")
    with lock, threads.limited_cores(selector.n_jobs if n_jobs is None else n_jobs):
        return _assess(clone(selector), X, y, groups, outer, seed_number(seed), folder, progress)


def _assess(
    selector: Selector,
    X: TableLike,
    y: ArrayLike,
    groups: ArrayLike | None,
    outer: AssessSettings,
    seed: int,
    folder: str | Path | None,
    progress: Progress | None,
) -> Assessment:
    frame, groups = as_frame(X), groups_of(X, y, groups)
    labels = as_labels(y, len(frame))
    procedure = selector.procedure(labels)
    options = procedure.options
    if not is_own(cv := options["cv"]) and (np.iterable(cv) or hasattr(cv, "test_fold")):
        raise InputError(
            "Fixed row positions do not fit the outer folds. Give cv as a number, or as a splitter "
            "that works on any rows."
        )
    task = define_task(options["model"], options["metric"], labels, options["seed"])
    rounds = _outer_rounds(
        without_never(frame, options["never"]), labels, groups, task, outer, seed
    )
    splits = [fold for each in rounds for fold in each]
    others = paper_classifiers(seed) if outer.classifiers and task.target.categorical else {}

    if groups is not None:  # fail before any search, and name a cv that suits every fold
        scarcest = min(splits, key=lambda fold: len(pd.unique(np.ravel(groups)[fold[0]])))
        _holdout(frame, labels, groups, scarcest, options)

    outcomes: list[Outcome] = []
    notes: dict[str, str] = {}
    for batch in _batches(splits, frame.size):
        holdouts = [_holdout(frame, labels, groups, fold, options) for fold in batch]
        # A fold's own labels settle metric="auto" for its search, but all are judged by one.
        judges = [
            holdout
            if holdout.problem.metric == task.metric.name
            else _holdout(frame, labels, groups, fold, options | {"metric": task.metric})
            for fold, holdout in zip(batch, holdouts, strict=True)
        ]
        done = len(outcomes)
        folders = [_fold_folder(folder, done + 1 + place) for place in range(len(batch))]
        report = rescaled(progress, done / len(splits), len(batch) / len(splits))
        problems = [holdout.problem for holdout in holdouts]
        choices = procedure.choose(problems, folders, rescaled(report, 0, _SEARCH_SHARE))
        outcomes += _judged(choices, judges, others, folders, report)
        notes |= {
            note[:20]: f"Inside the outer folds: {note[0].lower()}{note[1:]}"
            for note in choices[0].notes
        }
    if len(rounds[0]) < outer.folds:
        notes["folds"] = (
            f"A round has {len(rounds[0])} outer folds, not {outer.folds}: smaller ones would hold "
            f"too few rows, or too few of a class, for {task.metric.name}."
        )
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
        baseline_size=int(holdouts[0].problem.constraints.usable.sum()),
    )


def _outer_rounds(
    frame: pd.DataFrame,
    labels: np.ndarray,
    groups: ArrayLike | None,
    task: LearningTask,
    outer: AssessSettings,
    seed: int,
) -> list[Folds]:
    count, repeats = whole_number("folds", outer.folds, minimum=2), outer.repeats
    if len(task.classes) == 2:  # each fold needs both classes
        count = max(2, min(count, int(np.bincount(task.target.encode(labels)).min())))
    elif not task.target.categorical and not task.metric.is_error:
        count = max(2, min(count, len(frame) // FEWEST_ROWS_WITH_A_VARIANCE))
    if repeats is None:
        repeats = 4 if len(frame) <= 500 else 2 if len(frame) <= 2000 else 1
    seeds = np.random.default_rng(seed).integers(2**32, size=whole_number("repeats", repeats))
    stratify = task.target.categorical
    return [
        make_folds(count, frame, labels, groups, seed=int(s), stratify=stratify, setting="folds")
        for s in seeds
    ]


def _holdout(
    frame: pd.DataFrame,
    labels: np.ndarray,
    groups: ArrayLike | None,
    fold: Fold,
    options: dict[str, Any],
) -> Holdout:
    """Set a fold's test rows aside. Say so if it is their loss that makes a setting fail."""
    try:
        return Holdout(frame, labels, fold, groups=groups, **options)
    except InputError as error:
        try:
            Problem(frame, labels, groups=groups, **options)
        except InputError as on_all_rows:
            if str(on_all_rows) == str(error):
                raise error from None
        raise InputError(
            f"An outer fold leaves {len(fold[0]):,} of {len(frame):,} rows for the search, whose "
            f"own cv splits them again. {error}"
        ) from error


def _batches(splits: list[Fold], cells: int) -> Iterator[list[Fold]]:
    """Take as many outer folds at once as fit in memory, in batches of one size."""
    most = max(1, _BATCH_CELLS // (8 * cells))
    size = max(each for each in range(1, min(most, len(splits)) + 1) if len(splits) % each == 0)
    return (splits[start : start + size] for start in range(0, len(splits), size))


def _fold_folder(folder: str | Path | None, number: int) -> Path | None:
    return None if folder is None else Path(folder).expanduser() / f"fold-{number}"


def _judged(
    choices: list[Choice],
    holdouts: list[Holdout],
    others: dict[str, Estimator],
    folders: list[Path | None],
    progress: Progress,
) -> Iterator[Outcome]:
    folds = range(len(choices))
    judged = threads.in_threads(
        lambda at: outcome_of(choices[at], holdouts[at], others, folders[at]), folds
    )
    for done, outcome in enumerate(judged, 1):
        yield outcome
        progress(_SEARCH_SHARE + (1 - _SEARCH_SHARE) * done / len(folds))


def _mean_by(key: str, rows: list[dict[str, Any]]) -> pd.DataFrame:
    """Average over the folds, leaving out what fewer than half as many saw as the commonest."""
    grouped = pd.DataFrame(rows).groupby(key, sort=False)
    return grouped.mean()[2 * grouped.size() >= grouped.size().max()]


def _pooled(parts: list[Untouched]) -> Untouched:
    _, *fields = zip(*parts, strict=True)
    joined: list[Any] = [None if each[0] is None else np.concatenate(each) for each in fields]
    return Untouched(parts[0].classes, *joined)
