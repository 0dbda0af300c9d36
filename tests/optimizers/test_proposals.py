"""One proposal of each optimizer, against the published equations in float64."""

import math

import numpy as np
import pytest
from optimizers.scripted import (
    HIGH,
    LOW,
    STEP,
    STEPS,
    D,
    N,
    Script,
    individuals,
    quickly_compiled,
    state_with,
)

import heartjax as hj
from heartjax.optimizers.swarm import Memory

x = state_with().population.positions.astype(np.float64)
g = state_with().best.positions.astype(np.float64)
s = STEP / STEPS
a = 2 * (1 - s)


def propose(name, state=None, phase=0, **settings):
    draws = Script()
    function = hj.optimizer(name, **settings).phases()[phase].propose
    proposals, memory = quickly_compiled(lambda state: function(state, draws))(
        state or state_with()
    )
    return np.asarray(proposals), memory, draws


def assert_matches(proposals, expected, draws):
    np.testing.assert_allclose(proposals, expected, rtol=1e-4, atol=2e-5)
    assert not draws.unread


def without_replacement(pool, places):
    pool = list(pool)
    return [pool.pop(place) for place in places]


def test_a_cuckoo_flies_in_proportion_to_its_distance_from_the_best():
    y, _, draws = propose("cs")
    assert_matches(y, x + 0.01 * draws.L() * draws.G() * (x - g), draws)


def test_cuckoos_walk_between_two_permutations_with_one_step_length():
    y, _, draws = propose("cs", phase=1)
    P, Q = draws.read("permutation", (N,)), draws.read("permutation", (N,))
    r = draws.read("uniform", ())
    assert_matches(y, x + r * (draws.U() > 0.25) * (x[P] - x[Q]), draws)


@pytest.mark.parametrize(("settings", "p_global"), [({}, 0.2), ({"p_global": 0.8}, 0.8)])
def test_a_flower_goes_global_or_walks_between_two_different_flowers(settings, p_global):
    y, _, draws = propose("fpa", **settings)
    switch, L, u = draws.u(), draws.L(), draws.u()
    places = zip(draws.below(N), draws.below(N - 1), strict=True)
    expected = []
    for i, pair in enumerate(places):
        j, k = without_replacement(range(N), pair)
        move = 0.01 * L[i] * (g - x[i]) if switch[i] < p_global else u[i] * (x[j] - x[k])
        expected.append(x[i] + move)
    assert 0 < (switch < p_global).sum() < N
    assert_matches(y, expected, draws)


@pytest.mark.parametrize(("settings", "span"), [({}, 2 + s), ({"l_stretch": 0}, 2)])
def test_a_whale_encircles_searches_or_spirals(settings, span):
    y, _, draws = propose("woa", **settings)
    A, C, p, turns = a * (2 * draws.u() - 1), 2 * draws.u(), draws.u(), 1 - span * draws.u()
    others = x[draws.below(N, (N, D)), np.arange(D)]
    expected, taken = [], set()
    for i in range(N):
        branch = "spiral" if p[i] >= 0.5 else "encircle" if abs(A[i]) < 1 else "search"
        factor = math.exp(turns[i]) * math.cos(2 * math.pi * turns[i])
        moves = {
            "encircle": g - A[i] * abs(C[i] * g - x[i]),
            "search": others[i] - A[i] * abs(C[i] * others[i] - x[i]),
            "spiral": g + abs(g - x[i]) * factor,
        }
        expected.append(moves[branch])
        taken.add(branch)
    assert taken == set(moves)
    assert_matches(y, expected, draws)


@pytest.mark.parametrize(("settings", "scale"), [({}, 1), ({"levy_scale": 0.01}, 0.01)])
def test_a_hawk_takes_one_of_six_moves_and_only_divers_add_a_flight(settings, scale):
    proposals, dives, draws = propose("hho", **settings)
    E, J, q, r = a * (2 * draws.u() - 1), 2 * (1 - draws.u()), draws.u(), draws.u()
    u1, u2, w, m = draws.u(), draws.u(), x[draws.below(N)], x.mean(axis=0)
    y, branches = [], []
    for i in range(N):
        moves = {
            "perch by a hawk": w[i] - u1[i] * abs(w[i] - 2 * u2[i] * x[i]),
            "perch at random": g - m - u1[i] * (LOW + u2[i] * (HIGH - LOW)),
            "soft besiege": g - x[i] - E[i] * abs(J[i] * g - x[i]),
            "hard besiege": g - E[i] * abs(g - x[i]),
            "soft dive": g - E[i] * abs(J[i] * g - x[i]),
            "hard dive": g - E[i] * abs(J[i] * g - m),
        }
        if abs(E[i]) >= 1:
            branch = "perch by a hawk" if q[i] >= 0.5 else "perch at random"
        else:
            branch = "soft " if abs(E[i]) >= 0.5 else "hard "
            branch += "besiege" if r[i] >= 0.5 else "dive"
        y.append(moves[branch])
        branches.append(branch)
    divers = np.char.endswith(branches, "dive")
    z = y + divers[:, None] * scale * draws.U() * draws.L()
    assert set(branches) == set(moves)
    np.testing.assert_array_equal(dives, divers)
    assert_matches(proposals, np.concatenate([y, z]), draws)


