"""Cuckoo search (Yang and Deb, 2009)."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp

from heartjax.optimizers.base import (
    Optimizer,
    Phase,
    Proposed,
    State,
    accept_greedily,
    rows_at,
    setting,
)
from heartjax.optimizers.draws import Draws


class CuckooSearch(Optimizer):
    """Two greedy batches a generation: a Levy flight, then a walk between two other nests.

    `y = x + step_scale * L * G * (x - g)`, then `y = x + r * (U > pa) * (x_P - x_Q)`.

    Attributes:
        pa: The chance that a coordinate stays put in the second batch.
        step_scale: Scales the flight.
        beta: The Levy exponent.
    """

    name = "cs"
    pa: float = setting(0.25, 0, 1)
    step_scale: float = setting(0.01, 0)
    beta: float = setting(1.5, 0.3, 1.99)

    def phases(self) -> Sequence[Phase]:
        return [Phase(self.propose, self.accept), Phase(self.abandon, self.accept)]

    def propose(self, state: State, draws: Draws) -> Proposed:
        x, g = state.population.positions, state.best.positions[None]
        steps = self.step_scale * draws.levy(x.shape, self.beta) * draws.normal(x.shape)
        return x + steps * (x - g), ()

    def abandon(self, state: State, draws: Draws) -> Proposed:
        x = state.population.positions
        gaps = nest_gaps(x, draws)
        steps = draws.uniform(()) * gaps
        return x + jnp.where(draws.uniform(x.shape) > self.pa, steps, 0.0), ()

    accept = staticmethod(accept_greedily)


def nest_gaps(x: jax.Array, draws: Draws) -> jax.Array:
    """`x_P - x_Q`, for two random orders of the nests."""
    return rows_at(x, draws.permutation(len(x))) - rows_at(x, draws.permutation(len(x)))
