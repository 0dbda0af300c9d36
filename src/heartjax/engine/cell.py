"""One search of a sweep: run the repeats that it lacks, and score them on the held-out rows."""

import contextlib
import gc
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from heartjax.engine.batch import rescaled
from heartjax.engine.exhaustive import exhaustive
from heartjax.engine.front import Front
from heartjax.engine.planner import Method
from heartjax.engine.repeats import first_repeats, joined
from heartjax.engine.result import SearchResult
from heartjax.engine.search import search_many
from heartjax.engine.spec import SearchSpec
from heartjax.fitness.function import Function
from heartjax.fitness.holdout import Holdout
from heartjax.fitness.problem import Problem, as_problem
from heartjax.hints import Progress

Searchable = Problem | Holdout | Function

# Threads gain nothing on these, and scikit-learn's would upset each other's warning filters.
_QUICK_FITS = threading.Lock()


def problem_of(source: Searchable) -> Problem | Function:
    if isinstance(source, Function):
        return source
    return source.problem if isinstance(source, Holdout) else as_problem(source)


class Splits:
    """A holdout's splits. Each is built once, and its searches share what it remembers."""

    def __init__(self, holdout: Holdout):
        self._holdout, self._lock = holdout, threading.Lock()
        self._built: dict[int, Holdout] = {}

    def __getitem__(self, repeat: int) -> Holdout:
        with self._lock:
            if repeat not in self._built:
                self._built[repeat] = self._holdout.split(repeat)
            return self._built[repeat]

    def release(self) -> None:
        """Free the splits, with their memos and subset tables."""
        if self._built:
            self._built = {}
            gc.collect()  # a problem refers to itself, and big arrays do not prompt the collector


@dataclass(frozen=True)
class Cell:
    """A dataset, by name, and a search, by label. `splits` is None if all repeats share one."""

    dataset: str
    source: Searchable
    splits: Splits | None
    label: str
    spec: SearchSpec
    method: Method

    @property
    def runs_alone(self) -> bool:
        """Under a time limit, searches that ran side by side would each get half of the machine.

        A function on the host may keep state between calls, so threads must not share it.
        """
        on_host = isinstance(self.source, Function) and not self.source.on_device
        return on_host or self.spec.time_limit is not None

    @property
    def gathers(self) -> bool:
        """Whether it gains by having its subsets scored along with those of the splits' others."""
        problem = problem_of(self.source)
        if not self.splits or not isinstance(problem, Problem) or self.runs_alone:
            return False
        return self.method == "direct" and problem.on_kernel and not problem.evaluator.in_program

    def completed(
        self,
        saved: SearchResult | None,
        save: Callable[[SearchResult], None] | None,
        progress: Progress,
    ) -> SearchResult:
        """Return the result, going on from the saved repeats. `save` gets each step's outcome."""
        result = saved and self._with_optimum(replace(saved, dataset=self.dataset))
        if save and result and saved and _certified(result) > _certified(saved):
            save(result)
        done, wanted = len(result.fitness) if result else 0, self.spec.repeats
        enumerates_once = self.method == "exact" and not self.splits  # for all repeats
        if enumerates_once and done < wanted:
            result, done = None, 0
        for numbers in self._steps(done, stepwise=save is not None):
            report = rescaled(progress, numbers.start / wanted, len(numbers) / wanted)
            parts = [*([result] if result else []), *self._run(numbers, report)]
            result = joined(parts, self._free) if len(parts) > 1 or self.splits else parts[0]
            if save:
                save(result)
        assert result
        first = first_repeats(result, wanted, self._free)
        return replace(first, front=result.front) if enumerates_once else first

    @property
    def _free(self) -> np.ndarray | None:
        problem = problem_of(self.source)
        return None if self.splits or isinstance(problem, Function) else problem.constraints.free

    def _steps(self, done: int, stepwise: bool) -> Iterator[range]:
        """scikit-learn gains nothing from splits that run together, so each is saved apart."""
        slow = self.splits and not as_problem(problem_of(self.source)).on_kernel
        size = 1 if slow and stepwise and self.spec.time_limit is None else self.spec.repeats
        for start in range(done, self.spec.repeats, size):
            yield range(start, min(start + size, self.spec.repeats))

    def _run(self, numbers: range, progress: Progress) -> list[SearchResult]:
        spec, table = self.spec, None if self.method == "exact" else self.method == "table"
        if spec.time_limit is not None:  # added repeats get their share of it
            spec = replace(spec, time_limit=spec.time_limit * (len(numbers) / spec.repeats))
        sources: Sequence[Searchable] = (
            [self.splits[number] for number in numbers] if self.splits else [self.source]
        )
        spec = replace(spec, repeats=len(numbers) // len(sources))
        firsts = list(numbers[:: spec.repeats])
        found = search_many([problem_of(each) for each in sources], spec, table, progress, firsts)
        return [self._reported(*each) for each in zip(found, sources, firsts, strict=True)]

    def _reported(self, result: SearchResult, source: Searchable, first: int) -> SearchResult:
        result = replace(
            result, dataset=self.dataset, optimizer=self.label, base_table=self.source.table_key
        )
        if not isinstance(source, Holdout):
            return result
        with _QUICK_FITS if source.problem.on_kernel else contextlib.nullcontext():
            scores, measures = source.measure(result.masks)
        result = replace(result, test_scores=scores, test_measures=measures)
        if not self.splits:
            return result
        return replace(
            result,
            front=Front(result.masks, result.fitness, result.feature_names),
            optimum=None,
            optima=np.array([np.nan if result.optimum is None else result.optimum]),
            offered=np.ones_like(result.masks),
            splits=np.array([f"r{first}-{source.test_key[:8]}"]),
        )

    def _with_optimum(self, saved: SearchResult) -> SearchResult:
        """Give repeats that ran without the subset table the optimum, now that it pays."""
        if self.method != "table" or self.spec.time_limit is not None:
            return saved
        if not self.splits or saved.optima is None:
            if saved.optimum is not None:
                return saved
            problem = as_problem(problem_of(self.source))
            return replace(saved, optimum=_least(problem, saved, slice(None)))
        optima = saved.optima.copy()
        for repeat in np.flatnonzero(np.isnan(optima[: self.spec.repeats])).tolist():
            optima[repeat] = _least(self.splits[repeat].problem, saved, slice(repeat, repeat + 1))
        return replace(saved, optima=optima)


def _certified(result: SearchResult) -> int:
    return 0 if result.regret is None else int(np.sum(~np.isnan(result.regret)))


def _least(problem: Problem, saved: SearchResult, repeats: slice) -> float:
    """Another release of JAX may round the same subset's fitness in its last digit."""
    masks = saved.masks[repeats]
    if saved.feature_names != problem.feature_names:
        masks = masks[:, [saved.feature_names.index(name) for name in problem.feature_names]]
    optimum = exhaustive(problem).fitness
    hits = problem.evaluator.fitness(masks) == optimum
    return float(saved.fitness[repeats][hits].min()) if hits.any() else optimum
