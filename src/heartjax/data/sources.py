"""Turn a dataset's name, a path or a frame into a table."""

import difflib
import gzip
import io
import os
import zlib
from pathlib import Path

import charset_normalizer
import numpy as np
import pandas as pd

from heartjax.data import limits
from heartjax.data.arff import is_arff, read_arff
from heartjax.data.datasets import DATASETS, read_named
from heartjax.data.delimited import EMPTY, read_delimited
from heartjax.data.spreadsheets import read_workbook
from heartjax.data.table import RawTable, Reading
from heartjax.errors import InputError
from heartjax.hints import Source, TableLike
from heartjax.prepare.frames import plain_frame
from heartjax.prepare.groups import GROUP_LEVEL, carried_groups

_GZIP, _PARQUET, _WORKBOOKS = b"\x1f\x8b", b"PAR1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_FORMATS = "CSV, Excel, Parquet or ARFF"
_INSPECTED_CHARACTERS, _CHUNK_BYTES = 4096, 2**25


def dataset_name(source: Source) -> str | None:
    """Return the named dataset that `source` stands for, if any."""
    if not isinstance(source, str) or source.lower() not in DATASETS:
        return None
    return source.lower() if source in DATASETS or not os.path.isfile(source) else None


def source_name(source: Source) -> str:
    """Return the dataset's name, or the stem of the file."""
    if not isinstance(source, str | os.PathLike):
        return "table"
    path = Path(source)
    return dataset_name(source) or Path(path.stem if path.suffix.lower() == ".gz" else path).stem


def read_source(source: Source, reading: Reading) -> RawTable:
    """Read a source. A file's format is told by its content, whatever its extension."""
    if name := dataset_name(source):
        return _from_frame(read_named(name))
    if not isinstance(source, str | os.PathLike):
        return _from_frame(source)
    path = Path(os.path.expanduser(source))
    try:
        if path.is_dir():
            raise InputError(f"{str(path)!r} is a folder. Give the path of a file in it.")
        if not path.exists():
            raise _not_found(str(source), path)
        return _read_file(path, reading)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(
            f"{str(path)!r} is a damaged gzip file ({error}). Get it again."
        ) from error
    except OSError as error:
        raise InputError(
            f"Cannot read {str(path)!r}: {error.strerror or error}. Check its path and permissions."
        ) from error


def _read_file(path: Path, reading: Reading) -> RawTable:
    with path.open("rb") as file:
        start = file.peek(4)
        if start.startswith(_PARQUET):
            return _read_parquet(path)
        limits.check_bytes(path.stat().st_size)
        stream = gzip.GzipFile(fileobj=file) if start.startswith(_GZIP) else file
        raw = _read_within_limit(stream)
    if raw.startswith(_WORKBOOKS):
        return read_workbook(raw, reading)
    if reading.sheet is not None:
        raise InputError(f"{path.name!r} is not a workbook, so it has no sheets. Unset sheet.")
    text = _decode(raw, reading.encoding)
    del raw
    limits.check_shape(text.count("\n") - 1, 0)
    return read_arff(text, reading) if is_arff(text) else read_delimited(text, reading)


def _read_within_limit(stream: io.BufferedIOBase) -> bytes:
    parts, size = [], 0
    while part := stream.read(_CHUNK_BYTES):
        limits.check_bytes(size := size + len(part))
        parts.append(part)
    return b"".join(parts)


def _from_frame(source: TableLike) -> RawTable:
    if not hasattr(source, "shape") and not isinstance(source, list | tuple):
        raise InputError(
            f"Cannot load a {type(source).__name__}. Give a dataset's name, a path, or a pandas "
            "or Polars DataFrame."
        )
    if len(shape := getattr(source, "shape", ())) == 2:
        limits.check_shape(*shape)
    frame = plain_frame(source)
    if (groups := carried_groups(source)) is not None and GROUP_LEVEL not in frame.columns:
        frame = pd.concat([pd.Series(groups, name=GROUP_LEVEL), frame], axis=1)
    return RawTable(frame, np.arange(len(frame)) + 1)


def _read_parquet(path: Path) -> RawTable:
    import pyarrow
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            limits.check_shape(file.metadata.num_rows, file.metadata.num_columns)
            return _from_frame(file.read().to_pandas())
    except pyarrow.ArrowException as error:
        raise InputError(f"The Parquet file is damaged ({error}). Export it again.") from error


def _decode(raw: bytes, encoding: str | None) -> str:
    """Return a file's text, with line feeds as its line ends."""
    if not raw:
        raise InputError(EMPTY)
    if encoding is None:
        best = charset_normalizer.from_bytes(raw, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
        if best is None:
            raise _not_text()
        text = str(best)
    else:
        try:
            text = raw.decode(str(encoding))
        except (LookupError, UnicodeError) as error:
            raise InputError(
                f"Cannot read the file as {encoding!r} ({error}). Set encoding to the one that it "
                "was saved in, such as utf-8, cp1251 or shift_jis."
            ) from error
    start = text[:_INSPECTED_CHARACTERS]
    if 50 * sum(character < "\t" for character in start) > max(len(start), 200):
        raise _not_text()
    if start.lstrip("\ufeff \r\n").lower().startswith(('{"', "{\n", "[{", "[\n", "<?xml", "<!doc")):
        raise InputError(f"The file holds JSON, XML or a web page. Give the table as {_FORMATS}.")
    text = text.removeprefix("\ufeff").removesuffix("\x1a").replace("\0", "")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _not_text() -> InputError:
    return InputError(
        "The file is not text in UTF-8, UTF-16 or cp1252. Set encoding if it is text in another "
        f"one, or else save the table as {_FORMATS}."
    )


def _not_found(source: str, path: Path) -> InputError:
    if "://" in source:
        return InputError(f"{source!r} is an address. Download the file and give its path.")
    beside = os.listdir(path.parent) if path.parent.is_dir() else []
    nearest = difflib.get_close_matches(path.name, [*beside, *DATASETS], n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return InputError(
        f"No such file or dataset: {source!r}.{hint} Give the path of a file, or one of: "
        f"{', '.join(DATASETS)}."
    )
