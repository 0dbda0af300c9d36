"""`task=ay2023` and `task=haseena2022`."""

from pathlib import Path
from types import ModuleType
from typing import Any

import joblib

from heartjax.cli.settings import Settings, listed, pick
from heartjax.cli.task import Outcome, Task
from heartjax.hints import Progress
from heartjax.studies import ay2023, haseena2022


class _StudyTask(Task):
    study: ModuleType

    def __init__(self, settings: Settings, folder: Path):
        super().__init__(settings, folder)
        self.refuse(*(name for name in settings["data"] if name != "name"))
        self.sources = self.study.load_data()
        digests = {name: data.digest for name, data in self.sources.datasets.items()}
        self.data_hash = joblib.hash(digests, hash_name="sha1")

    def introduction(self) -> list[str]:
        return [self.study.TITLE]

    def outcome(self, progress: Progress, **options: Any) -> Outcome:
        options |= pick(self.settings, "iterations", "splits", "test_size", "seed")
        found = self.study.run(sources=self.sources, progress=progress, **options)
        short = {
            name: each for name, each in found.tables.items() if name not in ("runs", "scores")
        }
        record = {name: table.to_dict("records") for name, table in short.items()}
        record = {"task": self.settings["task"], "missing": self.sources.missing, **record}
        tables = {f"{name}.csv": table for name, table in found.tables.items()}
        return Outcome(found.page, record | found.facts, tables, found.check)


class Ay2023Task(_StudyTask):
    study = ay2023

    def run(self, progress: Progress) -> Outcome:
        populations, repeats = listed(self.settings["population"]), self.settings["repeats"]
        return self.outcome(progress, populations=populations, repeats=repeats, folder=self.folder)


class Haseena2022Task(_StudyTask):
    study = haseena2022

    def run(self, progress: Progress) -> Outcome:
        return self.outcome(progress, population=self.settings["population"])
