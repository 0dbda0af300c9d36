"""Neither the order of the rows nor a held-out label decides what `assess` selects."""

import numpy as np
import pytest
from fitness.reference import table, yes_or_no
from sklearn.model_selection import PredefinedSplit

import heartjax as hj
from heartjax import procedure

QUICK = {"folds": 3, "repeats": 1}


def test_a_table_sorted_by_label_gives_the_same_subset_and_estimate():
    X, y = yes_or_no()
    tables = [(X.iloc[rows], y[rows]) for rows in (np.arange(len(y)), np.argsort(y))]
    selector = hj.FeatureSelector("knn", cv=3)
    selected, after_sorting = (selector.fit(*each).selected_ for each in tables)
    assert selected == after_sorting and selected[:3] == ["x0", "x1", "x2"]
    first, second = (hj.assess(selector, *each, **QUICK) for each in tables)
    np.testing.assert_array_equal(first.masks, second.masks)
    np.testing.assert_array_equal(first.scores, second.scores)
    np.testing.assert_array_equal(first.classifiers, second.classifiers)


def test_a_column_in_never_is_as_good_as_dropped():
    X, y = table("binary", columns=5)
    X[:, 0] += 3 * y
    options = QUICK | {"classifiers": False}
    barred = hj.assess(hj.FeatureSelector("knn", never=[0], size_penalty=0), X, y, **options)
    dropped = hj.assess(hj.FeatureSelector("knn", size_penalty=0), X[:, 1:], y, **options)
    np.testing.assert_array_equal(barred.all_features_scores, dropped.all_features_scores)
    np.testing.assert_array_equal(barred.scores, dropped.scores)


def test_each_outer_fold_settles_its_own_metric_and_all_are_judged_by_one(monkeypatch):
    searched, run = [], procedure.run_selections

    def watched(selections, *rest):
        searched.extend(each.problem for each in selections)
        return run(selections, *rest)

    monkeypatch.setattr(procedure, "run_selections", watched)
    X, y = table("binary", 55, 4)[0], np.arange(55) < 22  # right on the threshold of 1.5
    found = hj.assess(hj.FeatureSelector("knn"), X, y, classifiers=False, **QUICK)
    ratios = [np.divide(*np.bincount(each.targets)) for each in searched]
    assert [each.metric == "roc_auc" for each in searched] == [each > 1.5 for each in ratios]
    assert {each.metric for each in searched} == {"accuracy", "roc_auc"}
    assert found.metric == "accuracy"
    hits = found.untouched.truth == found.untouched.predicted
    assert found.estimate == pytest.approx(hits.mean(), abs=0.01)


def test_folds_by_position_are_refused_inside_outer_folds():
    selector = hj.FeatureSelector("knn", cv=PredefinedSplit(np.arange(90) % 3))
    with pytest.raises(hj.InputError, match="Fixed row positions"):
        hj.assess(selector, *table("binary"))
