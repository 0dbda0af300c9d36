"""Rank tests whose p-values stay right with few observations, ties and zeros.

SciPy's defaults approximate in those cases, and differently from release to release. Here a null
distribution is counted from the ranks at hand, doubled so that tied ranks are whole numbers.
"""

import functools
import itertools
import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

ALPHA = 0.05
_MOST_EXACT_PAIRS = 300
_MOST_EXACT_CELLS = 4000  # the smaller sample's size times that of both
_FEW_REPEATS = 8
_FEW_BLOCKS = 30
_MOST_EXACT_TOTALS = 10**6
_SHUFFLES = 99_999
_SHUFFLES_AT_ONCE = 1000
_VALUE_NOISE = 1e-14  # relative: what summing in another order can change
_GAP_NOISE = 1e-9  # a difference keeps fewer digits than its terms


class PairTest(NamedTuple):
    p_value: float  # two-sided
    direction: int  # 1 or -1 if the ranks put the first sample above or below, and otherwise 0
    least_p: float  # the least that samples of these sizes can give


class Friedman(NamedTuple):
    statistic: float
    p_value: float
    method: str  # how the p-value was found

    def in_words(self) -> str:
        at_floor = self.method.endswith("permutations") and self.p_value <= 1 / (1 + _SHUFFLES)
        return f"p {'at most' if at_floor else '='} {self.p_value:.3g}"


def ranked(values: ArrayLike, noise: float = _VALUE_NOISE) -> np.ndarray:
    """Rank a row from 1 up. Values tie if only the noise of float arithmetic parts them."""
    row = np.asarray(values, float)
    order = np.argsort(row)
    places = np.zeros(len(row), int)
    places[order[1:]] = np.cumsum(~_alike(row[order[1:]], row[order[:-1]], noise))
    counts = np.bincount(places)
    return (np.cumsum(counts) - (counts - 1) / 2)[places]


