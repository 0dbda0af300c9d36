"""Check the kernels' predictions against scikit-learn's, row by row."""

import warnings
from dataclasses import asdict, astuple, dataclass
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge

from heartjax.fitness.batch_metrics import Predictions
from heartjax.fitness.device_scorer import DeviceScorer
from heartjax.fitness.host_scorer import fit_folds
from heartjax.fitness.linear.logistic import Logistic, inverse_penalty, newton_solver
from heartjax.fitness.problem import Problem, as_problem

DISTANCE_TIE = 1e-5  # of squared distances on unit-scaled columns
SCORE_TIE = 1e-3
_SHARE_ERROR = 0.02  # of a probability, where the metric uses more than the class
_METRIC_ROUNDING = 1e-4
_TIED_CELLS = 2**22


class CrossCheckError(RuntimeError):
    """heartjax and scikit-learn disagree where no tie explains it."""


@dataclass(frozen=True)
class CrossCheck:
    """Counts from comparing heartjax with scikit-learn. They add up with `+`.

    Attributes:
        subsets: Distinct subsets that were refitted. It is 0 on the slow path.
        predictions: Predictions compared: each test row of each fold, for each subset.
        tied: Those that a tie could change, on which the two may differ.
        mismatches: Those that differ although no tie could change them.
        wrong_fitness: Subsets whose fitness does not follow from their predictions.
    """

    subsets: int = 0
    predictions: int = 0
    tied: int = 0
    mismatches: int = 0
    wrong_fitness: int = 0

    @property
    def ok(self) -> bool:
        return self.mismatches == 0 and self.wrong_fitness == 0

    def __add__(self, other: "CrossCheck") -> "CrossCheck":
        return CrossCheck(*np.add(astuple(self), astuple(other)).tolist())

    def __str__(self) -> str:
        if not self.subsets:
            return "Cross-check not needed: scikit-learn itself scored the subsets."
        subsets = f"{self.subsets:,} subset" + "s" * (self.subsets > 1)
        if self.ok:
            return (
                f"Cross-check passed: scikit-learn agrees on {self.predictions - self.tied:,} "
                f"predictions from {subsets}; {self.tied:,} more depend on a tie."
            )
        return (
            f"Cross-check FAILED on {subsets}: {self.mismatches:,} of {self.predictions:,} "
            f"predictions differ from scikit-learn's, and {self.wrong_fitness:,} fitness values "
            "do not follow from theirs. Do not use these results; please report the fault."
        )

    def to_dict(self) -> dict[str, Any]:
        return {"ok": self.ok, **asdict(self)}

    @classmethod
    def from_dict(cls, record: dict[str, Any]) -> "CrossCheck":
        return cls(**{name: count for name, count in record.items() if name != "ok"})

    def require(self) -> None:
        """Raise `CrossCheckError` unless the check passed."""
        if not self.ok:
            raise CrossCheckError(str(self))


def cross_check(problem: Problem, masks: Any) -> CrossCheck:
    """Refit scikit-learn's estimator on each distinct subset, and compare every prediction.

    The two must agree on each row whose prediction no tie can change. Squared distances within
    1e-5 count as tied (relative to their size, above 1), as do scores within 1e-3 of a boundary.
    """
    subsets = np.unique(as_problem(problem).as_masks(masks), axis=0)
    subsets, scorer = subsets[subsets.any(axis=1)], problem.scorer
    total = CrossCheck()
    if not isinstance(scorer, DeviceScorer):
        return total
    columns, votes = problem.columns(subsets), scorer.kernel.model.votes
    scores, table_faults = scorer.scores(columns), _table_faults(problem, subsets)
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore", ConvergenceWarning)
        for place, output in scorer.outputs(columns):
            predictions = Predictions(output, votes)
            tied, differ = _compare_rows(problem, columns[place], predictions)
            expected = _metric_of(problem, predictions) if np.isfinite(output).all() else np.nan
            right = np.isclose(scores[place], expected, _METRIC_ROUNDING, _METRIC_ROUNDING, True)
            wrong = not right or table_faults[place]
            total += CrossCheck(1, len(tied), tied.sum(), (differ & ~tied).sum(), wrong)
    return total


def _compare_rows(problem: Problem, columns: np.ndarray, predictions: Predictions) -> np.ndarray:
    """Mark the test rows that are tied, and those where scikit-learn predicts otherwise."""
    sample, marks, start = problem.sample, [], 0
    by_degree = problem.task.metric.needs in ("ranking", "probability")
    fits = fit_folds(
        _converged(problem.estimator, columns.sum(), sample.n_classes), sample, columns
    )
    for (train, _), (fitted, tests, _) in zip(sample.folds, fits, strict=True):
        ours, theirs = predictions.scores[:, start : start + len(tests)], fitted.predict(tests)
        start += len(tests)
        if hasattr(fitted, "kneighbors"):
            rows = sample.matrix[np.ix_(train, columns)]
            tied, unsure = _tied_votes(fitted, rows, sample.targets[train], tests, theirs)
        else:
            tied = unsure = _near_boundary(fitted, tests)
        if not sample.n_classes:
            differ = ~np.isclose(ours[0], theirs, SCORE_TIE, SCORE_TIE)
        else:
            differ = ours.argmax(axis=0) != theirs
        if by_degree and sample.n_classes:
            shares = _probabilities(predictions._replace(scores=ours))[:, fitted.classes_]
            differ |= ~unsure & (np.abs(shares - fitted.predict_proba(tests)) > _SHARE_ERROR).any(1)
        marks.append([tied, differ | ~np.isfinite(ours).all(axis=0)])
    return np.concatenate(marks, axis=1)


