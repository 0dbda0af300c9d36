"""Intervals for repeated splits, and tests that compare optimizers."""

import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from heartjax.engine.sweep import Sweep
from heartjax.errors import InputError, unknown

LEVEL = 0.95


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


def corrected_mean(scores: ArrayLike, test_to_train: float) -> Estimate:
    """Average scores or paired differences over splits that share rows (Nadeau and Bengio, 2003).

    The variance of the mean is `(1 / splits + test_to_train) * variance`. NaN scores are left out.
    """
    values = np.asarray(scores, np.float64)
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return Estimate(float(values[0]) if len(values) else np.nan, np.nan, np.nan, np.nan)
    mean, law = float(values.mean()), stats.t(len(values) - 1)
    error = float(np.sqrt((1 / len(values) + test_to_train) * values.var(ddof=1)))
    margin = float(law.ppf((1 + LEVEL) / 2)) * error
    p_value = 2 * law.sf(abs(mean) / error) if error else mean == 0
    return Estimate(mean, mean - margin, mean + margin, float(p_value))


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
        friedman_p: Its p-value.
        pairs: A row per pair: `first`, `second`, `difference` of means, `p_value` and `p_holm`.
        method: A sentence on the tests used.
    """

    ranks: pd.Series
    friedman_statistic: float
    friedman_p: float
    pairs: pd.DataFrame
    method: str

    def __repr__(self) -> str:
        return f"{self.method}\n{self.pairs.to_string(index=False)}"


def compare(results: Sweep | pd.DataFrame, measure: str = "fitness") -> Comparison:
    """Rank the optimizers of a sweep, and test each pair.

    With several datasets, each gives one mean per contender: to Friedman's test, and to Wilcoxon's
    signed-rank test for pairs. With one, pairs are tested by Mann-Whitney over the repeats, which
    says nothing about other data. Each population of an optimizer is a contender of its own.

    Args:
        results: A sweep, or its `to_frame()`.
        measure: "fitness", "test_score" (where higher ranks first) or "n_selected".
    """
    runs = results.to_frame() if isinstance(results, Sweep) else results
    if measure not in runs:
        raise unknown("measure", measure, runs.select_dtypes("number"))
    runs = runs.assign(contender=contenders(runs))
    means = runs.pivot_table(measure, "dataset", "contender", sort=False).dropna()
    if means.shape[1] < 2 or means.empty:
        raise InputError("Nothing to compare. Run two or more optimizers on the same datasets.")
    ranks = means.rank(axis=1, ascending=measure != "test_score").mean().sort_values(kind="stable")

    friedman = (np.nan, np.nan)
    if len(means) > 1:
        samples, test = dict(means.items()), _signed_rank
        method = f"Wilcoxon signed-rank tests over {len(means)} datasets, with Holm's correction."
        if means.shape[1] > 2:
            differ = (means.nunique(axis=1) > 1).any()
            friedman = stats.friedmanchisquare(*samples.values()) if differ else (0.0, 1.0)
            method = f"Friedman's test: p = {friedman[1]:.3g}. Pairs: {method}"
    else:
        own = runs[runs["dataset"] == means.index[0]]
        samples, test = dict(iter(own.groupby("contender")[measure])), _rank_sum
        method = "Mann-Whitney tests over the repeats on one dataset, with Holm's correction."
    rows = [
        (a, b, samples[a].mean() - samples[b].mean(), test(samples[a], samples[b]))
        for a, b in itertools.combinations(ranks.index, 2)
    ]
    pairs = pd.DataFrame(rows, columns=["first", "second", "difference", "p_value"])
    pairs["p_holm"] = holm(pairs["p_value"])
    return Comparison(ranks.rename("mean_rank"), *map(float, friedman), pairs, method)  # type: ignore


def contenders(runs: pd.DataFrame) -> pd.Series:
    """Name each row's optimizer, with its population where those differ."""
    if runs["population"].nunique() == 1:
        return runs["optimizer"]
    return runs["optimizer"] + " " + runs["population"].astype(str)


def _signed_rank(first: pd.Series, second: pd.Series) -> float:
    return 1.0 if first.equals(second) else float(stats.wilcoxon(first, second).pvalue)


def _rank_sum(first: pd.Series, second: pd.Series) -> float:
    same = pd.concat([first, second]).nunique() == 1
    return 1.0 if same else float(stats.mannwhitneyu(first, second).pvalue)
