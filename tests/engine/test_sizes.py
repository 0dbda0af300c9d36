"""The selector searches every size that its front shows."""

import numpy as np
import pytest
from engine.samples import assert_same_search, table
from sklearn.dummy import DummyClassifier

import heartjax as hj

X, Y = table(width=28)
BRIEF = {"cv": 3, "population": 6, "iterations": 3, "repeats": 5}


def fitted(X=X, model="naive_bayes", **settings):
    selector = hj.FeatureSelector(model, **BRIEF | settings)
    return selector, selector.fit_problem(X, Y)


def swaps(mask, free):
    inside, outside = (np.eye(len(mask), dtype=bool)[free][mask[free] == on] for on in (1, 0))
    return (mask ^ inside[:, None] ^ outside[None]).reshape(-1, len(mask))


@pytest.mark.parametrize(
    ("layout_name", "rules"),
    [
        ("cpu", {}),
        ("gpu", {"always": ["f9"], "never": ["f0"], "max_features": 6, "costs": {"f1": 40}}),
    ],
)
def test_small_sizes_are_exact_and_no_swap_improves_any_size(layout_name, rules, monkeypatch):
    monkeypatch.setenv("HEARTJAX_LAYOUT", layout_name)
    selector, problem = fitted(**rules)
    front = selector.result_.front
    exact = hj.exhaustive(hj.Problem(X, Y, "naive_bayes", cv=3, **rules | {"max_features": 2}))
    assert front.sizes[:6].tolist() == [1, 2, 3, 4, 5, 6]
    np.testing.assert_array_equal(front.fitness[:2], exact.front.fitness)
    np.testing.assert_array_equal(front.fitness, problem.fitness(front.masks))
    assert np.isfinite(front.fitness).all()
    for mask, fitness in zip(front.masks, front.fitness, strict=True):
        assert (problem.fitness(swaps(mask, problem.constraints.free)) >= fitness).all()


def test_a_fitter_subset_becomes_the_selection():
    selector, problem = fitted()
    result, front = selector.result_, selector.result_.front
    assert selector.fitness_ < hj.search(problem, "auto", 6, 3, 5).fitness.min()
    assert selector.fitness_ == problem.fitness(selector.support_) == front.fitness.min()
    np.testing.assert_array_equal(selector.support_, front.masks[front.fitness.argmin()])
    np.testing.assert_array_equal(result.fitness, problem.fitness(result.masks))
    np.testing.assert_array_equal(result.fitness, result.curves[:, -1])
    assert_same_search(result, fitted(n_jobs=1)[0].result_)


def test_a_subset_table_gives_the_exact_front():
    selector, problem = fitted(X.iloc[:, :8], optimizer="woa")
    assert selector.exact_
    np.testing.assert_array_equal(selector.result_.front.masks, hj.exhaustive(problem).front.masks)


@pytest.mark.parametrize(("evaluations", "starts_at_one"), [(12, False), (200, True)])
def test_the_sizes_stay_within_the_evaluations(evaluations, starts_at_one, monkeypatch):
    monkeypatch.setenv("HEARTJAX_LAYOUT", "cpu")  # a GPU also fits the rows that fill a batch
    selector, problem = fitted(iterations=None, evaluations=evaluations)
    assert problem.fits <= selector.result_.evaluations.sum() <= 5 * evaluations
    assert (selector.result_.front.sizes[0] == 1) == starts_at_one


def test_the_sizes_add_a_bounded_share_of_fits_on_the_slow_path():
    _, problem = fitted(table(width=120)[0], DummyClassifier(), cv=0.3)
    assert problem.fits <= 5 * 24 + 100 + 120


def test_a_wide_table_yields_its_best_feature_and_pair():
    wide = table(width=120)[0]
    wide[["f70", "f110"]] += 2.5 * (Y[:, None] - 0.5)
    front = fitted(wide, metric="neg_log_loss")[0].result_.front
    pairs = hj.Problem(wide, Y, "naive_bayes", "neg_log_loss", cv=3, max_features=2)
    np.testing.assert_array_equal(front.masks[:2], hj.exhaustive(pairs).front.masks)
