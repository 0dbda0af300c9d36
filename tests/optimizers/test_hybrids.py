"""What a researcher's own optimizer may do, and what it is told when it goes wrong."""

import random
from typing import Literal

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from engine.samples import small_problem
from jax import lax

import heartjax as hj
from heartjax.optimizers.draws import repeat_keys
from heartjax.optimizers.fresh import with_fresh_draws

GENERATOR = np.random.default_rng(0)


class Hybrid(hj.Optimizer):
    opposition: bool = True
    neighbours: int = hj.setting(3, 1, 10)
    noise: Literal["normal", "levy"] = "normal"
    step: float = 0.3

    def start(self, space, shape, draws):
        x = super().start(space, shape, draws)
        return jnp.concatenate([x, space.low + space.high - x]) if self.opposition else x

    def phases(self):
        return [hj.Phase(self.propose, hj.accept_greedily), hj.Phase(self.polish, self.accept)]

    def propose(self, state, draws):
        x = state.population.positions
        return x + self.step * getattr(draws, self.noise)(x.shape), ()

    def polish(self, state, draws):
        best = state.best.positions
        return best + 0.1 * draws.normal((self.neighbours, len(best))), ()


class Shrinking(hj.Optimizer):
    """Has 4, 3, 2, 1, 4, ... candidates scored."""

    def phases(self):
        return [hj.Phase(self.propose, hj.accept_greedily, count=lambda state: state.memory)]

    def remember(self, population):
        return 1

    def propose(self, state, draws):
        return self.start(state.space, (4, 3), draws), (state.memory - 2) % 4 + 1


def logged_search(optimizer, **options):
    """Return one repeat's result on a sphere, and every point that was evaluated."""
    points = []

    def sphere(x):
        points.append(x)
        return (x**2).sum()

    function = hj.Function(sphere, -1, 3, 3, on_device=False)
    return hj.search(function, optimizer, 4, repeats=1, **options), np.array(points)


def test_every_candidate_of_the_start_and_of_each_phase_counts():
    result, points = logged_search(Hybrid(), evaluations=31)
    assert len(points) == result.evaluations[0] == 31
    assert result.spent.tolist() == [15, 22, 29, 31]
    np.testing.assert_allclose(points[:4] + points[4:8], 2, atol=1e-6)
    bests = np.minimum.accumulate((points**2).sum(1))
    np.testing.assert_allclose(result.curves[0], bests[result.spent - 1], rtol=1e-6)


def test_a_phase_may_have_fewer_scored_and_still_spends_the_whole_budget():
    result, points = logged_search(Shrinking(), iterations=5)
    assert len(points) == result.evaluations[0] == 24
    bests = np.minimum.accumulate((points**2).sum(1))
    ends = np.array([8, 11, 14, 18, 24])  # the last generations to end within 8, 12, 16, 20 and 24
    np.testing.assert_allclose(result.curves[0], bests[ends - 1], rtol=1e-6)


def test_switches_shape_the_program_and_numbers_do_not():
    structure = jax.tree.structure
    assert structure(Hybrid()) == structure(Hybrid(step=1.0))
    for change in ({"opposition": False}, {"neighbours": 5}, {"noise": "levy"}):
        assert structure(hj.optimizer(Hybrid, **change)) != structure(Hybrid())
    ablated = hj.optimizer(Hybrid, opposition=False, neighbours=np.int64(1))
    result, _ = logged_search(ablated, iterations=2)
    assert result.spent.tolist() == [9, 14]
    assert result.settings["opposition"] is False


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"opposition": "no"}, "must be true or false"),
        ({"neighbours": 2.5}, "must be a whole number"),
        ({"neighbours": 11}, "from 1 to 10"),
        ({"noise": "levi"}, "Did you mean 'levy'"),
    ],
)
def test_a_bad_switch_is_named(settings, message):
    with pytest.raises(hj.InputError, match=message):
        hj.optimizer(Hybrid, **settings)


