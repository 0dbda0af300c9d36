"""Compose the settings and run the jobs through Hydra.

`@hydra.main` is not used: its argument parser fails on Python 3.14, and it prints tracebacks.
"""

import argparse
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import ConfigCompositionException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from heartjax.cli.overrides import protect
from heartjax.errors import InputError, unknown

_PACKAGE = "heartjax.conf"


def launch(options: argparse.Namespace) -> int:
    """Run one job or a multirun, and return the exit status."""
    multirun = options.multirun or "hydra.mode=MULTIRUN" in options.overrides
    overrides = [protect(each, multirun) for each in options.overrides]
    name = options.config_name or "config"
    initialize: Any = partial(hydra.initialize_config_module, _PACKAGE)
    if options.config_dir:
        folder = Path(options.config_dir).expanduser().resolve()
        if not folder.is_dir():
            raise InputError(f"--config-dir {folder} is not a folder. Check the path.")
        if options.config_name:
            initialize = partial(hydra.initialize_config_dir, str(folder))
        other = f"pkg://{_PACKAGE}" if options.config_name else f"file://{folder}"
        overrides.append(f"hydra.searchpath=['{other}']")

    with initialize(version_base="1.3", job_name="heartjax"):
        app = GlobalHydra.instance().hydra
        assert app is not None
        try:
            if options.cfg:
                app.show_cfg(name, overrides, options.cfg, None, options.resolve)
                return 0
            return _run(app, name, overrides, multirun)
        except ConfigCompositionException as error:
            if found := re.match(r"Could not override '(.*?)'", str(error)):
                raise _mistyped(app, name, overrides, found[1]) from error
            raise


def _run(app: Any, name: str, overrides: list[str], multirun: bool) -> int:
    # Composing first finds a mistyped setting before JAX is imported.
    app.compose_config(name, overrides, RunMode.MULTIRUN if multirun else RunMode.RUN)
    from heartjax.cli.job import run_job, run_job_of_many
    from heartjax.cli.multirun import summarise
    from heartjax.cli.settings import forget_data

    forget_data()
    if not multirun:
        if error := app.run(name, partial(_error_of, run_job), overrides).return_value:
            raise error
        return 0
    batches = app.multirun(name, run_job_of_many, [*overrides, "hydra.mode=MULTIRUN"])
    jobs = [job for batch in batches for job in batch]
    return summarise(Path(jobs[0].hydra_cfg.hydra.sweep.dir), [job.return_value for job in jobs])


def _error_of(job: Callable[[DictConfig], None], config: DictConfig) -> Exception | None:
    """Hydra adds a line of its own to any error that passes through it."""
    try:
        job(config)
    except Exception as error:
        return error
    return None


def _mistyped(app: Any, name: str, overrides: list[str], key: str) -> InputError:
    groups = ("task=", "model=", "optimizer=")
    chosen = [
        each.split(",")[0] for each in overrides if each.startswith(groups) and "[" not in each
    ]
    config = OmegaConf.to_container(app.compose_config(name, chosen, RunMode.RUN))
    known = sorted(_keys(config), key=lambda each: each.split(".")[0] != key.split(".")[0])
    message = str(unknown("setting", key, known)).partition(" Choose from")[0]
    return InputError(f"{message} --cfg job lists the settings.")


def _keys(config: Any, prefix: str = "") -> Iterator[str]:
    for key, value in config.items():
        yield prefix + key
        if isinstance(value, dict):
            yield from _keys(value, f"{prefix}{key}.")
