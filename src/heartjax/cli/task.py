"""What a task is, and what it returns."""

import math
import statistics
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any, ClassVar, NamedTuple

import pandas as pd

from heartjax.cli import configured
from heartjax.cli.schemas import TableTaskSettings, TaskSettings
from heartjax.engine.multirun import SWEEPING_TASKS
from heartjax.evaluation.cross_check import CrossCheck
from heartjax.hints import Progress
from heartjax.prepare.copies import table_key
from heartjax.report.page import Page
from heartjax.report.sections import data_section

Record = dict[str, Any]  # what result.json holds, or a part of it


def objective(result: Record) -> float:
    """What a job gives a sweeper to minimise: a fitness, so that no held-out row tunes anything.

    That is the mean over a sweep's searches, or else that of the chosen subset. It is infinite
    for a task without one.
    """
    task = result["settings"]["task"]
    values: list[Any] = [result.get("fitness") if task in ("select", "exhaustive") else None]
    if task in SWEEPING_TASKS:
        values = [row["fitness_mean"] for row in result["summary"]]
    return math.inf if None in values else statistics.fmean(values)


class Outcome(NamedTuple):
    page: Page
    record: Record
    tables: dict[str, pd.DataFrame]  # by file name
    check: CrossCheck | None  # None if the task searches nothing
    brief: str = ""  # for a multirun to print, in place of the page's first sentence


class Task[S: TaskSettings](ABC):
    """Loads its data when it is made, so that a finished job is known before any work."""

    schema: ClassVar[type[TaskSettings]]
    joins_summary = False  # whether a multirun can load its searches back
    own_files: ClassVar[tuple[str, ...]] = ()  # that `run` may write, where they are absent
    data_hash: str
    data_hashes: Mapping[str, str] = MappingProxyType({})  # by name, if it has several datasets
    alone = True  # whether it is no job of a multirun

    def __init__(self, settings: S, folder: Path):
        self.settings, self.folder = settings, folder

    @abstractmethod
    def introduction(self) -> list[str]:
        """What to print before the work starts."""

    def saved_work(self) -> list[str]:
        """What to print about the work that the folder holds already."""
        return []

    @abstractmethod
    def run(self, progress: Progress) -> Outcome: ...


class TableTask[T: TableTaskSettings](Task[T]):
    """A task on the user's table."""

    def __init__(self, settings: T, folder: Path):
        super().__init__(settings, folder)
        self.data = configured.dataset(settings.data)
        self.data_hash = self.data.digest

    def introduction(self) -> list[str]:
        return [str(line) for line in data_section(self.data, []).items]

    def facts(self, candidates: list[str], metric: str, notes: list[str]) -> Record:
        return {
            "task": self.settings.task,
            "dataset": self.data.name,
            "rows": len(self.data.X),
            "table_key": table_key(self.data.X, self.data.y.to_numpy()),
            "target": self.data.y.name,
            "candidates": candidates,
            "notes": [*self.data.notes, *notes],
            "metric": metric,
        }
