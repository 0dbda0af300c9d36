"""Intervals for repeated splits, and tests that compare optimizers."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from heartjax.data.words import counted
from heartjax.digits import as_text
from heartjax.engine.result import runs_frame
from heartjax.engine.sweep import Sweep
from heartjax.errors import InputError, unknown
from heartjax.evaluation import rank_tests

ALPHA = 0.05
LEVEL = 1 - ALPHA
NORMAL_QUANTILE = float(stats.norm.ppf((1 + LEVEL) / 2))
FEWEST_STEADY_SPLITS = 4


class Estimate(NamedTuple):
    """A mean, its 95% interval, and the two-sided p-value against zero."""

    mean: float
    low: float
    high: float
    p_value: float

    @property
    def direction(self) -> int:
        """1 or -1 if the interval lies above or below zero, and otherwise 0."""
        return int(self.low > 0) - int(self.high < 0)

    def __format__(self, spec: str) -> str:
        mean, low, high = (format(value, spec or ".3f") for value in self[:3])
        return f"{mean} ({low} to {high})"


def corrected_mean(scores: ArrayLike, test_to_train: float, least_error: float = 0.0) -> Estimate:
    """Average scores or paired differences over splits that share rows (Nadeau and Bengio, 2003).

    NaN scores are left out. `least_error` is a known floor under the standard error, for splits
    that agree by chance.
    """
    values = np.asarray(scores, np.float64)
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return Estimate(float(values[0]) if len(values) else np.nan, np.nan, np.nan, np.nan)
    mean, law = float(values.mean()), stats.t(len(values) - 1)
    error = corrected_error(values, test_to_train)
    margin = float(law.ppf((1 + LEVEL) / 2)) * error
    p_value = 2 * law.sf(abs(mean) / error) if error else mean == 0
    if least_error:
        margin = max(margin, NORMAL_QUANTILE * least_error)
        p_value = max(p_value, 2 * stats.norm.sf(abs(mean) / least_error))
    return Estimate(mean, mean - margin, mean + margin, float(p_value))


def corrected_error(scores: ArrayLike, test_to_train: float) -> float:
    """The standard error of `corrected_mean`: `sqrt((1 / splits + test_to_train) * variance)`."""
    values = np.asarray(scores, np.float64)
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return math.nan
    return math.sqrt((1 / len(values) + test_to_train) * values.var(ddof=1))


def holm(p_values: ArrayLike) -> np.ndarray:
    """Adjust p-values by Holm's step-down method."""
    values = np.asarray(p_values, np.float64)
    order, adjusted = np.argsort(values), np.empty(len(values))
    adjusted[order] = np.maximum.accumulate(values[order] * np.arange(len(values), 0, -1))
    return np.minimum(adjusted, 1)


@dataclass(frozen=True, eq=False)
class Comparison:
    """Whether optimizers differ by more than chance.

    Attributes:
        ranks: Each contender's mean rank over the datasets, best first.
        friedman_statistic: Friedman's chi-square, with datasets as blocks. It is NaN with fewer
            than two datasets or three contenders.
        friedman_p: Its p-value: exact or by permutation up to 30 datasets.
        pairs: A row per pair: `first`, `second`, `difference` of means, `p_value` and `p_holm`.
        method: Sentences on the tests used.
    """

    ranks: pd.Series
    friedman_statistic: float
    friedman_p: float
    pairs: pd.DataFrame
    method: str

    def __repr__(self) -> str:
        return f"{self.method}\n{as_text(self.pairs).to_string(index=False)}"


