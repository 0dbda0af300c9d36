import warnings

import numpy as np
import pandas as pd
import pytest
from handover.models import NEEDED, clinic, fitted

import heartjax as hj
from heartjax.fitness.models.linear.logistic import Logistic

NEW = clinic(30, seed=1).drop(columns=["score", "grade"])


@pytest.fixture(scope="module")
def model():
    return fitted(Logistic())[0]


@pytest.fixture(autouse=True)
def _in_a_temporary_folder_with_no_stray_cautions(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with warnings.catch_warnings(action="error", category=UserWarning):
        yield


@pytest.mark.parametrize(
    "write",
    [
        lambda table, path: table.to_csv(path, index=False, sep=";", decimal=","),
        lambda table, path: table.to_excel(path, index=False),
        lambda table, path: table.to_parquet(path),
        lambda table, path: table[:1].to_csv(path, index=False),
    ],
)
def test_any_file_with_the_needed_columns_keeps_its_identifiers(model, write):
    write(NEW[[*NEEDED[::-1], "patient_id"]].rename(columns=str.upper), "new.xlsx")
    table = model.predict("new.xlsx")
    rows = NEW[: len(table)]
    assert list(table) == [
        "row",
        "PATIENT_ID",
        "prediction",
        "probability_Cad",
        "probability_Normal",
    ]
    assert table["PATIENT_ID"].tolist() == rows["patient_id"].tolist()
    np.testing.assert_allclose(table.iloc[:, -2:], model.predictor.predict_proba(rows))


def test_identifiers_that_are_new_blank_or_clash_stay_as_written(model):
    names = {"row": ["07", "1e3", "NA"], "Akte": ["a1", "a2", "a3"], "MRN": ["1.10", None, "1.10"]}
    NEW[:3].assign(**names).to_csv("new.csv", index=False)
    table = model.predict("new.csv")
    assert table[["row.1", "Akte", "MRN"]].fillna("").T.to_numpy().tolist() == [
        [cell or "" for cell in cells] for cells in names.values()
    ]
    assert table["row"].tolist() == [1, 2, 3] and "noise" not in table


def test_the_threshold_is_on_the_risk_of_the_disease(model):
    table = model.predict(NEW, threshold=0.2)
    assert table["prediction"].eq("Cad").equals(table["probability_Cad"] >= 0.2)
    assert not table["prediction"].equals(model.predict(NEW)["prediction"])


@pytest.mark.parametrize(
    ("roles", "names"),
    [
        ({"target": "Cath", "positive": "normal"}, ["Cad", "Normal"]),
        ({"target": "grade", "negative": "I"}, ["I", "II or III"]),
    ],
)
def test_coded_labels_keep_their_spelling(roles, names):
    model, new = fitted(Logistic(), **roles)[0], clinic(30, seed=1)
    new.loc[:1, roles["target"]] = [None, "IV"]
    table = model.predict(new)
    assert set(table["prediction"]) == set(table["label"][2:]) == set(names)
    assert table["prediction"].eq(names[1]).equals(table[f"probability_{names[1]}"] >= 0.5)
    assert pd.isna(table["label"][0]) and table["label"][1] == "IV"


def test_missing_codes_carry_over_and_format_settings_where_they_fit():
    clinic().fillna({"chol": -9}).to_excel("old.xlsx", sheet_name="May", index=False)
    form = {"missing": {"chol": -9, "noise": 99}, "sheet": "May"}
    model = fitted(Logistic(), "old.xlsx", form=form)[0]
    expected = model.predictor.predict_proba(NEW)[:, 0]
    coded = NEW[NEEDED].fillna({"chol": -9})
    with pd.ExcelWriter("new.xlsx") as book:
        clinic().to_excel(book, sheet_name="larger", index=False)
        coded.to_excel(book, sheet_name="May", index=False)
    coded.fillna({"pain": "??"}).to_csv("new.csv", index=False)
    np.testing.assert_allclose(model.predict("new.xlsx")["probability_Cad"], expected)
    np.testing.assert_allclose(model.predict("new.csv", missing="??")["probability_Cad"], expected)
    coded.drop(columns="age").to_csv("new.csv", index=False)
    with pytest.raises(hj.InputError, match="lacks 'age'"):
        model.predict("new.csv")


def test_a_column_that_is_not_needed_settles_the_decimal_mark(tmp_path):
    model = fitted(Logistic(), needed=["noise"])[0]
    (tmp_path / "new.csv").write_text("noise;chol\n1,234;200,5\n-1,100;180,25\n")
    expected = model.predictor.predict_proba(pd.DataFrame({"noise": [1.234, -1.1]}))
    np.testing.assert_allclose(model.predict("new.csv").iloc[:, -2:], expected)


def test_without_a_header_the_columns_must_stand_where_they_stood():
    table = clinic()[["age", "noise", "score", "Cath"]]
    table.to_csv("old.csv", index=False, header=False)
    model = fitted(Logistic(), "old.csv", "x3", ["x1"])[0]
    table.iloc[:, :3].to_csv("new.csv", index=False, header=False)
    assert len(model.predict("new.csv")) == len(table)
    table.iloc[:, 1:3].to_csv("new.csv", index=False, header=False)
    with pytest.raises(hj.InputError, match="no header and 2 columns"):
        model.predict("new.csv")


@pytest.mark.parametrize(
    ("changes", "caution"),
    [
        ({"age": NEW["age"].where(NEW.index < 5)}, "'age' is missing in 25 of 30 rows"),
        ({"pain": ["burning", "dull"] * 15}, "'pain' has only categories that are new"),
        ({"pain": ["burning", "dull", "silent"] * 10}, "'pain' has mostly .* 20 of 30 rows"),
        ({"chol": NEW["chol"] / 38.7}, "'chol' has a median of .* units"),
        ({"age": NEW["age"].where(NEW.index > 0, 999)}, "'age' is far out of range in 1 row"),
        (NEW[NEEDED].where(NEW["patient_id"] != "01002"), "no value to go by in 1 row.* row 3"),
    ],
)
def test_a_column_unlike_trainings_is_pointed_out(model, changes, caution):
    with pytest.warns(UserWarning, match=caution) as caught:
        assert len(model.predict(NEW.assign(**changes))) == len(NEW)
    assert len(caught) == 1


@pytest.mark.parametrize("codes", [["M", "F"], [1, 0]])
def test_other_codes_for_the_same_levels_are_refused(model, codes):
    with pytest.raises(hj.InputError, match="Code both tables alike"):
        model.predict(NEW.assign(sex=codes * 15))
