"""Give a draw inside `scan`, `fori_loop`, `while_loop` or `vmap` other numbers each time.

JAX traces a loop's body once, so a `Draws` cannot count the turns. Each draw therefore asks for a
`salt`. Under `vmap` that differs by lane, and `with_fresh_draws` rebuilds each loop around one so
that it differs by turn.
"""

import functools
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.extend import core
from jax.interpreters import batching, mlir

_TRACING = ContextVar("tracing", default=False)
_salt = core.Primitive("heartjax_salt")
_salt.def_impl(lambda key: key)
_salt.def_abstract_eval(lambda key: key)
mlir.register_lowering(_salt, lambda context, key: [key])


def scramble(bits: jax.Array) -> jax.Array:
    """Map uint32 one to one, so that each input bit flips half of the output bits."""
    bits = (bits ^ bits >> 16) * np.uint32(0x85EBCA6B)  # MurmurHash3's finalising constants
    bits = (bits ^ bits >> 13) * np.uint32(0xC2B2AE35)
    return bits ^ bits >> 16


def salted(key: jax.Array) -> jax.Array:
    """Return `key`, or inside a loop or a `vmap` another key for each turn and lane."""
    return _salt.bind(key) if _TRACING.get() else key


def with_fresh_draws(function: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a function of arrays whose loops may draw."""

    def run(*arguments: Any) -> Any:
        anew = functools.partial(function)  # JAX would reuse an earlier trace of `function`
        token = _TRACING.set(True)
        try:
            program, shapes = jax.make_jaxpr(anew, return_shape=True)(*arguments)
        finally:
            _TRACING.reset(token)
        results = _run(program, jax.tree.leaves(arguments), ())
        return jax.tree.unflatten(jax.tree.structure(shapes), results)

    return run


def _mixed(key: jax.Array, number: jax.Array) -> jax.Array:
    return scramble(scramble(key) + number.astype(jnp.uint32) + np.uint32(1))


def _in_lanes(axis: Any, keys: Sequence[jax.Array], mapped: Sequence[int | None]) -> Any:
    [key], [dimension] = keys, mapped
    # Within a `cond`, JAX has given each lane a copy.
    keys_by_lane = key[None] if dimension is None else jnp.moveaxis(key, dimension, 0)
    lanes = lax.broadcasted_iota(jnp.uint32, (axis.size, *keys_by_lane.shape[1:]), 0)
    return _salt.bind(_mixed(keys_by_lane, lanes)), 0


# Only this kind of rule is also asked about values that all lanes share.
batching.fancy_primitive_batchers[_salt] = _in_lanes

Turns = tuple[jax.Array, ...]  # the counter of each loop around


def _run(program: Any, arguments: Sequence[Any], turns: Turns) -> list[Any]:
    """Evaluate a jaxpr, with the `turns` mixed into each salt."""
    jaxpr = getattr(program, "jaxpr", program)
    values = dict(zip(jaxpr.constvars, getattr(program, "consts", ()), strict=True))
    values.update(zip(jaxpr.invars, arguments, strict=True))

    def read(variable: Any) -> Any:
        return variable.val if isinstance(variable, core.Literal) else values[variable]

    for place, equation in enumerate(jaxpr.eqns):
        results = _step(equation, [read(each) for each in equation.invars], turns, place)
        values.update(zip(equation.outvars, results, strict=True))
    return [read(each) for each in jaxpr.outvars]


def _step(equation: Any, inputs: list[Any], turns: Turns, place: int) -> Sequence[Any]:
    primitive, parameters = equation.primitive, equation.params
    if primitive is _salt:
        return [functools.reduce(_mixed, turns, inputs[0])]
    if not _draws(equation):
        bound = primitive.get_bind_params(parameters)
        functions, parameters = bound if isinstance(bound, tuple) else ((), bound)  # older JAX
        results = primitive.bind(*functions, *inputs, **parameters)
        return results if primitive.multiple_results else [results]
    turns = (*turns, jnp.uint32(place))  # two loops may share one traced body
    if primitive.name == "scan":
        return _scan(equation, inputs, turns)
    if primitive.name == "while":
        return _while(parameters, inputs, turns)
    if primitive.name == "cond":
        branches = [functools.partial(_run, each, turns=turns) for each in parameters["branches"]]
        return lax.switch(inputs[0], branches, inputs[1:])
    [inner] = core.jaxprs_in_params(parameters)  # such as that of a `jit`
    return _run(inner, inputs, turns)


def _draws(equation: Any) -> bool:
    inner = (each for jaxpr in core.jaxprs_in_params(equation.params) for each in jaxpr.eqns)
    return equation.primitive is _salt or any(map(_draws, inner))


def _scan(equation: Any, inputs: list[Any], turns: Turns) -> list[Any]:
    """The inputs are constants, then the carry, then arrays with one more axis than in the body."""
    body, length = equation.params["jaxpr"], equation.params["length"]

    def unsliced(outside: Sequence[Any], inside: Sequence[Any]) -> int:
        return sum(a.aval.shape == b.shape for a, b in zip(outside, inside, strict=True))

    carried = unsliced(equation.outvars, body.out_avals)
    end = unsliced(equation.invars, body.in_avals)

    def turn(carry: list[Any], sliced: tuple[jax.Array, list[Any]]) -> tuple[list[Any], list[Any]]:
        number, rows = sliced
        results = _run(body, [*inputs[: end - carried], *carry, *rows], (*turns, number))
        return results[:carried], results[carried:]

    sliced = (jnp.arange(length, dtype=jnp.uint32), inputs[end:])
    last, stacked = lax.scan(
        turn, inputs[end - carried : end], sliced, reverse=equation.params["reverse"]
    )
    return [*last, *stacked]


def _while(parameters: dict[str, Any], inputs: list[Any], turns: Turns) -> list[Any]:
    """The inputs are the condition's constants, then the body's, then the carry."""
    middle = parameters["cond_nconsts"]
    end = middle + parameters["body_nconsts"]

    def goes_on(now: tuple[jax.Array, list[Any]]) -> jax.Array:
        arguments = [*inputs[:middle], *now[1]]
        return jnp.asarray(_run(parameters["cond_jaxpr"], arguments, (*turns, now[0]))[0])

    def turn(now: tuple[jax.Array, list[Any]]) -> tuple[jax.Array, list[Any]]:
        results = _run(parameters["body_jaxpr"], [*inputs[middle:end], *now[1]], (*turns, now[0]))
        if (lanes := goes_on(now)).ndim:  # under `vmap`, a lane that has ended keeps its values
            results = [
                jnp.where(lax.expand_dims(lanes, range(lanes.ndim, new.ndim)), new, old)
                for new, old in zip(results, now[1], strict=True)
            ]
        return now[0] + 1, results

    first = (jnp.uint32(0), inputs[end:])
    return lax.while_loop(lambda now: jnp.any(goes_on(now)), turn, first)[1]
