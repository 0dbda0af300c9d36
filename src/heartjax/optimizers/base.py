"""What an optimizer is: numeric settings, and pure functions that propose and accept moves."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple, Self, dataclass_transform

import jax
import jax.numpy as jnp

from heartjax.errors import real_number
from heartjax.optimizers.draws import Draws, Shape, stable_order


class Population(NamedTuple):
    """Individuals. A mask and its fitness travel with their position."""

    positions: jax.Array  # (population, features)
    masks: jax.Array  # bool (population, features)
    fitness: jax.Array  # (population,): lower wins

    def take(self, index: jax.Array | slice) -> "Population":
        return Population(*(each.at[index].get(mode="promise_in_bounds") for each in self))

    def where(self, chosen: jax.Array, others: "Population") -> "Population":
        """These individuals where `chosen`, and `others` elsewhere."""
        rows = chosen[..., None]
        return Population(*map(jnp.where, (rows, rows, chosen), self, others))

    def join(self, later: "Population") -> "Population":
        return Population(*(jnp.concatenate(pair) for pair in zip(self, later, strict=True)))

    def fittest(self, count: int) -> "Population":
        """The best `count`, best first. The earlier individual wins a tie."""
        return self.take(stable_order(self.fitness)[:count])


class Space(NamedTuple):
    """The bounds of every coordinate."""

    low: jax.Array | float
    high: jax.Array | float
    flips: jax.Array | bool = False  # whether a move is read as a chance to flip a bit


class State(NamedTuple):
    """One repeat, as a generation begins."""

    population: Population
    best: Population  # the best so far, with no population axis
    memory: Any  # whatever else the optimizer keeps
    space: Space
    step: jax.Array | int  # generations done
    steps: jax.Array | int  # generations planned

    @property
    def progress(self) -> jax.Array:
        """From 0 in the first generation towards 1."""
        return jnp.float32(self.step) / jnp.float32(self.steps)


Proposed = tuple[jax.Array, object]  # new positions, and the next `State.memory`
Accepted = tuple[Population, object]  # the next population, and the next `State.memory`


class Phase(NamedTuple):
    """One batch of evaluations. `propose` returns `batches` positions per individual."""

    propose: Callable[[State, Draws], Proposed]
    accept: Callable[[State, Population], Accepted]
    batches: int = 1


def setting(default: float, low: float = -math.inf, high: float = math.inf) -> float:
    """Declare a numeric setting with its allowed range."""
    return dataclasses.field(default=default, metadata={"low": low, "high": high})


@dataclass_transform(frozen_default=True)
class Optimizer:
    """Subclass this, declare numeric settings as fields, and write `propose`.

    Settings are traced, so changing one compiles nothing. Every method sees a single repeat.

    Attributes:
        name: Names the optimizer in results.
        least_population: The smallest population that it works on.
        on_bits: Whether positions are the bits themselves, so that no transfer function applies.
    """

    name: ClassVar[str]
    least_population: ClassVar[int] = 2
    on_bits: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        cls.name = vars(cls).get("name", cls.__name__)
        kind: Any = dataclasses.dataclass(frozen=True)(cls)
        names = [field.name for field in dataclasses.fields(kind)]
        # Not `register_dataclass`: to jaxlib 0.10.2, such classes with as many fields are equal,
        # so that now and then one optimizer would run another's cached program.
        jax.tree_util.register_pytree_node(
            cls,
            lambda optimizer: ([getattr(optimizer, name) for name in names], kind),
            lambda _, values: cls(**dict(zip(names, values, strict=True))),
        )

    def start(self, space: Space, shape: Shape, draws: Draws) -> jax.Array:
        """Return the first positions, `(population, features)`."""
        return space.low + (space.high - space.low) * draws.uniform(shape)

    def remember(self, population: Population) -> object:
        """Return the first `State.memory`."""
        return ()

    def propose(self, state: State, draws: Draws) -> Proposed:
        """Return new positions, before clipping, and the memory."""
        raise NotImplementedError(f"{type(self).__name__} needs a propose method.")

    def accept(self, state: State, candidates: Population) -> Accepted:
        """Return the next population and memory. By default every move is taken."""
        return candidates, state.memory

    def phases(self) -> Sequence[Phase]:
        """The batches of one generation, in order."""
        return [Phase(self.propose, self.accept)]

    def settings(self) -> dict[str, float]:
        """Return the settings by name, each checked against its range."""
        return {
            field.name: real_number(
                f"{self.name}.{field.name}", getattr(self, field.name), **field.metadata
            )
            for field in dataclasses.fields(self)  # type: ignore[arg-type]
        }

    def replace(self, **settings: float) -> Self:
        return dataclasses.replace(self, **settings)  # type: ignore[type-var]


def accept_greedily(state: State, candidates: Population) -> Accepted:
    """Take each move that is no worse than its individual."""
    current = state.population
    return candidates.where(candidates.fitness <= current.fitness, current), state.memory


def distinct_others(draws: Draws, size: int, count: int, but_self: bool) -> list[jax.Array]:
    """For each individual, draw `count` different individuals."""
    taken = [jnp.arange(size, dtype=jnp.int32)] if but_self else []
    picks = []
    for _ in range(count):
        pick = draws.integers((size,), size - len(taken))
        for other in taken:  # in ascending order, so that each skip may cause the next
            pick += (pick >= other).astype(jnp.int32)
        picks.append(pick)
        larger = pick
        for place, other in enumerate(taken):
            taken[place], larger = jnp.minimum(other, larger), jnp.maximum(other, larger)
        taken.append(larger)
    return picks


def rows_at(positions: jax.Array, index: jax.Array) -> jax.Array:
    """`positions[index]`, with no bounds checks."""
    return positions.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def spiral(progress: jax.Array, uniform: jax.Array, b: jax.Array | float) -> jax.Array:
    """The factor `exp(b l) cos(2 pi l)`, with `l = 1 - (2 + progress) * uniform`."""
    turns = 1 - (2 + progress) * uniform
    # On a CPU `jnp.cos` takes one number at a time. This series for the half angle is as exact.
    squared = (jnp.pi * (turns - jnp.rint(turns))) ** 2
    half = jnp.ones_like(squared)
    for power in range(12, 0, -2):
        half = 1 - half * squared * (1 / (power * (power - 1)))
    return jnp.exp(b * turns) * (2 * half * half - 1)
