"""An order of the rows that follows from what they hold, and not from where they stand."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from heartjax.prepare.copies import record_numbers
from heartjax.prepare.frames import value_ranks


def shuffled_rows(
    X: pd.DataFrame, y: np.ndarray, groups: ArrayLike | None, seed: int
) -> np.ndarray:
    """Return the positions of all rows, sorted by their values and then shuffled by `seed`.

    Any order of the same rows gives the same sequence of rows. Unlike a hash, sorting is blind to
    units and to letter case.
    """
    ranks = np.zeros(len(X), np.int64)
    records = record_numbers(X, ranks).max() + 1
    for _, column in X.items():
        ranks = _refined(ranks, column)
        if ranks.max() + 1 == records:  # no later column tells two rows apart
            break
    ranks = _refined(ranks, pd.Series(y))
    if groups is not None:
        ranks = _refined(ranks, pd.Series(np.ravel(groups)))
    return np.argsort(ranks, kind="stable")[np.random.default_rng(seed).permutation(len(X))]


def _refined(ranks: np.ndarray, column: pd.Series) -> np.ndarray:
    """Settle the ties among `ranks` by another column."""
    if ranks.max() + 1 == len(ranks):
        return ranks
    own = value_ranks(column)
    return pd.factorize(ranks * (own.max() + 1) + own, sort=True)[0]
