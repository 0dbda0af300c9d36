"""Each repeat's own Pareto front of loss against size."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from heartjax.engine.front import selected_names

_ROUNDING = 1e-6  # losses come from float32 fitness, so closer ones are equal


@dataclass(frozen=True, eq=False)
class ParetoFronts:
    """The subsets that a repeat scored, but for those that a smaller one of its own matched.

    All repeats stand end to end, each from its smallest subset to its largest.

    Attributes:
        repeats: (entries,): whose front each entry is on.
        masks: bool (entries, features).
        losses: (entries,): the cross-validated loss, such as the error rate, with no penalty.
    """

    repeats: np.ndarray
    masks: np.ndarray
    losses: np.ndarray

    @classmethod
    def among(cls, repeats: np.ndarray, masks: np.ndarray, losses: np.ndarray) -> Self:
        """Keep the entries that none of the same repeat dominates."""
        order = np.lexsort((losses, masks.sum(axis=1), repeats))
        repeats, losses = repeats[order], losses[order]
        least = pd.Series(losses).groupby(repeats).cummin().to_numpy()
        firsts = np.diff(repeats, prepend=-1) != 0
        kept = firsts | (losses < np.roll(least, 1) - _ROUNDING)
        return cls(repeats[kept], masks[order[kept]], losses[kept])

    @classmethod
    def joined(cls, fronts: Sequence["ParetoFronts"], firsts: np.ndarray) -> Self:
        """Put fronts end to end, with the repeats of each numbered from its first."""
        return cls(
            np.concatenate([each.repeats + at for each, at in zip(fronts, firsts, strict=True)]),
            np.concatenate([each.masks for each in fronts]),
            np.concatenate([each.losses for each in fronts]),
        )

    def first(self, count: int) -> Self:
        """The fronts of the first `count` repeats."""
        kept = self.repeats < count
        return type(self)(self.repeats[kept], self.masks[kept], self.losses[kept])

    def hypervolumes(self, count: int, features: np.ndarray | None = None) -> np.ndarray:
        """(count,): the area that each front dominates, up to a loss of 1 and all features.

        `features` counts those of each repeat, if some had fewer than the masks cover.
        """
        totals = self.masks.shape[1] if features is None else features[self.repeats]
        shares = self.masks.sum(axis=1) / totals
        lasts = np.diff(self.repeats, append=-1) != 0
        widths = np.where(lasts, 1, np.roll(shares, -1)) - shares
        return np.bincount(self.repeats, widths * (1 - np.clip(self.losses, 0, 1)), count)

    def to_frame(self, feature_names: list[str]) -> pd.DataFrame:
        columns = {
            "repeat": self.repeats,
            "n_selected": self.masks.sum(axis=1),
            "loss": self.losses,
            "selected": [selected_names(mask, feature_names) for mask in self.masks],
        }
        return pd.DataFrame(columns)
