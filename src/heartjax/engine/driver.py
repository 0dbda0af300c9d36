"""The one driver: it runs any optimizer's generations over a block of repeats."""

import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from heartjax import devices
from heartjax.engine.exhaustive import table_leaders
from heartjax.engine.front import FrontBuilder
from heartjax.engine.generation import Run, Settings, Shape, advance, begin, over_repeats
from heartjax.fitness.kernel import take_rows
from heartjax.fitness.problem import Problem

_CHUNK = 50  # generations between two looks at the clock and the progress bar


class Block(NamedTuple):
    """Repeats that run together. They may belong to several problems of one width."""

    problems: Sequence[Problem]
    owners: np.ndarray  # (repeats,): each repeat's place in `problems`
    keys: np.ndarray  # (repeats, 2)
    tables: Any  # `joined_tables(problems)`, or None to score directly


class Record(NamedTuple):
    """What a block found, over the free features."""

    choices: np.ndarray  # bool (repeats, features)
    curves: np.ndarray  # (repeats, generations)
    generations: np.ndarray  # (repeats,): how many each ran before it stopped
    fronts: list[FrontBuilder]  # one per problem


class Limits(NamedTuple):
    deadline: float  # on `time.monotonic`
    report: Callable[[int], None]  # told how many more generations are done


def drive(shape: Shape, settings: Settings, block: Block, limits: Limits) -> Record:
    """Run a block until its generations, its patience or its time are spent."""
    # Each device needs an equal share, so the last repeat is copied to fill up.
    count = len(block.keys)
    filled = np.minimum(np.arange(count + -count % jax.local_device_count()), count - 1)
    block = block._replace(owners=block.owners[filled], keys=block.keys[filled])
    stepper = (_DirectStepper if block.tables is None else _TableStepper)(shape, settings, block)
    curves, done, steps = [], 0, int(settings.steps)
    generations = np.zeros(len(filled), np.int64)
    while done < steps:
        devices.stop_if_abandoned()
        bests, ran = stepper.step(steps - done)
        curves.append(bests)
        generations += ran.sum(axis=0)
        done += len(bests)
        limits.report(len(bests))
        if not ran[-1].any() or time.monotonic() > limits.deadline:
            break
    limits.report(steps - done)
    choices = np.asarray(stepper.runs.state.best.masks)[:count]
    curve = np.concatenate(curves).T[:count, : generations.max()]
    return Record(choices, curve, generations[:count], stepper.fronts())


def _counts(fitness: Any, bests: Any, running: Any) -> Any:
    """A candidate better than the best was never needed (a hawk's spare dive), so is not seen."""
    return running[:, None] & (fitness >= bests[:, None])


@devices.compiled
def _compiled_step(job: Any, settings: Settings, *arrays: Any) -> Any:
    return devices.per_device(lambda shared, share: over_repeats(job, shared, *share))(
        settings, arrays
    )


