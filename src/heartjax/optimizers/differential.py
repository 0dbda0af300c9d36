"""Differential evolution, rand/1/bin (Storn and Price, 1997)."""

import jax.numpy as jnp

from heartjax.optimizers.base import (
    Optimizer,
    Proposed,
    State,
    accept_greedily,
    distinct_others,
    rows_at,
    setting,
)
from heartjax.optimizers.draws import Draws


class DifferentialEvolution(Optimizer):
    """Greedy moves: `y = x_j + weight * (x_k - x_h)` in some dimensions, and in at least one.

    Attributes:
        weight: The differential weight, F.
        crossover: The chance that a dimension moves, CR.
    """

    name = "de"
    least_population = 4
    weight: float = setting(0.5, 0, 2)
    crossover: float = setting(0.9, 0, 1)

    def propose(self, state: State, draws: Draws) -> Proposed:
        x = state.population.positions
        size, width = x.shape
        j, k, h = (rows_at(x, index) for index in distinct_others(draws, size, 3, but_self=True))
        forced = draws.integers((size, 1), width) == jnp.arange(width, dtype=jnp.int32)[None]
        moves = forced | (draws.uniform(x.shape) < self.crossover)
        return jnp.where(moves, j + self.weight * (k - h), x), ()

    accept = staticmethod(accept_greedily)