@pytest.mark.parametrize(("step", "steps", "active"), [(2, 10, 43), (0, 8, 54), (9, 10, 1)])
def test_a_moth_circles_an_active_flame_at_its_distance_from_its_own(step, steps, active):
    flames = individuals(2)
    y, _, draws = propose("mfo", state_with(flames, step, steps))
    F, done = flames.positions.astype(np.float64), (step + 1) / steps
    assert math.floor(N - (N - 1) * done + 0.5) == active
    turns = 1 - (2 + done) * draws.U()
    centres = F[[min(i, active - 1) for i in range(N)]]
    assert_matches(y, centres + abs(F - x) * np.exp(turns) * np.cos(2 * np.pi * turns), draws)


def test_a_wolf_averages_three_leaders_with_separate_draws():
    leaders = individuals(2, size=3)
    y, _, draws = propose("gwo", state_with(leaders))
    pulls = [w - a * (2 * draws.U() - 1) * abs(2 * draws.U() * w - x) for w in leaders.positions]
    assert_matches(y, np.mean(pulls, axis=0), draws)


@pytest.mark.parametrize(("flips", "vmax"), [(False, 0.2 * (HIGH - LOW)), (True, 6)])
def test_a_particle_moves_by_its_clipped_velocity(flips, vmax):
    v, p = individuals(2).positions, individuals(3)
    y, memory, draws = propose("pso", state_with(Memory(v, p), flips=flips))
    free = (0.9 - 0.5 * s) * v + 2 * draws.U() * (p.positions - x) + 2 * draws.U() * (g - x)
    assert 0 < (abs(free) > vmax).mean() < 1
    assert_matches(memory.velocities, free.clip(-vmax, vmax), draws)
    assert_matches(y, x + free.clip(-vmax, vmax), draws)


@pytest.mark.parametrize(("settings", "rate"), [({}, 0.9), ({"crossover": 0}, 0)])
def test_differential_evolution_mixes_three_others_in_at_least_one_dimension(settings, rate):
    y, _, draws = propose("de", **settings)
    places = zip(draws.below(N - 1), draws.below(N - 2), draws.below(N - 3), strict=True)
    forced, crosses = draws.below(D, (N, 1)), draws.U() < rate
    expected = x.copy()
    for i, triple in enumerate(places):
        j, k, h = without_replacement([other for other in range(N) if other != i], triple)
        crosses[i, forced[i]] = True
        expected[i, crosses[i]] = (x[j] + 0.5 * (x[k] - x[h]))[crosses[i]]
    assert_matches(y, expected, draws)


def test_children_come_from_a_roulette_one_cut_and_rare_flips():
    children, _, draws = propose("ga")
    _, masks, fitness = state_with().population
    pairs = math.ceil(N / 2)
    wheel = np.cumsum(1 / (1 + fitness.astype(np.float64)))
    mothers, fathers = masks[np.searchsorted(wheel, draws.read("uniform", (2, pairs)) * wheel[-1])]
    crosses = draws.read("uniform", (pairs, 1))[:, 0] < 0.8
    cuts = 1 + draws.below(D - 1, (pairs, 1))[:, 0]
    for mother, father, cut in zip(mothers, fathers, np.where(crosses, cuts, D), strict=True):
        mother[cut:], father[cut:] = father[cut:].copy(), mother[cut:].copy()
    flips = draws.U() < 0.01
    assert flips.any() and not crosses.all()
    assert_matches(children, np.concatenate([mothers, fathers])[:N] ^ flips, draws)


def test_first_positions_are_uniform_within_the_bounds():
    draws = Script()
    positions = hj.optimizer("woa").start(state_with().space, (N, D), draws)
    assert_matches(positions, LOW + (HIGH - LOW) * draws.U(), draws)
