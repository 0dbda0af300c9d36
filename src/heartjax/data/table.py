"""A table as its source holds it, and the settings that say how to read it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from heartjax.data.words import name_key
from heartjax.errors import InputError, unknown, whole_number

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_DECIMAL_NAMES = {"point": ".", "comma": ","}


@dataclass
class Reading:
    """The settings of `load` that concern a file's form. None means inferred.

    `verbatim` asks for a text file's cells as they are written too.
    """

    sheet: str | int | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header: bool | int | None = None
    verbatim: bool = False

    def __post_init__(self) -> None:
        if self.separator is not None:
            self.separator = _SEPARATOR_NAMES.get(str(self.separator), str(self.separator))
            if len(self.separator) != 1 or self.separator in '"\r\n':
                raise InputError(
                    "Set separator to one character, or to tab, space, comma or semicolon, "
                    f"not {self.separator!r}."
                )
        if self.decimal is not None:
            self.decimal = _DECIMAL_NAMES.get(str(self.decimal), str(self.decimal))
            if self.decimal not in (".", ","):
                raise InputError(f"Set decimal to point or comma, not {self.decimal!r}.")
        if not isinstance(self.header, bool | None):
            self.header = whole_number("header, unless true or false,", self.header)


@dataclass
class RawTable:
    """Named columns whose text is not interpreted yet.

    Attributes:
        frame: The cells, under unique text names and a RangeIndex.
        rows: The number by which the user finds each row: its line, in a text file.
        notes: What has been inferred so far.
        separator: What separated the fields, if the source is a text file.
        nominal: The columns that the file declares as categories.
        unnamed: The columns whose header cell is blank.
        headerless: Whether the file has no header, so that its columns are named by position.
        written: A text file's cells before any was read as a number, if they were asked for.
    """

    frame: pd.DataFrame
    rows: np.ndarray
    notes: list[str] = field(default_factory=list)
    separator: str | None = None
    nominal: frozenset[str] = frozenset()
    unnamed: frozenset[str] = frozenset()
    headerless: bool = False
    written: pd.DataFrame | None = None

    def find(self, name: object) -> str | None:
        """Return the column that `name` means, regardless of case, spaces and underscores."""
        if str(name) in self.frame.columns:
            return str(name)
        found = self._by_key.get(name_key(str(name)), [])
        if len(found) > 1:
            raise InputError(
                f"{name!r} could be column {found[0]!r} or {found[1]!r}. Spell it exactly."
            )
        return found[0] if found else None

    def columns(self, setting: str, names: object) -> list[str]:
        """Return the columns that a setting names, or raise the error that lists the choices."""
        found = []
        for name in as_list(names):
            if (column := self.find(name)) is None:
                raise unknown(f"{setting} column", name, self.frame.columns)
            found.append(column)
        return found

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        by_key: dict[str, list[str]] = {}
        for name in self.frame.columns.tolist():
            by_key.setdefault(name_key(name), []).append(name)
        return by_key


def as_list(setting: object) -> list[object]:
    """Return a setting that is None, one value or several as a list."""
    if setting is None:
        return []
    if isinstance(setting, Iterable) and not isinstance(setting, str | bytes | Mapping):
        return list(setting)
    return [setting]
