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


class Program(NamedTuple):
    """What decides the program. Everything else is data."""

    transfer: Transfer
    population: int
    features: int
    limited: bool  # whether `Inputs.most_features` binds
    layout: Layout
    phase: int = 0


class Inputs(NamedTuple):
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


def over_repeats(job: tuple[Callable[..., Any], Program], inputs: Inputs, *arrays: Any) -> Any:
    step, program = job
    return jax.vmap(lambda *each: step(program, inputs, *each))(*arrays)


def begin(
    program: Program, inputs: Inputs, keys: Array, score: Score, call: Call
) -> tuple[Run, Batch]:
    """Draw and score the first population of each repeat."""
    positions, masks = call((_first_candidates, program), inputs, keys)
    fitness = score(masks, None)
    runs = call((_first_run, program), inputs, keys, Population(positions, masks, fitness))
    return runs, Batch(masks, fitness)


def advance(
    program: Program, inputs: Inputs, runs: Run, score: Score, call: Call
) -> tuple[Run, list[Batch]]:
    """Run one generation of each repeat."""
    batches = []
    for phase in range(len(inputs.optimizer.phases())):
        program = program._replace(phase=phase)
        memory, positions, masks = call((_propose, program), inputs, runs)
        fitness = score(masks, runs.running)
        runs = runs._replace(state=runs.state._replace(memory=memory))
        runs = call((_accept, program), inputs, runs, Population(positions, masks, fitness))
        batches.append(Batch(masks, fitness))
    return runs, batches


def counted(fitness: Array, bests: Array, running: Array) -> Array:
    """Return the candidates' fitness, or infinity for those that the front must not see.

    A candidate better than its repeat's best was never needed, as with a hawk's spare dive.
    """
    counts = running[:, None] & (fitness >= bests[:, None])
    return library_of(fitness).where(counts, fitness, float("inf"))


def _first_candidates(program: Program, inputs: Inputs, key: jax.Array) -> tuple[jax.Array, ...]:
    draws, size = Draws(key), (program.population, program.features)
    proposals = inputs.optimizer.start(program.transfer.space, size, draws)
    positions, masks = _encode(program, inputs, proposals, None, draws)
    # A repeat must have a subset to return, even if it never draws another.
    forced = jnp.zeros_like(masks).at[0, 0].set(~masks.any())
    return jnp.where(forced, program.transfer.space.high, positions), masks | forced


def _first_run(program: Program, inputs: Inputs, key: jax.Array, population: Population) -> Run:
    state = State(
        population,
        population.take(jnp.argmin(population.fitness)),
        inputs.optimizer.remember(population),
        jax.tree.map(jnp.asarray, program.transfer.space),
        jnp.int32(0),
        jnp.asarray(inputs.steps),
    )
    # Weak types would differ after the first generation, and compile each step twice.
    state = jax.tree.map(lambda leaf: jnp.asarray(leaf, jnp.result_type(leaf)), state)
    return Run(state, key, jnp.int32(0), jnp.bool_(True), jnp.int32(0))


def _propose(program: Program, inputs: Inputs, run: Run) -> tuple[Any, jax.Array, jax.Array]:
    phase = inputs.optimizer.phases()[program.phase]
    draws = Draws(run.key, run.state.step + 1, program.phase)
    proposals, memory = phase.propose(run.state, draws)
    origins = jnp.tile(run.state.population.positions, (phase.batches, 1))
    if proposals.shape != origins.shape:
        raise ValueError(
            f"{inputs.optimizer.name} proposed shape {proposals.shape}, not {origins.shape}. "
            "Return one position per individual and batch."
        )
    return memory, *_encode(program, inputs, proposals, origins, draws)


def _accept(program: Program, inputs: Inputs, run: Run, candidates: Population) -> Run:
    phases = inputs.optimizer.phases()
    population, memory = phases[program.phase].accept(run.state, candidates)
    state = run.state._replace(population=population, memory=memory)
    if program.phase < len(phases) - 1:
        return run._replace(state=state)
    leader = population.take(jnp.argmin(population.fitness))
    improved = run.running & (leader.fitness < state.best.fitness)
    state = state._replace(best=leader.where(improved, state.best), step=state.step + 1)
    stale = jnp.where(improved, 0, run.stale + 1)
    generations = run.generations + run.running.astype(jnp.int32)
    return Run(state, run.key, stale, run.running & (stale < inputs.patience), generations)


def _encode(
    program: Program, inputs: Inputs, proposals: jax.Array, origins: jax.Array | None, draws: Draws
) -> tuple[jax.Array, jax.Array]:
    positions, masks = program.transfer(proposals.astype(jnp.float32), origins, draws)
    if program.limited:
        low, high, _ = program.transfer.space
        shares = (positions - low) / (high - low)
        masks = keep_at_most(masks, shares, inputs.most_features, draws, program.layout.gpu)
    if program.transfer.keeps_bits or inputs.optimizer.on_bits:
        positions = masks.astype(jnp.float32)
    return positions, masks
