"""The salp swarm algorithm (Mirjalili et al., 2017)."""

import jax
import jax.numpy as jnp
from jax import lax

from heartjax.optimizers.arithmetic import time_share
from heartjax.optimizers.base import Optimizer, Proposed, State
from heartjax.optimizers.draws import Draws


class SalpSwarm(Optimizer):
    """Leaders circle the best, `y = g +- c * (low + U * (high - low))`, and a chain follows them.

    `c = 2 exp(-(4 t / T)^2)`. A follower goes halfway to where the salp before it has just moved.
    As in the authors' code, the first half leads and the two signs are equally likely. Their
    paper has one leader.
    """

    name = "ssa"

    def propose(self, state: State, draws: Draws) -> Proposed:
        x, g = state.population.positions, state.best.positions[None]
        low, high, _ = state.space
        half = (len(x) // 2, x.shape[1])
        c = 2 * jnp.exp(-((4 * time_share(state, first=2)) ** 2))
        steps = c * (low + draws.uniform(half) * (high - low))
        leaders = g + jnp.where(draws.uniform(half) < 0.5, steps, -steps)
        _, followers = lax.scan(_follow, leaders[-1], x[len(leaders) :])
        return jnp.concatenate([leaders, followers]), ()


def _follow(ahead: jax.Array, salp: jax.Array) -> tuple[jax.Array, jax.Array]:
    moved = (salp + ahead) / 2
    return moved, moved
