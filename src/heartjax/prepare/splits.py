"""Split rows so that no record or group is on both sides."""

from numbers import Integral, Real
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from heartjax.errors import InputError, whole_number
from heartjax.hints import CrossValidation, Fold
from heartjax.prepare.copies import copy_groups
from heartjax.prepare.folds import Folds
from heartjax.prepare.given_folds import bad_cv, given_folds
from heartjax.prepare.order import shuffled_rows


class Units(NamedTuple):
    """The rows that a split keeps together. Each array is (samples,).

    Attributes:
        numbers: From 0; rows that must stay together share one.
        strays: A number from 0 for a record with copies in several units, and -1 for other rows.
        joined: How many of the user's groups were joined to another, as copies of it.
    """

    numbers: np.ndarray
    strays: np.ndarray
    joined: int = 0

    @classmethod
    def of(cls, X: pd.DataFrame, y: np.ndarray, groups: ArrayLike | None) -> "Units":
        """Keep each of the user's groups together, and the copies of each record.

        A group that is mostly copies, such as one patient under two numbers, joins the other. A few
        equal rows do not join two hospitals: they are strays.
        """
        copies, none = copy_groups(X, y), np.full(len(X), -1)
        if groups is None:
            return cls(np.arange(len(X)) if copies is None else copies, none)
        own = group_codes(groups, len(X))
        if copies is None:
            return cls(own, none)
        shared = _in_several(copies, own)
        linked = shared & (2 * np.bincount(own, shared) >= np.bincount(own))[own]
        ends, nodes = (own[linked], len(X) + copies[linked]), 2 * len(X)
        links = coo_array((np.ones(linked.sum()), ends), shape=(nodes, nodes))
        merged = pd.factorize(connected_components(links, directed=False)[1][own])[0]
        strays = np.where(_in_several(copies, merged), copies, -1)
        return cls(merged, strays, int(own.max() - merged.max()))

    def fold(self, test: np.ndarray) -> Fold:
        """Test on these rows, and train on the rest but for their copies."""
        trains = ~np.isin(self.strays, self.strays[test]) | (self.strays < 0)
        trains[test] = False
        return np.flatnonzero(trains), test


class UpTo(int):
    """That many folds, or one for each group if the groups are fewer."""


def is_own(cv: CrossValidation) -> bool:
    """Whether heartjax draws the folds, and not the user's splitter or list."""
    return isinstance(cv, str | Real)


def make_folds(
    cv: CrossValidation,
    X: pd.DataFrame,
    y: np.ndarray,
    groups: ArrayLike | None = None,
    *,
    seed: int,
    stratify: bool,
    setting: str = "cv",
) -> Folds:
    """Return the (train, test) row positions that `cv` describes.

    Args:
        cv: A number of shuffled folds, the test share of one holdout, or "loo": these keep copies
            and groups on one side, and do not depend on the order of the rows. A scikit-learn
            splitter or a list of (train, test) pairs is used as it is.
        X: The table, (samples, columns).
        y: The labels, (samples,).
        groups: The user's group of each row, if any.
        seed: Seeds the shuffle.
        stratify: Whether each part keeps the classes' proportions.
        setting: What messages call `cv`.

    Raises:
        InputError: If `cv` is none of these, or there are too few rows or groups for it.
    """
    if not is_own(cv):
        return given_folds(cv, X, y, groups)
    if isinstance(cv, Integral):
        needed = whole_number(setting, cv, minimum=2)
    elif cv == "loo" or (isinstance(cv, Real) and 0 < float(cv) < 1):
        needed = 2
    else:
        raise bad_cv(cv)

    units = Units.of(X, y, groups)
    count = int(units.numbers.max()) + 1
    if isinstance(cv, UpTo) and groups is not None:
        cv = needed = max(2, min(needed, count))
    if count < needed:
        what = "rows" if count == len(X) else "distinct records" if groups is None else "groups"
        cure = f"Give more {what}" + (f", or set {setting}={count}." if count > 1 else ".")
        joined = " once those with the same records are joined" if units.joined else ""
        raise InputError(
            f"Too few {what} to split: {setting}={cv!r} needs {needed}, and there are {count}"
            f"{joined} (n_samples={len(X)}). {cure}"
        )
    order = shuffled_rows(X, y, groups, seed)
    classes, numbers = (
        _classes(np.asarray(y)[order], stratify),
        pd.factorize(units.numbers[order])[0],
    )
    if cv == "loo":
        tested_in = numbers
    elif isinstance(cv, Integral):
        tested_in = _dealt(classes, numbers, needed, seed)
    else:
        tested_in = np.where(_held_out(classes, numbers, float(cv), seed), 0, -1)
    # Test rows keep the shuffled order too: a product's last digit depends on a row's place.
    tests = (order[tested_in == part] for part in range(tested_in.max() + 1))
    return Folds(map(units.fold, tests), len(X))


def sample_rows(
    y: np.ndarray, count: int, groups: ArrayLike | None = None, *, seed: int, stratify: bool
) -> np.ndarray:
    """Return the sorted positions of about `count` rows, taking groups whole.

    With `stratify`, classes keep their proportions and none is lost.
    """
    if whole_number("The number of rows to sample", count) >= len(y):
        return np.arange(len(y))
    units = np.arange(len(y)) if groups is None else group_codes(groups, len(y))
    classes = _classes(y, stratify)
    order, unit_classes, sizes = _shuffled_units(classes, units, seed)
    taken = np.isin(units, order[_leading_share(unit_classes, sizes, count / len(y))])
    for lost in np.setdiff1d(classes, classes[taken]):
        holders = np.isin(order, units[classes == lost])
        taken |= units == order[holders.argmax()]
    return np.flatnonzero(taken)


def group_codes(groups: ArrayLike, rows: int) -> np.ndarray:
    """Check the user's groups, and number them from 0."""
    values = np.asarray(groups)
    if values.shape not in ((rows,), (rows, 1)):
        raise InputError(f"groups has shape {values.shape} for {rows} rows. Give one per row.")
    codes, names = pd.factorize(values.ravel())
    # A row with no group is tied to no other.
    return np.where(codes < 0, len(names) + np.cumsum(codes < 0) - 1, codes)


def _classes(y: np.ndarray, stratify: bool) -> np.ndarray:
    return pd.factorize(np.asarray(y))[0] if stratify else np.zeros(len(y), dtype=np.intp)


def _in_several(records: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Mark the rows whose record stands in more than one group."""
    return pd.Series(groups).groupby(records).transform("nunique").to_numpy() > 1


def _dealt(classes: np.ndarray, units: np.ndarray, parts: int, seed: int) -> np.ndarray:
    """Deal the units out by class and size, which balances the folds to one unit per class.

    StratifiedGroupKFold takes a minute on 70,000 groups.
    """
    order, unit_classes, sizes = _shuffled_units(classes, units, seed)
    dealt = np.empty(len(order), dtype=np.intp)
    dealt[order[np.lexsort((-sizes, unit_classes))]] = np.arange(len(order)) % parts
    return dealt[units]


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
