"""A model is one class and one entry in the registry, with its cross-check and its command."""

from typing import ClassVar

import numpy as np
import pytest
from cli.command import heartjax, offline
from fitness.reference import random_masks, table
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import cross_val_score

import heartjax as hj
from heartjax.fitness.arrays import product, stack_tests
from heartjax.fitness.kernel import Kernel
from heartjax.fitness.models.base import Model
from heartjax.fitness.models.registry import MODELS
from heartjax.fitness.tiles import Cost, route


class Centroids(ClassifierMixin, BaseEstimator):
    def __init__(self, power=2):
        self.power = power

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        self.means_ = np.array([np.mean(np.array(X)[np.array(y) == c], 0) for c in self.classes_])
        return self

    def decision_function(self, X):
        return -(np.abs(X[:, None] - self.means_) ** self.power).sum(axis=2)

    def predict(self, X):
        return self.classes_[self.decision_function(X).argmax(axis=1)]


def predict(terms, subsets):
    return product("ksc,mc->ksm", terms, subsets.active.astype(np.float32))


class CentroidModel(Model):
    name = "centroids"
    estimators = (Centroids,)
    settings: ClassVar = {"power": 2}

    def kernel(self, estimator, sample, layout):
        (tests, slots), X, y = stack_tests(sample.folds), sample.matrix, sample.targets
        means = [estimator.fit(X[train], y[train]).means_ for train, _ in sample.folds]
        gaps = np.concatenate(
            [X[t][None] - m[:, None] for t, m in zip(tests, means, strict=True)], 1
        )
        terms = -(np.abs(gaps) ** estimator.power).astype(np.float32)
        cost = Cost(memory=4 * terms[..., 0].size, traffic=8 * terms[..., 0].size, launches=5)
        return Kernel(predict, terms, slots, (route(layout, None, 256, cost),), seconds=1e-7)


@pytest.fixture(autouse=True)
def _registered(monkeypatch, layout):
    monkeypatch.setitem(MODELS, "centroids", CentroidModel())


def test_it_scores_searches_and_is_cross_checked():
    problem, masks = hj.Problem(*table("multiclass"), "centroids", cv=3), random_masks(4, 12)
    expected = [
        cross_val_score(
            Centroids(), problem.matrix[:, mask], problem.targets, cv=problem.folds
        ).mean()
        for mask in masks
    ]
    np.testing.assert_allclose(problem.score(masks), expected, atol=1e-6)
    check = hj.cross_check(problem, hj.search(problem, "woa", 6, 5, 3, table=False).masks)
    assert check.ok and check.predictions - check.tied >= 80


def test_the_command_knows_it(tmp_path):
    with offline(tmp_path):
        run = heartjax(
            "task=exhaustive",
            "model=centroids",
            "model.power=1",
            "metric=accuracy",
            "cv=2",
            "max_features=2",
            folder=tmp_path / "out",
        )
    result = run.result()
    assert result["settings"]["model"] == {"name": "centroids", "power": 1}
    assert result["cross_check"]["ok"] and result["cross_check"]["predictions"]
