"""Join the outcomes of the outer folds into one assessment."""

from typing import Any

import numpy as np
import pandas as pd

from heartjax.errors import InputError
from heartjax.evaluation.assessment import Assessment, Untouched
from heartjax.evaluation.chance import chance_score
from heartjax.evaluation.outer_fold import Outcome
from heartjax.evaluation.outer_splits import OuterSplits
from heartjax.evaluation.positive import with_positive_last
from heartjax.evaluation.sampling_error import sampling_error
from heartjax.evaluation.size_curve import size_curve
from heartjax.evaluation.statistics import NORMAL_QUANTILE
from heartjax.fitness.metrics import Metric
from heartjax.fitness.task import LearningTask


def pooled_assessment(
    outcomes: list[Outcome],
    splits: OuterSplits,
    task: LearningTask,
    targets: np.ndarray,
    feature_names: list[str],
    allowed_features: int,
    notes: list[str],
) -> Assessment:
    """Every figure rests on the same folds: those whose test rows give a score."""
    kept = splits.scored & np.isfinite([outcome.score for outcome in outcomes])
    if kept.sum() < 2:
        raise InputError(
            f"{task.metric.name} is undefined on the outer folds, whose rows are too few or of "
            "one class. Lower folds, or choose another metric."
        )
    scored = [outcomes[at] for at in np.flatnonzero(kept)]
    scores = np.where(kept, [outcome.score for outcome in outcomes], np.nan)
    baselines = {
        name: np.where(kept, [outcome.baselines[name] for outcome in outcomes], np.nan)
        for name in outcomes[0].baselines
    }
    sizes, smallest_size = size_curve([outcome.sizes for outcome in scored], splits.test_to_train)
    classifiers = pd.DataFrame([row for outcome in scored for row in outcome.classifiers])
    return Assessment(
        task.metric.name,
        feature_names,
        np.array([outcome.mask for outcome in outcomes]),
        scores,
        np.where(kept, [outcome.all_features_score for outcome in outcomes], np.nan),
        np.array([outcome.search_score for outcome in outcomes]),
        splits.test_to_train,
        sizes,
        None if classifiers.empty else classifiers.groupby("classifier", sort=False).mean(),
        with_positive_last(_first_round(outcomes, splits)),
        notes,
        task.metric.bounds,
        baseline_size=allowed_features,
        families=[outcome.family for outcome in outcomes],
        baseline_scores={name: each for name, each in baselines.items() if np.isfinite(each).any()},
        chance=chance_score(task, targets, [splits.folds[at] for at in np.flatnonzero(kept)]),
        smallest_size=smallest_size,
        group_scores=_group_scores(outcomes, scores, splits.group_names, task.metric),
    )


def _first_round(outcomes: list[Outcome], splits: OuterSplits) -> Untouched:
    parts = [outcome.untouched for outcome in outcomes[: splits.per_round]]
    _, *fields = zip(*parts, strict=True)
    joined: list[Any] = [None if each[0] is None else np.concatenate(each) for each in fields]
    rows = np.concatenate([test for _, test in splits.folds[: splits.per_round]])
    units, distinct = pd.factorize(splits.units[rows])
    groups = units if len(distinct) < len(rows) else None
    return Untouched(parts[0].classes, *joined)._replace(groups=groups)


def _group_scores(
    outcomes: list[Outcome], scores: np.ndarray, names: list[Any] | None, metric: Metric
) -> pd.DataFrame | None:
    if names is None:
        return None
    rows = [
        (len(outcome.untouched.truth), score, *_own_interval(score, outcome, metric))
        for outcome, score in zip(outcomes, scores, strict=True)
    ]
    return pd.DataFrame(rows, pd.Index(names, name="group"), ["rows", "score", "low", "high"])


def _own_interval(score: float, outcome: Outcome, metric: Metric) -> list[float]:
    """A perfect score is the same in every resample, so its error comes from the count of rows."""
    truth = outcome.untouched.truth
    error = outcome.error or sampling_error(metric.name, metric.bounds, score, truth)
    return np.clip(score + NORMAL_QUANTILE * error * np.array([-1, 1]), *metric.bounds).tolist()
