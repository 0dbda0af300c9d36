"""Find the table among a file's rows: below titles and units, above totals and footnotes."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from heartjax.data.limits import check_shape
from heartjax.data.numerals import Numerals, is_number
from heartjax.data.table import Reading
from heartjax.data.words import MISSING, MISSING_NUMBER, counted, listed, name_key, tidy
from heartjax.errors import InputError
from heartjax.prepare.frames import unique_names

_SAMPLED_ROWS, _SAMPLED_CELLS, _FEWEST_SAMPLED = 200, 20_000, 5
_MOST_ABOVE, _EARLY_ROWS = 1_000, 10
_TOTAL = re.compile(r"(grand |sub)?(total|sum|mean|average|median|std|sd|count)s?( \(.*\))?:?")
_NO_VALUE = MISSING | MISSING_NUMBER
NO_ROWS = "The file has a header but no rows of data. Give a table with rows below the header."

Row = list[str]


@dataclass
class Layout:
    """The columns' names, the header's position, and the range of rows that hold data."""

    names: list[str]
    unnamed: frozenset[str]
    header: int | None
    start: int
    stop: int
    notes: list[str]


def find_layout(cells: Callable[[int], Row], rows: np.ndarray, reading: Reading) -> Layout:
    """Tell the header and the data from what surrounds them.

    Args:
        cells: Gives the text of each cell in the row at a position. No row is blank.
        rows: The number in the file of the row at each position.
    """
    grid, header = _Grid(cells, rows), reading.header
    top, start = grid.find_top(header, reading.target)
    stop = len(rows)
    while stop > start and grid.is_footer(stop - 1):
        stop -= 1
    if start >= stop:
        raise InputError(NO_ROWS)

    given = [""] * grid.width if top is None else grid.names(top)
    filled = [name or f"x{place}" for place, name in enumerate(given)]
    names = unique_names(filled)
    above = start if top is None else top
    notes = [
        f"Skipped {counted(len(part), 'row')} {where}, from row {rows[part[0]]}: "
        f"{listed([' '.join(filter(None, grid.row(part[0])))])}."
        for part, where in (
            (range(above), "above the table"),
            (range(above + 1, start), "below the header"),
            (range(stop, len(rows)), "below the table"),
        )
        if part
    ]
    if top is None:
        notes.append(f"The file has no header: its columns are named x0 to {names[-1]}.")
        return Layout(names, frozenset(), None, start, stop, notes)
    if header is None and grid.tally(top)[0]:
        notes.append(f"Row {rows[top]} is read as the header, although it holds numbers.")
    if renamed := [new for old, new in zip(filled, names, strict=True) if old != new]:
        notes.append(f"Numbered the repeated column names: {listed(renamed)}.")
    unnamed = frozenset(new for old, new in zip(given, names, strict=True) if not old)
    return Layout(names, unnamed, top, start, stop, notes)


def turned(rows: list[list[Any]]) -> list[list[Any]]:
    """Swap rows and columns, without the titles above the table and the footnotes below."""
    filled = [sum(cell != "" for cell in row) for row in rows]
    wide = np.flatnonzero(np.array(filled) > min(2, max(filled) - 1))
    rows = rows[wide[0] : wide[-1] + 1]
    check_shape(width := len(rows[-1]), len(rows))
    if len(rows[0]) == width - 1:  # R gives the row names no field
        rows[0] = ["", *rows[0]]
    if ragged := [row for row in rows if len(row) != width]:
        raise InputError(
            f"The row that starts with {listed(ragged[0][:1])} has {len(ragged[0]):,} fields, and "
            f"the last has {width:,}. To transpose a table, complete its rows."
        )
    return list(map(list, zip(*rows, strict=True)))


def spread(count: int, most: int) -> list[int]:
    """Return up to `most` positions, evenly spaced from the first to the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()


def _filled(row: Row) -> int:
    return len(row) - row.count("")


