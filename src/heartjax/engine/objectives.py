"""What the driver minimises on the device. Each is a pytree of arrays with a pure function."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np

from heartjax.engine.known import Known
from heartjax.fitness.arrays import Array, take_rows
from heartjax.fitness.function import Function
from heartjax.fitness.jax_fitness import JaxFitness, stack
from heartjax.fitness.masks import pack_in_program, words_in
from heartjax.fitness.problem import Problem


class Scored(NamedTuple):
    fitness: jax.Array  # (repeats, candidates)
    fits: jax.Array  # (repeats,): how many of each repeat's candidates were fitted
    memory: Any


class Objective(Protocol):
    """Scores the candidates of repeats that may belong to several problems."""

    def first_memory(self, features: int) -> Any:
        """Return whatever it keeps from one batch to the next."""

    def __call__(
        self, memory: Any, choices: jax.Array, owners: jax.Array, wanted: jax.Array
    ) -> Scored:
        """Score bool `(repeats, candidates, free features)`, or a function's points.

        `owners` names each repeat's problem, in ascending order. A candidate that is not
        `wanted` may get any fitness.
        """


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class TableObjective:
    """Subset tables of one width, end to end."""

    tables: Array

    def first_memory(self, features: int) -> None:
        return None

    def __call__(
        self, memory: None, choices: jax.Array, owners: jax.Array, wanted: jax.Array
    ) -> Scored:
        numbers = pack_in_program(choices)[..., 0].astype(jnp.int32)
        fitness = take_rows(self.tables, numbers + (owners[:, None] << choices.shape[2]))
        return Scored(fitness, jnp.zeros_like(owners), None)


@jax.tree_util.register_static
@dataclass(frozen=True)
class FunctionObjective:
    """A `Function` that JAX can trace. A change to its constants changes its `digest`."""

    function: Callable[[jax.Array], jax.Array] = field(compare=False)
    identity: int  # not every callable can be hashed
    digest: str

    @classmethod
    def of(cls, function: Function) -> "FunctionObjective":
        return cls(function.function, id(function.function), function.digest)

    def first_memory(self, features: int) -> None:
        return None

    def __call__(
        self, memory: None, choices: jax.Array, owners: jax.Array, wanted: jax.Array
    ) -> Scored:
        values = jax.vmap(lambda x: jnp.asarray(self.function(x), jnp.float32).reshape(()))(
            choices.reshape(-1, choices.shape[2])
        )
        fitness = jnp.where(jnp.isnan(values), jnp.inf, values).reshape(choices.shape[:2])
        return Scored(fitness, jnp.zeros_like(owners), None)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class KernelObjective:
    """Kernels of one `JaxFitness.signature`.

    Attributes:
        sources: (problems, features): the place of each feature's leader among the free ones. The
            two places after those mean never and always. None if all features are free.
        skips: Whether to pass over subsets that were scored before.
    """

    fitness: JaxFitness
    sources: Array | None
    skips: bool = field(metadata={"static": True})

    @classmethod
    def of(cls, problems: Sequence[Problem], subsets: int) -> "KernelObjective":
        """`subsets` is how many a batch holds. If they fill one tile, skipping saves nothing."""
        fitness, sources = stack([problem.jax_fitness for problem in problems]), None
        if (free := len(problems[0].constraints.free)) < fitness.n_features:
            sources = np.array([free + each.constraints.always for each in problems], np.int32)
            for own, problem in zip(sources, problems, strict=True):
                own[problem.constraints.free] = np.arange(free)
                own[:] = own[problem.constraints.leaders]
        routes = fitness.tiles.routes
        return cls(fitness, sources, len(routes) > 1 or subsets > routes[0].tile.subsets)

    def first_memory(self, features: int) -> Known | None:
        room = self.fitness.tiles.layout.workspace / 8
        return Known.empty(words_in(features) + 1, room) if self.skips else None

    def __call__(
        self, memory: Known | None, choices: jax.Array, owners: jax.Array, wanted: jax.Array
    ) -> Scored:
        masks, shape = self.masks_of(choices, owners), choices.shape[:2]
        if memory is None:
            return Scored(
                self.fitness.evaluate(masks, owners), jnp.full_like(owners, shape[1]), None
            )
        names = jnp.broadcast_to(owners.astype(jnp.uint32)[:, None, None] + 1, (*shape, 1))
        keys = jnp.concatenate([pack_in_program(choices), names], axis=2)
        fitness, fitted, memory = memory.fitness(
            keys.reshape(-1, keys.shape[2]),
            wanted.ravel(),
            lambda new: self.fitness.evaluate(masks, owners, new.reshape(shape)).ravel(),
        )
        return Scored(fitness.reshape(shape), fitted.reshape(shape).sum(1, dtype=jnp.int32), memory)

    def masks_of(self, choices: jax.Array, owners: jax.Array) -> jax.Array:
        """`Constraints.expand`, for each repeat's own problem."""
        if self.sources is None:
            return choices
        fixed = jnp.broadcast_to(np.array([False, True]), (*choices.shape[:2], 2))
        bits = jnp.concatenate([choices, fixed], axis=2)
        sources = take_rows(self.sources, owners)[:, None]
        return jnp.take_along_axis(bits, sources, axis=2, mode="promise_in_bounds")
