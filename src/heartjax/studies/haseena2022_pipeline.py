"""The pipeline of Haseena et al. (2022), as ordinary scikit-learn steps."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.ensemble import StackingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from heartjax.engine.result import SearchResult
from heartjax.engine.search import search_many
from heartjax.fitness.problem import Problem
from heartjax.hints import Progress
from heartjax.prepare.preparation import Preparation
from heartjax.procedure import Folder, Procedure
from heartjax.selector import FeatureSelector


class KaiserPCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Keep the components of the correlation matrix whose eigenvalue exceeds 1, or the first."""

    def fit(self, X: np.ndarray | pd.DataFrame, y: object = None) -> Self:
        self.steps_ = make_pipeline(StandardScaler(), PCA()).set_output(transform="default").fit(X)
        eigenvalues = self.steps_[-1].explained_variance_ * (len(X) - 1) / len(X)
        self.n_components_ = self._n_features_out = max(1, int((eigenvalues > 1).sum()))
        return self

    def transform(self, X: np.ndarray | pd.DataFrame) -> np.ndarray:
        return self.steps_.transform(X)[:, : self.n_components_]


class _OptimizerAlone(Procedure):
    def search(
        self, problems: Sequence[Problem], folders: Sequence[Folder], progress: Progress | None
    ) -> list[SearchResult]:
        return search_many(problems, self.spec, progress=progress)


class OptimizerSelector(FeatureSelector):
    """Keeps the optimizer's own subset, so that the paper's optimizers can be told apart."""

    def procedure(self, labels: np.ndarray) -> Procedure:
        return _OptimizerAlone(**vars(super().procedure(labels)))


def pipeline(population: int = 30, iterations: int = 100, seed: int = 0) -> Pipeline:
    """Return the whole pipeline, unfitted: scale, select by MFO, reduce by PCA, and stack.

    The paper gives no hyperparameters. These are scikit-learn's defaults, apart from a network
    small enough for 200 rows and a depth limit on the tree.
    """
    network = MLPClassifier(
        (8,), solver="lbfgs", alpha=1, tol=1e-3, max_iter=2000, random_state=seed
    )
    learners = [
        ("tree", DecisionTreeClassifier(max_depth=4, random_state=seed)),
        ("SVM", SVC()),
        ("network", network),
        ("KNN", KNeighborsClassifier()),
    ]
    selector = OptimizerSelector(
        "knn",
        "mfo",
        population=population,
        iterations=iterations,
        repeats=1,
        scale=None,
        random_state=seed,
    )
    return Pipeline(
        [
            ("prepare", Preparation("minmax")),
            ("z_score", StandardScaler()),
            ("select", selector),
            ("extract", KaiserPCA()),
            ("classify", StackingClassifier(learners, LogisticRegression())),
        ]
    )
