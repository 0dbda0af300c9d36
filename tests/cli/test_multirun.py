import math
import os
import shutil
import signal
import subprocess
import sys

import pytest
from cli.command import PROBLEM, SEARCH, SELECT, SMALL, contents, heartjax, searches
from hydra.core.plugins import Plugins
from hydra.plugins.sweeper import Sweeper

from heartjax import load_sweep

pytestmark = pytest.mark.usefixtures("no_figures")

GRID = ("-m", *SMALL, "optimizer=woa,mfo", "seed=0,1")
# The command, except that the third job stops before its last file and waits to be killed.
STALLING = """
import sys
from heartjax.cli import job, main

def write_json(path, record, write=job.write_json):
    if path.parent.name == "2":
        print("stalled", flush=True)
        sys.stdin.read()
    write(path, record)

job.write_json = write_json
main.main()
"""


@pytest.fixture(scope="module")
def unbroken(data, tmp_path_factory):
    return heartjax(*GRID, data, folder=tmp_path_factory.mktemp("grid"))


@pytest.fixture
def grid(unbroken, tmp_path):
    return shutil.copytree(unbroken.folder, tmp_path / "grid")


def results(folder):
    return {n: each for n, each in contents(folder).items() if n.endswith((".csv", ".json"))}


def test_a_multirun_ends_with_one_summary_and_one_report(unbroken):
    summary = unbroken.table("summary.csv")
    assert {"dataset", "population"} < set(summary)
    jobs = summary[["optimizer", "seed", "job"]].to_numpy().tolist()
    assert jobs == [["woa", 0, 0], ["woa", 1, 1], ["mfo", 0, 2], ["mfo", 1, 3]]
    bests = [unbroken.result(job)["fitness"] for job in "0123"]
    assert summary["fitness_min"].tolist() == pytest.approx(bests)
    assert "4 of 4 jobs finished" in unbroken.page()


def test_jobs_find_their_folders_and_new_ones_take_free_numbers(grid, data):
    (grid / "3" / "result.json").replace(grid / "3" / "started.json")  # as if it had been killed
    with searches() as searched:
        run = heartjax(
            "-m", *SMALL, data, "optimizer=random,mfo", "seed=1", "repeats=3", folder=grid
        )
    assert searched == {"random": 3, "mfo": 1}, run.err
    jobs = run.table("summary.csv")[["job", "optimizer", "seed", "repeats"]].to_numpy().tolist()
    assert jobs[2:] == [[2, "mfo", 0, 2], [3, "mfo", 1, 3], [4, "random", 1, 3]]
    assert len(load_sweep(grid).results) == len(jobs) == 5
    assert not list(grid.rglob("started.json"))


@pytest.mark.parametrize(
    ("subdir", "names"), [("s${seed}", ["s1", "s0"]), ("${hydra.job.num}_${seed}", ["0_1", "1_0"])]
)
def test_a_subdir_of_the_users_is_honoured(subdir, names, data, tmp_path):
    for seeds in ("seed=1", "seed=0,1"):
        run = heartjax("-m", *SEARCH, data, seeds, f"hydra.sweep.subdir={subdir}", folder=tmp_path)
    assert [run.result(name)["settings"]["seed"] for name in names] == [1, 0]
    assert run.out.count("Finished earlier") == 1


def test_a_tuning_sweeper_gets_each_jobs_mean_fitness(grid, data, monkeypatch):
    """Like Optuna's, this sweeper launches a trial at a time, may repeat one, and returns None."""
    values = []

    def sweep(self, arguments):
        fixed = [each for each in arguments if "interval" not in each]
        for number, b in enumerate(["0.5", "1.0", "many", "0.5"]):
            [job] = self.launcher.launch([[*fixed, f"optimizer.woa.b={b}"]], initial_job_idx=number)
            values.append(float(job.return_value))

    for sweeper in Plugins.instance().discover(Sweeper):
        monkeypatch.setattr(sweeper, "sweep", sweep)
    with searches() as searched:
        run = heartjax("-m", *SEARCH, data, "optimizer.woa.b=interval(0,2)", folder=grid)
    new, saved = (run.table(f"{job}/runs.csv")["fitness"].mean() for job in (4, 0))
    assert values == pytest.approx([new, saved, math.inf, new]) and searched == {"woa": 2}
    assert "1 of 4 jobs failed" in run.err


