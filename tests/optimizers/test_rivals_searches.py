"""NSGA-II's ranking and floating selection against plain references, and whole searches."""

from itertools import pairwise

import numpy as np
import pytest
from engine.samples import WIDTH, small_problem, small_search
from optimizers.scripted import N, Script, quickly_compiled, state_with

import heartjax as hj
from bench import rivals_plain
from bench.rivals_tasks import code_of
from heartjax.optimizers import nsga2

ALL_MASKS = np.arange(2**WIDTH)[:, None] >> np.arange(WIDTH) & 1 == 1


def dominance(points):
    """Whether each row's point dominates each column's."""
    return (points[:, None] <= points[None]).all(2) & (points[:, None] < points[None]).any(2)


def peeled_fronts(points):
    beats, fronts = dominance(points), np.full(len(points), -1)
    while (left := fronts < 0).any():
        fronts[left & ~beats[left].any(0)] = fronts.max() + 1
    return fronts


@pytest.mark.parametrize("count", [N, 600])
def test_fronts_and_crowding_distances_are_as_deb_defines_them(count):
    points = np.random.default_rng(0).integers(20, size=(count, 2)).astype(np.float32)
    fronts, room = quickly_compiled(nsga2._standings)(*points.T)
    np.testing.assert_array_equal(fronts, peeled_fronts(points))
    for front in range(fronts.max() + 1):
        members = np.flatnonzero(fronts == front)
        members = members[points[members, 0].argsort(kind="stable")]
        line = points[members]
        inner = (np.abs(line[2:] - line[:-2]) / np.maximum(np.ptp(line, axis=0), 1)).sum(1)
        expected = [np.inf, *inner, np.inf][: len(members)]
        np.testing.assert_allclose(np.asarray(room)[members], expected, rtol=1e-6)


def test_a_tournament_goes_by_dominance_and_then_by_crowding():
    points, draws = np.random.default_rng(0).integers(20, size=(N, 2)).astype(np.float32), Script()
    winners, (_, room) = quickly_compiled(
        lambda *both: (nsga2._tournaments(*both, draws), nsga2._standings(*both))
    )(*points.T)
    a, b = np.reshape([draws.read("permutation", (N,)) for _ in range(2)], (N, 2)).T
    beats, room = dominance(points), np.asarray(room)
    expected = np.select([beats[a, b], beats[b, a], room[a] >= room[b]], [a, b, a], b)
    np.testing.assert_array_equal(winners, expected)


def test_an_empty_subset_is_on_the_last_front_however_small():
    masks = np.tri(4, k=-1, dtype=bool)
    population = hj.Population(masks, masks, np.float32([np.inf, 0.3, 0.2, 0.2]))
    rank = quickly_compiled(lambda: nsga2._standings(*nsga2._objectives(state_with(), population)))
    assert rank()[0].tolist() == [2, 0, 0, 1]


def test_nsga2_finds_the_exact_front_whatever_the_size_penalty():
    problems = [small_problem(metric="neg_log_loss", size_penalty=each) for each in (0, 0.5)]
    losses = problems[0].fitness(ALL_MASKS[1:])
    exact = 1 + np.flatnonzero(peeled_fronts(np.column_stack([losses, ALL_MASKS[1:].sum(1)])) == 0)
    free, penalised = (small_search(each, "nsga2", iterations=60).pareto for each in problems)
    np.testing.assert_array_equal(free.masks, penalised.masks)
    assert set(code_of(free.masks[free.repeats == 0])) == set(exact)


def correlated_problem(seed, **options):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(60, 3)) @ rng.normal(size=(3, WIDTH)) + rng.normal(0, 0.5, (60, WIDTH))
    return hj.Problem(X, X @ rng.normal(size=WIDTH) + rng.normal(size=60), "ridge", cv=3, **options)


def test_floating_selection_reaches_the_plain_algorithms_subsets_at_its_cost():
    floated = 0
    for seed in range(6):
        problem = correlated_problem(seed)
        bests, scored = rivals_plain.sffs(problem.fitness(ALL_MASKS), as_peer=False)
        result = small_search(problem, "sffs", iterations=None, evaluations=scored + 1)
        assert code_of(result.front.masks).tolist() == bests
        assert (result.masks == result.masks[0]).all()
        floated += any(smaller & ~larger for smaller, larger in pairwise(bests))
    assert floated >= 3


def test_floating_selection_starts_again_at_max_features():
    problem = correlated_problem(0, max_features=3)
    result = small_search(problem, "sffs", iterations=None, evaluations=1000)
    assert (result.fitness == hj.exhaustive(problem).fitness).all()


def test_a_budget_below_one_step_tries_random_single_features():
    result = small_search(correlated_problem(0), "sffs", iterations=None, evaluations=7)
    assert (result.masks.sum(axis=1) == 1).all() and len(np.unique(result.masks, axis=0)) > 1
