"""The two ways to step generations: many in one program, or one at a time with the host scoring."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from heartjax import devices, threads
from heartjax.engine.chunk import Carried, Chunk, Trace, run_chunk, score_first
from heartjax.engine.front import Seen
from heartjax.engine.gathering import Gathering
from heartjax.engine.generation import Batch, Run, advance, begin, counted, over_repeats
from heartjax.engine.objectives import Objective
from heartjax.engine.pacing import paced
from heartjax.engine.program import Inputs, Program
from heartjax.fitness.arrays import Array
from heartjax.fitness.function import Function
from heartjax.fitness.masks import pack
from heartjax.fitness.problem import Problem


class Block(NamedTuple):
    """Repeats that run together. They may belong to several problems of one width."""

    problems: Sequence[Problem | Function]
    owners: np.ndarray  # (repeats,), ascending: each repeat's place in `problems`
    keys: np.ndarray  # (repeats, 2)
    objective: Objective | None  # None where the host must score


class _Stepper:
    def __init__(self, program: Program, inputs: Inputs, block: Block):
        self._program, self._inputs, self._block = program, inputs, block

    def begin(self) -> tuple[Run, Seen]:
        runs, batch = begin(self._program, self._inputs, self._block.keys, self._score_first, _step)
        return runs, _seen(batch)

    def finish(self) -> None:
        """Pass on the count of fits, unless the evaluators have counted their own."""

    def _score(self, candidates: jax.Array, wanted: jax.Array | None) -> Array:
        raise NotImplementedError

    def _score_first(self, candidates: jax.Array, wanted: jax.Array | None) -> Array:
        return self._score(candidates, wanted)


class DeviceStepper(_Stepper):
    """Runs a chunk of generations in one program."""

    _kept: list[Any]  # the fits, and the objective's memory

    def step(self, runs: Run, most: int) -> tuple[Run, Chunk]:
        shared, owners = (self._inputs, self._block.objective, np.int32(most)), self._block.owners
        repeats = (Carried(runs, *self._kept), owners, np.arange(len(owners), dtype=np.int32))
        (runs, *self._kept), chunk = _on_devices((run_chunk, self._program), shared, repeats)
        trace, seen = jax.device_get(chunk)
        return runs, Chunk(Trace(*(each[:, :most] for each in trace)), seen)

    def finish(self) -> None:
        fits = np.bincount(self._block.owners, np.asarray(self._kept[0]))
        for problem, more in zip(self._block.problems, fits, strict=False):
            if isinstance(problem, Problem):
                problem.evaluator.count_fits(int(more))

    def _score(self, candidates: jax.Array, wanted: jax.Array | None) -> Array:
        job, block = (score_first, self._program.features), self._block
        fitness, *self._kept = _on_devices(job, block.objective, (candidates, block.owners))
        return fitness


class HostStepper(_Stepper):
    """Steps one generation at a time, and scores each batch from the host.

    That serves scikit-learn's estimators and NumPy's functions. On a CPU it is also faster for a
    kernel: tiles spread over the cores, and all optimizers share one compiled kernel and memory.
    """

    def __init__(
        self,
        program: Program,
        inputs: Inputs,
        block: Block,
        deadline: float,
        gathering: Gathering | None,
    ):
        super().__init__(program, inputs, block)
        self._gathering = gathering
        self._places, self._deadline = np.unique(block.owners).tolist(), deadline

    def _score_first(self, candidates: jax.Array, wanted: jax.Array | None) -> Array:
        """While the first population's kernel compiles, a spare core compiles the next steps."""
        problem = self._block.problems[0]
        on_kernel = isinstance(problem, Problem) and problem.on_kernel
        if self._gathering or not on_kernel or threads.cores() < 2:  # a sweep's threads overlap
            return self._score(candidates, wanted)
        jobs: list[Any] = [functools.partial(self._score, candidates, wanted), self._dry_run]
        fitness, _ = threads.in_threads(operator.call, jobs, in_step=True)
        return fitness

    def _dry_run(self) -> Run:
        def zeros(candidates: jax.Array, wanted: jax.Array | None) -> Array:
            return np.zeros(candidates.shape[:2], np.float32)

        runs, _ = begin(self._program, self._inputs, self._block.keys, zeros, _step)
        return advance(self._program, self._inputs, runs, zeros, _step)[0]

    def step(self, runs: Run, most: int) -> tuple[Run, Chunk]:
        runs, batches = advance(self._program, self._inputs, runs, self._score, _step)
        choices, fitness = (np.concatenate(each, axis=1) for each in zip(*batches, strict=True))
        trace = Trace(*(np.asarray(each)[:, None] for each in Trace.of(runs)))
        return runs, Chunk(trace, _seen(Batch(choices, counted(fitness, trace.bests[:, 0]))))

    def _score(self, candidates: jax.Array, wanted: jax.Array | None) -> Array:
        rows = np.asarray(candidates)
        fitness, count = np.full(rows.shape[:2], np.inf, np.float32), rows.shape[1]
        needed = np.ones(fitness.shape, bool) if wanted is None else np.asarray(wanted)
        if self._gathering:
            fitness[needed] = self._gathered(self._gathering, rows, needed)
            return fitness

        def score_problem(place: int) -> None:
            problem, own = self._block.problems[place], self._block.owners == place

            def fill(repeats: np.ndarray, columns: slice) -> None:
                chosen = repeats[:, None] & needed[:, columns]
                fitness[:, columns][chosen] = _fitness(problem, rows[:, columns][chosen])

            # One generation of scikit-learn's fits may outlast the limit, so it can end part way.
            quick, done = isinstance(problem, Problem) and problem.on_kernel, 0
            for piece in paced(count, 1, count, math.inf if quick else self._deadline):
                fill(own, slice(piece.start, done := piece.stop))
            for at in range(done, count if wanted is None else 0):  # each repeat needs one subset
                fill(own & np.isinf(fitness).all(axis=1), slice(at, at + 1))

        list(threads.in_threads(score_problem, self._places))
        return fitness

    def _gathered(self, gathering: Gathering, rows: np.ndarray, needed: np.ndarray) -> np.ndarray:
        counts = np.bincount(self._block.owners, needed.sum(axis=1)).astype(int)
        pieces = np.split(rows[needed], np.cumsum(counts)[:-1])
        asked = {
            problem: problem.constraints.expand(piece)
            for problem, piece in zip(self._block.problems, pieces, strict=False)
            if isinstance(problem, Problem) and len(piece)
        }
        return np.concatenate([*gathering.fitness(asked).values(), []])


def _fitness(problem: Problem | Function, candidates: np.ndarray) -> np.ndarray:
    if isinstance(problem, Function):
        return problem.fitness(candidates)
    return problem.evaluator.remembered(problem.constraints.expand(candidates))


@devices.compiled
def _on_devices(job: tuple[Callable[..., Any], Any], shared: Any, repeats: Any) -> Any:
    """Run `function(static, shared, repeats)`, with the repeats spread over the devices."""
    function, static = job
    return devices.per_device(functools.partial(function, static))(shared, repeats)


def _step(job: Any, inputs: Inputs, *arrays: Any) -> Any:
    return _on_devices((_over_repeats, job), inputs, arrays)


def _over_repeats(job: Any, inputs: Inputs, arrays: tuple) -> Any:
    return over_repeats(job, inputs, *arrays)


def _seen(batch: Batch) -> Seen:
    choices, fitness = map(np.asarray, batch)
    if not choices.shape[2]:
        return Seen.nothing()
    words = pack(choices.reshape(-1, choices.shape[2]))
    return Seen(np.arange(len(fitness)).repeat(fitness.shape[1]), words, fitness.ravel())
