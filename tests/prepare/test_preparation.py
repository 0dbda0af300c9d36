import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import config_context
from sklearn.dummy import DummyClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.utils.estimator_checks import (
    check_transformer_get_feature_names_out,
    check_transformer_get_feature_names_out_pandas,
)

from heartjax.errors import InputError
from heartjax.fitness.holdout import Holdout
from heartjax.fitness.predictor import Predictor
from heartjax.prepare.frames import unique_names
from heartjax.prepare.preparation import MOST_LEVELS, Preparation, as_frame, as_labels


@pytest.fixture
def mixed():
    return pd.DataFrame(
        {
            "age": pd.array([40, None, 60, 80], dtype="Int64"),
            "pain": ["b", "a", None, "c"],
            "sex": pd.Categorical(["m", "f", "m", None], categories=["m", "f", "unused"]),
            "smokes": [True, False, False, True],
        }
    )


@pytest.mark.parametrize(
    ("scale", "scaler"), [("minmax", MinMaxScaler()), ("standard", StandardScaler()), (None, None)]
)
def test_numbers_match_a_scikit_learn_pipeline(scale, scaler):
    rng = np.random.default_rng(0)
    X = np.where(rng.random((50, 6)) < 0.2, np.nan, rng.normal(size=(50, 6)))
    before = X.copy()
    reference = make_pipeline(SimpleImputer(strategy="median"), scaler).fit(X[:30])
    preparation = Preparation(scale)
    np.testing.assert_allclose(preparation.fit_transform(X[:30]), reference.transform(X[:30]))
    np.testing.assert_allclose(preparation.transform(X[30:]), reference.transform(X[30:]))
    np.testing.assert_array_equal(X, before)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas])
def test_a_mixed_table_by_hand(convert, mixed):
    preparation = Preparation()
    expected = [[0, 0, 1, 0, 1, 1], [0.5, 1, 0, 0, 0, 0], [0.5, 0, 0, 0, 1, 0], [1, 0, 0, 1, 1, 1]]
    np.testing.assert_allclose(preparation.fit_transform(convert(mixed)), expected)
    assert preparation.feature_names_ == ["age", "pain", "sex", "smokes"]
    assert preparation.column_features_.tolist() == [0, 1, 1, 1, 2, 3]


def test_one_hot_makes_each_indicator_a_feature(mixed):
    preparation = Preparation(one_hot=["pain"]).fit(mixed)
    assert preparation.feature_names_ == ["age", "pain=a", "pain=b", "pain=c", "sex", "smokes"]
    assert preparation.feature_sources_.tolist() == [0, 1, 1, 1, 2, 3]


def test_unseen_levels_and_reordered_columns_are_harmless(mixed):
    new = pd.DataFrame({"smokes": [True], "sex": ["x"], "pain": ["z"], "age": [None]})
    np.testing.assert_allclose(Preparation().fit(mixed).transform(new), [[0.5, 0, 0, 0, 1, 1]])


def test_held_out_rows_do_not_reach_the_preparation(patients):
    changed = patients.copy()
    changed.loc[30:, ["age", "oldpeak", "pain"]] = [999, np.nan, "a new level"]
    matrices = [
        Preparation().fit(table.astype({"pain": "category"})[:30]).transform(patients)
        for table in (patients, changed)
    ]
    np.testing.assert_array_equal(*matrices)


def test_empty_columns_dates_and_many_levels():
    rows = MOST_LEVELS + 11
    table = pd.DataFrame(
        {
            "empty": np.nan,
            "seen": pd.date_range("2024-01-01", periods=rows),
            "code": [f"c{row}" for row in range(rows)],
        }
    )
    matrix = Preparation().fit_transform(table)
    assert matrix.shape == (rows, 2 + MOST_LEVELS)
    assert not matrix[:, 0].any()
    np.testing.assert_allclose(matrix[:, 1], np.linspace(0, 1, rows), atol=1e-9)


