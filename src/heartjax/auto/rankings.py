"""Two quick searches that each put a pool's features in order: a linear one, and a forest's.

A path is the subsets that a search proposes: bool `(sizes, features)`, one for each size asked.
A feature's merit is the share of the label's variance that it explains, less its price.
"""

import numpy as np

from heartjax.auto.learners import Forest
from heartjax.auto.pool import Pool

_FORWARD_PENALTY = 15.0
_TREES, _LEAST_LEAF, _SPLIT_SHARE = 64, 3, 0.3
_KEPT_SHARE, _LAST_ROUND = 0.4, 12  # of the features, after each forest; and the fewest


def forward_path(pool: Pool, sizes: list[int]) -> np.ndarray:
    """Add the feature that most lowers the error of a ridge regression, again and again."""
    matrix, outputs = pool.lesson.matrix, pool.lesson.outputs
    # What is left of these products once the chosen columns are regressed out.
    gram = matrix.T @ matrix + _FORWARD_PENALTY * np.eye(matrix.shape[1])
    moments = matrix.T @ (outputs - outputs.mean(axis=0))
    # More columns gain more by chance.
    widths = np.sqrt(pool.by_feature(np.ones(len(gram))))
    total = len(outputs) * outputs.var(axis=0).sum() or 1.0
    order: list[int] = []
    entering = pool.owners < 0
    for _ in range(max(sizes)):
        for column in np.flatnonzero(entering):
            shares = gram[:, column, None] / gram[column, column]
            gram, moments = gram - shares * gram[column], moments - shares * moments[column]
        gains = (moments**2).sum(axis=1) / np.maximum(gram.diagonal(), _FORWARD_PENALTY)
        merits = pool.by_feature(gains) / widths / total - pool.prices
        merits[order] = -np.inf
        order.append(int(merits.argmax()))
        entering = pool.owners == order[-1]
    return _leading(pool, np.array(order, np.intp), sizes)


def forest_path(pool: Pool, sizes: list[int], seed: int) -> np.ndarray:
    """Drop the features that a forest uses least, and grow it again on the rest.

    With less noise around them, features that matter only together come forward.
    """
    order, left = np.arange(pool.n_features), pool.n_features
    variance = pool.lesson.outputs.var(axis=0).mean() or 1.0
    while left:
        columns = pool.columns(order[:left])
        lesson = pool.lesson._replace(matrix=pool.lesson.matrix[:, columns])
        importances = np.zeros(len(columns))
        importances[columns] = Forest(lesson, _TREES, seed, _LEAST_LEAF, _SPLIT_SHARE).importances
        merits = (pool.by_feature(importances) / variance - pool.prices)[order[:left]]
        order[:left] = order[:left][np.argsort(-merits, kind="stable")]
        left = max(_LAST_ROUND, int(_KEPT_SHARE * left)) if left > _LAST_ROUND else 0
    return _leading(pool, order, sizes)


def _leading(pool: Pool, order: np.ndarray, sizes: list[int]) -> np.ndarray:
    ranks = np.full(pool.n_features, np.inf)
    ranks[order] = np.arange(len(order))
    return ranks < np.array(sizes)[:, None]
