import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold

from heartjax.errors import InputError
from heartjax.prepare.copies import copy_groups
from heartjax.prepare.splits import make_folds, record_groups, sample_rows


@pytest.fixture
def X():
    return pd.DataFrame(np.random.default_rng(0).normal(size=(100, 3)))


@pytest.fixture
def y():
    return (np.arange(100) % 5 == 0).astype(int)


def as_lists(folds):
    return [(train.tolist(), test.tolist()) for train, test in folds]


@pytest.mark.parametrize(("stratify", "splitter"), [(True, StratifiedKFold), (False, KFold)])
def test_plain_folds_are_scikit_learns(stratify, splitter, X, y):
    expected = splitter(5, shuffle=True, random_state=3).split(X, y)
    assert as_lists(make_folds(5, X, y, seed=3, stratify=stratify)) == as_lists(expected)


def test_copies_are_the_rows_that_pandas_groups(patients):
    patients.loc[::3, "oldpeak"] = np.nan
    table = patients.sample(80, replace=True, random_state=0).reset_index(drop=True)
    table.loc[::7, "outcome"] = 2
    expected = table.groupby(list(table.columns), dropna=False).ngroup().factorize()[0]
    found = copy_groups(table.iloc[:, :-1], table["outcome"].to_numpy())
    np.testing.assert_array_equal(found, expected)


def test_equal_rows_of_a_coarse_table_are_different_people(y):
    coarse = pd.DataFrame(np.random.default_rng(0).integers(2, size=(100, 3)))
    assert copy_groups(coarse, y) is None
    assert {len(test) for _, test in make_folds(5, coarse, y, seed=0, stratify=True)} == {20}


@pytest.mark.parametrize("cv", [5, 0.2, "loo"])
def test_copies_and_groups_stay_on_one_side(cv, X, y):
    records = np.concatenate([np.arange(100), np.arange(0, 100, 10)])
    groups = np.arange(110) // 2
    for train, test in make_folds(cv, X.iloc[records], y[records], groups, seed=0, stratify=True):
        assert sorted([*train, *test]) == list(range(110))
        assert not set(records[train]) & set(records[test])
        assert not set(groups[train]) & set(groups[test])


def test_grouped_folds_are_balanced_and_follow_the_seed(X, y):
    doubled, labels = pd.concat([X, X]), np.tile(y, 2)
    folds = make_folds(5, doubled, labels, seed=0, stratify=True)
    assert {(len(test), labels[test].sum()) for _, test in folds} == {(40, 8)}
    assert as_lists(folds) == as_lists(make_folds(5, doubled, labels, seed=0, stratify=True))
    assert as_lists(folds) != as_lists(make_folds(5, doubled, labels, seed=1, stratify=True))


def test_a_holdout_keeps_the_proportions(X, y):
    [(_, test)] = make_folds(0.2, X, y, seed=0, stratify=True)
    assert (len(test), y[test].sum()) == (20, 4)


@pytest.mark.filterwarnings("error")
def test_classes_with_fewer_rows_than_folds(X, y):
    y[:3] = [2, 2, 3]
    tested = np.concatenate([test for _, test in make_folds(5, X, y, seed=0, stratify=True)])
    assert sorted(tested) == list(range(100))
    [(train, _)] = make_folds(0.8, X, y, seed=0, stratify=True)
    assert set(y[train]) == {0, 1, 2, 3}


def test_rows_without_a_group_stand_alone(X, y):
    assert record_groups(X[:4], y[:4], ["a", None, "a", None]).tolist() == [0, 1, 0, 2]
    assert record_groups(X, y, np.arange(100)) is None


def test_splitters_and_pairs_are_used_as_they_are(X, y):
    groups = np.arange(100) % 7
    expected = as_lists(GroupKFold(3).split(X, y, groups))
    for cv in (GroupKFold(3), expected):
        assert as_lists(make_folds(cv, X, y, groups, seed=0, stratify=True)) == expected


@pytest.mark.parametrize(
    ("cv", "groups", "message"),
    [
        (1, None, "at least 2"),
        (1.5, None, "cv must be"),
        (None, None, "cv must be"),
        (101, None, "Too few rows"),
        (5, np.arange(100) % 3, "Too few groups.*set cv=3"),
        (5, [1, 2], "one per row"),
        (GroupKFold(3), None, "cannot split"),
        ([], None, "no folds"),
        ([([0, 1], [])], None, "no test rows"),
        ([([0, 1], [100])], None, "from 0 to 99"),
        ([([0, 1], [1, 2])], None, "tests on rows it trains on"),
    ],
)
def test_bad_splits(cv, groups, message, X, y):
    with pytest.raises(InputError, match=message):
        make_folds(cv, X, y, groups, seed=0, stratify=True)


def test_a_sample_keeps_proportions_rare_classes_and_whole_groups(y):
    assert np.bincount(y[sample_rows(y, 20, seed=0, stratify=True)]).tolist() == [16, 4]
    y[1] = 2
    rows = sample_rows(y, 20, np.arange(100) // 2, seed=0, stratify=True)
    assert set(y[rows]) == {0, 1, 2}
    assert set(np.bincount(rows // 2)) == {0, 2}
    assert len(sample_rows(y, 500, seed=0, stratify=True)) == 100