def _probabilities(predictions: Predictions) -> np.ndarray:
    scores = np.asarray(predictions.scores, np.float64).T
    return scores / predictions.votes if predictions.votes else softmax(scores, axis=1)


def _converged(estimator: Any, columns: int, n_classes: int) -> Any:
    """The same objective, with a solver that reaches its minimum on awkward data too."""
    if isinstance(estimator, Logistic) or getattr(estimator, "solver", "") == "liblinear":
        return Logistic(inverse_penalty(estimator), tol=1e-10)
    if isinstance(estimator, LogisticRegression):
        solver = newton_solver(columns, n_classes)
        return clone(estimator).set_params(solver=solver, tol=1e-10, max_iter=1000)
    return clone(estimator).set_params(solver="svd") if isinstance(estimator, Ridge) else estimator


def _near_boundary(fitted: Any, tests: np.ndarray) -> np.ndarray:
    if not hasattr(fitted, "classes_"):
        return np.zeros(len(tests), bool)
    scores = getattr(fitted, "decision_function", None) or fitted.predict_joint_log_proba
    values = scores(tests)
    if values.ndim == 1:
        return np.abs(values) <= SCORE_TIE
    second, first = np.sort(values, axis=1)[:, -2:].T
    # Log likelihoods can be so large that float32 cannot hold their difference.
    return first - second <= SCORE_TIE + 1e-6 * np.abs(first)


def _tied_votes(
    fitted: Any, rows: np.ndarray, labels: np.ndarray, tests: np.ndarray, predicted: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Mark the test rows whose prediction a tie could change, and all whose neighbours tie."""
    k, tied = fitted.n_neighbors, np.zeros(len(tests), bool)
    if k == len(rows):
        return tied, tied
    kth, after = fitted.kneighbors(tests, k + 1)[0][:, -2:].T ** 2
    margins = DISTANCE_TIE * np.maximum(kth, min(np.ptp(rows, axis=0).max() ** 2, 1))
    unsure = after - kth <= margins
    close = np.flatnonzero(unsure)
    if not hasattr(fitted, "classes_"):
        return unsure, unsure
    members = (labels[:, None] == np.arange(labels.max() + 1)).astype(np.float32)
    for part in np.array_split(close, 1 + len(close) * len(rows) // _TIED_CELLS):
        gaps = cdist(tests[part], rows, "sqeuclidean") - kth[part, None]
        sure = (gaps < -margins[part, None]) @ members
        open_ = (np.abs(gaps) <= margins[part, None]) @ members
        tied[part] = _can_lose(sure, open_, k, predicted[part, None])
    return tied, unsure


def _can_lose(sure: np.ndarray, open_: np.ndarray, k: int, winner: np.ndarray) -> np.ndarray:
    """Give each rival all the open seats that it can take, and third classes the next ones."""
    seats, rivals = k - sure.sum(axis=1, keepdims=True), np.arange(sure.shape[1])
    own_sure, own_open = (np.take_along_axis(each, winner, axis=1) for each in (sure, open_))
    most = sure + np.minimum(open_, seats)
    least = own_sure + np.maximum(0, seats - open_.sum(axis=1, keepdims=True) + own_open)
    return ((rivals != winner) & ((most > least) | (most == least) & (rivals < winner))).any(axis=1)


def _metric_of(problem: Problem, predictions: Predictions) -> float:
    """Apply scikit-learn's metric to the kernel's own predictions."""
    metric, sample = problem.task.metric, problem.sample
    scores = np.asarray(predictions.scores, np.float64).T
    if metric.needs == "ranking":
        output = np.asarray(predictions.ranking()).T
    elif metric.needs == "probability":
        output = _probabilities(predictions)
    else:
        output = scores.argmax(axis=1) if metric.needs == "class" else scores[:, 0]
    truths = [sample.targets[test] for _, test in sample.folds]
    if metric.pools(truths):
        return metric.compare(np.concatenate(truths), output)
    parts = np.split(output, np.cumsum([len(each) for each in truths])[:-1])
    return float(np.mean([metric.compare(*fold) for fold in zip(truths, parts, strict=True)]))


def _table_faults(problem: Problem, subsets: np.ndarray) -> np.ndarray:
    if problem.table is None:
        return np.zeros(len(subsets), bool)
    free = problem.constraints.free
    listed = problem.table[subsets[:, free] @ (1 << np.arange(len(free)))]
    return (listed != problem.fitness(subsets)) & problem.constraints.allows(subsets)
