"""Read Weka's ARFF: a list of attributes, then comma-separated rows."""

import re
from dataclasses import replace

from heartjax.data.delimited import Records
from heartjax.data.layout import NO_ROWS
from heartjax.data.table import RawTable, Reading
from heartjax.errors import InputError
from heartjax.prepare.frames import unique_names

_START = re.compile(r"(?:[ \t]*(?:%.*)?\n)*+[ \t]*@relation\b", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""@attribute\s+(?:'(.*?)'|"(.*?)"|([^\s{]+))\s*(\S.*)""", re.IGNORECASE)
_DOUBLE_QUOTED = re.compile(r'(?:^|,)\s*"')


def is_arff(text: str) -> bool:
    """Tell whether the first line that is no comment declares a relation."""
    return _START.match(text) is not None


def read_arff(text: str, reading: Reading) -> RawTable:
    """Read the rows with pandas, since SciPy's reader refuses strings and accents."""
    lines = ["" if line.lstrip().startswith("%") else line.strip() for line in text.split("\n")]
    start = next((at + 1 for at, line in enumerate(lines) if line.lower() == "@data"), len(lines))
    attributes = [match for line in lines[:start] if (match := _ATTRIBUTE.match(line))]
    body = lines[start:]
    if not attributes or not any(body):
        raise InputError(NO_ROWS)
    relational = any(match[4].lower().startswith("relational") for match in attributes)
    if relational or any(line.startswith("{") for line in body):
        raise InputError("Sparse and relational ARFF files are not supported. Save it as CSV.")

    quote = '"' if any('"' in line and _DOUBLE_QUOTED.search(line) for line in body) else "'"
    separator = "," if any("," in line for line in body) else " "
    body = [line.replace(f"\\{quote}", quote * 2) for line in body]
    records = Records.of([""] * start + body, separator, quote)
    names = unique_names(match[1] or match[2] or match[3] or "" for match in attributes)
    table = records.read(names, 0, len(records.texts), replace(reading, decimal="."))
    table.nominal = frozenset(
        name for name, match in zip(names, attributes, strict=True) if match[4].startswith("{")
    )
    return table
