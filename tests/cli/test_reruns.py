"""A command on a folder that holds work already, is in use, or cannot be written."""

import json
import shutil
import sys
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from cli.command import SEARCH, SELECT, SMALL, assert_one_message, contents, heartjax, searches

from heartjax import devices
from heartjax.cli import archive
from heartjax.cli.compilation_cache import _remove_damaged, compress_executable
from heartjax.cli.search_tasks import SearchTask
from heartjax.engine import selection
from heartjax.evaluation import outer_fold
from heartjax.locks import locked

pytestmark = pytest.mark.usefixtures("no_figures")

OWN_OPTIMIZER = """
import heartjax as hj

class Shift(hj.Optimizer):
    def propose(self, state, draws):
        return state.population.positions + {step}, state.memory
"""
OWN = ("optimizer=custom", "optimizer.custom._target_=shifting.Shift")
GRID = ("-m", *SEARCH, "hydra.output_subdir=.hydra")


@pytest.fixture(scope="module")
def originals(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    assert heartjax(*SEARCH, data, "export=md", folder=folder / "job").status == 0
    assert heartjax(*GRID, data, "seed=0,1", folder=folder / "grid").status == 0
    return folder


@pytest.fixture
def job(originals, tmp_path):
    return shutil.copytree(originals / "job", tmp_path / "job")


@pytest.fixture
def grid(originals, tmp_path):
    return shutil.copytree(originals / "grid", tmp_path / "grid")


@pytest.fixture
def no_search(originals, monkeypatch):
    monkeypatch.setattr(SearchTask, "run", mock.Mock(side_effect=AssertionError("searched")))


def test_a_rerun_restores_deleted_outputs_and_keeps_edited_ones(job, data, no_search):
    edited, *exports = (job / "export").iterdir()
    edited.write_text("My own words.")
    before = contents(job)
    for path in (job / "report.html", job / "runs.csv", *exports):
        path.unlink()
    run = heartjax(*SEARCH, data, "export=md", folder=job)
    assert run.status == 0 and "Finished earlier" in run.out, run.err
    assert contents(job) == before


def test_a_rerun_honours_a_new_export_and_changes_nothing_else(job, data, no_search):
    before = contents(job)
    assert heartjax(*SEARCH, data, "export=[tex,pdf]", folder=job).status == 0
    assert {path.suffix for path in (job / "export").iterdir()} == {".md", ".tex", ".pdf"}
    assert contents(job).items() > before.items()


def test_a_search_grows_by_repeats_and_optimizers(job, data):
    before = pd.read_csv(job / "runs.csv")
    with searches() as searched:
        run = heartjax(*SEARCH, data, "optimizer=[woa,mfo]", "repeats=3", folder=job)
    assert searched == {"woa": 1, "mfo": 3}, run.err
    assert run.table("runs.csv")[:2].equals(before)
    assert "mfo" in next(job.glob("export/01-*.md")).read_text()
    assert_one_message(heartjax(*SEARCH, data, "optimizer=de", folder=job), "settings (optimizer)")


def test_a_job_is_restored_from_its_result_alone(job, data):
    before = contents(job)
    shutil.rmtree(job / "searches")
    for name in ("outputs.npz", "runs.csv"):
        (job / name).unlink()
    assert heartjax(*SEARCH, data, folder=job).status == 0
    assert all(contents(job)[name] == before[name] for name in ("runs.csv", "result.json"))


def test_a_multirun_restores_its_own_outputs_and_its_jobs(grid, data, no_search):
    before = contents(grid)
    for name in ("summary.csv", "1/runs.csv"):
        (grid / name).unlink()
    assert heartjax(*GRID, data, "seed=0,1", "export=md", folder=grid).status == 0
    assert all(contents(grid)[name] == before[name] for name in ("summary.csv", "1/runs.csv"))
    assert list(grid.glob("0/export/*.md")) and list(grid.glob("export/*.md"))


def test_tables_come_back_from_the_archive_as_they_were(tmp_path):
    index = pd.MultiIndex.from_tuples([("a", 1), ("b", 2)], names=["name", None])
    columns = {
        "single": np.float32([0.1, np.nan]),
        "text": ["=1", None],
        "gaps": pd.array([1, None], "Int64"),
        "mixed": [True, "no"],
        3: pd.Categorical(["x", "y"]),
    }
    tables = [pd.DataFrame(columns, index), pd.DataFrame(columns).iloc[:0, :3]]
    archive.save(tmp_path / "a.npz", tables)
    for found, table in zip(archive.load(tmp_path / "a.npz"), tables, strict=True):
        pd.testing.assert_frame_equal(found, table, check_exact=True)


def test_an_interrupted_select_resumes_without_its_finished_work(data, tmp_path):
    judge, judged = outer_fold._judge, []

    def stop_at_the_second_fold(*arguments):
        judged.append(arguments)
        if len(judged) == 2:
            raise KeyboardInterrupt
        return judge(*arguments)

    command = (*SELECT, data, "n_jobs=1")
    with mock.patch.object(outer_fold, "_judge", stop_at_the_second_fold):
        assert heartjax(*command, folder=tmp_path).status == 130
        with mock.patch.object(selection, "search_many", wraps=selection.search_many) as search:
            assert "age" in heartjax(*command, folder=tmp_path).result()["selected"]
        assert not any(call.args[0] for call in search.call_args_list)

        before = contents(tmp_path)
        (tmp_path / "report.html").unlink()
        assert heartjax(*command, folder=tmp_path).status == 0
    assert len(judged) == 3 and contents(tmp_path) == before


def test_changed_code_is_refused_but_a_comment_is_not(data, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run(source, *settings, folder):
        (tmp_path / "shifting.py").write_text(source)
        try:
            return heartjax(*SMALL, data, *OWN, *settings, folder=folder)
        finally:
            del sys.modules["shifting"]

    folder, first, second = tmp_path / "out", *(OWN_OPTIMIZER.format(step=n) for n in (0.1, 0.2))
    assert run(first, "-m", folder=folder).status == 0
    before = contents(folder)
    assert "Finished earlier" in run("# Why.\n" + first, folder=folder / "0").out
    assert_one_message(run(second, folder=folder / "0"), "other code (shifting.Shift)")
    assert_one_message(run(second, "-m", "seed=0,1", folder=folder), "other code")
    assert contents(folder) == before


def test_another_kind_of_device_is_refused(job, grid, data, no_search, monkeypatch):
    before = contents(job), contents(grid)
    monkeypatch.setattr(devices, "device_name", lambda: "Z1")
    assert_one_message(heartjax(*SEARCH, data, folder=job), "another kind of device", "Z1")
    assert_one_message(heartjax(*GRID, data, "seed=0,1,2", folder=grid), "another kind of device")
    assert (contents(job), contents(grid)) == before


def test_results_that_record_no_scoring_stay_as_they_are(job, grid, data, no_search):
    for path in (job / "result.json", grid / "1" / "result.json"):
        result = json.loads(path.read_bytes())
        path.write_text(json.dumps({k: v for k, v in result.items() if k != "scoring"}))
    before = contents(job), contents(grid)
    run = heartjax(*SEARCH, data, folder=job)
    assert run.status == 0 and "scores differently" in run.out and "today's numbers" in run.out
    assert_one_message(heartjax(*SEARCH, data, "export=tex", folder=job), "scores differently")
    assert_one_message(heartjax(*GRID, data, "seed=0,1,2", folder=grid), "scores differently")
    assert (contents(job), contents(grid)) == before


def test_a_refused_command_adds_no_job_and_leaves_hydras_files(job, grid, data, no_search):
    before = contents(job), contents(grid)
    assert_one_message(heartjax(*GRID, data, "seed=0,5", "cv=3", folder=grid), "settings (cv)")
    assert_one_message(heartjax(*GRID[1:], data, "seed=5", folder=job), "other settings (seed)")
    assert_one_message(heartjax(*GRID, data, folder=job), "a single job")
    assert_one_message(heartjax(*SEARCH, data, folder=grid), "a multirun")
    assert (contents(job), contents(grid)) == before


@pytest.mark.parametrize("mode", [(), ("-m",)], ids=["job", "multirun"])
def test_a_folder_in_use_or_out_of_reach_is_refused_at_once(mode, data, tmp_path, no_search):
    with locked(tmp_path, "command"):
        assert_one_message(heartjax(*mode, *SEARCH, data, folder=tmp_path), "in use")
    assert not any(tmp_path.iterdir())
    (tmp_path / "file").touch()
    run = heartjax(*mode, *SEARCH, data, folder=tmp_path / "file" / "out")
    assert_one_message(run, "Cannot write", "nothing was run")


def test_a_config_file_can_ask_for_a_multirun(grid, data, tmp_path, no_search):
    hydra = {"mode": "MULTIRUN", "sweep": {"dir": "grid"}, "sweeper": {"params": {"seed": "0,1"}}}
    config = {"defaults": ["config", "_self_"], "hydra": hydra}
    (tmp_path / "mine.yaml").write_text(json.dumps(config))
    run = heartjax("-cd", ".", "-cn", "mine", *SEARCH, data)
    assert run.status == 0 and "2 of 2 jobs finished" in run.out, run.err


def test_damaged_entries_leave_the_compilation_cache(tmp_path):
    entry = compress_executable(np.random.default_rng(0).bytes(1000))
    for name in "abc":
        (tmp_path / f"{name}-cache").write_bytes(entry)
    _remove_damaged(tmp_path)
    (tmp_path / "b-cache").write_bytes(entry[:500])
    (tmp_path / "c-cache").write_bytes(b"")
    _remove_damaged(tmp_path)
    assert [path.name for path in tmp_path.glob("*-cache")] == ["a-cache"]


def test_the_baseline_leaves_out_barred_columns(data, tmp_path):
    barred = heartjax(*SEARCH, data, "never=age", folder=tmp_path / "never")
    dropped = heartjax(*SEARCH, data, "data.drop=age", folder=tmp_path / "drop")
    scores = [each.result()["all_features_test_score"] for each in (barred, dropped)]
    assert scores[0] == scores[1]
    assert "with all allowed features (3)" in barred.out
