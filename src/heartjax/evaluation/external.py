"""Score a final model's predictions for a second table."""

import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.exceptions import UndefinedMetricWarning

from heartjax.data.dataset import Dataset
from heartjax.data.words import counted
from heartjax.digits import number
from heartjax.evaluation.assessment import Untouched
from heartjax.evaluation.classifiers import classifier_scores
from heartjax.fitness.metrics import Metric
from heartjax.fitness.replayed import Replayed
from heartjax.prepare.copies import copy_groups


class Scored(NamedTuple):
    sentences: list[str]
    scores: dict[str, float] | None  # None if no row could be scored
    untouched: Untouched | None


def rows_seen_in_training(data: Dataset, X: pd.DataFrame, y: pd.Series) -> dict[str, np.ndarray]:
    """Mark the rows that are not new, by reason. `X` is read like `data.with_group_column()`."""
    seen = {}
    if data.group is not None:
        seen[f"whose {data.group!r} has training rows"] = X[data.group].notna().to_numpy()
    return seen | {"copied from the training rows": _copies(data, X[data.X.columns], y)}


def score_rows(
    rows: Untouched, metric: Metric, seen: Mapping[str, np.ndarray], patients: pd.Series | None
) -> Scored:
    """Score the rows whose truth is known, but for those that `seen` marks."""
    scored, sentences = np.ones(len(rows.truth), bool), []
    unknown = {"with no label that the training rows have": np.isnan(rows.truth)}
    for reason, marked in {**unknown, **seen}.items():
        if count := (marked & scored).sum():
            sentences.append(f"Not scored: {counted(count, 'row')} {reason}.")
        scored &= ~marked
    if not scored.any():
        return Scored(sentences, None, None)

    classes, *arrays = rows._replace(groups=None if patients is None else _numbered(patients))
    kept: list[Any] = [None if each is None else each[scored] for each in arrays]
    rows = Untouched(classes, *kept)
    if len(classes):
        rows = rows._replace(truth=rows.truth.astype(np.intp))
    tested = (_replayed(rows), np.empty((scored.sum(), 1)), rows.truth, len(classes))
    with warnings.catch_warnings(action="ignore", category=UndefinedMetricWarning):
        scores = {metric.name: metric.score(*tested)}
        scores |= classifier_scores(*tested) if len(classes) else {}
    shown = {name: value for name, value in scores.items() if np.isfinite(value)}
    if "roc_auc" in shown:
        del shown["auc"]
    if figures := ", ".join(f"{name} {number(value, 3)}" for name, value in shown.items()):
        scope = f" (for class {classes[1]})" if len(classes) == 2 else ""
        sentences.append(f"On its {counted(len(rows.truth), 'scored row')}{scope}: {figures}.")
    return Scored(sentences, scores, rows)


def _replayed(rows: Untouched) -> Replayed:
    """Give a scorer the predictions that were made, which follow the user's threshold."""
    answers, classes = {"predict": rows.predicted}, np.arange(len(rows.classes))
    if rows.probabilities is not None:
        answers["predict_proba"] = rows.probabilities
    elif len(classes):
        ranking = np.eye(len(classes))[rows.predicted] if rows.ranking is None else rows.ranking
        answers["decision_function"] = ranking[:, 1] if len(classes) == 2 else ranking
    return Replayed(answers, classes)


def _numbered(patients: pd.Series) -> np.ndarray:
    """A row with no group is a group by itself."""
    codes = pd.factorize(patients)[0]
    return pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))[0]


def _copies(data: Dataset, X: pd.DataFrame, y: pd.Series) -> np.ndarray:
    given = X.columns[X.notna().any()]
    if given.empty:
        return np.zeros(len(X), bool)
    both = pd.concat([data.X[given], X[given]], ignore_index=True)
    records = copy_groups(both, np.concatenate([data.y.astype(object), y.astype(object)]))
    if records is None:
        return np.zeros(len(X), bool)
    return np.isin(records[len(data.X) :], records[: len(data.X)])
