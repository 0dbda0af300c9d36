"""Decide what a comparison's tests show, and say it.

Each test errs in 5% of studies, so taking whichever succeeds would err in more. The verdict
therefore names pairs only after Friedman's test, and by one test, which the study's size decides.
"""

import itertools
from dataclasses import dataclass

import pandas as pd

from heartjax.data.words import counted, listed
from heartjax.evaluation import rank_tests
from heartjax.evaluation.contest import Contest
from heartjax.evaluation.rank_tests import ALPHA

_AT_LEVEL = f"at {ALPHA:.0%}"
_MOST_WINNERS = 5
_MEASURE_WORDS = {
    "test_score": "held-out score",
    "test_accuracy": "held-out accuracy",
    "test_f1": "held-out F1",
    "test_sensitivity": "held-out sensitivity",
    "test_specificity": "held-out specificity",
    "test_auc": "held-out AUC",
    "n_selected": "subset size",
    "seconds": "time",
}


def measure_words(measure: str) -> str:
    return _MEASURE_WORDS.get(measure, measure.replace("_", " "))


def names_of_tests(family: pd.DataFrame, over_repeats: bool) -> str:
    by_split = " paired by split" if over_repeats else ""
    names = {True: f"Wilcoxon signed-rank tests{by_split}", False: "Mann-Whitney tests"}
    return " or ".join(names[paired] for paired in family["paired"].unique())


def by_chance(datasets: int) -> str:
    """Say how many of the outcomes on single datasets would be false if all were alike."""
    if datasets == 1:
        return ""
    return (
        f"Among equal optimizers, up to {1 - (1 - ALPHA) ** datasets:.0%} of studies of {datasets} "
        "datasets show some win or loss by chance. The counts are no test of an overall winner."
    )


