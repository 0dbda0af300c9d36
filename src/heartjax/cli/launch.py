"""Compose the settings and run the jobs through Hydra.

`@hydra.main` is not used: its argument parser fails on Python 3.14, and it prints tracebacks.
"""

import argparse
import os
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

import hydra
from hydra._internal.hydra import Hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.core.utils import JobReturn
from hydra.errors import ConfigCompositionException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from heartjax.cli import gpu
from heartjax.cli.batches import Batches
from heartjax.cli.configured import forget_data
from heartjax.cli.earlier_jobs import check_job, check_multirun, require_one_provenance
from heartjax.cli.finished import finished_job
from heartjax.cli.groups import register_groups, with_packaged_settings
from heartjax.cli.job import Failure, run_job, run_job_of_many
from heartjax.cli.multirun import summarise
from heartjax.cli.overrides import protect, readable
from heartjax.cli.preflight import first_jobs, first_overrides, missing_key, swept, with_first_task
from heartjax.cli.settings import task_settings
from heartjax.errors import InputError
from heartjax.files import write_whole
from heartjax.locks import locked, unwritable
from heartjax.report import terminal
from heartjax.workers import take_gpu_memory_as_needed

_PACKAGE = "heartjax.conf"
_HYDRA = {"job_name": "heartjax", "version_base": "1.3"}
_TUNED = "optimization_results.yaml"  # where Hydra's tuning sweepers write their best settings


def launch(options: argparse.Namespace, parser: argparse.ArgumentParser) -> int:
    """Run one job or a multirun, and return the exit status."""
    take_gpu_memory_as_needed()
    register_groups()
    forget_data()
    context, search_path = _configs(options)
    with context:
        app = GlobalHydra.instance().hydra
        assert app is not None
        if options.hydra_help:
            app.hydra_help(None, parser, argparse.Namespace(overrides=[]))
            return 0
        name = options.config_name or "config"
        if options.config_name or options.config_path:
            name = with_packaged_settings(app, name, search_path)
        overrides = [*(protect(each, True) for each in options.overrides), *search_path]
        config, *_ = first_jobs(app, name, overrides)
        multirun = options.multirun or config.hydra.mode == RunMode.MULTIRUN
        if not multirun:  # a comma in a name is then part of it
            overrides = [*(protect(each, False) for each in options.overrides), *search_path]
        if options.cfg or options.info:
            _show(app, name, overrides, options, multirun)
        elif multirun:
            return _run_many(app, name, overrides)
        else:
            _run_one(app, name, overrides)
    return 0


def _configs(options: argparse.Namespace) -> tuple[AbstractContextManager[None], list[str]]:
    """Start Hydra where the main config is. Also return an override that adds the other places."""
    main = _config_folder("--config-path", options.config_path)
    extra = _config_folder("--config-dir", options.config_dir)
    if options.config_name and not main:
        main, extra = extra, None
    others = [f"'file://{extra}'"] * bool(extra) + [f"'pkg://{_PACKAGE}'"] * bool(main)
    search_path = [f"hydra.searchpath=[{','.join(others)}]"] * bool(others)
    if main:
        return hydra.initialize_config_dir(str(main), **_HYDRA), search_path
    return hydra.initialize_config_module(_PACKAGE, **_HYDRA), search_path


def _config_folder(flag: str, path: str | None) -> Path | None:
    folder = Path(path).expanduser().resolve() if path else None
    if folder and not folder.is_dir():
        raise InputError(f"{flag} {folder} is not a folder. Check the path.")
    return folder


def _show(
    app: Hydra, name: str, overrides: list[str], options: argparse.Namespace, multirun: bool
) -> None:
    if multirun and (varied := swept(app, overrides)):
        print(f"# The first job of a multirun over {readable(' '.join(varied))}")
        overrides = first_overrides(app, overrides)
    if options.cfg:
        app.show_cfg(name, overrides, options.cfg, options.package, options.resolve)
    else:
        app.show_info(options.info, name, overrides)


def _run_one(app: Hydra, name: str, overrides: list[str]) -> None:
    config = app.compose_config(name, overrides, RunMode.RUN)
    folder = Path(config.hydra.run.dir)
    # Hydra would save its files there first.
    if config.hydra.output_subdir is not None and finished_job(folder):
        check_job(task_settings(config), folder)
    try:
        job = app.run(name, _objective_or_error, overrides)
    except OSError as error:  # the job's own errors are returned, so this is Hydra's
        raise unwritable(config.hydra.run.dir, error) from error
    if isinstance(job.return_value, Exception):
        raise job.return_value


def _objective_or_error(config: DictConfig) -> float | Exception:
    """Hydra adds a line of its own to any error that passes through it."""
    try:
        return run_job(config)
    except Exception as error:
        return error


def _run_many(app: Hydra, name: str, overrides: list[str]) -> int:
    overrides = [*with_first_task(app, overrides), "hydra.mode=MULTIRUN"]
    try:
        config = app.compose_config(name, overrides, RunMode.MULTIRUN)
        if "maximize" in str(config.hydra.sweeper.get("direction")):
            raise InputError("A job returns a fitness, where lower wins. Set direction=minimize.")
        folder = Path(config.hydra.sweep.dir).absolute()
        if "${now:" in str(OmegaConf.to_container(config.hydra.sweep)):  # time moves on
            overrides.append(protect(f"hydra.sweep.dir={config.hydra.sweep.dir}", False))
        with locked(folder, "command"):
            check_multirun(config, folder)
            jobs = _run_jobs(app, name, overrides, config, folder)
            failures = [each for job in jobs if isinstance(each := job.return_value, Failure)]
            done = [job.cfg for job in jobs if job.cfg and not _failed(job)]
            if done:
                require_one_provenance(folder)
            status = summarise(folder, done, [each.message for each in failures])
    except ConfigCompositionException as error:
        if key := missing_key(error):
            cure = ", or in one job: optimizer=[a,b]" * key.startswith("optimizer.")
            message = f"Not every job has the setting {key}. Run them apart{cure}."
            raise InputError(message) from error
        raise
    if done and (folder / _TUNED).exists():
        terminal.say(f"The sweeper's best settings: {folder / _TUNED}")
    return status


def _run_jobs(
    app: Hydra, name: str, overrides: list[str], config: DictConfig, folder: Path
) -> list[JobReturn]:
    """If no job gets through, the earlier command stays on record."""
    run = partial(run_job_of_many, visible_gpus=os.environ.get(gpu.VISIBLE_GPUS), folder=folder)
    command, batches = folder / "multirun.yaml", Batches(app.config_loader, config, folder)
    earlier = command.read_bytes() if command.exists() else None
    try:
        with batches.installed():
            app.multirun(name, run, overrides)
    finally:
        if earlier and all(map(_failed, batches.jobs)):
            write_whole(command, earlier)
    return batches.jobs


def _failed(job: JobReturn) -> bool:
    return isinstance(job.return_value, Failure)
