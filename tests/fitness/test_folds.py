import numpy as np
import pytest
from fitness.reference import assert_matches_reference, random_masks, table
from sklearn.model_selection import (
    GroupKFold,
    LeaveOneOut,
    ShuffleSplit,
    StratifiedKFold,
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


def test_a_number_of_folds_means_stratified_shuffled_folds():
    X, y = table("binary", ROWS)
    expected = StratifiedKFold(4, shuffle=True, random_state=7).split(X, y)
    folds = hj.Problem(X, y, cv=4, seed=7).sample.folds
    assert [test.tolist() for _, test in folds] == [test.tolist() for _, test in expected]


@pytest.mark.parametrize("cv", [3, 0.3, "loo", GroupKFold(3)], ids=str)
def test_a_group_stays_on_one_side(cv):
    folds = hj.Problem(*table("binary", ROWS), cv=cv, groups=GROUPS).sample.folds
    assert folds
    assert all(set(GROUPS[train]).isdisjoint(GROUPS[test]) for train, test in folds)


def test_sampled_rows_keep_the_class_shares_and_are_reported():
    X, _ = table("binary", 400)
    problem = hj.Problem(X, np.arange(400) % 4 == 0, max_rows=100)
    assert np.bincount(problem.sample.targets).tolist() == [75, 25]
    assert any("100 of 400 rows" in note for note in problem.notes)
