"""Load a named dataset, a file or a frame as features and labels."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from heartjax.data import roles
from heartjax.data.cells import Cells, as_categories
from heartjax.data.clinical import missing_codes, split_pressures
from heartjax.data.dataset import Dataset
from heartjax.data.datasets import DATASETS
from heartjax.data.follow_up import FOLLOW_UP
from heartjax.data.identifiers import REPEATED_IDENTIFIER, filled_down, identifiers
from heartjax.data.label_file import add_labels
from heartjax.data.labels import describe, doubt_the_last_column, read_labels
from heartjax.data.leaks import leak_notes, leaking_columns
from heartjax.data.matching import load_like
from heartjax.data.sources import dataset_name, read_source, source_name
from heartjax.data.table import RawTable, Reading, as_list
from heartjax.data.texts import long_texts
from heartjax.data.words import MISSING, counted, listed
from heartjax.errors import InputError
from heartjax.hints import Features, MissingCodes, Source, Values
from heartjax.prepare.frames import of_kind, with_columns
from heartjax.prepare.groups import GROUP_LEVEL, row_index
from heartjax.prepare.preparation import MOST_LEVELS

__all__ = ["load", "load_like"]

_KEEP_NOTE = "If that time is known before the outcome, add it to keep."


def load(
    source: Source,
    *,
    target: str | int | None = None,
    labels: Source | None = None,
    positive: Values | None = None,
    negative: Values | None = None,
    drop: Features | None = (),
    keep: Features | None = (),
    categorical: Features | None = (),
    group: str | int | None = None,
    missing: MissingCodes | None = (),
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | int | None = None,
    transpose: bool | None = None,
) -> Dataset:
    """Read a table as it is, and record what was inferred in the dataset's `notes`.

    Columns are matched regardless of case, and a list may be given as its one value.

    Args:
        source: A dataset's name, the path of a file, or a pandas or Polars frame.
        target: The label column. By default, the one that the file names, or else the last one
            that holds data.
        labels: A file or an array of labels, in the rows' order or beside the rows' names.
        positive: The classes to code as 1. The rest become 0.
        negative: The classes to code as 0. The rest become 1, or are dropped if `positive` is
            given too.
        drop: Columns to leave out.
        keep: Columns to retain although they look like identifiers, dates, constants or leaks,
            and whose -9 is no missing cell.
        categorical: Columns whose values are levels, such as integer codes.
        group: The column whose equal values mark rows that must stay together. It is no feature.
            By default, the groups that a frame from `load` carries, or an identifier that repeats.
        missing: Further codes for a missing cell, or a mapping from a column to its own codes.
        sheet: A sheet's name, or its number from 1. By default, the largest.
        encoding: Needed if the text is not UTF-8, UTF-16 or cp1252.
        separator: One character, or "tab", "space", "comma" or "semicolon".
        decimal: "." or ",", or "point" or "comma".
        header: Whether the file has a header, or its row number from 1.
        transpose: Whether each sample is a column.

    Raises:
        InputError: If the table cannot be read in one way only, or a setting does not fit it.

    Example:
        >>> load("cleveland").X.shape
        (303, 13)
    """
    reading = Reading(sheet, encoding, separator, decimal, header, transpose)
    table = read_source(source, replace(reading, target=target if labels is None else None))
    if labels is not None:
        add_labels(table, labels, target, encoding)
    if table.frame.shape[1] == 1:
        raise InputError(
            f"The table has only one column, {listed(table.frame.columns)}. Give features and a "
            "label. If the file has them, set separator, or remove the quotes around whole rows."
        )
    kept, coded = table.columns("keep", keep), table.columns("categorical", categorical)
    whole = [name for name in map(table.find, [*as_list(drop), *as_list(target)]) if name]
    pressures = split_pressures(table, {*kept, *coded, *whole})
    dropped = table.columns("drop", drop)
    grouping = _one_column(table, "group", group)
    carried = GROUP_LEVEL in table.frame.columns and GROUP_LEVEL not in (*dropped, *kept)
    if carried and grouping is None:
        grouping = GROUP_LEVEL
    outputs = [name for name in table.outputs if name not in dropped]
    stated = _one_column(table, "target", outputs if target is None else target)
    label = stated or _last_with_data(table, [*dropped, grouping])
    _refuse_two_roles(target=[label], drop=dropped, keep=kept)
    _refuse_two_roles(target=[label], group=[grouping], keep=kept)

    taken = {label, grouping, *dropped, *([GROUP_LEVEL] if carried else [])}
    features = [name for name in table.frame.columns.tolist() if name not in taken]
    named, retained = dataset_name(source), {*kept, *coded}
    # A dropped identifier is no feature, but it still tells whose rows they are.
    candidates = [*features, *(name for name in dropped if name != GROUP_LEVEL)]
    reasons = dict(DATASETS[named].leaks) if named else identifiers(table, candidates, grouping)
    reasons |= table.unused
    repeating = [
        n for n, why in reasons.items() if why == REPEATED_IDENTIFIER and n not in retained
    ]
    if grouping is None and repeating:  # several rows of one patient must not straddle a split
        del reasons[grouping := repeating[0]]
    reasons = {name: why for name, why in reasons.items() if name not in retained | taken}
    features = [name for name in features if name not in reasons and name != grouping]
    reasons |= long_texts(table.frame[[name for name in features if name not in retained]])
    features = [name for name in features if name not in reasons]

    cells = Cells(table, missing, reading.decimal, exact=coded)
    grouped = [] if grouping is None else [grouping]
    typed = cells.typed([*features, label, *grouped], levels={*coded, *grouped}, numbers=pressures)
    codes = missing_codes(typed.drop(columns=[*grouped, *retained], errors="ignore"))
    typed = cells.blanked(typed, codes)
    if stated is None and positive is None and negative is None:
        table.notes += doubt_the_last_column(typed[[*features, label]], table)
    positive, negative = (table.labelled(label, each) for each in (positive, negative))
    outcome = read_labels(typed[label], positive, negative, dates=label in table.dates)
    labelled = np.zeros(len(typed), dtype=bool)
    labelled[outcome.y.index] = True

    X = typed.drop(columns=[label, *grouped])
    if features and not named:  # a named dataset keeps the columns that its siblings have
        found = roles.unusable(X, labelled, table.dates)
        used = X if labelled.all() else X[labelled]
        found = leaking_columns(used, outcome.y, typed[label]) | found
        reasons |= {name: why for name, why in found.items() if name not in retained}
    X = _finished(X, reasons, labelled, coded, table.dates - set(coded), label)
    cells.refuse_infinity(X)
    cells.refuse_infinity(outcome.y.to_frame())
    groups = None if grouping is None else filled_down(typed[grouping]).to_numpy()[labelled]
    index = row_index(len(X), groups)
    X, y = X.set_axis(index), outcome.y.set_axis(index)

    which = "" if stated or named else ", the last column that holds data"
    for name in table.unnamed:
        if reasons.get(name) == roles.EMPTY:  # trailing separators are not worth a note
            del reasons[name]
    left_out = dict.fromkeys(dropped, "as asked") | reasons
    notes = [
        *table.notes,
        f"The label is {label!r}{which}: {describe(y)}.",
        *outcome.notes,
        *roles.left_out_notes(left_out),
        *([_KEEP_NOTE] if FOLLOW_UP in left_out.values() else []),
        *_feature_notes(X),
        *([] if groups is None else [_group_note(grouping, groups)]),
        *leak_notes(X, y),
    ]
    facts = outcome.codes, outcome.other_code, grouping, left_out, codes
    return Dataset(X, y, groups, source_name(source), tuple(notes), *facts)


def _one_column(table: RawTable, setting: str, name: object) -> str | None:
    columns = table.columns(setting, name)
    if len(columns) > 1:
        raise InputError(f"Set {setting} to one column, not {listed(columns)}.")
    return columns[0] if columns else None


def _last_with_data(table: RawTable, taken: Collection[str | None]) -> str:
    for name in reversed(table.frame.columns):
        cells = (str(cell).strip().casefold() for cell in table.frame[name].dropna().unique())
        if name not in taken and any(cell not in MISSING for cell in cells):
            return name
    raise InputError("No column is left to be the label. Give a table with data, or drop less.")


def _refuse_two_roles(**columns: Collection[str | None]) -> None:
    seen: dict[str, str] = {}
    for setting, names in columns.items():
        for name in names:
            if name is not None and seen.setdefault(name, setting) != setting:
                raise InputError(
                    f"Column {name!r} is in both {seen[name]} and {setting}. Give it one role."
                )


def _finished(
    X: pd.DataFrame,
    left_out: dict[str, str],
    labelled: np.ndarray,
    levels: Collection[str],
    dates: Collection[str],
    label: str,
) -> pd.DataFrame:
    """Keep the features and the labelled rows, and convert declared levels and kept dates."""
    X = X.drop(columns=list(left_out), errors="ignore")
    if not X.shape[1]:
        why = " ".join(roles.left_out_notes(left_out))
        cure = f"{why} Set keep to retain some." if why else "Give more columns, or drop fewer."
        raise InputError(f"The table has no features beside the label {listed([label])}. {cure}")
    X = X if labelled.all() else X[labelled]
    converted = {name: as_categories(X[name]) for name in levels if name in X}
    converted |= {name: roles.as_dates(X[name]) for name in dates if name in X}
    return with_columns(X, converted)


def _feature_notes(X: pd.DataFrame) -> list[str]:
    notes = []
    if categories := X.columns[of_kind(X, "O")].tolist():
        notes.append(f"Categories: {listed(categories)}.")
    if many := [name for name in categories if X[name].nunique() > MOST_LEVELS]:
        notes.append(f"Only the {MOST_LEVELS} commonest levels of {listed(many)} are told apart.")
    if (absent := X.isna().to_numpy()).any():
        cells, rows = counted(absent.sum(), "missing cell"), counted(absent.any(1).sum(), "row")
        notes.append(f"Found {cells} in {rows}. Those rows are kept.")
    return notes


def _group_note(name: str | None, groups: np.ndarray) -> str:
    count = counted(len(pd.factorize(groups)[1]), "group")
    return f"Rows with the same {name!r} stay together: {count}."
