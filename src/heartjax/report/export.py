"""Save tables and figures, with users' text kept as text."""

import io
import re
import threading
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from heartjax.digits import as_text
from heartjax.errors import look_up, unknown
from heartjax.files import write_whole
from heartjax.report import latex

if TYPE_CHECKING:  # matplotlib is slow to import, and tables do not need it
    from matplotlib.figure import Figure

FIGURE_FORMATS = ("png", "pdf", "svg")
_FORMULA = re.compile(r"(?![-+]?[\d.]+$)[-=+@\t\r]")
_MARKDOWN = re.compile(r"([\\`*_\[\]<>|$&~#])")
_RC_LOCK = threading.Lock()  # matplotlib's settings are global


def save_table(table: pd.DataFrame, path: str | Path) -> Path:
    """Write a table as CSV, Markdown or LaTeX, by the suffix `.csv`, `.md` or `.tex`.

    In CSV, text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    write = look_up("table format", Path(path).suffix[1:].lower(), TABLE_FORMATS)
    return write_whole(path, write(flat(table)))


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
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "heartjax"}),
        ExitStack() as quiet,
    ):
        # Warning filters are global too, so other threads leave them alone.
        if threading.current_thread() is threading.main_thread():
            quiet.enter_context(warnings.catch_warnings())
            warnings.filterwarnings("ignore", "Glyph .* missing")  # a browser has more fonts
        metadata = {"Date": None, "Creator": None} if kind == "svg" else None
        figure.savefig(buffer, format=kind, dpi=dpi, metadata=metadata)
    return buffer.getvalue()


def flat(table: pd.DataFrame) -> pd.DataFrame:
    """Turn the index into columns, unless it only numbers the rows."""
    numbering = not any(table.index.names) and table.index.dtype.kind in "iu"
    return table.reset_index(drop=numbering, allow_duplicates=True)


def _escaped(table: pd.DataFrame, escape: Callable[[str], str]) -> pd.DataFrame:
    def cell(value: object) -> object:
        return escape(value) if isinstance(value, str) else value

    safe = table.rename(columns=cell)
    for at, (_, column) in enumerate(table.items()):
        if column.dtype.kind not in "iuf":
            safe.isetitem(at, column.astype(object).map(cell))
    return safe


def _csv(table: pd.DataFrame) -> str:
    safe = _escaped(table.rename(columns=str), lambda text: "'" * bool(_FORMULA.match(text)) + text)
    return safe.to_csv(index=False, lineterminator="\n")


def _markdown_line(text: str) -> str:
    return _MARKDOWN.sub(r"\\\1", " ".join(text.split()))


def _markdown(table: pd.DataFrame) -> str:
    safe = _escaped(as_text(table), _markdown_line)
    return safe.to_markdown(index=False, disable_numparse=True) + "\n"


def _latex(table: pd.DataFrame) -> str:
    return _escaped(as_text(table), latex.escaped).style.hide().to_latex(hrules=True)


TABLE_FORMATS = {"csv": _csv, "md": _markdown, "tex": _latex}
TEXT_FORMATS = {"md": _markdown_line, "tex": latex.escaped}
