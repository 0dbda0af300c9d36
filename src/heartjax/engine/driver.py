"""The one driver: it runs any optimizer's generations over a block of repeats."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from heartjax import devices, threads
from heartjax.engine.chunk import Carried, Chunk, run_chunk, score_first
from heartjax.engine.front import FrontBuilder, Seen
from heartjax.engine.generation import (
    Batch,
    Inputs,
    Program,
    Run,
    advance,
    begin,
    counted,
    over_repeats,
)
from heartjax.engine.objectives import Objective
from heartjax.engine.pacing import is_past, paced
from heartjax.fitness.arrays import Array
from heartjax.fitness.masks import pack
from heartjax.fitness.problem import Problem


class Block(NamedTuple):
    """Repeats that run together. They may belong to several problems of one width."""

    problems: Sequence[Problem]
    owners: np.ndarray  # (repeats,), ascending: each repeat's place in `problems`
    keys: np.ndarray  # (repeats, 2)
    objective: Objective | None  # None where the host must score


class Found(NamedTuple):
    """What a block found, over the free features."""

    choices: np.ndarray  # bool (repeats, features)
    curves: np.ndarray  # (repeats, generations)
    generations: np.ndarray  # (repeats,): how many each ran before it stopped
    front: FrontBuilder


class Limits(NamedTuple):
    chunk: int  # the most generations between two looks at the clock
    deadline: float  # on `time.monotonic`
    report: Callable[[int], None]  # told how many more generations are done


def drive(program: Program, inputs: Inputs, block: Block, limits: Limits) -> Found:
    """Run a block until its generations, its patience or its time are spent."""
    # Each device needs an equal share, so the last repeat is copied to fill up.
    count, steps = len(block.keys), int(inputs.steps)
    filled = np.minimum(np.arange(count + -count % jax.local_device_count()), count - 1)
    block = block._replace(owners=block.owners[filled], keys=block.keys[filled])
    inputs = devices.replicate(inputs)
    stepper = (
        _HostStepper(program, inputs, block, limits.deadline)
        if block.objective is None
        else _DeviceStepper(program, inputs, block)
    )
    runs, first = begin(program, inputs, block.keys, stepper.score, _compiled_step)
    front = FrontBuilder(program.features, len(block.problems))
    front.add(_seen(block.owners, first))
    curves, done = [], 0
    while done < steps:
        threads.stop_if_abandoned()
        runs, (bests, seen) = stepper.step(runs, min(steps - done, limits.chunk))
        front.add(seen)
        curves.append(bests)
        done += bests.shape[1]
        limits.report(bests.shape[1])
        if not np.asarray(runs.running).any() or is_past(limits.deadline):
            break
    limits.report(steps - done)
    stepper.finish()
    generations = np.asarray(runs.generations)[:count].astype(np.int64)
    curve = np.minimum.accumulate(
        np.concatenate(curves, axis=1)[:count, : generations.max()], axis=1
    )
    return Found(np.asarray(runs.state.best.masks)[:count], curve, generations, front)


@devices.compiled
def _on_devices(job: tuple[Callable[..., Any], Any], shared: Any, repeats: Any) -> Any:
    """Run `function(static, shared, repeats)`, with the repeats spread over the devices."""
    function, static = job
    return devices.per_device(functools.partial(function, static))(shared, repeats)


def _compiled_step(job: Any, inputs: Inputs, *arrays: Any) -> Any:
    return _on_devices((_over_repeats, job), inputs, arrays)


def _over_repeats(job: Any, inputs: Inputs, arrays: tuple) -> Any:
    return over_repeats(job, inputs, *arrays)


def _seen(owners: np.ndarray, batch: Batch) -> Seen:
    choices, fitness = map(np.asarray, batch)
    words = pack(choices.reshape(-1, choices.shape[2]))
    return Seen(owners.repeat(fitness.shape[1]), words, fitness.ravel())


class _DeviceStepper:
    """Runs a chunk of generations in one program."""

    def __init__(self, program: Program, inputs: Inputs, block: Block):
        self._program, self._inputs, self._block = program, inputs, block

    def score(self, choices: jax.Array, running: None) -> Array:
        job, block = (score_first, self._program.features), self._block
        fitness, *self._kept = _on_devices(job, block.objective, (choices, block.owners))
        return fitness

    def step(self, runs: Run, most: int) -> tuple[Run, Chunk]:
        shared = (self._inputs, self._block.objective, np.int32(most))
        repeats = (Carried(runs, *self._kept), self._block.owners)
        (runs, *self._kept), chunk = _on_devices((run_chunk, self._program), shared, repeats)
        bests, seen = jax.device_get(chunk)
        return runs, Chunk(bests[:, :most], seen)

    def finish(self) -> None:
        fits = np.bincount(self._block.owners, np.asarray(self._kept[0]))
        for problem, more in zip(self._block.problems, fits, strict=False):
            problem.evaluator.count_fits(int(more))


class _HostStepper:
    """Steps one generation at a time, and scores each batch through the problems' evaluators.

    That serves scikit-learn's estimators. On a CPU it is also faster for a kernel: tiles spread
    over the cores, and all optimizers share one compiled kernel and one memory.
    """

    def __init__(self, program: Program, inputs: Inputs, block: Block, deadline: float):
        self._program, self._inputs, self._block = program, inputs, block
        self._places, self._deadline = np.unique(block.owners).tolist(), deadline

    def score(self, masks: jax.Array, running: jax.Array | None) -> Array:
        choices = np.asarray(masks)
        fitness = np.full(choices.shape[:2], np.inf, np.float32)
        wanted = True if running is None else np.asarray(running)

        def score_problem(place: int) -> None:
            problem, own = self._block.problems[place], wanted & (self._block.owners == place)

            def fill(repeats: np.ndarray, candidates: slice) -> None:
                chosen = choices[repeats, candidates]
                subsets = problem.constraints.expand(chosen.reshape(-1, chosen.shape[2]))
                scores = problem.evaluator.remembered(subsets)
                fitness[repeats, candidates] = scores.reshape(chosen.shape[:2])

            # One generation of scikit-learn's fits may outlast the limit, so it can end part way.
            count, done = choices.shape[1], 0
            for piece in paced(count, 1, count, math.inf if problem.on_kernel else self._deadline):
                fill(own, slice(piece.start, done := piece.stop))
            for at in range(done, count if running is None else 0):  # each repeat needs one subset
                fill(own & np.isinf(fitness).all(axis=1), slice(at, at + 1))

        list(threads.in_threads(score_problem, self._places))
        return fitness

    def step(self, runs: Run, most: int) -> tuple[Run, Chunk]:
        running = np.asarray(runs.running)
        runs, batches = advance(self._program, self._inputs, runs, self.score, _compiled_step)
        choices, fitness = (np.concatenate(each, axis=1) for each in zip(*batches, strict=True))
        bests = np.asarray(runs.state.best.fitness)
        batch = Batch(choices, counted(fitness, bests, running))
        return runs, Chunk(bests[:, None], _seen(self._block.owners, batch))

    def finish(self) -> None:
        """The evaluators have counted their own fits."""
