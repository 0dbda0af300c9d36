import json
import os
import subprocess
import sys
from pathlib import Path

import jax
import pytest
from engine.four_devices import run_sweep
from engine.samples import assert_same_search

import heartjax as hj

pytestmark = pytest.mark.usefixtures("layout")


@pytest.fixture(scope="module")
def elsewhere(tmp_path_factory, layout):
    """The folder and the report of sweeps that a new process ran on four CPU devices."""
    folder = tmp_path_factory.mktemp("four_devices")
    process = subprocess.run(
        [sys.executable, "-m", "engine.four_devices", folder],
        cwd=Path(__file__).parents[1],
        env=os.environ | {"JAX_NUM_CPU_DEVICES": "4", "JAX_PLATFORMS": "cpu"},
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr
    return folder, json.loads(process.stdout)


on_a_cpu = pytest.mark.skipif(
    jax.default_backend() != "cpu", reason="devices of two kinds round apart, and share no folder"
)


@on_a_cpu
def test_four_devices_give_the_results_of_one(elsewhere, on_table):
    folder, report = elsewhere
    assert report["devices"] == 4
    [four], [one] = hj.load_sweep(folder / str(on_table)).results, run_sweep(on_table).results
    assert_same_search(four, one)
    assert four.optimum == one.optimum


@on_a_cpu
def test_another_process_recognises_its_finished_work(elsewhere):
    folder = elsewhere[0] / "True"
    [saved] = folder.glob("searches/*")
    written = saved.stat().st_mtime_ns
    run_sweep(True, folder)
    assert [path.stat().st_mtime_ns for path in folder.glob("searches/*")] == [written]


def test_importing_and_searching_change_no_global_state(elsewhere):
    assert elsewhere[1]["changed"] == []
