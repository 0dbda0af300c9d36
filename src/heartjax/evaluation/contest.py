"""Lay out one measure of a sweep's runs for the tests: who meets whom, and on which runs."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from heartjax.engine.result import runs_frame
from heartjax.engine.sweep import Sweep
from heartjax.errors import InputError, unknown
from heartjax.evaluation import rank_tests


class NothingToCompare(InputError):
    """No dataset has a measure for all of two or more contenders."""


def contenders(runs: pd.DataFrame) -> pd.Series:
    """Name each row's optimizer, with its population where those differ."""
    if "population" not in runs or runs["population"].nunique() == 1:
        return runs["optimizer"].astype(str)
    return runs["optimizer"].astype(str) + " " + runs["population"].astype(str)


def higher_wins(measure: str) -> bool:
    return measure.startswith("test_") or measure == "hypervolume"


def named_runs(results: Sweep | pd.DataFrame) -> pd.DataFrame:
    """Return a row per run, with its time and its `contender`."""
    runs = runs_frame(results.results, timed=True) if isinstance(results, Sweep) else results
    if not isinstance(runs, pd.DataFrame) or not {"dataset", "optimizer"} <= set(runs.columns):
        raise InputError("Give a sweep, or a frame with the columns dataset and optimizer.")
    return runs.assign(contender=contenders(runs)).reset_index(drop=True)


def matchups(runs: pd.DataFrame, control: str) -> dict[str, str]:
    """Map each rival to the contender of the control that it meets.

    An optimizer that ran in variants, such as populations or transfer functions, meets each
    rival in that rival's variant, and otherwise in its first.
    """
    optimizers = dict(zip(runs["contender"], runs["optimizer"].astype(str), strict=True))
    controls = _called(str(control), optimizers)
    rivals = [name for name in optimizers if name not in controls] or controls[1:]
    variants = {name: name[len(str(control)) :] for name in controls if name not in rivals}
    return {
        rival: max(variants, key=lambda name: len(variants[name]) * rival.endswith(variants[name]))
        for rival in rivals
    }


def _called(control: str, optimizers: dict[str, str]) -> list[str]:
    """Find the contenders that `control` names: as it is written, or else in any case."""
    for spelled in (str, str.lower):
        wanted = spelled(control)
        others = [name for name in optimizers if not spelled(name).startswith(wanted)]
        endings = {name: name[len(control) :] for name in optimizers if name not in others}
        whole = [name for name, ending in endings.items() if not ending]
        populations = [name for name in endings if spelled(optimizers[name]) == wanted]
        # An ending such as "-v2" is a variant only if a rival has it too.
        variants = [
            name
            for name, ending in endings.items()
            if ending.startswith((" ", "-")) and any(each.endswith(ending) for each in others)
        ]
        found = whole or populations or variants
        if len({name[: len(control)] for name in found}) == 1:
            return found
    raise unknown("control", control, optimizers)


class Duel(NamedTuple):
    difference: float  # of the means, first minus second
    paired: bool
    test: rank_tests.PairTest


@dataclass(frozen=True, eq=False)
class Scores:
    """A column per contender, with NaN where it has no value.

    Attributes:
        columns: (rows,) by contender.
        matched: Whether the values in a row belong together, as those of one split do.
        batched: Whether a contender's equal values are one measurement, as a batch's times are.
    """

    columns: dict[str, np.ndarray]
    matched: bool
    batched: bool = False

    @classmethod
    def of(cls, runs: pd.DataFrame, measure: str) -> Self:
        """Lay out one problem's runs, a row per split if they have several."""
        names, values = runs["contender"], runs[measure].to_numpy(float)
        batched = measure == "seconds" and runs.duplicated(["contender", measure]).any()
        splits = runs.get("split")
        matched = splits is not None and splits.notna().all() and splits.nunique() > 1
        codes = pd.factorize(splits)[0] if matched else np.zeros(len(runs), int)
        # A split that comes up again gets another row.
        turns = runs.groupby([names, codes]).cumcount().to_numpy()
        keys, rows = np.unique(turns * len(runs) + codes, return_inverse=True)
        places, labels = pd.factorize(names)
        grid = np.full((len(labels), len(keys)), np.nan)
        grid[places, rows] = values
        return cls(dict(zip(labels, grid, strict=True)), bool(matched), bool(batched))

    def has(self, *names: str) -> bool:
        return all(name in self.columns and len(self.own(name)) for name in names)

    def own(self, name: str) -> np.ndarray:
        return self.columns[name][~np.isnan(self.columns[name])]

    def shared(self, *names: str) -> np.ndarray | None:
        """(names, rows): the rows that all have, unless those are under half of the fewest."""
        grid = np.array([self.columns[name] for name in names])
        known = ~np.isnan(grid)
        whole = known.all(axis=0)
        enough = self.matched and 2 * whole.sum() >= known.sum(axis=1).min()
        return grid[:, whole] if enough else None

    def balanced(self, *names: str) -> np.ndarray:
        """(names, rows): as many values of each. Means of fewer skewed values tend to be lower."""
        if (shared := self.shared(*names)) is not None:
            return shared
        fewest = min(len(self.own(name)) for name in names)
        return np.array([self.own(name)[:fewest] for name in names])

    def duel(self, first: str, second: str) -> Duel:
        shared = None if self.batched else self.shared(first, second)
        samples = [self.own(first), self.own(second)] if shared is None else list(shared)
        difference = float(rank_tests.differences(*map(mean, samples)))
        if self.batched:
            samples = [np.unique(each) for each in samples]
        test = rank_tests.rank_sum if shared is None else rank_tests.signed_rank
        return Duel(difference, shared is not None, test(*samples))


