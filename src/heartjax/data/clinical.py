"""The conventions of clinical tables: blood pressures, and numbers that stand for no reading."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from heartjax.data.table import RawTable
from heartjax.prepare.frames import numbers_of, of_kind, spell

PRESSURES = ("_systolic", "_diastolic")
SPLIT = "split into its two pressures"
_PRESSURE = r"(?i)^\s*(\d{2,3}) ?/ ?(\d{2,3}) ?(?:mm ?hg)?\s*$"
_LEAST_SYSTOLIC, _MOST_RATIO, _SAMPLED_CELLS = 60, 3, 200
_MISSING_CODES = (-9, -99, -999, -9999, -99999)


def split_pressures(table: RawTable, spared: Collection[str]) -> list[str]:
    """Split each column whose cells are mostly like 120/80, and return the new ones' names."""
    added = []
    for name in [] if table.typed else table.frame.columns[~of_kind(table.frame, "biufmM")]:
        cells = table.frame[name].dropna()[:_SAMPLED_CELLS].astype(str)
        cells = cells[cells.str.contains(r"\d")]
        high, low = cells.str.extract(_PRESSURE).astype(float).to_numpy().T
        plausible = (high >= _LEAST_SYSTOLIC) & (low < high) & (high < _MOST_RATIO * low)
        if name not in spared and 2 * plausible.sum() > len(cells):
            added += split_pressure(table, name)
    return added


def split_pressure(table: RawTable, name: str) -> list[str]:
    """Add a column for each of the two numbers. Any other cell is judged as a systolic one."""
    codes, values = pd.factorize(table.frame[name], use_na_sentinel=False)
    texts = pd.Series(values, dtype=object).map(spell, na_action="ignore").astype(object)
    halves = texts.str.extract(_PRESSURE)
    halves[0] = halves[0].where(halves[0].notna(), texts)
    columns = {
        name + ending: halves[at].to_numpy()[codes]
        for at, ending in enumerate(PRESSURES)
        if name + ending not in table.frame.columns
    }
    table.add(columns, after=name)
    table.unused[name] = SPLIT
    return list(columns)


def missing_codes(frame: pd.DataFrame) -> dict[str, list[int]]:
    """Return, for each column that is otherwise never negative, the codes such as -9 in use.

    A lone -9 in all of those may be a reading.
    """
    numeric = of_kind(frame, "iuf")
    names = frame.columns[numeric]
    numbers = numbers_of(frame, numeric)
    lowest = np.fmin.reduce(numbers, initial=np.inf)
    suspect = np.isin(lowest, _MISSING_CODES)
    values = numbers[:, suspect]
    plain = ((values < 0) == np.isin(values, _MISSING_CODES)).all(axis=0)
    found = values[:, plain][values[:, plain] < 0]
    codes = [] if found.tolist() == [-9] else [code for code in _MISSING_CODES if code in found]
    never_negative = [*names[suspect][plain], *names[lowest >= 0]]
    return dict.fromkeys(never_negative, codes) if codes else {}
