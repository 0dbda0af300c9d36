"""Intervals for repeated splits, and tests that compare optimizers."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from heartjax.digits import as_text
from heartjax.engine.sweep import Sweep
from heartjax.evaluation import rank_tests, verdict
from heartjax.evaluation.contest import Contest, Scores, matchups
from heartjax.evaluation.contest import contenders as contenders
from heartjax.evaluation.rank_tests import ALPHA

LEVEL = 1 - ALPHA
NORMAL_QUANTILE = float(stats.norm.ppf((1 + LEVEL) / 2))
FEWEST_STEADY_SPLITS = 4
_OUTCOMES = {1: "win", 0: "tie", -1: "loss"}
_FIGURES = ("difference", "p_value", "p_holm", "outcome", "paired", "least_p")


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
        pairs: A row per pair: `first`, `second`, `difference` of means, `p_value`, `p_holm` and
            the `outcome` for the first: "win", "tie" or "loss". It follows the test's ranks, which
            one outlier does not turn as it can the means. All are ties unless Friedman's test, if
            there is one, finds a difference. A tie is no proof of equality.
        method: Sentences on the tests used, with `note`.
        critical_difference: Nemenyi's, between mean ranks. It is NaN where Friedman's test is.
        groups: The longest stretches of the ranking, of two or more, within which no difference is
            shown. All stand in one unless Friedman's test finds a difference.
        by_dataset: With a control, a row per `dataset` and `rival`, tested over the repeats:
            `control`, the figures of `pairs`, and whether the runs were `paired` by split.
        tally: The control's `wins`, `ties` and `losses` in `by_dataset`, by rival. It is no test.
        note: Which tests cannot succeed on so few datasets or repeats. Empty if all can.
        verdict: The ranking, and who is significantly better than whom. Among optimizers that are
            all alike, it claims a difference in at most 5% of studies.
    """

    ranks: pd.Series
    friedman_statistic: float
    friedman_p: float
    pairs: pd.DataFrame
    method: str
    critical_difference: float
    groups: list[list[str]]
    by_dataset: pd.DataFrame
    tally: pd.DataFrame
    note: str
    verdict: str

    def __repr__(self) -> str:
        tables = [self.pairs, *([self.tally.reset_index()] if len(self.tally) else [])]
        texts = [as_text(table).to_string(index=False) for table in tables]
        return "\n".join([self.verdict, self.method, *texts])


def compare(
    results: Sweep | pd.DataFrame, measure: str = "fitness", control: str | None = None
) -> Comparison:
    """Rank the optimizers of a sweep, and test each pair, or a control against each rival.

    With several datasets, each gives one mean per contender: to Friedman's test, and to Wilcoxon's
    signed-rank test for pairs. With one, pairs are tested over the repeats, which says nothing
    about other data: by Wilcoxon's test where the runs share splits, and otherwise by
    Mann-Whitney's. Each population of an optimizer is a contender of its own.

    Problems made from one table, such as its seeds or models, are averaged and count as one
    dataset. In a frame, they are the rows that agree in the column `base_table`, if it has one.

    Args:
        results: A sweep, or its `to_frame()`.
        measure: A column of that frame. Higher wins for "hypervolume" and those that start with
            "test_", and lower for the others, such as "fitness", "n_selected" and "seconds".
        control: The optimizer to test against the others, chosen before the results were seen.
            If it ran at several populations, each meets the rivals of its own.
    """
    contest = Contest.of(results, measure)
    means, sign = contest.means, contest.sign
    places = np.apply_along_axis(rank_tests.ranked, 1, -sign * means.to_numpy())
    ranks = pd.Series(places.mean(axis=0), means.columns, name="mean_rank")
    ranks = ranks.sort_values(kind="stable")

    opposed = {} if control is None else matchups(contest.entrants, control)
    wanted = [(opposed[rival], rival) for rival in ranks.index if rival in opposed]
    rows = _family(contest.overall, wanted or itertools.combinations(ranks.index, 2), sign)
    pairs = pd.DataFrame(rows, columns=["first", "second", *_FIGURES])
    by_dataset = _by_dataset(contest, wanted)

    friedman, critical = None, math.nan
    if len(means) > 1 and len(ranks) > 2:
        friedman = rank_tests.friedman(means)
        critical = rank_tests.critical_difference(*means.shape)
        if friedman.p_value >= ALPHA:
            pairs["outcome"] = "tie"
    found = verdict.Findings(contest, ranks, friedman, critical, pairs, by_dataset)
    return Comparison(
        ranks=ranks,
        friedman_statistic=friedman.statistic if friedman else math.nan,
        friedman_p=friedman.p_value if friedman else math.nan,
        pairs=pairs.drop(columns=["paired", "least_p"]),
        method=found.method(),
        critical_difference=critical,
        groups=found.groups(),
        by_dataset=by_dataset.drop(columns="least_p"),
        tally=_tally(by_dataset, [rival for _, rival in wanted]),
        note=found.note(),
        verdict=found.verdict(),
    )


def _family(scores: Scores, pairs: Iterable[tuple[str, str]], sign: int) -> list[tuple]:
    """Test the pairs, with Holm's correction over them. A row is a pair and its `_FIGURES`."""
    duels = {pair: scores.duel(*pair) for pair in pairs if scores.has(*pair)}
    adjusted = holm([duel.test.p_value for duel in duels.values()])
    rows = []
    for (pair, (difference, paired, test)), p_holm in zip(duels.items(), adjusted, strict=True):
        outcome = _OUTCOMES[sign * test.direction if p_holm < ALPHA else 0]
        rows.append((*pair, difference, test.p_value, p_holm, outcome, paired, test.least_p))
    return rows


def _by_dataset(contest: Contest, pairs: Sequence[tuple[str, str]]) -> pd.DataFrame:
    rows = [
        (name, *row)
        for name, scores in contest.problems.items()
        for row in _family(scores, pairs, contest.sign)
    ]
    return pd.DataFrame(rows, columns=["dataset", "control", "rival", *_FIGURES])


def _tally(by_dataset: pd.DataFrame, rivals: list[str]) -> pd.DataFrame:
    counts = Counter(zip(by_dataset["rival"], by_dataset["outcome"], strict=True))
    rows = [[counts[rival, outcome] for outcome in _OUTCOMES.values()] for rival in rivals]
    return pd.DataFrame(rows, pd.Index(rivals, name="rival"), ["wins", "ties", "losses"], int)
