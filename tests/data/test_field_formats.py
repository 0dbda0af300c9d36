"""MATLAB, LIBSVM, SPSS, Stata and SAS files; labels apart; samples as columns."""

import bz2
import lzma
import pickle

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from scipy.io import savemat
from scipy.sparse import csc_matrix

from heartjax.data import limits
from heartjax.data.loading import load, load_like
from heartjax.errors import InputError

X = np.random.default_rng(0).normal(size=(12, 5)).round(2)
Y = np.arange(12) % 2
WORDS = np.array(["well", "ill"], dtype=object)[Y]
WRITERS = {
    "sav": pyreadstat.write_sav,
    "dta": pyreadstat.write_dta,
    "xpt": pyreadstat.write_xport,
    "mat": lambda table, path: savemat(path, {"X": table.iloc[:, :-1], "Y": table.iloc[:, -1]}),
}


def assert_holds(data, y=Y):
    np.testing.assert_array_equal(data.X, X)
    assert data.y.tolist() == list(y)


@pytest.mark.parametrize(
    ("variables", "settings", "y"),
    [
        ({"X": X, "Y": Y[:, None], "order": np.arange(12)}, {}, Y),
        ({"fea": csc_matrix(X), "gnd": Y.astype(np.uint8)}, {}, Y),
        ({"genes": X, "kind": WORDS}, {}, WORDS),
        ({"X": X, "Y": WORDS.astype(str)}, {}, WORDS),
        ({"X": X.T, "Y": Y}, {"transpose": True}, Y),
        ({"table": np.column_stack([X, Y])}, {}, Y),
    ],
)
def test_matlab(variables, settings, y, tmp_path):
    savemat(path := tmp_path / "table.mat", variables, do_compression=True)
    assert_holds(load(path, **settings), y)


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"X": X.T, "Y": Y}, "Set transpose to true"),
        ({"X": X, "Y": np.eye(2)[Y]}, "one label for each sample"),
        ({"train": X, "test": X}, "holds 'train', 'test'"),
        ({"X": X, "age": Y, "sex": Y}, "as a vector Y"),
    ],
)
def test_an_ambiguous_matlab_file(variables, message, tmp_path):
    savemat(path := tmp_path / "table.mat", variables)
    with pytest.raises(InputError, match=message):
        load(path)


@pytest.mark.parametrize("pack", [bytes, bz2.compress, lzma.compress])
def test_libsvm_leaves_out_zeros(pack, saved):
    data = load(saved(pack(b"# made by hand\n-1\n+1 1:0.5 3:2 # a remark\n-1 2:-1e-2 3:4\n")))
    assert data.X.to_dict("list") == {"x1": [0, 0.5, 0], "x2": [0, 0, -0.01], "x3": [0, 2, 4]}
    assert data.y.tolist() == [-1, 1, -1]
    assert load_like(saved("2:7\n"), data)[0].to_numpy().tolist() == [[0, 7, 0]]


def test_a_far_libsvm_index_is_refused_before_the_table_is_filled(saved):
    with pytest.raises(InputError, match="2,000,000,000 columns"):
        load(saved("1 1:1\n0 2000000000:1\n"))


@pytest.fixture
def numbers(patients):
    return patients.drop(columns="pain").rename(columns={"platelets": "cells"}).astype(float)


@pytest.mark.parametrize("kind", WRITERS)
def test_a_format_is_known_by_its_content_and_is_limited(kind, numbers, tmp_path, monkeypatch):
    WRITERS[kind](numbers, path := tmp_path / f"table.{kind}")
    path = path.rename(tmp_path / "table.csv")
    data = load(path)
    np.testing.assert_allclose(np.column_stack([data.X, data.y]), numbers, rtol=1e-14)
    monkeypatch.setattr(limits, "MOST_ROWS", 20)
    with pytest.raises(InputError, match="rows; the limit is 20"):
        load(path)


@pytest.mark.parametrize("kind", WRITERS)
def test_a_file_that_is_cut_short_is_refused(kind, numbers, tmp_path):
    WRITERS[kind](numbers, path := tmp_path / f"table.{kind}")
    path.write_bytes(path.read_bytes()[:-205])
    with pytest.raises(InputError, match="damaged"):
        load(path)