class _DirectStepper:
    """Scores each batch on the host's side, where repeated subsets can be left out."""

    def __init__(self, shape: Shape, settings: Settings, block: Block):
        self._shape, self._settings, self._block = shape, devices.replicate(settings), block
        self._places = np.unique(block.owners).tolist()
        self._fronts = [FrontBuilder(shape.features) for _ in block.problems]
        self.runs, first = begin(shape, self._settings, block.keys, self._score, _compiled_step)
        self._note(first.masks, first.fitness)

    def step(self, most: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the best fitness and who ran, `(generations, repeats)`, for one generation."""
        running = np.asarray(self.runs.running)
        self.runs, batches = advance(
            self._shape, self._settings, self.runs, self._score, _compiled_step
        )
        bests = np.asarray(self.runs.state.best.fitness)
        for batch in batches:
            counts = _counts(batch.fitness, bests, running)
            self._note(batch.masks, np.where(counts, batch.fitness, np.inf))
        return bests[None], running[None]

    def fronts(self) -> list[FrontBuilder]:
        return self._fronts

    def _score(self, masks: jax.Array, running: Any) -> np.ndarray:
        choices = np.asarray(masks)
        fitness = np.full(choices.shape[:2], np.inf, np.float32)
        running = True if running is None else np.asarray(running)

        def score_problem(place: int) -> None:
            problem, own = self._block.problems[place], running & (self._block.owners == place)
            subsets = problem.constraints.expand(choices[own].reshape(-1, choices.shape[2]))
            fitness[own] = problem.remembered_fitness(subsets).reshape(-1, choices.shape[1])

        list(devices.in_threads(score_problem, self._places))
        return fitness

    def _note(self, masks: jax.Array, fitness: np.ndarray) -> None:
        choices = np.asarray(masks)
        for place in self._places:
            front, own = self._fronts[place], self._block.owners == place
            front.add(choices[own].reshape(-1, choices.shape[2]), fitness[own].ravel())


class _TableStepper:
    """Scans chunks of generations on the device, looking each fitness up."""

    def __init__(self, shape: Shape, settings: Settings, block: Block):
        self._shape, self._settings = shape, settings
        self._tables = [np.asarray(problem.table) for problem in block.problems]
        self._joined = block.tables
        self._offsets = (block.owners << shape.features).astype(np.int32)
        self._seen = np.zeros(
            (len(self._tables) << shape.features) + 1, bool
        )  # the last entry takes what does not count
        self.runs, first = _begin_on_table(
            shape, (settings, self._joined), (block.keys, self._offsets)
        )
        self._seen[np.asarray(first)] = True

    def step(self, most: int) -> tuple[np.ndarray, np.ndarray]:
        count = min(most, _CHUNK)
        shared = (self._settings, self._joined, np.int32(count))
        self.runs, history = _scan_on_table(self._shape, shared, (self.runs, self._offsets))
        bests, ran, entries = (np.asarray(each)[:, :count] for each in history)
        self._seen[entries] = True
        return bests.T, ran.T

    def fronts(self) -> list[FrontBuilder]:
        fronts = [FrontBuilder(self._shape.features) for _ in self._tables]
        seen = self._seen[:-1].reshape(len(fronts), -1)
        for place in np.unique(self._offsets >> self._shape.features):
            fronts[place].add(*table_leaders(self._tables[place], np.flatnonzero(seen[place])))
        return fronts


def _entries(masks: jax.Array, offsets: jax.Array) -> jax.Array:
    values = 1 << jnp.arange(masks.shape[2], dtype=jnp.int32)[None, None]
    return jnp.where(masks, values, 0).sum(2, dtype=jnp.int32) + offsets[:, None]


def _look_up(table: jax.Array, offsets: jax.Array) -> Callable[[jax.Array, Any], jax.Array]:
    return lambda masks, _: take_rows(table, _entries(masks, offsets))


@devices.compiled
def _begin_on_table(shape: Shape, shared: Any, share: Any) -> Any:
    def run(shared: Any, share: Any) -> tuple[Run, jax.Array]:
        (settings, table), (keys, offsets) = shared, share
        runs, first = begin(shape, settings, keys, _look_up(table, offsets), over_repeats)
        return runs, _entries(first.masks, offsets)

    return devices.per_device(run)(shared, share)


@devices.compiled
def _scan_on_table(shape: Shape, shared: Any, share: Any) -> Any:
    def run(shared: Any, share: Any) -> Any:
        (settings, table, count), (runs, offsets) = shared, share

        def generation(before: Run) -> tuple[Run, tuple]:
            after, batches = advance(
                shape, settings, before, _look_up(table, offsets), over_repeats
            )
            bests = after.state.best.fitness
            entries = [
                jnp.where(_counts(fitness, bests, before.running), _entries(masks, offsets), -1)
                for masks, fitness in batches
            ]
            return after, (bests, before.running, jnp.concatenate(entries, axis=1))

        # A `scan` whose length is data, so that another number of iterations compiles nothing.
        def record(at: jax.Array, carried: tuple[Run, tuple]) -> tuple[Run, tuple]:
            after, outputs = generation(carried[0])
            pairs = zip(carried[1], outputs, strict=True)
            return after, tuple(lax.dynamic_update_index_in_dim(*pair, at, 1) for pair in pairs)

        repeats, size = runs.state.population.fitness.shape
        candidates = size * sum(phase.batches for phase in settings.optimizer.phases())
        history = (
            jnp.zeros((repeats, _CHUNK), jnp.float32),
            jnp.zeros((repeats, _CHUNK), bool),
            jnp.zeros((repeats, _CHUNK, candidates), jnp.int32),
        )
        return lax.fori_loop(jnp.int32(0), count, record, (runs, history))

    return devices.per_device(run)(shared, share)
