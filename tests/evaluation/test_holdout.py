import numpy as np
import pandas as pd
import pytest
from fitness.reference import random_masks, table
from sklearn import metrics
from sklearn.ensemble import VotingClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import heartjax as hj

TRAIN, TEST = np.arange(30, 120), np.arange(30)


@pytest.mark.parametrize("scale", ["minmax", "standard"])
def test_held_out_rows_change_neither_the_preparation_nor_the_subset(scale):
    X, y = table("binary", rows=120, columns=9)
    frame = pd.DataFrame(X, columns=list("abcdefghi"), copy=True)
    frame["pain"] = np.array(["dull", "none", "sharp"])[np.arange(120) % 3]
    frame.loc[::7, "a"] = np.nan
    changed, flipped = frame.copy(), y.copy()
    changed.iloc[TEST, :9] = 1000 * X[TEST] + 500
    changed.loc[TEST, "pain"], flipped[TEST] = "burning", 1 - y[TEST]

    first, second = (
        hj.Holdout(*data, (TRAIN, TEST), cv=3, scale=scale)
        for data in ((frame, y), (changed, flipped))
    )
    np.testing.assert_array_equal(
        first.problem.preparation.transform(frame), second.problem.preparation.transform(frame)
    )
    best, other = hj.exhaustive(first.problem), hj.exhaustive(second.problem)
    assert (best.selected, best.fitness) == (other.selected, other.fitness)
    assert first.score(best.mask) != second.score(best.mask)


def test_held_out_labels_do_not_choose_the_metric():
    X, y = table("binary", rows=120)
    y[TRAIN] = np.arange(90) < 40  # balanced enough for accuracy, unless 30 more rows join the 50
    for label in (0, 1):
        y[TEST] = label
        assert hj.Holdout(X, y, (TRAIN, TEST), cv=3).problem.metric == "accuracy"


def test_the_score_is_that_of_a_pipeline_fitted_on_the_training_rows():
    X, y = table("binary", rows=120)
    masks, pipeline = random_masks(3, 12), make_pipeline(MinMaxScaler(), KNeighborsClassifier(3))
    expected = [
        pipeline.fit(X[TRAIN][:, mask], y[TRAIN]).score(X[TEST][:, mask], y[TEST]) for mask in masks
    ]
    np.testing.assert_allclose(hj.Holdout(X, y, (TRAIN, TEST), cv=3).score(masks), expected)


def test_groups_stay_on_one_side_of_the_holdout_and_of_its_inner_folds():
    groups = np.arange(120) // 4
    holdout = hj.Holdout(*table("binary", rows=120), groups=groups, cv=3)
    inner = groups[holdout.train]
    assert set(inner).isdisjoint(groups[holdout.test])
    assert all(set(inner[a]).isdisjoint(inner[b]) for a, b in holdout.problem.folds)


def test_splits_follow_from_the_seed_and_their_number_and_no_two_coincide():
    X, y = table("binary", rows=120)
    first, second = (hj.Holdout(X, y, cv=3, seed=seed, resplit=True) for seed in (0, 1))
    plain = hj.Holdout(X, y, cv=3, own_stream=True)
    assert first.split(0).digest == plain.digest != first.digest
    third = first.split(2).digest
    X[:] = 0  # the holdout has its own copy
    assert first.split(2).digest == third and not first.split(2).resplit
    tests = {frozenset(each.split(r).test) for each in (first, second) for r in range(3)}
    assert len(tests) == 6
    with pytest.raises(hj.InputError, match="resplit=True"):
        plain.split(1)
    with pytest.raises(hj.InputError, match=r"cannot use a \(train, test\) pair"):
        hj.Holdout(X, y, (TRAIN, TEST), resplit=True)


def test_every_split_keeps_its_groups_whole_and_has_the_metric_of_the_first():
    X, groups = table("binary", rows=120)[0], np.arange(120) // 4
    y = np.random.default_rng(0).permutation(120) < 48  # on the edge of being balanced
    holdout = hj.Holdout(X, y, groups=groups, cv=3, resplit=True)
    splits = [holdout.split(repeat) for repeat in range(6)]
    assert all(set(groups[each.train]).isdisjoint(groups[each.test]) for each in splits)
    alone = {hj.Holdout(X, y, (each.train, each.test), cv=3).problem.metric for each in splits}
    assert len(alone) == 2
    assert {each.problem.metric for each in splits} == {holdout.problem.metric}


@pytest.mark.parametrize(
    ("classes", "metric", "positive"),
    [
        (["no", "yes"], "roc_auc", "yes"),
        (["cad", "normal"], "accuracy", "cad"),
        (["cad", "normal"], "f1", "normal"),  # the metric scores the class that sorts last
        (["a", "b", "c"], "neg_log_loss", None),
    ],
)
def test_measures_equal_scikit_learns(classes, metric, positive):
    X, codes = table("binary", rows=120)
    y = np.array(classes)[codes if positive else np.where(X[:, 0] > np.median(X[:, 0]), 2, codes)]
    masks, holdout = random_masks(3, 12), hj.Holdout(X, y, (TRAIN, TEST), cv=3, metric=metric)
    scores, found = holdout.measure(masks)
    np.testing.assert_array_equal(scores, holdout.score(masks))
    for at, mask in enumerate(masks):
        model = make_pipeline(MinMaxScaler(), KNeighborsClassifier(3))
        model.fit(X[TRAIN][:, mask], y[TRAIN])
        called, chances = model.predict(X[TEST][:, mask]), model.predict_proba(X[TEST][:, mask])
        against_the_rest = [
            [
                metrics.accuracy_score(y[TEST], called),
                metrics.f1_score(y[TEST] == each, called == each),
                metrics.recall_score(y[TEST] == each, called == each),
                metrics.recall_score(y[TEST] != each, called != each),
                metrics.roc_auc_score(y[TEST] == each, chances[:, classes.index(each)]),
            ]
            for each in ([positive] if positive else classes)
        ]
        assert list(found) == ["accuracy", "f1", "sensitivity", "specificity", "auc"]
        assert [each[at] for each in found.values()] == pytest.approx(np.mean(against_the_rest, 0))


def test_what_is_undefined_is_nan_and_regression_has_no_measures():
    X, y = table("binary", rows=120)
    every, votes = np.ones(12, bool), VotingClassifier([("knn", KNeighborsClassifier())])

    def undefined(**options):
        found = hj.Holdout(X, y, (TRAIN, TEST), cv=3, **options).measure(every)[1]
        return [name for name in found if np.isnan(found[name])]

    assert undefined(model=votes, metric="accuracy") == ["auc"]
    y[TEST] = 0
    assert undefined() == ["sensitivity", "auc"]
    assert hj.Holdout(X, X[:, 0], cv=3, model="ridge").measure(every)[1] == {}
