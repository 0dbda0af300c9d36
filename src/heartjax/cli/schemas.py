"""The settings that each task takes. It refuses any other, and the library checks the values."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from heartjax.errors import whole_number
from heartjax.settings import (
    MODEL,
    OPTIMIZER,
    SAMPLED_ROWS,
    SEED,
    SELECTOR_MODEL,
    TEST_SIZE,
    THRESHOLD,
    AssessSettings,
    ProblemSettings,
    SearchSettings,
)
from heartjax.studies import ay2023, haseena2022

Names = str | Sequence[str]
Arguments = Mapping[str, Any]  # of a class, which may be the user's own

DATASET = "cleveland"
BENCHMARK_EVALUATIONS = 3000

# Hydra's config group of a field's name fills the field, by default with the "choice".
_DATA = {"choice": DATASET}
_MODEL = {"choice": MODEL}
_SELECTOR_MODEL = {"choice": SELECTOR_MODEL}
_ONE_OPTIMIZER = {"choice": OPTIMIZER}
_FIVE_OPTIMIZERS = {"choice": ["cs", "fpa", "woa", "hho", "mfo"]}
_RIVALS = {"choice": ["pso", "de", "gwo", "woa", "hho", "random"]}  # these take functions too


def _default(function: Callable[..., object], argument: str) -> Any:
    return inspect.signature(function).parameters[argument].default


@dataclass(frozen=True)
class FormatSettings:
    """How a file is read. `heartjax.load` describes each field."""

    missing: Names | Mapping[str, Names] | None = None
    sheet: str | int | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header: bool | int | None = None
    transpose: bool | None = None


@dataclass(frozen=True)
class RoleSettings:
    """What the columns are for. `heartjax.load` describes each field."""

    target: str | int | None = None
    labels: str | None = None
    positive: Names | None = None
    negative: Names | None = None
    drop: Names = ()
    keep: Names = ()
    categorical: Names = ()
    group: str | int | None = None


@dataclass(frozen=True)
class DataSettings(FormatSettings, RoleSettings):
    name: str | None = None
    path: str | None = None  # a file to read in place of the named dataset


@dataclass(frozen=True)
class HoldoutDataSettings(DataSettings):
    one_hot: Names | None = None  # columns whose indicators are each a feature


@dataclass(frozen=True)
class SelectDataSettings(DataSettings):
    test_path: str | None = None  # a second file to predict


@dataclass(frozen=True)
class PredictDataSettings(FormatSettings):
    path: str | None = None


@dataclass(frozen=True)
class TaskSettings:
    """What every task takes."""

    task: str = ""
    export: Sequence[str] = ()  # formats, for every table and figure
    n_jobs: int | None = None  # all cores


@dataclass(frozen=True)
class SeededTaskSettings(TaskSettings):
    seed: int = SEED


@dataclass(frozen=True)
class TableTaskSettings(ProblemSettings, SeededTaskSettings):
    """What every task on the user's table takes."""

    data: DataSettings = field(default_factory=DataSettings, metadata=_DATA)
    model: Arguments = field(default_factory=dict, metadata=_MODEL)
    max_rows: int | None = SAMPLED_ROWS


@dataclass(frozen=True)
class HoldoutTaskSettings(TableTaskSettings):
    data: HoldoutDataSettings = field(default_factory=HoldoutDataSettings, metadata=_DATA)
    test_size: float = TEST_SIZE


@dataclass(frozen=True)
class ExhaustiveTaskSettings(HoldoutTaskSettings):
    task: str = "exhaustive"


@dataclass(frozen=True)
class SearchTaskSettings(SearchSettings, HoldoutTaskSettings):
    task: str = "search"
    optimizer: Mapping[str, Arguments] = field(default_factory=dict, metadata=_FIVE_OPTIMIZERS)
    # Unlike one search, the task takes lists of these two.
    population: int | Sequence[int] = SearchSettings.population  # type: ignore[assignment]
    transfer: Names = SearchSettings.transfer  # type: ignore[assignment]
    table: bool | None = None

    def budget(self) -> dict[str, Any]:
        """The settings that all searches share."""
        names = [each.name for each in fields(SearchSettings)]
        return {
            name: getattr(self, name) for name in names if name not in ("population", "transfer")
        }


@dataclass(frozen=True)
class BenchmarkTaskSettings(SearchTaskSettings):
    task: str = "benchmark"
    # No dataset is chosen, so that `data=cleveland` can join files. Either may be a list.
    data: HoldoutDataSettings = field(default_factory=HoldoutDataSettings)
    optimizer: Mapping[str, Arguments] = field(default_factory=dict, metadata=_RIVALS)
    repeats: int = 30
    resplit: bool = True
    control: str | None = None  # the optimizer that the others are tested against
    function: Names | None = None  # in place of tables: classic functions, or dotted paths
    dimensions: int | None = None  # of the classic functions

    def budget(self) -> dict[str, Any]:
        """`iterations` alone means that many evaluations for each individual, after the first."""
        budget = super().budget()
        if self.evaluations is None:
            sizes = self.population if isinstance(self.population, list) else [self.population]
            largest = max((whole_number("population", size) for size in sizes), default=1)
            evaluations = largest * (whole_number("iterations", self.iterations) + 1)
            budget |= {"iterations": None, "evaluations": evaluations}
        return budget


@dataclass(frozen=True)
class SelectTaskSettings(SearchSettings, TableTaskSettings):
    task: str = "select"
    data: SelectDataSettings = field(default_factory=SelectDataSettings, metadata=_DATA)
    optimizer: Mapping[str, Arguments] = field(default_factory=dict, metadata=_ONE_OPTIMIZER)
    model: Arguments = field(default_factory=dict, metadata=_SELECTOR_MODEL)
    repeats: int | None = None  # type: ignore[assignment]  # the selector picks
    assess: AssessSettings = field(default_factory=AssessSettings)
    threshold: float = THRESHOLD


@dataclass(frozen=True)
class PredictTaskSettings(TaskSettings):
    task: str = "predict"
    model_path: str | None = None  # the folder of a task=select, or its model.skops
    data: PredictDataSettings = field(default_factory=PredictDataSettings)
    threshold: float | None = None  # the saved model's
    trust: Names = ()  # the user's own types in the model file, as module.Class


@dataclass(frozen=True)
class Ay2023TaskSettings(SeededTaskSettings):
    task: str = "ay2023"
    population: int | Sequence[int] = _default(ay2023.run, "populations")
    iterations: int = _default(ay2023.run, "iterations")
    repeats: int = _default(ay2023.run, "repeats")
    splits: int = _default(ay2023.run, "splits")
    test_size: float = _default(ay2023.run, "test_size")


@dataclass(frozen=True)
class Haseena2022TaskSettings(SeededTaskSettings):
    task: str = "haseena2022"
    population: int = _default(haseena2022.run, "population")
    iterations: int = _default(haseena2022.run, "iterations")
    splits: int = _default(haseena2022.run, "splits")
    test_size: float = _default(haseena2022.run, "test_size")
