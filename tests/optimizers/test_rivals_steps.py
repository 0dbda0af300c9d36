"""Steps of the salps, waves, slime mould, equilibrium and L-SHADE, against float64 NumPy."""

import jax
import numpy as np
import pytest
from optimizers.scripted import (
    HIGH,
    LOW,
    STEP,
    STEPS,
    D,
    N,
    individuals,
    quickly_compiled,
    state_with,
)
from optimizers.test_proposals import assert_matches, g, propose, without_replacement, x
from scipy.stats import cauchy

import heartjax as hj
from heartjax.optimizers.base import Space
from heartjax.optimizers.draws import Draws, repeat_keys

f = state_with().population.fitness.astype(np.float64)
HALF = N // 2


def time(first):
    """The authors count the first population as an iteration."""
    return (STEP + first) / (STEPS + 1)


def test_leading_salps_circle_the_best_and_the_rest_follow_in_a_chain():
    y, _, draws = propose("ssa")
    lengths, signs = (draws.read("uniform", (HALF, D)) for _ in range(2))
    steps = 2 * np.exp(-((4 * time(2)) ** 2)) * (LOW + lengths * (HIGH - LOW))
    chain = list(np.where(signs < 0.5, g + steps, g - steps))
    for salp in x[HALF:]:
        chain.append((salp + chain[-1]) / 2)
    assert_matches(y, chain, draws)


def test_a_wave_moves_in_proportion_to_the_distance_from_the_scaled_best():
    y, _, draws = propose("sca")
    wave = np.cos(2 * np.pi * (1 - 2 * draws.U()))
    assert_matches(y, x + 2 * (1 - time(2)) * wave * np.abs(2 * draws.U() * g - x), draws)


@pytest.mark.parametrize("diagonal", [True, False])
def test_slime_approaches_shrinks_or_restarts(diagonal):
    state = state_with()
    state = state._replace(best=state.best._replace(fitness=np.float32(0.1)))
    y, _, draws = propose("sma", state, restart=0.2, diagonal=diagonal)
    b = 1 - time(1)
    vb, vc = np.arctanh(b) * (2 * draws.U() - 1), b * (2 * draws.U() - 1)
    signs = np.where(f.argsort(kind="stable").argsort() < HALF, 1, -1)
    W = 1 + draws.U() * (signs * np.log10((f.min() - f) / (f.min() - f.max()) + 1))[:, None]
    x_A, x_B = (x[draws.below(N, (N, D)), np.arange(D)] for _ in range(2))
    moved = np.where(draws.U() < np.tanh(f - 0.1)[:, None], g + vb * (W * x_A - x_B), vc * x)
    restarts = draws.u()[:, None] < 0.2
    fresh = LOW + (HIGH - LOW) * (draws.u()[:, None] if diagonal else draws.U())
    assert_matches(y, np.where(restarts, fresh, moved), draws)


def test_a_particle_moves_about_a_member_of_the_equilibrium_pool():
    pool = individuals(5, 4)
    y, _, draws = propose("eo", state_with(pool))
    e = np.vstack([pool.positions, pool.positions.mean(axis=0)])[draws.below(5)]
    rate, t = draws.U(), (1 - time(0)) ** time(0)
    F = 2 * np.sign(draws.U() - 0.5) * (np.exp(-rate * t) - 1)
    G = ((draws.u() >= 0.5) * 0.5 * draws.u())[:, None] * (e - rate * x) * F
    assert_matches(y, e + (x - e) * F + G / rate * (1 - F), draws)


def test_the_equilibrium_pool_discards_beaten_members_and_refuses_ties():
    accept, rng = quickly_compiled(hj.optimizer("eo").accept), np.random.default_rng(0)
    for _ in range(20):
        pool = individuals(5, 4)._replace(fitness=np.float32([20, 30, 40, np.inf]))
        candidates = individuals(2)._replace(fitness=rng.integers(15, 99, N).astype(np.float32))
        _, after = accept(state_with(pool), candidates)
        positions, marks = pool.positions.copy(), pool.fitness.copy()
        for y, fitness in zip(candidates.positions, candidates.fitness, strict=True):
            for place in range(4):
                if (fitness > marks[:place]).all() and fitness < marks[place]:
                    positions[place], marks[place] = y, fitness
        np.testing.assert_array_equal(after.positions, positions)


def lshade_memory(**changes):
    memory = hj.optimizer("lshade").remember(individuals(1))
    history = np.float32([[0.5, 0.5], [0.1, 0.9], [0.9, -1], [0.3, 0.05], [0.7, 1]])
    archive = individuals(3, len(memory.archive)).positions
    return memory._replace(history=history, archive=archive, **changes)


