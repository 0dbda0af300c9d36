"""Cores, worker processes and the GPU's memory."""

import os
import threading
import time

import joblib
import numpy as np
import pytest
from engine.samples import assert_same_search, small_problem, small_search, table

import heartjax as hj
from heartjax import devices, threads
from heartjax.workers import in_processes

PREALLOCATE = "XLA_PYTHON_CLIENT_PREALLOCATE"


@pytest.mark.parametrize(("n_jobs", "most"), [(1, 1), (3, 3), (4, 4), (-3, 6), (99, 8)])
def test_nested_threads_stay_within_n_jobs(n_jobs, most, monkeypatch):
    monkeypatch.setattr(threads, "_all_cores", lambda: 8)
    busy, peaks, lock = [], [], threading.Lock()

    def tile(_):
        with lock:
            busy.append(1)
            peaks.append(len(busy))
        time.sleep(0.002)
        busy.pop()

    with threads.limited_cores(n_jobs):
        assert threads.cores() == most
        list(threads.in_threads(lambda _: list(threads.in_lasting_threads(tile, range(9))), "ab"))
    assert len(peaks) == 18 and max(peaks) <= most and threads.cores() == 8


def test_one_core_changes_no_result_and_starts_no_thread(monkeypatch):
    def sweep(**options):
        return hj.sweep(small_problem(), ["cs", "hho"], 6, 12, 25, **options).results

    expected = sweep()
    monkeypatch.setattr(threads, "ThreadPoolExecutor", None)
    monkeypatch.setattr(threads, "_pool", None)
    for pair in zip(sweep(n_jobs=1), expected, strict=True):
        assert_same_search(*pair)
    selector = hj.FeatureSelector("naive_bayes", cv=3, n_jobs=1)
    assert selector.fit(*table()).selected_ == hj.exhaustive(small_problem(), n_jobs=1).selected
    assert np.isfinite(hj.assess(selector, *table(), folds=2, repeats=1).estimate)


@pytest.mark.parametrize("n_jobs", [0, 1.5, "all", True])
def test_a_bad_n_jobs_is_refused(n_jobs):
    with pytest.raises(hj.InputError, match="n_jobs must be"):
        small_search(small_problem(), n_jobs=n_jobs)


def test_workers_take_gpu_memory_as_needed_and_the_users_process_is_left_alone(monkeypatch):
    def in_a_users_worker():
        hj.Problem(np.eye(4), [0, 1, 0, 1], "naive_bayes", cv=2)
        return os.environ.pop(PREALLOCATE, None)

    monkeypatch.delenv(PREALLOCATE, raising=False)
    monkeypatch.setattr(threads, "_all_cores", lambda: 2)
    assert list(in_processes(os.getenv, [(PREALLOCATE,)] * 2)) == ["false"] * 2
    assert joblib.Parallel(2)([joblib.delayed(in_a_users_worker)()]) == ["false"]
    assert in_a_users_worker() is None


@pytest.mark.skipif(os.name == "nt" or not devices.on_cpu(), reason="needs sh, and no GPU")
def test_an_nvidia_gpu_that_jax_cannot_use_is_pointed_out(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.delenv("JAX_PLATFORMS", raising=False)
    assert devices.idle_gpu_note() is None
    program = tmp_path / "nvidia-smi"
    program.write_text("#!/bin/sh\necho 'NVIDIA-SMI has failed'; exit 9\n")
    program.chmod(0o755)
    assert devices.idle_gpu_note() is None
    program.write_text("#!/bin/sh\necho 'GPU 0: Tesla T4'\n")
    assert "JAX sees only the CPU" in devices.idle_gpu_note()
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")
    assert devices.idle_gpu_note() is None
