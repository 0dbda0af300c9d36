"""What `load` returns carries its groups, so that no call needs `groups=`."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import train_test_split

import heartjax as hj
from heartjax.data.datasets import complete_rows
from heartjax.data.loading import load_like
from heartjax.prepare.groups import groups_of

QUICK = {"model": "knn", "max_features": 3, "cv": 3, "random_state": 0}


@pytest.fixture(scope="module")
def visits():
    """60 patients with 4 like visits each, and labels that nothing predicts."""
    rng, patient = np.random.default_rng(0), np.arange(240) // 4
    values = rng.normal(size=(60, 4))[patient] + 0.02 * rng.normal(size=(240, 4))
    table = pd.DataFrame(values, columns=list("abcd"))
    return table.assign(patient_id=patient + 1, ill=rng.permutation(np.arange(60) % 2)[patient])


@pytest.fixture(scope="module")
def data(visits):
    return hj.load(visits)


def test_random_labels_score_as_chance_without_passing_groups(data):
    selector = hj.FeatureSelector(**QUICK)
    found = hj.assess(selector, data.X, data.y, folds=3, repeats=1, classifiers=False)
    assert 0.3 < found.estimate < 0.7
    assert selector.fit(data.X, data.y).fitness_ > 0.25


def test_no_patient_is_on_both_sides_of_a_split(data):
    holdout = hj.Holdout(data.X, data.y)
    for train, test in [(holdout.train, holdout.test), *hj.Problem(data.X, data.y).folds]:
        assert not set(data.groups[train]) & set(data.groups[test])


@pytest.mark.parametrize(
    "change",
    [
        lambda X: X.iloc[::3],
        lambda X: X[X["b"] > 0],
        lambda X: X.sample(frac=1, random_state=0),
        lambda X: X.sort_values("b")[["a"]],
        lambda X: X.sort_values("b").reset_index(),
        lambda X: train_test_split(X, random_state=0)[0],
    ],
    ids=["slice", "filter", "shuffle", "sort", "reset_index", "train_test_split"],
)
def test_groups_follow_their_rows(change, data, visits):
    X = change(data.X)
    expected = visits.set_index("a")["patient_id"][X["a"]]
    np.testing.assert_array_equal(groups_of(X, None, None), expected)


def test_the_label_carries_groups_too_and_given_ones_win(data):
    np.testing.assert_array_equal(groups_of(data.X.to_numpy(), data.y, None), data.groups)
    assert groups_of(data.X, data.y, given := [0] * 240) is given
    assert groups_of(data.X.to_numpy(), data.y.tolist(), None) is None


@pytest.mark.parametrize("index", ["patient_id", ["patient_id", "b"]])
def test_a_users_own_index_is_not_taken_for_groups(index, visits):
    table = visits.set_index(index)
    assert groups_of(table, table["ill"], None) is None
    assert hj.load(table).X.index.equals(pd.RangeIndex(240))


def test_a_loaded_table_can_be_joined_saved_and_loaded_again(data, tmp_path):
    joined = pd.concat([data.X, data.y], axis=1)
    joined.to_csv(tmp_path / "visits.csv")
    joined.to_parquet(tmp_path / "visits.parquet")
    for source in (joined, joined.reset_index(), *tmp_path.iterdir()):
        again = hj.load(source)
        assert list(again.X) == list("abcd")
        np.testing.assert_array_equal(groups_of(again.X, None, None), data.groups)
    assert list(hj.load(joined.assign(site=np.arange(240) % 9), group="site").X) == list("abcd")


def test_the_index_changes_nothing_else(data, visits):
    assert hj.Dataset(visits[list("abcd")], visits["ill"], data.groups).digest == data.digest
    X, _ = load_like(visits[:2].assign(patient_id=[1, 99]), data.with_group_column())
    assert X["patient_id"].notna().tolist() == [True, False]
    complete = complete_rows(hj.load(visits.assign(a=visits["a"].where(visits["b"] > 0))))
    expected = visits["patient_id"][visits["b"] > 0]
    np.testing.assert_array_equal(groups_of(complete.X, None, None), expected)
