import importlib.metadata
import importlib.resources
import subprocess
import sys

import pytest
import yaml
from cli.command import heartjax

from heartjax.cli.tasks import TASKS
from heartjax.optimizers.registry import OPTIMIZERS
from heartjax.reading.datasets import DATASETS

CONFIGS = importlib.resources.files("heartjax.conf")


@pytest.mark.parametrize(
    ("flag", "text"),
    [("--help", "task=select"), ("--version", importlib.metadata.version("heartjax"))],
)
def test_help_and_version_do_not_import_jax(flag, text):
    command = [sys.executable, "-X", "importtime", "-m", "heartjax", flag]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert text in done.stdout
    assert "argparse" in imported and not imported & {"jax", "sklearn", "pandas"}


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_an_optimizers_config_holds_its_defaults(name):
    config = yaml.safe_load((CONFIGS / "optimizer" / f"{name}.yaml").read_text())
    assert config == {name: OPTIMIZERS[name]().settings()}


@pytest.mark.parametrize(
    ("group", "names"),
    [("task", TASKS), ("data", DATASETS), ("optimizer", [*OPTIMIZERS, "custom"])],
)
def test_each_choice_has_one_config(group, names):
    assert {path.name for path in (CONFIGS / group).iterdir()} == {f"{n}.yaml" for n in names}


def test_several_optimizers_can_be_chosen_and_set():
    run = heartjax("optimizer=[cs,mfo]", "optimizer.cs.pa=0.1", "--cfg", "job")
    chosen = yaml.safe_load(run.out)["optimizer"]
    assert list(chosen) == ["cs", "mfo"] and chosen["cs"]["pa"] == 0.1


def test_the_slurm_launcher_composes():
    run = heartjax("hydra/launcher=slurm", "hydra.launcher.partition=gpu", "--cfg", "hydra")
    launcher = yaml.safe_load(run.out)["hydra"]["launcher"]
    assert launcher["_target_"].endswith("SlurmLauncher")
    assert (launcher["partition"], launcher["gpus_per_node"]) == ("gpu", 1)


def test_a_main_config_of_the_users_builds_on_the_packaged_one(tmp_path):
    (tmp_path / "mine.yaml").write_text("defaults:\n  - config\n  - _self_\npopulation: 7\n")
    run = heartjax("--config-dir", str(tmp_path), "--config-name", "mine", "--cfg", "job")
    assert run.status == 0, run.err
    settings = yaml.safe_load(run.out)
    assert (settings["population"], settings["task"]) == (7, "search")
