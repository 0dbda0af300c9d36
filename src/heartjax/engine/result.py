"""What a search returns."""

import html
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from heartjax.data.words import counted
from heartjax.digits import as_text, number, percent
from heartjax.engine.front import Front, selected_names
from heartjax.engine.pareto import ParetoFronts
from heartjax.errors import InputError


def stability(masks: np.ndarray) -> float:
    """Nogueira's stability of `(repeats, features)` masks: 1 if all agree, near 0 if by chance.

    It is NaN for a single mask, and where every mask holds every feature or none.
    """
    count, shares = len(masks), np.mean(masks, axis=0)
    chance = shares.mean() * (1 - shares.mean())
    if count < 2 or chance == 0:
        return np.nan
    return float(1 - count / (count - 1) * np.mean(shares * (1 - shares)) / chance)


@dataclass(frozen=True, eq=False)
class SearchResult:
    """The outcome of each repeat of one optimizer on one problem.

    Attributes:
        dataset: The problem's name.
        optimizer: The optimizer's name.
        population: Its population.
        metric: The metric behind the fitness.
        masks: bool (repeats, features): each repeat's best subset.
        fitness: (repeats,): their fitness. It is optimistic, so no estimate for new rows.
        curves: (repeats, iterations): the best fitness after each iteration.
        evaluations: (repeats,): subsets submitted, repeated ones included.
        spent: (iterations,): subsets submitted by the end of each iteration.
        front: The best subset visited at each size, over all repeats. A search spends little on
            sizes far from its best, so better subsets of those sizes may exist. With `splits`,
            it has only the repeats' best subsets, each with its fitness on its own split.
        optimum: The certified least fitness, where the search ran on the subset table. With
            `splits` it is None: see `optima`.
        test_scores: (repeats,): the metric on held-out rows, where there were any.
        base_table: Equal for the results of problems made from one table; None if unknown.
        positions: (repeats, dimensions): each repeat's best point of a `Function`. Its `masks` then
            have no features, and its `front` is empty.
        seconds: (repeats,): each repeat's share of the search's time, apart from compilation.
        diversity: (repeats, iterations): how far the individuals stand from their mean after each
            iteration, in an average bit, or in an average coordinate as a share of its range.
        pareto: Each repeat's own front of loss against size.
        settings: The optimizer's own `name`, its `transfer` and its settings.
        test_measures: (repeats,) by name: accuracy, f1, sensitivity, specificity and auc on the
            held-out rows, as far as the label allows.
        splits: (repeats,): names each repeat's split, where each has its own. Runs with equal names
            saw the same rows.
        optima: (repeats,): with `splits`, each one's certified least fitness; NaN if unknown.
        offered: bool (repeats, features): with `splits`, the features that each one had. A level
            of a `one_hot` column is a feature only where the training rows hold it.
    """

    dataset: str
    optimizer: str
    population: int
    metric: str
    masks: np.ndarray
    fitness: np.ndarray
    curves: np.ndarray
    evaluations: np.ndarray
    spent: np.ndarray
    front: Front
    optimum: float | None = None
    test_scores: np.ndarray | None = None
    base_table: str | None = None
    positions: np.ndarray | None = None
    seconds: np.ndarray | None = None
    diversity: np.ndarray | None = None
    pareto: ParetoFronts | None = None
    settings: dict[str, object] = field(default_factory=dict)
    test_measures: dict[str, np.ndarray] = field(default_factory=dict)
    splits: np.ndarray | None = None
    optima: np.ndarray | None = None
    offered: np.ndarray | None = None

    @property
    def feature_names(self) -> list[str]:
        return self.front.feature_names

    @property
    def best_repeat(self) -> int:
        """The fittest repeat; among equals, the first with the fewest features.

        With `splits`, that is largely the repeat with the easiest split.
        """
        return int(np.lexsort((self.masks.sum(axis=1), self.fitness))[0])

    @property
    def best_mask(self) -> np.ndarray:
        return self.masks[self.best_repeat]

    @property
    def selected(self) -> list[str]:
        """The names in the best subset."""
        return [self.feature_names[at] for at in np.flatnonzero(self.best_mask)]

    @property
    def regret(self) -> np.ndarray | None:
        """How far each repeat ended from its optimum, if that is known."""
        return None if self._least is None else self.fitness - self._least

    @property
    def hit_rate(self) -> float | None:
        """The share of repeats that reached their optimum, among those where it is known."""
        regret = self.regret
        return None if regret is None else float(np.mean(regret[~np.isnan(regret)] <= self._near))

    @property
    def evaluations_to_optimum(self) -> np.ndarray | None:
        """Subsets submitted by the end of the iteration that reached it; NaN for a miss."""
        if self._least is None:
            return None
        hits = self.curves - self._least[:, None] <= self._near
        # A repeat may end within an iteration, or enumerate fewer subsets than another.
        reached = np.minimum(self.spent[hits.argmax(axis=1)], self.evaluations)
        return np.where(hits[:, -1], reached, np.nan)

    @property
    def _near(self) -> float:
        """The most regret that counts as a hit: for a function, what the CEC suites allow."""
        return 0.0 if self.positions is None else 1e-8

    @property
    def _least(self) -> np.ndarray | None:
        """(repeats,): each one's optimum, in the precision of the fitness."""
        known = self.optima if self.optimum is None else np.full(len(self.fitness), self.optimum)
        return None if known is None or np.isnan(known).all() else known.astype(self.fitness.dtype)

    @property
    def frequencies(self) -> np.ndarray:
        """(features,): the share of repeats that chose each feature."""
        return self.masks.mean(axis=0)

    @property
    def stability(self) -> float:
        return stability(self.masks)

    @property
    def hypervolumes(self) -> np.ndarray | None:
        """(repeats,): the share of the square of loss and size that each repeat's front beats."""
        features = None if self.offered is None else self.offered.sum(axis=1)
        return self.pareto.hypervolumes(len(self.fitness), features) if self.pareto else None

    def pareto_frame(self) -> pd.DataFrame:
        """Return each repeat's Pareto front: `repeat`, `n_selected`, `loss` and `selected`."""
        if self.pareto is None:
            raise InputError(
                "There are no Pareto fronts: this is a Function's result, or was saved by 0.1.0."
            )
        return self.pareto.to_frame(self.feature_names)

    def to_frame(self, timed: bool | None = None) -> pd.DataFrame:
        """Return a row per repeat.

        `timed` adds `seconds`, which no rerun repeats: by default, where repeats have own splits.
        """
        subsets = self.positions is None
        timed = self.splits is not None if timed is None else timed
        selected = [selected_names(mask, self.feature_names) for mask in self.masks]
        columns = {
            "dataset": self.dataset,
            "optimizer": self.optimizer,
            "population": self.population,
            "repeat": np.arange(len(self.masks)),
            "fitness": self.fitness.astype(np.float64),
            "n_selected": self.masks.sum(axis=1) if subsets else None,
            "selected": selected if subsets else None,
            "test_score": self.test_scores,
            "evaluations": self.evaluations,
            "regret": None if self.regret is None else self.regret.astype(np.float64),
            "evaluations_to_optimum": self.evaluations_to_optimum,
            **{f"test_{name}": each for name, each in self.test_measures.items()},
            "hypervolume": self.hypervolumes,
            "seconds": self.seconds if timed else None,
            "split": self.splits,
        }
        return pd.DataFrame({name: each for name, each in columns.items() if each is not None})

    def __repr__(self) -> str:
        hits = "" if self.hit_rate is None else f", {percent(self.hit_rate)} at the optimum"
        subset = f" with {'; '.join(self.selected)}" if self.positions is None else ""
        return (
            f"{self.optimizer}, {counted(len(self.masks), 'repeat')}{hits}: best fitness "
            f"{number(self.fitness.min())}{subset}"
        )

    def _repr_html_(self) -> str:
        table = as_text(self.to_frame().iloc[:, 3:]).to_html(index=False, max_rows=20)
        return f"<p><strong>{html.escape(repr(self))}</strong></p>{table}"


def runs_frame(results: Sequence[SearchResult], timed: bool | None = None) -> pd.DataFrame:
    """Return a row per repeat. If datasets share a table, `base_table` names the first of them."""
    runs = pd.concat([result.to_frame(timed) for result in results], ignore_index=True)
    firsts: dict[str, str] = {}
    tables = {
        each.dataset: firsts.setdefault(each.base_table, each.dataset)
        for each in results
        if each.base_table
    }
    if len(set(tables.values())) < len(tables):
        runs["base_table"] = runs["dataset"].map(tables).fillna(runs["dataset"])
    return runs