def test_a_table_that_differs_from_the_fitted_one(mixed):
    preparation = Preparation().fit(mixed)
    for table, message in [
        (mixed.iloc[:, :2], "has 2 features"),
        (mixed.rename(columns={"age": "years"}), "lacks column 'age'"),
        (mixed.assign(age="old"), "holds text now"),
    ]:
        with pytest.raises(InputError, match=message):
            preparation.transform(table)


@pytest.mark.parametrize("settings", [{"scale": "minimax"}, {"one_hot": ["pian"]}])
def test_a_mistyped_setting(settings, mixed):
    with pytest.raises(InputError, match="Did you mean"):
        Preparation(**settings).fit(mixed)


def test_nested_lists_keep_their_numbers():
    frame = as_frame([[1, "a"], [None, "b"]])
    np.testing.assert_array_equal(frame["x0"], [1, np.nan])
    assert frame["x1"].tolist() == ["a", "b"]


def test_numbered_names_avoid_those_already_taken():
    assert unique_names(["a", "a", "a.1", "a"]) == ["a", "a.2", "a.1", "a.3"]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.ones(3), "2-D"),
        (np.ones((0, 3)), "0 rows"),
        (np.ones((2, 2), dtype=complex), "Complex"),
        ([[1.0, 2.0], [3.0, np.inf]], "'x1' holds an infinite value in row 2"),
    ],
)
def test_bad_tables(X, message):
    with pytest.raises(InputError, match=message):
        as_frame(X)


def test_labels():
    assert as_labels(pd.DataFrame({"y": ["a", "b"]}), 2).tolist() == ["a", "b"]
    assert as_labels([0, 1], 2).dtype.kind == "i"
    for y, message in [
        (None, "is None"),
        ([0], "y has 1"),
        ([0, None], "first in row 2"),
        ([0, np.inf], "infinite in row 2"),
        (np.eye(2), "shape"),
    ]:
        with pytest.raises(InputError, match=message):
            as_labels(y, 2)


@pytest.mark.parametrize("scale", ["minmax", "standard"])
def test_tiny_units_are_scaled_and_mere_rounding_is_not(scale):
    values = np.random.default_rng(0).normal(size=20)
    X = np.column_stack([values, values * 1e-50, np.where(values > 0, 0.1 + 0.2, 0.3)])
    preparation = Preparation(scale)
    for matrix in (preparation.fit_transform(X[:15]), preparation.transform(X[15:])):
        np.testing.assert_allclose(matrix[:, 1], matrix[:, 0], atol=1e-12)
        assert not matrix[:, 2].any()


def test_each_matrix_column_has_a_name(mixed):
    names = ["age", "pain=a", "pain=b", "pain=c", "sex=m", "smokes"]
    pipeline = make_pipeline(Preparation(), StandardScaler()).set_output(transform="pandas")
    prepared = pipeline.fit_transform(mixed.set_axis(list("wxyz")))
    assert prepared.columns.tolist() == pipeline.get_feature_names_out().tolist() == names
    assert prepared.index.tolist() == list("wxyz")
    assert pipeline.feature_names_in_.tolist() == mixed.columns.tolist()


def test_names_follow_scikit_learns_rules():
    check_transformer_get_feature_names_out("Preparation", Preparation())
    check_transformer_get_feature_names_out_pandas("Preparation", Preparation())
    preparation = Preparation().fit([[1, "a"], [2, "b"]])
    assert preparation.get_feature_names_out(["age", "sex"]).tolist() == ["age", "sex=b"]


def test_models_get_arrays_whatever_output_is_configured(patients):
    X, y = patients.drop(columns="outcome"), patients["outcome"]
    with config_context(transform_output="pandas"):
        digest = Holdout(X, y).digest
        assert isinstance(Predictor(DummyClassifier()).fit(X, y).prepared(X), np.ndarray)
    assert digest == Holdout(X, y).digest
