"""Classic test functions, each centred and shifted. Every minimum is 0.

Some optimizers, such as WOA, GWO and HHO, drift towards the origin. A centred function hides that.
"""

from collections.abc import Callable
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np

from heartjax.errors import look_up, whole_number
from heartjax.fitness.function import Function, spread_evenly

DIMENSIONS = 30
_SHIFTED = "shifted_"
_SHIFT_SHARE = 0.8  # of the bound, as in the CEC suites


def sphere(x: jax.Array) -> jax.Array:
    return jnp.sum(x**2)


def rastrigin(x: jax.Array) -> jax.Array:
    # 10 - 10 cos(2 pi x), in a form that keeps its digits near the minimum.
    return jnp.sum(x**2 + 20 * jnp.sin(jnp.pi * x) ** 2)


def ackley(x: jax.Array) -> jax.Array:
    funnel = jnp.expm1(-0.2 * jnp.sqrt(jnp.mean(x**2)))
    ripples = jnp.expm1(-2 * jnp.mean(jnp.sin(jnp.pi * x) ** 2))
    return -20 * funnel - jnp.e * ripples


def griewank(x: jax.Array) -> jax.Array:
    return jnp.sum(x**2) / 4000 + (1 - jnp.prod(jnp.cos(x / jnp.sqrt(_numbers(x)))))


def rosenbrock(x: jax.Array) -> jax.Array:
    return jnp.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (x[:-1] - 1) ** 2)


def zakharov(x: jax.Array) -> jax.Array:
    weighted = jnp.sum(0.5 * _numbers(x) * x)
    return jnp.sum(x**2) + weighted**2 + weighted**4


@dataclass(frozen=True)
class _Shifted:
    """Moves the minimum to a point that depends on nothing but the bound."""

    centred: Callable[[jax.Array], jax.Array]
    bound: float

    def __call__(self, x: jax.Array) -> jax.Array:
        shares = spread_evenly(len(x))
        return self.centred(x - np.float32(_SHIFT_SHARE * self.bound * (2 * shares - 1)))


_BOUNDS = {sphere: 100, rastrigin: 5.12, ackley: 32, griewank: 600, rosenbrock: 30, zakharov: 10}
FUNCTIONS: dict[str, tuple[Callable[[jax.Array], jax.Array], float]] = {
    **{each.__name__: (each, bound) for each, bound in _BOUNDS.items()},
    **{_SHIFTED + each.__name__: (_Shifted(each, bound), bound) for each, bound in _BOUNDS.items()},
}


def function(name: str, dimensions: int = DIMENSIONS) -> Function:
    """Return a classic test function, on its usual box.

    Args:
        name: "sphere", "rastrigin", "ackley", "griewank", "rosenbrock" or "zakharov". With
            "shifted_" in front, the minimum lies away from the origin.
        dimensions: At least 2.
    """
    name = str(name).lower()
    chosen, bound = look_up("function", name, FUNCTIONS)
    count = whole_number("dimensions", dimensions, minimum=2)
    return Function(chosen, -bound, bound, count, name=name, minimum=0)


def _numbers(x: jax.Array) -> jax.Array:
    return jnp.arange(1, len(x) + 1, dtype=x.dtype)
