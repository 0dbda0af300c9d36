"""The sine cosine algorithm (Mirjalili, 2016)."""

import jax.numpy as jnp

from heartjax.optimizers.arithmetic import time_share
from heartjax.optimizers.base import Optimizer, Proposed, State, setting, spiral
from heartjax.optimizers.draws import Draws


class SineCosine(Optimizer):
    """`y = x + amplitude * (1 - t / T) * cos(angle) * |2U * g - x|`, and every move is taken.

    The author's code tosses a coin between the sine and the cosine of a uniform angle. The two
    have one distribution, so there is no coin here.

    Attributes:
        amplitude: The wave's height at the start, a.
    """

    name = "sca"
    amplitude: float = setting(2.0, 0, 100)

    def propose(self, state: State, draws: Draws) -> Proposed:
        x, g = state.population.positions, state.best.positions[None]
        height = self.amplitude * (1 - time_share(state, first=2))
        wave = spiral(jnp.float32(0), draws.uniform(x.shape), b=0.0)  # a circle: the cosine alone
        return x + height * wave * jnp.abs(2 * draws.uniform(x.shape) * g - x), ()
