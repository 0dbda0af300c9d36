"""Sequential floating forward selection (Pudil, Novovicova and Kittler, 1994)."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp

from heartjax.optimizers.base import Accepted, Optimizer, Phase, Population, Proposed, Space, State
from heartjax.optimizers.draws import Draws, Shape, stable_order


class Memory(NamedTuple):
    subset: jax.Array  # bool (features,): what the step adds to or drops from
    dropping: jax.Array  # whether the step drops a feature
    untried: jax.Array  # bool (features,): those that the step has yet to try
    leader: Population  # the step's best candidate so far
    records: jax.Array  # (features + 1,): the best fitness that a step has reached at each size
    trying: jax.Array  # the features that the candidates add or drop; the untried ones come first


class FloatingSelection(Optimizer):
    """Add the best feature, then drop features while that beats the best subset of its size.

    A step's candidates are scored up to `population` at a time, in a random order that also settles
    ties. A budget below the number of features thus gives the best of some single features. The
    first population holds the empty subset too, which `always` may make the best.

    The paper stops at a given size. Here the search goes on to all features, or until it finds that
    `max_features` refuses more. It then starts again from one random feature.
    """

    name = "sffs"
    on_bits = True

    def phases(self) -> Sequence[Phase]:
        return [Phase(self.propose, self.accept, count=_count)]

    def start(self, space: Space, shape: Shape, draws: Draws) -> jax.Array:
        size, width = shape
        singles = _one_each(draws.permutation(width)[: size - 1], width)
        return jnp.pad(singles, ((0, 1), (0, 0))).astype(jnp.float32)

    def remember(self, population: Population) -> Memory:
        size, width = population.masks.shape
        singles = jnp.where(population.masks.any(1), population.fitness, jnp.inf)
        memory = Memory(
            subset=jnp.zeros(width, bool),
            dropping=jnp.bool_(False),
            untried=~population.masks.any(0),
            leader=population.take(jnp.argmin(singles)),
            records=jnp.full(width + 1, jnp.inf, jnp.float32),
            trying=jnp.zeros(min(size, width), jnp.int32),
        )
        return _after_batch(memory)

    def propose(self, state: State, draws: Draws) -> Proposed:
        memory = state.memory
        width = len(memory.subset)
        restarted = memory._replace(
            subset=jnp.zeros_like(memory.subset),
            untried=_one_each(draws.integers((1,), width), width)[0],
            records=jnp.full_like(memory.records, jnp.inf),
        )
        memory = _either(memory.untried.any(), memory, restarted)
        trying = stable_order(jnp.where(memory.untried, draws.uniform((width,)), 2))
        memory = memory._replace(trying=trying[: len(memory.trying)])
        return _candidates(memory).astype(jnp.float32), memory

    def accept(self, state: State, candidates: Population) -> Accepted:
        memory = state.memory
        best = candidates.take(jnp.argmin(candidates.fitness))
        memory = memory._replace(
            untried=memory.untried.at[memory.trying].set(False),
            leader=best.where(best.fitness <= memory.leader.fitness, memory.leader),
        )
        # The driver clears bits beyond `max_features`. With nothing to try, the search restarts.
        refused = (candidates.masks[0] != _candidates(memory)[0]).any()
        stopped = _with_step(memory, memory.subset, False, jnp.zeros_like(memory.untried))
        # There is no population, so copies of the batch's best stand for one.
        population = jax.tree.map(jnp.full_like, state.population, best)
        return population, _either(refused, stopped, _after_batch(memory))


def _after_batch(memory: Memory) -> Memory:
    """If the step has tried every feature, take its best move and set up the next step."""
    _, found, fitness = memory.leader
    size = found.sum(dtype=jnp.int32)
    moves = ~memory.dropping | (fitness < memory.records[size])
    subset = jnp.where(moves, found, memory.subset)
    dropping = moves & (size > 2)
    # Dropping the feature just added leads back to a subset that cannot beat its size's record.
    untried = jnp.where(dropping, subset & memory.subset, ~subset)
    stepped = memory._replace(records=memory.records.at[size].min(fitness))
    return _either(memory.untried.any(), memory, _with_step(stepped, subset, dropping, untried))


def _with_step(
    memory: Memory, subset: jax.Array, dropping: jax.Array | bool, untried: jax.Array
) -> Memory:
    leader = memory.leader._replace(fitness=jnp.float32(jnp.inf))
    return Memory(subset, jnp.asarray(dropping), untried, leader, memory.records, memory.trying)


def _candidates(memory: Memory) -> jax.Array:
    return memory.subset[None] ^ _one_each(memory.trying, len(memory.subset))


def _count(state: State) -> jax.Array:
    return jnp.minimum(state.memory.untried.sum(dtype=jnp.int32), len(state.memory.trying))


def _one_each(features: jax.Array, width: int) -> jax.Array:
    return features[:, None] == jnp.arange(width, dtype=jnp.int32)[None]


def _either(condition: jax.Array, if_so: Memory, otherwise: Memory) -> Memory:
    return jax.tree.map(lambda *pair: jnp.where(condition, *pair), if_so, otherwise)
