"""Give a table the labels that stand in a file or an array of their own."""

from typing import Any

import numpy as np
import pandas as pd

from heartjax.data.identifiers import REPEATED_IDENTIFIER, is_named_as_identifier
from heartjax.data.roles import IDENTIFIER
from heartjax.data.sources import read_source
from heartjax.data.table import RawTable, Reading
from heartjax.data.words import counted, listed
from heartjax.errors import InputError
from heartjax.prepare.frames import plain_frame, spell, unique_names


def add_labels(table: RawTable, source: Any, target: object, encoding: str | None) -> None:
    """Pair the labels with the rows by a column that names them, or else in order."""
    try:
        own = _read(source, encoding)
    except InputError as error:
        raise InputError(f"In labels: {error}") from error
    name = (target is not None and own.find(target)) or own.frame.columns[-1]
    labels, key = own.frame[name], own.frame.columns[0]
    numbering = any(np.array_equal(own.frame[key], own.frame.index + at) for at in (0, 1))
    first = table.frame.columns[0]
    named = is_named_as_identifier(table, first) or set(table.frame[first]) == set(own.frame[key])
    # pandas and R number the rows that they save, which then names nothing in the table.
    if name != key and (named or not numbering or (not own.headerless and table.find(key))):
        labels = _by_row_name(table, own.frame[key], labels)
    elif len(labels) != len(table.frame):
        raise InputError(
            f"labels holds {counted(len(labels), 'label')}, and the table has "
            f"{counted(len(table.frame), 'row')}. Give one for each row, with ? where it is "
            "unknown. If the samples are columns, set transpose."
        )
    name = unique_names([*table.frame.columns, "label" if own.headerless else name])[-1]
    table.unused |= dict.fromkeys(table.outputs, "the file's own label")
    table.add({name: labels})
    table.outputs = [name]


def _read(source: Any, encoding: str | None) -> RawTable:
    if getattr(source, "ndim", None) == 1 or isinstance(source, list | tuple):
        source = pd.DataFrame({getattr(source, "name", None) or "label": list(source)})
    own = read_source(source, Reading(encoding=encoding))
    if len(own.frame) == 1:
        return RawTable.of(plain_frame(own.frame.to_numpy().T), headerless=True)
    if own.separator == " " and not own.frame.iloc[:, 0].is_unique:  # labels of several words
        return read_source(source, Reading(encoding=encoding, separator="tab"))
    return own


def _by_row_name(table: RawTable, keys: pd.Series, labels: pd.Series) -> pd.Series:
    """Without a column of the same name, only a match of one to one shows which is meant."""
    same = None if table.headerless or keys.name == "x0" else table.find(keys.name)
    name = same or table.frame.columns[0]
    wanted, known = (
        each.astype(object).map(spell).str.strip() for each in (table.frame[name], keys)
    )
    if not known.is_unique:
        twice = listed(known[known.duplicated()].unique())
        raise InputError(f"labels has several rows for {twice}. Give each one label.")
    absent = wanted[~wanted.isin(known)]
    if len(absent) == len(wanted) or (not same and (len(absent) or not known.isin(wanted).all())):
        raise InputError(
            f"The first column of labels, with {listed(known[:2])}, does not match the table's "
            f"{name!r} at {listed(absent if len(absent) else known[~known.isin(wanted)])}. Give "
            "the two columns that name the rows one name, or give the labels alone."
        )
    table.notes.append(f"Joined the labels by {name!r}.")
    table.unused[name] = IDENTIFIER if wanted.is_unique else REPEATED_IDENTIFIER
    return labels.set_axis(known).reindex(wanted).reset_index(drop=True)
