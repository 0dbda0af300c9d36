"""Trace an optimizer once with no data, to learn how many candidates it proposes."""

import functools
import inspect
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from heartjax.errors import InputError
from heartjax.optimizers.base import Optimizer, Population, Space, State
from heartjax.optimizers.draws import Draws
from heartjax.optimizers.fresh import with_fresh_draws
from heartjax.tracing import draws_on_the_host, explained

_SWITCHES = " A setting that is declared bool, int or str may stand in an if or a range."


class Batches(NamedTuple):
    """How many candidates an optimizer proposes.

    Attributes:
        first: At the start.
        phases: In each phase of a generation.
        varying: Whether a phase may have fewer of them scored.
    """

    first: int
    phases: tuple[int, ...]
    varying: bool

    @property
    def generation(self) -> int:
        return sum(self.phases)


def rehearse(optimizer: Optimizer, population: int, width: int, code: str | None) -> Batches:
    """`code` is the fingerprint of a user's optimizer, which is then checked for mistakes too."""
    return _rehearse(jax.tree.structure(optimizer), population, width, code)


@functools.lru_cache(maxsize=1024)
def _rehearse(structure: Any, population: int, width: int, code: str | None) -> Batches:
    number, count = (jax.ShapeDtypeStruct((), kind) for kind in (jnp.float32, jnp.int32))
    optimizer = jax.tree.unflatten(structure, [number] * structure.num_leaves)
    kinds = (
        ((population, width), jnp.float32),
        ((population, width), bool),
        ((population,), jnp.float32),
    )
    individuals = Population._make(jax.ShapeDtypeStruct(*each) for each in kinds)
    shapes = (optimizer, individuals, count, jax.ShapeDtypeStruct((2,), jnp.uint32))
    found: list[Batches] = []

    def steps(*arguments: Any) -> Any:
        batches, arrays = _one_generation(code is not None, *arguments)
        found.append(batches)
        return arrays

    with explained(optimizer.name, _SWITCHES):
        if code is None:
            jax.eval_shape(steps, *shapes)
        elif _makes_a_generator(optimizer) or draws_on_the_host(with_fresh_draws(steps), *shapes):
            raise InputError(
                f"{optimizer.name} draws from np.random or random. Its methods are traced once, so "
                "every generation and repeat would get the same numbers. Use draws.uniform, "
                "draws.normal, draws.integers or draws.permutation."
            )
    return found[0]


def _makes_a_generator(optimizer: Optimizer) -> bool:
    """One that is seeded in a method gives two traces the same numbers, so they do not show it."""
    methods = inspect.getmembers(type(optimizer), inspect.isfunction)
    return any({"default_rng", "RandomState"} & set(each.__code__.co_names) for _, each in methods)


def _one_generation(
    thorough: bool, optimizer: Optimizer, individuals: Population, step: jax.Array, key: jax.Array
) -> tuple[Batches, list[Any]]:
    """Return the batches, and every array that the optimizer's methods made."""
    (size, width), draws = individuals.positions.shape, Draws(key)
    space = Space(individuals.fitness[0], individuals.fitness[-1], individuals.masks[0, 0])
    first = optimizer.start(space, (size, width), draws)
    memory = jax.tree.map(jnp.asarray, optimizer.remember(individuals))
    state = State(individuals, individuals.take(step), memory, space, step, step)
    counts, arrays = [_rows(optimizer, "start", first, width)], [first, memory]
    if not (phases := optimizer.phases()):
        raise InputError(f"{optimizer.name}.phases must return at least one Phase.")
    for phase in phases:
        proposals, memory = _pair(
            optimizer, phase.propose, phase.propose(state, draws), "positions"
        )
        counts.append(_rows(optimizer, _name(phase.propose), proposals, width))
        arrays += [proposals, memory]
        if thorough:
            candidates = individuals.take(jnp.arange(counts[-1], dtype=jnp.int32) % size)
            proposed = state._replace(memory=memory)
            arrays += [each(proposed) for each in (phase.count, phase.origins) if each]
            accepted = _pair(
                optimizer, phase.accept, phase.accept(proposed, candidates), "population"
            )
            _check_kept(optimizer, phase.accept, accepted[0], individuals)
            arrays.append(accepted)
            memory = accepted[1]
            state = state._replace(memory=memory)
    if thorough and _shapes(memory) != _shapes(arrays[1]):
        raise InputError(
            f"{optimizer.name}'s memory starts as {_shapes(arrays[1])}, but is {_shapes(memory)} "
            "after a generation. Let remember return the same shapes."
        )
    return Batches(counts[0], tuple(counts[1:]), any(phase.count for phase in phases)), arrays


def _rows(optimizer: Optimizer, method: str, positions: object, width: int) -> int:
    shape: tuple[int, ...] = getattr(positions, "shape", ())
    if len(shape) != 2 or shape[1] != width or not shape[0]:
        raise InputError(
            f"{optimizer.name}.{method} proposed shape {shape}. Return a row of {width:,} for "
            "each candidate, and at least one."
        )
    return shape[0]


def _pair(optimizer: Optimizer, method: object, returned: Any, first: str) -> tuple[Any, Any]:
    if not isinstance(returned, tuple | list) or len(returned) != 2:
        raise InputError(
            f"{optimizer.name}.{_name(method)} must return two things: the {first}, and the "
            "memory. If it keeps none, add state.memory."
        )
    return returned[0], returned[1]


def _check_kept(optimizer: Optimizer, method: object, kept: object, before: Population) -> None:
    if not isinstance(kept, Population) or _shapes(kept) != _shapes(before):
        raise InputError(
            f"{optimizer.name}.{_name(method)} must return a Population of {len(before.fitness)}, "
            f"as candidates.join(state.population).fittest({len(before.fitness)}) is."
        )


def _shapes(tree: object) -> object:
    return jax.tree.map(jnp.shape, tree)


def _name(method: object) -> str:
    return getattr(method, "__name__", "phase")
