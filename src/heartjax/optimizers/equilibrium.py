"""The equilibrium optimizer (Faramarzi et al., 2020)."""

import jax.numpy as jnp
from jax import lax

from heartjax.optimizers.arithmetic import time_share
from heartjax.optimizers.base import (
    Accepted,
    Optimizer,
    Population,
    Proposed,
    State,
    accept_greedily,
    rows_at,
    setting,
)
from heartjax.optimizers.draws import Draws

_POOL = 4


class Equilibrium(Optimizer):
    """Greedy moves: `y = e + (x - e) F + G (1 - F) / lambda`, about a member `e` of the pool.

    The pool is four good positions and their mean. As in the authors' code, a member that is beaten
    is discarded, not moved down. A place that nothing has taken yet holds the first population's
    best; in their code it holds the origin.

    Attributes:
        a1: Scales `F`, and so the exploration.
        a2: How fast `F` fades.
        gp: The chance that a move has no generation term `G`.
    """

    name = "eo"
    a1: float = setting(2.0, 0, 100)
    a2: float = setting(1.0, 0, 100)
    gp: float = setting(0.5, 0, 1)

    def remember(self, population: Population) -> Population:
        """The pool."""
        best = population.take(jnp.full(_POOL, jnp.argmin(population.fitness)))
        return _admit(best._replace(fitness=jnp.full_like(best.fitness, jnp.inf)), population)

    def propose(self, state: State, draws: Draws) -> Proposed:
        x, pool = state.population.positions, state.memory.positions
        each, done = (len(x), 1), time_share(state, first=0)
        mean = (pool[0] + pool[1] + pool[2] + pool[3]) / _POOL
        e = rows_at(jnp.vstack([pool, mean]), draws.integers((len(x),), _POOL + 1))
        turnover = draws.uniform(x.shape)
        F = self.a1 * jnp.expm1(-turnover * (1 - done) ** (self.a2 * done))
        F = jnp.where(draws.uniform(x.shape) > 0.5, F, -F)
        control = jnp.where(draws.uniform(each) >= self.gp, draws.uniform(each) / 2, 0)
        G = control * (e - turnover * x) * F
        return e + (x - e) * F + G / turnover * (1 - F), state.memory

    def accept(self, state: State, candidates: Population) -> Accepted:
        population, _ = accept_greedily(state, candidates)
        return population, _admit(state.memory, candidates)


def _admit(pool: Population, candidates: Population) -> Population:
    """Each candidate in turn takes the first place that it beats, unless it ties a higher one."""
    waiting, holders = candidates.fitness, []
    for place in range(_POOL):
        queue = jnp.append(pool.fitness[place], waiting)
        winner = jnp.argmin(queue)
        holders.append(jnp.where(winner == 0, place, _POOL + winner - 1))
        waiting = jnp.where(waiting > lax.cummin(queue)[:-1], waiting, jnp.inf)
    return pool.join(candidates).take(jnp.stack(holders))
