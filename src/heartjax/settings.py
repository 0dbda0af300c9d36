"""Each setting and its default, once. Python's signatures and Hydra's schemas both read them."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Self

from heartjax.hints import (
    Costs,
    CrossValidation,
    Features,
    FeatureSets,
    Formula,
    Scorer,
    TransferLike,
)

MODEL = "knn"
OPTIMIZER = "auto"
CONTINUOUS_OPTIMIZER = "lshade"  # what "auto" is for a `Function`
SEED = 0
TEST_SIZE = 0.2
THRESHOLD = 0.5  # the risk from which a row counts as positive
ITERATIONS = 100  # unless `evaluations` is given
# The selector and the command line start from a user's table, which may be large.
SAMPLED_ROWS = 3000
SELECTOR_MODEL = "auto"
SELECTOR_REPEATS = 8  # with a named model


@dataclass(frozen=True)
class _Settings:
    @classmethod
    def among(cls, values: Mapping[str, object]) -> Self:
        """Take this class's settings from `values`, and leave the rest."""
        return cls(**{f.name: values[f.name] for f in fields(cls) if f.name in values})


@dataclass(frozen=True)
class ProblemSettings(_Settings):
    """What is scored. `heartjax.Problem` describes each field."""

    metric: str | Scorer = "auto"
    cv: CrossValidation = 5
    size_penalty: float = 0.01
    scale: str | None = "minmax"
    max_rows: int | None = None
    max_features: int | None = None
    always: Features | None = None
    never: Features | None = None
    costs: Costs | None = None
    together: FeatureSets | None = None
    formula: Formula | None = None


@dataclass(frozen=True)
class SearchSettings(_Settings):
    """How an optimizer runs. `heartjax.search` describes each field."""

    population: int = 30
    iterations: int | None = None
    repeats: int = 20
    seed: int = SEED
    transfer: TransferLike = "threshold"
    evaluations: int | None = None
    patience: int | None = None
    time_limit: float | None = None


@dataclass(frozen=True)
class AssessSettings(_Settings):
    """The outer folds. `heartjax.assess` describes each field."""

    folds: int | None = None
    repeats: int | None = None
    classifiers: bool = True
