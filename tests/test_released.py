"""Folders that release 0.1.0 wrote still open, and nothing is added to them."""

import json
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
from cli.command import PROBLEM, assert_one_message, contents, heartjax, offline, patients

import heartjax as hj
from heartjax.data.loading import load_like

BESIDE_CHECKOUT = Path(__file__).resolve().parents[2] / "shared" / "released"
RELEASED = Path(os.environ.get("HEARTJAX_RELEASED", BESIDE_CHECKOUT)) / "format-1"
SEARCH = ("optimizer=[woa,mfo]", "iterations=10", "repeats=3")
GRID = ("-m", "iterations=5", "repeats=2")
# Every task saved these, whether or not it used them.
SAVED_BY_ALL = {
    "population": 30,
    "iterations": None,
    "repeats": 20,
    "evaluations": None,
    "transfer": "threshold",
    "patience": None,
    "time_limit": None,
    "table": None,
    "optimizer": {"mfo": {"b": 1.0}},
}


@pytest.fixture(autouse=True)
def _offline(tmp_path_factory):
    with offline(tmp_path_factory.getbasetemp() / "cache"):
        yield


@pytest.fixture
def released(tmp_path):
    if not RELEASED.is_dir():
        pytest.skip("HEARTJAX_RELEASED names no folder of results from a release")
    folder = shutil.copytree(RELEASED, tmp_path / "released")
    for path in [folder, *folder.rglob("*")]:
        path.chmod(0o700)
    return folder


def test_a_released_job_is_finished_for_the_same_command_alone(released):
    folder = released / "search"
    before = contents(folder)
    run = heartjax(*SEARCH, "n_jobs=1", folder=folder)
    assert run.status == 0 and "Finished earlier" in run.out, run.err
    assert "scores differently (0.1.0)" in run.out
    assert_one_message(heartjax(*SEARCH, "always=age", folder=folder), "other settings (always)")
    assert contents(folder) == before


def test_a_released_multirun_or_sweep_takes_no_new_results(released):
    before = contents(released)
    run = heartjax(*GRID, "optimizer=cs,hho,woa", folder=released / "multirun")
    assert_one_message(run, "scores differently")
    data = hj.load("cleveland")
    with pytest.raises(hj.InputError, match="scores differently"):
        hj.sweep(hj.Problem(data.X, data.y), "fpa", folder=released / "sweep")
    assert contents(released) == before


@pytest.mark.parametrize(
    ("folder", "table"),
    [
        ("sweep", "sweep.expected.csv"),
        ("search", "search/runs.csv"),
        ("multirun/1", "multirun/1/runs.csv"),
    ],
)
def test_released_searches_open_whole(released, folder, table):
    expected = pd.read_csv(released / table)
    found = hj.load_sweep(released / folder).to_frame()[expected.columns]
    pd.testing.assert_frame_equal(found, expected, check_dtype=False)


def test_a_released_multirun_opens_as_one_sweep(released):
    expected = pd.concat(pd.read_csv(released / f"multirun/{job}/runs.csv") for job in "01")
    found = hj.load_sweep(released / "multirun").to_frame()[expected.columns]
    pd.testing.assert_frame_equal(found, expected.reset_index(drop=True), check_dtype=False)


def test_a_released_selection_is_finished_for_the_model_that_it_had(tmp_path):
    patients().to_csv(old := tmp_path / "old.csv", index=False)
    patients(20, seed=1).assign(id=range(20)).to_csv(new := tmp_path / "new.csv", index=False)
    data = hj.load(old)
    settings = {
        **SAVED_BY_ALL,
        "task": "select",
        "data": {"path": str(old), "test_path": str(new)},
        "model": {"name": "knn", "n_neighbors": 3},
        "repeats": 8,
    }
    result = {
        "format": 1,
        "settings": settings,
        "data_hash": f"{data.digest}+{hj.Dataset(*load_like(new, data)).digest}",
        "versions": {"heartjax": "0.1.0"},
        "cross_check": hj.CrossCheck().to_dict(),
    }
    (tmp_path / "result.json").write_text(json.dumps(result))
    command = ("task=select", f"data.path={old}", f"data.test_path={new}", "optimizer=mfo")
    run = heartjax(*command, "model=knn", folder=tmp_path)
    assert "Finished earlier" in run.out, run.err
    assert_one_message(heartjax(*command, folder=tmp_path), "other settings (model")
    assert_one_message(heartjax(*command, "model.n_neighbors=5"), "Add model=knn")


def test_saved_settings_count_only_if_the_task_uses_them(tmp_path):
    command = (*PROBLEM, "task=exhaustive", "max_features=1")
    result = heartjax(*command, folder=tmp_path).result()
    result["settings"] |= SAVED_BY_ALL
    result["settings"]["data"]["test_path"] = None
    del result["settings"]["size_penalty"]  # as if the setting were newer than the folder
    (tmp_path / "result.json").write_text(json.dumps(result))

    assert "Finished earlier" in heartjax(*command, folder=tmp_path).out
    other = heartjax(*command, "size_penalty=0.5", folder=tmp_path)
    assert_one_message(other, "other settings (size_penalty)")
