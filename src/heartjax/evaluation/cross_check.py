"""Check the kernels' predictions against scikit-learn's, row by row."""

import warnings
from dataclasses import asdict, astuple, dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from heartjax.fitness.device_scorer import DeviceScorer
from heartjax.fitness.host_scorer import fit_folds
from heartjax.fitness.masks import pack
from heartjax.fitness.metrics import log_odds
from heartjax.fitness.models.base import SCORE_TIE, Model
from heartjax.fitness.models.registry import model_of
from heartjax.fitness.outputs import (
    LEAST_LOG_ODDS,
    MOST_LOG_ODDS,
    Decisions,
    Logits,
    Numbers,
    Output,
)
from heartjax.fitness.problem import Problem, as_problem

_SHARE_ERROR = 0.02  # of a probability, where the metric uses more than the class
_SVM_ERROR = 0.05  # of a decision, which is less exact far from the training rows
_COUNT_ROUNDING = 1e-4  # of a metric that counts
_SUM_ROUNDING = 5e-3  # of one that adds up a solver's results
_ODDS_ERROR = 0.02  # rows whose log odds are this near may change places


class CrossCheckError(RuntimeError):
    """heartjax and scikit-learn disagree where no tie explains it."""


@dataclass(frozen=True)
class CrossCheck:
    """Counts from comparing heartjax with scikit-learn. They add up with `+`.

    Attributes:
        subsets: Distinct subsets that were refitted. It is 0 on the slow path.
        predictions: Predictions compared: each test row of each fold, for each subset.
        tied: Those that a tie could change. For KNN, they are compared under our rule for ties.
        mismatches: Those that differ by more than rounding can explain.
        wrong_fitness: Subsets whose fitness does not follow from scikit-learn's predictions.
        rounded: Predictions that differ, but so near a tie that rounding can explain it.
    """

    subsets: int = 0
    predictions: int = 0
    tied: int = 0
    mismatches: int = 0
    wrong_fitness: int = 0
    rounded: int = 0

    @property
    def ok(self) -> bool:
        return self.mismatches == 0 and self.wrong_fitness == 0

    def __add__(self, other: "CrossCheck") -> "CrossCheck":
        return CrossCheck(*np.add(astuple(self), astuple(other)).tolist())

    def __str__(self) -> str:
        if not self.subsets:
            return "Cross-check not needed: scikit-learn itself scored the subsets."
        subsets = f"{self.subsets:,} subset" + "s" * (self.subsets > 1)
        if self.ok and self.rounded == self.predictions:
            return "Cross-check inconclusive: every prediction is within rounding of a tie."
        if self.ok:
            others = f" The other {self.rounded:,} lie within rounding of a tie." * bool(
                self.rounded
            )
            return (
                f"Cross-check passed: scikit-learn agrees on {self.predictions - self.rounded:,} "
                f"of {self.predictions:,} predictions from {subsets}, and on the fitness.{others}"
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


def cross_check(problem: Problem, masks: ArrayLike) -> CrossCheck:
    """Refit scikit-learn's estimator on each distinct subset, and compare every prediction.

    The two must agree on each row, unless it is so near a tie that rounding may settle it: squared
    distances within 1e-5 (relative to their size, above 1), or a score within 1e-3 of a boundary
    (0.02 for an SVM). Votes that are weighted by distance may go either way within 2e-5 of each
    other. The fitness must follow from scikit-learn's predictions, by the code that scores
    held-out rows.
    """
    subsets = np.unique(as_problem(problem).as_masks(masks), axis=0)
    subsets, scorer = subsets[subsets.any(axis=1)], problem.evaluator.scorer
    total, model = CrossCheck(), model_of(problem.task.estimator)
    if not isinstance(scorer, DeviceScorer) or model is None:
        return total
    columns, output = problem.columns(subsets), scorer.tiles.output
    scores, table_faults = scorer.scores(columns), _table_faults(problem, subsets)
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore", ConvergenceWarning)
        for place, ours in scorer.outputs(columns):
            rows = _compare_rows(problem, model, columns[place], ours)
            follows = _follows(problem, output, rows.outputs, scores[place])
            total += CrossCheck(
                subsets=1,
                predictions=len(rows.tied),
                tied=rows.tied.sum(),
                mismatches=(rows.differ & ~rows.unsure).sum(),
                wrong_fitness=not follows or table_faults[place],
                rounded=(rows.differ & rows.unsure).sum(),
            )
    return total


class _Rows(NamedTuple):
    """The comparison of each test row."""

    tied: np.ndarray
    differ: np.ndarray
    unsure: np.ndarray  # rounding may settle it
    outputs: np.ndarray  # what the metric takes: scikit-learn's, but the kernel's where unsure


def _compare_rows(problem: Problem, model: Model, columns: np.ndarray, scores: np.ndarray) -> _Rows:
    sample, (estimator, metric, _), by_fold = problem.sample, problem.task, []
    output, ends = model.output(estimator), np.cumsum(list(map(len, sample.folds.tests)))
    fits = fit_folds(model.reference(estimator, sample, columns), sample, columns)
    parts = np.split(scores.astype(np.float64), ends[:-1], axis=1)
    for (train, _), (fitted, tests, _), ours in zip(sample.folds, fits, parts, strict=True):
        rows = sample.matrix[np.ix_(train, columns)]
        ties = model.ties(fitted, rows, sample.targets[train], tests)
        theirs, unsure = metric.output(fitted, tests, sample.n_classes), ties.prediction
        if isinstance(output, Numbers):
            own, differ = ours[0], ~np.isclose(ours[0], theirs, SCORE_TIE, SCORE_TIE)
        elif isinstance(output, Decisions):
            own = output.standings(ours).argmax(axis=0)
            differ = own != fitted.predict(tests)
            if metric.needs == "ranking":
                own, unsure = ours.T, unsure | ties.probabilities
                differ |= ~np.isclose(own, theirs, _SVM_ERROR, _SVM_ERROR).all(axis=1)
        elif metric.needs == "class":
            own, differ = ours.argmax(axis=0), ours.argmax(axis=0) != theirs
        else:
            shares, unsure = output.float64_probabilities(ours).T, ties.probabilities
            differ = ours.argmax(axis=0) != fitted.predict(tests)
            if hasattr(fitted, "predict_proba"):
                errors = np.abs(shares[:, fitted.classes_] - fitted.predict_proba(tests))
                differ |= errors.max(axis=1) > _SHARE_ERROR
            own = shares if metric.needs == "probability" else log_odds(shares)
        finite = np.isfinite(ours).all(axis=0)
        unsure = unsure & ~ties.by_rule & finite
        theirs[unsure] = own[unsure]
        by_fold.append(_Rows(ties.prediction, differ | ~finite, unsure, theirs))
    return _Rows(*map(np.concatenate, zip(*by_fold, strict=True)))


def _follows(problem: Problem, output: Output, outputs: np.ndarray, score: float) -> bool:
    """Whether the kernel's score is the metric of `outputs`, up to rounding."""
    metric, sample = problem.task.metric, problem.sample
    nudges = np.zeros((), outputs.dtype)
    if metric.needs == "ranking" and isinstance(output, Logits | Decisions):
        # Moving each row towards its class, and away from it, bounds what swaps can do.
        towards = sample.targets[sample.test_rows, None] == np.arange(sample.n_classes)
        free = (outputs != LEAST_LOG_ODDS) & (outputs != MOST_LOG_ODDS)
        nudges = np.where(towards, 1, -1) * free * (_ODDS_ERROR + SCORE_TIE * np.abs(outputs))
    low = _metric_of(problem, outputs - nudges)
    high = _metric_of(problem, outputs + nudges) if nudges.ndim else low
    rounding = _SUM_ROUNDING if metric.needs in ("probability", "value") else _COUNT_ROUNDING
    return bool(
        np.isclose(score, np.clip(score, low, high), rounding, rounding)
        or np.isnan([score, low]).all()
    )


def _metric_of(problem: Problem, outputs: np.ndarray) -> float:
    metric, truths = problem.task.metric, problem.sample.truths
    if metric.pools(truths):
        return metric.compare(np.concatenate(truths), outputs)
    parts = np.split(outputs, np.cumsum([len(each) for each in truths])[:-1])
    return float(np.mean([metric.compare(*fold) for fold in zip(truths, parts, strict=True)]))


def _table_faults(problem: Problem, subsets: np.ndarray) -> np.ndarray:
    if (table := problem.evaluator.table) is None:
        return np.zeros(len(subsets), bool)
    listed = np.asarray(table)[pack(subsets[:, problem.constraints.free])[:, 0]]
    allowed = np.isfinite(np.asarray(problem.evaluator.weights.penalties(subsets)))
    return (listed != problem.evaluator.fitness(subsets)) & allowed
