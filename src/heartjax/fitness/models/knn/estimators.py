"""scikit-learn's KNN estimators with the kernel's rule for ties, so that both predict alike."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

EQUAL = 1e-9  # float64 rounds equal distances apart, but by a far smaller share than this
_PRODUCT_ROUNDING = 1e-13  # of squared norms: scikit-learn may take distances from a product
_PIECE_CELLS = 2**22
_SHARE_DECIMALS = 10


class _EarlierRowWins:
    """For Euclidean distances. scikit-learn finds the candidates, and this settles their ties."""

    n_neighbors: int

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        super().fit(X, y)  # type: ignore[misc]
        self.rows_ = np.asarray(X, np.float64)
        return self

    def kneighbors(
        self, X: ArrayLike, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        k, queries = n_neighbors or self.n_neighbors, np.asarray(X, np.float64)
        squares, nearest, settled = self._nearest(queries, k, k + 1)
        count = k + 1
        while not settled.all():
            # Ties abound where rows repeat, and then so do the queries.
            open_, count = np.flatnonzero(~settled), 8 * count
            distinct, places = np.unique(queries[open_], axis=0, return_inverse=True)
            found = (each[places.ravel()] for each in self._nearest(distinct, k, count))
            squares[open_], nearest[open_], settled[open_] = found
        return (np.sqrt(squares), nearest) if return_distance else nearest

    def _nearest(self: Any, queries: np.ndarray, k: int, count: int) -> list[np.ndarray]:
        """Choose k of `count` candidates, and tell whether those held every tied row."""
        rows, pieces = self.rows_, []
        count = max(k, min(count, len(rows)))
        step = 1 + _PIECE_CELLS // (count * rows.shape[1])
        for piece in np.split(queries, range(step, len(queries), step)):
            candidates = np.sort(super().kneighbors(piece, count, False))  # type: ignore[misc]
            squares = ((rows[candidates] - piece[:, None]) ** 2).sum(axis=2)
            kth = np.partition(squares, k - 1)[:, k - 1, None]
            levelled = np.where(np.abs(squares - kth) <= EQUAL * kth, kth, squares)
            chosen = np.argsort(levelled, kind="stable")[:, :k]
            reach = kth[:, 0] * (1 + 2 * EQUAL) + _PRODUCT_ROUNDING * (piece**2).sum(axis=1)
            settled = (squares.max(axis=1) > reach) | (count == len(rows))
            pieces.append(
                [*(np.take_along_axis(each, chosen, 1) for each in (squares, candidates)), settled]
            )
        return [np.concatenate(each) for each in zip(*pieces, strict=True)]


class StableKNeighborsClassifier(_EarlierRowWins, KNeighborsClassifier):
    """`KNeighborsClassifier`, in which the earlier training row wins a tied distance.

    With `weights="distance"`, shares that differ by rounding alone are equal, so that the lowest
    class wins a tied vote there too.
    """

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        shares = super().predict_proba(X)
        return shares.round(_SHARE_DECIMALS) if self._rounds() else shares

    def predict(self, X: ArrayLike) -> np.ndarray:
        if self._rounds():
            return self.classes_[self.predict_proba(X).argmax(axis=1)]
        return super().predict(X)

    def _rounds(self) -> bool:
        return self.weights == "distance" and not getattr(self, "outputs_2d_", True)


class StableKNeighborsRegressor(_EarlierRowWins, KNeighborsRegressor):
    """`KNeighborsRegressor`, in which the earlier training row wins a tied distance."""
