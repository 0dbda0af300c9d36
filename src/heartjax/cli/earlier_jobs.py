"""Hold a command against the jobs that its folder has finished, before Hydra writes there."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra._internal.hydra import Hydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import InterpolationResolutionError

from heartjax.cli import configured, finished
from heartjax.cli.settings import task_settings
from heartjax.cli.tasks import TASKS
from heartjax.engine.provenance import OTHER_RELEASE, current_provenance, scored_differently


def check_multirun(app: Hydra, config: DictConfig, folder: Path) -> None:
    """Refuse the whole multirun if any job would be refused, so that none adds to the folder."""
    if finished.finished_job(folder):
        raise finished.refusal(folder, "a single job")
    jobs = finished.finished_jobs(folder)
    # Another launcher's jobs may get other devices than this process, and check their own.
    runs_here = config.hydra.launcher._target_.endswith(".BasicLauncher")
    for earlier in [*jobs.values(), *finished.saved_searches(folder).values()]:
        if scored_differently(earlier):
            raise finished.refusal(folder, OTHER_RELEASE)
        if runs_here:
            finished.require_same_provenance(folder, earlier, current_provenance())
    for job in _job_configs(app, config) if jobs else ():
        # What only the running job can resolve is left to the job.
        with contextlib.suppress(InterpolationResolutionError), _as_current(job):
            check_job(job, Path(job.hydra.sweep.dir, str(job.hydra.sweep.subdir)))


def check_job(config: DictConfig, folder: Path) -> None:
    """Refuse a job whose folder holds a result of other settings, data or code."""
    if earlier := finished.finished_job(folder):
        settings = task_settings(config)
        finished.require_same_settings(folder, earlier, settings)
        finished.require_same_code(folder, earlier, configured.code_fingerprints(settings))
        finished.require_same_data(folder, earlier, TASKS[settings.task](settings, folder))


def require_one_provenance(folder: Path) -> None:
    """Jobs that a cluster starts at once, on different hardware, cannot see each other's."""
    jobs = finished.finished_jobs(folder)
    for place, job in jobs.items():
        finished.require_same_provenance(place, job, next(iter(jobs.values())))


def _job_configs(app: Hydra, config: DictConfig) -> Iterator[DictConfig]:
    """The jobs that Hydra's own sweeper will run. Another sweeper's are not known beforehand."""
    sweeper = config.hydra.sweeper
    if not sweeper._target_.endswith(".BasicSweeper"):
        return
    swept = [f"{name}={values}" for name, values in (sweeper.params or {}).items()]
    typed = OmegaConf.to_container(config.hydra.overrides.task)
    parsed = OverridesParser.create(app.config_loader).parse_overrides([*swept, *typed])  # type: ignore[misc]
    [grid] = BasicSweeper.split_arguments(parsed, None)
    for number, overrides in enumerate(grid):
        job = app.config_loader.load_sweep_config(config, list(overrides))
        with open_dict(job):
            job.hydra.job.id = job.hydra.job.num = number
        yield job


@contextlib.contextmanager
def _as_current(job: DictConfig) -> Iterator[None]:
    """Let `${hydra:...}` resolve."""
    current = HydraConfig.instance()
    before = current.cfg
    current.set_config(job)
    try:
        yield
    finally:
        current.cfg = before
