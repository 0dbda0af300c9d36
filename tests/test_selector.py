import pickle

import numpy as np
import pandas as pd
import pytest
from fitness.reference import table
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import heartjax as hj

X, Y = table("binary")


def quick(**settings):
    return hj.FeatureSelector(
        **{"model": "knn", "cv": 3, "iterations": 10, "repeats": 2, **settings}
    )


@pytest.fixture(scope="module")
def patients():
    """Text, flags and gaps, with a label that `pain` and `age` decide."""
    frame = pd.DataFrame(X[:, :8], columns=["age", *"bcdefgh"], copy=True)
    frame["pain"] = np.array(["dull", "none", "sharp"])[np.arange(90) % 3]
    frame["smoker"] = X[:, 9] > 0
    frame.loc[::9, "b"] = np.nan
    return frame, np.where((frame["pain"] == "sharp") | (frame["age"] > 0.6), "ill", "well")


@pytest.fixture(scope="module")
def fitted(patients):
    return quick(max_features=2).fit(*patients)


@parametrize_with_checks([hj.FeatureSelector(cv=2, iterations=3, repeats=2)])
def test_scikit_learns_estimator_checks_pass(estimator, check):
    check(estimator)


def test_chosen_columns_of_a_frame_come_back_as_they_were(patients, fitted):
    frame, _ = patients
    assert fitted.selected_ == fitted.get_feature_names_out().tolist() == ["age", "pain"]
    selector = pickle.loads(pickle.dumps(fitted)).set_output(transform="pandas")
    pd.testing.assert_frame_equal(selector.transform(frame), frame[["age", "pain"]])


def test_a_frame_with_text_is_transformed_without_set_output(patients, fitted):
    frame, _ = patients
    np.testing.assert_array_equal(fitted.transform(frame), frame[["age", "pain"]].to_numpy())


def test_a_polars_frame_gives_the_same_selection(patients, fitted):
    polars = pytest.importorskip("polars")
    frame, labels = polars.from_pandas(patients[0]), polars.Series(patients[1])
    selector = clone(fitted).fit(frame, labels)
    assert (selector.selected_, selector.fitness_) == (fitted.selected_, fitted.fitness_)


def test_chosen_columns_of_a_polars_frame_keep_their_types(patients, fitted):
    frame = pytest.importorskip("polars").from_pandas(patients[0])
    chosen = clone(fitted).set_output(transform="polars").fit_transform(frame, patients[1])
    assert chosen.schema == frame.select("age", "pain").schema
    assert chosen.equals(frame.select("age", "pain"))


def test_a_clone_is_unfitted_and_refits_to_the_same_result(patients, fitted):
    copy = clone(fitted)
    assert not hasattr(copy, "support_")
    np.testing.assert_array_equal(copy.fit(*patients).result_.masks, fitted.result_.masks)


def test_a_small_table_gets_the_certified_optimum():
    selector, best = (
        hj.FeatureSelector("knn", cv=3).fit(X, Y),
        hj.exhaustive(hj.Problem(X, Y, cv=3)),
    )
    assert selector.exact_
    assert selector.fitness_ == best.fitness


def test_frequencies_and_stability_describe_the_repeats():
    selector = quick(optimizer="woa", population=5, evaluations=20, repeats=6).fit(X, Y)
    shares = selector.result_.masks.mean(axis=0)
    np.testing.assert_allclose(selector.frequencies_, shares)
    spread = 6 / 5 * np.mean(shares * (1 - shares)) / (shares.mean() * (1 - shares.mean()))
    assert spread > 0
    assert selector.stability_ == pytest.approx(1 - spread)


def test_a_grid_search_tunes_the_selector_inside_a_pipeline():
    pipeline = Pipeline([("select", quick(model="naive_bayes")), ("model", GaussianNB())])
    grid = GridSearchCV(pipeline, {"select__max_features": [1, 2]}, cv=2, error_score="raise")
    grid.fit(X, Y)
    assert grid.best_params_ == {"select__max_features": 2}
    assert grid.best_estimator_["select"].selected_ == ["x0", "x1"]


def test_settings_of_the_model_can_be_set_through_the_selector():
    selector = quick(model=KNeighborsClassifier(3)).set_params(model__n_neighbors=5).fit(X, Y)
    problem = hj.Problem(X, Y, KNeighborsClassifier(5), cv=3)
    assert selector.fitness_ == problem.fitness(selector.support_)


@pytest.mark.parametrize("cv", [3, GroupKFold(3)], ids=str)
def test_groups_reach_the_folds_through_a_pipeline(cv):
    groups = np.arange(90) // 3
    pipeline = Pipeline([("select", quick(cv=cv)), ("model", GaussianNB())])
    selector = pipeline.fit(X, Y, select__groups=groups)["select"]
    assert selector.fitness_ == hj.Problem(X, Y, cv=cv, groups=groups).fitness(selector.support_)
    assert selector.fitness_ != hj.Problem(X, Y, cv=3).fitness(selector.support_)


def test_the_selection_obeys_its_constraints():
    selected = quick(always=["x9"], never=["x0"], max_features=3).fit(X, Y).selected_
    assert "x9" in selected
    assert "x0" not in selected
    assert len(selected) <= 3


def test_a_folder_keeps_the_search(patients, fitted, tmp_path):
    first, again = clone(fitted), clone(fitted)
    assert first.fit_problem(*patients, folder=tmp_path).fits > 0
    assert again.fit_problem(*patients, folder=tmp_path).fits == 0
    assert (again.selected_, again.fitness_, again.exact_) == (
        ["age", "pain"],
        first.fitness_,
        True,
    )


def test_sampling_of_rows_is_reported(fitted):
    tall, labels = table("binary", rows=400)
    selector = quick(max_rows=90).fit(tall, labels)
    assert any("90 of 400 rows" in note for note in selector.notes_)
    assert len(selector.transform(tall)) == 400
    assert fitted.notes_ == []


def test_a_time_limit_that_stops_the_search_is_reported():
    selector = hj.FeatureSelector("knn", cv=3, repeats=2, time_limit=0).fit(*table("binary"))
    assert "time_limit stopped the search" in selector.notes_[0]
