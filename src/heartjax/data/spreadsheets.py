"""Read one sheet of an Excel or OpenDocument workbook."""

import io
import warnings
import zipfile

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from heartjax.data.layout import find_layout
from heartjax.data.limits import check_bytes, check_shape
from heartjax.data.table import RawTable, Reading
from heartjax.data.words import listed
from heartjax.errors import InputError, unknown
from heartjax.prepare.frames import plain_frame, spell


def read_workbook(raw: bytes, reading: Reading) -> RawTable:
    """Read the sheet that `reading` names, or else the one with the most cells."""
    try:
        if raw.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(raw)) as archive:
                check_bytes(sum(entry.file_size for entry in archive.infolist()))
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        sheets = map(book.get_sheet_by_name, _candidates(book.sheet_names, reading.sheet))
        with warnings.catch_warnings():  # older releases lack the argument that this asks for
            warnings.filterwarnings("ignore", "The default load_merged_cells")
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

    rows = np.array(places) + 1
    layout = find_layout(lambda at: list(map(spell, grid[places[at]])), rows, reading.header)
    cells = np.array([grid[at] for at in places[layout.start : layout.stop]], dtype=object)
    cells[cells == ""] = None
    frame = plain_frame(pd.DataFrame(cells, columns=layout.names, dtype=object))
    if reading.sheet is None and len(book.sheet_names) > 1:
        others = listed(name for name in book.sheet_names if name != sheet.name)
        layout.notes.insert(0, f"Read the largest sheet, {sheet.name!r}; set sheet for {others}.")
    table = RawTable(frame, rows[layout.start : layout.stop], layout.notes, unnamed=layout.unnamed)
    table.headerless = layout.header is None
    return table


def _candidates(names: list[str], sheet: str | int | None) -> list[str]:
    if sheet is None:
        return names
    if named := [name for name in names if name.strip().lower() == str(sheet).strip().lower()]:
        return named
    if isinstance(sheet, int) and 1 <= sheet <= len(names):
        return [names[sheet - 1]]
    raise unknown("sheet", sheet, names)
