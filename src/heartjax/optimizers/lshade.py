"""L-SHADE: success-history adaptive differential evolution (Tanabe and Fukunaga, 2014)."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp

from heartjax.optimizers.arithmetic import exact_mean, excess, shares_of_largest
from heartjax.optimizers.base import (
    Accepted,
    Optimizer,
    Phase,
    Population,
    Proposed,
    State,
    accept_greedily,
    rows_at,
    setting,
)
from heartjax.optimizers.draws import Draws, stable_order

_SPREAD = 0.1  # of F and CR about their remembered means
_TERMINAL = -1.0  # a remembered CR that makes every CR drawn from it 0
_MOST_ARCHIVE_RATE = 3


class Memory(NamedTuple):
    active: jax.Array  # how many individuals are left; the retired follow, with infinite fitness
    spent: jax.Array  # evaluations; `State.progress` moves only by whole populations
    history: jax.Array  # (history_size, 2): means of the F and CR that succeeded
    updates: jax.Array  # how often the history was written
    archive: jax.Array  # beaten parents
    archived: jax.Array  # how many rows of the archive are in use
    rates: jax.Array  # (population, 2): each trial's F and CR
    evictions: jax.Array  # (population,): the row that each parent would take in a full archive


class LShade(Optimizer):
    """Greedy moves, `y = x + F (x_pbest - x + x_j - x_k)`, with `F` and `CR` drawn from successes.

    `x_k` may be a beaten parent from the archive. A coordinate that leaves its bounds goes halfway
    from its parent to the bound. The population shrinks evenly, to reach 4 at the budget rounded
    up to whole first populations.

    The defaults are those of the authors' release 1.0.1; their paper has an `archive_rate` of 2.6
    and a `history_size` of 6. They start with 18 individuals per dimension, and here it is
    `population`. A gain on an infinite fitness weighs as the largest finite gain.

    Attributes:
        p_best: The share of the population that `x_pbest` comes from; at least two.
        archive_rate: The archive's size over the population's.
        history_size: How many generations' successes are remembered, H.
    """

    name = "lshade"
    least_population = 4
    p_best: float = setting(0.11, 0, 1)
    archive_rate: float = setting(1.4, 0, _MOST_ARCHIVE_RATE)
    history_size: int = setting(5, 1, 10_000)

    def phases(self) -> Sequence[Phase]:
        return [Phase(self.propose, self.accept, count=lambda state: state.memory.active)]

    def remember(self, population: Population) -> Memory:
        size, width = population.positions.shape
        return Memory(
            active=jnp.int32(size),
            spent=jnp.int32(size),
            history=jnp.full((self.history_size, 2), 0.5, jnp.float32),
            updates=jnp.int32(0),
            archive=jnp.zeros((_MOST_ARCHIVE_RATE * size, width), jnp.float32),
            archived=jnp.int32(0),
            rates=jnp.zeros((size, 2), jnp.float32),
            evictions=jnp.zeros(size, jnp.int32),
        )

    def propose(self, state: State, draws: Draws) -> Proposed:
        x, _, fitness = state.population
        memory, (size, width) = state.memory, x.shape
        active, room = memory.active, self._archive_room(memory.active)
        archived = jnp.minimum(memory.archived, room)
        F, CR = _draw_rates(memory.history, size, draws)

        elite = jnp.maximum(_rounded(self.p_best * jnp.float32(active)), 2)
        x_pbest = rows_at(x, rows_at(stable_order(fitness), draws.integers((size,), elite)))
        j, k = _two_others(size, active, active + archived, draws)
        x_k = jnp.where(
            (k < active)[:, None],
            rows_at(x, jnp.minimum(k, size - 1)),
            rows_at(memory.archive, jnp.maximum(k - active, 0)),
        )
        y = x + F * (x_pbest - x + rows_at(x, j) - x_k)
        bounded = jnp.clip(y, state.space.low, state.space.high)
        y = jnp.where(y == bounded, y, (x + bounded) / 2)
        forced = draws.integers((size, 1), width) == jnp.arange(width, dtype=jnp.int32)[None]
        return jnp.where(forced | (draws.uniform(x.shape) < CR), y, x), memory._replace(
            archived=archived,
            rates=jnp.hstack([F, CR]),
            evictions=draws.integers((size,), jnp.maximum(room, 1)),
        )

    def accept(self, state: State, candidates: Population) -> Accepted:
        parents, memory = state.population, state.memory
        size = len(parents.fitness)
        gains = excess(parents.fitness, candidates.fitness)
        memory = _archive(memory, parents.positions, gains > 0, self._archive_room(memory.active))
        memory = _learn(memory, gains)
        spent = memory.spent + memory.active
        share = jnp.minimum(jnp.float32(spent) / (size * jnp.float32(state.steps + 1)), 1)
        active = _rounded(size - (size - self.least_population) * share)
        survivors = accept_greedily(state, candidates)[0].fittest(size)
        fitness = jnp.where(jnp.arange(size, dtype=jnp.int32) < active, survivors.fitness, jnp.inf)
        return survivors._replace(fitness=fitness), memory._replace(active=active, spent=spent)

    def _archive_room(self, active: jax.Array) -> jax.Array:
        return _rounded(self.archive_rate * jnp.float32(active))


def _rounded(number: jax.Array) -> jax.Array:
    return jnp.floor(number + 0.5).astype(jnp.int32)


def _draw_rates(history: jax.Array, size: int, draws: Draws) -> tuple[jax.Array, jax.Array]:
    """A column of F, Cauchy but positive, and a column of CR, normal. Neither exceeds 1."""
    F, CR = jnp.hsplit(rows_at(history, draws.integers((size,), len(history))), 2)
    # The angles above the least give the positive values, so nothing is drawn again.
    least = -jnp.arctan(F / _SPREAD)
    angles = least + draws.uniform(F.shape) * (jnp.pi / 2 - least)
    F = jnp.clip(F + _SPREAD * jnp.tan(jnp.minimum(angles, 1.5)), 1e-6, 1)  # 1.5 gives F > 1
    return F, jnp.clip(CR + _SPREAD * draws.normal(CR.shape), 0, 1)


def _two_others(
    size: int, first_limit: jax.Array, second_limit: jax.Array, draws: Draws
) -> tuple[jax.Array, jax.Array]:
    """For each individual, two different numbers below the limits, and neither is its own."""
    own = jnp.arange(size, dtype=jnp.int32)
    j = draws.integers((size,), first_limit - 1)
    j += (j >= own).astype(jnp.int32)
    k = draws.integers((size,), second_limit - 2)
    for taken in (jnp.minimum(own, j), jnp.maximum(own, j)):
        k += (k >= taken).astype(jnp.int32)
    return j, k


def _archive(memory: Memory, parents: jax.Array, beaten: jax.Array, room: jax.Array) -> Memory:
    """Each beaten parent in turn takes a free row, or else a random one."""
    numbers = jnp.arange(len(parents), dtype=jnp.int32)
    counts = memory.archived + jnp.cumsum(beaten, dtype=jnp.int32)
    rows = jnp.where(counts <= room, counts - 1, memory.evictions)
    nowhere = len(memory.archive)
    rows = jnp.where(beaten, rows, nowhere)
    latest = jnp.zeros(nowhere + 1, jnp.int32).at[rows].max(numbers)
    rows = jnp.where(rows_at(latest, rows) == numbers, rows, nowhere)
    archive = memory.archive.at[rows].set(parents, mode="drop")
    return memory._replace(archive=archive, archived=jnp.minimum(counts[-1], room))


def _learn(memory: Memory, gains: jax.Array) -> Memory:
    """Write the Lehmer means of the rates, weighted by their gains, over the oldest ones."""
    weighted = shares_of_largest(gains)[:, None] * memory.rates
    squares, sums = exact_mean(weighted * memory.rates)[0], exact_mean(weighted)[0]
    means = jnp.where(sums > 0, squares / sums, _TERMINAL)
    succeeded = (gains > 0).any()
    written = memory.history.at[memory.updates % len(memory.history)].set(means)
    return memory._replace(
        history=jnp.where(succeeded, written, memory.history),
        updates=memory.updates + succeeded.astype(jnp.int32),
    )
