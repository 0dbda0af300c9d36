"""Carry each row's group in a pandas index, where it follows the row through filters and splits."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from heartjax.hints import TableLike

GROUP_LEVEL = "heartjax_group"  # no index of a user's own has this name by chance


def row_index(rows: int, groups: np.ndarray | None) -> pd.Index:
    """Number the rows, with their groups, if any, as a second level."""
    numbers = pd.RangeIndex(rows)
    if groups is None:
        return numbers
    return pd.MultiIndex.from_arrays([numbers, groups], names=[None, GROUP_LEVEL])


def carried_groups(table: object) -> np.ndarray | None:
    """Return the groups in a frame's or a series' index, or in the column `reset_index` made."""
    if isinstance(table, pd.DataFrame | pd.Series) and GROUP_LEVEL in table.index.names:
        return table.index.get_level_values(GROUP_LEVEL).to_numpy()
    if isinstance(table, pd.DataFrame) and GROUP_LEVEL in table.columns:
        # Joining X and y after resetting both gives the column twice.
        return table[[GROUP_LEVEL]].iloc[:, 0].to_numpy()
    return None


def groups_of(X: TableLike, y: ArrayLike | None, groups: ArrayLike | None) -> ArrayLike | None:
    """Return `groups` if given, or else those that `X` or `y` carries, or else None.

    Call it on the user's own arguments: converting them drops the index.
    """
    if groups is not None:
        return groups
    carried = carried_groups(X)
    return carried_groups(y) if carried is None else carried
