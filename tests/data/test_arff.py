"""ARFF and KEEL files are read by their own rules."""

import numpy as np
import pytest
from scipy.io import arff

from heartjax.data import limits
from heartjax.data.loading import load, load_like
from heartjax.errors import InputError

ARFF = """% A comment
@RELATION heart
@attribute 'patient\\'s age' numeric % in years
@attribute vessels {0,1,2}
@attribute pain { 'typical, strong', légère }
@attribute gene {aa,Aa,AA,NA,'?'}
@attribute note string
@attribute seen date "dd MM yyyy"
@attribute class {no,yes}
@DATA % the rows
63, 0, 'typical, strong', aa, 'it\\'s 5%', "01 02 2020", yes % checked
% Another
?, 2, légère, Aa, "a b", "02 02 2020", no
41.5,1,?,AA,'a b','03 02 2020',yes,{2}
50 1 "typical, strong" NA 12 ? no
{0 7, 3 '?', 4 'a b', 6 yes}
{}
"""
KEEL = """@relation k
@attribute Class{no, yes}
@attribute Age integer [35, 80]
@attribute Bmi real[15.0,40.0]
@attribute Cost real
@inputs Age, Bmi
@outputs Class
@data
no, 75, 23.7, 1
yes, 70, <null>, 2
yes, 72, 29.1, 3
"""


def cells(column):
    return column.astype(object).fillna("absent").tolist()


def test_each_cell_is_what_its_attribute_declares(saved):
    data = load(saved(ARFF))
    np.testing.assert_array_equal(data.X["patient's age"], [63, np.nan, 41.5, 50, 7, 0])
    assert cells(data.X["vessels"]) == [0, 2, 1, 1, 0, 0]
    assert cells(data.X["pain"])[:4] == ["typical, strong", "légère", "absent", "typical, strong"]
    assert cells(data.X["gene"]) == ["aa", "Aa", "AA", "NA", "?", "aa"]
    assert cells(data.X["note"]) == ["it's 5%", "a b", "a b", "12", "a b", "absent"]
    assert data.y.tolist() == ["yes", "no", "yes", "no", "yes", "no"]
    assert data.left_out == {"seen": "dates"}
    assert "no instance weights" in data.notes[0]


def test_a_second_file_is_read_alike(saved):
    data = load(saved(ARFF))
    assert load_like(saved(ARFF), data)[0].equals(data.X)


def test_missing_codes_apply_to_declared_levels(saved):
    assert cells(load(saved(ARFF), missing="NA").X["gene"])[3] == "absent"


def test_keel_names_its_label_and_its_features(saved):
    data = load(saved(KEEL))
    assert (data.y.name, list(data.X), list(data.left_out)) == ("Class", ["Age", "Bmi"], ["Cost"])
    np.testing.assert_array_equal(data.X["Bmi"], [23.7, np.nan, 29.1])
    assert "Cost" in load(saved(KEEL), keep="cost").X


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ARFF + "63, 0", "Row 18 has 2 fields"),
        (ARFF + "{0 63, 7 1}", "Row 18 is no sparse row"),
        (ARFF + "{0 63, 1", "Row 18 is no sparse row"),
        (KEEL + "No, 1, 2, 3\nno, old, 2, 3", "row 12 has 'No'.*row 13 has 'old'"),
        (KEEL.replace("Cost real", "Cost relational"), "has the type 'relational'"),
        (KEEL.replace("@outputs Class", "@outputs Klass"), "Did you mean 'Class'"),
        (KEEL.partition("@data")[0], "no rows"),
    ],
    ids=range(7),
)
def test_a_bad_file_names_the_cause(text, message, saved):
    with pytest.raises(InputError, match=message):
        load(saved(text))


def test_sparse_rows_are_measured_before_they_are_filled(saved, monkeypatch):
    monkeypatch.setattr(limits, "MOST_CELLS", 41)
    with pytest.raises(InputError, match="42 cells"):
        load(saved(ARFF))


@pytest.mark.parametrize("name", ["wild/heart-c.arff", "bench/colic.arff", "bench/credit.a.arff"])
def test_real_files_agree_with_scipy(name, public_data):
    expected, data = arff.loadarff(public_data / name)[0], load(public_data / name)
    for name, column in data.X.assign(**{data.y.name: data.y}).items():
        if expected[name].dtype.kind == "f":
            np.testing.assert_array_equal(column, expected[name])
        else:
            read = column.astype(object).fillna("?").astype(str)
            assert read.tolist() == expected[name].astype(str).tolist()
