"""Split a search into what decides its compiled program, and what is only data."""

from typing import NamedTuple

import jax
import numpy as np

from heartjax.engine.rehearsal import Batches
from heartjax.engine.spec import SearchSpec
from heartjax.fitness.arrays import Array
from heartjax.fitness.function import Function
from heartjax.fitness.problem import Problem
from heartjax.layout import Layout, current_layout
from heartjax.optimizers.base import Optimizer, Prices, Space
from heartjax.optimizers.transfer import Transfer

_NEVER = 2**31 - 1


class Program(NamedTuple):
    transfer: Transfer | None  # None for a `Function`
    population: int
    width: int  # free features, or dimensions
    batches: Batches
    limited: bool  # whether `Inputs.most_features` binds
    layout: Layout
    code: str | None = None  # of a user's transfer function, whose constants may have changed
    phase: int = 0

    @property
    def continuous(self) -> bool:
        return self.transfer is None

    @property
    def features(self) -> int:
        """The width of a mask."""
        return 0 if self.continuous else self.width

    def scored(self, positions: jax.Array, masks: jax.Array) -> jax.Array:
        """What the objective takes."""
        return positions if self.continuous else masks


class Inputs(NamedTuple):
    optimizer: Optimizer
    evaluations: Array | np.int32
    patience: Array | np.int32
    most_features: Array | np.int32
    space: Space
    prices: Prices | None


def program_inputs(problem: Problem | Function, spec: SearchSpec) -> tuple[Program, Inputs]:
    if isinstance(problem, Function):
        width = most = problem.dimensions
        transfer, layout, prices = None, current_layout(), None
        space = Space(problem.low[None], problem.high[None], np.False_)
    else:
        width, most = len(problem.constraints.free), problem.constraints.most_free
        transfer, layout, prices = spec.encoding, problem.evaluator.layout, prices_of(problem)
        low, high, flips = transfer.space
        space = Space(np.float32(low), np.float32(high), np.bool_(flips))
    budget = spec.budget(width)
    total, patience, limit = np.array(
        [budget.total, min(spec.patience or _NEVER, _NEVER), most], np.int32
    )
    program = Program(
        transfer, spec.population, width, budget.batches, most < width, layout, spec.transfer_code
    )
    return program, Inputs(
        jax.tree.map(np.float32, spec.optimizer), total, patience, limit, space, prices
    )


def prices_of(problem: Problem) -> Prices:
    weights, free = problem.evaluator.weights, problem.constraints.free
    costs = np.ones(len(free), np.int32) if weights.costs is None else weights.costs[free]
    return Prices(costs, np.float32(0) if weights.formula else weights.per_cost)
