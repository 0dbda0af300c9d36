"""Give each column the type of what its cells say: numbers, booleans, dates or categories."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import product

import numpy as np
import pandas as pd

from heartjax.data.clinical import PRESSURES
from heartjax.data.numerals import Numerals
from heartjax.data.table import RawTable, as_list, stray_cells
from heartjax.data.texts import MOST_CODES, Text, are_dates, has_stray_words
from heartjax.data.words import MISSING, listed, tidy, value_key
from heartjax.errors import InputError
from heartjax.hints import MissingCodes
from heartjax.prepare.frames import numbers_of, of_kind, spell, with_columns


class Cells:
    """Types the columns of one table, and adds to its notes what that took.

    Args:
        table: The table as it was read.
        missing: Further codes for a missing cell, or a mapping from a column to its own codes.
        decimal: The decimal mark, or None to infer it.
        exact: The columns in which values that differ in case or spacing stay apart.
    """

    def __init__(
        self,
        table: RawTable,
        missing: MissingCodes | None,
        decimal: str | None,
        exact: Collection[str] = (),
    ):
        self.table, self.decimal = table, decimal
        by_column = missing if isinstance(missing, Mapping) else {}
        self.own_codes = {
            table.columns("missing", name)[0]: as_list(codes) for name, codes in by_column.items()
        }
        for name, ending in product(list(self.own_codes), PRESSURES):
            self.own_codes.setdefault(name + ending, self.own_codes[name])
        self.codes = [] if isinstance(missing, Mapping) else as_list(missing)
        for code in self.codes:
            name, colon, _ = str(code).partition(":")
            if colon and table.find(name):  # a shell turns {a:0,b:0} into a:0 and b:0
                raise InputError(
                    f"missing has the code {code!r}, which names a column. Give a mapping; in a "
                    f"shell, quote it: 'data.missing={{{code}}}'."
                )
        self.remarks: dict[str, list[str]] = {}
        self.marks: set[str] = set()
        self.strays: dict[str, list[tuple[str, int, str]]] = {}  # by what their columns hold
        self.exact = exact

    def typed(
        self, names: list[str], *, levels: Collection[str] = (), numbers: Collection[str] = ()
    ) -> pd.DataFrame:
        """Return some columns, typed. Text dates stay categories, and join the table's `dates`.

        Args:
            names: The columns to return.
            levels: Those in which words may stand among numbers.
            numbers: Those in which any word is an error.
        """
        frame = self.table.frame
        frame = frame if names == frame.columns.tolist() else frame[names]
        untyped = frame.columns[~of_kind(frame, "biufmM")]
        declared = [
            name
            for name in untyped
            if self.table.typed and frame[name].dtype == "category" and name not in numbers
        ]
        columns = {name: self._without_codes(frame[name]) for name in declared}
        texts = [self._text(frame[n], n in numbers) for n in untyped if n not in columns]
        if texts and not self.marks:
            self.marks = self._proven_marks(frame, texts)
        for text in texts:
            given, numeric = frame[text.name], text.name in numbers
            stated = given.dtype == "category" and not numeric and not self.table.separator
            column = self._convert(text, stated or text.name in levels, numeric)
            columns[text.name] = _keep_categories(given, column) if stated else column
        if self.strays:
            raise InputError(
                " ".join(stray_cells(cells, usual) for usual, cells in self.strays.items())
                + " Correct each, add it to missing, or add its column to categorical or drop."
            )
        frame = with_columns(frame, columns)
        if self.codes:
            frame = self.blanked(frame, dict.fromkeys(frame.columns, self.codes))
        frame = self.blanked(frame, self.own_codes)
        self.table.notes += [say.replace("{}", listed(at), 1) for say, at in self.remarks.items()]
        return frame

    def consult_all_columns(self) -> None:
        """Let columns that will not be typed prove the decimal mark too."""
        frame = self.table.frame
        untyped = frame.columns[~of_kind(frame, "biufmM")]
        self.marks = self._proven_marks(frame, [self._text(frame[n], False) for n in untyped])

    def refuse_infinity(self, frame: pd.DataFrame) -> None:
        """Raise the error that names the first infinite cell, if there is one."""
        floats = of_kind(frame, "f")
        if (infinite := np.isinf(numbers_of(frame, floats))).any():
            row, place = np.argwhere(infinite)[0]
            raise InputError(
                f"Column {frame.columns[floats][place]!r} is infinite in row "
                f"{self.table.rows[frame.index[row]]}. Correct that cell, or set missing to inf."
            )

    def blanked(
        self, frame: pd.DataFrame, by_column: Mapping[str, Sequence[object]]
    ) -> pd.DataFrame:
        """Make each column's numeric codes missing, however the file spelled them."""
        numeric, scopes = set(frame.columns[of_kind(frame, "iuf")]), defaultdict(list)
        for name, codes in by_column.items():
            if name in numeric:
                scopes[tuple(map(spell, codes))].append(name)
        for spelled, names in scopes.items():
            values = Numerals.of(list(spelled)).values(".")
            hits = frame[names].isin(values[~np.isnan(values)])
            hit = hits.columns[hits.any().to_numpy(dtype=bool)]
            if len(hit):
                frame = with_columns(frame, dict(frame[hit].mask(hits[hit]).items()))
                self.table.notes.append(f"In {listed(hit)}, read {listed(spelled)} as missing.")
        return frame

    def _remark(self, sentence: str, name: str) -> None:
        self.remarks.setdefault(sentence, []).append(name)

    def _without_codes(self, column: pd.Series) -> pd.Series:
        codes = set(map(spell, [*self.codes, *self.own_codes.get(column.name, [])]))
        return column.cat.remove_categories([c for c in column.cat.categories if spell(c) in codes])

    def _text(self, column: pd.Series, numbers: bool) -> Text:
        own = self.own_codes.get(column.name, [])
        given = self.table.labelled(column.name, [*self.codes, *own])
        blank = MISSING | {tidy(spell(code)).casefold() for code in given}
        codes, uniques = pd.factorize(column)
        values = [tidy(spell(value)) for value in uniques.tolist()]
        known = np.array([None if value.casefold() in blank else value for value in values], object)
        merged, distinct = pd.factorize(known)
        most_levels = 0 if numbers else MOST_CODES
        return Text(column.name, np.append(merged, -1)[codes], distinct.tolist(), most_levels)

    def _proven_marks(self, frame: pd.DataFrame, texts: list[Text]) -> set[str]:
        numeric = [text.numerals for text in texts if (text.numerals.numeric | text.void).all()]
        marks = {mark for mark in ".," if any(numerals.proof(mark) for numerals in numeric)}
        parsed = self.table.separator is not None  # typed numbers say nothing about spelling
        if parsed and np.any(np.abs(np.modf(numbers_of(frame, of_kind(frame, "f")))[0]) > 0):
            marks.add(".")
        return marks

    def _convert(self, text: Text, levels: bool, numbers: bool) -> pd.Series:
        numeric = text.numerals.numeric
        words = ~numeric & ~text.void
        if not text.values:
            return pd.Series(np.nan, index=self.table.frame.index)
        if numeric.any() and not words.any() and not (levels and any(text.units)):
            return self._numbers(text)
        if numbers and not words.any():
            return pd.Series(np.nan, index=self.table.frame.index)
        if numbers or (not levels and has_stray_words(text, numeric, words)):
            return self._stray(text, words, "holds numbers")
        if numeric.any() and not levels and not any(text.units):
            word = listed([text.values[int(words.argmax())]])
            self._remark(f"Read {{}} as categories: {word} stands among the numbers.", text.name)
        if are_dates(text.values):
            self.table.dates.add(text.name)
        return self._categories(text, exact=text.name in self.exact)

    def _stray(self, text: Text, odd: np.ndarray, usual: str) -> pd.Series:
        """Keep the odd cells for one error about all columns, and return a stand-in."""
        places = np.flatnonzero(text.spread(odd, False))
        found = zip(self.table.rows[places].tolist(), text.codes[places].tolist(), strict=True)
        cells = [(text.name, row, text.values[code]) for row, code in found]
        self.strays.setdefault(usual, []).extend(cells)
        return pd.Series(np.nan, index=self.table.frame.index)

    def _numbers(self, text: Text) -> pd.Series:
        mark = self._mark(text)
        if (odd := ~text.numerals.fits[mark] & ~text.void).any():
            word = "point" if mark == "." else "comma"
            return self._stray(text, odd, f"is read with decimal set to {word}")
        if units := Counter(value_key(unit) for unit in text.units if unit):
            unit = units.most_common(1)[0][0]
            odd = np.array([value_key(each) != unit for each in text.units]) & ~text.void
            shown = text.units[int((~odd & ~text.void).argmax())]
            if odd.any():
                return self._stray(text, odd, f"holds numbers in {shown!r}")
            self._remark(f"Read {{}} as numbers, without the unit {shown!r}.", text.name)
        spelled = "".join(text.numerals.texts)
        if mark == "," and "," in spelled:
            self._remark("Read decimal commas in {}.", text.name)
        if ("," if mark == "." else ".") in spelled:
            self._remark("Read thousands separators in {}.", text.name)
        if text.limits:
            self._remark("In {}, read cells such as <5 or >5 as their limit.", text.name)
        if text.void.any():
            void = listed(np.array(text.values)[text.void])
            self._remark(f"In {{}}, read {void} as missing.", text.name)
        return whole_if_possible(pd.Series(text.spread(text.numerals.values(mark), np.nan)))

    def _mark(self, text: Text) -> str:
        """Take the decimal mark from the settings, else the column, else the other columns."""
        points, commas = text.numerals.proof("."), text.numerals.proof(",")
        if self.decimal or points or commas:
            return self.decimal or ("." if points >= commas else ",")
        ambiguous = text.numerals.ambiguous
        if len(self.marks) == 1 and ambiguous.any():
            return next(iter(self.marks))
        if not ambiguous.any() or (self.table.separator == "," and not self.marks):
            return "."
        first = int(text.spread(ambiguous, False).argmax())
        value = text.values[text.codes[first]]
        if self.table.separator != ";" and "," not in "".join(text.values) and not self.marks:
            return "."
        raise InputError(
            f"Column {text.name!r} has {value!r} in row {self.table.rows[first]}, which could "
            "be a decimal or thousands. Set decimal to point or comma."
        )

    def _categories(self, text: Text, exact: bool) -> pd.Series:
        """Write each value in its commonest spelling."""
        keys = text.values if exact else [value_key(value) for value in text.values]
        usual: dict[str, str] = {}
        for at in np.argsort(-text.counts, kind="stable").tolist():
            usual.setdefault(keys[at], text.values[at])
        if rare := [at for at, key in enumerate(keys) if usual[key] != text.values[at]]:
            example = f"{listed([text.values[rare[0]]])} as {listed([usual[keys[rare[0]]]])}"
            self._remark(f"Merged spellings in {{}}, such as {example}.", text.name)
        if {key.casefold() for key in usual} <= {"true", "false"}:
            truths = np.array([key.casefold() == "true" for key in keys], dtype=object)
            dtype = "boolean" if (text.codes < 0).any() else bool
            return pd.Series(text.spread(truths, None), dtype=dtype)
        codes, categories = pd.factorize(np.array([usual[key] for key in keys], object), sort=True)
        return pd.Series(pd.Categorical.from_codes(text.spread(codes, -1), categories.tolist()))


def whole_if_possible(column: pd.Series) -> pd.Series:
    """Return floats as int64 if all are whole, so that 12.0 and 12 load alike."""
    if column.dtype.kind not in "iuf" or column.hasnans:
        return column
    values = column.to_numpy(dtype=np.float64)
    whole = (np.abs(values) < 2**53).all() and (values == np.rint(values)).all()
    return column.astype("int64") if whole else column


def as_categories(column: pd.Series) -> pd.Series:
    """Return a column as categories, with whole numbers as integers."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column
    codes, values = pd.factorize(column, sort=True)
    categories = whole_if_possible(pd.Series(values.tolist()))
    return pd.Series(pd.Categorical.from_codes(codes, categories), column.index, name=column.name)


def _keep_categories(given: pd.Series, typed: pd.Series) -> pd.Series:
    """Keep a categorical column's own dtype, unless some of its values had to change."""
    same = given.isna().equals(typed.isna()) and given.nunique() == typed.nunique()
    return given if same else as_categories(typed)
