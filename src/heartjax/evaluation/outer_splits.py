"""Draw the outer folds: shuffled rounds of them, or one for each of a few large groups."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from heartjax.errors import whole_number
from heartjax.fitness.metrics import FEWEST_ROWS_WITH_A_VARIANCE
from heartjax.fitness.task import LearningTask
from heartjax.hints import Fold
from heartjax.prepare.splits import Units, make_folds
from heartjax.settings import AssessSettings

FEWEST_SCORED_ROWS = 10  # in a group that is left out, since each weighs the same in the estimate

_USUAL_FOLDS = 5
_MOST_LEFT_OUT_GROUPS, _LARGE_GROUP_ROWS = 10, 20
_NO_GROUP = "(no group)"


class OuterSplits(NamedTuple):
    """The outer folds of all rounds.

    Attributes:
        folds: (train, test) row positions, round after round.
        per_round: How many of them test each row once.
        units: (samples,): rows that stay together share a number.
        scored: bool (folds,): whether the fold's test rows can give a score.
        notes: Sentences for the user.
        group_names: The group that each fold leaves out, if that is how they were drawn.
        groups_to_spare: Whether a fold's training rows hold groups enough to split by them again.
    """

    folds: list[Fold]
    per_round: int
    units: np.ndarray
    scored: np.ndarray
    notes: list[str]
    group_names: list[Any] | None = None
    groups_to_spare: bool = True

    @property
    def test_to_train(self) -> float:
        trains, tests = zip(*self.folds, strict=True)
        return sum(map(len, tests)) / sum(map(len, trains))


def outer_splits(
    frame: pd.DataFrame,
    labels: np.ndarray,
    groups: ArrayLike | None,
    task: LearningTask,
    outer: AssessSettings,
    seed: int,
) -> OuterSplits:
    """Leave out one group at a time if they are few and large, unless `outer` asks otherwise."""
    asked = None if outer.folds is None else whole_number("folds", outer.folds, minimum=2)
    repeats = None if outer.repeats is None else whole_number("repeats", outer.repeats)
    units, targets = Units.of(frame, labels, groups).numbers, task.target.encode(labels)
    left_out = None if groups is None else _one_group_each(frame, targets, np.ravel(groups), task)
    if left_out is not None and asked in (None, left_out.per_round):
        if repeats not in (None, 1):
            left_out.notes.append(
                f"There is one round of outer folds, not {repeats}: each leaves one group out, so "
                "further rounds would be the same."
            )
        return left_out

    wanted = asked or max(2, min(_USUAL_FOLDS, int(units.max()) + 1))
    count = max(2, min(wanted, _most_folds(targets, units, task) or wanted))
    if repeats is None:
        repeats = 4 if len(frame) <= 500 else 2 if len(frame) <= 2000 else 1
    stratify = task.target.categorical
    folds = [
        fold
        for each in np.random.default_rng(seed).integers(2**32, size=repeats).tolist()
        for fold in make_folds(
            count, frame, labels, groups, seed=each, stratify=stratify, setting="folds"
        )
    ]
    fewer = (
        f"A round has {count} outer folds, not {wanted}: smaller ones would hold too few rows, or "
        f"too few of a class, for {task.metric.name}."
    )
    scored = np.ones(len(folds), bool)
    return OuterSplits(folds, count, units, scored, [fewer] if count < wanted else [])


def _most_folds(targets: np.ndarray, units: np.ndarray, task: LearningTask) -> int | None:
    """How many folds can each be scored, where the metric sets a limit."""
    if len(task.classes) == 2:  # each fold needs both classes
        holders = [len(np.unique(units[targets == each])) for each in (0, 1)]
        # If every unit holds a class, it is the units that are scarce, and the split says so.
        return min(holders) if min(holders) <= units.max() else None
    if not task.target.categorical and not task.metric.is_error:
        return max(1, len(targets) // FEWEST_ROWS_WITH_A_VARIANCE)
    return None


def _one_group_each(
    frame: pd.DataFrame, targets: np.ndarray, groups: np.ndarray, task: LearningTask
) -> OuterSplits | None:
    """Return a fold per group, if they are few, and most are large and have several labels."""
    codes, found = pd.factorize(groups)
    if len(found) > _MOST_LEFT_OUT_GROUPS:
        return None
    names = [*found.tolist(), _NO_GROUP]  # rows with none have the code -1, and leave together
    units = Units.of(frame, targets, codes).numbers
    if not units.any():
        return None
    folds = list(make_folds("loo", frame, targets, codes, seed=0, stratify=False))
    folds.sort(key=lambda fold: min(str(names[code]) for code in np.unique(codes[fold[1]])))
    rows = np.array([len(test) for _, test in folds])
    varied = np.array([len(set(targets[test])) > 1 for _, test in folds])
    large = int(np.count_nonzero(varied & (rows >= _LARGE_GROUP_ROWS)))
    if 2 * large <= len(folds):
        return None
    left_out = [_name([names[code] for code in np.unique(codes[test])]) for _, test in folds]
    scored = (rows >= FEWEST_SCORED_ROWS) & (varied | task.metric.row_mean)
    return OuterSplits(folds, len(folds), units, scored, [], left_out, groups_to_spare=large > 2)


def _name(members: list[Any]) -> Any:
    """Name one group, or several that were joined as copies of each other."""
    return members[0] if len(members) == 1 else " + ".join(sorted(map(str, members)))
