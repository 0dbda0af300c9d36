"""Read the files of SPSS, Stata and SAS, with their value labels and missing codes."""

import io
from pathlib import Path
from typing import Any

import pandas as pd
import pyreadstat

from heartjax.data import limits
from heartjax.data.table import RawTable, Reading
from heartjax.data.words import MISSING, NO_ANSWER, listed
from heartjax.prepare.frames import plain_frame, spell, with_columns

_XPORT_RECORD = 80  # bytes


def read_statistical(kind: str, raw: bytes, reading: Reading, path: Path) -> RawTable:
    """`kind` is the format's usual extension. Declared missing codes arrive as missing."""
    if kind == "xport" and len(raw) % _XPORT_RECORD:  # it declares no number of rows to check
        raise ValueError("its last record is cut short")
    read = getattr(pyreadstat, f"read_{kind}")
    options: dict[str, Any] = {"encoding": reading.encoding, "dates_as_pandas_datetime": True}
    declared = read(io.BytesIO(raw), metadataonly=True, **options)[1]
    width = max(1, declared.number_columns)
    limits.check_shape(declared.number_rows or 0, width)
    # Some files do not declare their length. One row past the limit is enough to refuse them.
    most = min(limits.MOST_ROWS, limits.MOST_CELLS // width) + 1
    frame = read(io.BytesIO(raw), row_limit=most, **options)[0]
    limits.check_shape(*frame.shape)

    labels = dict(declared.variable_value_labels)
    catalogs = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat"))
    if kind in ("sas7bdat", "xport") and (catalog := next(filter(Path.is_file, catalogs), None)):
        formats = pyreadstat.read_sas7bcat(catalog)[1].value_labels
        labels |= {n: formats[at] for n, at in declared.variable_to_label.items() if at in formats}
    table = RawTable.of(plain_frame(frame))
    labelled = {name: _labelled(table, name, labels[name]) for name in labels}
    table.frame = with_columns(table.frame, labelled)
    return table


def _labelled(table: RawTable, name: str, labels: dict[object, str]) -> pd.Series:
    """Give categories if every code has a label. A scale with a few, as on its ends, stays one."""
    column = table.frame[name]
    void = [code for code, label in labels.items() if label.casefold() in MISSING | NO_ANSWER]
    blank = column.isin(void)
    if blank.any() and column[~blank].nunique() > 1:  # else it is an answer: accepted or refused
        said = listed(f"{spell(code)} ({labels[code]})" for code in void)
        table.notes.append(f"In {name!r}, read {said} as missing.")
        column = column.mask(blank)
    if not column.dropna().isin(list(labels)).all():
        return column
    table.value_labels[name] = {spell(code): label for code, label in labels.items()}
    return column.map(labels).astype("category")
