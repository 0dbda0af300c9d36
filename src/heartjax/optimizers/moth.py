"""Moth-flame optimization (Mirjalili, 2015)."""

import jax.numpy as jnp

from heartjax.optimizers.base import (
    Accepted,
    Optimizer,
    Population,
    Proposed,
    State,
    rows_at,
    setting,
    spiral,
)
from heartjax.optimizers.draws import Draws


class MothFlame(Optimizer):
    """Moth `i` spirals round flame `min(i, n - 1)`, at its distance from flame `i`.

    The flames are the best positions so far, and their active number `n` falls to 1. The author's
    code merges moths into the flames a generation late; here they merge at once.

    Attributes:
        b: The spiral's constant.
    """

    name = "mfo"
    b: float = setting(1.0, 0, 10)

    def remember(self, population: Population) -> Population:
        """The flames."""
        return population.fittest(len(population.fitness))

    def propose(self, state: State, draws: Draws) -> Proposed:
        x, flames = state.population.positions, state.memory.positions
        done, size = state.step + 1, len(x)
        # floor(N - (N - 1) * done / steps + 0.5), in whole numbers so that halves round exactly.
        active = size + (state.steps - 2 * (size - 1) * done) // (2 * state.steps)
        centres = rows_at(flames, jnp.minimum(jnp.arange(size, dtype=jnp.int32), active - 1))
        factor = spiral(state._replace(step=done).progress, draws.uniform(x.shape), self.b)
        return centres + jnp.abs(flames - x) * factor, state.memory

    def accept(self, state: State, candidates: Population) -> Accepted:
        return candidates, candidates.join(state.memory).fittest(len(candidates.fitness))
