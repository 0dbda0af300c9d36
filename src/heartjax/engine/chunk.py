"""The program that runs a chunk of generations: propose, score, accept, record and stop."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from heartjax.engine.front import Seen, leaders
from heartjax.engine.generation import Run, advance, counted, over_repeats
from heartjax.engine.objectives import Objective, Scored
from heartjax.engine.planner import MOST_CHUNK
from heartjax.engine.program import Inputs, Program
from heartjax.fitness.arrays import Array
from heartjax.fitness.masks import pack_in_program, words_in


class Carried(NamedTuple):
    """What stays on the device from one chunk to the next."""

    runs: Run
    fits: jax.Array  # (repeats,)
    memory: Any  # the objective's, with a first axis of devices


class Trace(NamedTuple):
    """Each repeat's record after each generation, `(repeats, generations)`."""

    bests: Array
    spent: Array
    diversity: Array

    @classmethod
    def of(cls, runs: Run) -> "Trace":
        """The latest record, `(repeats,)`."""
        return cls(runs.state.best.fitness, runs.spent, runs.diversity)


class Chunk(NamedTuple):
    """What the host learns of some generations."""

    trace: Trace
    seen: Seen  # holds each repeat's best candidate of each size


def score_first(
    features: int, objective: Objective, repeats: tuple[jax.Array, jax.Array]
) -> tuple[jax.Array, jax.Array, Any]:
    """Return the fitness of the first population, its fits, and the objective's memory."""
    choices, owners = repeats
    memory = objective.first_memory(features)
    fitness, fits, memory = objective(memory, choices, owners, jnp.ones(choices.shape[:2], bool))
    return fitness, fits, _add_axis(memory)


def run_chunk(
    program: Program,
    shared: tuple[Inputs, Objective, jax.Array],
    repeats: tuple[Carried, jax.Array, jax.Array],
) -> tuple[Carried, Chunk]:
    """Run up to `count` generations. It is data, so that another length compiles nothing.

    Each repeat comes with its problem's place, and with its own place in the block.
    """
    (inputs, objective, count), (carried, owners, places) = shared, repeats

    def generation(now: tuple[jax.Array, Carried, tuple]) -> tuple[jax.Array, Carried, tuple]:
        at, (before, fits, memory), history = now

        def score(choices: jax.Array, wanted: jax.Array) -> jax.Array:
            nonlocal fits, memory
            fitness, more, memory = _traced_once(objective, memory, choices, owners, wanted)
            fits += more
            return fitness

        after, batches = advance(program, inputs, before, score, over_repeats)
        row: tuple = (Trace.of(after),)
        if not program.continuous:
            masks, fitness = (jnp.concatenate(each, 1) for each in zip(*batches, strict=True))
            row += (pack_in_program(masks), counted(fitness, after.state.best.fitness))
        history = jax.tree.map(
            lambda a, b: lax.dynamic_update_index_in_dim(a, b, at, 0), history, row
        )
        return at + 1, Carried(after, fits, memory), history

    size = (MOST_CHUNK, len(owners), program.batches.generation)
    history: tuple = (jax.tree.map(lambda a: jnp.zeros(size[:2], a.dtype), Trace.of(carried.runs)),)
    if not program.continuous:
        words = jnp.zeros((*size, words_in(program.features)), jnp.uint32)
        history += (words, jnp.full(size, jnp.inf, jnp.float32))
    memory = jax.tree.map(lambda leaf: leaf[0], carried.memory)
    with jax.named_scope("generations"):
        ran, carried, (trace, *candidates) = lax.while_loop(
            lambda now: (now[0] < count) & now[1].runs.running.any(),
            generation,
            (jnp.int32(0), carried._replace(memory=memory), history),
        )
    filled = jnp.arange(MOST_CHUNK, dtype=jnp.int32)[None] < ran
    trace = jax.tree.map(
        lambda rows, last: jnp.where(filled, rows.T, last[:, None]), trace, Trace.of(carried.runs)
    )
    seen = _seen(program, places, *candidates) if candidates else Seen.nothing()
    return carried._replace(memory=_add_axis(carried.memory)), Chunk(trace, seen)


def _seen(program: Program, places: jax.Array, words: jax.Array, fitness: jax.Array) -> Seen:
    whose = lax.broadcasted_iota(jnp.int32, fitness.shape, 1)
    seen = Seen(whose.ravel(), words.reshape(-1, words.shape[3]), fitness.ravel())
    # On a CPU, the host sifts the candidates in less time than `leaders` takes to compile.
    if program.layout.gpu:
        seen = leaders(seen, len(places), program.features)
    return seen._replace(owners=seen.owners + places[0])


@jax.jit
def _traced_once(objective: Objective, *arguments: Any) -> Scored:
    """Phases and optimizers whose batches have one shape share the objective's tracing."""
    return objective(*arguments)


def _add_axis(memory: Any) -> Any:
    return jax.tree.map(lambda leaf: leaf[None], memory)
