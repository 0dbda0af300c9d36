"""The rows that a search sees, and their folds."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from heartjax.errors import InputError
from heartjax.fitness.fitting import ModelInput
from heartjax.fitness.passthrough import GivenTable
from heartjax.fitness.targets import Target
from heartjax.hints import CrossValidation
from heartjax.prepare.folds import Folds
from heartjax.prepare.given_folds import given_folds
from heartjax.prepare.order import shuffled_rows
from heartjax.prepare.splits import Units, group_codes, is_own, make_folds, sample_rows

MOST_ROWS_LEFT_OUT_SINGLY = 10_000


class Sample(NamedTuple):
    """Prepared rows and their folds."""

    matrix: np.ndarray  # (samples, columns), float64
    targets: np.ndarray  # (samples,): class numbers, or values
    target: Target
    folds: Folds
    labels: np.ndarray | None = None  # `LearningTask.named_labels`
    given: GivenTable | None = None  # the same rows, for a model that prepares its own columns

    def inputs(self, columns: np.ndarray) -> ModelInput:
        """What the model gets for a mask over the matrix's columns."""
        return self.matrix[:, columns] if self.given is None else self.given.columns(columns)

    @property
    def n_classes(self) -> int:
        return len(self.target.classes)

    @property
    def test_rows(self) -> np.ndarray:
        """The test rows of all folds, one fold after another."""
        return np.concatenate(self.folds.tests)

    @property
    def truths(self) -> list[np.ndarray]:
        """The targets of each fold's test rows."""
        return [self.targets[test] for test in self.folds.tests]


class Rows(NamedTuple):
    """How a problem uses the rows of its table.

    Attributes:
        order: The positions of all rows, as models get them: the earlier row wins a tie. The
            searched ones come first, so that the final model breaks ties as the search did.
        searched: The positions of the rows in the `Sample`.
        folds: The folds, as positions in the `Sample`.
        groups: The group of each row in the `Sample`, if there are groups.
        notes: Sentences for the user.
    """

    order: np.ndarray
    searched: np.ndarray
    folds: Folds
    groups: np.ndarray | None
    notes: list[str]


def choose_rows(
    frame: pd.DataFrame,
    targets: np.ndarray,
    target: Target,
    cv: CrossValidation,
    groups: ArrayLike | None,
    max_rows: int | None,
    seed: int,
) -> Rows:
    """Order, sample and split the rows. The user's own folds keep the table's order."""
    codes = None if groups is None else group_codes(groups, len(frame))
    order = shuffled_rows(frame, targets, groups, seed) if is_own(cv) else np.arange(len(frame))
    searched, stratify, notes = order, target.categorical, []
    if max_rows is not None and (is_own(cv) or hasattr(cv, "split")):
        units = None if codes is None else pd.factorize(codes[order])[0]
        searched = order[sample_rows(targets[order], max_rows, units, seed=seed, stratify=stratify)]
    if sampled := len(searched) < len(frame):
        order = np.concatenate([searched, order[~np.isin(order, searched)]])
        notes.append(
            f"The search used a sample of {len(searched):,} of {len(frame):,} rows. "
            "Raise max_rows to use more."
        )
    _check_left_out_singly(cv, len(searched))
    own_groups = None if groups is None else np.asarray(groups)[searched]
    own = (frame.iloc[searched], targets[searched], own_groups)
    # A splitter may know the table's rows by position. Those that leave out every row or group in
    # turn do not, and would take far too long on all of them.
    if sampled and not is_own(cv) and not type(cv).__name__.startswith("Leave"):
        folds = given_folds(cv, frame, targets, groups, searched)
    else:
        folds = make_folds(cv, *own, seed=seed, stratify=stratify)
    target.check_folds(targets[searched], folds)
    if groups is not None and is_own(cv):
        notes += _notes_on_groups(Units.of(*own))
    return Rows(order, searched, folds, own_groups, notes)


def _check_left_out_singly(cv: CrossValidation, rows: int) -> None:
    singly = (isinstance(cv, str) and cv == "loo") or type(cv).__name__ == "LeaveOneOut"
    if singly and rows > MOST_ROWS_LEFT_OUT_SINGLY:
        raise InputError(
            f"Leave-one-out is limited to {MOST_ROWS_LEFT_OUT_SINGLY:,} rows, and there are "
            f"{rows:,}. Use cv=5, or set max_rows."
        )


def _notes_on_groups(units: Units) -> list[str]:
    notes = []
    if units.joined:
        before, after = (units.numbers.max() + 1 + more for more in (units.joined, 0))
        notes.append(
            f"Some groups are mostly copies of others, and stay with them: {before:,} groups "
            f"count as {after:,}."
        )
    if strays := np.count_nonzero(units.strays >= 0):
        notes.append(
            f"{strays:,} rows have a copy in another group. The groups stay apart, and no model "
            "trains on a copy of a row that it is tested on."
        )
    return notes
