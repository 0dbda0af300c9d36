import pickle

import jax
import numpy as np
import pytest
from fitness.reference import assert_matches_reference, random_masks, table
from sklearn.model_selection import (
    GroupKFold,
    LeaveOneOut,
    PredefinedSplit,
    ShuffleSplit,
    TimeSeriesSplit,
)

import heartjax as hj

pytestmark = pytest.mark.usefixtures("layout")

ROWS = 48
GROUPS = np.arange(ROWS) // 5
SPLITS = {
    "holdout": {"cv": 0.25},
    "unequal folds": {"cv": 5},
    "leave-one-out": {"cv": "loo"},
    "groups": {"cv": 5, "groups": GROUPS},
    "overlapping test rows": {"cv": ShuffleSplit(5, test_size=10, random_state=0)},
    "growing training rows": {"cv": TimeSeriesSplit(5)},
    "repeated training rows": {"cv": [(np.arange(36) % 27, np.arange(36, ROWS))]},
}


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize(
    ("model", "kind"), [("knn", "tied"), ("logistic", "binary"), ("naive_bayes", "binary")]
)
def test_kernels_are_right_on_every_kind_of_split(model, kind, split):
    problem = hj.Problem(*table(kind, ROWS), model, **SPLITS[split])
    assert_matches_reference(problem, random_masks(16, 12), 3)


@pytest.mark.parametrize("model", ["knn_regressor", "ridge"])
def test_regressors_are_right_under_leave_one_out(model):
    problem = hj.Problem(*table("values", ROWS), model, cv=LeaveOneOut())
    assert len(problem.sample.folds) == ROWS
    assert_matches_reference(problem, random_masks(16, 12), 2)


def test_a_splitter_keeps_its_folds_when_rows_are_sampled():
    X, y = table("binary", 400)
    given = np.arange(400) // 100 - 1
    folds = hj.Problem(X, y, cv=PredefinedSplit(given), max_rows=100).folds
    assert [set(given[test]) for _, test in folds] == [{0}, {1}, {2}]
    assert all(set(given[train]) == {-1, 0, 1, 2} - set(given[test]) for train, test in folds)
    assert {len(train) + len(test) for train, test in folds} == {100}


@pytest.mark.parametrize("cv", ["loo", LeaveOneOut()], ids=str)
def test_leave_one_out_takes_no_memory_per_pair_of_rows(cv):
    problem = hj.Problem(*table("binary", 1500, 3), "logistic", cv=cv)
    on_device = sum(leaf.nbytes for leaf in jax.tree.leaves(problem.jax_fitness))
    assert on_device + len(pickle.dumps(problem)) < 1500**2 / 4


@pytest.mark.parametrize("cv", [3, 0.3, "loo", GroupKFold(3)], ids=str)
def test_a_group_stays_on_one_side(cv):
    folds = hj.Problem(*table("binary", ROWS), cv=cv, groups=GROUPS).folds
    assert folds
    assert all(set(GROUPS[train]).isdisjoint(GROUPS[test]) for train, test in folds)


def test_sampled_rows_keep_the_class_shares_and_are_reported():
    X, _ = table("binary", 400)
    problem = hj.Problem(X, np.arange(400) % 4 == 0, max_rows=100)
    assert np.bincount(problem.sample.targets).tolist() == [75, 25]
    assert any("100 of 400 rows" in note for note in problem.notes)
