"""Rank tests whose p-values stay right with few observations, ties and zeros.

SciPy's defaults approximate in those cases, and differently from release to release. Here a null
distribution is counted from the ranks at hand, doubled so that tied ranks are whole numbers.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

_MOST_EXACT_PAIRS = 300
_MOST_EXACT_CELLS = 4000  # the smaller sample's size times that of both
_FEW_REPEATS = 8
_FEW_BLOCKS = 30
_MOST_EXACT_TOTALS = 10**6
_SHUFFLES = 99_999
_SHUFFLES_AT_ONCE = 1000
_DIGITS = 9


class Friedman(NamedTuple):
    statistic: float
    p_value: float
    method: str  # how the p-value was found


def settled(values: ArrayLike) -> np.ndarray:
    """Round away the noise of float arithmetic, which would break ties."""
    return np.vectorize(lambda value: float(f"{value:.{_DIGITS}g}"), otypes=[float])(values)


def differences(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    """Subtract, so that equal values give zero and equal gaps tie."""
    first, second = np.asarray(first, float), np.asarray(second, float)
    differ = settled(first) != settled(second)
    return settled(np.subtract(first, second, out=np.zeros(differ.shape), where=differ))


def signed_rank(first: ArrayLike, second: ArrayLike) -> float:
    """Wilcoxon's two-sided p-value for paired samples. Equal pairs are left out."""
    gaps = differences(first, second)
    gaps = gaps[gaps != 0]
    ranks = _doubled_ranks(np.abs(gaps))
    if len(ranks) > _MOST_EXACT_PAIRS:
        return float(2 * stats.norm.sf(abs(ranks @ np.sign(gaps)) / np.linalg.norm(ranks)))
    ways = np.zeros(ranks.sum() + 1)  # to reach each sum of the positive ranks
    ways[0] = 1
    for rank in ranks:
        ways[rank:] += ways[:-rank].copy()
    return _both_tails(ways, ranks[gaps > 0].sum())


def rank_sum(first: ArrayLike, second: ArrayLike) -> float:
    """Mann and Whitney's two-sided p-value for independent samples."""
    fewer, more = sorted((settled(first), settled(second)), key=len)
    ranks, size = _doubled_ranks(np.concatenate([fewer, more])), len(fewer)
    distinct = len(np.unique(ranks))
    if distinct == 1:
        return 1.0
    near_normal = size > _FEW_REPEATS and distinct == len(ranks)
    if near_normal or size * len(ranks) > _MOST_EXACT_CELLS:
        return float(stats.mannwhitneyu(fewer, more, method="asymptotic").pvalue)
    ways = np.zeros((size + 1, np.sort(ranks)[-size:].sum() + 1))  # by ranks taken, and their sum
    ways[0, 0] = 1
    for rank in ranks:
        ways[1:, rank:] += ways[:-1, :-rank].copy()
    return _both_tails(ways[size], ranks[:size].sum())


def friedman(values: ArrayLike) -> Friedman:
    """Friedman's test of `(blocks, treatments)`, corrected for ties.

    With few blocks, the p-value is the share of orders within the blocks that are as uneven: of
    all orders where they can be counted, and otherwise of a fixed random sample.
    """
    ranks = _doubled_ranks(settled(values))
    treatments = ranks.shape[1]
    centred = np.sort(ranks, axis=1) - (treatments + 1)
    # A block of ties says nothing, and the sample must not depend on the order of the others.
    blocks = np.array(sorted(centred[centred.any(axis=1)].tolist()))
    if not len(blocks):
        return Friedman(0.0, 1.0, "exact")
    seen = _unevenness((ranks - (treatments + 1)).sum(axis=0))
    statistic = float((treatments - 1) * seen / (blocks**2).sum())
    if len(blocks) > _FEW_BLOCKS:
        p_value = float(stats.chi2.sf(statistic, treatments - 1))
        return Friedman(statistic, p_value, "chi-square approximation")
    if (chances := _rank_totals(blocks)) is not None:
        uneven = _unevenness(chances.index.to_frame().to_numpy()) >= seen
        return Friedman(statistic, float(chances[uneven].sum() / chances.sum()), "exact")
    p_value = (1 + int((_shuffled_unevenness(blocks) >= seen).sum())) / (1 + _SHUFFLES)
    return Friedman(statistic, p_value, f"{_SHUFFLES:,} permutations")


def _doubled_ranks(values: np.ndarray) -> np.ndarray:
    return (2 * stats.rankdata(values, axis=-1)).astype(np.int64)


def _both_tails(ways: np.ndarray, seen: int) -> float:
    return min(1.0, float(2 * min(ways[: seen + 1].sum(), ways[seen:].sum()) / ways.sum()))


def _unevenness(totals: np.ndarray) -> np.ndarray:
    return (totals**2).sum(axis=-1)


def _rank_totals(blocks: np.ndarray) -> pd.Series | None:
    """Count the ways to each sorted row of rank totals, or return None if there are too many."""
    width = blocks.shape[1]
    if math.factorial(width) > _MOST_EXACT_TOTALS:
        return None
    ways = pd.Series(1.0, pd.MultiIndex.from_tuples([tuple(blocks[0])]))
    for block in blocks[1:]:
        orders = np.array(sorted(set(itertools.permutations(block.tolist()))))
        if len(ways) * len(orders) > _MOST_EXACT_TOTALS:
            return None
        totals = np.sort(ways.index.to_frame().to_numpy()[:, None] + orders).reshape(-1, width)
        ways = pd.Series(np.repeat(ways.to_numpy(), len(orders))).groupby(list(totals.T)).sum()
    return ways


def _shuffled_unevenness(blocks: np.ndarray) -> np.ndarray:
    rng, copies = np.random.default_rng(0), np.tile(blocks, (_SHUFFLES_AT_ONCE, 1, 1))
    rounds = range(0, _SHUFFLES, _SHUFFLES_AT_ONCE)
    found = [_unevenness(rng.permuted(copies, axis=2).sum(axis=1)) for _ in rounds]
    return np.concatenate(found)[:_SHUFFLES]
