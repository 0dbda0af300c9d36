import numpy as np
import pandas as pd
import pytest
from fitness.reference import random_masks, table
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
