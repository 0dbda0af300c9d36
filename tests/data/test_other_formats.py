"""Workbooks, Parquet, ARFF and frames in memory."""

import datetime

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from openpyxl.chart import BarChart
from scipy.io import arff

from heartjax.data import limits
from heartjax.data.loading import load
from heartjax.errors import InputError

ARFF = """% A comment
@RELATION heart
@attribute 'patient age' numeric
@attribute vessels {0,1,2}
@attribute pain { 'typical, strong', légère }
@attribute note string
@attribute class {0,1}
@DATA
63, 0, 'typical, strong', 'it\\'s fine', 1
% Another
?, 2, légère, bad, 0
41.5, 1, ?, bad, 1
"""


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


def test_arff(saved):
    data = load(saved(ARFF))
    np.testing.assert_array_equal(data.X["patient age"], [63, np.nan, 41.5])
    assert data.X["vessels"].cat.categories.tolist() == [0, 1, 2]
    assert data.X["pain"].tolist() == ["typical, strong", "légère", np.nan]
    assert data.X["note"].tolist() == ["it's fine", "bad", "bad"]
    assert data.y.tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    ("row", "message"), [("{0 63, 4 1}", "Sparse"), ("63, 0", "Row 13 has 2 fields")]
)
def test_a_bad_arff_row(row, message, saved):
    with pytest.raises(InputError, match=message):
        load(saved(ARFF + row))


def test_arff_agrees_with_scipy(public_data):
    path = public_data / "wild" / "heart-c.arff"
    expected, data = arff.loadarff(path)[0], load(path)
    for name, column in data.X.assign(num=data.y).items():
        if expected[name].dtype.kind == "f":
            np.testing.assert_array_equal(column, expected[name])
        else:
            assert column.astype(object).fillna("?").tolist() == expected[name].astype(str).tolist()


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
