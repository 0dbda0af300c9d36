"""Features that are in or out as one."""

import itertools

import jax
import numpy as np
import pandas as pd
import pytest
from engine.samples import assert_same_search, small_problem, small_search, table
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import heartjax as hj
from heartjax.engine.planner import Planner
from heartjax.engine.sizes import search_sizes

SETS = [["f1", "f4", "f6"], ["f3", "f7"]]
UNITS = [[0], [1, 4, 6], [2], [3, 7], [5]]
ALL_MASKS = np.array(list(itertools.product([False, True], repeat=8)))


def expected_fitness(masks, costs=(1, 1, 1, 1, 1), most=5):
    """The fitness by hand, from the scores of a problem with no sets."""
    held = np.stack([masks[:, unit].all(axis=1) for unit in UNITS], axis=1)
    touched = np.stack([masks[:, unit].any(axis=1) for unit in UNITS], axis=1)
    allowed = (held == touched).all(axis=1) & held.any(axis=1) & (held.sum(axis=1) <= most)
    fitness = 0.9 * (1 - small_problem().score(masks)) + 0.1 * (held @ costs) / sum(costs)
    return np.where(allowed, fitness, np.inf)


def test_a_set_counts_as_one_feature_and_cannot_be_split(layout):
    problem = small_problem(together=SETS, size_penalty=0.1, max_features=2)
    fitness = problem.fitness(ALL_MASKS)
    np.testing.assert_allclose(fitness, expected_fitness(ALL_MASKS, most=2), atol=1e-6)
    traced = jax.jit(lambda function, masks: function(masks))(problem.jax_fitness, ALL_MASKS)
    np.testing.assert_array_equal(traced, fitness)

    exact = hj.exhaustive(problem)
    assert (exact.fitness, exact.evaluations) == (fitness.min(), 15)
    np.testing.assert_array_equal(problem.fitness(exact.front.masks), exact.front.fitness)


def test_a_set_costs_what_is_named_for_its_members_or_else_one():
    problem = small_problem(together=SETS, size_penalty=0.1, costs={"f4": 2, "f6": 3, "f5": 4})
    expected = expected_fitness(ALL_MASKS, costs=(1, 5, 1, 1, 4))
    np.testing.assert_allclose(problem.fitness(ALL_MASKS), expected, atol=1e-6)


def test_searches_keep_sets_whole_on_the_table_and_directly(layout):
    rules = {"together": SETS, "always": "f7", "max_features": 3}
    tabled, direct = (small_search(small_problem(**rules), table=t) for t in (True, False))
    assert_same_search(tabled, direct)
    problem = small_problem(**rules)
    np.testing.assert_array_equal(direct.fitness, problem.fitness(direct.masks))
    assert direct.masks[:, [3, 7]].all()
    front, _ = search_sizes(problem, direct, allowance=100, deadline=np.inf)
    np.testing.assert_array_equal(front.fitness, hj.exhaustive(problem).front.fitness)


def test_a_table_built_from_unions_counts_sets_as_one(monkeypatch):
    monkeypatch.setattr(Planner, "builds_by_unions", True)
    X, y = table(width=13)
    problem = hj.Problem(X, y, cv=3, together=SETS, max_features=4)
    front = hj.exhaustive(problem).front
    assert len(front) == 4
    np.testing.assert_array_equal(front.fitness, problem.fitness(front.masks))


def test_tied_indicators_are_chosen_as_the_column_that_they_encode():
    X, y = table(width=3)
    pain = pd.Series(np.where(X.pop("f0") > 0.5, "a", np.resize(["b", "c", "c"], len(y))))
    options = {"cv": [(np.arange(40), np.arange(40, 60))], "metric": "neg_brier_score"}
    options |= {"model": LinearDiscriminantAnalysis(), "max_features": 2}
    whole = hj.exhaustive(hj.Problem(X.assign(pain=pain), y, **options))
    indicators = X.join(pd.get_dummies(pain))
    tied = hj.exhaustive(hj.Problem(indicators, y, together=["a", "b", "c"], **options))
    np.testing.assert_array_equal(tied.front.fitness, whole.front.fitness)


@pytest.mark.parametrize(
    "together",
    [[["F6", 4], ("f4", "f1"), [], ["f7", "f3"]], [pd.Index(SETS[0]), np.array([3, 7]), ["f0"]]],
)
def test_sets_are_named_as_in_always_and_merge_where_they_overlap(together):
    problem = small_problem(together=together)
    assert problem.constraints.leaders.tolist() == [0, 1, 2, 3, 1, 5, 1, 3]
    assert problem.digest == small_problem(together=SETS).digest != small_problem().digest


def test_never_on_one_member_bars_the_whole_set():
    one, each = (small_problem(together=SETS, never=n) for n in ("f4", SETS[0]))
    assert one.digest == each.digest
    assert np.flatnonzero(~one.constraints.usable).tolist() == [1, 4, 6]


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"together": SETS, "always": "f4", "never": "f6"}, "'f4' is in always and 'f6' is in"),
        ({"together": [["f1", "age"]]}, "Unknown feature in together"),
        ({"together": [["f1", "f2"], "f3"]}, "together takes lists"),
        ({"together": "f1"}, "together takes lists"),
    ],
)
def test_bad_sets_are_explained(rules, message):
    with pytest.raises(hj.InputError, match=message):
        small_problem(**rules)
