"""Check the folds that a user's splitter or list gives."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from heartjax.errors import InputError
from heartjax.hints import Fold
from heartjax.prepare.folds import Folds


def given_folds(
    cv: Any,
    X: pd.DataFrame,
    y: np.ndarray,
    groups: ArrayLike | None,
    sampled: np.ndarray | None = None,
) -> Folds:
    """Return the folds of a splitter or of a list of (train, test) pairs.

    With `sampled`, each fold keeps only those rows, which are numbered afresh.
    """
    if len(listed := getattr(cv, "test_fold", X)) != len(X):
        raise InputError(f"cv gives the folds of {len(listed):,} rows, but there are {len(X):,}.")
    if not hasattr(cv, "split") and not isinstance(cv, Iterable):
        raise bad_cv(cv)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class")
            pairs = cv.split(X, y, groups) if hasattr(cv, "split") else cv
            checked = (_checked(pair, number, len(X)) for number, pair in enumerate(pairs, 1))
            if sampled is None:
                folds = Folds(checked, len(X))
            else:
                folds = Folds(_within(checked, sampled, len(X)), len(sampled))
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"cv cannot split these rows: {error} Change cv or groups.") from error
    if not len(folds):
        cure = "Give at least one (train, test) pair." if sampled is None else "Raise max_rows."
        raise InputError(f"cv holds no folds{'' if sampled is None else ' in the sample'}. {cure}")
    return folds


def bad_cv(cv: object) -> InputError:
    return InputError(
        "cv must be a number of folds, a test share between 0 and 1, 'loo', a scikit-learn "
        f"splitter or a list of (train, test) pairs, not {cv!r}."
    )


def _within(folds: Iterable[Fold], sampled: np.ndarray, rows: int) -> Iterable[Fold]:
    places = np.full(rows, -1)
    places[sampled] = np.arange(len(sampled))
    for fold in folds:
        train, test = (kept[kept >= 0] for kept in (places[side] for side in fold))
        if len(train) and len(test):
            yield train, test


def _checked(pair: Iterable[ArrayLike], number: int, rows: int) -> Fold:
    try:
        train, test = (np.asarray(side) for side in pair)
    except (TypeError, ValueError) as error:
        raise InputError(f"Fold {number} of cv must be a (train, test) pair of rows.") from error
    for name, side in (("train", train), ("test", test)):
        if not side.size:
            raise InputError(f"Fold {number} of cv has no {name} rows. Give each side some.")
        if side.ndim != 1 or side.dtype.kind not in "iu" or side.min() < 0 or side.max() >= rows:
            raise InputError(
                f"The {name} rows in fold {number} of cv must be positions from 0 to {rows - 1}."
            )
    if np.isin(test, train).any():
        raise InputError(f"Fold {number} of cv tests on rows it trains on. Keep the sides apart.")
    return train.astype(np.intp), test.astype(np.intp)
