"""The conventions of clinical tables: blood pressures, and numbers that stand for no reading."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from heartjax.data.table import RawTable
from heartjax.prepare.frames import numbers_of, of_kind, spell

PRESSURES = ("_systolic", "_diastolic")
_PRESSURE = r"(?i)^\s*(\d{2,3}) ?/ ?(\d{2,3}) ?(?:mm ?hg)?\s*$"
_LEAST_SYSTOLIC, _SAMPLED_CELLS = 60, 200
_MISSING_CODES = (-9, -99, -999, -9999, -99999)


def pressure_columns(table: RawTable, names: Iterable[str]) -> list[str]:
    """Return those of `names` whose cells are mostly like 120/80."""
    found = []
    for name in table.frame.columns[~of_kind(table.frame, "biufmM")].intersection(list(names)):
        cells = table.frame[name].dropna()[:_SAMPLED_CELLS].astype(str)
        cells = cells[cells.str.contains(r"\d")]
        high, low = cells.str.extract(_PRESSURE).astype(float).to_numpy().T
        if 2 * ((high > low) & (high >= _LEAST_SYSTOLIC)).sum() > len(cells):
            found.append(name)
    return found


def split_pressure(table: RawTable, name: str) -> list[str]:
    """Add a column for each of the two numbers. Any other cell stays as it is, to be judged."""
    codes, values = pd.factorize(table.frame[name])
    texts = pd.Series(list(map(spell, values)), dtype=object)
    halves = texts.str.extract(_PRESSURE)
    columns = {
        name + ending: pd.Series(np.append(halves[at].fillna(texts), None)[codes], dtype=object)
        for at, ending in enumerate(PRESSURES)
        if name + ending not in table.frame.columns
    }
    table.add(columns)
    return list(columns)


def missing_codes(frame: pd.DataFrame) -> dict[str, list[int]]:
    """Return, for each column that is otherwise never negative, the codes such as -9 in use.

    A code is in use if it stands more than once in such columns.
    """
    numeric = of_kind(frame, "iuf")
    names = frame.columns[numeric]
    numbers = numbers_of(frame, numeric)
    lowest = np.fmin.reduce(numbers, initial=np.inf)
    suspect = np.isin(lowest, _MISSING_CODES)
    values = numbers[:, suspect]
    plain = ((values < 0) == np.isin(values, _MISSING_CODES)).all(axis=0)
    codes = [code for code in _MISSING_CODES if (values[:, plain] == code).sum() > 1]
    never_negative = [*names[suspect][plain], *names[lowest >= 0]]
    return dict.fromkeys(never_negative, codes) if codes else {}
