"""The tables of a benchmark: which files they are, and what each is called."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from heartjax.data.sources import PACKED_ENDINGS, dataset_name, source_name
from heartjax.data.words import listed
from heartjax.errors import InputError

_TABLE_ENDINGS = (
    *(".csv", ".tsv", ".tab", ".data", ".dat", ".arff"),
    *(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet", ".pq"),
    *(".mat", ".libsvm", ".svm", ".sav", ".zsav", ".dta", ".sas7bdat", ".xpt"),
)
_OPEN_ENDINGS = (".txt", "")  # as often prose as a table
_NO_TABLE = re.compile(r"\.|~\$|(readme|licen[cs]e)(\.|$|[-_ ].*\.txt$)", re.IGNORECASE)


class Source(NamedTuple):
    path: str  # or a dataset's name
    doubtful: bool = False  # whether it may turn out to be no table


def table_sources(paths: Sequence[str], output: Path) -> tuple[list[Source], list[str]]:
    """Replace each folder by its tables, in order of name. Also return notes on the rest."""
    sources, notes = [], []
    for path in paths:
        folder = Path(os.path.expanduser(path))
        if dataset_name(path) or not folder.is_dir():
            sources.append(Source(path))
            continue
        if folder.resolve() == output.resolve():
            raise InputError(f"{path} is the output folder too. Keep the results in another.")
        files = sorted(folder.iterdir(), key=lambda file: (file.name.casefold(), file.name))
        tables = {file: source for file in files if (source := _as_source(file))}
        if not tables:
            raise no_tables(path)
        sources += tables.values()
        if others := [file.name for file in files if file not in tables]:
            notes.append(f"Skipped in {path}, as no tables: {listed(others)}.")
    distinct: dict[str, Source] = {}
    for source in sources:
        distinct.setdefault(dataset_name(source.path) or _real_path(source.path), source)
    return list(distinct.values()), notes


def no_tables(path: str) -> InputError:
    return InputError(
        f"The folder {path} holds no table. Give one with files such as CSV or Excel, or "
        "list the files: 'data.path=[a,b]'."
    )


def table_names(paths: Sequence[str], was_called: Callable[[str, str], bool]) -> dict[str, str]:
    """Return the paths by name: the file's stem, with as much more as tells it from the others.

    A table keeps the name that it had in an earlier run, as `was_called(path, name)` tells.
    """
    names: dict[str, str] = {}

    def assign(fits: Callable[[str, str], bool]) -> None:
        for path in paths:
            free = (name for name in _possible_names(path) if name not in names.values())
            if path not in names and (name := next((n for n in free if fits(path, n)), None)):
                names[path] = name

    assign(was_called)
    assign(lambda path, name: name != Path(path).name or _tells_apart(path, paths))
    return {names[path]: path for path in paths}


def _possible_names(path: str) -> Iterator[str]:
    yield source_name(path)
    if dataset_name(path):
        yield f"{path} (named)"
        return
    parts = Path(os.path.abspath(os.path.expanduser(path))).parts
    for count in range(1, len(parts) + 1):
        yield Path(*parts[-count:]).as_posix()


def _tells_apart(path: str, paths: Sequence[str]) -> bool:
    """Whether the file's name says more than its stem does, or is its stem."""
    name = Path(path).name
    return name == source_name(path) or [Path(each).name for each in paths].count(name) == 1


def _as_source(file: Path) -> Source | None:
    name = Path(file.name.lower())
    ending = (Path(name.stem) if name.suffix in PACKED_ENDINGS else name).suffix
    if file.is_dir() or _NO_TABLE.match(file.name):
        return None
    known = ending in (*_TABLE_ENDINGS, *_OPEN_ENDINGS)
    return Source(str(file), ending in _OPEN_ENDINGS) if known else None


def _real_path(path: str) -> str:
    return os.path.realpath(os.path.expanduser(path))
