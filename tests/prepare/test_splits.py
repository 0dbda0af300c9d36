import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold, PredefinedSplit

from heartjax.errors import InputError
from heartjax.prepare.copies import copy_groups
from heartjax.prepare.splits import Units, make_folds, sample_rows


@pytest.fixture
def X():
    return pd.DataFrame(np.random.default_rng(0).normal(size=(100, 3)))


@pytest.fixture
def y():
    return (np.arange(100) % 5 == 0).astype(int)


def as_lists(folds):
    return [(train.tolist(), test.tolist()) for train, test in folds]


def test_plain_folds_are_stratified_and_test_each_row_once(X, y):
    folds = make_folds(5, X, y, seed=3, stratify=True)
    assert {(len(test), y[test].sum()) for _, test in folds} == {(20, 4)}
    assert sorted(np.concatenate(folds.tests)) == list(range(100))
    assert all(sorted([*train, *test]) == list(range(100)) for train, test in folds)


@pytest.mark.parametrize("cv", [5, 0.2])
def test_folds_follow_the_rows_and_not_their_order_units_or_letter_case(cv, patients):
    X, y = patients[["pain", "oldpeak", "age"]], patients["outcome"].to_numpy()
    moved = np.random.default_rng(0).permutation(len(X))
    other = X.assign(pain=X["pain"].str.upper(), oldpeak=X["oldpeak"] * 0.1 + 3).iloc[moved]
    expected = make_folds(cv, X, y, seed=0, stratify=True).tests
    found = make_folds(cv, other, y[moved], seed=0, stratify=True).tests
    assert [moved[test].tolist() for test in found] == [test.tolist() for test in expected]


def test_one_equal_row_neither_joins_two_hospitals_nor_leaks(X, y):
    hospitals = np.arange(100) // 25
    X.iloc[30], y[30] = X.iloc[0], y[0]
    folds = make_folds(4, X, y, hospitals, seed=0, stratify=True)
    assert sorted(set(hospitals[test]).pop() for test in folds.tests) == [0, 1, 2, 3]
    left_out = {tuple(set(range(100)) - {*train, *test}) for train, test in folds}
    assert left_out == {(), (0,), (30,)}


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
    assert Units.of(X[:4], y[:4], ["a", None, "a", None]).numbers.tolist() == [0, 1, 0, 2]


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
        (PredefinedSplit([0, 1] * 10), None, "folds of 20 rows, but there are 100"),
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


def test_rows_of_a_wide_table_are_copies_only_if_all_columns_agree():
    X = np.random.default_rng(0).normal(size=(30, 200))
    X[1], X[3, :-1] = X[0], X[2, :-1]
    assert copy_groups(pd.DataFrame(X), np.zeros(30))[:4].tolist() == [0, 0, 1, 2]
    assert copy_groups(pd.DataFrame(X[1:]), np.zeros(29)) is None