def compare(results: Sweep | pd.DataFrame, measure: str = "fitness") -> Comparison:
    """Rank the optimizers of a sweep, and test each pair.

    With several datasets, each gives one mean per contender: to Friedman's test, and to Wilcoxon's
    signed-rank test for pairs. With one, pairs are tested by Mann-Whitney over the repeats, which
    says nothing about other data. Each population of an optimizer is a contender of its own.

    Problems made from one table, such as its seeds or models, are averaged and count as one
    dataset. In a frame, they are the rows that agree in the column `base_table`, if it has one.

    Args:
        results: A sweep, or its `to_frame()`.
        measure: "fitness", "test_score" (where higher ranks first) or "n_selected".
    """
    runs = runs_frame(results.results) if isinstance(results, Sweep) else results
    if measure not in runs:
        raise unknown("measure", measure, runs.select_dtypes("number"))
    runs = _shared_runs(runs, measure)
    by_problem = runs.groupby(["base_table", "dataset", "contender"], sort=False)[measure].mean()
    means = (
        by_problem.groupby(["base_table", "contender"]).mean().unstack()[runs["contender"].unique()]
    )
    ranks = means.apply(rank_tests.settled).rank(axis=1, ascending=measure != "test_score")
    ranks = ranks.mean().sort_values(kind="stable").rename("mean_rank")

    statistic = p_value = np.nan
    if len(means) > 1:
        samples, test = dict(means.items()), rank_tests.signed_rank
        method = f"Wilcoxon signed-rank tests over {len(means)} datasets, with Holm's correction."
        if len(ranks) > 2:
            statistic, p_value, how = rank_tests.friedman(means)
            method = f"Friedman's test: p = {p_value:.3g} ({how}). Pairs: {method}"
    else:
        samples, test = dict(_by_repeat(runs, measure)), rank_tests.rank_sum
        method = "Mann-Whitney tests over the repeats on one dataset, with Holm's correction."
    if (problems := runs["dataset"].nunique()) > len(means):
        method += (
            f" Runs on one table are averaged, so {problems} problems count as "
            f"{counted(len(means), 'dataset')}."
        )
    rows = [
        (a, b, float(rank_tests.differences(*means[[a, b]].mean())), test(samples[a], samples[b]))
        for a, b in itertools.combinations(ranks.index, 2)
    ]
    pairs = pd.DataFrame(rows, columns=["first", "second", "difference", "p_value"])
    pairs["p_holm"] = holm(pairs["p_value"])
    most = max(map(len, samples.values()))
    outcomes = 2**most if len(means) > 1 else math.comb(2 * most, most)
    if 2 * len(pairs) / outcomes >= ALPHA:
        scarce = "datasets" if len(means) > 1 else "repeats"
        method += f" With so few {scarce}, no pair could differ at {ALPHA:.0%}."
    return Comparison(ranks, statistic, p_value, pairs, method)


def contenders(runs: pd.DataFrame) -> pd.Series:
    """Name each row's optimizer, with its population where those differ."""
    if runs["population"].nunique() == 1:
        return runs["optimizer"]
    return runs["optimizer"] + " " + runs["population"].astype(str)


def _shared_runs(runs: pd.DataFrame, measure: str) -> pd.DataFrame:
    """Keep the problems that every contender ran on, and name each run's contender and table."""
    base_tables = runs.get("base_table", runs["dataset"]).fillna(runs["dataset"])
    runs = runs.assign(contender=contenders(runs), base_table=base_tables).dropna(subset=measure)
    count = runs["contender"].nunique()
    shared = runs[runs.groupby("dataset")["contender"].transform("nunique") == count]
    if count < 2 or shared.empty:
        raise InputError("Nothing to compare. Run two or more optimizers on the same datasets.")
    return shared.reset_index(drop=True)


def _by_repeat(runs: pd.DataFrame, measure: str) -> Iterator[tuple[str, np.ndarray]]:
    """Average each repeat over the problems, whose runs may share their random numbers."""
    for name, own in runs.groupby("contender"):
        numbered = own.assign(repeat=own.groupby("dataset").cumcount())
        repeats = numbered.pivot(index="repeat", columns="dataset", values=measure)
        yield name, repeats.dropna().mean(axis=1).to_numpy()
