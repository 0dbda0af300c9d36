"""Workbooks, Parquet and frames in memory."""

import datetime

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
import xlwt
from openpyxl.chart import BarChart

from heartjax.data import limits
from heartjax.data.loading import load
from heartjax.errors import InputError


@pytest.fixture
def workbook(patients, tmp_path):
    book = openpyxl.Workbook()
    book.active.title = "Read me"
    book.active.append(["The data are on the next sheet"])
    for title, table in (("Data", patients), ("2024", patients[:12])):
        sheet = book.create_sheet(title)
        sheet.append(["Heart study"])
        sheet.append([])
        sheet.append([None, "seen", *table.columns])
        for day, row in enumerate(table.to_numpy().tolist()):
            sheet.append([None, datetime.date(2024, 1, 1 + day % 9), *row])
        sheet.append([None, "Total", 2000, 80.5, 9e6, None, 21])
    book.create_sheet("Blank")
    book.save(tmp_path / "study.xlsx")
    return tmp_path / "study.xlsx"


def test_the_largest_sheet_is_read(workbook, patients):
    data = load(workbook)
    assert data.digest == load(patients).digest
    assert "'Data'" in data.notes[0]
    assert "Left out 'seen': dates." in data.notes


@pytest.mark.parametrize(("sheet", "rows"), [("data", 40), (2024, 12), (2, 40), (3, 12)])
def test_a_sheet_by_name_or_number(sheet, rows, workbook):
    assert len(load(workbook, sheet=sheet).y) == rows


@pytest.mark.parametrize(("sheet", "message"), [("Dta", "Did you mean 'Data'"), ("Blank", "empty")])
def test_a_bad_sheet(sheet, message, workbook):
    with pytest.raises(InputError, match=message):
        load(workbook, sheet=sheet)


def test_a_chart_sheet_is_passed_over(workbook, patients):
    book = openpyxl.load_workbook(workbook)
    book.create_chartsheet().add_chart(BarChart())
    book.save(workbook)
    assert load(workbook).digest == load(patients).digest


def test_a_stray_word_is_found_by_its_row_in_the_sheet(workbook):
    book = openpyxl.load_workbook(workbook)
    book["Data"]["C10"] = "old"
    book.save(workbook)
    with pytest.raises(InputError, match="'age' holds numbers, but row 10 has 'old'"):
        load(workbook)


def test_parquet(patients, tmp_path, monkeypatch):
    patients.to_parquet(tmp_path / "table.data")
    assert load(tmp_path / "table.data").digest == load(patients).digest
    monkeypatch.setattr(limits, "MOST_ROWS", 39)
    with pytest.raises(InputError, match="40 rows"):
        load(tmp_path / "table.data")


@pytest.mark.parametrize("index", ["patient_id", ["patient_id", "visit"]])
def test_a_named_parquet_index_is_a_column(index, patients, tmp_path):
    visits = patients.assign(patient_id=np.arange(40) // 2, visit=np.arange(40) % 2)
    visits.set_index(index).to_parquet(tmp_path / "visits.parquet")
    data = load(tmp_path / "visits.parquet", target="outcome")
    assert data.groups.tolist() == visits["patient_id"].tolist()
    assert "visit" in data.X


def test_a_hidden_sheet_is_read_only_by_name(workbook):
    book = openpyxl.load_workbook(workbook)
    book["Data"].sheet_state = "hidden"
    book.save(workbook)
    assert (len(load(workbook).y), len(load(workbook, sheet="Data").y)) == (12, 40)


@pytest.mark.parametrize("kind", ["xlsx", "xls"])
def test_merged_cells_fill_their_range(kind, patients, tmp_path):
    """A title and a footnote across the table, a header of two rows, and two visits a patient."""
    visits = patients.assign(outcome=np.arange(40) // 2 % 2)
    visits.insert(0, "case_no", np.arange(40) // 2 + 101)
    grid = [["Study"], ["case_no", "Tests", *[None] * 3, "outcome"], list(visits.columns)]
    grid += [*visits.to_numpy().tolist(), ["Printed today"]]
    merges = [(0, 0, 0, 5), (1, 2, 0, 0), (1, 1, 1, 4), (1, 2, 5, 5), (43, 43, 0, 5)]
    merges += [(row, row + 1, at, at) for row in range(3, 43, 2) for at in (0, 5)]
    save_merged(path := tmp_path / f"visits.{kind}", grid, merges)
    data = load(path)
    assert data.digest == load(visits).digest
    assert data.groups.tolist() == visits["case_no"].tolist()


def save_merged(path, grid, merges):
    """Each merge is its top, bottom, left and right, counted from 0."""
    if path.suffix == ".xls":
        sheet = (book := xlwt.Workbook()).add_sheet("Data", cell_overwrite_ok=True)
        for row, cells in enumerate(grid):
            for column, cell in enumerate(cells):
                sheet.write(row, column, cell)
        for top, bottom, left, right in merges:
            sheet.write_merge(top, bottom, left, right, grid[top][left])
    else:
        sheet = (book := openpyxl.Workbook()).active
        for cells in grid:
            sheet.append(cells)
        for top, bottom, left, right in merges:
            sheet.merge_cells(None, top + 1, left + 1, bottom + 1, right + 1)
    book.save(path)


def test_frames_of_every_kind_load_alike(patients):
    expected = load(patients).digest
    shuffled_index = patients.set_axis(np.arange(len(patients))[::-1] // 2)
    for frame in (
        pl.from_pandas(patients),
        patients.convert_dtypes(),
        patients.convert_dtypes(dtype_backend="pyarrow"),
        patients.astype(object),
        patients.astype(str),
        patients.astype({"pain": "category", "outcome": "category"}),
        shuffled_index,
    ):
        assert load(frame).digest == expected


def test_a_frame_keeps_its_dtypes_and_is_left_unchanged():
    frame = pd.DataFrame(
        {
            "count": pd.array([1, None, 3, -9], dtype="Int64"),
            "smokes": pd.array([True, None, False, True], dtype="boolean"),
            "stage": pd.Categorical([3, 1, 2, 1], categories=[3, 2, 1], ordered=True),
            "ill": [True, False, True, False],
        }
    )
    before = frame.copy()
    data = load(frame, missing=-9)
    assert data.X.dtypes.tolist() == frame.dtypes.tolist()[:3]
    assert data.X["count"].isna().tolist() == [False, True, False, True]
    assert data.y.dtype == bool
    pd.testing.assert_frame_equal(frame, before)


def test_an_array(patients):
    array = patients.drop(columns="pain").to_numpy()
    data = load(array)
    np.testing.assert_array_equal(data.X, array[:, :-1])
    assert data.y.dtype == np.int64
