"""`task=ay2023` and `task=haseena2022`."""

from pathlib import Path
from types import ModuleType

import joblib

from heartjax.cli.configured import listed
from heartjax.cli.schemas import Ay2023TaskSettings, Haseena2022TaskSettings, TaskSettings
from heartjax.cli.task import Outcome, Task
from heartjax.hints import Progress
from heartjax.studies import ay2023, haseena2022
from heartjax.studies.study import Sources, Study


class _StudyTask[S: TaskSettings](Task[S]):
    study: ModuleType

    def __init__(self, settings: S, folder: Path):
        super().__init__(settings, folder)
        self.sources: Sources = self.study.load_data()
        digests = {name: data.digest for name, data in self.sources.datasets.items()}
        self.data_hash = joblib.hash(digests, hash_name="sha1")

    def introduction(self) -> list[str]:
        return [self.study.TITLE]

    def outcome(self, found: Study) -> Outcome:
        short = {
            name: each for name, each in found.tables.items() if name not in ("runs", "scores")
        }
        rows = {name: table.to_dict("records") for name, table in short.items()}
        record = {"task": self.settings.task, "missing": self.sources.missing, **rows}
        tables = {f"{name}.csv": table for name, table in found.tables.items()}
        return Outcome(found.page, record | found.facts, tables, found.check)


class Ay2023Task(_StudyTask[Ay2023TaskSettings]):
    schema = Ay2023TaskSettings
    study = ay2023

    def run(self, progress: Progress) -> Outcome:
        settings = self.settings
        found = ay2023.run(
            populations=listed(settings.population),
            iterations=settings.iterations,
            repeats=settings.repeats,
            splits=settings.splits,
            test_size=settings.test_size,
            seed=settings.seed,
            sources=self.sources,
            folder=self.folder,
            progress=progress,
        )
        return self.outcome(found)


class Haseena2022Task(_StudyTask[Haseena2022TaskSettings]):
    schema = Haseena2022TaskSettings
    study = haseena2022

    def run(self, progress: Progress) -> Outcome:
        settings = self.settings
        found = haseena2022.run(
            population=settings.population,
            iterations=settings.iterations,
            splits=settings.splits,
            test_size=settings.test_size,
            seed=settings.seed,
            sources=self.sources,
            progress=progress,
        )
        return self.outcome(found)
