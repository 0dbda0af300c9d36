"""Write a job's report, tables and exports, and write again those that have gone missing."""

import tempfile
from collections.abc import Sequence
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
        written = []

        def is_due(name: str) -> bool:
            due = not (only_missing and (folder / name).exists())
            written.extend([name] * due)
            return due

        for name, table in self.tables.items():
            if is_due(name):
                save_table(table, folder / name)
        if is_due(REPORT):
            page = self.page if self.report_has_charts else self.page.without_charts()
            page.save(folder / REPORT)
        with tempfile.TemporaryDirectory() as scratch:
            self.page.export(Path(scratch), formats)
            for path in sorted(Path(scratch).iterdir()):
                if is_due(name := f"{_EXPORT}/{path.name}"):
                    write_whole(folder / name, path.read_bytes())
        return written


def all_present(
    folder: Path, written: list[str], exported: Sequence[str], formats: Sequence[str]
) -> bool:
    """Whether the files that a job first wrote, in the formats `exported`, are all that is due."""
    due = [n for n in written if not n.startswith(f"{_EXPORT}/") or Path(n).suffix[1:] in formats]
    return set(formats) <= set(exported) and all((folder / name).exists() for name in due)
