"""The slime mould algorithm (Li et al., 2020)."""

import jax
import jax.numpy as jnp

from heartjax.optimizers.arithmetic import excess, shares_of_largest, time_share
from heartjax.optimizers.base import Optimizer, Proposed, State, setting
from heartjax.optimizers.draws import Draws, stable_order


class SlimeMould(Optimizer):
    """Approach the best, `y = g + vb * (W * x_A - x_B)`, or shrink to the origin, `y = vc * x`.

    A coordinate approaches with the chance `tanh(f - f_g)`, so the scale of the fitness matters.
    `vc` is uniform within `1 - t / T` of 0, and `vb` within the `atanh` of that.

    In the authors' code `x_A` and `x_B` may have moved already; here all move at once. An infinite
    fitness weighs as the worst finite one.

    Attributes:
        restart: The chance that an individual starts afresh, z.
        diagonal: Whether a restart draws one number for all coordinates, as the authors' code
            does. Under the threshold that selects all features or none.
    """

    name = "sma"
    restart: float = setting(0.03, 0, 1)
    diagonal: bool = True

    def propose(self, state: State, draws: Draws) -> Proposed:
        x, _, fitness = state.population
        g, each = state.best.positions[None], (len(x), 1)
        low, high, _ = state.space
        b = 1 - time_share(state, first=1)
        vb = jnp.arctanh(jnp.minimum(b, 1 - 1e-7)) * (2 * draws.uniform(x.shape) - 1)
        vc = b * (2 * draws.uniform(x.shape) - 1)
        W = 1 + draws.uniform(x.shape) * _smells(fitness)[:, None]
        x_A, x_B = (
            jnp.take_along_axis(x, draws.integers(x.shape, len(x)), 0, mode="promise_in_bounds")
            for _ in range(2)
        )
        approaches = draws.uniform(x.shape) < jnp.tanh(excess(fitness, state.best.fitness))[:, None]
        y = jnp.where(approaches, g + vb * (W * x_A - x_B), vc * x)
        restarts = draws.uniform(each) < self.restart
        fresh = low + (high - low) * draws.uniform(each if self.diagonal else x.shape)
        return jnp.where(restarts, fresh, y), ()


def _smells(fitness: jax.Array) -> jax.Array:
    """`log10(1 + (f - best) / (worst - best))`, negated in the worse half."""
    smells = jnp.log10(1 + shares_of_largest(excess(fitness, fitness.min())))
    return smells.at[stable_order(fitness)[len(fitness) // 2 :]].multiply(-1)
