"""Take from a new table the columns by which the user knows its rows, as they are written."""

from collections.abc import Iterable

import pandas as pd

from heartjax.data.identifiers import (
    REPEATED_IDENTIFIER,
    filled_down,
    identifiers,
    is_named_as_identifier,
)
from heartjax.data.table import RawTable
from heartjax.data.words import name_key
from heartjax.prepare.frames import spell
from heartjax.prepare.groups import GROUP_LEVEL


def row_names(table: RawTable, known: Iterable[object], others: Iterable[str]) -> pd.DataFrame:
    """Return, as text, the `known` identifiers and any further column that looks like one.

    `others` are the first table's features and label.
    """
    known_keys, other_keys = ({name_key(str(name)) for name in each} for each in (known, others))
    names = [
        name
        for name, cells in table.frame.items()
        if cells.count() and name != GROUP_LEVEL and name not in table.unused and not table.sparse
        if name_key(name) in known_keys
        or (
            name_key(name) not in other_keys
            and (is_named_as_identifier(table, name) or _tells_rows_apart(cells))
        )
    ]
    written = table.frame if table.written is None else table.written
    return pd.DataFrame({name: _as_text(written[name]) for name in names}, table.frame.index)


def patients(table: RawTable, names: list[str], group: str | None) -> pd.Series | None:
    """Return the `group` column, or else one of `names` that is an identifier and repeats."""
    if not (column := group and table.find(group)):
        reasons = identifiers(table, names, None)
        column = next((name for name in reasons if reasons[name] == REPEATED_IDENTIFIER), None)
    return filled_down(table.frame[column]) if column else None


def _tells_rows_apart(cells: pd.Series) -> bool:
    measured = cells.dtype.kind == "f" and (cells % 1 > 0).any()
    return cells.nunique() == len(cells) and not measured


def _as_text(cells: pd.Series) -> pd.Series:
    if cells.dtype.kind == "M":  # a workbook's dates have no zone, and often no time
        cells = cells.dt.tz_localize(None).astype(str).where(cells.notna())
    return cells.astype(object).map(spell, na_action="ignore").astype(object)
