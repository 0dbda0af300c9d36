"""Harris hawks optimization (Heidari et al., 2019)."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp

from heartjax.optimizers.arithmetic import exact_mean
from heartjax.optimizers.base import (
    Accepted,
    Optimizer,
    Phase,
    Population,
    Proposed,
    State,
    rows_at,
    setting,
)
from heartjax.optimizers.draws import Draws


class HarrisHawks(Optimizer):
    """Perch, besiege or dive, by the prey's energy `E = 2 (1 - progress) (2u - 1)`.

    A diver tries `y`, then `z = y + levy_scale * U * L`, and stays unless one is better. All hawks
    move at once around a frozen mean, so a generation is one batch of twice the population.

    Attributes:
        levy_scale: 1 in the author's code, and 0.01 in his paper.
        beta: The Levy exponent.
        best_dive: 1 takes the best of `x`, `y` and `z`, as Too's toolbox does; 0 prefers `y`.
    """

    name = "hho"
    levy_scale: float = setting(1.0, 0)
    beta: float = setting(1.5, 0.3, 1.99)
    best_dive: float = setting(0.0, 0, 1)

    def phases(self) -> Sequence[Phase]:
        return [Phase(self.propose, self.accept, spares=True)]

    def remember(self, population: Population) -> jax.Array:
        """Which hawks are diving."""
        return jnp.zeros(len(population.fitness), bool)

    def propose(self, state: State, draws: Draws) -> Proposed:
        x, g = state.population.positions, state.best.positions[None]
        low, high, _ = state.space
        u_energy, u_jump, q, r, u1, u2 = (draws.uniform((len(x), 1)) for _ in range(6))
        E, J = 2 * (1 - state.progress) * (2 * u_energy - 1), 2 * (1 - u_jump)
        w, m = rows_at(x, draws.integers((len(x),), len(x))), exact_mean(x)
        explores, soft = jnp.abs(E) >= 1, jnp.abs(E) >= 0.5

        perch = jnp.where(
            q >= 0.5, w - u1 * jnp.abs(w - 2 * u2 * x), g - m - u1 * (low + u2 * (high - low))
        )
        besiege = jnp.where(soft, g - x - E * jnp.abs(J * g - x), g - E * jnp.abs(g - x))
        dive = g - E * jnp.abs(J * g - jnp.where(soft, x, m))
        dives = ~explores & (r < 0.5)
        y = jnp.where(explores, perch, jnp.where(dives, dive, besiege))
        z = y + self.levy_scale * draws.uniform(x.shape) * draws.levy(x.shape, self.beta)
        # A hawk that does not dive submits `y` twice: under the threshold, that is one fit.
        return jnp.concatenate([y, jnp.where(dives, z, y)]), dives[:, 0]

    def accept(self, state: State, candidates: Population) -> Accepted:
        x, dives = state.population, state.memory
        y, z = (candidates.take(half) for half in (slice(len(dives)), slice(len(dives), None)))
        takes_y = ~dives | (y.fitness < x.fitness)
        first = y.where(takes_y, x)
        takes_z = dives & (z.fitness < first.fitness) & (~takes_y | (self.best_dive > 0.5))
        return z.where(takes_z, first), dives
