"""Read Weka's ARFF and its KEEL dialect. No library has sparse rows, weights, dates and KEEL."""

import re
from collections.abc import Iterator
from itertools import batched

import numpy as np
import pandas as pd

from heartjax.data.formats.layout import NO_ROWS
from heartjax.data.limits import check_shape
from heartjax.data.numerals import is_number
from heartjax.data.table import RawTable, stray_cells
from heartjax.data.words import MISSING, counted, listed
from heartjax.errors import InputError
from heartjax.prepare.frames import unique_names

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_START = re.compile(r"(?:[ \t]*(?:%.*)?\n)*+[ \t]*@(?:relation|attribute)\b", re.IGNORECASE)
_DECLARATION = re.compile(rf"@(\w+)\s*({_QUOTED}|[^\s{{]*)\s*(.*)")
_WORDS = re.compile(rf"{_QUOTED}|%.*|[{{}}]|[^\s,{{}}%]+")
_PHRASES = re.compile(rf"{_QUOTED}|%.*|[{{}}]|[^\s,{{}}%](?:[^,{{}}%]*[^\s,{{}}%])?")
_SYNTAX = re.compile(r"""['"%{]""")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_ABSENT = "\0"  # stands for an entry that a sparse row leaves out
_CELLS_AT_ONCE = 500_000


class _Attribute:
    """Turns the cells of one column into numbers: its values, or the codes of its texts."""

    def __init__(self, name: str, declared: str):
        nominal = declared.startswith("{")
        self.name, self.kind = name, "nominal" if nominal else re.split(r"\W", declared.lower())[0]
        self.numeric = self.kind in ("numeric", "real", "integer")
        if not self.numeric and self.kind not in ("nominal", "string", "date"):
            raise InputError(
                f"Attribute {name!r} has the type {listed([declared])}. Give numeric, nominal, "
                "string and date attributes."
            )
        levels = dict.fromkeys(map(_unquoted, _tokens(declared)[1:-1] if nominal else ()))
        self.codes = {level: code for code, level in enumerate(levels)}

    def number(self, token: str) -> float:
        """Infinity marks a cell that the declaration does not allow."""
        if token == _ABSENT:
            return 0 if self.numeric or self.kind == "nominal" else np.nan
        if (token := token.strip()) in ("?", "") and token not in self.codes:
            return np.nan
        text = _unquoted(token)
        if self.numeric:
            try:
                return float(text)
            except ValueError:
                return np.nan if text.casefold() in MISSING else np.inf
        if self.kind == "nominal":
            return self.codes.get(text, np.nan if text in ("?", "<null>") else np.inf)
        return self.codes.setdefault(text, len(self.codes))

    def column(self, numbers: np.ndarray) -> np.ndarray | pd.Categorical:
        if self.numeric:
            return numbers
        levels = pd.Index(list(self.codes), dtype=object)
        if all(is_number(level, ".") for level in levels):
            values = pd.to_numeric(levels, errors="coerce")
            levels = values if values.is_unique and not values.hasnans else levels
        codes = np.nan_to_num(numbers, nan=-1).astype(np.intp)
        used = pd.Categorical.from_codes(codes, levels.tolist()).remove_unused_categories()
        return used.reorder_categories(used.categories.sort_values())


def is_arff(text: str) -> bool:
    return _START.match(text) is not None