def test_a_subclass_may_change_a_default_with_no_annotation():
    class Wider(Hybrid):
        neighbours = 7

    assert Wider().settings()["neighbours"] == 7
    with pytest.raises(hj.InputError, match="from 1 to 10"):
        hj.optimizer(Wider, neighbours=11)


def test_a_local_search_runs_on_subsets_with_flipping_bits_either_way():
    problem = small_problem()
    options = {"population": 4, "repeats": 2, "evaluations": 50, "transfer": "v2"}
    direct, looked_up = (
        hj.search(problem, Hybrid, table=each, **options) for each in (False, True)
    )
    assert direct.evaluations.tolist() == [50, 50]
    np.testing.assert_array_equal(direct.curves, looked_up.curves)
    np.testing.assert_array_equal(direct.fitness, problem.fitness(direct.masks))


def test_draws_are_fresh_in_every_turn_and_lane():
    def draw_everywhere(key):
        draws = hj.Draws(key)

        def turn(total, x):
            return total + x, draws.uniform(2)

        def store(at, rows):
            return rows.at[at].set(lax.cond(key[0] > 9, draws.uniform, lambda: draws.uniform()))

        def lanes(_):
            return jax.vmap(lambda _: lax.scan(turn, 0.0, jnp.ones(3))[1])(jnp.arange(2))

        def branching(x):
            return lax.cond(x > 0, draws.uniform, lambda: draws.uniform())

        def until(limit):
            count, last = lax.while_loop(
                lambda now: now[0] + draws.uniform() < limit,
                lambda now: (now[0] + 1, draws.uniform()),
                (0.0, 0.0),
            )
            return last + count - limit

        split = [jax.vmap(each)(jnp.arange(1.0, 4)) for each in (branching, until)]
        total, first = lax.scan(turn, 0.0, jnp.arange(5.0), reverse=True)
        second = lax.scan(turn, 0.0, jnp.arange(5.0), reverse=True)[1]
        looped = lax.fori_loop(0, 4 + (key[0] * 0).astype(int), store, jnp.zeros(4))
        return total, [
            first,
            second,
            looped,
            jax.vmap(lanes)(jnp.arange(3)),
            draws.uniform(3),
            *split,
        ]

    totals, found = jax.jit(jax.vmap(with_fresh_draws(draw_everywhere)))(repeat_keys(0, 2))
    numbers = np.concatenate([np.ravel(each) for each in found])
    assert totals.tolist() == [10, 10]
    assert len(np.unique(numbers)) == len(numbers) == 2 * 69
    assert ((numbers > 0) & (numbers < 1)).all()
    assert abs(numbers.mean() - 0.5) < 0.1


def test_an_optimizers_own_loop_gets_fresh_draws():
    class Looping(hj.Optimizer):
        def propose(self, state, draws):
            return lax.map(lambda _: draws.uniform(3), state.population.positions), ()

    _, points = logged_search(Looping, iterations=3)
    assert len(np.unique(points)) == points.size


@pytest.mark.parametrize(
    ("move", "message"),
    [
        (lambda x: (x + np.random.normal(size=x.shape), ()), "np.random.*draws.uniform"),
        (lambda x: (x + GENERATOR.random(x.shape), ()), "np.random.*draws.uniform"),
        (lambda x: (x if random.random() < 2 else -x, ()), "np.random.*draws.uniform"),
        (lambda x: (jnp.sqrt(-1 - x**2), ()), "NaN in generation 1.*jnp.where"),
        (lambda x: (np.sin(x), ()), r"test_hybrids.py, line \d+.*jax.numpy"),
        (lambda x: (x if x.sum() > 0 else -x, ()), r"test_hybrids.py, line \d+.*jnp.where"),
        (lambda x: x, "must return two things"),
        (lambda x: (x[0], ()), r"proposed shape \(3,\)"),
        (lambda x: (x, x), "Let remember return the same shapes"),
    ],
)
def test_a_mistake_gets_an_error_that_names_the_cure(move, message):
    class Mistaken(hj.Optimizer):
        def propose(self, state, draws):
            return move(state.population.positions)

    with pytest.raises(hj.InputError, match=message):
        logged_search(Mistaken, iterations=2)
