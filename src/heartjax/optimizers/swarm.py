"""Particle swarm optimization (Kennedy and Eberhart, 1995), with a falling inertia."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from heartjax.optimizers.base import Accepted, Optimizer, Population, Proposed, State, setting
from heartjax.optimizers.draws import Draws
from heartjax.optimizers.transfer import LIMIT


class Memory(NamedTuple):
    velocities: jax.Array
    personal_bests: Population


class ParticleSwarm(Optimizer):
    """`v = inertia * v + cognitive * U * (p - x) + social * U * (g - x)`, then `y = x + v`.

    Attributes:
        inertia_start: The inertia at the start. It falls evenly to `inertia_end`.
        inertia_end: The inertia at the end.
        cognitive: The pull of the personal best `p`.
        social: The pull of the best so far.
        max_speed: The limit on `|v|`, as a share of the range; it is 6 under a V function.
    """

    name = "pso"
    inertia_start: float = setting(0.9, 0)
    inertia_end: float = setting(0.4, 0)
    cognitive: float = setting(2.0, 0)
    social: float = setting(2.0, 0)
    max_speed: float = setting(0.2, 0)

    def remember(self, population: Population) -> Memory:
        return Memory(jnp.zeros_like(population.positions), population)

    def propose(self, state: State, draws: Draws) -> Proposed:
        x, g = state.population.positions, state.best.positions[None]
        v, p = state.memory
        inertia = self.inertia_start + (self.inertia_end - self.inertia_start) * state.progress
        v = inertia * v + self.cognitive * draws.uniform(x.shape) * (p.positions - x)
        v += self.social * draws.uniform(x.shape) * (g - x)
        low, high, flips = state.space
        limit = jnp.where(flips, LIMIT, self.max_speed * (high - low))
        v = jax.lax.optimization_barrier(jnp.clip(v, -limit, limit))  # or XLA computes it twice
        return x + v, Memory(v, p)

    def accept(self, state: State, candidates: Population) -> Accepted:
        v, p = state.memory
        return candidates, Memory(v, candidates.where(candidates.fitness < p.fitness, p))