@dataclass(frozen=True, eq=False)
class Findings:
    """A comparison's tests. `pairs` and `by_dataset` also have `paired` and `least_p`."""

    contest: Contest
    ranks: pd.Series
    friedman: rank_tests.Friedman | None
    critical_difference: float
    pairs: pd.DataFrame
    by_dataset: pd.DataFrame

    @property
    def datasets(self) -> int:
        return len(self.contest.means)

    @property
    def pair_tests(self) -> str:
        return names_of_tests(self.pairs, over_repeats=self.datasets == 1)

    @property
    def stopped(self) -> bool:
        """Whether Friedman's test found no difference, so that no pair may claim one."""
        return self.friedman is not None and self.friedman.p_value >= ALPHA

    def groups(self) -> list[list[str]]:
        names = list(self.ranks.index)
        apart = set(map(frozenset, self._far_in_rank() if self.friedman else self._won_pairs()))
        groups, reached = [], 0
        for start in range(len(names)):
            stop = max(reached, start + 1)
            while stop < len(names) and not any(
                frozenset((name, names[stop])) in apart for name in names[start:stop]
            ):
                stop += 1
            if stop > max(reached, start + 1):
                groups.append(names[start:stop])
            reached = stop
        return groups

    def verdict(self) -> str:
        return _joined(self._ranking(), self._friedman_finding(), self._winners())

    def method(self) -> str:
        contest, over = self.contest, f"over {self.datasets} datasets"
        if self.datasets == 1:
            over = "over the repeats on one dataset"
        whose = " over the control's pairs" if len(self.by_dataset) else ""
        sentences = [f"{self.pair_tests} {over}, with Holm's correction{whose}."]
        if self.friedman:
            found, how = self.friedman.in_words(), self.friedman.method
            sentences.insert(0, f"Friedman's test: {found} ({how}). Pairs:")
        if self.stopped and (self.pairs["p_holm"] < ALPHA).any():
            sentences.append("As Friedman's test finds no difference, every pair counts as a tie.")
        if len(contest.complete) > self.datasets:
            sentences.append(
                f"Runs on one table are averaged, so {len(contest.complete)} problems count as "
                f"{counted(self.datasets, 'dataset')}."
            )
        if left_out := [name for name in contest.problems if name not in contest.complete]:
            sentences.append(f"The ranks leave out {listed(left_out)}, which some optimizers lack.")
        if contest.trimmed:
            sentences.append("The ranks use only the repeats that every optimizer has.")
        if len(self.by_dataset) and len(contest.problems) > 1:
            tests = names_of_tests(self.by_dataset, over_repeats=True)
            sentences += [
                f"On each dataset: {tests} over the repeats, with Holm's correction there.",
                by_chance(self.by_dataset["dataset"].nunique()),
            ]
        if len(self.by_dataset) or self.datasets == 1:
            sentences.append(
                "A test over repeats speaks of that dataset only: its repeats and overlapping "
                "splits are no new data."
            )
            if any(scores.batched for scores in contest.problems.values()):
                sentences.append("Repeats that were timed together count as one.")
        return _joined(*sentences, self.note())

    def note(self) -> str:
        sentences = []
        if self.friedman:
            least = rank_tests.least_friedman_p(self.datasets, len(self.ranks))
            if least >= ALPHA:
                sentences.append(
                    f"{self.datasets} datasets are too few for Friedman's test, whose least "
                    f"possible p is {least:.3g}."
                )
        if _hopeless(self.pairs):
            unit = "repeats" if self.datasets == 1 else "datasets"
            tests = self.pair_tests
            sentences.append(f"The {unit} are too few for {tests}: {_why_not(self.pairs, unit)}")
        if len(self.contest.problems) > 1:
            families = dict(iter(self.by_dataset.groupby("dataset", sort=False)))
            if short := [name for name, family in families.items() if _hopeless(family)]:
                where = "each dataset" if len(short) == len(families) else listed(short)
                why = _why_not(families[short[0]], "repeats")
                sentences.append(f"The repeats are too few for the tests on {where}: {why}")
        return _joined(*sentences)

    def _ranking(self) -> str:
        measure = measure_words(self.contest.measure)
        if self.datasets == 1:
            values, where = self.contest.means.iloc[0], ", ".join(map(str, self.contest.complete))
            order = ", ".join(f"{name} ({values[name]:.4g})" for name in self.ranks.index)
            return f"Ranking by mean {measure} on {where}, best first: {order}."
        order = ", ".join(f"{name} ({rank:.2f})" for name, rank in self.ranks.items())
        return f"Ranking by {measure} over {self.datasets} datasets, with mean ranks: {order}."

    def _friedman_finding(self) -> str:
        if self.friedman is None:
            return ""
        found = f"no difference {_AT_LEVEL}" if self.stopped else "that the optimizers differ"
        return f"Friedman's test finds {found} ({self.friedman.in_words()})."

    def _winners(self) -> str:
        if self.stopped:
            return "So no optimizer is shown to be better than another."
        tests, won = f"{self.pair_tests} with Holm's correction", self._won_pairs()
        if _hopeless(self.pairs):
            if self.friedman is None:
                unit = "repeats" if self.datasets == 1 else "datasets"
                return f"No difference is shown: the {unit} are too few to test the ranking."
            tested = set(map(frozenset, self.pairs[["first", "second"]].to_numpy()))
            won = [pair for pair in self._far_in_rank() if frozenset(pair) in tested]
            tests = f"Nemenyi's critical difference of {self.critical_difference:.2f} ranks"
        controls = _in_words(list(self.by_dataset["control"].unique()), "or")
        if not won:
            pairs = f"{controls} and a rival" if controls else "any two"
            return f"No difference is shown between {pairs} ({tests}, {_AT_LEVEL})."
        beaten = {name: [b for a, b in won if a == name] for name in self.ranks.index}
        claims = [
            f"{name} is better than {_in_words(each)}" for name, each in beaten.items() if each
        ]
        if len(claims) > _MOST_WINNERS:
            more = len(claims) - _MOST_WINNERS
            claims[_MOST_WINNERS:] = [f"and wins by {counted(more, 'other optimizer')}"]
        scope = ", on this dataset only" if self.datasets == 1 else ""
        return f"Significant {_AT_LEVEL} by {tests}{scope}: {'; '.join(claims)}."

    def _won_pairs(self) -> list[tuple[str, str]]:
        """The winner and the loser of each pair that its own test decides."""
        decided = self.pairs[["first", "second", "outcome"]].to_numpy()
        return [(a, b) if end == "win" else (b, a) for a, b, end in decided if end != "tie"]

    def _far_in_rank(self) -> list[tuple[str, str]]:
        pairs = [] if self.stopped else itertools.combinations(self.ranks.items(), 2)
        return [(a, b) for (a, low), (b, high) in pairs if high - low > self.critical_difference]


def _hopeless(family: pd.DataFrame) -> bool:
    return bool(family["least_p"].min() * len(family) >= ALPHA)


def _why_not(family: pd.DataFrame, unit: str) -> str:
    def least_p(count: int) -> float:
        if family["paired"].any():
            return rank_tests.least_signed_rank_p(count)
        return rank_tests.least_rank_sum_p(count, count)

    needed = next(count for count in itertools.count(1) if least_p(count) * len(family) < ALPHA)
    return (
        f"no pair could differ {_AT_LEVEL}, since the least possible p is "
        f"{family['least_p'].min():.3g} and Holm's threshold for {counted(len(family), 'pair')} is "
        f"{ALPHA / len(family):.3g}. It takes {needed} {unit}."
    )


def _in_words(names: list[str], link: str = "and") -> str:
    return f" {link} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _joined(*sentences: str) -> str:
    return " ".join(filter(None, sentences))
