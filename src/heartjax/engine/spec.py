"""One search, fully specified: an optimizer and its checked settings."""

import math
import weakref
from dataclasses import dataclass, fields

import jax
import numpy as np

from heartjax.errors import InputError, look_up, real_number, seed_number, whole_number
from heartjax.fingerprint.values import code_fingerprint
from heartjax.optimizers import registry
from heartjax.optimizers.base import Optimizer
from heartjax.optimizers.transfer import TRANSFERS
from heartjax.settings import ITERATIONS, SearchSettings

MOST_POPULATION = 10_000
MOST_RECORDED = 10**8  # repeats x iterations: the size of the curves

OptimizerLike = str | Optimizer | type[Optimizer]

_TRACED_CODE: weakref.WeakKeyDictionary[type, str | None] = weakref.WeakKeyDictionary()


@dataclass(frozen=True, kw_only=True)
class SearchSpec(SearchSettings):
    """`SearchSettings` once they are checked, with any budget turned into `iterations`."""

    iterations: int
    optimizer: Optimizer

    @classmethod
    def of(cls, optimizer: OptimizerLike, settings: SearchSettings) -> "SearchSpec":
        chosen, transfer = registry.optimizer(optimizer), str(settings.transfer).lower()
        _retrace_if_changed(type(chosen))
        size = whole_number(
            f"The population of {chosen.name}", settings.population, chosen.least_population
        )
        if size > MOST_POPULATION:
            raise InputError(f"population is limited to {MOST_POPULATION:,}. Add repeats instead.")
        look_up("transfer function", transfer, TRANSFERS)
        iterations, evaluations = settings.iterations, settings.evaluations
        limits = [] if iterations is None else [whole_number("iterations", iterations)]
        if evaluations is not None:
            step = _per_generation(chosen, size)
            name = f"evaluations, for {chosen.name} with population {size},"
            evaluations = whole_number(name, evaluations, minimum=size + step)
            limits.append((evaluations - size) // step)
        steps, repeats = min(limits, default=ITERATIONS), whole_number("repeats", settings.repeats)
        if steps * max(repeats, size // 10) > MOST_RECORDED:
            raise InputError(
                f"{repeats:,} repeats of {steps:,} iterations are too many to record: the limit "
                f"is {MOST_RECORDED:,} in all. Lower one, or run several seeds."
            )
        patience, seconds = settings.patience, settings.time_limit
        return cls(
            optimizer=chosen,
            population=size,
            iterations=steps,
            repeats=repeats,
            seed=seed_number(settings.seed),
            transfer="threshold" if chosen.on_bits else transfer,
            evaluations=evaluations,
            patience=None if patience is None else whole_number("patience", patience),
            time_limit=None if seconds is None else real_number("time_limit", seconds, 0),
        )

    @property
    def label(self) -> str:
        """The optimizer's name, with its transfer function if that is not the threshold."""
        return self.optimizer.name + ("" if self.transfer == "threshold" else f"-{self.transfer}")

    @property
    def per_generation(self) -> int:
        return _per_generation(self.optimizer, self.population)

    @property
    def per_repeat(self) -> int:
        """The most subsets that one repeat submits."""
        return self.population + self.iterations * self.per_generation

    @property
    def most_seconds(self) -> float:
        return math.inf if self.time_limit is None else self.time_limit

    def spent(self, generations: np.ndarray) -> np.ndarray:
        """The subsets that a repeat has submitted after some generations."""
        return self.population + generations * self.per_generation

    def describe(self) -> dict[str, object]:
        """Return all that decides the result. Saved searches are found by it, in this order."""
        kind = type(self.optimizer)
        optimizer = {"class": kind.__qualname__, "name": kind.name, **self.optimizer.settings()}
        settings = {field.name: getattr(self, field.name) for field in fields(SearchSettings)}
        return {"optimizer": optimizer, "optimizer_code": code_fingerprint(kind), **settings}


def _retrace_if_changed(kind: type[Optimizer]) -> None:
    """JAX keeps the program of a class, even once a notebook redefines a helper or a constant."""
    code = code_fingerprint(kind)
    if _TRACED_CODE.get(kind, code) != code:
        jax.clear_caches()
    _TRACED_CODE[kind] = code


def _per_generation(optimizer: Optimizer, population: int) -> int:
    return population * sum(phase.batches for phase in optimizer.phases())
