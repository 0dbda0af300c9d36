"""Settings that map columns to values, on the command line and in a config file."""

import pytest
from cli.command import SEARCH, assert_one_message, heartjax, patients

import heartjax as hj

pytestmark = pytest.mark.usefixtures("no_figures")

NAMES = ("age", "blood pressure", "chol", "âge (années)", "outcome")
CODES = {"chol": 0, "blood pressure": [0, -9]}


@pytest.fixture
def table(tmp_path):
    frame = patients(names=NAMES)
    frame.loc[:5, ["chol", "age"]] = 0
    frame.loc[6:9, "blood pressure"] = [0, -9, 0, -9]
    frame.to_csv(path := tmp_path / "coded.csv", index=False)
    return path


@pytest.mark.parametrize(
    "settings",
    [
        ["data.missing={chol:0,blood pressure:[0,-9]}"],
        ["""+data.missing={ "chol": 0, 'blood pressure': [0, -9] }"""],
        ["data.missing.chol=0", "data.missing.blood pressure=[0,-9]"],
        ["--config-name", "mine"],
    ],
)
def test_missing_codes_by_column(settings, table, tmp_path):
    (tmp_path / "mine.yaml").write_text(f"defaults: [config, _self_]\ndata: {{missing: {CODES}}}")
    arguments = (*SEARCH, f"data.path={table}", "--config-dir", str(tmp_path), *settings)
    result = heartjax(*arguments, folder=tmp_path / "out").result()
    assert result["data_hash"] == hj.load(table, missing=CODES).digest != hj.load(table).digest


def test_a_multirun_tries_each_mapping(table, tmp_path):
    settings = ("data.missing={chol:0,age:0},-9", "costs={âge (années):3,blood pressure:2.5}")
    run = heartjax("-m", *SEARCH, f"data.path={table}", *settings, folder=tmp_path / "out")
    first, second = (run.result(job)["settings"] for job in "01")
    assert (first["data"]["missing"], second["data"]["missing"]) == ({"chol": 0, "age": 0}, -9)
    assert first["costs"] == {"âge (années)": 3, "blood pressure": 2.5}
    assert "costs={âge (années):3" in run.out


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (["data.missing={chol=0}"], "Write data.missing={name:value"),
        (["data.missing={chol:0,-9}"], "Write data.missing={name:value"),
        (["data.missing.chl=0"], "Did you mean 'chol'"),
        (["data.missing=-9", "data.missing.chol=0"], "as a list or by name"),
        (["task=ay2023", "data.missing.chol=0"], "does not use data.missing"),
    ],
)
def test_a_mapping_that_does_not_fit(settings, words, tmp_path):
    assert_one_message(heartjax(*settings, folder=tmp_path), words)


def test_settings_may_name_a_column_that_was_left_out(tmp_path):
    table = patients(names=("age", "dose", "noise", "futime", "died"))
    table.to_csv(path := tmp_path / "followed.csv", index=False)
    arguments = (*SEARCH, f"data.path={path}")
    run = heartjax(*arguments, "never=futime", "costs.futime=2", folder=tmp_path / "barred")
    assert "futime" not in run.result()["selected"]
    assert_one_message(heartjax(*arguments, "always=futime", folder=tmp_path), "data.keep")


def test_a_models_mapping_keeps_its_numbered_classes(table, tmp_path):
    settings = (f"data.path={table}", "data.positive=ill", "model=logistic", "cv=2")
    arguments = (*settings, "task=exhaustive", "max_features=1", "+model.class_weight={0:1,1:5}")
    assert heartjax(*arguments, folder=tmp_path / "out").result()["selected"] == ["age"]
    assert heartjax(*arguments, folder=tmp_path / "out").status == 0
