"""The standard error that a score has from its rows alone, even for one fixed model."""

import math

import numpy as np


def sampling_error(
    metric: str, bounds: tuple[float, float], score: float, truth: np.ndarray
) -> float:
    """Return it for a score on the rows with these labels, or 0 if the metric has no finite range.

    Other metrics than the AUC count as a share of the rows, which is the least that they vary.
    """
    span = bounds[1] - bounds[0]
    if math.isinf(span):
        return 0.0
    if metric.startswith("roc_auc"):
        return auc_error(score, np.unique(truth, return_counts=True)[1])
    return span * share_error((score - bounds[0]) / span, len(truth))


def share_error(share: float, rows: int) -> float:
    """Agresti and Coull's standard error of a share of `rows`, which is never zero."""
    smoothed = _smoothed(share, rows)
    return math.sqrt(smoothed * (1 - smoothed) / (rows + 4))


def auc_error(auc: float, class_rows: np.ndarray) -> float:
    """Hanley and McNeil's standard error, in Newcombe's form that treats both classes alike."""
    rows = int(class_rows.sum())
    if len(class_rows) < 2:
        return math.nan
    auc = _smoothed(auc, rows)
    per_pair = auc * (1 - auc) * (1 + (rows / 2 - 1) * ((1 - auc) / (2 - auc) + auc / (1 + auc)))
    variances = per_pair / (class_rows * (rows - class_rows))
    # Two classes share one curve. With more, the score is a mean of one for each.
    return math.sqrt(variances[0] if len(variances) == 2 else variances.mean() / len(variances))


def _smoothed(share: float, rows: int) -> float:
    return float(np.clip(share, 0, 1) * rows + 2) / (rows + 4)
