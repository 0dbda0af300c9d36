"""A loaded table, with the record of how it was read."""

import hashlib
import html
import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from heartjax.data.cells import as_categories
from heartjax.prepare.frames import numbers_of, of_kind, spell

_MOST_JOINED = 3  # classes in the name of one side


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Features and labels, ready for a `Problem` or a selector.

    Attributes:
        X: The features, (samples, features): numbers, booleans and categories.
        y: The label of each row.
        groups: The group of each row, or None. `X` and `y` carry them too, as the second level of
            their index, and heartjax finds them there.
        name: The dataset's name, or the stem of its file.
        notes: What was inferred and done while loading, a sentence each.
        label_codes: The 0 or 1 given to each original label, if a class was named as positive or
            negative.
        other_code: The code of any other label, or None if such rows were dropped.
        group: The name of the column that `groups` came from.
        left_out: The table's columns that are not in `X`, each with the reason.
        missing_codes: By column, the codes for a missing cell that were inferred, such as -9.
    """

    X: pd.DataFrame
    y: pd.Series
    groups: np.ndarray | None = None
    name: str = "table"
    notes: tuple[str, ...] = ()
    label_codes: dict[str, int] = field(default_factory=dict)
    other_code: int | None = None
    group: str | None = None
    left_out: dict[str, str] = field(default_factory=dict)
    missing_codes: dict[str, list[int]] = field(default_factory=dict)

    def with_group_column(self) -> "Dataset":
        """Add the groups to `X` as categories, so that `load_like` keeps only known groups."""
        if self.group is None:
            return self
        groups = as_categories(pd.Series(self.groups, self.X.index, name=self.group))
        return replace(self, X=pd.concat([self.X, groups], axis=1))

    def class_names(self, classes: Iterable[object]) -> np.ndarray:
        """Return values of `y` as the table spells them, which undoes the coding as 0 and 1."""
        if not self.label_codes:
            return np.asarray(classes)
        sides = [[name for name, n in self.label_codes.items() if n == code] for code in (0, 1)]
        names = [
            f"not {other[0]}" if len(own) > _MOST_JOINED and len(other) == 1 else " or ".join(own)
            for own, other in (sides, sides[::-1])
        ]
        return np.array(names, dtype=object)[np.asarray(classes, dtype=np.intp)]

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of the column names and of the values in `X`, `y` and `groups`."""
        digest = hashlib.sha256(json.dumps([*self.X.columns, len(self.X)]).encode())
        groups = [] if self.groups is None else [pd.DataFrame({"group": self.groups})]
        for frame in (self.X, self.y.to_frame(), *groups):
            numeric = of_kind(frame)
            numbers = numbers_of(frame, numeric) + 0.0  # one bit pattern for 0 and -0
            numbers[np.isnan(numbers)] = np.nan
            digest.update(numeric.tobytes() + numbers.astype("<f8").tobytes(order="F"))
            for place in np.flatnonzero(~numeric):
                codes, values = pd.factorize(frame.iloc[:, place])
                digest.update(json.dumps([spell(value) for value in values]).encode())
                digest.update(codes.astype("<i8").tobytes())
        return digest.hexdigest()

    def __repr__(self) -> str:
        return "\n  ".join([self._headline(), *self.notes])

    def _repr_html_(self) -> str:
        notes = "".join(f"<li>{html.escape(note)}</li>" for note in self.notes)
        head = pd.concat([self.X.head(), self.y.head()], axis=1).to_html(max_cols=20)
        return f"<p><strong>{html.escape(self._headline())}</strong></p><ul>{notes}</ul>{head}"

    def _headline(self) -> str:
        return f"Dataset {self.name!r}: {len(self.X):,} rows, {self.X.shape[1]:,} features"
