"""The standard models that a selection is set beside: a tuned linear one, and a forest."""

import math

import numpy as np
import pandas as pd
import sklearn
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from heartjax.fitness.models.linear.logistic import penalised
from heartjax.hints import Estimator, Fold
from heartjax.prepare.splits import Units, make_folds, sample_rows

LOGISTIC, RIDGE, FOREST = "tuned logistic regression", "tuned ridge regression", "random forest"
TREES = 100

_PENALTIES = 10.0 ** np.arange(5, -3, -1)  # strongest first: it wins a tie, and warms the next fit
_UNTUNED_PENALTY = 1.0
_TUNING_FOLDS = 4
_MOST_STEPS = 200
_LEAF_ROWS = 3
_MOST_SPLIT_COLUMNS = 30  # in regression, unless the root of their number is more
_FEWEST_ROWS, _MOST_ROWS, _MOST_CELLS = 500, 5000, 2_000_000


def most_rows(columns: int) -> int:
    """How many rows tune the penalty, and how many each tree draws."""
    return int(np.clip(_MOST_CELLS // columns, _FEWEST_ROWS, _MOST_ROWS))


def standard_models(
    matrix: np.ndarray, targets: np.ndarray, groups: np.ndarray | None, classes: bool, seed: int
) -> dict[str, Estimator]:
    """Return the two models by name: unfitted, and tuned on these training rows alone."""
    rows = sample_rows(targets, most_rows(matrix.shape[1]), seed=seed, stratify=classes)
    folds = _tuning_folds(
        matrix[rows], targets[rows], None if groups is None else groups[rows], classes, seed
    )
    penalty = _best_penalty(matrix[rows], targets[rows], folds, classes)
    linear = penalised(_logistic(), penalty) if classes else Ridge(penalty)
    return {
        LOGISTIC if classes else RIDGE: make_pipeline(StandardScaler(), linear),
        FOREST: _forest(matrix, classes, seed),
    }


def _logistic() -> LogisticRegression:
    return LogisticRegression(max_iter=_MOST_STEPS, warm_start=True)


def _forest(matrix: np.ndarray, classes: bool, seed: int) -> Estimator:
    rows, columns = matrix.shape
    drawn = most_rows(columns) if rows > most_rows(columns) else None
    shared = {"min_samples_leaf": _LEAF_ROWS, "max_samples": drawn, "random_state": seed}
    if classes:
        return RandomForestClassifier(TREES, **shared)
    tried = max(math.isqrt(columns), min(columns // 3, _MOST_SPLIT_COLUMNS))
    return RandomForestRegressor(TREES, max_features=tried, **shared)


def _tuning_folds(
    matrix: np.ndarray, targets: np.ndarray, groups: np.ndarray | None, classes: bool, seed: int
) -> list[Fold]:
    """Split as far as the groups and copies allow, and keep the folds that can be fitted."""
    table = pd.DataFrame(matrix)
    count = min(_TUNING_FOLDS, int(Units.of(table, targets, groups).numbers.max()) + 1)
    if count < 2:
        return []
    folds = make_folds(count, table, targets, groups, seed=seed, stratify=classes)
    return [(train, test) for train, test in folds if len(np.unique(targets[train])) > 1]


def _best_penalty(
    matrix: np.ndarray, targets: np.ndarray, folds: list[Fold], classes: bool
) -> float:
    if not folds:
        return _UNTUNED_PENALTY
    matrix = _narrowed(StandardScaler().fit_transform(matrix))
    path = _log_losses if classes else _squared_errors
    with sklearn.config_context(skip_parameter_validation=True):
        losses = [path(matrix, targets, *fold) for fold in folds]
    return float(_PENALTIES[np.sum(losses, axis=0).argmin()])


def _narrowed(matrix: np.ndarray) -> np.ndarray:
    """Rotate a wide matrix into a square one, on which an L2 penalty gives the same fits."""
    if matrix.shape[1] <= len(matrix):
        return matrix
    variances, axes = np.linalg.eigh(matrix @ matrix.T)
    return axes * np.sqrt(variances.clip(0))


def _log_losses(
    matrix: np.ndarray, targets: np.ndarray, train: np.ndarray, test: np.ndarray
) -> list[float]:
    """Sum each penalty's loss over the test rows whose class the training rows have."""
    tested, trained = targets[test], targets[train]
    known = np.isin(tested, trained)
    test = test[known]
    if not len(test):
        return [0.0] * len(_PENALTIES)
    own_class = targets[test, None] == np.unique(targets[train])
    model, losses = _logistic(), []
    for penalty in _PENALTIES:
        penalised(model, penalty).fit(matrix[train], targets[train])
        chances = model.predict_proba(matrix[test])[own_class]
        losses.append(-np.log(chances.clip(np.finfo(float).eps)).sum())
    return losses


def _squared_errors(
    matrix: np.ndarray, targets: np.ndarray, train: np.ndarray, test: np.ndarray
) -> list[float]:
    # One fit serves every penalty, each with its own copy of the label.
    copies = np.tile(targets[:, None], len(_PENALTIES))
    model = Ridge(_PENALTIES, solver="svd").fit(matrix[train], copies[train])
    return ((model.predict(matrix[test]) - copies[test]) ** 2).sum(axis=0).tolist()
