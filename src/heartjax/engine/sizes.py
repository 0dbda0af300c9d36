"""Search each subset size in its own right.

An optimizer spends its budget near the best size, so what it visits at other sizes may be poor.
Here a size is enumerated if that is cheap. Otherwise its best subset so far meets the best of the
next smaller size plus a feature, the best of the next larger less one, and its own swaps, until
none of these is fitter. Sizes and masks count the free features only.
"""

import contextlib
import math
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

import numpy as np
from scipy.stats import rankdata

from heartjax.engine.exhaustive import piece_limits, subsets_of_size
from heartjax.engine.front import Front
from heartjax.engine.pacing import is_past, paced
from heartjax.engine.result import SearchResult
from heartjax.fitness.memo import Memo
from heartjax.fitness.problem import Problem

_MOST_SIZE = 64
_SHORTLIST = 64  # a move tries at least this many of the most promising features
_FEW_SUBSETS = 256  # and more of them, while it stays within this many subsets
_ENUMERATED_SHARE, _CHOSEN_SHARE = 1 / 2, 1 / 3  # of the allowance, at most
_OPENING_SHARE = 0.8  # of what those leave; the rest finishes the sizes that were begun

Move = Literal["add", "drop", "swap"]
_ORIGINS: dict[Move, int] = {"add": -1, "drop": 1, "swap": 0}  # the size that each starts from


class _Best(NamedTuple):
    fitness: float
    choice: np.ndarray


class _Spent(Exception):
    """The allowance or the time does not cover the next step."""


def search_sizes(
    problem: Problem, result: SearchResult, allowance: int, deadline: float
) -> tuple[Front, int]:
    """Return the sizes that could be searched, and how many subsets that took.

    The front also holds the fittest subset of all, so it is never behind `result`.
    """
    search = _SizeSearch(problem, result, allowance, deadline)
    with contextlib.suppress(_Spent):
        search.run()
    return search.front(), search.used


