"""Whether predicted risks can be taken at face value."""

import numpy as np
import pandas as pd
from scipy import special

from heartjax.evaluation.jackknife import Figure, share, with_intervals

LEAST_RISK = 0.001  # stands in for 0, whose log odds are infinite
_ROWS_IN_A_BIN, _FEWEST_BINS, _MOST_BINS = 40, 4, 10
_MOST_STEPS, _SETTLED = 100, 1e-6


def is_certain(risks: np.ndarray) -> np.ndarray:
    return (risks <= 0) | (risks >= 1)


def log_odds(risks: np.ndarray) -> np.ndarray:
    least = LEAST_RISK if is_certain(risks).any() else 0
    return special.logit(risks.astype(np.float64).clip(least, 1 - least))


def calibration_slope(events: np.ndarray, odds: np.ndarray) -> float:
    """The coefficient of the log `odds` in a logistic regression of the events on them."""
    ill, well = odds[events], odds[~events]
    if not len(ill) or not len(well) or ill.min() >= well.max() or well.min() >= ill.max():
        return np.nan  # without an overlap, the likelihood has no maximum
    return _logistic_fit(np.stack([np.ones(len(odds)), odds - odds.mean()]), events, 0.0)[1]


def calibration_intercept(events: np.ndarray, odds: np.ndarray) -> float:
    """What must be added to all log `odds` for the mean risk to equal the observed rate."""
    if events.all() or not events.any():
        return np.nan
    return _logistic_fit(np.ones((1, len(odds))), events, odds)[0]


def calibration_bins(
    events: np.ndarray, risks: np.ndarray, groups: np.ndarray | None
) -> pd.DataFrame:
    """A row per bin of like risks: their mean `predicted`, and the observed share's interval.

    Bins hold equal numbers of rows, as far as tied risks allow.
    """
    count = np.clip(len(risks) // _ROWS_IN_A_BIN, _FEWEST_BINS, _MOST_BINS)
    values = np.unique(risks)
    edges = values if len(values) <= count else np.quantile(risks, np.arange(1, count) / count)
    bins = np.unique(np.searchsorted(edges, risks), return_inverse=True)[1]
    numbers = range(bins.max() + 1)

    def observed(kept: np.ndarray) -> dict[object, Figure]:
        return {number: share(events[kept[bins[kept] == number]]) for number in numbers}

    table = with_intervals(observed, len(risks), groups)
    return table.assign(predicted=np.bincount(bins, risks) / np.bincount(bins))


def _logistic_fit(design: np.ndarray, events: np.ndarray, offset: np.ndarray | float) -> np.ndarray:
    """Newton's method on `design`, (terms, rows). scikit-learn's regression takes no offset."""
    weights = np.zeros(len(design))
    for _ in range(_MOST_STEPS):
        risks = special.expit(weights @ design + offset)
        curvature = (design * (risks * (1 - risks))) @ design.T
        step = np.linalg.lstsq(curvature, design @ (events - risks), rcond=None)[0]
        # Far from the maximum a whole step can overshoot it, so a typical row moves by 1 at most.
        move = np.median(np.abs(step @ design[:, :: 1 + len(events) // 1000]))
        weights += step / max(1, move)
        if np.abs(step).max() < _SETTLED:
            return weights
    return np.full(len(design), np.nan)
