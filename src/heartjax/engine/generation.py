"""One generation of many repeats, as pure functions.

`begin` and `advance` take a `score` function and a `call` wrapper. `chunk.py` traces them whole
into one program. Where the host scores, it does so between the compiled steps.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from heartjax.engine.program import Inputs, Program
from heartjax.engine.proposing import Proposals, first_proposals, next_proposals
from heartjax.fitness.arrays import Array, library_of
from heartjax.optimizers.base import Population, State


class Run(NamedTuple):
    """One repeat. A stopped repeat keeps moving with the rest, but its record is frozen."""

    state: State
    key: jax.Array
    running: jax.Array
    generations: jax.Array  # how many it ran
    last_gain: jax.Array  # how many it had run once the best last improved
    spent: jax.Array  # evaluations
    diversity: jax.Array
    broken: jax.Array  # whether it has proposed NaN


class Batch(NamedTuple):
    """The candidates of one phase, `(repeats, candidates, ...)`. An unscored one has infinity."""

    masks: Array
    fitness: Array


# From masks, or a function's points, and from which of them are wanted, to their fitness.
Score = Callable[[jax.Array, Any], Any]
Call = Callable[..., Any]  # applies a step to all repeats: `over_repeats`, or that compiled


def over_repeats(job: tuple[Callable[..., Any], Program], inputs: Inputs, *arrays: Any) -> Any:
    step, program = job
    return jax.vmap(lambda *each: step(program, inputs, *each))(*arrays)


def begin(
    program: Program, inputs: Inputs, keys: Array, score: Score, call: Call
) -> tuple[Run, Batch]:
    """Draw and score the first population of each repeat."""
    proposals = call((first_proposals, program), inputs, keys)
    fitness = score(program.scored(proposals.positions, proposals.masks), None)
    runs = call((_first_run, program), inputs, keys, proposals, fitness)
    return runs, Batch(proposals.masks, fitness)


def advance(
    program: Program, inputs: Inputs, runs: Run, score: Score, call: Call
) -> tuple[Run, list[Batch]]:
    """Run one generation of each repeat."""
    batches = []
    for phase in range(len(program.batches.phases)):
        program = program._replace(phase=phase)
        memory, proposals, wanted = call((_propose, program), inputs, runs)
        fitness = score(program.scored(proposals.positions, proposals.masks), wanted)
        runs = runs._replace(state=runs.state._replace(memory=memory))
        runs, fitness = call((_accept, program), inputs, runs, proposals, wanted, fitness)
        batches.append(Batch(proposals.masks, fitness))
    return runs, batches


def counted(fitness: Array, bests: Array) -> Array:
    """Return the candidates' fitness, or infinity for those that the front must not see.

    A candidate better than its repeat's best was never needed, as with a hawk's spare dive.
    """
    return library_of(fitness).where(fitness >= bests[:, None], fitness, float("inf"))


def _first_run(
    program: Program, inputs: Inputs, key: jax.Array, proposals: Proposals, fitness: jax.Array
) -> Run:
    population, count = Population(proposals.positions, proposals.masks, fitness), len(fitness)
    if count > program.population:
        population = population.fittest(program.population)
    elif count < program.population:
        population = population.take(jnp.arange(program.population, dtype=jnp.int32) % count)
    state = State(
        population,
        population.take(jnp.argmin(population.fitness)),
        inputs.optimizer.remember(population),
        space=None,  # type: ignore[arg-type]  # `_in_full` adds what all repeats share
        step=jnp.int32(0),
        steps=-((count - jnp.asarray(inputs.evaluations)) // program.batches.generation),
    )
    # Weak types would differ after the first generation, and compile each step twice.
    state = jax.tree.map(lambda leaf: jnp.asarray(leaf, jnp.result_type(leaf)), state)
    none, broken = jnp.int32(0), proposals.broken.any()
    return Run(state, key, ~broken, none, none, jnp.int32(count), jnp.float32(0), broken)


def _in_full(state: State, inputs: Inputs) -> State:
    return state._replace(space=inputs.space, prices=inputs.prices)


def _propose(program: Program, inputs: Inputs, run: Run) -> tuple[Any, Proposals, jax.Array]:
    state = _in_full(run.state, inputs)
    memory, proposals = next_proposals(program, inputs, state, run.key, run.generations + 1)
    count = jnp.where(run.running, inputs.evaluations - run.spent, 0)
    if asked := inputs.optimizer.phases()[program.phase].count:
        # One in each generation, at least, so that the budget runs out.
        own = jnp.asarray(asked(state._replace(memory=memory)), jnp.int32)
        count = jnp.minimum(count, jnp.maximum(own, int(program.phase == 0)))
    return memory, proposals, jnp.arange(len(proposals.masks), dtype=jnp.int32) < count


def _accept(
    program: Program,
    inputs: Inputs,
    run: Run,
    proposals: Proposals,
    wanted: jax.Array,
    fitness: jax.Array,
) -> tuple[Run, jax.Array]:
    phases, best = inputs.optimizer.phases(), run.state.best
    phase, fitness = phases[program.phase], jnp.where(wanted, fitness, jnp.inf)
    candidates = Population(proposals.positions, proposals.masks, fitness)
    population, memory = phase.accept(_in_full(run.state, inputs), candidates)
    rivals = population if phase.spares else candidates
    leader = rivals.take(jnp.argmin(rivals.fitness))
    improved = run.running & (leader.fitness < best.fitness)
    best = leader.where(improved, best)
    run = run._replace(
        state=run.state._replace(population=population, best=best, memory=memory),
        last_gain=jnp.where(improved, run.generations + 1, run.last_gain),
        spent=run.spent + wanted.sum(dtype=jnp.int32),
        broken=run.broken | (wanted & proposals.broken).any(),
    )
    return _ended(program, inputs, run) if program.phase == len(phases) - 1 else run, fitness


def _ended(program: Program, inputs: Inputs, run: Run) -> Run:
    """Close a generation."""
    generations = run.generations + run.running.astype(jnp.int32)
    patient = generations - run.last_gain < inputs.patience
    step = (run.spent - program.batches.first) // program.batches.generation
    diversity = _diversity(program, inputs, run.state.population)
    return run._replace(
        state=run.state._replace(step=step),
        running=run.running & patient & (run.spent < inputs.evaluations) & ~run.broken,
        generations=generations,
        diversity=jnp.where(run.running, diversity, run.diversity),
    )


def _diversity(program: Program, inputs: Inputs, population: Population) -> jax.Array:
    """The mean distance from the mean, over the individuals that have a fitness."""
    present = jnp.isfinite(population.fitness)[:, None]
    size = jnp.maximum(present.sum(dtype=jnp.int32), 1).astype(jnp.float32)
    if not program.continuous:
        shares = (population.masks & present).sum(0, dtype=jnp.int32).astype(jnp.float32) / size
        return jnp.mean(2 * shares * (1 - shares))
    centre = jnp.where(present, population.positions, 0).sum(0, keepdims=True) / size
    gaps = jnp.where(present, jnp.abs(population.positions - centre), 0).sum(0, keepdims=True)
    return jnp.mean(gaps / (inputs.space.high - inputs.space.low)) / size
