"""Read a new file as the training file was read, without the training rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from heartjax.data import roles
from heartjax.data.cells import whole_if_possible
from heartjax.data.clinical import PRESSURES
from heartjax.data.dataset import Dataset
from heartjax.data.identifiers import REPEATED_IDENTIFIER
from heartjax.data.matching import Matched, match_table
from heartjax.data.row_names import patients, row_names
from heartjax.data.sources import read_source
from heartjax.data.table import RawTable, Reading, as_list
from heartjax.data.words import counted
from heartjax.errors import InputError
from heartjax.files import plain
from heartjax.handover.cautions import cautions
from heartjax.handover.columns import Column
from heartjax.hints import MissingCodes, Source
from heartjax.prepare.frames import default_names, spell

_NAMING = (roles.ROW_NUMBERS, roles.IDENTIFIER, REPEATED_IDENTIFIER, roles.TEXT, roles.DATES)


class NewRows(NamedTuple):
    """A new table, in the model's terms."""

    X: pd.DataFrame
    y: pd.Series | None  # coded as in training, and NaN where a row has none
    labels: np.ndarray | None  # `y` in the file's words
    names: pd.DataFrame  # the columns that identify the rows, as they are written
    patients: pd.Series | None  # equal for the rows of one group
    notes: list[str]  # on how it was read
    cautions: list[str]


@dataclass(frozen=True)
class Form:
    """All that reading takes from the training file.

    Attributes:
        columns: Those that the model needs.
        label: The label's name, type and classes.
        label_codes: As a `Dataset` has them, and likewise `other_code` and `group`.
        features: The name of every candidate feature, none of which identifies a row.
        identifiers: The columns that were left out because they name or date the rows.
        width: How many columns the file had.
        missing: The codes for a missing cell, as `load` got them.
        reading: The other format settings that `load` got.
        missing_codes: Those that `load` inferred, by column.
    """

    columns: list[Column]
    label: Column
    label_codes: dict[str, int]
    other_code: int | None
    group: str | None
    features: list[str]
    identifiers: list[str]
    width: int
    missing: MissingCodes | None
    reading: dict[str, Any]
    missing_codes: dict[str, list[int]]

    @classmethod
    def of(cls, data: Dataset, needed: list[str], **settings: Any) -> "Form":
        """`settings` are the format settings that `data` was loaded with."""
        read = {*needed, data.y.name}
        names = {*data.X, *data.left_out, data.y.name, *as_list(data.group)}
        added = {f"{name}{ending}" for name in data.left_out for ending in PRESSURES}
        return cls(
            [Column.of(data.X[name]) for name in needed],
            replace(Column.of(data.y), quartiles=[]),
            data.label_codes,
            data.other_code,
            data.group,
            data.X.columns.tolist(),
            [name for name, reason in data.left_out.items() if reason in _NAMING],
            len(names - added),
            plain(settings.pop("missing", None)),
            _given(settings),
            {name: codes for name, codes in data.missing_codes.items() if name in read},
        )

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "Form":
        columns = [Column(**each) for each in values["columns"]]
        return cls(**{**values, "columns": columns, "label": Column(**values["label"])})

    @property
    def reference(self) -> Dataset:
        """The training table's needed columns, with no rows."""
        X = pd.DataFrame({column.name: column.empty() for column in self.columns})
        return Dataset(
            X,
            self.label.empty(),
            label_codes=self.label_codes,
            other_code=self.other_code,
            missing_codes=self.missing_codes,
        )

    def read(
        self,
        source: Source,
        reference: Dataset | None = None,
        missing: MissingCodes | None = None,
        **reading: Any,
    ) -> NewRows:
        """Read the needed columns, and any others that `reference` has.

        `missing` adds to the training file's codes. `reading` replaces its other settings.
        """
        table, (X, y, unseen) = self._matched(source, reference or self.reference, missing, reading)
        known = [*self.identifiers, *as_list(self.group)]
        names = row_names(table, known, [*self.features, self.label.name])
        said = list(cautions(self.columns, X, unseen))
        labels = None if y is None else self._spelled(y, unseen.get(self.label.name))
        groups = patients(table, list(names), self.group)
        return NewRows(X, y, labels, names, groups, table.notes, said)

    def _spelled(self, y: pd.Series, unseen: pd.Series | None) -> np.ndarray:
        """Whole numbers stay whole beside a missing label, and a new class stays itself."""
        known, labels = y.notna().to_numpy(), np.full(len(y), None, dtype=object)
        labels[known] = self.reference.class_names(whole_if_possible(y[known]))
        if unseen is not None:
            labels[unseen.index] = [spell(label) for label in unseen]
        return labels

    def _matched(
        self,
        source: Source,
        reference: Dataset,
        missing: MissingCodes | None,
        given: dict[str, Any],
    ) -> tuple[RawTable, Matched]:
        """Keep as many of the training file's settings as fit: this may be another kind of file."""
        given, needed = _given(given), [column.name for column in self.columns]
        inherited = [pair for pair in self.reading.items() if pair[0] not in given]
        errors = []
        for count in range(len(inherited), -1, -1):
            for kept in combinations(inherited, count):
                reading = Reading(**dict(kept), **given, verbatim=True)
                try:
                    table = read_source(source, reading)
                except InputError as error:
                    errors.append((0, error))
                    continue
                try:
                    self._check_positions(table)
                    codes = self._missing_codes(table, reference, missing)
                    return table, match_table(table, reference, needed, codes, reading)
                except InputError as error:
                    errors.append((1 + sum(bool(table.find(name)) for name in needed), error))
        raise max(errors, key=lambda each: each[0])[1]  # of the reading that came furthest

    def _check_positions(self, table: RawTable) -> None:
        """Without a header, a column that is left out would shift the rest to other names."""
        width, found = self.width, len(table.frame.columns)
        lacks_only_the_label = found == width - 1 and self.label.name not in default_names(found)
        by_position = table.headerless and any(map(table.find, self.features))
        if by_position and found != width and not lacks_only_the_label:
            raise InputError(
                f"The new table has no header and {counted(found, 'column')}, where the first had "
                f"{width}. Give the same columns, or a header with names such as x0."
            )

    def _missing_codes(
        self, table: RawTable, reference: Dataset, given: MissingCodes | None
    ) -> MissingCodes:
        saved: Any = self.missing
        if isinstance(saved, Mapping):  # the new file may lack some of those columns
            saved = {name: codes for name, codes in saved.items() if table.find(name)}
        if not isinstance(saved, Mapping) and not isinstance(given, Mapping):
            both: Any = [*as_list(saved), *as_list(given)]
            return both
        read = [name for name in [*reference.X, self.label.name] if table.find(name)]
        merged: dict[str, Any] = {}
        for each in (saved, given):
            by_column = each if isinstance(each, Mapping) else dict.fromkeys(read, each)
            for name, codes in by_column.items():
                merged.setdefault(table.columns("missing", name)[0], []).extend(as_list(codes))
        return merged


def _given(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None}
