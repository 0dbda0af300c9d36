"""The grey wolf optimizer (Mirjalili, Mirjalili and Lewis, 2014)."""

import jax
import jax.numpy as jnp

from heartjax.optimizers.base import Accepted, Optimizer, Population, Proposed, State
from heartjax.optimizers.draws import Draws


class GreyWolf(Optimizer):
    """Average `w - a * (2U - 1) * |2U * w - x|` over three leaders `w`.

    The leaders are the best three so far. The original discards a displaced leader instead.
    """

    name = "gwo"
    least_population = 3

    def remember(self, population: Population) -> Population:
        """The leaders."""
        return population.fittest(3)

    def propose(self, state: State, draws: Draws) -> Proposed:
        x, a = state.population.positions, 2 * (1 - state.progress)

        def follow(w: jax.Array) -> jax.Array:
            A = a * (2 * draws.uniform(x.shape) - 1)
            return w - A * jnp.abs(2 * draws.uniform(x.shape) * w - x)

        first, second, third = (follow(leader[None]) for leader in state.memory.positions)
        return (first + second + third) / 3, state.memory

    def accept(self, state: State, candidates: Population) -> Accepted:
        return candidates, state.memory.join(candidates).fittest(3)
