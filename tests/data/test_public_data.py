"""Real files, checked against their published descriptions and against pandas."""

import numpy as np
import pandas as pd
import pooch
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from heartjax.data.datasets import DatasetUnavailable, paper_features
from heartjax.data.loading import load, load_like
from heartjax.prepare.preparation import Preparation
from heartjax.prepare.splits import make_folds

NO_HEADER = {"names": [f"x{place}" for place in range(14)], "na_values": "?"}
# The rows, features and label of each file, and how pandas must be told to read it.
FILES = {
    "wild/kaggle_heart_303.csv": (303, 13, "target", {}),
    "wild/kaggle_heart_1025.csv": (1025, 13, "target", {}),
    "wild/kaggle_heart_918.csv": (918, 11, "HeartDisease", {}),
    "wild/islr_Heart.csv": (303, 13, "AHD", {}),
    "wild/heart_disease_uci.csv": (920, 14, "num", {"false_values": ["FAL SE"]}),
    "wild/framingham.csv": (4240, 15, "TenYearCHD", {}),
    "wild/framingham_decimal_comma.csv": (4183, 14, "TenYearCHD", {"sep": ";", "decimal": ","}),
    "wild/cardio_train.csv.gz": (70000, 11, "cardio", {"sep": ";"}),
    "wild/Z-Alizadeh sani dataset.xlsx": (303, 54, "Cath", {"engine": "openpyxl"}),
    "wild/heart_indonesian_empty_columns.csv": (303, 13, "target", {}),
    "uci/processed.cleveland.data": (303, 13, "x13", NO_HEADER),
    "uci/processed.hungarian.data": (294, 12, "x13", NO_HEADER),
    "uci/processed.switzerland.data": (123, 12, "x13", NO_HEADER),
    "uci/processed.va.data": (200, 12, "x13", NO_HEADER),
    "uci/heart.dat": (270, 13, "x13", NO_HEADER | {"sep": " "}),
    "uci/heart_failure_clinical_records_dataset.csv": (299, 11, "DEATH_EVENT", {}),
    "bench/sonar.csv": (208, 60, "target", {}),
    "bench/ionosphere.csv": (351, 33, "target", {}),
    "bench/spectf.csv": (267, 44, "target", {}),
    "bench/vehicle.csv": (846, 18, "target", {}),
    "bench/arrhythmia.csv": (452, 262, "target", {"na_values": "?"}),
    "bench/ecg200.csv": (200, 96, "target", {}),
    "bench/heart_sound_bispectral.csv.gz": (2867, 72, "target", {}),
    "bench/musk1.csv": (476, 166, "target", {}),
    "bench/spambase.csv.gz": (4601, 57, "target", {}),
    "bench/madelon.csv.gz": (2600, 500, "target", {}),
    "bench/colon.csv": (62, 2000, "target", {}),
}


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    def refuse(*args, **options):
        raise ConnectionError

    monkeypatch.setattr(pooch, "retrieve", refuse)
    monkeypatch.delenv("HEARTJAX_DATA", raising=False)


@pytest.fixture
def uci(public_data, monkeypatch):
    monkeypatch.setenv("HEARTJAX_DATA", str(public_data / "uci"))
    return public_data / "uci"


@pytest.mark.filterwarnings("ignore::UserWarning:openpyxl")
@pytest.mark.parametrize("name", FILES)
def test_a_public_file_needs_no_setting(name, public_data):
    rows, features, label, options = FILES[name]
    read = pd.read_excel if name.endswith(".xlsx") else pd.read_csv
    expected, data = read(public_data / name, **options), load(public_data / name)
    assert data.X.shape == (rows, features)
    assert data.y.tolist() == expected[label].tolist()
    decimals = data.X.select_dtypes("float").columns  # older pandas parses them inexactly
    np.testing.assert_allclose(data.X[decimals], expected[decimals].astype(float), rtol=1e-11)
    others = data.X.columns.difference(decimals)
    cells, wanted = (each[others].to_numpy(object, na_value=None) for each in (data.X, expected))
    assert (cells == wanted).all()
    assert not any("alone predicts" in note for note in data.notes)


def test_repeated_patients_do_not_inflate_the_score():
    """The widely shared file of 1,025 rows is Cleveland's patients, each three or four times."""
    once = load("cleveland")
    copies = np.random.default_rng(0).permutation(np.arange(1025) % 303)
    data = load(once.X.assign(target=once.y).iloc[copies])
    folds = make_folds(5, data.X, data.y.to_numpy(), seed=0, stratify=True)
    model = make_pipeline(Preparation(), KNeighborsClassifier(3))
    assert cross_val_score(model, data.X, data.y, cv=5).mean() > 0.93
    assert 0.72 < cross_val_score(model, data.X, data.y, cv=folds).mean() < 0.85


def test_cleveland_and_the_papers_form_of_it():
    data = load("cleveland")
    assert (data.X.shape, data.y.sum(), data.name) == ((303, 13), 139, "cleveland")
    matrix = Preparation(one_hot=["cp", "slope", "thal"]).fit_transform(paper_features(data).X)
    assert matrix.shape == (297, 20)


def test_the_bundled_cleveland_equals_the_original(uci):
    original = pd.read_csv(uci / "processed.cleveland.data", header=None, na_values="?")
    data = load("cleveland")
    for place, (_, column) in enumerate(data.X.items()):
        if column.dtype == "category":
            np.testing.assert_array_equal(column.factorize()[0], original[place].factorize()[0])
        else:
            np.testing.assert_array_equal(column, original[place])
    np.testing.assert_array_equal(data.y, original[13] > 0)


@pytest.mark.parametrize(("name", "rows"), [("hungarian", 294), ("switzerland", 123), ("va", 200)])
def test_the_hospitals_share_their_columns(name, rows, uci):
    cleveland, data = load("cleveland"), load(name)
    assert len(data.y) == rows
    assert data.X.dtypes.equals(cleveland.X.dtypes)
    assert not (data.X["chol"] == 0).any()
    X, y = load_like(name, cleveland)
    pd.testing.assert_frame_equal(X, data.X)
    pd.testing.assert_series_equal(y, data.y)


def test_follow_up_time_is_left_out_unless_kept(uci):
    data = load("heart_failure")
    assert (data.X.shape, data.y.sum()) == ((299, 11), 96)
    assert "Left out 'time': follow-up time leaks the outcome." in data.notes
    assert "time" in load("heart_failure", keep=["time"]).X
    assert load("heart_failure", target="time").y.max() == 285


def test_a_download_is_checked_against_its_hash(saved, monkeypatch):
    calls = []

    def retrieve(address, known_hash, **options):
        calls.append((address, known_hash))
        return saved("63,1,4,140,0,0,1,112,1,3,2,?,?,2\n44,1,4,130,209,0,1,127,0,0,?,?,?,0\n")

    monkeypatch.setattr(pooch, "retrieve", retrieve)
    assert load("va").y.tolist() == [1, 0]
    [(address, known_hash)] = calls
    assert address.endswith("/heart-disease/processed.va.data")
    assert known_hash.startswith("sha256:e7c93d8d")


def test_offline_the_message_says_which_file_to_put_where():
    with pytest.raises(DatasetUnavailable, match=r"as processed\.va\.data, in .*HEARTJAX_DATA"):
        load("va")


def test_a_changed_local_file_is_refused(saved, monkeypatch):
    monkeypatch.setenv("HEARTJAX_DATA", str(saved("1,2,3", "processed.va.data").parent))
    with pytest.raises(DatasetUnavailable, match="SHA-256 differs"):
        load("va")