def test_lshade_moves_towards_an_elite_and_away_from_the_population_or_the_archive():
    active, archived = 50, 70  # the archive has room for 1.4 times the population
    before = lshade_memory(active=np.int32(active), archived=np.int32(80))
    y, memory, draws = propose("lshade", state_with(before))
    assert memory.archived == archived
    mean_F, mean_CR = np.asarray(memory.history, float)[draws.below(5)].T
    negative = cauchy.cdf(0, mean_F, 0.1)
    F = np.minimum(cauchy.ppf(negative + draws.u() * (1 - negative), mean_F, 0.1), 1)
    CR = np.clip(mean_CR + 0.1 * draws.read("normal", (N, 1))[:, 0], 0, 1)
    np.testing.assert_allclose(memory.rates, np.column_stack([F, CR]), atol=1e-5)
    elite = f.argsort(kind="stable")[draws.below(6)]
    places = np.column_stack([draws.below(active - 1), draws.below(active + archived - 2)])
    forced, chances = draws.below(D, (N, 1)), draws.U()
    everyone = np.vstack([x[:active], memory.archive[:archived]])
    for i in range(active):
        j, k = without_replacement(np.delete(range(len(everyone)), i), places[i])
        v = x[i] + F[i] * (x[elite[i]] - x[i] + x[j] - everyone[k])
        v = np.select([v < LOW, v > HIGH], [(x[i] + LOW) / 2, (x[i] + HIGH) / 2], v)
        crossed = (chances[i] < CR[i]) | (np.arange(D) == forced[i])
        np.testing.assert_allclose(y[i], np.where(crossed, v, x[i]), atol=1e-4)


def test_lshade_learns_from_gains_archives_beaten_parents_and_retires_the_rest():
    rng, active, room = np.random.default_rng(0), 50, 70
    rates, evictions = rng.random((N, 2), np.float32), rng.integers(5, size=N, dtype=np.int32)
    counts = {"active": np.int32(active), "archived": np.int32(65), "updates": np.int32(7)}
    before = lshade_memory(rates=rates, evictions=evictions, spent=np.int32(150), **counts)
    state, trials = state_with(before), individuals(2)
    state.population.fitness[active:] = trials.fitness[active:] = np.inf
    accept = quickly_compiled(hj.optimizer("lshade").accept)
    population, after = accept(state, trials)

    gains, archive = np.maximum(f - trials.fitness, 0), list(before.archive[:65])
    for i in np.flatnonzero(gains):
        place = len(archive) if len(archive) < room else evictions[i]
        archive[place : place + 1] = [x[i]]
    np.testing.assert_array_equal(after.archive[: after.archived], archive)
    history = before.history.copy()
    history[2] = gains @ rates**2 / (gains @ rates)
    np.testing.assert_allclose(after.history, history, rtol=1e-5)
    kept = np.where((trials.fitness <= f)[:, None], trials.positions, x)[:active]
    order = np.minimum(trials.fitness, f)[:active].argsort(kind="stable")
    assert after.active == 44  # 61 - (61 - 4) * 200 / 671
    np.testing.assert_array_equal(population.positions[:44], kept[order[:44]])
    assert np.isinf(population.fitness[44:]).all()

    never_crossed = before._replace(rates=rates * np.float32([1, 0]))
    _, uncrossed = accept(state._replace(memory=never_crossed), trials)
    assert uncrossed.history[2, 1] == -1
    _, unbeaten = accept(state, trials._replace(fitness=trials.fitness + 1))
    np.testing.assert_array_equal(unbeaten.history, before.history)
    assert unbeaten.updates == 7


@pytest.mark.parametrize("name", ["sma", "eo", "lshade"])
def test_no_fitness_however_extreme_gives_a_proposal_that_is_not_finite(name):
    optimizer, rng = hj.optimizer(name), np.random.default_rng(0)
    space = Space(np.full((1, D), LOW, np.float32), np.arange(3, 3 + D, dtype=np.float32)[None])

    @quickly_compiled
    def second_proposal(first, second, key):
        population = individuals(1)._replace(fitness=first)
        population = jax.tree.map(jax.numpy.asarray, population)
        state = state_with(optimizer.remember(population), step=0)
        state = state._replace(population=population, best=population.take(first.argmin()))
        _, memory = optimizer.propose(state._replace(space=space), Draws(key))
        trials = population._replace(fitness=second)
        population, memory = optimizer.accept(state._replace(memory=memory), trials)
        return optimizer.propose(state._replace(population=population, memory=memory), Draws(key))

    for values in ([np.inf], [0], [np.inf, 1], [3e38, -3e38, 0], [1e-38, 0], [-np.inf, np.inf, -1]):
        first, second = rng.choice(np.float32(values), (2, N))
        assert np.isfinite(second_proposal(first, second, repeat_keys(0, 1)[0])[0]).all(), values