def mean(values: np.ndarray | list[np.ndarray]) -> np.ndarray:
    """Average over the first axis, alike in any order. Opposite infinities give NaN."""
    with np.errstate(invalid="ignore"):
        return np.sort(values, axis=0).mean(axis=0)


@dataclass(frozen=True, eq=False)
class Contest:
    """One measure of all runs.

    Attributes:
        measure: Its name.
        entrants: The runs that have it.
        problems: Each problem's runs, by its `dataset`.
        complete: The problems that every contender ran on.
        means: A row per table behind those, and a column per contender.
        overall: What pairs are tested on: those means, or the repeats of the only table.
        trimmed: Whether the means leave out repeats that only some contenders have.
    """

    measure: str
    entrants: pd.DataFrame
    problems: dict[str, Scores]
    complete: list[str]
    means: pd.DataFrame
    overall: Scores
    trimmed: bool

    @property
    def sign(self) -> int:
        return 1 if higher_wins(self.measure) else -1

    @classmethod
    def of(cls, results: Sweep | pd.DataFrame, measure: str) -> Self:
        runs = _measured(named_runs(results), measure)
        names = list(runs["contender"].unique())
        in_order = runs.sort_values("repeat", kind="stable") if "repeat" in runs else runs
        own = dict(iter(in_order.groupby("dataset", sort=False, observed=True)))
        problems = {name: Scores.of(own[name], measure) for name in runs["dataset"].unique()}
        balanced = {
            name: scores.balanced(*names) for name, scores in problems.items() if scores.has(*names)
        }
        complete = [name for name, grid in balanced.items() if not np.isnan(mean(grid.T)).any()]
        if len(names) < 2 or not complete:
            raise NothingToCompare(
                "Nothing to compare. Run two or more optimizers on the same datasets."
            )
        tables: dict[object, list[str]] = {}
        for name in complete:
            table = own[name].iloc[0].get("base_table")
            tables.setdefault(name if pd.isna(table) else table, []).append(name)

        if len(tables) == 1:
            overall = _averaged([problems[name] for name in complete], names)
            rows, trimmed = [np.array([mean(overall.own(name)) for name in names])], False
        else:
            rows = [mean([mean(balanced[name].T) for name in each]) for each in tables.values()]
            overall = Scores(dict(zip(names, np.transpose(rows), strict=True)), matched=True)
            trimmed = any(balanced[name].size < len(own[name]) for name in complete)
        means = pd.DataFrame(rows, list(tables), pd.Index(names, name="contender"))
        return cls(measure, runs, problems, complete, means, overall, trimmed)


def _measured(runs: pd.DataFrame, measure: str) -> pd.DataFrame:
    numeric = runs.select_dtypes("number").columns
    if measure not in numeric:
        raise unknown("measure", measure, numeric)
    if measure == "evaluations_to_optimum" and "regret" in runs:
        # Leaving out the misses would favour an optimizer that seldom gets there.
        runs = runs.assign(**{measure: runs[measure].mask(runs["regret"] > 0, np.inf)})
    return runs.dropna(subset=measure)


def _averaged(problems: list[Scores], names: list[str]) -> Scores:
    """Average each repeat over one table's problems, whose runs may share random numbers."""
    if len(problems) == 1:
        return problems[0]
    grids = [each.balanced(*names) for each in problems]
    fewest = min(grid.shape[1] for grid in grids)
    columns = mean([grid[:, :fewest] for grid in grids])
    matched = all(each.shared(*names) is not None for each in problems)
    batched = any(each.batched for each in problems)
    return Scores(dict(zip(names, columns, strict=True)), matched, batched)
