"""A full search finds the features that made the label."""

import numpy as np
import pytest

import heartjax as hj


@pytest.mark.parametrize("model", ["knn", "knn_regressor"])
def test_planted_features_and_an_interacting_pair_are_recovered(model):
    wide = np.random.default_rng(0).uniform(-1, 1, (300, 40))
    signal = 2 * wide[:, 7] * wide[:, 23] + wide[:, 31]
    labels = signal > 0 if model == "knn" else signal
    # On 300 rows a noise column can gain a point or two by luck, so each must earn more.
    selector = hj.FeatureSelector(model, cv=3, repeats=2, size_penalty=0.6).fit(wide, labels)
    assert selector.selected_ == ["x7", "x23", "x31"]
    assert not selector.exact_
