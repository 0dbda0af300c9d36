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
from hydra.errors import ConfigCompositionException
from omegaconf import DictConfig

from heartjax.cli import gpu
from heartjax.cli.configured import forget_data
from heartjax.cli.groups import register_groups
from heartjax.cli.job import run_job, run_job_of_many
from heartjax.cli.multirun import summarise
from heartjax.cli.overrides import protect
from heartjax.cli.preflight import check_settings, missing_key, with_first_task
from heartjax.errors import InputError
from heartjax.workers import take_gpu_memory_as_needed

_PACKAGE = "heartjax.conf"
_HYDRA = {"job_name": "heartjax", "version_base": "1.3"}


def launch(options: argparse.Namespace) -> int:
    """Run one job or a multirun, and return the exit status."""
    take_gpu_memory_as_needed()
    register_groups()
    forget_data()
    multirun = options.multirun or "hydra.mode=MULTIRUN" in options.overrides
    name = options.config_name or "config"
    context, search_path = _configs(options)
    overrides = [*(protect(each, multirun) for each in options.overrides), *search_path]
    with context:
        app = GlobalHydra.instance().hydra
        assert app is not None
        check_settings(app, name, overrides)
        if options.cfg:
            app.show_cfg(name, overrides, options.cfg, None, options.resolve)
        elif multirun:
            return _run_many(app, name, overrides)
        elif error := app.run(name, partial(_error_of, run_job), overrides).return_value:
            raise error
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


def _run_many(app: Hydra, name: str, overrides: list[str]) -> int:
    run = partial(run_job_of_many, visible_gpus=os.environ.get(gpu.VISIBLE_GPUS))
    overrides = [*with_first_task(app, overrides), "hydra.mode=MULTIRUN"]
    try:
        batches = app.multirun(name, run, overrides)
    except ConfigCompositionException as error:
        if key := missing_key(error):
            raise InputError(f"Not every job has the setting {key}. Run them apart.") from error
        raise
    jobs = [job for batch in batches for job in batch]
    return summarise(Path(jobs[0].hydra_cfg.hydra.sweep.dir), [job.return_value for job in jobs])


def _error_of(job: Callable[[DictConfig], None], config: DictConfig) -> Exception | None:
    """Hydra adds a line of its own to any error that passes through it."""
    try:
        job(config)
    except Exception as error:
        return error
    return None
