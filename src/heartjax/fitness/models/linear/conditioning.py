"""Make unscaled columns solvable, without changing what an L2 model predicts from them."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

# Along a direction this long, an L2 penalty of 1 is a hundred-millionth of the data's say.
_LONGEST = 1e4
_LONGEST_COLUMN = 1e11  # beside a longer one, an SVD would round the short ones away


class Conditioning(TransformerMixin, BaseEstimator):
    """Shorten the directions in which the rows are huge, and leave the others as they are.

    Their coefficients are too small for the penalty to notice, before and after. scikit-learn's
    solvers stop far from the minimum once one column is 1e8 times another.

    Args:
        C: The inverse of the penalty.
        centre: Whether the model has a free intercept, so that columns may be shifted too.
    """

    def __init__(self, C: float, centre: bool):
        self.C = C
        self.centre = centre

    def fit(self, X: np.ndarray, y: object = None) -> Self:
        X, longest = np.asarray(X, np.float64), _LONGEST / np.sqrt(min(self.C, 1))
        self.needed_ = np.linalg.norm(X, axis=0).max() > longest
        if self.needed_:
            middle, deviations = _without_outliers(X)
            spreads = np.linalg.norm(deviations, axis=0)
            self.shift_ = middle * self.centre
            self.scales_ = _LONGEST_COLUMN / np.maximum(spreads, _LONGEST_COLUMN)
            typical = (middle - self.shift_ + deviations) * self.scales_
            _, lengths, directions = np.linalg.svd(typical, full_matrices=False)
            self.directions_ = directions[lengths > longest]
            self.excess_ = 1 - longest / lengths[lengths > longest]
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        if not self.needed_:
            return X
        X = (X - self.shift_) * self.scales_
        return X - (X @ self.directions_.T * self.excess_) @ self.directions_


def _without_outliers(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the medians, and the deviations from them cut to their usual size.

    A row far from the rest is soon predicted with certainty, and then has no say.
    """
    middle = np.median(X, axis=0)
    sizes = np.sort(np.abs(X - middle), axis=0)
    places = np.minimum((np.count_nonzero(sizes == 0, axis=0) + len(X)) // 2, len(X) - 1)
    usual = np.take_along_axis(sizes, places[None], axis=0)
    return middle, (X - middle).clip(-usual, usual)
