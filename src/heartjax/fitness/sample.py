"""The rows that a search sees, and their folds."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from heartjax.errors import InputError
from heartjax.fitness.targets import Target
from heartjax.hints import CrossValidation, Fold
from heartjax.prepare.splits import make_folds, sample_rows

MOST_ROWS_LEFT_OUT_SINGLY = 10_000


class Sample(NamedTuple):
    """Prepared rows and their folds."""

    matrix: np.ndarray  # (samples, columns), float64
    targets: np.ndarray  # (samples,): class numbers, or values
    target: Target
    folds: list[Fold]
    labels: np.ndarray | None = None  # `LearningTask.named_labels`

    @property
    def n_classes(self) -> int:
        return len(self.target.classes)

    @property
    def test_rows(self) -> np.ndarray:
        """The test rows of all folds, one fold after another."""
        return np.concatenate([test for _, test in self.folds])

    @property
    def truths(self) -> list[np.ndarray]:
        """The targets of each fold's test rows."""
        return [self.targets[test] for _, test in self.folds]


def choose_rows(
    frame: pd.DataFrame,
    targets: np.ndarray,
    target: Target,
    cv: CrossValidation,
    groups: ArrayLike | None,
    max_rows: int | None,
    seed: int,
) -> tuple[np.ndarray | slice, list[Fold]]:
    """Return the rows to search on, and their folds. Fixed folds keep all rows."""
    rows: np.ndarray | slice = slice(None)
    fixed_folds = not isinstance(cv, str | int | float | np.number) and not hasattr(cv, "split")
    if max_rows is not None and not fixed_folds:
        sampled = sample_rows(targets, max_rows, groups, seed=seed, stratify=target.categorical)
        if len(sampled) < len(frame):
            rows, frame, targets = sampled, frame.iloc[sampled], targets[sampled]
            groups = None if groups is None else np.asarray(groups)[sampled]
    singly = (isinstance(cv, str) and cv == "loo") or type(cv).__name__ == "LeaveOneOut"
    if singly and len(frame) > MOST_ROWS_LEFT_OUT_SINGLY:
        raise InputError(
            f"Leave-one-out is limited to {MOST_ROWS_LEFT_OUT_SINGLY:,} rows, and there are "
            f"{len(frame):,}. Use cv=5, or set max_rows."
        )
    folds = make_folds(cv, frame, targets, groups, seed=seed, stratify=target.categorical)
    target.check_folds(targets, folds)
    return rows, folds
