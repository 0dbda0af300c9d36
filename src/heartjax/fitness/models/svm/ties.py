"""The test rows on which two correct solvers may disagree."""

import copy
from typing import Any

import numpy as np

from heartjax.fitness.fitting import OnLabels
from heartjax.fitness.models.base import Ties
from heartjax.fitness.models.svm.duels import class_pairs
from heartjax.fitness.outputs import DECISION_ERROR

_AT_BOUND = 1e-4  # of a duel's largest coefficient


def near_ties(fitted: Any, rows: np.ndarray, targets: np.ndarray, tests: np.ndarray) -> Ties:
    """Mark the `tests` whose class, or whose votes, hang on a decision that is nearly 0."""
    svc = fitted.fitted if isinstance(fitted, OnLabels) else fitted
    leeway, classes = _intercept_leeway(svc, rows, targets), len(svc.classes_)
    decisions = _decisions(svc, tests)
    close = np.abs(decisions) <= DECISION_ERROR + leeway
    earlier, later = np.eye(classes)[class_pairs(classes).T]
    sure_votes = (~close & (decisions < 0)) @ earlier + (~close & (decisions > 0)) @ later
    most_votes = sure_votes + close @ (earlier + later)
    # Of classes with equal votes, the first wins; with `break_ties`, the most confident.
    edge = -np.arange(classes) / classes
    if svc.break_ties and classes > 2:
        edge = decisions @ (later - earlier)
        edge, doubt = edge / (3 * (np.abs(edge) + 1)), DECISION_ERROR + leeway.sum()
        most_votes = most_votes + doubt
    contenders = most_votes + edge >= (sure_votes + edge).max(1, keepdims=True)
    shifted = close.any(1) | (leeway.max() > DECISION_ERROR)
    return Ties(contenders.sum(1) > 1, shifted, np.zeros(len(tests), bool))


def _decisions(svc: Any, rows: np.ndarray) -> np.ndarray:
    """Return `(rows, pairs)`, positive for the later class."""
    values = copy.copy(svc).set_params(decision_function_shape="ovo").decision_function(rows)
    return values[:, None] if values.ndim == 1 else -values


def _intercept_leeway(svc: Any, rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """How far each duel's intercept could move and still be optimal.

    That is 0 unless every coefficient is at a bound. Rounding then decides where libsvm puts it.
    """
    decisions, limits = _decisions(svc, rows), svc.C * svc.class_weight_[targets]
    weights = np.zeros((len(svc.dual_coef_), len(rows)))
    weights[:, svc.support_] = np.abs(svc.dual_coef_)
    leeway = []
    for pair, (earlier, later) in enumerate(class_pairs(len(svc.classes_))):
        members = (targets == earlier) | (targets == later)
        is_later = targets[members] == later
        # `dual_coef_` has a line for each class other than a row's own.
        own = np.where(is_later, weights[earlier, members], weights[later - 1, members])
        residue = np.minimum(_AT_BOUND * own.max(), limits[members] / 4)
        can_grow, can_shrink = own < limits[members] - residue, own > residue
        residuals = np.where(is_later, 1, -1) - decisions[members, pair]
        highest = residuals[np.where(is_later, can_grow, can_shrink)].max()
        lowest = residuals[np.where(is_later, can_shrink, can_grow)].min()
        leeway.append(max(abs(highest), abs(lowest)))
    return np.array(leeway)
