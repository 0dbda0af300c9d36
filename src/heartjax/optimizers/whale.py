"""The whale optimization algorithm (Mirjalili and Lewis, 2016)."""

import jax.numpy as jnp

from heartjax.optimizers.base import Optimizer, Proposed, State, setting, spiral
from heartjax.optimizers.draws import Draws


class Whale(Optimizer):
    """Encircle, `y = w - A * |C * w - x|`, or spiral, `y = g + |g - x| * exp(b l) * cos(2 pi l)`.

    `w` is the best whale while `|A| < 1`, and otherwise a random one per dimension.

    Attributes:
        b: The spiral's constant.
        l_stretch: How far the least `l` falls below -1 over the run: 1 in the authors' code.
    """

    name = "woa"
    b: float = setting(1.0, 0, 10)
    l_stretch: float = setting(1.0, 0, 1)

    def propose(self, state: State, draws: Draws) -> Proposed:
        x, g = state.population.positions, state.best.positions[None]
        each = (len(x), 1)
        A = 2 * (1 - state.progress) * (2 * draws.uniform(each) - 1)
        C = 2 * draws.uniform(each)
        encircles = draws.uniform(each) < 0.5
        factor = spiral(self.l_stretch * state.progress, draws.uniform(each), self.b)
        chosen = draws.integers(x.shape, len(x))
        others = jnp.take_along_axis(x, chosen, axis=0, mode="promise_in_bounds")
        w = jnp.where(jnp.abs(A) < 1, g, others)
        return jnp.where(encircles, w - A * jnp.abs(C * w - x), g + jnp.abs(g - x) * factor), ()
