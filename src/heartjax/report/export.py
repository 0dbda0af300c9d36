"""Save tables and figures, with users' text kept as text."""

import io
import re
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from heartjax.errors import look_up, unknown
from heartjax.files import write_whole

if TYPE_CHECKING:  # matplotlib is slow to import, and tables do not need it
    from matplotlib.figure import Figure

FIGURE_FORMATS = ("png", "pdf", "svg")
_FORMULA = re.compile(r"(?![-+]?[\d.]+$)[-=+@\t\r]")
_MARKDOWN = re.compile(r"([\\`*_\[\]<>|$&~#])")


def save_table(table: pd.DataFrame, path: str | Path) -> Path:
    """Write a table as CSV, Markdown or LaTeX, by the suffix `.csv`, `.md` or `.tex`.

    In CSV, text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    write = look_up("table format", Path(path).suffix[1:].lower(), TABLE_FORMATS)
    return write_whole(path, write(flat(table)))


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
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "heartjax"}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a browser has more fonts
        metadata = {"Date": None, "Creator": None} if kind == "svg" else None
        figure.savefig(buffer, format=kind, dpi=dpi, metadata=metadata)
    return buffer.getvalue()


def flat(table: pd.DataFrame) -> pd.DataFrame:
    """Turn a named index into columns."""
    return table.reset_index(drop=not any(table.index.names))


def as_text(table: pd.DataFrame, digits: int = 4) -> pd.DataFrame:
    """Format every cell for reading. Missing cells are blank."""

    def text(column: pd.Series) -> list[str]:
        if column.dtype.kind not in "iuf":
            return ["" if pd.isna(cell) else str(cell) for cell in column]
        known = column.dropna()
        places = 0 if (known % 1 == 0).all() else 1 if known.abs().max() >= 2 else digits
        return ["" if pd.isna(cell) else f"{cell:,.{places}f}" for cell in column]

    return pd.DataFrame({str(name): text(column) for name, column in flat(table).items()})


def _escaped(table: pd.DataFrame, escape: Callable[[str], str]) -> pd.DataFrame:
    def cell(value: object) -> object:
        return escape(value) if isinstance(value, str) else value

    texts = table.select_dtypes(exclude="number").columns
    table = table.assign(**{str(name): table[name].astype(object).map(cell) for name in texts})
    return table.rename(columns=cell)


def _csv(table: pd.DataFrame) -> str:
    safe = _escaped(table.rename(columns=str), lambda text: "'" * bool(_FORMULA.match(text)) + text)
    return safe.to_csv(index=False, lineterminator="\n")


def _markdown(table: pd.DataFrame) -> str:
    safe = _escaped(as_text(table), lambda text: _MARKDOWN.sub(r"\\\1", " ".join(text.split())))
    return safe.to_markdown(index=False, disable_numparse=True) + "\n"


def _latex(table: pd.DataFrame) -> str:
    style = as_text(table).style.format(escape="latex").format_index(escape="latex", axis=1)
    return style.hide().to_latex(hrules=True)


TABLE_FORMATS = {"csv": _csv, "md": _markdown, "tex": _latex}
