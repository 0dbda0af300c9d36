"""The flower pollination algorithm (Yang, 2012)."""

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


class FlowerPollination(Optimizer):
    """Greedy moves: `y = x + step_scale * L * (g - x)` globally, or `y = x + u * (x_j - x_k)`.

    Yang's code updates mid-loop and starts local moves from the last trial. Here all flowers move
    at once, each from its own position.

    Attributes:
        p_global: The chance of a global move.
        step_scale: Scales the global move.
        beta: The Levy exponent.
    """

    name = "fpa"
    p_global: float = setting(0.2, 0, 1)
    step_scale: float = setting(0.01, 0)
    beta: float = setting(1.5, 0.3, 1.99)

    def propose(self, state: State, draws: Draws) -> Proposed:
        x, g = state.population.positions, state.best.positions[None]
        goes_global = draws.uniform((len(x), 1)) < self.p_global
        flight = self.step_scale * draws.levy(x.shape, self.beta) * (g - x)
        j, k = distinct_others(draws, len(x), 2, but_self=False)
        walk = draws.uniform((len(x), 1)) * (rows_at(x, j) - rows_at(x, k))
        return x + jnp.where(goes_global, flight, walk), ()

    accept = staticmethod(accept_greedily)
