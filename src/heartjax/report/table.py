"""A captioned table, and its cells as they are printed."""

from dataclasses import dataclass
from typing import NamedTuple

import jinja2
import numpy as np
import pandas as pd

from heartjax.digits import PLACES, as_text

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("heartjax.report", ""), autoescape=True, trim_blocks=True
)


class Printed(NamedTuple):
    """A table as a reader sees it."""

    cells: pd.DataFrame  # text, with no index
    numeric: list[bool]  # which columns hold numbers
    bold: np.ndarray  # bool, shaped like the cells
    footer_rows: int = 0  # the last rows, which sum up the others

    @property
    def body_rows(self) -> int:
        return len(self.cells) - self.footer_rows

    def rows(self) -> list[list[tuple[str, bool]]]:
        """Return each cell's text, and whether it is bold."""
        texts = self.cells.to_numpy().tolist()
        return [list(zip(*row, strict=True)) for row in zip(texts, self.bold.tolist(), strict=True)]


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """A table of a report, which `save_table` writes.

    Attributes:
        caption: What it shows.
        frame: Its plain values, which a CSV file holds.
        digits: The decimals printed.
        in_terminal: Whether the command shows it too.
        name: The stem of its exported files; by default, its place and its caption's first words.
        layout: What is printed, if that is not the frame.
    """

    caption: str
    frame: pd.DataFrame
    digits: int = PLACES
    in_terminal: bool = False
    name: str = ""
    layout: Printed | None = None

    def printed(self) -> Printed:
        if self.layout is not None:
            return self.layout
        frame = flat(self.frame)
        numeric = [dtype.kind in "iuf" for dtype in frame.dtypes]
        return Printed(as_text(frame, self.digits), numeric, np.zeros(frame.shape, bool))

    def cells(self) -> tuple[pd.DataFrame, list[bool]]:
        """Return the cells as text, and which columns hold numbers."""
        return self.printed()[:2]

    def _repr_html_(self) -> str:
        return TEMPLATES.get_template("table.html").render(item=self)

    def __repr__(self) -> str:
        return f"{self.caption}\n{self.printed().cells.to_string(index=False)}"


def flat(table: pd.DataFrame) -> pd.DataFrame:
    """Turn the index into columns, unless it only numbers the rows."""
    numbering = not any(table.index.names) and table.index.dtype.kind in "iu"
    return table.reset_index(drop=numbering, allow_duplicates=True)
