import errno
import json
import os
from pathlib import Path

import pytest
from cli.command import SEARCH, SELECT, assert_one_message, contents, heartjax, patients

from heartjax import InputError
from heartjax.evaluation.cross_check import CrossCheck

pytestmark = pytest.mark.usefixtures("no_figures")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (["data.path=absent.csv"], ["absent.csv"]),
        (["data.path=empty.csv"], ["empty"]),
        (["data.path=."], ["folder"]),
        (["data.path=header.csv"], ["rows"]),
        (["data.path=t.csv", "data.target=outcom"], ["Did you mean 'outcome'"]),
        (["data.path=t.csv", "data.target=age"], ["ridge"]),
        (["data.path=t.csv", "always=agee"], ["Did you mean 'age'"]),
        (["iteration=5"], ["Did you mean 'iterations'"]),
        (["data.targt=a"], ["Did you mean 'data.target'"]),
        (["optimizer=woaa"], ["Did you mean 'woa'"]),
        (["optimizer=woa", "optimizer.cs.pa=0.1"], ["cs", "not among the optimizers"]),
        (["task=selct"], ["Did you mean 'select'"]),
        (["data=t.csv"], ["data.path"]),
        (["data=hungarian"], ["HEARTJAX_DATA"]),
        (["population=10,30"], ["-m", "[10,30]"]),
        (["population=many"], ["population", "'many'"]),
        (["t.csv"], ["setting=value"]),
        (["export=docx"], ["docx", "csv"]),
        (["hydra.run.dirr=a"], ["Did you mean 'hydra.run.dir'"]),
        (["task=select", "assess.fold=2"], ["Did you mean 'assess.folds'"]),
        (["model=ridge", "model.alpa=2"], ["Did you mean 'model.alpha'"]),
        (["+populaton=5"], ["Did you mean 'population'"]),
        (["task=select", "assess=2"], ["assess.SETTING"]),
        (["n_jobs=0"], ["n_jobs", "0"]),
        (["costs=[1,2]", "costs.age=2"], ["list or by name"]),
        (["-m", "model=knn,ridge", "model.n_neighbors=5"], ["every job", "model.n_neighbors"]),
        (["task=select", "population=[5,6]"], ["one population"]),
        (["optimizer=custom", "optimizer.custom._target_=absent.Class"], ["Cannot import"]),
        (["optimizer=custom", "optimizer.custom.step=2"], ["+optimizer.custom.step="]),
        (["--config-dir", "absent"], ["not a folder"]),
    ],
    ids=lambda each: each[-1],
)
def test_bad_input_gives_one_message(settings, words):
    patients().to_csv("t.csv", index=False)
    Path("empty.csv").write_text("")
    Path("header.csv").write_text("age,outcome\n")
    assert_one_message(heartjax(*settings), *words)


def test_the_traceback_is_there_on_request(monkeypatch):
    monkeypatch.setenv("HYDRA_FULL_ERROR", "1")
    with pytest.raises(InputError, match=r"absent\.csv"):
        heartjax("data.path=absent.csv")


def test_a_failed_cross_check_fails_the_job_and_its_rerun(data, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("heartjax.cli.search_tasks.cross_check", lambda *_: CrossCheck(1, 9, 0, 2))
        assert_one_message(heartjax(*SEARCH, data, folder=tmp_path), "Cross-check FAILED")
    assert json.loads((tmp_path / "result.json").read_bytes())["cross_check"]["ok"] is False
    assert_one_message(heartjax(*SEARCH, data, folder=tmp_path), "Cross-check FAILED")


def test_a_finished_folder_is_reused_only_for_the_same_settings_and_data(tmp_path):
    patients().to_csv("t.csv", index=False)
    same, folder = (*SEARCH, "data.path=t.csv"), tmp_path / "out"
    assert heartjax(*same, folder=folder).status == 0
    before = contents(folder)

    assert "Finished earlier" in heartjax(*same, folder=folder).out
    assert_one_message(heartjax(*same, "seed=1", folder=folder), "other settings (seed)")
    assert_one_message(heartjax(*SELECT, "data.path=t.csv", folder=folder), "other settings")
    patients(seed=1).to_csv("t.csv", index=False)
    assert_one_message(heartjax(*same, folder=folder), "other data")
    assert contents(folder) == before


def test_a_full_disk_leaves_no_part_of_a_file(data, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    assert_one_message(heartjax(*SEARCH, data, folder=tmp_path), "No space left")
    assert contents(tmp_path) == {}


def test_an_interrupt_says_how_to_resume(data, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("heartjax.cli.sweeping.sweep", interrupt)
    run = heartjax(*SEARCH, data)
    assert run.status == 130 and "resume" in run.err
