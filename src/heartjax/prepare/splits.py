"""Split rows so that no record or group is on both sides."""

import warnings
from collections.abc import Iterable
from numbers import Integral, Real

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import KFold, StratifiedKFold

from heartjax.errors import InputError, whole_number
from heartjax.hints import CrossValidation, Fold
from heartjax.prepare.copies import copy_groups


def record_groups(
    X: pd.DataFrame, y: np.ndarray, groups: ArrayLike | None = None
) -> np.ndarray | None:
    """Number the rows so that those which must stay together share a number.

    Copies of a record (equal features and label) stay together, unless the table has so few
    possible rows that equal ones are different people.

    Args:
        X: The table, (samples, columns).
        y: The labels, (samples,).
        groups: The user's group of each row, if any. Groups that share a record are merged.

    Returns:
        Integers from 0, (samples,), or None when every row stands alone.
    """
    copies = copy_groups(X, y)
    if groups is None:
        return copies
    merged = _group_codes(groups, len(X))
    if copies is not None:
        nodes = 2 * len(X)
        links = coo_array((np.ones(len(X)), (merged, len(X) + copies)), shape=(nodes, nodes))
        merged = pd.factorize(connected_components(links, directed=False)[1][merged])[0]
    return merged if merged.max() + 1 < len(X) else None


def make_folds(
    cv: CrossValidation,
    X: pd.DataFrame,
    y: np.ndarray,
    groups: ArrayLike | None = None,
    *,
    seed: int,
    stratify: bool,
    setting: str = "cv",
) -> list[Fold]:
    """Return the (train, test) row positions that `cv` describes.

    Args:
        cv: A number of shuffled folds, the test share of one holdout, or "loo": these keep copies
            and groups on one side. A scikit-learn splitter or a list of (train, test) pairs is
            used as it is.
        X: The table, (samples, columns).
        y: The labels, (samples,).
        groups: The user's group of each row, if any.
        seed: Seeds the shuffle.
        stratify: Whether each part keeps the classes' proportions.
        setting: What messages call `cv`.

    Raises:
        InputError: If `cv` is none of these, or there are too few rows or groups for it.
    """
    if not isinstance(cv, str | Real):
        return _given_folds(cv, X, y, groups)
    if isinstance(cv, Integral):
        parts = whole_number(setting, cv, minimum=2)
    elif cv == "loo" or (isinstance(cv, Real) and 0 < float(cv) < 1):
        parts = 2
    else:
        raise _bad_cv(cv)

    together = record_groups(X, y, groups)
    units = np.arange(len(X)) if together is None else together
    count = int(units.max()) + 1
    if count < parts:
        what = "rows" if together is None else "groups or distinct records"
        cure = f"Give more {what}" + (f", or set {setting}={count}." if count > 1 else ".")
        raise InputError(
            f"Too few {what} to split: {setting}={cv!r} needs {parts}, and there are {count} "
            f"(n_samples={len(X)}). {cure}"
        )
    if cv == "loo":
        return [_fold(units == unit) for unit in range(count)]
    classes = _classes(y, stratify)
    if not isinstance(cv, Integral):
        return [_fold(_held_out(classes, units, float(cv), seed))]
    if together is None and np.bincount(classes).max() >= parts:
        splitter = (StratifiedKFold if stratify else KFold)(parts, shuffle=True, random_state=seed)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class|The number of unique")
            return list(splitter.split(classes, classes))
    # StratifiedGroupKFold takes a minute on 70,000 groups. Dealing them out by class and size
    # balances the folds to within one group per class.
    order, unit_classes, sizes = _shuffled_units(classes, units, seed)
    dealt = np.empty(count, dtype=np.intp)
    dealt[order[np.lexsort((-sizes, unit_classes))]] = np.arange(count) % parts
    return [_fold(dealt[units] == part) for part in range(parts)]