def differences(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    """Subtract, so that equal values give zero, infinite ones too."""
    first, second = np.asarray(first, float), np.asarray(second, float)
    differ = ~_alike(first, second, _VALUE_NOISE)
    return np.subtract(first, second, out=np.zeros(differ.shape), where=differ)


def signed_rank(first: ArrayLike, second: ArrayLike) -> PairTest:
    """Wilcoxon's test of paired samples. Equal pairs are left out."""
    gaps = differences(first, second)
    least_p = least_signed_rank_p(len(gaps))
    gaps = gaps[gaps != 0]
    ranks = _doubled(ranked(np.abs(gaps), _GAP_NOISE))
    lean = ranks @ np.sign(gaps)
    if len(ranks) > _MOST_EXACT_PAIRS:
        p_value = float(2 * stats.norm.sf(abs(lean) / np.linalg.norm(ranks)))
    else:
        ways = np.zeros(ranks.sum() + 1)  # to reach each sum of the positive ranks
        ways[0] = 1
        for rank in ranks:
            ways[rank:] += ways[:-rank].copy()
        p_value = _both_tails(ways, ranks[gaps > 0].sum())
    return PairTest(p_value, int(np.sign(lean)), least_p)


def least_signed_rank_p(pairs: int) -> float:
    return min(1.0, 2 / 2**pairs)


def rank_sum(first: np.ndarray, second: np.ndarray) -> PairTest:
    """Mann and Whitney's test of independent samples."""
    ranks = _doubled(ranked(np.concatenate([first, second])))
    lean = ranks[: len(first)].sum() - len(first) * (len(ranks) + 1)
    fewer, more = sorted(np.split(ranks, [len(first)]), key=len)
    size, distinct = len(fewer), len(np.unique(ranks))
    near_normal = size > _FEW_REPEATS and distinct == len(ranks)
    if distinct == 1:
        p_value = 1.0
    elif near_normal or size * len(ranks) > _MOST_EXACT_CELLS:
        p_value = float(stats.mannwhitneyu(fewer, more, method="asymptotic").pvalue)
    else:
        p_value = _both_tails(_rank_sums(np.sort(ranks), size), fewer.sum())
    return PairTest(p_value, int(np.sign(lean)), least_rank_sum_p(len(first), len(second)))


def least_rank_sum_p(first: int, second: int) -> float:
    return min(1.0, 2 / math.comb(first + second, first))


def friedman(values: ArrayLike) -> Friedman:
    """Friedman's test of `(blocks, treatments)`, corrected for ties.

    With few blocks, the p-value is the share of orders within the blocks that are as uneven: of
    all orders where they can be counted, and otherwise of a fixed random sample.
    """
    ranks = _doubled(np.apply_along_axis(ranked, 1, np.asarray(values, float)))
    treatments = ranks.shape[1]
    centred = np.sort(ranks, axis=1) - (treatments + 1)
    # A block of ties says nothing, and the sample must not depend on the order of the others.
    blocks = tuple(sorted(map(tuple, centred[centred.any(axis=1)].tolist())))
    if not blocks:
        return Friedman(0.0, 1.0, "exact")
    seen = _unevenness((ranks - (treatments + 1)).sum(axis=0))
    statistic = float((treatments - 1) * seen / (centred**2).sum())
    if len(blocks) > _FEW_BLOCKS:
        p_value = float(stats.chi2.sf(statistic, treatments - 1))
        return Friedman(statistic, p_value, "chi-square approximation")
    ways, method = _unevenness_by_chance(blocks)
    return Friedman(statistic, float(ways[ways.index >= seen].sum() / ways.sum()), method)


def least_friedman_p(blocks: int, treatments: int) -> float:
    return 1 / math.factorial(treatments) ** (blocks - 1)


@functools.cache  # the quantile is slow to integrate
def critical_difference(blocks: int, treatments: int) -> float:
    """Nemenyi's least gap between two mean ranks that counts as a difference."""
    spread = stats.studentized_range.ppf(1 - ALPHA, treatments, np.inf)
    return float(spread * math.sqrt(treatments * (treatments + 1) / (12 * blocks)))


def _alike(first: np.ndarray, second: np.ndarray, noise: float) -> np.ndarray:
    with np.errstate(invalid="ignore", over="ignore"):
        near = np.abs(first - second) <= noise * np.minimum(np.abs(first), np.abs(second))
    return near & np.isfinite(first) | (first == second)


def _doubled(ranks: np.ndarray) -> np.ndarray:
    return (2 * ranks).astype(np.int64)


def _rank_sums(rising: np.ndarray, size: int) -> np.ndarray:
    """Count the ways in which `size` of the ranks reach each sum."""
    ways = np.zeros((size + 1, rising[-size:].sum() + 1))  # by ranks taken, and their sum
    ways[0, 0] = 1
    for at, rank in enumerate(rising):
        # Only these counts can still reach `size`, and only these sums have been reached.
        low, high = max(0, size - len(rising) + at), min(at + 1, size)
        reach = rising[at + 1 - high : at].sum() + 1
        ways[low + 1 : high + 1, rank : rank + reach] += ways[low:high, :reach].copy()
    return ways[size]


@functools.lru_cache(maxsize=32)  # a report's measures often have the same ties, or none
def _unevenness_by_chance(blocks: tuple[tuple[int, ...], ...]) -> tuple[pd.Series, str]:
    """Count the ways to each unevenness, and say how they were counted."""
    if (ways := _rank_totals(np.array(blocks))) is not None:
        return ways.groupby(_unevenness(ways.index.to_frame().to_numpy())).sum(), "exact"
    # The order that was seen counts as one more of the sample, and is always as uneven.
    sample = pd.Series(np.append(_shuffled_unevenness(np.array(blocks)), np.inf))
    return sample.value_counts(), f"{_SHUFFLES:,} permutations"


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
