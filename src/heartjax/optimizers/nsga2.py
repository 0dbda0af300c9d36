"""NSGA-II (Deb et al., 2002), on loss against size."""

import jax
import jax.numpy as jnp
from jax import lax

from heartjax.optimizers.base import (
    Accepted,
    Optimizer,
    Population,
    Proposed,
    State,
    rows_at,
    setting,
)
from heartjax.optimizers.draws import MOST_PAIRWISE, Draws, stable_order


class Nsga2(Optimizer):
    """Tournaments, two-point crossover and bit flips. The best fronts survive, least crowded first.

    As in Deb's code, a tournament goes by dominance and then by crowding, and copies of a subset
    may survive. Here a tournament's crowding is measured among the survivors alone, a child wins a
    tie for survival, and every subset dominates one of infinite loss.

    The size penalty plays no part in the search. It picks the result from the subsets scored.

    Attributes:
        crossover: The chance that a pair swaps a stretch of bits.
        flips: The expected number of bits that flip in a child.
    """

    name = "nsga2"
    on_bits = True
    crossover: float = setting(0.9, 0, 1)
    flips: float = setting(1.0, 0)

    def propose(self, state: State, draws: Draws) -> Proposed:
        masks = state.population.masks
        size, width = masks.shape
        pairs = -(-size // 2)
        winners = _tournaments(*_objectives(state, state.population), draws)
        first, second = rows_at(masks, jnp.resize(winners, (pairs, 2)).T)
        one_cut, other_cut = draws.integers((2, pairs, 1), width)
        bits = jnp.arange(width, dtype=jnp.int32)[None]
        crosses = draws.uniform((pairs, 1)) < self.crossover
        swapped = crosses & ((bits >= one_cut) ^ (bits >= other_cut))
        children = [jnp.where(swapped, second, first), jnp.where(swapped, first, second)]
        flipped = draws.uniform(masks.shape) < self.flips / width
        return (jnp.concatenate(children)[:size] ^ flipped).astype(jnp.float32), ()

    def accept(self, state: State, candidates: Population) -> Accepted:
        everyone = candidates.join(state.population)
        fronts, room = _standings(*_objectives(state, everyone))
        return everyone.take(_order_by(fronts, -room)[: len(candidates.fitness)]), ()


def _objectives(state: State, population: Population) -> tuple[jax.Array, jax.Array]:
    """Losses with finite differences, and sizes. An infinite loss gets the worst size too."""
    losses, sizes = state.objectives(population)
    sizes = jnp.where(losses < jnp.inf, sizes, sizes.max() + 1)
    return jnp.clip(losses, -1e37, 1e37), sizes.astype(jnp.float32)


def _tournaments(losses: jax.Array, sizes: jax.Array, draws: Draws) -> jax.Array:
    """Return one winner per individual. Each individual competes twice."""
    _, room = _standings(losses, sizes)
    a, b = jnp.concatenate([draws.permutation(len(losses)) for _ in range(2)]).reshape(-1, 2).T
    a_leads = (losses[a] < losses[b]) | (sizes[a] < sizes[b])
    b_leads = (losses[b] < losses[a]) | (sizes[b] < sizes[a])
    return jnp.where(jnp.where(a_leads ^ b_leads, a_leads, room[a] >= room[b]), a, b)


def _standings(losses: jax.Array, sizes: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Each individual's front, from 0, and its crowding distance in that front."""
    by_loss = _order_by(losses, sizes)
    fronts = _fronts(rows_at(losses, by_loss), rows_at(sizes, by_loss))
    by_front = stable_order(fronts)
    order, fronts = rows_at(by_loss, by_front), rows_at(fronts, by_front)
    # Along a front the losses rise and the sizes fall, so one order serves both.
    places = jnp.arange(len(order), dtype=jnp.int32)
    firsts = jnp.full_like(places, len(order)).at[fronts].min(places)[fronts]
    lasts = jnp.zeros_like(places).at[fronts].max(places)[fronts]
    room = jnp.where((places == firsts) | (places == lasts), jnp.inf, 0.0)
    for values in (rows_at(losses, order), -rows_at(sizes, order)):
        span = values[lasts] - values[firsts]
        between = jnp.clip(jnp.roll(values, -1) - jnp.roll(values, 1), 0, span)
        room += jnp.where(span > 0, between / span, 0)
    return fronts.at[order].set(fronts), room.at[order].set(room)


def _fronts(losses: jax.Array, sizes: jax.Array) -> jax.Array:
    """Number the fronts of individuals that are sorted by loss, then size.

    Only earlier ones can dominate, so each joins the first front whose sizes all exceed its own.
    A copy joins the front of the one before. That takes no table of all pairs.
    """
    copies = (jnp.diff(losses, prepend=-jnp.inf) == 0) & (sizes == jnp.roll(sizes, 1))
    method = "compare_all" if len(sizes) <= MOST_PAIRWISE else "scan"

    def place(
        placed: tuple[jax.Array, jax.Array], individual: tuple[jax.Array, jax.Array]
    ) -> tuple[tuple[jax.Array, jax.Array], jax.Array]:
        (smallest, previous), (size, copy) = placed, individual
        front = jnp.where(copy, previous, jnp.searchsorted(smallest, size, "right", method=method))
        return (smallest.at[front].set(size), front), front

    return lax.scan(place, (jnp.full_like(sizes, jnp.inf), jnp.int32(0)), (sizes, copies))[1]


def _order_by(first: jax.Array, second: jax.Array) -> jax.Array:
    order = stable_order(second)
    return rows_at(order, stable_order(rows_at(first, order)))
