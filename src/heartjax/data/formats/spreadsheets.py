"""Read one sheet of an Excel or OpenDocument workbook."""

import io
import re
import zipfile
from typing import Any

import numpy as np
import pandas as pd
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    SheetVisibleEnum,
)

from heartjax.data.formats.layout import find_layout, turned
from heartjax.data.limits import check_bytes, check_shape
from heartjax.data.table import RawTable, Reading
from heartjax.data.words import listed
from heartjax.errors import InputError, unknown
from heartjax.prepare.frames import plain_frame, spell


def read_workbook(raw: bytes, reading: Reading) -> RawTable:
    """Read the sheet that `reading` names, or else the visible one with the most cells."""
    is_ods = False  # whose merged cells the library cannot list
    try:
        if raw.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(raw)) as archive:
                check_bytes(sum(entry.file_size for entry in archive.infolist()))
                is_ods = "content.xml" in archive.namelist()
                if is_ods and re.search(rb'rows-spanned="(?!1")', archive.read("content.xml")):
                    raise InputError("The workbook has merged cells. Save it as xlsx.")
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        names = _candidates(book, reading.sheet)
        sheets = (book.get_sheet_by_name(name, load_merged_cells=not is_ods) for name in names)
        sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"The file is not a readable workbook ({error}). Unpack it if it is an archive, "
            "or save it again without a password."
        ) from error
    check_shape(sheet.height, sheet.width)
    grid = sheet.to_python(skip_empty_area=False) if sheet.height else []
    places = [at for at, row in enumerate(grid) if any(str(cell).strip() for cell in row)]
    if not places:
        raise InputError(f"Sheet {sheet.name!r} is empty. Set sheet to one that holds a table.")

    _fill_merged(grid, [] if is_ods else sheet.merged_cell_ranges)
    grid, rows = [grid[at] for at in places], np.array(places) + 1
    if reading.transpose:
        grid = [row for row in turned(grid) if any(cell != "" for cell in row)]
        rows = np.arange(len(grid)) + 1
    layout = find_layout(lambda at: list(map(spell, grid[at])), rows, reading)
    cells = np.array(grid[layout.start : layout.stop], dtype=object)
    cells[cells == ""] = None
    frame = plain_frame(pd.DataFrame(cells, columns=layout.names, dtype=object))
    if reading.sheet is None and len(book.sheet_names) > 1:
        others = listed(name for name in book.sheet_names if name != sheet.name)
        layout.notes.insert(
            0, f"Read the largest visible sheet, {sheet.name!r}; set sheet for {others}."
        )
    table = RawTable(frame, rows[layout.start : layout.stop], layout.notes, unnamed=layout.unnamed)
    table.headerless = layout.header is None
    return table


def _fill_merged(grid: list[list[Any]], ranges: list[Any]) -> None:
    """Repeat each merged cell over its range. A title or a footnote, alone in its row, stays."""
    for (top, left), (bottom, right) in ranges:
        if top < len(grid) and left < len(first := grid[top]):
            alone = right > left and sum(cell != "" for cell in first) < 2
            for row in [] if alone else grid[top : bottom + 1]:
                row[left : right + 1] = [first[left]] * len(row[left : right + 1])


def _candidates(book: CalamineWorkbook, sheet: str | int | None) -> list[str]:
    names = book.sheet_names
    if sheet is None:
        shown = SheetVisibleEnum.Visible
        return [each.name for each in book.sheets_metadata if each.visible == shown] or names
    if named := [name for name in names if name.strip().lower() == str(sheet).strip().lower()]:
        return named
    if isinstance(sheet, int) and 1 <= sheet <= len(names):
        return [names[sheet - 1]]
    raise unknown("sheet", sheet, names)
