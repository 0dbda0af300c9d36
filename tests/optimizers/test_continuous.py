"""The update functions, with no masks, on the usual continuous test functions."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import heartjax as hj
from heartjax.optimizers.base import Population, Space, State
from heartjax.optimizers.draws import Draws, repeat_keys

SIZE, WIDTH, STEPS, SEEDS = 30, 30, 500, 11
SPHERE, SHIFTED, RASTRIGIN = range(3)
SHIFT = np.tile(np.float32([30, -30]), (1, WIDTH // 2))

# Medians of a separate float64 implementation: sphere, shifted sphere, Rastrigin.
EXPECTED = {
    "cs": (9, 12, 99),
    "fpa": (700, 3700, 130),
    "woa": (0, 2000, 0),
    "hho": (0, 36, 0),
    "gwo": (0, 910, 9),
    "mfo": (0.14, 9800, 140),
    "pso": (0.3, 0.6, 64),
    "de": (0.4, 0.05, 160),
}


def minimise(optimizer, function, key):
    bound = jnp.where(function == RASTRIGIN, np.float32(5.12), np.float32(100))

    def evaluate(proposals):
        x = jnp.clip(proposals, -bound, bound)
        terms = (x - jnp.where(function == SHIFTED, SHIFT, 0)) ** 2
        terms += jnp.where(function == RASTRIGIN, 10 - 10 * jnp.cos(2 * jnp.pi * x), 0)
        return Population(x, x > 0, terms.sum(1))

    def leader(population):
        return population.take(population.fitness.argmin())

    def generation(step, state):
        for stream, phase in enumerate(optimizer.phases()):
            proposals, memory = phase.propose(state, Draws(key, step + 1, stream))
            population, memory = phase.accept(state._replace(memory=memory), evaluate(proposals))
            state = state._replace(population=population, memory=memory)
        best = leader(state.population)
        best = best.where(best.fitness < state.best.fitness, state.best)
        return state._replace(best=best, step=step + 1)

    space = Space(-bound, bound)
    first = evaluate(optimizer.start(space, (SIZE, WIDTH), Draws(key)))
    state = State(first, leader(first), optimizer.remember(first), space, 0, STEPS)
    return lax.fori_loop(0, STEPS, generation, state).best.fitness


@pytest.mark.parametrize("name", EXPECTED)
def test_median_results_have_the_expected_order_of_magnitude(name):
    run = jax.jit(lambda *jobs: lax.map(lambda job: minimise(hj.optimizer(name), *job), jobs))
    found = run(np.repeat([SPHERE, SHIFTED, RASTRIGIN], SEEDS), repeat_keys(0, 3 * SEEDS))
    medians = np.median(np.reshape(found, (3, SEEDS)), axis=1)
    for function, (median, expected) in enumerate(zip(medians, EXPECTED[name], strict=True)):
        factor = 3 if function == RASTRIGIN else 10
        assert expected / factor <= median <= max(expected * factor, 1e-12), medians
