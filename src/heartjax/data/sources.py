"""Turn a dataset's name, a path or a frame into a table."""

import difflib
import os
from pathlib import Path
from typing import Any

import pandas as pd

from heartjax.data import limits
from heartjax.data.datasets import DATASETS, read_named
from heartjax.data.formats.files import read_file
from heartjax.data.table import RawTable, Reading
from heartjax.errors import InputError
from heartjax.hints import Source, TableLike
from heartjax.prepare.frames import plain_frame
from heartjax.prepare.groups import GROUP_LEVEL, carried_groups

PACKED_ENDINGS = (".gz", ".bz2", ".xz")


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
    unpacked = Path(path.stem) if path.suffix.lower() in PACKED_ENDINGS else path
    return dataset_name(source) or unpacked.stem


def read_source(source: Source, reading: Reading) -> RawTable:
    if name := dataset_name(source):
        return _from_frame(read_named(name))
    if not isinstance(source, str | os.PathLike):
        frame: Any = source
        if reading.transpose and isinstance(frame, pd.DataFrame) and frame.index.dtype.kind == "O":
            frame = frame.reset_index()
        return _from_frame(frame).turned(reading)
    path = Path(os.path.expanduser(source))
    try:
        if path.is_dir():
            raise InputError(f"{str(path)!r} is a folder. Give the path of a file in it.")
        if not path.exists():
            raise _not_found(str(source), path)
        return read_file(path, reading)
    except OSError as error:
        raise InputError(
            f"Cannot read {str(path)!r}: {error.strerror or error}. Check its path and permissions."
        ) from error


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
    return RawTable.of(frame)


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
