"""Apply a final subset and its model to a second table."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from heartjax.data.dataset import Dataset
from heartjax.digits import number
from heartjax.evaluation.classifiers import classifier_scores
from heartjax.fitness.fitting import fit
from heartjax.fitness.problem import Problem
from heartjax.prepare.copies import copy_groups


class External(NamedTuple):
    predictions: pd.DataFrame  # a row per row of the table
    scores: dict[str, float] | None  # None without labelled new rows
    sentences: list[str]


def predict_table(
    problem: Problem, mask: np.ndarray, data: Dataset, X: pd.DataFrame, y: pd.Series | None
) -> External:
    """Fit on all of `data`, from which `problem` was made, and predict `X`.

    `X` is read like `data.with_group_column()`. Scores leave out rows with no known label, copies
    of training records, and rows of a group that has training rows.
    """
    seen = np.zeros(len(X), bool) if data.group is None else X[data.group].notna().to_numpy()
    X = X[data.X.columns]
    task, columns = problem.task, problem.columns(mask)
    rows = (problem.matrix[:, columns][problem.rows.order], problem.targets[problem.rows.order])
    fitted = fit(task.estimator, *rows, task.named_labels)
    matrix = problem.preparation.transform(X)[:, columns]
    predicted = fitted.predict(matrix)
    table = pd.DataFrame({"row": np.arange(len(X)) + 1})
    table["prediction"] = task.target.decode(predicted)
    if hasattr(fitted, "predict_proba"):
        table[[f"probability_{label}" for label in task.classes]] = fitted.predict_proba(matrix)
    sentences = [f"Predicted {len(X):,} rows of the test file, in predictions.csv."]
    if y is None:
        return External(table, None, sentences)

    table["label"] = y.to_numpy()
    known = (y.isin(task.classes) if task.target.categorical else y.notna()).to_numpy()
    copies = _copies(data, X, y) & known & ~seen
    for count, reason in (
        ((~known).sum(), "have no label that the training rows have"),
        (copies.sum(), "are copies of training rows"),
        ((seen & known).sum(), f"share their {data.group!r} with training rows"),
    ):
        if count:
            sentences.append(f"{count:,} of them {reason}, and are not scored.")
    if not (scored := known & ~copies & ~seen).any():
        return External(table, None, sentences)
    labels = np.asarray(y[scored]).astype(task.classes.dtype)
    tested = (fitted, matrix[scored], task.target.encode(labels), len(task.classes))
    scores = {task.metric.name: task.metric.score(*tested)}
    if task.target.categorical:
        scores |= classifier_scores(*tested)
    listed = ", ".join(f"{name} {number(value, 3)}" for name, value in scores.items())
    scope = f" (for class {task.classes[1]})" if len(task.classes) == 2 else ""
    sentences.append(f"On its {scored.sum():,} scored rows{scope}: {listed}.")
    if not X.notna().any().all():
        sentences.append(
            "The file lacks some columns, so copies of training rows may go unnoticed."
        )
    return External(table, scores, sentences)


def _copies(data: Dataset, X: pd.DataFrame, y: pd.Series) -> np.ndarray:
    given = X.columns[X.notna().any()]
    both = pd.concat([data.X[given], X[given]], ignore_index=True)
    records = copy_groups(both, np.concatenate([data.y.astype(object), y.astype(object)]))
    if records is None:
        return np.zeros(len(X), bool)
    return np.isin(records[len(data.X) :], records[: len(data.X)])