@pytest.mark.parametrize("kind", ["sav", "dta"])
def test_value_labels_and_missing_codes(kind, tmp_path):
    table = pd.DataFrame({"age": [50, 999, 61, 70], "pain": [1, 2, 8, 1], "mood": [1, 3, 5, 2]})
    labels = {
        "pain": {1: "none", 2: "strong", 8: "Refused"},
        "mood": {1: "low", 5: "high"},
        "ill": {0: "No", 1: "Yes"},
    }
    options = {"missing_ranges": {"age": [999]}}
    if kind == "dta":
        table["age"], options = [50.0, "a", 61.0, 70.0], {"missing_user_values": {"age": ["a"]}}
    path = tmp_path / f"survey.{kind}"
    WRITERS[kind](table.assign(ill=[0, 1, 0, 1]), path, variable_value_labels=labels, **options)
    data = load(path)
    np.testing.assert_array_equal(data.X["age"], [50, np.nan, 61, 70])
    assert data.X["pain"].tolist() == ["none", "strong", np.nan, "none"]
    assert data.X["mood"].tolist() == [1, 3, 5, 2]
    assert data.y.tolist() == ["No", "Yes", "No", "Yes"]
    coded = load(path, positive=0, missing={"pain": 2}, keep="pain")
    assert (coded.y.tolist(), coded.X["pain"].count()) == ([1, 0, 1, 0], 2)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (pickle.dumps(X), "pickle"),
        (b"MATLAB 7.3 MAT-file" + bytes(600), "-v7"),
        (b"\x89HDF\r\n\x1a\n" + bytes(600), "HDF5"),
        (np.random.default_rng(0).bytes(3000), "no binary format that is read"),
    ],
    ids=range(4),
)
def test_another_binary_format_is_named(content, message, saved):
    with pytest.raises(InputError, match=message) as raised:
        load(saved(content))
    assert "encoding" not in str(raised.value)


@pytest.mark.parametrize(
    ("text", "y"),
    [
        ("\n".join(map(str, Y)), Y),
        ("class\n" + "\n".join(map(str, Y)), Y),
        (" ".join(map(str, Y)), Y),
        ("\n".join(WORDS), WORDS),
        ("\n".join(WORDS + " today"), WORDS + " today"),
        (pd.Series(Y, name="ill").to_csv(), Y),
        ("class\n" + "\n".join(WORDS), WORDS),
    ],
    ids=range(7),
)
def test_labels_in_a_file_of_their_own(text, y, saved):
    features = saved(pd.DataFrame(X).to_csv(index=False, header=False, sep=" "))
    assert_holds(load(features, labels=saved(text, "labels")), y)
    assert_holds(load(features, labels=y), y)


def test_labels_beside_the_names_of_rows_may_be_in_any_order(saved):
    names = [f"s{row}" for row in range(12)]
    features = saved(pd.DataFrame(X, names).add_prefix("gene").to_csv())
    labels = pd.DataFrame({"sample": names, "class": WORDS, "site": 1})[::-1]
    assert_holds(
        load(features, labels=saved(labels.to_csv(index=False), "y"), target="class"), WORDS
    )
    with pytest.raises(InputError, match="does not match"):
        load(features, labels=labels.assign(sample=range(12)))
    with pytest.raises(InputError, match=r"does not match .* at 's11'"):
        load(features, labels=labels[1:])
    with pytest.raises(InputError, match="11 labels, and the table has 12 rows"):
        load(features, labels=Y[1:])


@pytest.mark.parametrize("y", [Y, WORDS], ids=["numbers", "words"])
@pytest.mark.parametrize("kind", ["csv", "xlsx", "frame"])
def test_samples_as_columns(kind, y, tmp_path):
    table = pd.DataFrame(X).add_prefix("gene").assign(kind=y).T.add_prefix("s")
    source = table if kind == "frame" else tmp_path / f"genes.{kind}"
    if kind == "csv":
        source.write_text("Expression\n" + table.to_csv() + "Printed today\n")
    elif kind == "xlsx":
        table.to_excel(source, engine="openpyxl")
    data = load(source, target="kind", transpose=True)
    assert_holds(data, y)
    assert list(data.X) == [f"gene{place}" for place in range(5)]
    if kind == "xlsx":
        with pytest.raises(InputError, match="set transpose"):
            load(source, target="kind")
