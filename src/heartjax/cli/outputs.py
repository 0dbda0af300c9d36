"""Write a job's report, tables and exports, and write again those that have gone missing."""

import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from heartjax.cli import archive
from heartjax.files import write_whole
from heartjax.report.export import save_table
from heartjax.report.page import Page

REPORT = "report.html"
_ARCHIVE = "outputs.npz"
_EXPORT = "export"


class Outputs(NamedTuple):
    """All that a job's files are written from."""

    page: Page
    tables: dict[str, pd.DataFrame]  # by file name
    report_has_charts: bool

    @classmethod
    def kept_in(cls, folder: Path) -> "Outputs | None":
        return archive.load(folder / _ARCHIVE)

    def keep(self, folder: Path) -> None:
        archive.save(folder / _ARCHIVE, self)

    def write(self, folder: Path, formats: Sequence[str], only_missing: bool = False) -> list[str]:
        """Return the names of the files written. With `only_missing`, the user's edits stay."""
        page = self.page if self.report_has_charts else self.page.without_charts()
        writers: dict[str, Callable[[Path], object]] = {
            name: partial(save_table, table) for name, table in self.tables.items()
        }
        writers[REPORT] = page.save
        with tempfile.TemporaryDirectory() as scratch:  # the page names its exports as it writes
            self.page.export(Path(scratch), formats)
            for path in sorted(Path(scratch).iterdir()):
                writers[f"{_EXPORT}/{path.name}"] = partial(write_whole, content=path.read_bytes())
        due = [name for name in writers if not (only_missing and (folder / name).exists())]
        for name in due:
            writers[name](folder / name)
        return due


def all_present(
    folder: Path, written: list[str], exported: Sequence[str], formats: Sequence[str]
) -> bool:
    """Whether the files that a job first wrote, in the formats `exported`, are all that is due."""
    due = [n for n in written if not n.startswith(f"{_EXPORT}/") or Path(n).suffix[1:] in formats]
    return set(formats) <= set(exported) and all((folder / name).exists() for name in due)
