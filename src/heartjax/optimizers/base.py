"""What an optimizer is: settings, and pure functions that propose and accept moves."""

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, NamedTuple, Self, dataclass_transform

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from heartjax.optimizers.draws import Draws, Shape, stable_order
from heartjax.optimizers.settings import Setting, checked, declared_types, keep_inherited_settings
from heartjax.optimizers.settings import setting as setting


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
    """The bounds of the coordinates: two numbers, or for a `Function` two `(1, dimensions)`."""

    low: Any
    high: Any
    flips: Any = False  # whether a move is read as a chance to flip a bit


class Prices(NamedTuple):
    """The part of the fitness that is for size: `per_cost` times the sum of a mask's `costs`."""

    costs: ArrayLike  # int32 (features,)
    per_cost: ArrayLike


class State(NamedTuple):
    """One repeat, as a phase begins."""

    population: Population
    best: Population  # the best so far, with no population axis
    memory: Any  # whatever else the optimizer keeps
    space: Space
    step: jax.Array | int  # generations done; one that scored fewer candidates counts in part
    steps: jax.Array | int  # generations planned
    prices: Prices | None = None

    @property
    def progress(self) -> jax.Array:
        """From 0 in the first generation towards 1, as the budget is spent."""
        return jnp.float32(self.step) / jnp.float32(self.steps)

    def objectives(self, individuals: Population) -> tuple[jax.Array, jax.Array]:
        """Return the fitness without its penalty on size, and the sizes or costs as whole numbers.

        Under a user's `formula`, the first is the fitness itself.
        """
        costs, per_cost = self.prices or Prices(np.ones(individuals.masks.shape[1], np.int32), 0.0)
        sizes = jnp.where(individuals.masks, jnp.asarray(costs)[None], 0).sum(1, dtype=jnp.int32)
        losses = individuals.fitness - sizes.astype(jnp.float32) * per_cost
        # The subtraction leaves rounding errors, which would tell equal losses apart.
        return jnp.rint(losses * 2**16) / 2**16, sizes


Proposed = tuple[jax.Array, object]  # new positions, and the next `State.memory`
Accepted = tuple[Population, object]  # the next population, and the next `State.memory`


class Phase(NamedTuple):
    """One batch of evaluations. All of them count against the budget.

    Attributes:
        propose: Returns any fixed number of positions, and the memory.
        accept: Gets them scored, and returns a population of the size that it had, and the memory.
            Those that the budget did not reach have infinite fitness.
        count: Has only that many of the first candidates scored. It sees the new memory.
        origins: Where the candidates moved from, for a transfer function that flips bits. By
            default that is the individuals in turn, if candidates are a multiple of them, and
            otherwise the best.
        spares: Whether a candidate that `accept` passes over is barred from becoming the best.
    """

    propose: Callable[[State, Draws], Proposed]
    accept: Callable[[State, Population], Accepted]
    count: Callable[[State], jax.Array] | None = None  # type: ignore[assignment]
    origins: Callable[[State], jax.Array] | None = None
    spares: bool = False


@dataclass_transform(frozen_default=True)
class Optimizer:
    """Subclass this, declare settings as fields, and write `propose`.

    A `float` setting is traced, so changing it compiles nothing. A `bool`, `int` or `str` stays a
    plain value, for `if`, `range` and shapes. Every method sees a single repeat.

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
        keep_inherited_settings(cls)
        kind: Any = dataclasses.dataclass(frozen=True)(cls)
        types = declared_types(kind)
        traced = [name for name in types if types[name] is float]
        plain = [name for name in types if name not in traced]

        def flatten(optimizer: Optimizer) -> tuple[list[object], tuple[object, ...]]:
            switches = (getattr(optimizer, name) for name in plain)
            return [getattr(optimizer, name) for name in traced], (kind, *switches)

        def unflatten(fixed: tuple[object, ...], values: Iterable[object]) -> Optimizer:
            return cls(**dict(zip([*traced, *plain], [*values, *fixed[1:]], strict=True)))

        # Not `register_dataclass`: to jaxlib 0.10.2, such classes with as many fields are equal,
        # so that now and then one optimizer would run another's cached program.
        jax.tree_util.register_pytree_node(cls, flatten, unflatten)

    def start(self, space: Space, shape: Shape, draws: Draws) -> jax.Array:
        """Return the first positions. `shape` is `(population, features)`.

        There may be any number of rows. All are scored, and the fittest become the population.
        """
        return space.low + (space.high - space.low) * draws.uniform(shape)

    def remember(self, population: Population) -> object:
        """Return the first `State.memory`."""
        return ()

    def propose(self, state: State, draws: Draws) -> Proposed:
        """Return new positions, before clipping, and the memory."""
        raise NotImplementedError(f"{type(self).__name__} needs a propose method.")

    def accept(self, state: State, candidates: Population) -> Accepted:
        """Return the next population and memory.

        By default every move is taken. If candidates are not as many as individuals, the fittest
        of both go on.
        """
        if len(candidates.fitness) == len(state.population.fitness):
            return candidates, state.memory
        return accept_fittest(state, candidates)

    def phases(self) -> Sequence[Phase]:
        """The batches of one generation, in order."""
        return [Phase(self.propose, self.accept)]

    def settings(self) -> dict[str, Setting]:
        """Return the settings by name, each checked against its type and range."""
        types = declared_types(type(self))
        return {
            each.name: checked(
                f"{self.name}.{each.name}", getattr(self, each.name), types[each.name], each
            )
            for each in dataclasses.fields(self)  # type: ignore[arg-type]
        }

    def replace(self, **settings: Setting) -> Self:
        return dataclasses.replace(self, **settings)  # type: ignore[type-var]


def accept_fittest(state: State, candidates: Population) -> Accepted:
    """Keep the fittest of the candidates and the individuals. A candidate wins a tie."""
    return candidates.join(state.population).fittest(len(state.population.fitness)), state.memory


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
