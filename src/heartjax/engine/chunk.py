"""The program that runs a chunk of generations: propose, score, accept, record and stop."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from heartjax.engine.front import Seen, leaders
from heartjax.engine.generation import Inputs, Program, Run, advance, counted, over_repeats
from heartjax.engine.objectives import Objective, Scored
from heartjax.engine.planner import MOST_CHUNK
from heartjax.fitness.arrays import Array
from heartjax.fitness.masks import pack_in_program, words_in


class Carried(NamedTuple):
    """What stays on the device from one chunk to the next."""

    runs: Run
    fits: jax.Array  # (repeats,)
    memory: Any  # the objective's, with a first axis of devices


class Chunk(NamedTuple):
    """What the host learns of some generations."""

    bests: Array  # (repeats, generations): the best fitness, or infinity once all have stopped
    seen: Seen  # holds the best candidate of each size


def score_first(
    features: int, objective: Objective, repeats: tuple[jax.Array, jax.Array]
) -> tuple[jax.Array, jax.Array, Any]:
    """Return the fitness of the first population, its fits, and the objective's memory."""
    choices, owners = repeats
    memory = objective.first_memory(features)
    fitness, fits, memory = objective(memory, choices, owners, jnp.ones(len(owners), bool))
    return fitness, fits, _add_axis(memory)


def run_chunk(
    program: Program,
    shared: tuple[Inputs, Objective, jax.Array],
    repeats: tuple[Carried, jax.Array],
) -> tuple[Carried, Chunk]:
    """Run up to `count` generations. It is data, so that another length compiles nothing."""
    (inputs, objective, count), (carried, owners) = shared, repeats

    def generation(now: tuple[jax.Array, Carried, tuple]) -> tuple[jax.Array, Carried, tuple]:
        at, (before, fits, memory), history = now

        def score(choices: jax.Array, running: jax.Array) -> jax.Array:
            nonlocal fits, memory
            fitness, more, memory = _traced_once(objective, memory, choices, owners, running)
            fits += more
            return fitness

        after, batches = advance(program, inputs, before, score, over_repeats)
        choices, fitness = (jnp.concatenate(each, axis=1) for each in zip(*batches, strict=True))
        bests = after.state.best.fitness
        row = (bests, pack_in_program(choices), counted(fitness, bests, before.running))
        history = jax.tree.map(
            lambda a, b: lax.dynamic_update_index_in_dim(a, b, at, 0), history, row
        )
        return at + 1, Carried(after, fits, memory), history

    size = (MOST_CHUNK, len(owners))
    candidates = program.population * sum(phase.batches for phase in inputs.optimizer.phases())
    history = (
        jnp.full(size, jnp.inf, jnp.float32),
        jnp.zeros((*size, candidates, words_in(program.features)), jnp.uint32),
        jnp.full((*size, candidates), jnp.inf, jnp.float32),
    )
    memory = jax.tree.map(lambda leaf: leaf[0], carried.memory)
    with jax.named_scope("generations"):
        _, carried, (bests, words, fitness) = lax.while_loop(
            lambda now: (now[0] < count) & now[1].runs.running.any(),
            generation,
            (jnp.int32(0), carried._replace(memory=memory), history),
        )
    whose = jnp.broadcast_to(owners[None, :, None], fitness.shape)
    seen = Seen(whose.ravel(), words.reshape(-1, words.shape[3]), fitness.ravel())
    # On a CPU, the host sifts the candidates in less time than `leaders` takes to compile.
    if program.layout.gpu:
        seen = leaders(seen, objective.problems, program.features)
    return carried._replace(memory=_add_axis(carried.memory)), Chunk(bests.T, seen)


@jax.jit
def _traced_once(objective: Objective, *arguments: Any) -> Scored:
    """Phases and optimizers whose batches have one shape share the objective's tracing."""
    return objective(*arguments)


def _add_axis(memory: Any) -> Any:
    return jax.tree.map(lambda leaf: leaf[None], memory)
