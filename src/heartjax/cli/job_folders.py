"""Give each job of a multirun the folder that its settings had before, or else a free number."""

import contextlib
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import cast

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf, read_write

from heartjax.cli import finished, growth
from heartjax.cli.task import Record

_NUMBER = re.compile(r"\$\{hydra[.:]job\.num\}")


class JobFolders:
    """The folders of one command's jobs. A sweeper may bring its jobs in several batches."""

    def __init__(self, folder: Path, config: DictConfig):
        self.folder = folder
        self._subdir = str(cast(Record, OmegaConf.to_container(config.hydra.sweep))["subdir"])
        self._given: set[Path] = set()

    @property
    def numbered(self) -> bool:
        """Whether the job's number names its folder. Any other name is the user's to keep apart."""
        return bool(_NUMBER.search(self._subdir))

    def place(self, jobs: Sequence[DictConfig], settings: Sequence[Record | None]) -> list[Path]:
        """Return each job's folder. `settings` are None for a job whose own cannot be read."""
        if not self.numbered:
            return [self._resolved(job, self._subdir) for job in jobs]
        held = finished.begun_jobs(self.folder)
        places: dict[int, Path] = {}

        def claim(fits: Callable[[Path, Record], bool]) -> None:
            for at, own in enumerate(settings):
                if own and at not in places:
                    free = (each for each in held if each not in places.values())
                    if found := next((each for each in free if fits(each, own)), None):
                        places[at] = found

        claim(lambda place, own: not growth.differences(held[place], own))
        claim(lambda place, own: place not in self._given and growth.continues(held[place], own))
        # In a name with other parts, such as 0_woa, a free path may still repeat a number.
        numbers = itertools.count(0 if _NUMBER.fullmatch(self._subdir) else len(held))
        for at, job in enumerate(jobs):
            while at not in places:
                place = self._resolved(job, _NUMBER.sub(str(next(numbers)), self._subdir))
                if place not in self._given and not finished.holds_work(place):
                    places[at] = place
        self._given |= set(places.values())
        return [places[at] for at in range(len(jobs))]

    def _resolved(self, job: DictConfig, subdir: str) -> Path:
        with read_write(job.hydra):
            job.hydra.sweep.subdir = subdir
        with as_current(job):
            return self.folder / str(job.hydra.sweep.subdir)


@contextlib.contextmanager
def as_current(job: DictConfig) -> Iterator[None]:
    """Let `${hydra:...}` resolve."""
    current = HydraConfig.instance()
    before = current.cfg
    current.set_config(job)
    try:
        yield
    finally:
        current.cfg = before
