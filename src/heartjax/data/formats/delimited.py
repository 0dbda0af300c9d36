"""Read text whose fields are separated by commas, semicolons, tabs, bars or spaces."""

import csv
import io
import re
import warnings
from collections import Counter
from dataclasses import dataclass
from itertools import compress, pairwise, repeat

import numpy as np
import pandas as pd

from heartjax.data.formats.layout import find_layout, spread, turned
from heartjax.data.limits import check_shape
from heartjax.data.numerals import is_number
from heartjax.data.table import RawTable, Reading
from heartjax.data.words import counted, listed
from heartjax.errors import InputError
from heartjax.prepare.frames import of_kind

_SEPARATORS = {",": "commas", "\t": "tabs", ";": "semicolons", "|": "bars", " ": "spaces"}
_SNIFFED_LINES, _SNIFFED_CHARACTERS, _SNIFFED_CELLS = 60, 500_000, 100
_WIDE = 500  # columns, past which parsing in chunks is the slower way
_FIRST_ROWS = 1_000
_COMMON_MISSING = ["", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null"]
_DECIMAL_POINT = re.compile(r"(?<![\d.])(?:0\.\d+|\d+\.(?:\d\d?|\d{4,}))(?![\d.])")
EMPTY = "The file is empty. Give a table with a header and rows."


@dataclass
class Records:
    """The non-blank rows of a text, with the line each starts on and its number of fields."""

    texts: list[str]
    lines: np.ndarray
    widths: np.ndarray
    separator: str

    @classmethod
    def of(cls, lines: list[str], separator: str) -> "Records":
        if separator == " ":
            lines = [_single_spaced(line) for line in lines]
        widths = np.fromiter(map(str.count, lines, repeat(separator)), np.intp, len(lines)) + 1
        quoted = [place for place, line in enumerate(lines) if '"' in line]
        padding = f'{separator}" \t\xa0'
        kept = np.fromiter(map(bool, map(str.strip, lines, repeat(padding))), bool, len(lines))
        if quoted:
            lines = list(lines)
            _join_quoted(lines, quoted, widths, kept, separator)
        texts = list(compress(lines, kept.tolist()))
        return cls(texts, np.flatnonzero(kept) + 1, widths[kept], separator)

    def cells(self, place: int) -> list[str]:
        return _split(self.texts[place], self.separator)

    def remove_repeats(self, header: int, start: int, stop: int) -> int:
        """Remove the header's repeats from a range, as joined files have, and count them."""
        name = self.texts[header]
        if self.texts.count(name) == 1:
            return 0
        kept = np.array([text != name for text in self.texts])
        kept[: start + 1] = kept[stop:] = True
        self.texts = list(compress(self.texts, kept))
        self.lines, self.widths = self.lines[kept], self.widths[kept]
        return int((~kept).sum())

    def read(self, names: list[str], start: int, stop: int, reading: Reading) -> RawTable:
        """Parse a range of the records, refusing any that has another number of fields."""
        width, decimal = len(names), reading.decimal
        check_shape(stop - start, width)
        self._check_widths(width, start, stop)
        body = "\n".join(self.texts[start:stop])
        # Where 1.234 may mean a thousand and more, the spelling has to survive the parser.
        as_text = decimal == "," or (
            self.separator == ";"
            and "." in body
            and not _DECIMAL_POINT.search(body, 0, _SNIFFED_CHARACTERS)
        )
        encoded = body.encode()
        del body
        frame = self._parse(encoded, width, start, as_text)
        if decimal is None and not as_text and _has_comma_numbers(frame):
            frame = self._parse(encoded, width, start, as_text=True)
        frame.columns = pd.Index(names)
        table = RawTable(frame, self.lines[start:stop], separator=self.separator)
        if reading.verbatim:
            written = self._parse(encoded, width, start, as_text=True, missing=[""])
            table.written = written.set_axis(names, axis=1)
        return table

    def _check_widths(self, width: int, start: int, stop: int) -> None:
        ragged = (np.flatnonzero(self.widths[start:stop] != width) + start).tolist()
        if not ragged:
            return
        # Blank fields past the last column with data may come and go.
        used = width
        sample = [self.cells(start + place) for place in spread(stop - start, _SNIFFED_LINES)]
        while used > 1 and not any("".join(row[used - 1 :]).strip() for row in sample):
            used -= 1
        for place in ragged:
            cells = self.cells(place)
            if len(cells) < used or "".join(cells[used:]).strip():
                raise InputError(
                    f"Row {self.lines[place]} has {counted(len(cells), 'field')}, but the table "
                    f"has {width}: {listed([self.texts[place]])}. Complete or remove that row, "
                    "and quote cells that hold the separator."
                )
            text = self.texts[place] + self.separator * (width - len(cells))
            self.texts[place] = text.rsplit(self.separator, max(0, len(cells) - width))[0]

    def _parse(
        self,
        body: bytes,
        width: int,
        start: int,
        as_text: bool,
        missing: list[str] = _COMMON_MISSING,
    ) -> pd.DataFrame:
        def parse(
            in_chunks: bool, dtype: dict[int, str] | None = None, rows: int | None = None
        ) -> pd.DataFrame:
            return pd.read_csv(
                io.BytesIO(body),
                nrows=rows,
                sep=self.separator,
                header=None,
                dtype=object if as_text else dtype,
                na_values=missing,
                keep_default_na=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                low_memory=in_chunks,
            )

        try:
            if width > _WIDE:
                return parse(in_chunks=False).copy()  # the copy has one block for each dtype
            with warnings.catch_warnings(action="error", category=pd.errors.DtypeWarning):
                return parse(in_chunks=True, dtype=_word_columns(parse(False, rows=_FIRST_ROWS)))
        except pd.errors.DtypeWarning:  # the chunks disagree on a column's type
            return parse(in_chunks=False)
        except pd.errors.ParserError as error:
            raise InputError(
                f"The rows from row {self.lines[start]} on cannot be split into {width} fields "
                f"({str(error).strip()}). Close every quote that is opened."
            ) from error


def read_delimited(text: str, reading: Reading) -> RawTable:
    """Read a table from text whose lines end in a line feed."""
    lines = text.split("\n")
    separator = reading.separator or _sniff(lines)
    records = Records.of(_without_trailing(lines, separator), separator)
    if not records.texts:
        raise InputError(EMPTY)
    if reading.transpose:
        check_shape(int(records.widths.max()), len(records.texts))
        rows, turned_text = list(map(records.cells, range(len(records.texts)))), io.StringIO()
        csv.writer(turned_text, delimiter=separator, lineterminator="\n").writerows(turned(rows))
        records = Records.of(turned_text.getvalue().split("\n"), separator)
    check_shape(0, int(records.widths.max()))
    layout = find_layout(records.cells, records.lines, reading)
    if layout.header is not None and not all(map(is_number, layout.names)):
        repeats = records.remove_repeats(layout.header, layout.start, layout.stop)
        if repeats:
            layout.stop -= repeats
            layout.notes.append(f"Skipped {counted(repeats, 'repeat')} of the header.")
    table = records.read(layout.names, layout.start, layout.stop, reading)
    table.unnamed, table.notes = layout.unnamed, layout.notes
    table.headerless = layout.header is None
    if reading.separator is None and separator != ",":
        table.notes.insert(0, f"Fields are separated by {_SEPARATORS[separator]}.")
    return table


def _without_trailing(lines: list[str], separator: str) -> list[str]:
    """A spreadsheet that took whole rows for cells ends each with separators of its own."""
    sample = list(filter(None, (lines[place] for place in spread(len(lines), _SNIFFED_LINES))))
    for other in {";", ","} - {separator}:
        if 2 * sum(line.endswith(other) for line in sample) > len(sample):
            lines = [line.rstrip(other) for line in lines]
            for row, line in enumerate(lines, 1):
                last = line.rpartition(separator)[2]
                if other in last and separator in line and '"' not in last and not is_number(last):
                    raise InputError(
                        f"Rows end in {_SEPARATORS[other]}, and row {row} has text among them: "
                        f"{listed([last])}. Remove that text."
                    )
    return lines


def _split(text: str, separator: str) -> list[str]:
    if '"' not in text:
        return text.split(separator)
    try:
        return next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    except csv.Error:  # one enormous field, under a separator that is only being tried
        return [text]


def _single_spaced(line: str) -> str:
    return " ".join(filter(None, line.replace("\t", " ").split(" ")))


def _sniff(lines: list[str]) -> str:
    """Choose the separator that splits the lines evenly, and into the most numbers."""
    lines = list(filter(str.strip, lines)) or [""]
    affordable = max(5, _SNIFFED_CHARACTERS // (len(lines[len(lines) // 2]) + 1))
    sample = [lines[place] for place in spread(len(lines), min(_SNIFFED_LINES, affordable))]
    sample = [line for line in sample if not line.startswith("#")] or sample
    evenness, numbers = {}, {}
    for separator in _SEPARATORS:
        texts = map(_single_spaced, sample) if separator == " " else sample
        rows = [_split(text, separator) for text in texts if separator in text]
        if widths := Counter(len(row) for row in rows if len(row) > 1):
            evenness[separator] = max(widths.values())
            cells = (cell.strip() for row in rows for cell in row[:_SNIFFED_CELLS])
            numbers[separator] = sum(map(is_number, cells))
    if not evenness or 2 * max(evenness.values()) < min(len(sample), 4):
        return ","
    if len(evenness) > 1 and numbers.get(" ") == 0:
        del evenness[" "]  # spaces within words
    best = max(evenness.values())
    plausible = [separator for separator, even in evenness.items() if 2 * even >= best]
    return max(plausible, key=lambda separator: (numbers[separator], evenness[separator]))


def _join_quoted(
    lines: list[str], quoted: list[int], widths: np.ndarray, kept: np.ndarray, separator: str
) -> None:
    """Recount the fields where quotes may hide separators, and join cells that span lines."""
    first, last = quoted[0], quoted[-1]
    source = [*lines[first : last + 1], ""]
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True)
    ends, counts = [first], []
    try:
        for cells in reader:
            ends.append(first + reader.line_num)
            counts.append(len(cells))
    except csv.Error as error:
        raise _open_quote(ends[-1]) from error
    if counts.pop():  # the blank line after the last quote was swallowed by a cell
        raise _open_quote(ends[-2])
    ends.pop()
    if len(counts) < len(source) - 1:
        for (start, stop), count in zip(pairwise(ends), counts, strict=True):
            if stop - start > 1:
                if count > 2 and (widths[start:stop] == count).all():  # whole rows, swallowed
                    raise _open_quote(start)
                lines[start], kept[start + 1 : stop] = " ".join(lines[start:stop]), False
    widths[ends[:-1]] = counts


def _open_quote(place: int) -> InputError:
    return InputError(f"A quote in row {place + 1} is not closed. Close it or remove it.")


def _word_columns(first_rows: pd.DataFrame) -> dict[int, str]:
    """Ask for categories where words repeat, which spares making a string for every cell."""
    texts = first_rows.loc[:, ~of_kind(first_rows)]
    return {
        place: "category" for place, cells in texts.items() if 10 * cells.nunique() < len(cells)
    }


def _has_comma_numbers(frame: pd.DataFrame) -> bool:
    return any(
        isinstance(cell, str) and "," in cell and is_number(cell.strip(), ",")
        for place in np.flatnonzero(~of_kind(frame))
        for cell in frame.iloc[:, place].unique().tolist()
    )
