"""`task=benchmark`: compare optimizers over many tables or functions, as a paper does."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import joblib
import numpy as np
import pandas as pd

from heartjax.cli import benchmark_problems
from heartjax.cli.control import control_of
from heartjax.cli.schemas import BenchmarkTaskSettings
from heartjax.cli.sweeping import SUMMARY, run_sweep, saved_work
from heartjax.cli.task import Outcome, Task
from heartjax.data.words import counted
from heartjax.digits import number, percent
from heartjax.engine.result import SearchResult
from heartjax.engine.sweep import Sweep
from heartjax.evaluation.cross_check import CrossCheck, cross_check
from heartjax.fitness.holdout import Holdout
from heartjax.fitness.models.registry import in_words
from heartjax.fitness.problem import Problem
from heartjax.hints import Progress
from heartjax.report.benchmark import benchmark_page
from heartjax.report.page import Page, Section

_CHECKED_SUBSETS = 10  # of each dataset


class BenchmarkTask(Task[BenchmarkTaskSettings]):
    schema = BenchmarkTaskSettings
    joins_summary = True

    def __init__(self, settings: BenchmarkTaskSettings, folder: Path):
        super().__init__(settings, folder)
        if settings.function is None:
            self.entries, self.skipped = benchmark_problems.tables(settings, folder)
        else:
            self.entries, self.skipped = benchmark_problems.functions(settings), []
        self.data_hashes = {name: entry.digest for name, entry in self.entries.items()}
        self.data_hash = joblib.hash(list(self.data_hashes.items()), hash_name="sha1")

    def introduction(self) -> list[str]:
        return [*(entry.headline for entry in self.entries.values()), *self.skipped]

    def saved_work(self) -> list[str]:
        return saved_work(self.entries, self.settings, self.folder)

    def run(self, progress: Progress) -> Outcome:
        settings = self.settings
        control = control_of(settings, self.alone)
        problems = {name: entry.problem for name, entry in self.entries.items()}
        results = run_sweep(problems, settings, settings.table, self.folder, progress)

        protocol = self._protocol()
        page = page_of(results, control, protocol)
        data = [
            " ".join([entry.headline, *entry.facts.get("notes", [])])
            for entry in self.entries.values()
        ]
        page = replace(page, sections=[*page.sections, Section("Data", [*data, *self.skipped])])
        summary = results.summary(timed=True)
        record = {
            "task": settings.task,
            "datasets": {name: entry.facts for name, entry in self.entries.items()},
            "control": control,
            "protocol": protocol,
            "notes": [*page.warnings, *self.skipped],
            "summary": summary.to_dict("records"),
        }
        tables = {"runs.csv": results.to_frame(timed=True), SUMMARY: summary}
        brief = f"Mean fitness {number(summary['fitness_mean'].mean())}."
        if settings.function is not None:
            tables["positions.csv"] = _positions(results)
            return Outcome(page, record, tables, None, brief)
        tables["pareto.csv"] = _fronts(results)
        return Outcome(page, record, tables, self._check(results), brief)

    def _protocol(self) -> list[str]:
        settings, problem = self.settings, next(iter(self.entries.values())).problem
        runs = f"Each optimizer ran {counted(settings.repeats, 'time')} on each"
        if not isinstance(problem, Holdout):
            return [f"{runs} function, from seed {settings.seed}."]
        split = (
            "Each repeat has its own split, the same for every optimizer"
            if settings.resplit
            else "All repeats share one split"
        )
        joined = settings.formula or f"a size penalty of {settings.size_penalty:g}"
        model = ", ".join(f"{name}={value}" for name, value in settings.model.items())
        return [
            f"{runs} dataset, from seed {settings.seed}.",
            f"{split}. It holds out {percent(settings.test_size)} of the rows from the search.",
            f"Fitness joins the loss of {in_words(problem.task.estimator)} on the other rows "
            f"({model.removeprefix('name=')}, cv={settings.cv}) and the subset's size, "
            f"by {joined}.",
        ]

    def _check(self, results: Sweep) -> CrossCheck:
        """Check every optimizer's first repeat, then later ones, on the first split's rows."""
        total = CrossCheck()
        for name, entry in self.entries.items():
            assert isinstance(entry.problem, Holdout)
            problem = entry.problem.problem
            own = [_masks_for(problem, each) for each in results.only(dataset=name).results]
            masks = np.stack(own, axis=1).reshape(-1, len(problem.feature_names))
            firsts = np.sort(np.unique(masks, axis=0, return_index=True)[1])
            total += cross_check(problem, masks[firsts[:_CHECKED_SUBSETS]])
        return total


def page_of(results: Sweep, control: str | None, protocol: Sequence[str]) -> Page:
    """Add what the runs really spent, since `patience` or `iterations` may stop one early."""
    spent = results.to_frame().groupby("optimizer", sort=False)["evaluations"].agg(["min", "max"])
    if spent["min"].min() == (most := spent["max"].max()):
        return benchmark_page(
            results, control, [*protocol, f"Every run spent {most:,} evaluations."]
        )
    ranges = (
        f"{name} {low:,}" + f" to {high:,}" * (high > low) for name, low, high in spent.itertuples()
    )
    unequal = f"Budgets are not equal. Evaluations for each run: {', '.join(ranges)}."
    page = benchmark_page(results, control, protocol)
    return replace(page, warnings=[*page.warnings, unequal])


def _masks_for(problem: Problem, result: SearchResult) -> np.ndarray:
    """Other splits may offer other features, such as a rare level's indicator."""
    return result.masks[:, pd.Index(result.feature_names).get_indexer(problem.feature_names)]


def _fronts(results: Sweep) -> pd.DataFrame:
    return _joined([(each, each.pareto_frame()) for each in results.results if each.pareto])


def _positions(results: Sweep) -> pd.DataFrame:
    points = ((each, pd.DataFrame(each.positions).add_prefix("x")) for each in results.results)
    return _joined([(each, own.rename_axis("repeat").reset_index()) for each, own in points])


def _joined(parts: Sequence[tuple[SearchResult, pd.DataFrame]]) -> pd.DataFrame:
    names = ["dataset", "optimizer", "population"]
    frames = {tuple(getattr(each, name) for name in names): frame for each, frame in parts}
    return pd.concat(frames, names=names).reset_index(names).reset_index(drop=True)
