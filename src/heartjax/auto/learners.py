"""The models that `auto` chooses among. Each is fitted as it is made, on scaled columns.

`scores` gives `(rows, classes)`, on about the scale of log probabilities, or `(rows, 1)` values.
"""

from functools import reduce
from typing import NamedTuple, Protocol

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial.distance import cdist
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.tree import ExtraTreeRegressor
from sklearn.utils import gen_batches

from heartjax.auto.scales import softened
from heartjax.fitness.models.linear.logistic import newton_solver, penalised

_KERNEL_PENALTY = 0.3
_BLOCK_ROWS, _MOST_BLOCKS = 1500, 4  # a kernel's cost grows with the cube of its rows
_LEAST_LEAF, _MOST_LEAVES = 4, 750
_SPLIT_SHARE = 0.5  # of the columns, which each split tries
_SMALL_SHARE = 0.1  # below this, a class's share is too rough to take its logarithm


class Lesson(NamedTuple):
    """What a learner is fitted on."""

    matrix: np.ndarray  # (rows, columns), scaled
    targets: np.ndarray  # class numbers, or values
    n_classes: int  # 0 for values

    @property
    def outputs(self) -> np.ndarray:
        """What least squares predicts: the values, or an indicator of each class.

        The first of two classes needs none.
        """
        if not self.n_classes:
            return self.targets[:, None].astype(np.float64)
        indicators = np.eye(self.n_classes)[self.targets]
        return indicators[:, 1:].copy() if self.n_classes == 2 else indicators

    def evenly(self, most: int) -> np.ndarray:
        """Return the positions of up to `most` rows from all over, since they may be sorted."""
        count = len(self.targets)
        return np.arange(min(most, count)) * count // min(most, count)


class Learner(Protocol):
    def scores(self, matrix: np.ndarray) -> np.ndarray: ...


class Linear:
    """Logistic or ridge regression, with an L2 penalty.

    Attributes:
        weights: (classes or 1, columns).
        intercepts: (classes or 1,).
    """

    def __init__(self, lesson: Lesson, penalty: float):
        matrix, targets, n_classes = lesson
        self.classifies = bool(n_classes)
        if not n_classes:
            ridge = Ridge(penalty).fit(matrix, targets)
            self.weights, self.intercepts = ridge.coef_[None], np.array([ridge.intercept_])
            return
        model = LogisticRegression(solver=newton_solver(matrix, n_classes), max_iter=200)
        fitted = penalised(model, penalty).fit(matrix, targets).classes_[-len(model.coef_) :]
        # A class that these rows lack counts as half a row.
        absent = np.bincount(targets, minlength=n_classes) == 0
        self.intercepts = np.where(absent, np.log(0.5 / len(targets)), 0.0)
        self.weights = np.zeros((n_classes, matrix.shape[1]))
        self.weights[fitted], self.intercepts[fitted] = model.coef_, model.intercept_

    def scores(self, matrix: np.ndarray) -> np.ndarray:
        scores = matrix @ self.weights.T + self.intercepts
        return log_softmax(scores, axis=1) if self.classifies else scores


class KernelRidge:
    """Least squares with the kernel `exp(-distance / typical distance)`.

    Many rows are dealt into blocks, whose predictions are averaged.
    """

    def __init__(self, lesson: Lesson):
        kept = lesson.evenly(_BLOCK_ROWS * _MOST_BLOCKS)
        self.rows, outputs = softened(lesson.matrix[kept]), lesson.outputs[kept]
        self.n_classes, self.mean = lesson.n_classes, outputs.mean(axis=0)
        self.reach = float(np.sqrt(2 * self.rows.var(axis=0).sum())) or 1.0
        self.weights, blocks = outputs - self.mean, -(-len(kept) // _BLOCK_ROWS)
        for first in range(blocks):
            block = slice(first, None, blocks)
            self.weights[block] = self._solve(self.rows[block], self.weights[block]) / blocks

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        pieces = (softened(matrix[each]) for each in gen_batches(len(matrix), _BLOCK_ROWS // 4))
        sums = [self._kernel(piece, self.rows) @ self.weights for piece in pieces]
        return np.concatenate(sums) + self.mean

    def scores(self, matrix: np.ndarray) -> np.ndarray:
        return _as_scores(self.predict(matrix), self.n_classes)

    def _solve(self, rows: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        kernel = self._kernel(rows, rows)
        kernel.flat[:: len(rows) + 1] += _KERNEL_PENALTY
        return cho_solve(cho_factor(kernel.T, overwrite_a=True, check_finite=False), outputs)

    def _kernel(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        kernel = cdist(first / self.reach, second / self.reach)
        return np.exp(np.negative(kernel, out=kernel), out=kernel)


class Forest:
    """Extremely randomized trees, fitted by least squares.

    On a few hundred rows, scikit-learn's own ensemble spends most of its time on making each
    tree's settings and random generator. These trees share one.
    """

    def __init__(
        self,
        lesson: Lesson,
        trees: int,
        seed: int,
        least_leaf: int = _LEAST_LEAF,
        split_share: float = _SPLIT_SHARE,
    ):
        rows, outputs = np.asfortranarray(softened(lesson.matrix), np.float32), lesson.outputs
        settings = {
            "min_samples_leaf": max(least_leaf, len(rows) // _MOST_LEAVES),
            "max_features": split_share,
            "random_state": np.random.RandomState(seed),
        }
        self.trees = [
            ExtraTreeRegressor(**settings).fit(rows, outputs, check_input=False).tree_
            for _ in range(trees)
        ]

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        rows = np.ascontiguousarray(softened(matrix), np.float32)
        each = (tree.predict(rows).reshape(len(rows), -1) for tree in self.trees)
        return reduce(np.add, each) / len(self.trees)

    @property
    def importances(self) -> np.ndarray:
        """(columns,): how much each column's splits lower the error."""
        return np.mean([tree.compute_feature_importances(False) for tree in self.trees], axis=0)


class ForestAndKernel:
    """The mean of a forest, which finds steps, and a kernel model, which finds smooth curves."""

    def __init__(self, lesson: Lesson, trees: int, seed: int):
        self.forest, self.kernel = Forest(lesson, trees, seed), KernelRidge(lesson)

    def scores(self, matrix: np.ndarray) -> np.ndarray:
        mean = (self.forest.predict(matrix) + self.kernel.predict(matrix)) / 2
        return _as_scores(mean, self.kernel.n_classes)


def _as_scores(outputs: np.ndarray, n_classes: int) -> np.ndarray:
    """Least squares may put a class's share below 0, where `arcsinh` stands in for a logarithm."""
    if not n_classes:
        return outputs
    shares = np.column_stack([1 - outputs, outputs]) if n_classes == 2 else outputs
    return np.arcsinh(shares / _SMALL_SHARE)
