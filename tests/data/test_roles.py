"""What each column is taken for: label, feature, group, or nothing."""

import numpy as np
import pandas as pd
import pytest

from heartjax.data.loading import load
from heartjax.errors import InputError

ROWS = np.arange(40)
SHUFFLED = np.random.default_rng(1).permutation(ROWS)


def noted(data, words):
    return any(words in note for note in data.notes)


def beside(patients, **columns):
    return pd.concat([pd.DataFrame(columns, index=patients.index), patients], axis=1)


def test_the_default_label_is_the_last_column_that_holds_data(patients):
    data = load(patients.assign(site=ROWS % 4, remark="?", junk=1), group="site", drop="junk")
    assert data.y.name == "outcome"
    assert noted(data, "'outcome', the last column that holds data")


def test_names_match_regardless_of_case_but_exact_ones_first(patients):
    assert load(patients, target="PAIN ").y.tolist() == patients["pain"].tolist()
    twins = patients.assign(Outcome=ROWS % 3)
    assert load(twins, target="outcome").y.name == "outcome"
    with pytest.raises(InputError, match="could be column 'outcome' or 'Outcome'"):
        load(twins, target="OUTCOME")


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("n", SHUFFLED + 1, "row numbers"),
        ("PatientID", SHUFFLED * 7, "identifier"),
        ("code", [f"P{row}" for row in ROWS], "names or free text"),
        ("remark", [f"Seen by the nurse, room {row % 30}" for row in ROWS], "names or free text"),
        ("seen", [f"2024-01-{row % 5 + 10}" for row in ROWS], "dates"),
        ("seen", [f"{row % 5 + 20}/01/2024" for row in ROWS], "dates"),
        ("seen", pd.date_range("2024-01-01", periods=40), "dates"),
        ("ward", 3, "constant"),
        ("ward", "east", "constant"),
        ("ward", np.where(ROWS % 2, 1, np.nan), "one value besides missing"),
        ("ward", np.nan, "empty"),
    ],
)
def test_columns_left_out_can_be_kept(name, values, reason, patients):
    table = beside(patients, **{name: values})
    data = load(table)
    assert list(data.X.columns) == list(patients.columns[:-1])
    assert any(repr(name) in note and reason in note for note in data.notes)
    assert name in load(table, keep=name).X


@pytest.mark.parametrize(
    ("name", "values"),
    [("lipid", SHUFFLED * 7), ("COVID", ROWS % 2), ("site_id", ROWS % 3), ("NO", SHUFFLED / 3)],
)
def test_measurements_are_not_taken_for_identifiers(name, values, patients):
    assert name in load(beside(patients, **{name: values})).X


def test_kept_dates_are_parsed_only_if_they_have_one_reading(patients):
    days = ROWS % 20 + 1
    seen = load(beside(patients, seen=[f"{day}/02/2024" for day in days]), keep="seen").X["seen"]
    assert seen.dt.day.tolist() == days.tolist()
    with pytest.raises(InputError, match="year-month-day"):
        load(beside(patients, seen=[f"{day % 9 + 1}/02/2024" for day in days]), keep="seen")


def test_spellings_of_one_value_merge_unless_the_column_is_declared(patients):
    table = beside(patients, gene=["AA", "AA", "Aa", "aa ", "BB"] * 8)
    assert load(table).X["gene"].cat.categories.tolist() == ["AA", "BB"]
    assert noted(load(table), "Merged spellings in 'gene'")
    assert load(table, categorical="gene").X["gene"].nunique() == 4


def test_missing_cells_and_codes(patients):
    table = beside(
        patients,
        chol=["200", "?", " NA", "#DIV/0!", "-", "-9.0", "not done", "180"] * 5,
        sign=["+", "-", "None", "n/a"] * 10,
    )
    X = load(table, missing=[-9, "Not done"]).X
    np.testing.assert_array_equal(X["chol"][:8], [200, *[np.nan] * 6, 180])
    assert X["sign"][:4].tolist() == ["+", "-", "None", np.nan]


def test_a_missing_code_for_one_column(patients):
    data = load(beside(patients, chol=ROWS % 4 * 100, male=ROWS % 2), missing={"Chol": 0})
    assert data.X.isna().sum().loc[lambda counts: counts > 0].to_dict() == {"chol": 10}


def test_codes_that_mix_digits_and_words_are_categories(patients):
    data = load(beside(patients, children=["0", "1", "2", "3+"] * 10))
    assert data.X["children"].cat.categories.tolist() == ["0", "1", "2", "3+"]
    assert noted(data, "Read 'children' as categories")


def test_mixed_units_are_refused(patients):
    weights = [f"{60 + row} {'lb' if row == 4 else 'kg'}" for row in ROWS]
    with pytest.raises(InputError, match="numbers in 'kg', but row 5 has '64 lb'"):
        load(beside(patients, weight=weights))


def test_integer_coded_categories_and_groups(patients):
    table = beside(patients, thal=[3.0, 6.0, 7.0, np.nan] * 10, site=["a", "b", "A ", "c"] * 10)
    table.loc[0, "outcome"] = np.nan
    data = load(table, categorical=["thal"], group="site")
    assert data.X["thal"].cat.categories.tolist() == [3, 6, 7]
    assert "site" not in data.X
    assert data.groups[:4].tolist() == ["b", "a", "c", "a"]


def test_rows_without_a_label_are_dropped(patients):
    data = load(patients.assign(outcome=patients["outcome"].where(ROWS % 10 > 0)))
    expected = patients[ROWS % 10 > 0].reset_index(drop=True)
    pd.testing.assert_series_equal(data.y, expected["outcome"])
    pd.testing.assert_series_equal(data.X["age"], expected["age"])
    assert noted(data, "Dropped 4 rows with no label")


