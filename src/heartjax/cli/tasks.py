"""The tasks by name."""

from typing import Any

from heartjax.cli.benchmark_task import BenchmarkTask
from heartjax.cli.predict_task import PredictTask
from heartjax.cli.search_tasks import ExhaustiveTask, SearchTask
from heartjax.cli.select_task import SelectTask
from heartjax.cli.study_tasks import Ay2023Task, Haseena2022Task
from heartjax.cli.task import Task

TASKS: dict[str, type[Task[Any]]] = {
    "search": SearchTask,
    "benchmark": BenchmarkTask,
    "exhaustive": ExhaustiveTask,
    "select": SelectTask,
    "predict": PredictTask,
    "ay2023": Ay2023Task,
    "haseena2022": Haseena2022Task,
}
