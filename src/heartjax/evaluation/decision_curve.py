"""The net benefit of acting on predicted risks (Vickers and Elkin, 2006)."""

import numpy as np
import pandas as pd

from heartjax.evaluation.jackknife import Figure, with_intervals

_THRESHOLDS = np.arange(1, 100) / 100


def net_benefit(events: np.ndarray, risks: np.ndarray, groups: np.ndarray | None) -> pd.DataFrame:
    """A row per threshold: the model's net benefit with its interval, and that of `treat_all`.

    Net benefit is the true positives per row, less the false ones weighted by the threshold's
    odds. Treating nobody has none.
    """
    odds = _THRESHOLDS / (1 - _THRESHOLDS)
    reached = np.searchsorted(_THRESHOLDS, risks, side="right")

    def treated(rows: np.ndarray) -> np.ndarray:
        counts = np.bincount(reached[rows], minlength=len(_THRESHOLDS) + 1)
        return len(rows) - counts.cumsum()[:-1]

    def benefits(kept: np.ndarray) -> dict[object, Figure]:
        ill: np.ndarray = events[kept]
        found, alarmed = treated(kept[ill]), treated(kept[~ill])
        gains = found - odds * alarmed
        return dict(zip(_THRESHOLDS, map(Figure, gains / len(kept)), strict=True))

    table = with_intervals(benefits, len(risks), groups).rename_axis("threshold")
    return table.assign(treat_all=events.mean() - (1 - events.mean()) * odds)
