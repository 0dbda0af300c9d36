"""Compose the settings and run the jobs through Hydra.

`@hydra.main` is not used: its argument parser fails on Python 3.14, and it prints tracebacks.
"""

import argparse
import os
from collections.abc import Callable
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
from heartjax.cli.configured import forget_data
from heartjax.cli.earlier_jobs import check_job, check_multirun, require_one_provenance
from heartjax.cli.groups import register_groups
from heartjax.cli.job import run_job, run_job_of_many
from heartjax.cli.multirun import summarise
from heartjax.cli.overrides import protect
from heartjax.cli.preflight import first_jobs, missing_key, with_first_task
from heartjax.errors import InputError
from heartjax.files import write_whole
from heartjax.locks import locked, unwritable
from heartjax.workers import take_gpu_memory_as_needed

_PACKAGE = "heartjax.conf"
_HYDRA = {"job_name": "heartjax", "version_base": "1.3"}


def launch(options: argparse.Namespace) -> int:
    """Run one job or a multirun, and return the exit status."""
    take_gpu_memory_as_needed()
    register_groups()
    forget_data()
    name = options.config_name or "config"
    context, search_path = _configs(options)
    with context:
        app = GlobalHydra.instance().hydra
        assert app is not None
        overrides = [*(protect(each, True) for each in options.overrides), *search_path]
        config, *_ = first_jobs(app, name, overrides)
        multirun = options.multirun or config.hydra.mode == RunMode.MULTIRUN
        if not multirun:  # a comma in a name is then part of it
            overrides = [*(protect(each, False) for each in options.overrides), *search_path]
        if options.cfg:
            app.show_cfg(name, overrides, options.cfg, None, options.resolve)
        elif multirun:
            return _run_many(app, name, overrides)
        else:
            _run_one(app, name, overrides)
    return 0


def _configs(options: argparse.Namespace) -> tuple[AbstractContextManager[None], list[str]]:
    """Start Hydra where the main config is. Also return an override that adds the other place."""
    others = []
    if options.config_dir:
        folder = Path(options.config_dir).expanduser().resolve()
        if not folder.is_dir():
            raise InputError(f"--config-dir {folder} is not a folder. Check the path.")
        other = f"pkg://{_PACKAGE}" if options.config_name else f"file://{folder}"
        others.append(f"hydra.searchpath=['{other}']")
        if options.config_name:
            return hydra.initialize_config_dir(str(folder), **_HYDRA), others
    return hydra.initialize_config_module(_PACKAGE, **_HYDRA), others


def _run_one(app: Hydra, name: str, overrides: list[str]) -> None:
    config = app.compose_config(name, overrides, RunMode.RUN)
    if config.hydra.output_subdir is not None:  # Hydra would save its files there first
        check_job(config, Path(config.hydra.run.dir))
    try:
        job = app.run(name, partial(_error_of, run_job), overrides)
    except OSError as error:  # the job's own errors are returned, so this is Hydra's
        raise unwritable(config.hydra.run.dir, error) from error
    if job.return_value:
        raise job.return_value


def _run_many(app: Hydra, name: str, overrides: list[str]) -> int:
    overrides = [*with_first_task(app, overrides), "hydra.mode=MULTIRUN"]
    try:
        config = app.compose_config(name, overrides, RunMode.MULTIRUN)
        folder = Path(config.hydra.sweep.dir).absolute()
        if "${now:" in str(OmegaConf.to_container(config.hydra.sweep)):  # time moves on
            overrides.append(protect(f"hydra.sweep.dir={config.hydra.sweep.dir}", False))
        with locked(folder, "command"):
            check_multirun(app, config, folder)
            jobs = _run_jobs(app, name, overrides, folder)
            errors = [job.return_value for job in jobs]
            if not all(errors):
                require_one_provenance(folder)
            return summarise(folder, errors, _export_formats(jobs))
    except ConfigCompositionException as error:
        if key := missing_key(error):
            raise InputError(f"Not every job has the setting {key}. Run them apart.") from error
        raise


def _run_jobs(app: Hydra, name: str, overrides: list[str], folder: Path) -> list[JobReturn]:
    """Each job returns its error. If no job gets through, the earlier command stays on record."""
    run = partial(run_job_of_many, visible_gpus=os.environ.get(gpu.VISIBLE_GPUS), folder=folder)
    command = folder / "multirun.yaml"
    earlier = command.read_bytes() if command.exists() else None
    jobs: list[JobReturn] = []
    try:
        jobs = [job for batch in app.multirun(name, run, overrides) for job in batch]
    finally:
        if earlier and all(job.return_value for job in jobs):
            write_whole(command, earlier)
    return jobs


def _export_formats(jobs: list[JobReturn]) -> list[str]:
    """This command's formats. A finished job's `result.json` holds those of its first run."""
    asked = [job.cfg.export for job in jobs if job.cfg and not job.return_value]
    return sorted({kind for each in asked for kind in ([each] if isinstance(each, str) else each)})


def _error_of(job: Callable[[DictConfig], None], config: DictConfig) -> Exception | None:
    """Hydra adds a line of its own to any error that passes through it."""
    try:
        job(config)
    except Exception as error:
        return error
    return None
