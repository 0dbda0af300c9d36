"""Cells and columns as clinics write them, and the messages about them."""

import numpy as np
import pandas as pd
import pytest

from heartjax.data.loading import load, load_like
from heartjax.errors import InputError
from heartjax.handover.form import Form


def with_first(patients, **columns):
    cells = {name: np.resize(np.array(each, object), 40) for name, each in columns.items()}
    return pd.concat([pd.DataFrame(cells), patients], axis=1)


def test_a_detection_limit_is_read_as_the_limit(patients):
    data = load(with_first(patients, troponin=["<0.01", "0.5", "> 50", "≤0.02", "1.25"]))
    assert data.X["troponin"][:5].tolist() == [0.01, 0.5, 50, 0.02, 1.25]
    assert "as their limit" in data.notes[0]
    assert load_like(pd.DataFrame({"troponin": ["<0.01"]}), data)[0]["troponin"][0] == 0.01


@pytest.mark.parametrize("levels", [["0", "1", "2", ">2"], ["<50", ">50"], [">7", ">8", "Norm"]])
def test_bands_stay_categories(levels, patients):
    assert load(with_first(patients, band=levels)).X["band"].nunique() == len(levels)


def test_a_blood_pressure_is_two_numbers(patients):
    table = with_first(patients, bp=["120/80", "95 / 60 mmHg", "?", "150/100"])
    data = load(table)
    expected = [[120, 80], [95, 60], [np.nan, np.nan], [150, 100]]
    np.testing.assert_array_equal(data.X[["bp_systolic", "bp_diastolic"]][:4], expected)
    assert load_like(table[1:2], data)[0].iloc[0, :2].tolist() == [95, 60]
    assert "bp_systolic" not in load(table, drop="bp").X
    assert load(table, categorical="bp").X["bp"].nunique() == 3
    assert "bp_diastolic" in load(table, drop="bp_systolic").X
    table.loc[5, "bp"] = "130"
    np.testing.assert_array_equal(load(table).X.iloc[5, :2].astype(float), [130, np.nan])
    table.loc[5, "bp"] = "120/8O"
    assert load(table, missing={"bp": "120/8O"}).X.iloc[5, :2].isna().all()
    with pytest.raises(InputError, match="row 6 has '120/8O'"):
        load(table)


def test_visual_acuity_and_doses_are_no_blood_pressures(patients):
    table = with_first(patients, sight=["20/20", "20/40", "20/200"], dose=["160/25", "80/12"])
    assert {"sight", "dose"} < set(load(table).X)


def test_a_repeated_negative_code_is_missing_now_and_for_new_patients(patients):
    table = with_first(patients, chol=[200, -9, 180], excess=[-9, -2, 3], iron=[7, 8])
    data = load(table)
    assert data.X[["chol", "excess"]].isna().sum().tolist() == [13, 0]
    assert load(table, keep="chol").X["chol"].min() == -9
    new = pd.DataFrame({"chol": [-9], "excess": [-9], "iron": [-9]})
    read = Form.of(data, list(new)).read(new).X
    np.testing.assert_array_equal(read, [[np.nan, -9, np.nan]])


def test_a_lone_minus_nine_is_a_reading(patients):
    assert load(with_first(patients, change=[-9, *range(39)])).X["change"].min() == -9


def test_metadata_is_left_out(patients):
    table = with_first(
        patients,
        Phone=5550100000 + 7 * np.arange(40),
        mobile=[0, 1],
        diagnostics_Mask_Size=[1.5, 2.5],
    )
    assert set(load(table).left_out) == {"Phone", "diagnostics_Mask_Size"}


@pytest.mark.parametrize("form", ["({})", "{}-"])
def test_an_accountants_negative_numbers_are_named_and_not_dropped_as_text(form, patients):
    cells = [form.format(n / 10) if n % 3 else str(n / 10) for n in range(40)]
    with pytest.raises(InputError, match="'change' holds numbers, but row 2 has"):
        load(with_first(patients, change=cells))


def test_all_stray_cells_are_listed_at_once(patients):
    table = patients.astype(object)
    table.loc[[3, 9], "age"], table.loc[5, "oldpeak"] = ["old", "4O"], "1.5."
    with pytest.raises(InputError, match=r"row 4 has 'old', row 10 has '4O'.*row 6 has '1\.5\.'"):
        load(table)


@pytest.mark.parametrize("last", [["2024-01-02", "2024-03-04"], [7], [None, None, 1]])
def test_a_last_column_that_is_no_label_suggests_one(last, patients):
    with pytest.raises(InputError, match="perhaps 'outcome'"):
        load(patients.assign(last=np.resize(last, 40)))


def test_a_label_in_the_first_column_is_suggested(patients, saved):
    table = patients[["outcome", "age", "oldpeak"]]
    with pytest.raises(InputError, match="perhaps 'x0'"):
        load(saved(table.to_csv(index=False, header=False)))
    assert "perhaps 'outcome'" in load(table).notes[0]