def test_a_failed_job_loses_no_others(data, tmp_path):
    run = heartjax("-m", *SELECT, data, "always=dose,absent,site", folder=tmp_path)
    assert run.status == 1
    assert "1 of 3 jobs failed" in run.err and "Traceback" not in run.err
    summary = run.table("summary.csv")
    assert summary[["always", "job"]].to_numpy().tolist() == [["dose", 0], ["site", 2]]
    assert summary["estimate"].between(0.5, 1).all()
    assert "2 of 3 jobs finished" in run.page() and "absent" in run.page()


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_killed_multirun_resumes_to_the_unbroken_results(unbroken, data, tmp_path):
    command = [sys.executable, "-c", STALLING, *GRID, data, f"hydra.sweep.dir={tmp_path}"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, **pipes, text=True) as child:
        try:
            assert "stalled\n" in child.stdout
        finally:
            child.kill()
    assert child.returncode == -signal.SIGKILL
    assert sorted(path.parent.name for path in tmp_path.glob("*/result.json")) == ["0", "1"]

    resumed = heartjax(*GRID, data, folder=tmp_path)
    assert resumed.status == 0 and resumed.out.count("Finished earlier") == 2
    assert results(tmp_path) == results(unbroken.folder)


def test_other_settings_overwrite_nothing_of_a_multirun(unbroken, data):
    before = contents(unbroken.folder)
    run = heartjax(*GRID, data, "size_penalty=0.5", folder=unbroken.folder)
    assert run.status == 1 and "other settings (size_penalty)" in run.err
    assert contents(unbroken.folder) == before


@pytest.mark.skipif(os.name != "posix", reason="submitit needs POSIX")
def test_submitit_gives_the_same_results_in_a_free_folder(unbroken, grid, data):
    shutil.rmtree(grid / "2")
    launcher = "hydra/launcher=submitit_local"
    run = heartjax("-m", *SMALL, "optimizer=mfo", data, launcher, folder=grid)
    assert run.result("2") == unbroken.result("2")
    assert run.table("summary.csv").equals(unbroken.table("summary.csv"))


def test_a_multirun_over_tasks_gives_each_its_own_settings(data, tmp_path):
    run = heartjax("-m", *PROBLEM, data, "task=exhaustive,search", folder=tmp_path)
    assert "population" not in run.result("0")["settings"]
    assert run.result("1")["settings"]["population"] == 30
    assert run.table("summary.csv")["job"].tolist() == [1, 1, 1, 1, 1, 0]


def test_a_multirun_over_tasks_takes_a_setting_that_the_default_task_lacks(tmp_path, monkeypatch):
    seen = []
    monkeypatch.setattr("heartjax.cli.job._run", lambda settings, *_: seen.append(settings))
    run = heartjax("-m", "task=ay2023,haseena2022", "splits=2", folder=tmp_path)
    assert run.status == 0, run.err
    found = [(each.task, each.splits, each.test_size) for each in seen]
    assert found == [("ay2023", 2, 0.2), ("haseena2022", 2, 0.3)]


def test_a_setting_labels_results_even_against_null_but_n_jobs_does_not(data, tmp_path):
    run = heartjax("-m", *SEARCH, data, "n_jobs=1,2", "max_features=null,2", folder=tmp_path)
    assert run.status == 0, run.err
    summary = run.table("summary.csv")
    assert "max_features" in summary and "n_jobs" not in summary
    assert "max_features=2" in run.page() and "n_jobs" not in run.page()
