"""What the command tells JAX about a GPU. None of this needs one."""

import json
import os
import subprocess
import sys
from types import SimpleNamespace
from unittest import mock

import pytest
from cli.command import SEARCH

from heartjax.cli import gpu
from heartjax.workers import take_gpu_memory_as_needed

PREALLOCATE, VISIBLE = "XLA_PYTHON_CLIENT_PREALLOCATE", "CUDA_VISIBLE_DEVICES"
FRACTIONS = ("XLA_PYTHON_CLIENT_MEM_FRACTION", "XLA_CLIENT_MEM_FRACTION")
LAUNCHERS = "hydra_plugins.hydra_submitit_launcher.submitit_launcher"
# Each Python process that starts a backend notes what it saw then.
WATCHING = f"""
import json, os, sys

if "submitit.local._local" not in sys.orig_argv:
    from jax._src import xla_bridge

    def start(platform, start=xla_bridge._init_backend):
        names = ("SUBMITIT_EXECUTOR", "{PREALLOCATE}", "{VISIBLE}")
        seen = [os.environ.get(name) for name in names]
        with open("backends.jsonl", "a") as file:
            print(json.dumps(seen), file=file)
        return start(platform)

    xla_bridge._init_backend = start
"""


@pytest.fixture(autouse=True)
def _no_choices_of_the_users():
    with mock.patch.dict(os.environ):
        for name in (PREALLOCATE, VISIBLE, *FRACTIONS):
            os.environ.pop(name, None)
        yield


def backends_started(folder, *arguments, **environment):
    (folder / "sitecustomize.py").write_text(WATCHING)
    environment |= {"PYTHONPATH": str(folder), "JAX_PLATFORMS": "cpu"}
    command = [sys.executable, "-m", "heartjax", *SEARCH, *arguments]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in (folder / "backends.jsonl").read_text().splitlines()]


def test_the_command_turns_preallocation_off_before_the_backend_starts(data, tmp_path):
    assert backends_started(tmp_path, data) == [[None, "false", None]]


@pytest.mark.skipif(os.name != "posix", reason="submitit needs POSIX")
def test_a_local_submitit_job_sees_the_users_gpus_and_its_parent_starts_no_backend(data, tmp_path):
    launcher = ("-m", "hydra/launcher=submitit_local")
    started = backends_started(tmp_path, *launcher, data, CUDA_VISIBLE_DEVICES="2,3")
    assert started == [["local", "false", "2,3"]]


@pytest.mark.parametrize(
    ("name", "value"), [(PREALLOCATE, "true"), *((name, "0.4") for name in FRACTIONS)]
)
def test_the_users_choice_about_memory_stands(name, value):
    os.environ[name] = value
    before = dict(os.environ)
    take_gpu_memory_as_needed()
    assert os.environ == before


def test_importing_changes_no_variable():
    script = "import os; before = dict(os.environ); import heartjax.cli.launch; "
    script += "print([n for n in os.environ if n not in before and n.startswith(('XLA', 'CUDA'))])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


@pytest.mark.parametrize(
    ("launcher", "count", "env_set", "of_the_command", "of_the_job", "expected"),
    [
        ("LocalLauncher", None, {}, None, "", None),
        ("LocalLauncher", None, {}, "GPU-a,GPU-b", "", "GPU-a,GPU-b"),
        ("LocalLauncher", None, {}, "", "", ""),
        ("LocalLauncher", 1, {}, "2,3", "0", "2"),
        ("LocalLauncher", 1, {}, None, "0", "0"),
        ("LocalLauncher", 0, {}, "2,3", "", ""),
        ("LocalLauncher", None, {VISIBLE: "1"}, "2,3", "1", "1"),
        ("SlurmLauncher", 1, {}, "2,3", "5", "5"),
    ],
)
def test_which_gpus_a_job_sees(launcher, count, env_set, of_the_command, of_the_job, expected):
    hydra = SimpleNamespace(
        launcher=SimpleNamespace(_target_=f"{LAUNCHERS}.{launcher}", gpus_per_node=count),
        job=SimpleNamespace(env_set=env_set),
    )
    os.environ[VISIBLE] = of_the_job
    gpu.reveal_gpus(hydra, of_the_command)
    assert os.environ.get(VISIBLE) == expected
