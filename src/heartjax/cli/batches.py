"""Stand between Hydra's sweeper and its launcher, to place and check jobs before they start."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from hydra.core.config_loader import ConfigLoader
from hydra.core.plugins import Plugins
from hydra.core.utils import JobReturn
from hydra.plugins.launcher import Launcher
from omegaconf import DictConfig, open_dict
from omegaconf.errors import OmegaConfBaseException

from heartjax.cli import earlier_jobs, finished
from heartjax.cli.control import require_control
from heartjax.cli.job_folders import JobFolders, as_current
from heartjax.cli.overrides import literal
from heartjax.cli.schemas import TaskSettings
from heartjax.cli.settings import record, task_settings
from heartjax.engine.multirun import finished_jobs
from heartjax.errors import InputError


class Batches:
    """Launches what the sweeper hands over, whichever sweeper and launcher those are.

    Attributes:
        jobs: What each job has returned so far. A tuning sweeper does not pass that on.
    """

    _launcher: Launcher

    def __init__(self, loader: ConfigLoader, config: DictConfig, folder: Path):
        self._loader, self._config = loader, config
        self._folders = JobFolders(folder, config)
        self.jobs: list[JobReturn] = []

    @contextlib.contextmanager
    def installed(self) -> Iterator[None]:
        """Hydra takes launchers from its plugin packages alone, and has no hook before a batch."""
        plugins: Any = Plugins.instance()
        instantiate = plugins.instantiate_launcher

        def wrapped(*arguments: Any, **options: Any) -> Batches:
            self._launcher = instantiate(*arguments, **options)
            return self

        plugins.instantiate_launcher = wrapped
        try:
            yield
        finally:
            del plugins.instantiate_launcher

    def launch(
        self, job_overrides: Sequence[Sequence[str]], initial_job_idx: int
    ) -> Sequence[JobReturn]:
        # Composing every job takes time, which a first multirun of searches can do without.
        if finished.begun_jobs(self._folders.folder) or self._has_control(job_overrides[0]):
            job_overrides = self._placed(job_overrides, initial_job_idx)
        jobs = self._launcher.launch(job_overrides, initial_job_idx)
        self.jobs += jobs
        return jobs

    def _placed(self, batch: Sequence[Sequence[str]], first: int) -> Sequence[Sequence[str]]:
        """Refuse the whole batch if any job would be refused, so that none adds to the folder."""
        folder, sweeper = self._folders.folder, self._config.hydra.sweeper
        jobs = [self._composed(each, number) for number, each in enumerate(batch, first)]
        settings = [_settings_of(job) for job in jobs]
        places = self._folders.place(jobs, [record(each) if each else None for each in settings])
        known = [(own, place) for own, place in zip(settings, places, strict=True) if own]
        is_whole_grid = sweeper._target_.endswith(".BasicSweeper") and not sweeper.max_batch_size
        earlier_jobs.check_batch(folder, known, is_whole_grid)
        if is_whole_grid:
            require_control([own for own, _ in known], finished_jobs(folder).values())
        if not self._folders.numbered:
            return batch
        names = (place.relative_to(folder).as_posix() for place in places)
        return [
            [*overrides, f"hydra.sweep.subdir={literal(name)}"]
            for overrides, name in zip(batch, names, strict=True)
        ]

    def _has_control(self, overrides: Sequence[str]) -> bool:
        return "control" in self._composed(overrides, 0)

    def _composed(self, overrides: Sequence[str], number: int) -> DictConfig:
        job = self._loader.load_sweep_config(self._config, list(overrides))
        with open_dict(job):
            job.hydra.job.id, job.hydra.job.num = str(number), number
        return job


def _settings_of(job: DictConfig) -> TaskSettings | None:
    """Leave to the job itself what is wrong with its settings, or what only it can resolve."""
    with contextlib.suppress(InputError, OmegaConfBaseException), as_current(job):
        return task_settings(job)
    return None
