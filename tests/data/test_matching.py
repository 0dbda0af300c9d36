"""New patients are read in the terms of the first table."""

import numpy as np
import pandas as pd
import pytest

from heartjax.data.loading import load, load_like
from heartjax.errors import InputError


@pytest.fixture
def table(patients):
    return patients.assign(
        thal=[3, 6, 7, 3] * 10,
        smokes=[True, False] * 20,
        seen=pd.date_range("2024-01-01", periods=40).strftime("%Y-%m-%d"),
        outcome=[0, 1, 2, 0, 0] * 8,
    )


@pytest.fixture
def reference(table):
    return load(table, target="outcome", negative=0, categorical="thal", keep="seen")


@pytest.mark.parametrize("rows", [1, 2, 40])
def test_the_same_rows_come_back_equal(rows, table, reference, saved):
    shuffled = table.iloc[:rows, ::-1].rename(columns=str.upper).assign(extra="x")
    X, y = load_like(saved(shuffled.to_csv(index=False, sep=";", decimal=",")), reference)
    pd.testing.assert_frame_equal(X, reference.X[:rows])
    pd.testing.assert_series_equal(y, reference.y[:rows])


def test_spellings_gaps_and_new_values(reference, saved):
    text = "age,pain,thal,smokes,outcome\n50,NONE,7.0,yes,4\n-9,burning,9,,\n60.5,Légère,3,no,0\n"
    X, y = load_like(saved(text), reference, needed="age", missing=-9)
    assert list(X.columns) == list(reference.X.columns)
    np.testing.assert_array_equal(X["age"], [50, np.nan, 60.5])
    assert X["pain"].tolist() == ["none", np.nan, "légère"]
    assert X["thal"].tolist() == [7, np.nan, 3]
    assert X["smokes"].tolist() == [True, pd.NA, False]
    assert X[["oldpeak", "platelets", "seen"]].isna().all(axis=None)
    np.testing.assert_array_equal(y, [1, np.nan, 0])


def test_no_label_column(table, reference):
    X, y = load_like(table[["age"]], reference)
    assert y is None
    assert X["age"].tolist() == table["age"].tolist()
    assert X["pain"].dtype == reference.X["pain"].dtype


def test_rows_that_hold_only_an_identifier_are_kept(reference, saved):
    X, _ = load_like(saved("id,age,oldpeak,pain\nP1,,,\nP2,50,1.5,none\nP3,,,\n"), reference)
    np.testing.assert_array_equal(X["age"], [np.nan, 50, np.nan])


def test_text_labels_take_the_first_spelling_and_new_classes_survive(patients):
    new = pd.DataFrame({"age": [1, 2, 3], "pain": ["NONE", None, "burning"]})
    assert load_like(new, load(patients, target="pain"))[1].tolist() == ["none", np.nan, "burning"]


@pytest.mark.parametrize(
    ("text", "needed", "message"),
    [
        ("age,thal\n50,3", ["age", "pain"], "lacks 'pain'"),
        ("age,thal\n50,3", "agee", "Did you mean 'age'"),
        ("50,3,1\n60,7,0", (), "Its columns are 'x0'"),
        ("age,thal\n50,3\nold,3", (), "'age' holds numbers, but row 3 has 'old'"),
        ("age,pain\n50,2", (), "'pain' has '2' in row 2, where the first table has"),
        ("age,smokes\n50,often", (), "'smokes' has 'often'"),
        ("age,outcome\n50,ill\n60,well", (), "'outcome' has 'ill'"),
    ],
)
def test_a_table_that_does_not_match(text, needed, message, reference, saved):
    with pytest.raises(InputError, match=message):
        load_like(saved(text), reference, needed)
