import numpy as np
import pytest
from engine.samples import assert_same_search, small_problem, small_search, watched

import heartjax as hj

pytestmark = pytest.mark.usefixtures("layout")

RULES = {"max_features": 4, "always": ["f5"], "never": ["f0"]}
# The driver meets the constraints, so a few optimizers stand for all.
CASES = [("cs", "threshold"), ("auto", "threshold"), ("pso", "s2"), ("hho", "v2")]


@pytest.mark.parametrize(("name", "transfer"), CASES)
def test_no_submitted_or_returned_subset_breaks_a_constraint(name, transfer, monkeypatch):
    problem = small_problem(**RULES)
    batches = watched(problem, monkeypatch)
    # A budget below the 42 allowed subsets keeps `auto` from enumerating them.
    result = small_search(problem, name, transfer=transfer, evaluations=36, table=False)
    assert len(batches) > 1
    masks = np.concatenate([*batches, result.masks, result.front.masks])
    assert masks[:, 5].all() and not masks[:, 0].any()
    assert masks.sum(axis=1).max() == 4
    np.testing.assert_array_equal(result.fitness, problem.fitness(result.masks))


def test_the_table_and_direct_scoring_agree_under_constraints():
    results = (small_search(small_problem(**RULES), "fpa", table=t) for t in (True, False))
    assert_same_search(*results)


@pytest.mark.parametrize("name", ["cs", "auto"])
def test_constraints_that_leave_one_subset_return_it(name):
    problem = small_problem(always=["f1", "f4"], max_features=2)
    result = small_search(problem, name)
    assert result.selected == hj.exhaustive(problem).selected == ["f1", "f4"]
    np.testing.assert_array_equal(result.fitness, problem.fitness(result.masks))


def test_a_single_free_feature_is_always_returned():
    problem = small_problem(never=[f"f{at}" for at in range(1, 8)])
    result = hj.search(problem, "ga", population=2, iterations=1, repeats=40, table=False)
    assert (result.masks == (np.arange(8) == 0)).all()
    assert np.isfinite(result.fitness).all()


def test_a_costly_feature_is_left_out():
    [best, *_] = hj.exhaustive(small_problem(size_penalty=0.3)).selected
    result = small_search(small_problem(size_penalty=0.3, costs={best: 1000}))
    assert best not in result.selected


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"always": ["f1"], "never": ["f1"]}, "'f1' is in both always and never"),
        ({"always": ["f1", "f2"], "max_features": 1}, "lists 2 features, but max_features is 1"),
        ({"never": range(8)}, "never lists every feature"),
        ({"max_features": 0}, "max_features must be"),
        ({"always": ["age"]}, "Unknown feature in always"),
    ],
)
def test_contradictory_constraints_are_explained(rules, message):
    with pytest.raises(hj.InputError, match=message):
        small_problem(**rules)
