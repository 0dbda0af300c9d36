"""Who survives a generation, and what is remembered, when many fitness values tie."""

import numpy as np
import pytest
from optimizers.scripted import N, individuals, quickly_compiled, state_with

import heartjax as hj
from heartjax.optimizers.swarm import Memory


def rows(population):
    """Each individual as (fitness, position, mask), so that the three are compared together."""
    positions, masks, fitness = (np.asarray(each).tolist() for each in population)
    return list(zip(fitness, positions, masks, strict=True))


def best_first(listed):
    return sorted(listed, key=lambda row: row[0])


CANDIDATES = individuals(2)
CANDIDATES.fitness[:3] = np.inf
OLD, NEW = rows(state_with().population), rows(CANDIDATES)


def accept(name, memory=(), candidates=CANDIDATES, phase=0, **settings):
    function = hj.optimizer(name, **settings).phases()[phase].accept
    population, memory = quickly_compiled(function)(state_with(memory), candidates)
    return rows(population), memory


def first_memory(name):
    return quickly_compiled(hj.optimizer(name).remember)(state_with().population)


@pytest.mark.parametrize(("name", "phase"), [("cs", 0), ("cs", 1), ("fpa", 0), ("de", 0)])
def test_greedy_optimizers_take_a_move_that_is_no_worse(name, phase):
    pairs = list(zip(OLD, NEW, strict=True))
    assert any(x[0] == y[0] for x, y in pairs)
    assert accept(name, phase=phase)[0] == [y if y[0] <= x[0] else x for x, y in pairs]


@pytest.mark.parametrize("name", ["woa", "random"])
def test_unconditional_optimizers_take_every_move(name):
    assert accept(name)[0] == NEW


@pytest.mark.parametrize("best_dive", [0, 1])
def test_a_diver_needs_a_strict_gain_and_other_hawks_always_move(best_dive):
    candidates, dives = individuals(3, size=2 * N), np.arange(N) % 4 > 0
    expected = []
    for x, y, z, diving in zip(OLD, rows(candidates)[:N], rows(candidates)[N:], dives, strict=True):
        if not diving:
            expected.append(y)
        elif best_dive:
            expected.append(best_first([x, y, z])[0])
        else:
            expected.append(y if y[0] < x[0] else z if z[0] < x[0] else x)
    assert accept("hho", dives, candidates, best_dive=best_dive)[0] == expected


def test_flames_are_the_best_so_far_and_a_new_moth_wins_a_tie():
    flames = first_memory("mfo")
    assert rows(flames) == best_first(OLD)
    moths, flames = accept("mfo", flames)
    assert moths == NEW
    assert rows(flames) == best_first(NEW + best_first(OLD))[:N]


def test_leaders_are_the_best_three_and_an_old_leader_wins_a_tie():
    leaders = first_memory("gwo")
    assert rows(leaders) == best_first(OLD)[:3]
    candidates = individuals(2)
    candidates.fitness[7] = 0
    wolves, leaders = accept("gwo", leaders, candidates)
    assert wolves == rows(candidates)
    assert rows(leaders) == [wolves[7], *best_first(OLD)[:2]]


def test_particles_start_at_rest_as_their_own_best():
    velocities, bests = first_memory("pso")
    assert not np.any(velocities)
    assert rows(bests) == OLD


def test_a_personal_best_changes_on_strict_improvement_only():
    velocities, bests = individuals(4).positions, individuals(5)
    particles, memory = accept("pso", Memory(velocities, bests))
    assert particles == NEW
    pairs = zip(rows(bests), NEW, strict=True)
    assert rows(memory.personal_bests) == [y if y[0] < p[0] else p for p, y in pairs]
    np.testing.assert_array_equal(memory.velocities, velocities)


def test_the_best_of_children_and_parents_survive_and_a_child_wins_a_tie():
    assert accept("ga")[0] == best_first(NEW + OLD)[:N]
