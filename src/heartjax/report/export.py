"""Save tables and figures, with users' text kept as text."""

import io
import re
import threading
import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from heartjax.errors import InputError, look_up, unknown
from heartjax.files import write_whole
from heartjax.report import latex, typeset
from heartjax.report.table import Table, flat

if TYPE_CHECKING:  # matplotlib is slow to import, and tables do not need it
    from matplotlib.figure import Figure

FIGURE_FORMATS = ("png", "pdf", "svg")
_FORMULA = re.compile(r"(?![-+]?[\d.]+$)[-=+@\t\r]")
_MARKDOWN = re.compile(r"([\\`*_\[\]<>|$&~#])")
# Publishers refuse the Type 3 fonts that a PDF would otherwise get.
_SAVING: Any = {"svg.fonttype": "none", "svg.hashsalt": "heartjax", "pdf.fonttype": 42}
_RC_LOCK = threading.Lock()  # matplotlib's settings are global


def save_table(table: pd.DataFrame | Table | Sequence[Table], path: str | Path) -> Path:
    """Write a table as CSV, Markdown or LaTeX, by the suffix `.csv`, `.md` or `.tex`.

    One of `paper_tables` keeps its bold, except in CSV, which holds its plain numbers. A list of
    them makes a whole LaTeX document, with their captions.

    In CSV, text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    kind = Path(path).suffix[1:].lower()
    write = look_up("table format", kind, TABLE_FORMATS)
    if isinstance(table, pd.DataFrame | Table):
        return write_whole(path, write(table if isinstance(table, Table) else Table("", table)))
    tables = list(table) if isinstance(table, list | tuple) else []
    if kind != "tex" or not tables or not all(isinstance(each, Table) for each in tables):
        raise InputError("Give one table, or a list from paper_tables and a path ending in .tex.")
    return write_whole(path, typeset.document(tables))


def save_text(text: str, path: Path) -> Path:
    """Write lines of text as paragraphs of Markdown or LaTeX, by the suffix."""
    escape = TEXT_FORMATS[path.suffix[1:]]
    return write_whole(path, "\n\n".join(map(escape, text.splitlines())) + "\n")


def save_figure(figure: "Figure", path: str | Path) -> Path:
    """Write a matplotlib figure, by the suffix `.png`, `.pdf` or `.svg`."""
    kind = Path(path).suffix[1:].lower()
    if kind not in FIGURE_FORMATS:
        raise unknown("figure format", kind, FIGURE_FORMATS)
    return write_whole(path, figure_bytes(figure, kind))


def figure_bytes(figure: "Figure", kind: str, dpi: int = 200) -> bytes:
    import matplotlib

    buffer = io.BytesIO()
    with (
        _RC_LOCK,
        matplotlib.rc_context(_SAVING),
        ExitStack() as quiet,
    ):
        # Warning filters are global too, so other threads leave them alone.
        if threading.current_thread() is threading.main_thread():
            quiet.enter_context(warnings.catch_warnings())
            warnings.filterwarnings("ignore", "Glyph .* missing")  # a browser has more fonts
        metadata = {"Date": None, "Creator": None} if kind == "svg" else None
        figure.savefig(buffer, format=kind, dpi=dpi, metadata=metadata)
    return buffer.getvalue()


def _escaped(table: pd.DataFrame, escape: Callable[[str], str]) -> pd.DataFrame:
    def cell(value: object) -> object:
        return escape(value) if isinstance(value, str) else value

    safe = table.rename(columns=cell)
    for at, (_, column) in enumerate(table.items()):
        if column.dtype.kind not in "iuf":
            safe.isetitem(at, column.astype(object).map(cell))
    return safe


def _csv(table: Table) -> str:
    plain = flat(table.frame).rename(columns=str)
    safe = _escaped(plain, lambda text: "'" * bool(_FORMULA.match(text)) + text)
    return safe.to_csv(index=False, lineterminator="\n")


def _markdown_line(text: str) -> str:
    return _MARKDOWN.sub(r"\\\1", " ".join(text.split()))


def _markdown(table: Table) -> str:
    printed = table.printed()
    safe = _escaped(printed.cells, _markdown_line)
    for row, column in np.argwhere(printed.bold):
        safe.iat[row, column] = f"**{safe.iat[row, column]}**"
    return safe.to_markdown(index=False, disable_numparse=True) + "\n"


TABLE_FORMATS = {"csv": _csv, "md": _markdown, "tex": typeset.tabular}
TEXT_FORMATS = {"md": _markdown_line, "tex": latex.escaped}
