"""One search, fully specified: an optimizer and its checked settings."""

import math
import weakref
from dataclasses import dataclass, fields
from typing import NamedTuple

import jax
import numpy as np

from heartjax.engine.rehearsal import Batches, rehearse
from heartjax.errors import InputError, real_number, seed_number, whole_number
from heartjax.fingerprint.values import code_fingerprint
from heartjax.optimizers import registry
from heartjax.optimizers.base import Optimizer
from heartjax.optimizers.curves import transfer_name, transfer_of
from heartjax.optimizers.transfer import Transfer
from heartjax.settings import ITERATIONS, SearchSettings
from heartjax.tracing import traced_fingerprint

MOST_POPULATION = 10_000
MOST_RECORDED = 10**8  # repeats x iterations: the size of the curves
MOST_EVALUATIONS = 2 * 10**9  # of one repeat, which counts them in an int32

OptimizerLike = str | Optimizer | type[Optimizer]

_TRACED_CODE: weakref.WeakKeyDictionary[type, str | None] = weakref.WeakKeyDictionary()


class Budget(NamedTuple):
    """The evaluations of one repeat. The last iteration takes what is left of the `total`."""

    batches: Batches
    total: int

    @property
    def iterations(self) -> int:
        return -((self.batches.first - self.total) // self.batches.generation)

    def spent(self, iterations: np.ndarray) -> np.ndarray:
        """What a repeat has submitted after some iterations."""
        return np.minimum(self.batches.first + iterations * self.batches.generation, self.total)


@dataclass(frozen=True, kw_only=True)
class SearchSpec(SearchSettings):
    """`SearchSettings` once they are checked. They set `iterations`, `evaluations` or both.

    Attributes:
        encoding: What `transfer` names.
        optimizer_code: The fingerprint of an optimizer of the user's.
        transfer_code: That of a transfer function of the user's.
    """

    transfer: str
    optimizer: Optimizer
    encoding: Transfer
    optimizer_code: str | None
    transfer_code: str | None

    @classmethod
    def of(cls, optimizer: OptimizerLike, settings: SearchSettings) -> "SearchSpec":
        chosen, encoding = registry.optimizer(optimizer), transfer_of(settings.transfer)
        size = whole_number(
            f"The population of {chosen.name}", settings.population, chosen.least_population
        )
        if size > MOST_POPULATION:
            raise InputError(f"population is limited to {MOST_POPULATION:,}. Add repeats instead.")
        iterations, evaluations = settings.iterations, settings.evaluations
        if iterations is None and evaluations is None:
            iterations = ITERATIONS
        if evaluations is not None:
            evaluations = whole_number(f"evaluations, at population {size},", evaluations, size + 1)
        encoding = transfer_of(SearchSettings.transfer) if chosen.on_bits else encoding
        users_own = not chosen.on_bits and not isinstance(settings.transfer, str)
        patience, seconds = settings.patience, settings.time_limit
        return cls(
            optimizer=chosen,
            population=size,
            iterations=None if iterations is None else whole_number("iterations", iterations),
            repeats=whole_number("repeats", settings.repeats),
            seed=seed_number(settings.seed),
            transfer=transfer_name(encoding),
            evaluations=evaluations,
            patience=None if patience is None else whole_number("patience", patience),
            time_limit=None if seconds is None else real_number("time_limit", seconds, 0),
            encoding=encoding,
            optimizer_code=_current_code(type(chosen)),
            transfer_code=traced_fingerprint(encoding) if users_own else None,
        )

    @property
    def label(self) -> str:
        """The optimizer's name, with its transfer function if that is not the threshold."""
        return self.optimizer.name + ("" if self.transfer == "threshold" else f"-{self.transfer}")

    @property
    def most_seconds(self) -> float:
        return math.inf if self.time_limit is None else self.time_limit

    def budget(self, width: int) -> Budget:
        """A local search may propose a candidate for each feature, so the width can matter."""
        batches = rehearse(self.optimizer, self.population, max(1, width), self.optimizer_code)
        whole = self.iterations and batches.first + self.iterations * batches.generation
        budget = Budget(batches, min(each for each in (whole, self.evaluations) if each))
        if budget.total <= batches.first:
            raise InputError(
                f"{self.optimizer.name} starts with {batches.first:,} evaluations, and the budget "
                f"is {budget.total:,}. Raise evaluations."
            )
        if budget.iterations * max(self.repeats, self.population // 10) > MOST_RECORDED:
            raise InputError(
                f"{self.repeats:,} repeats of {budget.iterations:,} iterations are too many to "
                f"record: the limit is {MOST_RECORDED:,} in all. Lower one, or run several seeds."
            )
        if budget.total > MOST_EVALUATIONS:
            raise InputError(f"A repeat is limited to {MOST_EVALUATIONS:,} evaluations.")
        return budget

    def facts(self) -> dict[str, object]:
        """What `SearchResult.settings` holds."""
        return {"name": self.optimizer.name, "transfer": self.transfer, **self.optimizer.settings()}

    def describe(self) -> dict[str, object]:
        """Return all that decides the result. Saved searches are found by it, in this order."""
        kind = type(self.optimizer)
        optimizer = {"class": kind.__qualname__, "name": kind.name, **self.optimizer.settings()}
        settings = {field.name: getattr(self, field.name) for field in fields(SearchSettings)}
        code = {"optimizer_code": self.optimizer_code, "transfer_code": self.transfer_code}
        return {"optimizer": optimizer, **code, **settings}


def _current_code(kind: type[Optimizer]) -> str | None:
    """JAX keeps the program of a class, even once a notebook redefines a helper or a constant."""
    code = code_fingerprint(kind)
    if _TRACED_CODE.get(kind, code) != code:
        jax.clear_caches()
    _TRACED_CODE[kind] = code
    return code
