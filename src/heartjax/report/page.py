"""A report's content, which is shown in the terminal, saved as HTML, or exported."""

import base64
import itertools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from heartjax.files import write_whole
from heartjax.report.export import (
    TABLE_FORMATS,
    TEXT_FORMATS,
    figure_bytes,
    save_figure,
    save_table,
    save_text,
)
from heartjax.report.table import TEMPLATES, Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LONGEST_STEM = 60
_ALL_TABLES = "tables"


@dataclass(frozen=True)
class Chart:
    caption: str
    draw: Callable[[], "Figure"]  # drawn on demand, since figures are the slow part of a page
    name: str = ""  # as a table's

    def data_uri(self) -> str:
        svg = figure_bytes(self.draw(), "svg")
        return f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"


@dataclass(frozen=True)
class Passage:
    """Text to be copied elsewhere, so it is set apart and exported."""

    caption: str
    text: str


Item = str | Table | Chart | Passage


@dataclass(frozen=True)
class Section:
    title: str
    items: Sequence[Item]


@dataclass(frozen=True)
class Page:
    """A title, the answer in a few sentences, and the sections that support it."""

    title: str
    answer: Sequence[str]
    sections: Sequence[Section]
    footer: Sequence[str] = field(default_factory=list)
    warnings: Sequence[str] = field(default_factory=list)  # set apart, below the answer

    def items[Kind: Item](self, kind: type[Kind]) -> list[Kind]:
        return [each for part in self.sections for each in part.items if isinstance(each, kind)]

    def without_charts(self) -> "Page":
        sections = [
            Section(part.title, [each for each in part.items if not isinstance(each, Chart)])
            for part in self.sections
        ]
        return replace(self, sections=[part for part in sections if part.items])

    def to_html(self) -> str:
        """Return one page that needs no other file."""
        return TEMPLATES.get_template("page.html").render(page=self)

    def save(self, path: str | Path) -> Path:
        return write_whole(path, self.to_html())

    def export(self, folder: Path, formats: Sequence[str]) -> None:
        """Save each table, figure and passage in those of `formats` that suit it.

        With "tex", `tables.tex` is a whole document of the tables and their captions.
        """
        for stem, item in self.by_stem().items():
            for kind in formats:
                path = folder / f"{stem}.{kind}"
                if isinstance(item, Table) and kind in TABLE_FORMATS:
                    save_table(item, path)
                elif isinstance(item, Chart) and kind not in TABLE_FORMATS:
                    save_figure(item.draw(), path)
                elif isinstance(item, Passage) and kind in TEXT_FORMATS:
                    save_text(item.text, path)
        if "tex" in formats and (tables := self.items(Table)):
            save_table(tables, folder / f"{_ALL_TABLES}.tex")

    def by_stem(self) -> dict[str, Table | Chart | Passage]:
        """Give each item a file stem of its own, which any file system and LaTeX take."""
        shown = [each for part in self.sections for each in part.items if not isinstance(each, str)]
        stems: dict[str, Table | Chart | Passage] = {}
        for number, item in enumerate(shown, start=1):
            name = "_".join(_words(getattr(item, "name", "")))[:_LONGEST_STEM]
            stem = name or f"{number:02}-{'-'.join(_words(item.caption)[:5])}"
            numbered = (f"{stem}_{count}" for count in itertools.count(2))
            taken = {*stems, _ALL_TABLES}
            free = next(each for each in itertools.chain([stem], numbered) if each not in taken)
            stems[free] = item
        return stems


def _words(text: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", text.lower())
