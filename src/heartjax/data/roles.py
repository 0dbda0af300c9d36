"""Find the columns that are no features: row numbers, free text, dates, constants."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from heartjax.data.words import listed
from heartjax.errors import InputError
from heartjax.prepare.frames import numbers_of, of_kind

EMPTY, CONSTANT, ONE_VALUE = "empty", "constant", "one value besides missing cells"
ROW_NUMBERS, IDENTIFIER, TEXT, DATES = "row numbers", "identifier", "names or free text", "dates"

MOST_LEVELS_OF_A_CODE = 20
_FEWEST_COUNTED, _FEWEST_RISING = 10, 100  # rows, below which such a pattern may be chance
_MOST_MISSED_REPEATS = 10  # expected among readings; none at all has a chance below 1e-4
_PROSE_CHARACTERS = 40


def unusable(X: pd.DataFrame, labelled: np.ndarray, dates: Collection[str]) -> dict[str, str]:
    """Return the typed columns that a model cannot use, each with the reason.

    Args:
        X: Every row of the table.
        labelled: Marks the rows that have a label.
        dates: The text columns that hold dates.
    """
    numeric = of_kind(X)
    found = _unusable_numbers(X.columns[numeric], numbers_of(X, numeric), labelled)
    if numeric[0] and len(X) >= _FEWEST_RISING and _numbers_the_rows(X.iloc[:, 0]):
        found.setdefault(X.columns[0], IDENTIFIER)
    for name in X.columns[~numeric]:
        column = X[name][labelled]
        if (distinct := column.nunique()) < 2:
            found[name] = EMPTY if not distinct else ONE_VALUE if column.hasnans else CONSTANT
        elif column.dtype.kind == "M" or name in dates:
            found[name] = DATES
        elif is_free_text(column):
            found[name] = TEXT
    return found


def is_free_text(column: pd.Series) -> bool:
    """Tell whether a column's values are too seldom shared, or too long, to be categories."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return False
    distinct, known = column.nunique(), column.count()
    if distinct <= MOST_LEVELS_OF_A_CODE:
        return distinct == known >= _FEWEST_COUNTED
    length = np.mean([len(str(value)) for value in column.cat.categories])
    return bool(2 * distinct > known or length > _PROSE_CHARACTERS)


def left_out_notes(reasons: dict[str, str]) -> list[str]:
    """Write one sentence for each reason."""
    by_reason: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        by_reason.setdefault(reason, []).append(name)
    return [f"Left out {listed(names)}: {reason}." for reason, names in by_reason.items()]


def as_dates(column: pd.Series) -> pd.Series:
    """Parse a text column of dates, without guessing between day-first and month-first."""
    cells = column.astype(object)
    formats = ["ISO8601"] + [
        mark.join(parts)
        for mark in "/.-"
        for parts in (("%d", "%m", "%Y"), ("%m", "%d", "%Y"), ("%d", "%b", "%Y"))
    ]
    tried = (pd.to_datetime(cells, format=form, errors="coerce", utc=True) for form in formats)
    readings = [dates for dates in tried if dates.count() == cells.count()]
    if not readings or not readings[0].equals(readings[-1]):
        raise InputError(
            f"The dates in column {column.name!r}, such as {listed(cells.dropna()[:1])}, have no "
            "single reading. Write them as year-month-day, or leave the column out."
        )
    return readings[0]


def _unusable_numbers(names: pd.Index, values: np.ndarray, labelled: np.ndarray) -> dict[str, str]:
    used = values if labelled.all() else values[labelled]
    low, high = np.fmin.reduce(used), np.fmax.reduce(used)
    found = dict.fromkeys(names[np.isnan(low)], EMPTY)
    for place in np.flatnonzero(low == high):
        found[names[place]] = ONE_VALUE if np.isnan(used[:, place]).any() else CONSTANT
    if len(values) >= _FEWEST_COUNTED:
        if used is not values:
            low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        for place in np.flatnonzero(np.isin(low, (0, 1)) & (high == low + len(values) - 1)):
            if (np.diff(np.sort(values[:, place])) == 1).all():
                found[names[place]] = ROW_NUMBERS
    return found


def _numbers_the_rows(column: pd.Series) -> bool:
    """Whole numbers that never repeat do, if they rise, or lie so close that readings would."""
    values = column.to_numpy(dtype=np.float64, na_value=np.nan)
    rising = (np.diff(values) > 0).all()
    steps = np.diff(values if rising else np.sort(values))
    if not ((steps > 0).all() and (steps == np.rint(steps)).all()):
        return False
    return bool(rising or len(values) ** 2 / (2 * np.ptp(values)) > _MOST_MISSED_REPEATS)
