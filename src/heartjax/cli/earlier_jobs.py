"""Hold a command against the jobs that its folder has finished, before Hydra writes there."""

from collections.abc import Sequence
from pathlib import Path

from omegaconf import DictConfig

from heartjax.cli import configured, finished, growth
from heartjax.cli.schemas import TaskSettings
from heartjax.cli.settings import record, upgraded
from heartjax.cli.task import Record
from heartjax.cli.tasks import TASKS
from heartjax.engine.multirun import finished_jobs
from heartjax.engine.provenance import OTHER_RELEASE, current_provenance, scored_differently
from heartjax.errors import InputError


def check_multirun(config: DictConfig, folder: Path) -> None:
    """Refuse a folder that can take no job of this command, whatever its settings."""
    if finished.finished_job(folder):
        raise finished.refusal(folder, "a single job")
    # Another launcher's jobs may get other devices than this process, and check their own.
    runs_here = config.hydra.launcher._target_.endswith(".BasicLauncher")
    for earlier in [*finished_jobs(folder).values(), *finished.saved_searches(folder).values()]:
        if scored_differently(earlier):
            raise finished.refusal(folder, OTHER_RELEASE)
        if runs_here:
            finished.require_same_provenance(folder, earlier, current_provenance())


def check_batch(
    folder: Path, jobs: Sequence[tuple[TaskSettings, Path]], is_whole_grid: bool
) -> None:
    """Refuse jobs, each given with its own folder, that cannot join the multirun in `folder`."""
    earlier = finished_jobs(folder)
    if is_whole_grid:
        saved = [upgraded(each["settings"]) for each in earlier.values()]
        _require_same_protocol(folder, saved, [record(settings) for settings, _ in jobs])
    for settings, own_folder in jobs if earlier else ():
        check_job(settings, own_folder)
        code = configured.code_fingerprints(settings)
        for place, other in earlier.items():
            finished.require_same_code(place, other, code)


def check_job(settings: TaskSettings, folder: Path) -> None:
    """Refuse a job whose folder holds a result of other settings, data or code."""
    if earlier := finished.finished_job(folder):
        finished.require_same_protocol(folder, earlier, settings)
        finished.require_same_code(folder, earlier, configured.code_fingerprints(settings))
        finished.require_same_data(folder, earlier, TASKS[settings.task](settings, folder))


def require_one_provenance(folder: Path) -> None:
    """Jobs that a cluster starts at once, on different hardware, cannot see each other's."""
    jobs = finished_jobs(folder)
    for place, job in jobs.items():
        finished.require_same_provenance(place, job, next(iter(jobs.values())))


def _require_same_protocol(folder: Path, before: list[Record], now: list[Record]) -> None:
    """A setting that neither multirun varies is taken for a slip, and not for a wider grid."""
    held, asked = _constants(before), _constants(now)
    names = [
        name for name in asked if name != "data" and held.get(name, asked[name]) != asked[name]
    ]
    if names:
        names = ["task"] if "task" in names else names
        raise InputError(
            f"{folder} holds results from other settings ({', '.join(names)}). Choose another "
            f"output folder, or list both values to compare them: {names[0]}=OLD,NEW."
        )


def _constants(jobs: list[Record]) -> Record:
    first, *others = [growth.protocol(each) for each in jobs] or [{}]
    return {n: value for n, value in first.items() if all(o.get(n) == value for o in others)}
