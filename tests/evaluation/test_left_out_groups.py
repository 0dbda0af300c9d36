import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB

import heartjax as hj
from heartjax.evaluation import outer_fold
from heartjax.evaluation.outer_splits import outer_splits
from heartjax.evaluation.sampling_error import auc_error
from heartjax.fitness.task import define_task
from heartjax.settings import AssessSettings


def hospitals(**rows):
    rng, groups = np.random.default_rng(0), np.repeat(list(rows), list(rows.values()))
    y = np.arange(len(groups)) % 2
    return pd.DataFrame(rng.normal(size=(len(y), 2)) + y[:, None], columns=["a", "b"]), y, groups


def assessed(X, y, groups, cv=2):
    selector = hj.FeatureSelector("naive_bayes", metric="roc_auc", always=["a", "b"], cv=cv)
    return hj.assess(selector, X, y, groups, classifiers=False)


def drawn(X, y, groups, **settings):
    task = define_task("logistic", "roc_auc", y, 0)
    return outer_splits(X, y, groups, task, AssessSettings(**settings), 0)


def test_each_hospital_is_scored_by_a_model_of_the_others():
    X, y, groups = hospitals(Ulm=40, Bern=60, Graz=40)
    found = assessed(X, y, groups)
    assert found.group_scores["rows"].to_dict() == {"Bern": 60, "Graz": 40, "Ulm": 40}
    for name, rows, score, low, high in found.group_scores.itertuples():
        own = groups == name
        risks = GaussianNB().fit(X[~own], y[~own]).predict_proba(X[own])[:, 1]
        assert score == pytest.approx(roc_auc_score(y[own], risks))
        margin = 1.96 * auc_error(score, np.array([rows // 2] * 2))
        assert score - low == pytest.approx(margin, rel=0.25)
        assert f"{name} {score:.3f} ({low:.3f} to {high:.3f}" in repr(found)
    assert found.estimate == pytest.approx(found.group_scores["score"].mean())
    assert np.bincount(found.untouched.groups).tolist() == [60, 40, 40]
    assert json.dumps(found.to_dict()["group_scores"])


def test_a_hospital_of_one_class_or_few_rows_gets_words_and_no_score(monkeypatch):
    monkeypatch.setattr(outer_fold, "_RESAMPLES", 10)
    X, y, groups = hospitals(Ulm=30, Bern=30, Graz=30, Linz=30, Chur=4)
    y[groups == "Linz"] = 1
    found = assessed(X, y, groups)
    assert found.group_scores.dropna().index.tolist() == ["Bern", "Graz", "Ulm"]
    assert "Linz (30 rows) has one label only" in repr(found)
    assert "Chur (4 rows) is too small" in repr(found)
    assert found.estimate == pytest.approx(found.group_scores["score"].mean())


def test_each_of_two_hospitals_is_searched_alone(monkeypatch):
    monkeypatch.setattr(outer_fold, "_RESAMPLES", 10)
    found = assessed(*hospitals(Ulm=40, Bern=40), cv=5)
    assert (found.group_scores["score"] > 0.7).all()
    assert "the search's own folds split their rows" in repr(found)


def test_rows_with_no_hospital_are_left_out_together():
    X, y, groups = hospitals(Ulm=30, Bern=30, none=30)
    splits = drawn(X, y, np.where(groups == "none", None, groups))
    assert splits.group_names == ["(no group)", "Bern", "Ulm"]


def test_an_explicit_number_of_folds_keeps_its_meaning():
    splits = drawn(*hospitals(Ulm=30, Bern=30, Graz=30, Linz=30), folds=2)
    assert (splits.per_round, len(splits.folds), splits.group_names) == (2, 8, None)


def test_further_rounds_do_not_count_the_same_folds_again():
    splits = drawn(*hospitals(Ulm=30, Bern=30, Graz=30), folds=3, repeats=4)
    assert len(splits.folds) == 3
    assert "one round" in splits.notes[0]


def test_a_few_patients_of_one_label_each_share_folds_with_both_classes():
    X, _, _ = hospitals(Ulm=180)
    patients = np.arange(180) // 30
    splits = drawn(X, patients % 2, patients)
    assert splits.group_names is None
    assert all(np.ptp(patients[test] % 2) for _, test in splits.folds)
