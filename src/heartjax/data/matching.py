"""Read a second table in the terms of one that is already loaded."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionDtype

from heartjax.data.cells import Cells, whole_if_possible
from heartjax.data.clinical import PRESSURES, split_pressure
from heartjax.data.dataset import Dataset
from heartjax.data.labels import level_key
from heartjax.data.roles import MOST_LEVELS_OF_A_CODE, as_dates
from heartjax.data.sources import read_source
from heartjax.data.table import RawTable, Reading, as_list
from heartjax.data.words import listed
from heartjax.errors import InputError, unknown
from heartjax.hints import Features, MissingCodes, Source
from heartjax.prepare.frames import of_kind, spell, with_columns

_TRUTHS = dict.fromkeys(("true", "t", "yes", "y", "1"), True) | dict.fromkeys(
    ("false", "f", "no", "n", "0"), False
)


class Matched(NamedTuple):
    X: pd.DataFrame
    y: pd.Series | None
    unseen: dict[str, pd.Series]  # by column, the cells that hold none of the reference's levels


def load_like(
    source: Source,
    reference: Dataset,
    needed: Features | None = (),
    *,
    missing: MissingCodes | None = (),
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | int | None = None,
    transpose: bool | None = None,
) -> tuple[pd.DataFrame, pd.Series | None]:
    """Read new rows with a dataset's columns, dtypes, category spellings and label coding.

    Args:
        source: What `load` accepts. The settings from `missing` on are those of `load` too.
        reference: The dataset to match.
        needed: The features that `source` must have. Other absent ones are all missing.

    Returns:
        The features of every row, in order, with unseen categories as missing; and the labels,
        NaN where a row has none, or None if there is no label column.

    Raises:
        InputError: If a needed column is absent, or a column holds another kind of value.
    """
    reading = Reading(sheet, encoding, separator, decimal, header, transpose)
    return match_table(read_source(source, reading), reference, needed, missing, reading)[:2]


def match_table(
    table: RawTable,
    reference: Dataset,
    needed: Features | None,
    missing: MissingCodes | None,
    reading: Reading,
) -> Matched:
    """Do what `load_like` does with a table that has been read."""
    dtypes = dict(zip(reference.X.columns.tolist(), reference.X.dtypes.tolist(), strict=True))
    label = str(reference.y.name)
    _complete(table, list(dtypes))
    found = _find_columns(table, [*dtypes, label])
    _check_present(table, found, [str(name) for name in as_list(needed)], list(dtypes))

    numeric = reference.X.columns[of_kind(reference.X, "iuf")].tolist()
    if reference.y.dtype.kind in "iuf" and not reference.label_codes:
        numeric.append(label)
    numbers = {found[name] for name in numeric if name in found}
    others = set(found.values()) - numbers
    cells = Cells(table, missing, reading.decimal, exact=others)
    cells.consult_all_columns()
    typed = cells.typed(list(found.values()), levels=others, numbers=numbers)
    codes = {found[name]: own for name, own in reference.missing_codes.items() if name in found}
    typed = cells.blanked(typed, codes)
    cells.refuse_infinity(typed)

    X = typed.set_axis(list(found), axis=1).reindex(columns=list(dtypes))
    conformed = {
        name: _conform(X[name], dtype, table)
        for (name, dtype), held in zip(dtypes.items(), X.dtypes.tolist(), strict=True)
        if held != dtype or isinstance(dtype, pd.CategoricalDtype)
    }
    y = _labels(typed[found[label]], reference, table).rename(label) if label in found else None
    unseen = {name: X[name][column.isna()].dropna() for name, column in conformed.items()}
    if label in found and reference.label_codes:
        given = typed[found[label]].dropna()
        values = given.unique().tolist()
        places = zip(values, _positions(values, list(reference.label_codes)), strict=True)
        unseen[label] = given[given.isin([value for value, at in places if at < 0])]
    return Matched(with_columns(X, conformed), y, unseen)


def _complete(table: RawTable, features: list[str]) -> None:
    """Add the features that the table holds in another way: as pressures, or as unwritten zeros."""
    for name in features:
        whole, mark, part = name.rpartition("_")
        if mark + part in PRESSURES and not table.find(name) and (column := table.find(whole)):
            split_pressure(table, column)
    if table.sparse:
        absent = [name for name in features if re.fullmatch(r"x\d+", name) and not table.find(name)]
        table.add(dict.fromkeys(absent, 0.0))


def _find_columns(table: RawTable, names: list[str]) -> dict[str, str]:
    """Pair each name with its column. A column that has one name exactly serves no other."""
    exact = {name for name in names if name in table.frame.columns}
    found = {name: table.find(name) for name in names}
    return {
        name: column
        for name, column in found.items()
        if column is not None and (name in exact or column not in exact)
    }


def _check_present(
    table: RawTable, found: dict[str, str], needed: list[str], features: list[str]
) -> None:
    if strange := sorted(set(needed) - set(features)):
        raise unknown("needed column", strange[0], features)
    lacking = [name for name in needed if name not in found]
    if lacking or not any(name in found for name in features):
        raise InputError(
            f"The new table lacks {listed(lacking or features)}. Its columns are "
            f"{listed(table.frame.columns)}. Add what is lacking, under the first table's names."
        )


def _conform(column: pd.Series, dtype: np.dtype | ExtensionDtype, table: RawTable) -> pd.Series:
    if isinstance(dtype, pd.CategoricalDtype):
        return _as_levels(column, dtype, table)
    if dtype.kind == "b":
        truths = _translated(column, _TRUTHS, table).astype("boolean")
        return truths if truths.hasnans else truths.astype(dtype)
    if dtype.kind in "mM":
        if not column.count():
            return pd.Series(pd.NaT, index=column.index, dtype=dtype)
        if dtype.kind == "m":
            return pd.to_timedelta(column.astype(object)).astype(dtype)
        dates = pd.to_datetime(column, utc=True) if column.dtype.kind == "M" else as_dates(column)
        return dates.dt.tz_convert(getattr(dtype, "tz", None)).astype(dtype)
    if column.dtype.kind in "mM":
        raise _mismatch(column, column.notna().to_numpy(), "numbers", table)
    numbers = column.astype("float64")
    if dtype.kind == "f":
        return numbers.astype(dtype)
    known = numbers.dropna()
    bounds = np.iinfo(getattr(dtype, "numpy_dtype", dtype))
    fits = ((known % 1 == 0) & known.between(bounds.min, bounds.max)).all()
    holds_missing = not isinstance(dtype, np.dtype)
    return numbers.astype(dtype) if fits and (holds_missing or not numbers.hasnans) else numbers


def _positions(values: Sequence[object], levels: Sequence[object]) -> list[int]:
    """Find each value among the levels, by its exact spelling first. Unseen ones get -1."""
    exact = {spell(level): at for at, level in enumerate(levels)}
    loose = {level_key(level): at for at, level in enumerate(levels)}
    return [exact.get(spell(value), loose.get(level_key(value), -1)) for value in values]


def _as_levels(
    column: pd.Series, dtype: pd.CategoricalDtype, table: RawTable, is_label: bool = False
) -> pd.Series:
    codes, values = pd.factorize(column)
    positions = _positions(values.tolist(), dtype.categories.tolist())
    if positions and max(positions) < 0 and _is_recoded(column, dtype.categories, is_label):
        raise _mismatch(column, codes >= 0, listed(dtype.categories), table)
    return pd.Series(pd.Categorical.from_codes(np.array([*positions, -1])[codes], dtype=dtype))


def _is_recoded(column: pd.Series, levels: pd.Index, is_label: bool) -> bool:
    """Tell other codes for the same levels, such as `1` or `M` for `Male`, from new levels."""
    values = [level_key(value) for value in column.dropna().unique()]
    if is_label and len(values) > 1:
        return True
    if len(levels) > MOST_LEVELS_OF_A_CODE:
        return False
    if (column.dtype.kind in "biuf") != (levels.dtype.kind in "biuf"):
        return column.dtype.kind in "biuf" or len(values) > 1
    words = [key for key in map(level_key, levels) if key.isalpha()]
    return all(
        value.isalpha() and any(value.startswith(word) or word.startswith(value) for word in words)
        for value in values
    )


def _translated(column: pd.Series, meanings: dict[str, bool], table: RawTable) -> pd.Series:
    codes, values = pd.factorize(column)
    positions = np.array([*_positions(values.tolist(), list(meanings)), -1])[codes]
    if (unseen := (positions < 0) & (codes >= 0)).any():
        raise _mismatch(column, unseen, listed(meanings), table)
    return pd.Series(np.array([*meanings.values(), np.nan], dtype=object)[positions])


def _labels(column: pd.Series, reference: Dataset, table: RawTable) -> pd.Series:
    if reference.label_codes:
        codes, values = pd.factorize(column)
        positions = _positions(values.tolist(), list(reference.label_codes))
        if positions and max(positions) < 0:
            raise _mismatch(column, codes >= 0, listed(reference.label_codes), table)
        coded = np.array([*reference.label_codes.values(), reference.other_code], dtype=float)
        return whole_if_possible(pd.Series(np.append(coded[positions], np.nan)[codes]))
    if isinstance(dtype := reference.y.dtype, pd.CategoricalDtype):
        # A class that the reference lacks stays itself: as NaN it would vanish from the score.
        levels = _as_levels(column, dtype, table, is_label=True)
        unseen = column[levels.isna()].dropna().astype(object).map(spell)
        levels = levels.cat.add_categories(sorted(set(unseen)))
        levels[unseen.index] = unseen.to_numpy()
        return levels
    return _conform(column, dtype, table)


def _mismatch(column: pd.Series, odd: np.ndarray, usual: str, table: RawTable) -> InputError:
    first = int(odd.argmax())
    return InputError(
        f"Column {column.name!r} has {listed([spell(column.iloc[first])])} in row "
        f"{table.rows[first]}, where the first table has {usual}. Code both tables alike."
    )
