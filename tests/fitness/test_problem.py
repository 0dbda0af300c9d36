import numpy as np
import pandas as pd
import pytest
from fitness.reference import assert_matches_reference, random_masks, table
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import heartjax as hj

pytestmark = pytest.mark.usefixtures("layout")

X, Y = table("binary")
MASKS = random_masks(24, 12)


@pytest.fixture(scope="module")
def problem(layout):
    return hj.Problem(X, Y, cv=3, size_penalty=0.2)


@pytest.fixture(scope="module")
def with_text():
    """Ten columns that become twelve: `pain` has three levels."""
    frame = pd.DataFrame(X[:, 3:], columns=list("abcdefghi"))
    frame.insert(1, "pain", np.array(["dull", "none", "sharp"])[np.digitize(X[:, 0], [-0.5, 0.5])])
    return frame


def test_fitness_weighs_the_loss_against_the_size(problem):
    expected = 0.8 * (1 - problem.score(MASKS)) + 0.2 * MASKS.mean(axis=1)
    np.testing.assert_allclose(problem.fitness(MASKS), expected, rtol=1e-6)


def test_fitness_keeps_the_leading_axes_of_the_masks(problem):
    flat = problem.fitness(MASKS)
    np.testing.assert_array_equal(problem.fitness(MASKS.reshape(2, 3, 4, 12)).ravel(), flat)
    assert problem.fitness(MASKS.reshape(2, 3, 4, 12)).shape == (2, 3, 4)
    assert problem.fitness(MASKS[0].astype(int).tolist()) == flat[0]
    assert problem.fitness(MASKS[:0]).shape == (0,)


def test_the_empty_subset_never_wins(problem):
    assert problem.fitness(np.zeros(12, bool)) == np.inf
    assert np.isnan(problem.score(np.zeros(12, bool)))


@pytest.mark.parametrize(
    ("scale", "expected"),
    [
        ("minmax", MinMaxScaler().fit_transform(X)),
        ("standard", StandardScaler().fit_transform(X)),
        (None, X.copy()),
    ],
)
def test_columns_are_scaled_as_asked(scale, expected):
    np.testing.assert_allclose(hj.Problem(X, Y, scale=scale).matrix, expected, atol=1e-12)


def test_text_labels_score_as_their_sorted_codes(problem):
    named = hj.Problem(X, np.array(["ill", "well"])[Y], cv=3, size_penalty=0.2)
    np.testing.assert_array_equal(named.fitness(MASKS), problem.fitness(MASKS))


def test_a_categorical_columns_indicators_move_together(with_text):
    whole = hj.Problem(with_text, Y, "naive_bayes", cv=3)
    split = hj.Problem(with_text, Y, "naive_bayes", cv=3, one_hot=["pain"])
    assert whole.feature_names == with_text.columns.tolist()
    masks = random_masks(16, 10)
    spread = np.repeat(masks, [1, 3, *[1] * 8], axis=1)
    np.testing.assert_array_equal(whole.score(masks), split.score(spread))
    expected = 0.99 * (1 - whole.score(masks)) + 0.01 * masks.mean(axis=1)
    np.testing.assert_allclose(whole.fitness(masks), expected, rtol=1e-6)


def test_one_hot_makes_each_indicator_a_feature(with_text):
    problem = hj.Problem(with_text, Y, cv=3, one_hot=["pain"])
    assert problem.feature_names[:5] == ["a", "pain=dull", "pain=none", "pain=sharp", "b"]
    np.testing.assert_array_equal(problem.matrix[:, 3], with_text["pain"] == "sharp")
    assert_matches_reference(problem, MASKS)


@pytest.mark.parametrize("costs", [{"x0": 10, "x3": 0.5}, [10, 1, 1, 0.5, *[1] * 8]])
def test_costs_replace_the_count(problem, costs):
    each = np.array([10, 1, 1, 0.5, *[1] * 8])
    expected = 0.8 * (1 - problem.score(MASKS)) + 0.2 * (MASKS @ each) / each.sum()
    costly = hj.Problem(X, Y, cv=3, size_penalty=0.2, costs=costs)
    np.testing.assert_allclose(costly.fitness(MASKS), expected, rtol=1e-6)


def test_only_subsets_that_break_a_constraint_score_infinity(problem):
    limited = hj.Problem(X, Y, cv=3, size_penalty=0.2, always="x0", never=["x1"], max_features=5)
    masks = random_masks(200, 12)
    allowed = masks[:, 0] & ~masks[:, 1] & (masks.sum(axis=1) <= 5)
    assert allowed.any()
    expected = np.where(allowed, problem.fitness(masks), np.inf)
    np.testing.assert_array_equal(limited.fitness(masks), expected)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"y": np.ones(90)}, "one class only"),
        ({"y": Y[:-1]}, "90 rows but y has 89"),
        ({"X": np.where(np.eye(90, 12, 2), np.inf, X)}, "'x2'.*infinite.*row 1"),
        ({"y": X[:, 0]}, "continuous.*ridge"),
        ({"y": np.arange(90) == 0}, "fold.*one class only"),
        ({"model": KNeighborsClassifier(73)}, "73.*72 training rows"),
        ({"model": KNeighborsClassifier(0)}, "n_neighbors"),
        ({"model": "logistc"}, "logistc.*logistic"),
        ({"model": StandardScaler()}, "classifier or a regressor"),
        ({"model": "ridge", "y": np.array(["ill", "well"])[Y]}, "numeric label"),
        ({"metric": "acuracy"}, "acuracy.*accuracy"),
        ({"metric": "f1", "y": np.arange(90) % 3}, "two classes.*f1_macro"),
        ({"metric": "r2", "model": "logistic"}, "does not suit"),
        ({"scale": "robust"}, "robust"),
        ({"size_penalty": 1.5}, "size_penalty"),
        ({"cv": 91}, "Too few rows"),
        ({"always": ["x1"], "never": ["x1"]}, "both always and never"),
        ({"always": ["x1", "x2"], "max_features": 1}, "max_features is 1"),
        ({"never": list(range(12))}, "every feature"),
        ({"costs": {"x1": -1}}, "cost of 'x1'"),
        ({"costs": [1, 2]}, "all 12"),
    ],
)
def test_bad_input_gets_an_error_that_names_the_cause(changes, message):
    with pytest.raises(ValueError, match=message):
        hj.Problem(**{"X": X, "y": Y, **changes})


@pytest.mark.parametrize(
    ("masks", "message"), [(np.ones(11, bool), "12 features"), (np.full(12, 0.5), "True and False")]
)
def test_bad_masks_are_refused(problem, masks, message):
    with pytest.raises(ValueError, match=message):
        problem.fitness(masks)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"optimizer": "whale"}, "whale"), ({"optimizer": "fpa", "population": 1}, "population")],
)
def test_bad_search_settings_are_refused(problem, settings, message):
    with pytest.raises(ValueError, match=message):
        hj.search(problem, **settings)