class _Grid:
    """A file's rows, judged against what a sample of them holds in each column."""

    def __init__(self, cells: Callable[[int], Row], rows: np.ndarray):
        self.cells, self.rows = cells, rows
        self.seen: dict[int, Row] = {}
        affordable = _SAMPLED_CELLS // len(self.row(len(rows) // 2))
        places = spread(len(rows), min(_SAMPLED_ROWS, max(affordable, _FEWEST_SAMPLED)))
        sample = [self.row(place) for place in places]
        # Weighing rows by their cells keeps many short titles from outvoting a small table.
        weights: Counter[int] = Counter()
        for row in sample:
            weights[len(row)] += 0 if row[0].startswith("#") else _filled(row) + 1
        self.width = max(weights, key=lambda width: (weights[width], width))
        self.fullest = max(_filled(row) for row in sample if len(row) == self.width)
        self.sampled = {
            place: row
            for place, row in zip(places, sample, strict=True)
            if len(row) == self.width and (2 * _filled(row) > self.fullest or _has_numbers(row))
        }
        self.columns = list(zip(*self.sampled.values(), strict=True))
        self.numeric = [_mostly_numbers(column) for column in self.columns]

    def row(self, place: int) -> Row:
        if place not in self.seen:
            self.seen[place] = [cell.strip() for cell in self.cells(place)]
        return self.seen[place]

    def tally(self, place: int) -> tuple[int, int, int, int]:
        """Count a row's numbers and words in numeric columns, and its usual and novel others."""
        counts = [0, 0, 0, 0]
        for cell, column, numeric in zip(self.row(place), self.columns, self.numeric, strict=False):
            if cell.casefold() in _NO_VALUE:
                continue
            if numeric:
                counts[0 if is_number(cell) else 1] += 1
            elif column.count(cell) > (place in self.sampled):
                counts[2] += 1
            elif 2 * len(set(column)) <= len(column):
                counts[3] += 1
        return counts[0], counts[1], counts[2], counts[3]

    def find_top(self, header: bool | int | None, target: object) -> tuple[int | None, int]:
        """Return the positions of the header, if any, and of the first row of data."""
        if header is None and target is not None:
            header = self._row_naming(str(target))
        if not isinstance(header, bool | None):
            if header not in self.rows:
                raise InputError(
                    f"Row {header} is blank or past the end. Set header to the number of the "
                    "row that holds the column names, counting from 1."
                )
            top = int(np.searchsorted(self.rows, header))
            return top, self._below_units(top)

        places = range(min(len(self.rows), _MOST_ABOVE))
        first = next((place for place in places if self._is_data(place)), None)
        if first is None or not any(self.numeric):
            first = next((place for place in places if self._is_wide(place)), 0)
            _, _, usual, novel = self.tally(first)
            named = usual <= novel if header is None else header
            return (first, first + 1) if named else (None, first)
        above = [place for place in range(first) if self._is_wide(place)]
        if header is False:
            return None, self._data_start(min([first, *above]))
        if candidates := [place for place in above if not self._is_sparse_data(place)]:
            top = max(candidates, key=self._header_rank)
            return top, self._below_units(top)
        if self._numbers_the_columns(first):
            return first + 1, self._below_units(first + 1)
        named = header or self._has_numbers_as_names(first)
        return (first, first + 1) if named else (None, self._data_start(first))

    def names(self, top: int) -> Row:
        """Return a name, which may be blank, for each field of the data rows."""
        names = [tidy(cell) for cell in self.row(top)]
        if names[0] == "#" and len(names) > self.width:  # numpy.savetxt writes it as a comment
            del names[0]
        if top and self.rows[top] - self.rows[top - 1] == 1:
            over = self.row(top - 1)
            if len(over) == len(names) and _filled(over) > 2:  # cells merged across two rows
                names = [name or tidy(upper) for name, upper in zip(names, over, strict=True)]
        while len(names) > self.width and not names[-1]:
            names.pop()
        if len(names) < self.width and not any(map(any, self.columns[len(names) :])):
            return names + [""] * (self.width - len(names))
        if len(names) == self.width - 1 and self._starts_with_row_names():
            return ["", *names]
        if len(names) != self.width and top + 1 < len(self.rows):
            raise InputError(
                f"The header in row {self.rows[top]} has {counted(len(names), 'field')}, but the "
                f"rows have {self.width}. Give each column one name, and quote cells that hold "
                "the separator, or set header or separator."
            )
        return names

    def is_footer(self, place: int) -> bool:
        row = self.row(place)
        at, first = next(((at, cell) for at, cell in enumerate(row) if cell), (0, ""))
        if at >= len(self.columns) or is_number(first) or first.casefold() in _NO_VALUE:
            return False
        if not self.numeric[at] and self.columns[at].count(first) > (place in self.sampled):
            return False
        if _TOTAL.fullmatch(first.casefold()) and any(self.numeric):
            return True
        if self.width == 1 or (self.tally(place)[0] and (_filled(row) > 2 or self._is_wide(place))):
            return False
        if len(row) != self.width:
            return not self._is_wide(place) or any(self.numeric)
        apart = place > 0 and self.rows[place] - self.rows[place - 1] > 1
        prose = apart or self.numeric[at] or " " in first or ":" in first
        return prose and not self._is_wide(place)

    def _row_naming(self, label: str) -> int | None:
        """Return the number of the one early row that holds the label's name among other names."""
        key, found = name_key(label), []
        count = len(self.rows)
        for place in sorted({*range(min(count, _EARLY_ROWS)), count - 1}):
            row = self.row(place)
            if key in map(name_key, filter(None, row)) and self._is_wide(place):
                found.append(place)
        if len(found) != 1 or is_number(label):
            return None
        first, *rest = self.row(found[0])
        if 2 * len(set(rest)) > len(rest) and self.tally(found[0])[1] > self.tally(found[0])[0]:
            return int(self.rows[found[0]])
        if found[0] and name_key(first) == key:
            raise InputError(
                f"{label!r} names row {self.rows[found[0]]}, and no column. If each sample is a "
                "column, set transpose to true."
            )
        return None

    def _numbers_the_columns(self, place: int) -> bool:
        """Whether a row counts 1, 2, 3 above a row of names."""
        if place + 1 == len(self.rows) or not _counts_up(self._numbers(place)):
            return False
        numbers, words, usual, _ = self.tally(place + 1)
        return words > numbers + usual and not self.tally(place)[1]

    def _is_wide(self, place: int) -> bool:
        return 2 * _filled(self.row(place)) > self.fullest

    def _is_data(self, place: int) -> bool:
        numbers, words, _, _ = self.tally(place)
        return numbers > words and self._is_wide(place) and not self._is_metadata(place)

    def _is_metadata(self, place: int) -> bool:
        row = self.row(place)
        return row[0].startswith("#") or row[0].endswith(":") or len(row) < min(self.width, 3)

    def _is_sparse_data(self, place: int) -> bool:
        numbers, words, usual, novel = self.tally(place)
        return len(self.row(place)) > 1 and numbers + usual > novel and not words

    def _data_start(self, place: int) -> int:
        while place and self._is_sparse_data(place - 1):
            place -= 1
        return place

    def _header_rank(self, place: int) -> tuple[bool, int, int, int]:
        """Prefer distinct names to units and group names, then the first row after a gap."""
        words = self.tally(place)[1]
        gaps_above = int(self.rows[place]) - place
        return words > 0, len(set(self.row(place)[: self.width]) - {""}), words, gaps_above

    def _below_units(self, top: int) -> int:
        start = top + 1
        while start < len(self.rows):
            numbers, words, usual, _ = self.tally(start)
            if numbers or usual or not words:
                break
            start += 1
        return start

    def _has_numbers_as_names(self, place: int) -> bool:
        """Tell a header such as 0,1,2 or 400,405,410,class from a row of data."""
        _, words, usual, novel = self.tally(place)
        if usual or place + 1 == len(self.rows):
            return False
        if novel > 2:  # words that no other row has in those columns
            return True
        values, following = self._numbers(place), self._numbers(place + 1)
        striking = _counts_up(values) or words or novel or len(values) >= 8
        # Such a header has words only at its ends, for an identifier and the label.
        inner = all(map(is_number, filter(None, self.row(place)[1:-1])))
        if striking and inner and _is_ordered(values) and (words or not _is_ordered(following)):
            return True
        if words or (novel and self.row(place)[-1].casefold() in ("class", "label", "target")):
            raise InputError(
                f"Row {self.rows[place]} mixes names and numbers, so it could be the header or "
                "data. Set header to true or false."
            )
        return False

    def _numbers(self, place: int) -> np.ndarray:
        values = Numerals.of(self.row(place)).values(".")
        return values[~np.isnan(values)]

    def _starts_with_row_names(self) -> bool:
        """Recognise R's tables, whose header has no field for the row names."""
        cells = self.columns[0]
        if not self.numeric[0]:
            return len(set(cells)) == len(cells)
        return all(map(str.isdecimal, cells)) and all(int(a) < int(b) for a, b in pairwise(cells))


def _has_numbers(row: Row) -> bool:
    return 2 * sum(map(is_number, row)) > _filled(row)


def _mostly_numbers(column: tuple[str, ...]) -> bool:
    known = [cell for cell in column if cell.casefold() not in _NO_VALUE]
    return bool(known) and 2 * sum(map(is_number, known)) >= len(known)


def _counts_up(values: np.ndarray) -> bool:
    return len(values) > 2 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def _is_ordered(values: np.ndarray) -> bool:
    steps = np.diff(values)
    return bool((steps > 0).all() or (steps < 0).all())
