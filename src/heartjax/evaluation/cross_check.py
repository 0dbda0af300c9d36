"""Check the kernels' predictions against scikit-learn's, row by row."""

import warnings
from dataclasses import asdict, astuple, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from heartjax.fitness.device_scorer import DeviceScorer
from heartjax.fitness.host_scorer import fit_folds
from heartjax.fitness.masks import pack
from heartjax.fitness.models.base import SCORE_TIE, Model
from heartjax.fitness.models.registry import model_of
from heartjax.fitness.outputs import Numbers, Output
from heartjax.fitness.problem import Problem, as_problem

_SHARE_ERROR = 0.02  # of a probability, where the metric uses more than the class
_METRIC_ROUNDING = 1e-4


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


def cross_check(problem: Problem, masks: ArrayLike) -> CrossCheck:
    """Refit scikit-learn's estimator on each distinct subset, and compare every prediction.

    The two must agree on each row whose prediction no tie can change. Squared distances within
    1e-5 count as tied (relative to their size, above 1), as do scores within 1e-3 of a boundary.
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
            tied, differ = _compare_rows(problem, model, columns[place], ours)
            expected = _metric_of(problem, output, ours) if np.isfinite(ours).all() else np.nan
            right = np.isclose(scores[place], expected, _METRIC_ROUNDING, _METRIC_ROUNDING, True)
            wrong = not right or table_faults[place]
            total += CrossCheck(1, len(tied), tied.sum(), (differ & ~tied).sum(), wrong)
    return total


def _compare_rows(
    problem: Problem, model: Model, columns: np.ndarray, scores: np.ndarray
) -> np.ndarray:
    """Mark the test rows that are tied, and those where scikit-learn predicts otherwise."""
    sample, estimator, marks, start = problem.sample, problem.task.estimator, [], 0
    output, by_degree = model.output(estimator), problem.task.metric.needs != "class"
    fits = fit_folds(model.reference(estimator, sample, int(columns.sum())), sample, columns)
    for (train, _), (fitted, tests, _) in zip(sample.folds, fits, strict=True):
        ours, theirs = scores[:, start : start + len(tests)], fitted.predict(tests)
        start += len(tests)
        rows = sample.matrix[np.ix_(train, columns)]
        ties = model.ties(fitted, rows, sample.targets[train], tests)
        if isinstance(output, Numbers):
            differ = ~np.isclose(ours[0], theirs, SCORE_TIE, SCORE_TIE)
        else:
            differ = ours.argmax(axis=0) != theirs
            if by_degree and hasattr(fitted, "predict_proba"):
                shares = output.float64_probabilities(ours).T[:, fitted.classes_]
                errors = np.abs(shares - fitted.predict_proba(tests)).max(axis=1)
                differ |= ~ties.probabilities & (errors > _SHARE_ERROR)
        marks.append([ties.prediction, differ | ~np.isfinite(ours).all(axis=0)])
    return np.concatenate(marks, axis=1)


def _metric_of(problem: Problem, output: Output, scores: np.ndarray) -> float:
    """Apply scikit-learn's metric to the kernel's own predictions."""
    metric, truths = problem.task.metric, problem.sample.truths
    if isinstance(output, Numbers):
        given = scores[0].astype(np.float64)
    elif metric.needs == "ranking":
        given = np.asarray(output.ranking(scores)).T
    elif metric.needs == "probability":
        given = output.float64_probabilities(scores).T
    else:
        given = scores.argmax(axis=0)
    if metric.pools(truths):
        return metric.compare(np.concatenate(truths), given)
    parts = np.split(given, np.cumsum([len(each) for each in truths])[:-1])
    return float(np.mean([metric.compare(*fold) for fold in zip(truths, parts, strict=True)]))


def _table_faults(problem: Problem, subsets: np.ndarray) -> np.ndarray:
    if (table := problem.evaluator.table) is None:
        return np.zeros(len(subsets), bool)
    listed = np.asarray(table)[pack(subsets[:, problem.constraints.free])[:, 0]]
    allowed = np.isfinite(np.asarray(problem.evaluator.weights.penalties(subsets)))
    return (listed != problem.fitness(subsets)) & allowed
