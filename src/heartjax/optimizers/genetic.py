"""A genetic algorithm on bits, with the operators of Too's wrapper toolbox."""

import jax
import jax.numpy as jnp

from heartjax.optimizers.base import (
    Optimizer,
    Proposed,
    State,
    accept_fittest,
    rows_at,
    setting,
)
from heartjax.optimizers.draws import MOST_PAIRWISE, Draws


class Genetic(Optimizer):
    """Roulette selection by `1 / (1 + f)`, one-point crossover, bit flips, and the best survive.

    The toolbox breeds a random number of children; here there is one per individual.

    Attributes:
        crossover: The chance that a pair swaps tails.
        mutation: The chance that a bit flips.
    """

    name = "ga"
    on_bits = True
    crossover: float = setting(0.8, 0, 1)
    mutation: float = setting(0.01, 0, 1)

    def propose(self, state: State, draws: Draws) -> Proposed:
        masks = state.population.masks
        size, width = masks.shape
        pairs = -(-size // 2)
        first, second = rows_at(masks, _roulette(state.population.fitness, draws, (2, pairs)))
        crosses = draws.uniform((pairs, 1)) < self.crossover
        cuts = 1 + draws.integers((pairs, 1), max(1, width - 1))
        swapped = crosses & (jnp.arange(width, dtype=jnp.int32)[None] >= cuts)
        children = [jnp.where(swapped, second, first), jnp.where(swapped, first, second)]
        flips = draws.uniform(masks.shape) < self.mutation
        return (jnp.concatenate(children)[:size] ^ flips).astype(jnp.float32), ()

    accept = staticmethod(accept_fittest)


def _roulette(fitness: jax.Array, draws: Draws, shape: tuple[int, int]) -> jax.Array:
    # Whole-number weights add exactly, so the wheel is the same among any number of repeats.
    weights = 1 / (1 + jnp.maximum(fitness, 0))
    edges = jnp.cumsum(jnp.rint(weights * (2**30 / len(fitness))).astype(jnp.int32) + 1)
    spins = draws.integers(shape, edges[-1])
    if len(edges) > MOST_PAIRWISE:
        return jnp.searchsorted(edges, spins, side="right")
    return (spins[..., None] >= edges[None, None]).sum(2, dtype=jnp.int32)
