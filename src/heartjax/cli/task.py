"""What a task is, and what it returns."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from heartjax.cli import settings as configured
from heartjax.cli.settings import Settings
from heartjax.errors import InputError
from heartjax.evaluation.cross_check import CrossCheck
from heartjax.hints import Progress
from heartjax.report.page import Page
from heartjax.report.sections import data_section


class Outcome(NamedTuple):
    page: Page
    record: dict[str, Any]  # for result.json
    tables: dict[str, pd.DataFrame]  # by file name
    check: CrossCheck


class Task(ABC):
    """Loads its data when it is made, so that a finished job is known before any work."""

    joins_summary = False  # whether a multirun can load its searches back
    data_hash: str

    def __init__(self, settings: Settings, folder: Path):
        self.settings, self.folder = settings, folder

    @abstractmethod
    def introduction(self) -> list[str]:
        """What to print before the work starts."""

    @abstractmethod
    def run(self, progress: Progress) -> Outcome: ...

    def refuse(self, *data_settings: str) -> None:
        """A setting that the task would ignore is a mistake."""
        for name in data_settings:
            if self.settings["data"][name] not in (None, []):
                raise InputError(
                    f"task={self.settings['task']} does not use data.{name}. Remove it."
                )


class TableTask(Task):
    """A task on the user's table."""

    def __init__(self, settings: Settings, folder: Path):
        super().__init__(settings, folder)
        self.data = configured.dataset(settings)
        self.data_hash = self.data.digest

    def introduction(self) -> list[str]:
        return [str(line) for line in data_section(self.data, []).items]

    def facts(self, candidates: list[str], metric: str, notes: list[str]) -> dict[str, Any]:
        return {
            "task": self.settings["task"],
            "dataset": self.data.name,
            "rows": len(self.data.X),
            "target": self.data.y.name,
            "candidates": candidates,
            "notes": [*self.data.notes, *notes],
            "metric": metric,
        }
