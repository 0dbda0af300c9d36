"""Repeated nested cross-validation of a whole selection procedure."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone

from heartjax import settings, threads
from heartjax.engine.batch import rescaled
from heartjax.engine.choice import Choice
from heartjax.errors import InputError, seed_number
from heartjax.evaluation import baselines
from heartjax.evaluation.assessment import Assessment
from heartjax.evaluation.classifiers import paper_classifiers
from heartjax.evaluation.outer_fold import MOST_EXTRA_ROWS, Judging, Outcome, outcome_of
from heartjax.evaluation.outer_splits import outer_splits
from heartjax.evaluation.pooling import pooled_assessment
from heartjax.fitness.constraints import without_never
from heartjax.fitness.holdout import Holdout
from heartjax.fitness.passthrough import frame_for, takes_frames
from heartjax.fitness.problem import Problem
from heartjax.fitness.task import define_task
from heartjax.hints import Fold, Progress, TableLike
from heartjax.locks import locked
from heartjax.prepare.groups import groups_of
from heartjax.prepare.preparation import as_frame, as_labels
from heartjax.prepare.splits import group_codes, is_own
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
    folds: int | None = AssessSettings.folds,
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
        folds: Outer folds in a round. By default 5, or one for each group if there are 2 to 10
            and most have 20 rows or more, with several labels. Those make one round.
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
    usable = without_never(frame, options["never"], options.get("together"))
    drawn = outer_splits(usable, labels, groups, task, outer, seed)
    frame = frame_for(options["model"], X) if takes_frames(options["model"]) else frame
    splits, notes = drawn.folds, dict[str, str]()
    if not drawn.groups_to_spare and is_own(cv):
        groups = None
        notes["groups"] = (
            "An outer fold leaves too few groups to split again, so the search's own folds split "
            "their rows. The group that is scored stays unseen."
        )
    judging = Judging(
        paper_classifiers(seed) if outer.classifiers and task.target.categorical else {},
        None if groups is None else group_codes(groups, len(frame)),
        drawn.group_names is not None,
        seed,
    )

    if groups is not None:  # fail before any search, and name a cv that suits every fold
        scarcest = min(splits, key=lambda fold: len(pd.unique(np.ravel(groups)[fold[0]])))
        _holdout(frame, labels, groups, scarcest, options)

    outcomes: list[Outcome] = []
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
        with _without_routine_warnings():
            outcomes += _judged(choices, judges, judging, folders, report)
        notes |= {
            note[:20]: f"Inside the outer folds: {note[0].lower()}{note[1:]}"
            for note in choices[0].notes
        }
    problem = holdouts[0].problem
    columns = int(problem.columns(problem.constraints.usable).sum())
    sampling = _notes_on_sampling(max(len(train) for train, _ in splits), columns)
    with _without_routine_warnings():
        return pooled_assessment(
            outcomes,
            drawn,
            task,
            task.target.encode(labels),
            frame.columns.tolist(),
            int(problem.constraints.usable.sum()),
            [*notes.values(), *drawn.notes, *sampling],
        )


@contextmanager
def _without_routine_warnings() -> Iterator[None]:
    """Hide that a fold lacks a class, or that a baseline's weakest penalty converges slowly."""
    with warnings.catch_warnings():
        modules = r"sklearn\.(metrics|linear_model\._logistic)"
        warnings.filterwarnings("ignore", category=UserWarning, module=modules)
        yield


def _notes_on_sampling(rows: int, columns: int) -> Iterator[str]:
    if rows > MOST_EXTRA_ROWS:
        yield (
            f"The other classifiers and the curve of sizes use {MOST_EXTRA_ROWS:,} training rows "
            "per fold. The estimate uses all."
        )
    if rows > (most := baselines.most_rows(columns)):
        yield (
            f"The linear baseline is tuned on {most:,} training rows per fold, and fitted on all. "
            f"Each tree of the baseline forest draws {most:,} of them."
        )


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
    judging: Judging,
    folders: list[Path | None],
    progress: Progress,
) -> Iterator[Outcome]:
    """One fold at a time: scikit-learn's forests empty the warning filters of other threads."""
    for done, (choice, holdout, folder) in enumerate(
        zip(choices, holdouts, folders, strict=True), 1
    ):
        yield outcome_of(choice, holdout, judging, folder)
        progress(_SEARCH_SHARE + (1 - _SEARCH_SHARE) * done / len(choices))
