"""Read text whose fields are separated by commas, semicolons, tabs, bars or spaces."""

import csv
import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress, repeat

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.csv

from heartjax.data.formats.layout import find_layout, spread, turned
from heartjax.data.limits import check_shape
from heartjax.data.numerals import is_number
from heartjax.data.table import RawTable, Reading
from heartjax.data.words import counted, listed
from heartjax.errors import InputError
from heartjax.prepare.frames import of_kind, with_columns

_SEPARATORS = {",": "commas", "\t": "tabs", ";": "semicolons", "|": "bars", " ": "spaces"}
_SNIFFED_LINES, _SNIFFED_CHARACTERS, _SNIFFED_CELLS = 60, 500_000, 100
_BLOCK_BYTES, _BYTES_PER_COLUMN = 2**21, 2**13
_MISSING = ["", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null"]
_DECIMAL_POINT = re.compile(r"(?<![\d.])(?:0\.\d+|\d+\.(?:\d\d?|\d{4,}))(?![\d.])")
EMPTY = "The file is empty. Give a table with a header and rows."


@dataclass
class Records:
    """The non-blank rows of a text, with the line that each starts on."""

    texts: list[str]
    lines: np.ndarray
    separator: str

    @classmethod
    def of(cls, text: str, lines: list[str], separator: str) -> "Records":
        """`lines` are those of `text`, which is quicker to search."""
        if separator == " ":
            lines = [_single_spaced(line) for line in lines]
        if '"' in text:
            padded = separator != " " and f"{separator} " in text and ' "' in text
            if padded or any(count % 2 for count in set(map(str.count, lines, repeat('"')))):
                lines = _requoted(lines, separator)
        padding = f'{separator}" \t\xa0'
        kept = list(map(str.lstrip, lines, repeat(padding)))
        if all(kept[:-1]):
            texts = lines if kept[-1] else lines[:-1]
            return cls(texts, np.arange(1, len(texts) + 1), separator)
        return cls(
            list(compress(lines, kept)), np.flatnonzero(list(map(bool, kept))) + 1, separator
        )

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
        self.lines = self.lines[kept]
        return int((~kept).sum())

    def read(self, names: list[str], start: int, stop: int, reading: Reading) -> RawTable:
        """Parse a range of the records, refusing any that has another number of fields."""
        check_shape(stop - start, len(names))
        body = "\n".join([*self.texts[start:stop], ""])
        # Where 1.234 may mean a thousand and more, the spelling has to survive the parser.
        as_text = reading.decimal == "," or (
            self.separator == ";"
            and "." in body
            and not _DECIMAL_POINT.search(body, 0, _SNIFFED_CHARACTERS)
        )
        parse = partial(_parse, body.encode(), names, self.separator)
        del body
        try:
            frame = parse(names if as_text else [])
        except pyarrow.ArrowInvalid:
            frame = None
        if frame is None or len(frame) != stop - start:
            self._mend_widths(len(names), start, stop)
            return self.read(names, start, stop, reading)
        if reading.decimal is None and not as_text and _has_comma_numbers(frame):
            frame = parse(names)
        table = RawTable(frame, self.lines[start:stop], separator=self.separator)
        table.written = parse(names, missing=[""]) if reading.verbatim else None
        return table

    def _mend_widths(self, width: int, start: int, stop: int) -> None:
        """Blank fields past the last column with data may come and go. Other ragged rows raise."""
        used = width
        sample = [self.cells(start + place) for place in spread(stop - start, _SNIFFED_LINES)]
        while used > 1 and not any("".join(row[used - 1 :]).strip() for row in sample):
            used -= 1
        ragged = [place for place in range(start, stop) if len(self.cells(place)) != width]
        if not ragged:
            raise InputError("The rows cannot be split into fields. Close every quote that opens.")
        for place in ragged:
            cells = self.cells(place)
            if len(cells) < used or "".join(cells[used:]).strip():
                raise InputError(
                    f"Row {self.lines[place]} has {counted(len(cells), 'field')}, but the table "
                    f"has {width}: {listed([self.texts[place]])}. Complete or remove that row, "
                    "and quote cells that hold the separator."
                )
            self.texts[place] = _joined([*cells, *[""] * width][:width], self.separator)


def _parse(
    body: bytes, names: list[str], separator: str, texts: list[str], missing: list[str] = _MISSING
) -> pd.DataFrame:
    """Columns of plain numbers come as numbers, unless they are among `texts`."""
    # Each block pays for every column, so a wide table has few.
    block = min(max(_BLOCK_BYTES, _BYTES_PER_COLUMN * len(names), 2 * body.find(b"\n")), 2**30)
    table = pyarrow.csv.read_csv(
        pyarrow.BufferReader(body),
        pyarrow.csv.ReadOptions(column_names=names, block_size=block),
        pyarrow.csv.ParseOptions(delimiter=separator),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(texts, pyarrow.string()),
            null_values=missing,
            true_values=[],
            false_values=[],
            strings_can_be_null=True,
            auto_dict_encode=True,
        ),
    )
    kinds = dict(zip(names, table.schema.types, strict=True))
    if dates := [name for name, kind in kinds.items() if pyarrow.types.is_temporal(kind)]:
        return _parse(body, names, separator, [*texts, *dates], missing)
    frame = table.to_pandas()
    blank = [name for name, kind in kinds.items() if kind == pyarrow.null()]
    return with_columns(frame, dict.fromkeys(blank, np.full(len(frame), np.nan)))