class _SizeSearch:
    def __init__(self, problem: Problem, result: SearchResult, allowance: int, deadline: float):
        self._problem, self._allowance, self._deadline = problem, allowance, deadline
        free = problem.constraints.free
        self._width, self._largest = len(free), min(problem.constraints.most_free, _MOST_SIZE)
        self._frequencies = result.frequencies[free]
        self._promising = np.arange(self._width)
        self._remembered = Memo(self._score)
        self._enumerated: set[int] = set()
        self._swapped: set[int] = set()  # sizes at which swaps were tried
        self._settled: set[int] = set()  # and those at which, once, none was fitter
        self._tried: set[tuple[Move, bytes]] = set()
        self._best: dict[int, _Best] = {}
        self._offer(result.best_mask[None, free], result.fitness[[result.best_repeat]])
        for mask, fitness in zip(result.front.masks, result.front.fitness, strict=True):
            self._offer(mask[None, free], fitness[None])
        self.used = 0

    def run(self) -> None:
        if self._problem.constraints.always.any():
            self._enumerate(0)
        self._rank_features(self._enumerate(1))
        rest = self._allowance - self.used
        with self._within(_ENUMERATED_SHARE * rest):
            for size in range(2, self._largest + 1):
                self._enumerate(size)

        # The answer comes first. What it loses least by dropping then seeds the smaller sizes.
        if (chosen := self._fittest_size()) <= self._largest:
            with self._within(_CHOSEN_SHARE * rest):
                for size in range(chosen - 1, 1, -1):
                    self._try("drop", size)
                self._settle([chosen])
        with self._within(_OPENING_SHARE * (self._allowance - self.used)):
            self._settle(range(2, self._largest + 1))
        self._settle(sorted(self._swapped))

    def front(self) -> Front:
        sizes = self._enumerated | self._settled | {self._fittest_size()}
        shown = [self._best[size] for size in sorted(sizes & self._best.keys())]
        masks = self._problem.constraints.expand(np.array([best.choice for best in shown]))
        fitness = np.array([best.fitness for best in shown], np.float32)
        return Front(masks, fitness, self._problem.feature_names)

    @contextlib.contextmanager
    def _within(self, subsets: float) -> Iterator[None]:
        """Leave the block once it would score more than that many subsets."""
        whole, self._allowance = self._allowance, min(self._allowance, self.used + int(subsets))
        with contextlib.suppress(_Spent):
            yield
        self._allowance = whole

    def _enumerate(self, size: int) -> np.ndarray:
        """Score every subset of a size, and return their fitness."""
        count, scored = math.comb(self._width, size), []
        self._check(count)
        for choices in subsets_of_size(self._problem, size, self._deadline):
            scored.append(self._score(choices))
            self._offer(choices, scored[-1])
        if sum(map(len, scored)) < count:
            raise _Spent
        self._enumerated.add(size)
        return np.concatenate(scored)

    def _rank_features(self, alone: np.ndarray) -> None:
        """A feature is promising if it does well alone, or if many repeats chose it."""
        by_fitness = rankdata(alone, "ordinal")
        by_choice = rankdata(by_fitness - self._frequencies * self._width**2, "ordinal")
        self._promising = np.argsort(np.minimum(by_fitness, by_choice), kind="stable")

    def _settle(self, sizes: Iterable[int]) -> None:
        """Make moves until none is left, always for the smallest size that has one."""
        steps = [(move, size) for size in sizes for move in _ORIGINS]
        while step := next((each for each in steps if self._is_open(*each)), None):
            self._try(*step)

    def _is_open(self, move: Move, size: int) -> bool:
        """Whether a move might still improve a size."""
        origin = self._best.get(size + _ORIGINS[move])
        if origin is None or size in self._enumerated:
            return False
        return (move, origin.choice.tobytes()) not in self._tried

    def _try(self, move: Move, size: int) -> None:
        if self._is_open(move, size):
            origin = self._best[size + _ORIGINS[move]].choice
            choices = self._neighbours(move, origin)
            if len(choices):
                self._offer(choices, self._remembered(choices))
            self._tried.add((move, origin.tobytes()))
            if move == "swap":
                self._swapped.add(size)
                if not self._is_open(move, size):
                    self._settled.add(size)

    def _neighbours(self, move: Move, origin: np.ndarray) -> np.ndarray:
        choices = origin[None] if move == "add" else _flipped(origin[None], np.flatnonzero(origin))
        if move == "drop":
            return choices
        outside = self._promising[~origin[self._promising]]
        return _flipped(choices, outside[: max(_SHORTLIST, _FEW_SUBSETS // len(choices))])

    def _offer(self, choices: np.ndarray, fitness: np.ndarray) -> None:
        """Keep the fittest of some subsets of one size, if it beats that size's best."""
        leader = _Best(float(fitness.min()), choices[fitness.argmin()].copy())
        size = int(leader.choice.sum())
        if leader.fitness < (self._best[size].fitness if size in self._best else np.inf):
            self._best[size] = leader

    def _fittest_size(self) -> int:
        return min(self._best, key=lambda size: (self._best[size].fitness, size))

    def _check(self, more: int) -> None:
        if self.used + more > self._allowance or is_past(self._deadline):
            raise _Spent

    def _score(self, choices: np.ndarray) -> np.ndarray:
        self._check(len(choices))
        scored = []
        for piece in paced(len(choices), *piece_limits(self._problem), self._deadline):
            scored.append(_fitness(self._problem, choices[piece]))
            self.used += len(piece)
        if sum(map(len, scored)) < len(choices):
            raise _Spent
        return np.concatenate(scored)


def _fitness(problem: Problem, choices: np.ndarray) -> np.ndarray:
    evaluator, masks = problem.evaluator, problem.constraints.expand(choices)
    if evaluator.in_program is None:
        return evaluator.remembered(masks)
    # In a GPU's layout, `evaluator.fitness` would compile again for each length of batch.
    weights = evaluator.weights
    return np.asarray(weights.fitness(evaluator.scores(masks), weights.penalties(masks)))


def _flipped(choices: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Return each mask with each of `places` flipped in turn."""
    flipped = np.repeat(choices, len(places), axis=0)
    flipped[np.arange(len(flipped)), np.tile(places, len(choices))] ^= True
    return flipped
