"""A continuous objective, for the optimizers that otherwise search subsets."""

import copy
import zlib
from collections.abc import Callable
from functools import cached_property
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike

from heartjax.errors import InputError, real_number, whole_number
from heartjax.fingerprint.values import fingerprint
from heartjax.tracing import draws_on_the_host, traced_fingerprint

MOST_DIMENSIONS = 10**6
_WIDEST = 1e30  # so that sums of coordinates stay finite
_LARGEST = float(np.finfo(np.float32).max)


class Function:
    """A function to minimise within a box. `search` and `sweep` take it in place of a `Problem`.

    One that JAX can trace runs on the device, inside the search's program. Any other is called
    from the host, with one float64 NumPy point at a time. Points have float32's precision. NaN
    counts as infinity.

    Args:
        function: From a point, `(dimensions,)`, to one number. Lower wins.
        low: The lower bound of all coordinates, or of each.
        high: The upper bound.
        dimensions: How many coordinates there are, unless the bounds tell.
        name: Names it in results, and joins the seed. By default, as the function is named.
        minimum: Its least value, if that is known. Results then have a `regret`. From the host,
            values are compared by their distance from it, so that a large offset costs no digits.
        on_device: False calls it from the host in any case, for one that logs its calls.
    """

    def __init__(
        self,
        function: Callable[[Any], Any],
        low: ArrayLike,
        high: ArrayLike,
        dimensions: int | None = None,
        *,
        name: str | None = None,
        minimum: float | None = None,
        on_device: bool = True,
    ):
        if not callable(function):
            raise InputError(f"Function needs something to call with a point, not {function!r}.")
        self.function, self.name = function, _name_of(function) if name is None else str(name)
        self.low, self.high = _bounds(low, high, dimensions)
        self.dimensions = len(self.low)
        self.minimum = None if minimum is None else real_number("minimum", minimum)
        self.on_device = bool(on_device) and self._traces()

    @property
    def digest(self) -> str:
        """A hash of its box and of what it computes. Saved results are found by it."""
        computed = traced_fingerprint(self.function) if self.on_device else self._behaviour
        return fingerprint((computed, self.low, self.high, self.minimum))

    @property
    def table_key(self) -> str:
        """Equal for functions that must not count as independent problems."""
        return fingerprint((self.name, self.low, self.high))

    @property
    def stream(self) -> int:
        """Each name draws its own numbers, or luck on one function would repeat on the next."""
        return zlib.crc32(self.name.encode())

    def named(self, name: str) -> "Function":
        renamed = copy.copy(self)
        renamed.name = name
        return renamed

    @property
    def offset(self) -> float:
        """What a search takes from each value before it rounds to float32."""
        return 0.0 if self.on_device or self.minimum is None else self.minimum

    def __call__(self, points: ArrayLike) -> np.ndarray:
        """Return the values at `(..., dimensions)` points."""
        points = np.asarray(points, np.float64)
        if points.shape[-1:] != (self.dimensions,):
            raise InputError(f"{self.name} takes {self.dimensions} numbers, not {points.shape}.")
        rows = points.reshape(-1, self.dimensions)
        if self.on_device:
            values = jax.vmap(self.function)(jnp.asarray(rows, jnp.float32))
        else:
            values = [self._one_number(self.function(row.copy())) for row in rows]
        return np.asarray(values, np.float64).reshape(points.shape[:-1])

    def fitness(self, points: np.ndarray) -> np.ndarray:
        """Return the values as a search compares them."""
        values = self(points) - self.offset
        values = np.where(np.isfinite(values), np.clip(values, -_LARGEST, _LARGEST), values)
        return np.where(np.isnan(values), np.inf, values).astype(np.float32)

    def __repr__(self) -> str:
        where = "on the device" if self.on_device else "from the host"
        return f"Function({self.name}, {self.dimensions:,} dimensions, {where})"

    @cached_property
    def _behaviour(self) -> str:
        """Objects from the suites count their calls, or hide their data, so values must tell."""
        first, *others, again = self(self._probes()[[0, 1, 2, 0]])
        if first != again and not np.isnan(first):  # noisy
            return fingerprint(self.function)
        values = [f"{value:.9g}" for value in (first, *others)]
        return fingerprint((getattr(self.function, "__code__", None), values))

    def _probes(self) -> np.ndarray:
        """Three points in the box."""
        shares = spread_evenly(3 * self.dimensions).reshape(3, -1)
        return (self.low + shares * (self.high - self.low)).astype(np.float32)

    def _traces(self) -> bool:
        point = self._probes()[0]
        traced_fingerprint(self.function)

        def value(x: jax.Array) -> jax.Array:
            return jnp.asarray(self.function(x))

        try:
            # In a program, noise would be drawn only once.
            if draws_on_the_host(value, point):
                return False
            traced = jax.jit(value)(point)
        except Exception:  # each library refuses a traced array in its own way
            return False
        try:
            called = self.function(point.copy())
        except IndexError as error:  # JAX would take the last coordinate instead
            raise InputError(f"{self.name} fails on {self.dimensions} numbers: {error}") from error
        except (AttributeError, TypeError):  # it takes JAX's arrays only
            called = traced
        # They differ if the function caught JAX's refusal, and returned something else.
        pair = self._one_number(traced), self._one_number(called)
        return bool(np.isclose(*pair, rtol=1e-2, atol=1e-4, equal_nan=True))

    def _one_number(self, value: object) -> float:
        array = np.asarray(value)
        if array.size != 1 or array.dtype.kind not in "biuf":
            found = f"shape {array.shape}" if array.size != 1 else repr(value)
            raise InputError(f"{self.name} must return one number for a point, not {found}.")
        return float(array.item())


def spread_evenly(count: int) -> np.ndarray:
    """Numbers from 0 to 1: multiples of the golden ratio, the same in every release of NumPy."""
    return np.arange(1, count + 1) * (np.sqrt(5) - 1) / 2 % 1


def _name_of(function: object) -> str:
    owner = getattr(function, "__self__", function)  # as in `suite.evaluate`
    name = getattr(owner, "__name__", type(owner).__name__)
    return name if name.isidentifier() else "function"


def _bounds(low: ArrayLike, high: ArrayLike, dimensions: int | None) -> tuple[np.ndarray, ...]:
    """Return float32 `(dimensions,)` bounds, rounded inwards."""
    if dimensions is None and np.ndim(low) == np.ndim(high) == 0:
        raise InputError("Give dimensions, or a bound for each coordinate.")
    count = max(np.size(low), np.size(high)) if dimensions is None else dimensions
    if whole_number("dimensions", count) > MOST_DIMENSIONS:
        raise InputError(f"dimensions is limited to {MOST_DIMENSIONS:,}.")
    try:
        exact = np.array([np.broadcast_to(np.asarray(b, np.float64), count) for b in (low, high)])
    except (TypeError, ValueError) as error:
        raise InputError(f"low and high must each be one number, or {count:,} of them.") from error
    if not (np.abs(exact) <= _WIDEST).all():
        raise InputError(f"low and high must be finite, and within {_WIDEST:g}.")
    lows, highs = exact.astype(np.float32)
    lows = np.where(lows < exact[0], np.nextafter(lows, np.inf), lows)
    highs = np.where(highs > exact[1], np.nextafter(highs, -np.inf), highs)
    if not (lows < highs).all():
        raise InputError(
            f"low must be below high, and is not in coordinate {np.argmin(lows < highs)}."
        )
    return lows, highs