def read_delimited(text: str, reading: Reading) -> RawTable:
    """Read a table from text whose lines end in a line feed."""
    lines = text.split("\n")
    separator = reading.separator or _sniff(lines)
    if not separator.isascii():  # the parser takes one byte
        return read_delimited(text.replace(separator, "\x1f"), replace(reading, separator="\x1f"))
    records = Records.of(text, _without_trailing(lines, separator), separator)
    if not records.texts:
        raise InputError(EMPTY)
    if reading.transpose:
        check_shape(len(records.cells(len(records.texts) // 2)), len(records.texts))
        rows = turned(list(map(records.cells, range(len(records.texts)))))
        records = Records.of("", [_joined(row, separator) for row in rows], separator)
    widest = max(len(records.cells(place)) for place in spread(len(records.texts), 3))
    check_shape(0, widest)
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


def _joined(cells: list[str], separator: str) -> str:
    quoted = ('"' + cell.replace('"', '""') + '"' for cell in cells)
    return separator.join(quoted)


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


def _requoted(lines: list[str], separator: str) -> list[str]:
    """Write each record on the line where it starts, with no space before a quote."""
    reader = csv.reader([*lines, ""], delimiter=separator, skipinitialspace=True)
    requoted, start = [""] * len(lines), 0
    try:
        for cells in reader:
            spanned = lines[start : reader.line_num]
            if cells and reader.line_num > len(lines):
                raise _open_quote(start)
            if len(spanned) > 1:
                if {line.count(separator) + 1 for line in spanned} == {max(len(cells), 3)}:
                    raise _open_quote(start)  # whole rows, swallowed
                cells = _split(" ".join(spanned), separator)
            if cells:
                requoted[start] = _joined(cells, separator)
            start = reader.line_num
    except csv.Error as error:
        raise _open_quote(start) from error
    return requoted


def _open_quote(place: int) -> InputError:
    return InputError(f"A quote in row {place + 1} is not closed. Close it or remove it.")


def _has_comma_numbers(frame: pd.DataFrame) -> bool:
    for place in np.flatnonzero(~of_kind(frame)):
        cells = frame.iloc[:, place]
        cells = cells.cat.categories if cells.dtype == "category" else cells
        likely = cells[cells.str.match(r"[^,a-z]*,\d", na=False)].unique()
        if any(is_number(cell.strip(), ",") for cell in likely):
            return True
    return False
