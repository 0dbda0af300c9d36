"""One generation of many repeats, as pure functions.

`begin` and `advance` take a `score` function and a `call` wrapper. `chunk.py` traces them whole
into one program. Where the host scores, it does so between the compiled steps.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from heartjax.fitness.arrays import Array, library_of
from heartjax.layout import Layout
from heartjax.optimizers.base import Optimizer, Population, State
from heartjax.optimizers.draws import Draws
from heartjax.optimizers.transfer import Transfer, keep_at_most


class Shape(NamedTuple):
    """What decides the program. Everything else is data."""

    transfer: Transfer
    population: int
    features: int
    limited: bool  # whether `Settings.most_features` binds
    layout: Layout
    phase: int = 0


class Settings(NamedTuple):
    optimizer: Optimizer
    steps: Array
    patience: Array
    most_features: Array


class Run(NamedTuple):
    """One repeat. A stopped repeat keeps moving with the rest, but its record is frozen."""

    state: State
    key: jax.Array
    stale: jax.Array  # generations since the best improved
    running: jax.Array
    generations: jax.Array  # how many it ran


class Batch(NamedTuple):
    """The scored candidates of one phase, `(repeats, candidates, ...)`."""

    masks: Array
    fitness: Array


Score = Callable[[jax.Array, Any], Any]  # masks, and which repeats still run -> fitness
Call = Callable[..., Any]  # applies a step to all repeats: `over_repeats`, or that compiled


def over_repeats(job: tuple[Callable[..., Any], Shape], settings: Settings, *arrays: Any) -> Any:
    step, shape = job
    return jax.vmap(lambda *each: step(shape, settings, *each))(*arrays)


def begin(
    shape: Shape, settings: Settings, keys: Array, score: Score, call: Call
) -> tuple[Run, Batch]:
    """Draw and score the first population of each repeat."""
    positions, masks = call((_first_candidates, shape), settings, keys)
    fitness = score(masks, None)
    runs = call((_first_run, shape), settings, keys, Population(positions, masks, fitness))
    return runs, Batch(masks, fitness)


def advance(
    shape: Shape, settings: Settings, runs: Run, score: Score, call: Call
) -> tuple[Run, list[Batch]]:
    """Run one generation of each repeat."""
    batches = []
    for phase in range(len(settings.optimizer.phases())):
        shape = shape._replace(phase=phase)
        memory, positions, masks = call((_propose, shape), settings, runs)
        fitness = score(masks, runs.running)
        runs = runs._replace(state=runs.state._replace(memory=memory))
        runs = call((_accept, shape), settings, runs, Population(positions, masks, fitness))
        batches.append(Batch(masks, fitness))
    return runs, batches


def counted(fitness: Array, bests: Array, running: Array) -> Array:
    """Return the candidates' fitness, or infinity for those that the front must not see.

    A candidate better than its repeat's best was never needed, as with a hawk's spare dive.
    """
    counts = running[:, None] & (fitness >= bests[:, None])
    return library_of(fitness).where(counts, fitness, float("inf"))


def _first_candidates(shape: Shape, settings: Settings, key: jax.Array) -> tuple[jax.Array, ...]:
    draws, size = Draws(key), (shape.population, shape.features)
    proposals = settings.optimizer.start(shape.transfer.space, size, draws)
    positions, masks = _encode(shape, settings, proposals, None, draws)
    # A repeat must have a subset to return, even if it never draws another.
    forced = jnp.zeros_like(masks).at[0, 0].set(~masks.any())
    return jnp.where(forced, shape.transfer.space.high, positions), masks | forced


def _first_run(shape: Shape, settings: Settings, key: jax.Array, population: Population) -> Run:
    state = State(
        population,
        population.take(jnp.argmin(population.fitness)),
        settings.optimizer.remember(population),
        jax.tree.map(jnp.asarray, shape.transfer.space),
        jnp.int32(0),
        jnp.asarray(settings.steps),
    )
    # Weak types would differ after the first generation, and compile each step twice.
    state = jax.tree.map(lambda leaf: jnp.asarray(leaf, jnp.result_type(leaf)), state)
    return Run(state, key, jnp.int32(0), jnp.bool_(True), jnp.int32(0))


def _propose(shape: Shape, settings: Settings, run: Run) -> tuple[Any, jax.Array, jax.Array]:
    phase = settings.optimizer.phases()[shape.phase]
    draws = Draws(run.key, run.state.step + 1, shape.phase)
    proposals, memory = phase.propose(run.state, draws)
    origins = jnp.tile(run.state.population.positions, (phase.batches, 1))
    if proposals.shape != origins.shape:
        raise ValueError(
            f"{settings.optimizer.name} proposed shape {proposals.shape}, not {origins.shape}. "
            "Return one position per individual and batch."
        )
    return memory, *_encode(shape, settings, proposals, origins, draws)


def _accept(shape: Shape, settings: Settings, run: Run, candidates: Population) -> Run:
    phases = settings.optimizer.phases()
    population, memory = phases[shape.phase].accept(run.state, candidates)
    state = run.state._replace(population=population, memory=memory)
    if shape.phase < len(phases) - 1:
        return run._replace(state=state)
    leader = population.take(jnp.argmin(population.fitness))
    improved = run.running & (leader.fitness < state.best.fitness)
    state = state._replace(best=leader.where(improved, state.best), step=state.step + 1)
    stale = jnp.where(improved, 0, run.stale + 1)
    generations = run.generations + run.running.astype(jnp.int32)
    return Run(state, run.key, stale, run.running & (stale < settings.patience), generations)


def _encode(
    shape: Shape, settings: Settings, proposals: jax.Array, origins: jax.Array | None, draws: Draws
) -> tuple[jax.Array, jax.Array]:
    positions, masks = shape.transfer(proposals.astype(jnp.float32), origins, draws)
    if shape.limited:
        low, high, _ = shape.transfer.space
        shares = (positions - low) / (high - low)
        masks = keep_at_most(masks, shares, settings.most_features, draws, shape.layout.gpu)
    if shape.transfer.keeps_bits or settings.optimizer.on_bits:
        positions = masks.astype(jnp.float32)
    return positions, masks
