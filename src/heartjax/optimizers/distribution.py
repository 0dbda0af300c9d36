"""A search made for bit masks: a sparse estimation of distribution, with local moves."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from heartjax.optimizers.base import (
    Accepted,
    Optimizer,
    Population,
    Proposed,
    Space,
    State,
    rows_at,
    setting,
)
from heartjax.optimizers.draws import MOST_PAIRWISE, Draws, Shape, scramble, stable_order

_DRAFTS = 3  # drafts per candidate, so that enough of them are new
_FILTER_BITS = 16


class Memory(NamedTuple):
    chances: jax.Array  # (features,): each feature's chance to be drawn
    elite: Population  # the best subsets so far, best first
    seen: jax.Array  # fingerprints of scored masks, each in the slot of its leading bits


class DistributionSearch(Optimizer):
    """Sample sparse masks from one chance per feature, and try small changes to the best ones.

    The chances move towards the best quarter of each generation. A local move adds, drops or swaps
    one feature of an elite subset. Masks that were already scored are passed over.

    Attributes:
        start_size: The expected number of features in the first masks, up to half of all.
        rate: How far the chances move in a generation.
        local_start: The share of local moves at the start. It rises evenly to `local_end`.
        local_end: The share of local moves at the end.
        novelty: The expected number of features that a sample takes from outside the favourites.
    """

    name = "auto"
    on_bits = True
    start_size: float = setting(10.0, 1)
    rate: float = setting(0.3, 0, 1)
    local_start: float = setting(0.0, 0, 1)
    local_end: float = setting(0.8, 0, 1)
    novelty: float = setting(1.0, 0.01)

    def start(self, space: Space, shape: Shape, draws: Draws) -> jax.Array:
        return (draws.uniform(shape) < self._first_chance(shape[1])).astype(jnp.float32)

    def remember(self, population: Population) -> Memory:
        size, width = population.masks.shape
        seen = _record(jnp.zeros(2**_FILTER_BITS, jnp.uint32), population.masks)
        return Memory(jnp.full(width, self._first_chance(width)), population.fittest(size), seen)

    def propose(self, state: State, draws: Draws) -> Proposed:
        chances, elite, seen = state.memory
        size, width = state.population.masks.shape
        count = _DRAFTS * size
        share = self.local_start + (self.local_end - self.local_start) * state.progress
        local = draws.uniform((count, 1)) < share
        sampled = draws.uniform((count, width)) < chances[None]
        parents = rows_at(elite.masks, (draws.uniform((count,)) ** 3 * size).astype(jnp.int32))
        drafts = jnp.where(local, _neighbours(parents, draws), sampled)
        marks = _fingerprints(drafts)
        old = _repeated(marks) | (rows_at(seen, _slots(marks)) == marks) | ~drafts.any(1)
        chosen = rows_at(drafts, stable_order(old.astype(jnp.int32))[:size])
        return chosen.astype(jnp.float32), state.memory

    def accept(self, state: State, candidates: Population) -> Accepted:
        chances, elite, seen = state.memory
        size, width = candidates.masks.shape
        leaders = candidates.fittest(-(-size // 4)).masks
        chances += self.rate * (leaders.astype(jnp.float32).sum(0) / len(leaders) - chances)
        floor = jnp.minimum(self.novelty / width, 0.25)
        elite = candidates.join(elite).fittest(size)
        return candidates, Memory(
            jnp.clip(chances, floor, 1 - floor), elite, _record(seen, candidates.masks)
        )

    def _first_chance(self, width: int) -> jax.Array:
        return jnp.minimum(self.start_size / width, 0.5)


def _neighbours(masks: jax.Array, draws: Draws) -> jax.Array:
    """Drop one feature, add one, or both."""
    keys = (draws.bits(masks.shape) >> 1).astype(jnp.int32)
    dropped = keys == jnp.where(masks, keys, -1).max(1, keepdims=True)
    added = keys == jnp.where(masks, -1, keys).max(1, keepdims=True)
    kind = draws.integers((len(masks), 1), 3)
    return masks & ~(dropped & (kind != 0)) | added & (kind != 1)


def _fingerprints(masks: jax.Array) -> jax.Array:
    codes = scramble(lax.iota(jnp.uint32, masks.shape[1]) + 1)[None]
    return scramble(jnp.where(masks, codes, np.uint32(0)).sum(1, dtype=jnp.uint32))


def _repeated(marks: jax.Array) -> jax.Array:
    """Mark each fingerprint that equals an earlier one."""
    if len(marks) <= MOST_PAIRWISE:
        return jnp.tril(marks[:, None] == marks[None], -1).any(1)
    order = stable_order(marks)
    ordered = rows_at(marks, order)
    return jnp.zeros(len(marks), bool).at[order[1:]].set(ordered[1:] == ordered[:-1])


def _slots(fingerprints: jax.Array) -> jax.Array:
    return (fingerprints >> (32 - _FILTER_BITS)).astype(jnp.int32)


def _record(seen: jax.Array, masks: jax.Array) -> jax.Array:
    marks = _fingerprints(masks)
    return seen.at[_slots(marks)].max(marks, mode="promise_in_bounds")
