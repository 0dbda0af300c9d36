"""A sweep's folder never yields, or takes, results that were made in another way."""

import errno
import os
import subprocess
import sys
import tempfile
from unittest import mock

import numpy as np
import pytest
from engine.samples import SMALL, small_problem, small_search
from sklearn.naive_bayes import GaussianNB

import heartjax as hj
from heartjax import devices
from heartjax.engine import cell, provenance
from heartjax.locks import locked

STEP = 0.0
HOLDING = """
import pathlib, sys
from heartjax.locks import locked

with locked(pathlib.Path(sys.argv[1]), "sweep"):
    print("held", flush=True)
    sys.stdin.read()
"""


class Jitter(hj.Optimizer):
    def propose(self, state, draws):
        positions = state.population.positions
        return positions + STEP * draws.normal(positions.shape), state.memory


class OwnBayes(GaussianNB):
    def predict(self, X):
        return super().predict(X + STEP)


def own_scorer(fitted, X, y):
    return fitted.score(X, y) - STEP


@pytest.fixture(scope="module")
def found():
    return small_search(small_problem())


@pytest.fixture
def searches(found, monkeypatch):
    """Stands in for every search, and counts them."""
    search = mock.Mock(return_value=[found])
    monkeypatch.setattr(cell, "search_many", search)
    return search


def sweep(folder, problem=None, optimizer="woa", **options):
    options |= {"repeats": SMALL["repeats"], "table": False, "folder": folder}
    return hj.sweep(problem or small_problem(), optimizer, **options)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("optimizer", "options", "cause"),
    [
        (Jitter, {}, "the optimizer's code"),
        ("woa", {"model": OwnBayes()}, "the model's code or settings"),
        ("woa", {"metric": own_scorer}, "the scorer's code or settings"),
    ],
)
def test_changed_code_is_refused(optimizer, options, cause, tmp_path, searches, monkeypatch):
    problem = small_problem(**options)
    sweep(tmp_path, problem, optimizer)
    sweep(tmp_path, small_problem(**options), optimizer)
    before = contents(tmp_path)
    monkeypatch.setitem(globals(), "STEP", 0.5)
    monkeypatch.setattr("jax.clear_caches", lambda: None)  # other tests reuse the programs
    for each in (problem, small_problem(**options)):
        with pytest.raises(hj.InputError, match=f"differs in {cause}. Use a new folder"):
            sweep(tmp_path, each, optimizer)
    assert contents(tmp_path) == before and searches.call_count == 1


def test_an_optimizer_runs_as_it_is_now_and_not_as_it_was_compiled(monkeypatch):
    problem = small_problem()

    def improves():
        curves = hj.search(problem, Jitter, 2, 30, 4, table=True).curves
        return np.any(curves[:, -1] < curves[:, 0])

    assert not improves()
    monkeypatch.setitem(globals(), "STEP", 0.5)
    assert improves()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (mock.patch.object(devices, "device_name", lambda: "2 x Z1"), r"device \(.*, not Z1\)"),
        (mock.patch.dict(os.environ, HEARTJAX_LAYOUT="gpu"), r"layout \(cpu, not gpu\)"),
        (mock.patch.object(provenance, "SCORING_VERSION", 0), "scores differently"),
    ],
    ids=["device", "layout", "release"],
)
def test_another_device_or_release_is_refused(change, cause, tmp_path, searches, monkeypatch):
    monkeypatch.setenv("HEARTJAX_LAYOUT", "cpu")
    sweep(tmp_path)
    before = contents(tmp_path)
    with change:
        with pytest.raises(hj.InputError, match=cause):
            sweep(tmp_path, optimizer=["woa", "cs"])
        assert len(hj.load_sweep(tmp_path).results) == 1
    assert contents(tmp_path) == before


def test_another_number_of_cores_or_devices_resumes(tmp_path, searches, monkeypatch):
    for name in ("CPU, 1 core", "4 x CPU, 16 cores"):
        monkeypatch.setattr(devices, "device_name", lambda name=name: name)
        sweep(tmp_path)
    assert searches.call_count == 1


def test_a_second_sweep_is_refused_while_the_first_runs(tmp_path, searches):
    def intrude(share):
        with pytest.raises(hj.InputError, match="in use by another sweep"):
            sweep(tmp_path, optimizer=["woa", "cs"])

    sweep(tmp_path, progress=intrude)
    assert searches.call_count == 1 and len(hj.load_sweep(tmp_path).results) == 1


def test_a_killed_process_leaves_no_lock(tmp_path, searches):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLDING, tmp_path], **pipes) as child:
        try:
            child.stdout.readline()
            with pytest.raises(hj.InputError, match="in use"):
                sweep(tmp_path)
        finally:
            child.kill()
    sweep(tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["searches", "sweep.json"]


@pytest.mark.skipif(os.name != "posix", reason="needs flock")
@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK])
def test_a_file_system_without_locks_works(code, tmp_path):
    (tmp_path / ".sweep.lock").touch()  # as a killed process leaves it
    with mock.patch("fcntl.flock", side_effect=OSError(code, "")), locked(tmp_path, "sweep"):
        pass
    assert not any(tmp_path.iterdir())


def test_a_read_only_folder_is_refused_before_any_search_unless_finished(tmp_path, searches):
    sweep(tmp_path)
    refusal = OSError(errno.EROFS, "Read-only file system")
    with mock.patch.object(tempfile, "TemporaryFile", side_effect=refusal):
        sweep(tmp_path)
        with pytest.raises(hj.InputError, match=r"Cannot write .*Read-only.*nothing was run"):
            sweep(tmp_path, optimizer=["woa", "cs"])
    assert searches.call_count == 1