def sample_rows(
    y: np.ndarray, count: int, groups: ArrayLike | None = None, *, seed: int, stratify: bool
) -> np.ndarray:
    """Return the sorted positions of about `count` rows, taking groups whole.

    With `stratify`, classes keep their proportions and none is lost.
    """
    if whole_number("The number of rows to sample", count) >= len(y):
        return np.arange(len(y))
    units = np.arange(len(y)) if groups is None else _group_codes(groups, len(y))
    classes = _classes(y, stratify)
    order, unit_classes, sizes = _shuffled_units(classes, units, seed)
    taken = np.isin(units, order[_leading_share(unit_classes, sizes, count / len(y))])
    for lost in np.setdiff1d(classes, classes[taken]):
        holders = np.isin(order, units[classes == lost])
        taken |= units == order[holders.argmax()]
    return np.flatnonzero(taken)


def _group_codes(groups: ArrayLike, rows: int) -> np.ndarray:
    values = np.asarray(groups)
    if values.shape not in ((rows,), (rows, 1)):
        raise InputError(f"groups has shape {values.shape} for {rows} rows. Give one per row.")
    codes, names = pd.factorize(values.ravel())
    # A row with no group is tied to no other.
    return np.where(codes < 0, len(names) + np.cumsum(codes < 0) - 1, codes)


def _classes(y: np.ndarray, stratify: bool) -> np.ndarray:
    return pd.factorize(np.asarray(y))[0] if stratify else np.zeros(len(y), dtype=np.intp)


def _fold(test: np.ndarray) -> Fold:
    return np.flatnonzero(~test), np.flatnonzero(test)


def _shuffled_units(
    classes: np.ndarray, units: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the units sorted by class and shuffled within it, with their classes and sizes."""
    sizes = np.bincount(units)
    # A mixed group counts as its rarest class, which is the one most in need of spreading.
    rarity = np.bincount(classes).argsort(kind="stable").argsort()
    unit_classes = np.full(len(sizes), len(rarity))
    np.minimum.at(unit_classes, units, rarity[classes])
    order = np.random.default_rng(seed).permutation(len(sizes))
    order = order[np.argsort(unit_classes[order], kind="stable")]
    return order, unit_classes[order], sizes[order]


def _leading_share(unit_classes: np.ndarray, sizes: np.ndarray, share: float) -> np.ndarray:
    """Mark the first units of each class, up to `share` of its rows."""
    totals = np.bincount(unit_classes, weights=sizes)
    middles = np.cumsum(sizes) - sizes / 2 - (np.cumsum(totals) - totals)[unit_classes]
    return middles < share * totals[unit_classes]


def _held_out(classes: np.ndarray, units: np.ndarray, share: float, seed: int) -> np.ndarray:
    order, unit_classes, sizes = _shuffled_units(classes, units, seed)
    test = _leading_share(unit_classes, sizes, share)
    test[np.diff(unit_classes, append=-1) != 0] = False  # every class keeps a unit to train on
    if not test.any():
        test[np.searchsorted(unit_classes, unit_classes[-1])] = True
    return np.isin(units, order[test])


def _bad_cv(cv: object) -> InputError:
    return InputError(
        "cv must be a number of folds, a test share between 0 and 1, 'loo', a scikit-learn "
        f"splitter or a list of (train, test) pairs, not {cv!r}."
    )


def _given_folds(
    cv: object, X: pd.DataFrame, y: np.ndarray, groups: ArrayLike | None
) -> list[Fold]:
    if hasattr(cv, "split"):
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "The least populated class")
                pairs = list(cv.split(X, y, groups))
        except ValueError as error:
            raise InputError(f"cv cannot split these rows: {error} Change cv or groups.") from error
    elif isinstance(cv, Iterable):
        pairs = list(cv)
    else:
        raise _bad_cv(cv)
    if not pairs:
        raise InputError("cv holds no folds. Give at least one (train, test) pair.")
    return [_checked_fold(pair, number, len(X)) for number, pair in enumerate(pairs, start=1)]


def _checked_fold(pair: Iterable[ArrayLike], number: int, rows: int) -> Fold:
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
