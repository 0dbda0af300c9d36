"""Folders that release 0.1.0 wrote still count as finished, and still join a summary."""

import json
import os
import shutil
from pathlib import Path

import pytest
from cli.command import PROBLEM, assert_one_message, contents, heartjax, offline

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
    assert_one_message(heartjax(*SEARCH, "always=age", folder=folder), "other settings (always)")
    assert contents(folder) == before


def test_a_released_multirun_takes_a_new_job(released):
    folder = released / "multirun"
    header, *rows = (folder / "summary.csv").read_text().splitlines()
    run = heartjax(*GRID, "optimizer=cs,hho,woa", folder=folder)
    assert run.status == 0 and run.out.count("Finished earlier") == 2, run.err
    summary = run.table("summary.csv")
    assert summary["optimizer"].tolist() == ["cs", "hho", "woa"]
    assert (folder / "summary.csv").read_text().splitlines()[:3] == [header, *rows]

    old, new = (run.result(job)["settings"] for job in "02")
    del old["data"]["test_path"], old["optimizer"], new["optimizer"]
    assert new == old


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