def read_arff(text: str) -> RawTable:
    """Read the attributes by their declared types, which nothing guesses again."""
    numbered = enumerate(map(str.strip, text.split("\n")), 1)
    lines = ((row, line) for row, line in numbered if line and not line.startswith("%"))
    attributes, inputs, outputs = _declarations(lines)
    if not (body := list(lines)) or not attributes:
        raise InputError(NO_ROWS)
    check_shape(len(body), width := len(attributes))

    blocks, strays, weighted = [], [], False
    for block in batched(body, max(100, _CELLS_AT_ONCE // width), strict=False):
        rows, weights = zip(*(_cells(row, line, width) for row, line in block), strict=True)
        weighted |= any(weights)
        cells, numbers = np.array(rows, dtype=object), np.empty((len(rows), width))
        for place, attribute in enumerate(attributes):
            codes, tokens = pd.factorize(cells[:, place])
            numbers[:, place] = np.array(list(map(attribute.number, tokens)))[codes]
        odd = np.argwhere(np.isinf(numbers))
        strays += [(attributes[at].name, block[row][0], cells[row, at].strip()) for row, at in odd]
        blocks.append(numbers)
    if strays:
        where = stray_cells(strays, "is declared otherwise")
        raise InputError(f"{where} Correct each cell or its @attribute line, or write ? for it.")

    names = unique_names(each.name for each in attributes)
    columns = map(_Attribute.column, attributes, np.concatenate(blocks).T)
    frame = pd.DataFrame(dict(zip(names, columns, strict=True)))
    table = RawTable(frame, np.array([row for row, _ in body]), typed=True)
    table.dates = {name for name, at in zip(names, attributes, strict=True) if at.kind == "date"}
    table.outputs = table.columns("@outputs", outputs)
    used = table.columns("@inputs", inputs) or [n for n in names if n not in table.outputs]
    table.unused = dict.fromkeys(sorted(set(names) - set(used)), "not among the file's @inputs")
    if weighted:
        table.notes.append("Each row counts once: the models take no instance weights.")
    return table


def _declarations(
    lines: Iterator[tuple[int, str]],
) -> tuple[list[_Attribute], list[str], list[str]]:
    """Read up to `@data`. Return the attributes, and KEEL's names of inputs and outputs."""
    attributes, roles = [], dict[str, list[str]](input=[], output=[])
    for row, line in lines:
        if not (match := _DECLARATION.match(line)):
            raise InputError(f"Row {row} stands above @data, but declares nothing. Remove it.")
        if (word := match[1].lower().removesuffix("s")) == "data":
            break
        if word == "attribute":
            attributes.append(_Attribute(_unquoted(match[2]), match[3]))
        elif word in roles:
            roles[word] += map(_unquoted, _tokens(line[match.start(2) :]))
    return attributes, roles["input"], roles["output"]


def _cells(row: int, line: str, width: int) -> tuple[list[str], bool]:
    """Return a row's cells, and whether it has a weight other than 1."""
    if not _SYNTAX.search(line) and len(cells := line.split(",")) == width:
        return cells, False
    cells, weighted = _tokens(line, sparse := line.startswith("{")), False
    if len(cells) > 3 and (cells[-3], cells[-1]) == ("{", "}"):
        cells, weighted = cells[:-3], cells[-2] not in ("1", "1.0")
    if sparse:
        places, values, cells = cells[1:-1:2], cells[2:-1:2], [_ABSENT] * width
        inside = all(place.isdecimal() and int(place) < width for place in places)
        if len(places) != len(values) or not inside or "}" not in line:
            raise InputError(
                f"Row {row} is no sparse row of {width} attributes: {listed([line])}. Write it "
                "as {index value, ...}, counting from 0."
            )
        for place, value in zip(places, values, strict=True):
            cells[int(place)] = value
    if len(cells) != width:
        raise InputError(
            f"Row {row} has {counted(len(cells), 'field')}, but the table has {width}: "
            f"{listed([line])}. Complete or remove that row, with ? for a missing cell."
        )
    return cells, weighted


def _tokens(line: str, sparse: bool = False) -> list[str]:
    """Spaces part the values too, except in a dense list that has commas."""
    tokens = _WORDS.findall(line)
    if not sparse and "," in _WORDS.sub("", line):
        tokens = _PHRASES.findall(line)
    return [token for token in tokens if not token.startswith("%")]


def _unquoted(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return token
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), token[1:-1])
