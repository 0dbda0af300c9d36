"""A search's settings, checked."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from heartjax.errors import InputError, look_up, real_number, seed_number, whole_number
from heartjax.optimizers import registry
from heartjax.optimizers.base import Optimizer
from heartjax.optimizers.transfer import TRANSFERS

MOST_POPULATION = 10_000
MOST_RECORDED = 10**8  # repeats x iterations: the size of the curves


@dataclass(frozen=True)
class Plan:
    """How to search; see `heartjax.search` for the fields."""

    optimizer: Optimizer
    population: int
    iterations: int
    repeats: int
    seed: int
    transfer: str
    evaluations: int | None
    patience: int | None
    time_limit: float | None

    @classmethod
    def of(
        cls,
        optimizer: Any = "auto",
        population: int = 30,
        iterations: int | None = None,
        repeats: int = 20,
        seed: int = 0,
        transfer: str = "threshold",
        evaluations: int | None = None,
        patience: int | None = None,
        time_limit: float | None = None,
    ) -> "Plan":
        chosen = registry.optimizer(optimizer)
        size = whole_number(f"The population of {chosen.name}", population, chosen.least_population)
        if size > MOST_POPULATION:
            raise InputError(f"population is limited to {MOST_POPULATION:,}. Add repeats instead.")
        look_up("transfer function", str(transfer).lower(), TRANSFERS)
        limits = [] if iterations is None else [whole_number("iterations", iterations)]
        if evaluations is not None:
            step = _per_generation(chosen, size)
            name = f"evaluations, for {chosen.name} with population {size},"
            evaluations = whole_number(name, evaluations, minimum=size + step)
            limits.append((evaluations - size) // step)
        steps = min(limits, default=100)
        if steps * max(whole_number("repeats", repeats), size // 10) > MOST_RECORDED:
            raise InputError(
                f"{repeats:,} repeats of {steps:,} iterations are too many to record: the limit "
                f"is {MOST_RECORDED:,} in all. Lower one, or run several seeds."
            )
        return cls(
            chosen,
            size,
            steps,
            int(repeats),
            seed_number(seed),
            "threshold" if chosen.on_bits else transfer.lower(),
            evaluations,
            None if patience is None else whole_number("patience", patience),
            None if time_limit is None else real_number("time_limit", time_limit, 0, math.inf),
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

    def spent(self, generations: np.ndarray) -> np.ndarray:
        """The subsets that a repeat has submitted after some generations."""
        return self.population + generations * self.per_generation

    def describe(self) -> dict[str, Any]:
        """Return all that decides the result, as plain values."""
        kind = type(self.optimizer)
        optimizer = {"class": kind.__qualname__, "name": kind.name, **self.optimizer.settings()}
        return {**vars(self), "optimizer": optimizer}


def _per_generation(optimizer: Optimizer, population: int) -> int:
    return population * sum(phase.batches for phase in optimizer.phases())
