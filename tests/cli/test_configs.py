import copy
import importlib.metadata
import subprocess
import sys
from dataclasses import asdict
from types import SimpleNamespace

import pytest
import yaml
from cli.command import heartjax
from hydra.core.config_store import ConfigStore

from heartjax.cli.tasks import TASKS
from heartjax.data.datasets import DATASETS
from heartjax.fitness.models.registry import MODELS
from heartjax.optimizers.registry import OPTIMIZERS
from heartjax.settings import (
    SAMPLED_ROWS,
    AssessSettings,
    ProblemSettings,
    SearchSettings,
)


def composed(*arguments):
    run = heartjax(*arguments, "--cfg", "job")
    assert run.status == 0, run.err
    return yaml.safe_load(run.out)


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


def test_every_optimizer_can_be_chosen_with_its_defaults():
    chosen = composed(f"optimizer=[{','.join(OPTIMIZERS)}]")["optimizer"]
    assert chosen == {name: kind().settings() for name, kind in OPTIMIZERS.items()}


@pytest.mark.parametrize("name", MODELS)
def test_every_model_can_be_chosen_with_its_defaults(name):
    assert composed(f"model={name}")["model"] == {"name": name, **MODELS[name].settings}


def test_a_new_model_needs_no_config_file(monkeypatch):
    monkeypatch.setattr(ConfigStore.instance(), "repo", copy.deepcopy(ConfigStore.instance().repo))
    monkeypatch.setitem(MODELS, "tree", SimpleNamespace(settings={"depth": 2}))
    assert composed("model=tree", "model.depth=3")["model"] == {"name": "tree", "depth": 3}


@pytest.mark.parametrize("name", DATASETS)
def test_every_dataset_can_be_chosen(name):
    assert composed(f"data={name}")["data"]["name"] == name


@pytest.mark.parametrize("name", TASKS)
def test_a_task_lists_the_settings_of_its_schema_alone(name):
    settings = composed(f"task={name}")
    assert set(settings) == set(asdict(TASKS[name].schema()))
    assert (settings["task"], settings["n_jobs"]) == (name, None)


def test_the_defaults_are_the_librarys():
    shared = asdict(ProblemSettings()) | asdict(SearchSettings()) | {"max_rows": SAMPLED_ROWS}
    selecting = shared | {
        "repeats": None,
        "model": {"name": "auto"},
        "assess": asdict(AssessSettings()),
    }
    for settings, expected in ((composed(), shared), (composed("task=select"), selecting)):
        assert {name: settings[name] for name in expected} == expected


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


def test_a_main_config_of_the_users_can_choose_the_task_and_its_groups(tmp_path):
    choices = "override task: select, override model: ridge, override optimizer: de"
    (tmp_path / "mine.yaml").write_text(f"defaults: [config, _self_, {choices}]\nrepeats: 3\n")
    settings = composed("-cd", ".", "-cn", "mine")
    assert (settings["task"], settings["repeats"]) == ("select", 3)
    assert (settings["model"]["name"], list(settings["optimizer"])) == ("ridge", ["de"])


def test_config_path_holds_the_main_config_and_config_dir_more_groups(tmp_path):
    (tmp_path / "main").mkdir()
    (tmp_path / "main" / "config.yaml").write_text("seed: 7\n")
    (tmp_path / "more" / "model").mkdir(parents=True)
    (tmp_path / "more" / "model" / "wide.yaml").write_text("name: knn\nn_neighbors: 9\n")
    for path in ("main", str(tmp_path / "main")):
        settings = composed("-cp", path, "-cd", "more", "model=wide")
        assert (settings["seed"], settings["model"]["n_neighbors"]) == (7, 9)


def test_cfg_shows_a_multiruns_first_job_or_one_package():
    assert composed("-m", "seed=3,4", "optimizer=de,woa")["seed"] == 3
    shown = composed("task=benchmark", "data=[va,hungarian]", "--package", "data")
    assert shown["name"] == ["va", "hungarian"]


@pytest.mark.parametrize(
    ("flags", "text"),
    [
        (["task=select", "--info", "defaults"], "task/select"),
        (["-i", "searchpath"], "pkg://heartjax.conf"),
        (["--hydra-help"], "hydra/launcher"),
    ],
)
def test_hydra_tells_what_it_found_and_runs_nothing(flags, text, tmp_path):
    run = heartjax(*flags)
    assert run.status == 0 and text in run.out and not any(tmp_path.iterdir()), run.err
