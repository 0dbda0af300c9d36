import itertools

import numpy as np
import pytest
from engine.samples import small_problem, table
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import minmax_scale

import heartjax as hj

pytestmark = pytest.mark.usefixtures("layout")


def subsets(width, most):
    sizes = range(1, most + 1)
    return [each for size in sizes for each in itertools.combinations(range(width), size)]


def assert_equals_brute_force(model, width, allowed, **rules):
    frame, y = table(width=width)
    X = minmax_scale(frame)
    folds = list(StratifiedKFold(3, shuffle=True, random_state=0).split(X, y))

    def fitness(subset):
        part = X[:, subset]
        errors = [model.fit(part[a], y[a]).predict(part[b]) != y[b] for a, b in folds]
        return 0.99 * np.mean(errors) + 0.01 * len(subset) / width

    expected, shares = {subset: fitness(subset) for subset in allowed}, []
    exact = hj.exhaustive(hj.Problem(frame, y, model, cv=folds, **rules), progress=shares.append)
    assert exact.evaluations == len(allowed)
    assert exact.fitness == pytest.approx(min(expected.values()), abs=1e-6)
    assert expected[tuple(np.flatnonzero(exact.mask))] == pytest.approx(exact.fitness, abs=1e-6)
    assert exact.front.sizes.tolist() == sorted(set(map(len, allowed)))
    for mask, value in zip(exact.front.masks, exact.front.fitness, strict=True):
        best = min(each for subset, each in expected.items() if len(subset) == mask.sum())
        assert (value, expected[tuple(np.flatnonzero(mask))]) == pytest.approx([best] * 2, abs=1e-6)
    assert shares == sorted(shares) and shares[-1] == 1


@pytest.mark.parametrize("model", [GaussianNB(), KNeighborsClassifier(3)], ids=["bayes", "knn"])
def test_the_optimum_and_front_equal_a_scikit_learn_loop(model):
    assert_equals_brute_force(model, 6, subsets(6, 6))


def test_constraints_narrow_the_enumeration():
    allowed = [each for each in subsets(6, 3) if 4 in each and 0 not in each]
    assert_equals_brute_force(GaussianNB(), 6, allowed, max_features=3, always="f4", never="f0")


def test_max_features_makes_a_wide_table_enumerable():
    assert_equals_brute_force(GaussianNB(), 28, subsets(28, 2), max_features=2)


def test_the_smallest_of_equally_fit_subsets_wins():
    X, y = table()
    X["f3"] += 100 * y
    problem = hj.Problem(X, y, "naive_bayes", cv=3, size_penalty=0)
    exact = hj.exhaustive(problem)
    assert (exact.front.fitness == 0).all()
    assert exact.selected == ["f3"]
    assert "f3" in repr(exact)


@pytest.mark.parametrize(
    ("width", "rules", "size"),
    [
        (40, {}, r"2\^40 = 1,099,511,627,776 subsets"),
        (41, {"always": "f0"}, r"2\^40 = 1,099,511,627,776 subsets"),
        (1100, {}, r"2\^1100 subsets"),
        (200, {"max_features": 20}, "more than 67,108,864 subsets"),
    ],
    ids=["wide", "always", "beyond floats", "limited"],
)
def test_a_huge_space_is_refused_with_its_size_before_any_fit(width, rules, size):
    problem = small_problem(width=width, **rules)
    with pytest.raises(hj.InputError, match=f"{size}.*optimizer='auto'"):
        hj.exhaustive(problem)
    assert problem.fits == 0
