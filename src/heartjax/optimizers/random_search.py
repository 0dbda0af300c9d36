"""Random search: the baseline that every optimizer should beat."""

from typing import Any

import jax

from heartjax.optimizers.base import Optimizer, State
from heartjax.optimizers.draws import Draws


class RandomSearch(Optimizer):
    """Draw every bit afresh, with even odds, in each generation."""

    name = "random"
    least_population = 1
    on_bits = True

    def propose(self, state: State, draws: Draws) -> tuple[jax.Array, Any]:
        return self.start(state.space, state.population.positions.shape, draws), ()
