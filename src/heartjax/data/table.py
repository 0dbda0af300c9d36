"""A table as its source holds it, and the settings that say how to read it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from heartjax.data.limits import check_shape
from heartjax.data.words import listed, name_key
from heartjax.errors import InputError, unknown, whole_number
from heartjax.prepare.frames import plain_frame, spell

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_DECIMAL_NAMES = {"point": ".", "comma": ","}
_MOST_STRAYS = 20  # of one message


@dataclass
class Reading:
    """The settings of `load` that concern a file's form. None means inferred.

    `verbatim` asks for a text file's cells as they are written too. `target` shows which row is
    the header.
    """

    sheet: str | int | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header: bool | int | None = None
    transpose: bool | None = None
    verbatim: bool = False
    target: object = None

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
        if not isinstance(self.transpose, bool | None):
            raise InputError(f"Set transpose to true or false, not {self.transpose!r}.")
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
        typed: Whether the file declares each column's type, so that none is guessed.
        dates: The text columns that hold dates.
        outputs: The columns that the file names as labels.
        unused: The columns that it rules out as features, each with the reason.
        value_labels: By column, the words that replaced the codes, which are spelled as text.
        sparse: Whether a column that the file never mentions is 0.
        unnamed: The columns whose header cell is blank.
        headerless: Whether the file has no header, so that its columns are named by position.
        written: A text file's cells before any was read as a number, if they were asked for.
    """

    frame: pd.DataFrame
    rows: np.ndarray
    notes: list[str] = field(default_factory=list)
    separator: str | None = None
    typed: bool = False
    dates: set[str] = field(default_factory=set)
    outputs: list[str] = field(default_factory=list)
    unused: dict[str, str] = field(default_factory=dict)
    value_labels: dict[str, dict[str, str]] = field(default_factory=dict)
    sparse: bool = False
    unnamed: frozenset[str] = frozenset()
    headerless: bool = False
    written: pd.DataFrame | None = None

    @classmethod
    def of(cls, frame: pd.DataFrame, **facts: Any) -> Self:
        return cls(frame, np.arange(len(frame)) + 1, **facts)

    def add(self, columns: Mapping[str, object], after: str | None = None) -> None:
        """Add columns after the one that is named, or else at the end."""
        frame, added = self.frame, pd.DataFrame(columns, self.frame.index)
        at = frame.shape[1] if after is None else frame.columns.get_loc(after) + 1
        self.frame = pd.concat([frame.iloc[:, :at], added, frame.iloc[:, at:]], axis=1)
        vars(self).pop("_by_key", None)

    def labelled(self, name: str, values: object) -> list[Any]:
        """Return a setting's values, with a column's own words in place of its codes."""
        words = self.value_labels.get(name, {})
        return [words.get(spell(value), value) for value in as_list(values)]

    def turned(self, reading: Reading) -> "RawTable":
        """Swap rows and columns, if asked. A first column of text names the features."""
        if not reading.transpose:
            return self
        frame, first = self.frame, self.frame.columns[0]
        check_shape(*frame.shape[::-1])
        named = frame[first].dtype.kind == "O"
        return RawTable.of(plain_frame((frame.set_index(first) if named else frame).T))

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


def stray_cells(cells: Sequence[tuple[str, int, str]], usual: str) -> str:
    """Say where cells, each a column, a row and a text, depart from their columns."""
    by_column: dict[str, list[str]] = {}
    for name, row, text in cells[:_MOST_STRAYS]:
        by_column.setdefault(name, []).append(f"row {row} has {listed([text])}")
    said = [f"Column {name!r} {usual}, but {', '.join(at)}." for name, at in by_column.items()]
    more = len(cells) - _MOST_STRAYS
    return " ".join(said) + (f" There are {more:,} more." if more > 0 else "")


def as_list(setting: object) -> list[object]:
    """Return a setting that is None, one value or several as a list."""
    if setting is None:
        return []
    if isinstance(setting, Iterable) and not isinstance(setting, str | bytes | Mapping):
        return list(setting)
    return [setting]
