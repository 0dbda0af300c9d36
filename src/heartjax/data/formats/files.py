"""Unpack a file, and tell its format by its content, whatever its extension."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable
from pathlib import Path

import charset_normalizer
import pandas as pd
import pyarrow.parquet

from heartjax.data import limits
from heartjax.data.formats.arff import is_arff, read_arff
from heartjax.data.formats.delimited import EMPTY, read_delimited
from heartjax.data.formats.matrices import is_libsvm, read_libsvm, read_matlab
from heartjax.data.formats.spreadsheets import read_workbook
from heartjax.data.formats.statistical import read_statistical
from heartjax.data.table import RawTable, Reading
from heartjax.errors import InputError
from heartjax.prepare.frames import plain_frame

_PACKED = {rb"\x1f\x8b": gzip, rb"BZh\d1AY": bz2, rb"\xfd7zXZ": lzma}
_WORKBOOK = rb"PK\x03\x04|\xd0\xcf\x11\xe0"
_STATISTICAL = {
    rb"\$FL[23]": ("SPSS", "sav"),
    rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01": ("Stata", "dta"),
    rb"HEADER RECORD\*{7}LIB": ("SAS", "xport"),
    rb"\x00{12}\xc2\xea\x81\x60": ("SAS", "sas7bdat"),
}
_UNREAD = {
    rb"MATLAB 7\.3": "a MATLAB 7.3 file, which MATLAB can save again with -v7",
    rb"\x89HDF": "an HDF5 file",
    rb"RD[XAB]\d\n|X\n\x00\x00\x00": "an R data file",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb"\x93NUMPY": "a NumPy array",
    rb"ARROW1|FEA1": "a Feather file",
    rb"SQLite format": "an SQLite database",
    rb"%PDF": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\x00|(?s:.{128})DICM": "an image",
    rb"7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd|(?s:.{257})ustar": "an archive, to be unpacked first",
    rb'(\xef\xbb\xbf)?\s*(\{["\r\n]|\[[{\r\n]|<\?xml|(?i:<!doc))': "JSON, XML or a web page",
}
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_INSPECTED_CHARACTERS, _CHUNK_BYTES = 4096, 2**25


def read_file(path: Path, reading: Reading) -> RawTable:
    with path.open("rb") as file:
        start = file.peek(10)
        if start.startswith(b"PAR1"):
            return _by_library("Parquet", _read_parquet, path).turned(reading)
        limits.check_bytes(path.stat().st_size)
        packer = next((each for sign, each in _PACKED.items() if re.match(sign, start)), None)
        try:
            raw = _read_within_limit(packer.open(file) if packer else file)
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            if not packer:
                raise
            raise InputError(
                f"{str(path)!r} is a damaged {packer.__name__} file ({error}). Get it again."
            ) from error
    if re.match(_WORKBOOK, raw):
        return read_workbook(raw, reading)
    if reading.sheet is not None:
        raise InputError(f"{path.name!r} is not a workbook, so it has no sheets. Unset sheet.")
    for sign, name in _UNREAD.items():
        if re.match(sign, raw):
            raise InputError(f"The file is {name}. Give the table as CSV, Excel or Parquet.")
    for sign, (name, kind) in _STATISTICAL.items():
        if re.match(sign, raw):
            return _by_library(name, read_statistical, kind, raw, reading, path).turned(reading)
    if re.match(rb"(?s)MATLAB .{117}(\x00\x01IM|\x01\x00MI)", raw):
        return _by_library("MATLAB", read_matlab, raw, reading)

    text = _decode(raw, reading.encoding)
    del raw
    limits.check_shape(text.count("\n") - 1, 0)
    if is_arff(text):
        return read_arff(text).turned(reading)
    if is_libsvm(text):
        return _by_library("LIBSVM", read_libsvm, text).turned(reading)
    return read_delimited(text, reading)


def _by_library(name: str, read: Callable[..., RawTable], *arguments: object) -> RawTable:
    try:
        return read(*arguments)
    except InputError:
        raise
    except Exception as error:  # on a damaged file, these parsers fail in many ways
        raise InputError(
            f"The {name} file is damaged, or of a kind that is not read ({error}). Export it again."
        ) from error


def _read_within_limit(stream: io.BufferedIOBase) -> bytes:
    parts, size = [], 0
    while part := stream.read(_CHUNK_BYTES):
        limits.check_bytes(size := size + len(part))
        parts.append(part)
    return b"".join(parts)


def _read_parquet(path: Path) -> RawTable:
    with pyarrow.parquet.ParquetFile(path) as file:
        limits.check_shape(file.metadata.num_rows, file.metadata.num_columns)
        frame: pd.DataFrame = file.read().to_pandas()
    named = [name for name in frame.index.names if name is not None and name not in frame]
    return RawTable.of(plain_frame(frame.reset_index(named) if named else frame))


def _decode(raw: bytes, encoding: str | None) -> str:
    """Return a file's text, with line feeds as its line ends."""
    if not raw:
        raise InputError(EMPTY)
    try:
        if encoding is None:
            readings = charset_normalizer.from_bytes(raw, cp_isolation=_ENCODINGS)
            # Left to rank them, it finds cp1252's reading of a UTF-8 ≥ the more plausible.
            text = str(max(readings, key=lambda each: each.encoding == "utf_8", default=""))
        else:
            text = raw.decode(str(encoding))
    except (LookupError, UnicodeError) as error:
        raise InputError(
            f"Cannot read the file as {encoding!r} ({error}). Set encoding to the one that it "
            "was saved in, such as utf-8, cp1251 or shift_jis."
        ) from error
    start = text[:_INSPECTED_CHARACTERS] or raw[:_INSPECTED_CHARACTERS].decode("latin-1")
    if 100 * sum(character < "\t" for character in start) > max(len(start), 400):
        raise InputError(
            "The file is not text, and of no binary format that is read. Give the table as CSV, "
            "Excel or Parquet."
        )
    if not text:
        raise InputError("The file is not text in UTF-8, UTF-16 or cp1252. Set encoding.")
    text = text.removeprefix("\ufeff").removesuffix("\x1a").replace("\0", "")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