@pytest.mark.parametrize(
    ("classes", "settings", "expected"),
    [
        ([0, 1, 2, 3], {"negative": 0}, [0, 1, 1, 1]),
        ([0, 1, 2, 3], {"positive": ["2.0", 3]}, [0, 0, 1, 1]),
        (["No", "Yes", "Maybe", "No"], {"positive": "yes"}, [0, 1, 0, 0]),
        ([True, False, True, True], {"positive": "false"}, [0, 1, 0, 0]),
        ([0, 1, 2, 3], {"negative": 0, "positive": 3}, [0, 1]),
    ],
)
def test_naming_a_class(classes, settings, expected, patients):
    data = load(patients.assign(outcome=classes * 10), **settings)
    assert data.y.tolist() == expected * 10
    assert set(data.label_codes.values()) == {0, 1}


def test_a_continuous_label_loads(patients):
    data = load(patients, target="oldpeak")
    assert data.y.tolist() == patients["oldpeak"].tolist()
    assert noted(data, "numbers from")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"target": "outcom"}, "Did you mean 'outcome'"),
        ({"drop": ["agee"]}, "Unknown drop column 'agee'"),
        ({"target": ["age", "pain"]}, "one column"),
        ({"target": "age", "drop": "age"}, "both target and drop"),
        ({"target": "age", "group": "age"}, "both target and group"),
        ({"missing": "age:0"}, "names a column. Give a mapping"),
        ({"positive": 7}, "Unknown positive class 7.*0, 1"),
        ({"positive": 1, "negative": 1}, "both positive and negative"),
        ({"positive": [0, 1]}, "Name fewer classes"),
        ({"target": "ward"}, "only one class"),
        ({"target": "code"}, "free text. Set target"),
        ({"drop": ["age", "oldpeak", "platelets", "pain"]}, "no features.*Set keep"),
    ],
)
def test_settings_that_do_not_fit(settings, message, patients):
    with pytest.raises(InputError, match=message):
        load(beside(patients, ward=1, code=[f"P{row}" for row in ROWS]), **settings)


@pytest.mark.parametrize("classes", [2, 4, None])
def test_near_perfect_predictors_are_pointed_out(classes):
    rng = np.random.default_rng(0)
    y = np.sort(rng.normal(size=400) if classes is None else rng.integers(classes, size=400))
    table = pd.DataFrame(
        {
            "useful": y + rng.normal(size=400) * 0.7,
            "rare": rng.random(400) < 0.02,
            "leak": y * 10 + rng.random(400),
            "y": y,
        }
    )
    assert noted(load(table), "'leak' alone predicts")
    assert not noted(load(table, drop="leak"), "alone predicts")


def test_a_category_or_missing_cells_can_give_the_label_away(patients):
    ill = patients["outcome"] == 1
    table = beside(patients, ward=np.where(ill, "b", ["a", "c"] * 20), dose=patients["age"][ill])
    assert noted(load(table), "Each of 'ward', 'dose' alone predicts")


def test_copies_are_noted_and_kept(patients):
    data = load(pd.concat([patients, patients[:7]]))
    assert len(data.y) == 47
    assert noted(data, "7 repeated rows (40 distinct records)")


def test_the_digest_follows_the_values(patients):
    digest = load(patients).digest
    assert load(patients.astype({"age": float})).digest == digest
    for name, value in (("age", 99), ("pain", "other"), ("outcome", 2)):
        changed = patients.copy()
        changed.loc[3, name] = value
        assert load(changed).digest != digest


def test_an_identifier_that_repeats_keeps_its_rows_together(patients):
    table = beside(patients, patient_id=ROWS // 2)
    data = load(table)
    assert data.group == "patient_id" and "patient_id" not in data.X
    np.testing.assert_array_equal(data.groups, ROWS // 2)
    assert load(table, keep="patient_id").groups is None


def test_numbering_under_an_unknown_name_is_found_in_any_order():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"ref": 5000 + 2 * np.arange(200), "age": rng.integers(30, 80, 200)})
    table["ill"] = rng.integers(2, size=200)
    assert load(table.sort_values("ill")).X.columns.tolist() == ["age"]
    table["ref"] = rng.choice(10**7, 200, replace=False)  # far enough apart to be incomes
    assert load(table).X.columns.tolist() == ["ref", "age"]


@pytest.mark.parametrize("name", ["pid", "studyid", "RANDID", "eid", "USUBJID", "name"])
def test_common_identifiers_group_the_rows_even_when_dropped(name, patients):
    table = beside(patients, **{name: [f"S{row // 2:03}" for row in ROWS]})
    for data in (load(table), load(table, drop=name)):
        assert (data.group, len(set(data.groups))) == (name, 20)
        assert name not in data.X


def test_words_that_end_in_id_are_features(patients):
    assert {"lipid", "thyroid"} <= set(load(beside(patients, lipid=ROWS // 2, thyroid=ROWS % 21)).X)


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_a_patients_number_on_their_first_row_alone_groups_them_all(suffix, patients, tmp_path):
    table = beside(patients, patient_id=np.where(ROWS % 4, np.nan, 100 + ROWS // 4))
    getattr(table, f"to_{suffix[1:]}")(path := tmp_path / f"visits{suffix}", index=False)
    np.testing.assert_array_equal(pd.factorize(load(path).groups)[0], ROWS // 4)
