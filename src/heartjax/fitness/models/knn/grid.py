"""Put squared distances on a grid of whole numbers, fine enough for the data.

Whole numbers add exactly in any order, so equal distances stay equal and the row order, not
rounding, settles their tie. Each query has its own scale, set by a bound on the distance to its
k-th neighbour; anything further may saturate.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from heartjax.fitness.arrays import Array

DISTANCE_TIE = 1e-5  # squared distances on unit-scaled columns this near may go either way
# Divisible by the squares of 1 to 7 and 10: steps on short ordinal scales become whole numbers.
_ORDINAL = 420**2
EXACT_BITS = 23  # a float32 in [2, 4) holds this many bits evenly
UNIT = 2.0 ** (1 - EXACT_BITS)
_HEADROOM = 0.99
_MOST_EXPONENT_BITS = 6
_BLOCK_CELLS = 2**20


class Grid(NamedTuple):
    """A squared distance is `query_scale * sum(weights * (codes_a - codes_b) ** 2)` steps."""

    codes: np.ndarray  # (samples, columns)
    weights: np.ndarray  # (columns,)
    query_scales: np.ndarray  # (queries,)
    exponent_bits: int  # how many a key keeps; 1 means that all sums that matter are exact
    centre: np.ndarray  # (columns,): the values whose codes are 0
    spacing: float  # every squared distance is a multiple of this, or it is 0

    @property
    def exact(self) -> bool:
        return self.exponent_bits == 1


def lay_grid(matrix: np.ndarray, bounds: np.ndarray, place_bits: int) -> Grid | None:
    """Choose the grid for `matrix`, given `bounds` on each query's k-th distance.

    Return None if no key can hold both the widest column's distances and the narrowest's.
    """
    ordered = np.sort(matrix, axis=0)
    centre = ordered[len(ordered) // 2]
    codes, steps, whole = _codes(matrix, centre, ordered)
    weights = steps**2 * _ORDINAL
    key_step = 2 ** (place_bits - 8)

    common = _common_divisor(weights) if whole else 0
    if common and bounds.max() * key_step * _ORDINAL / common < _capacity(1):
        scales, exponent_bits = np.full(len(bounds), key_step * _ORDINAL / common), 1
    else:
        needed, wished = (each / key_step for each in _resolutions(ordered - centre))
        if not _exponent_bits(bounds.max(), needed):
            return None
        exponent_bits = _exponent_bits(bounds.max(), wished) or _MOST_EXPONENT_BITS
        scales = _query_scales(bounds, wished, exponent_bits)

    # A power of two moves from the weights to the scales, to keep both within float32.
    balance = 2.0 ** np.frexp(weights.max())[1]
    return Grid(
        codes,
        (weights / balance).astype(np.float32),
        (scales / _ORDINAL * balance).astype(np.float32),
        exponent_bits,
        centre,
        common / _ORDINAL,
    )


def distance_bits(distances: jax.Array, exponent_bits: Array) -> jax.Array:
    """Map distances, in `UNIT`s, to ordered integers: even steps first, then a float's."""
    shift = jnp.uint32(9) - exponent_bits
    ceiling = jnp.uint32(2**30) | (jnp.uint32(2**32 - 2**20) >> shift)
    bits = lax.bitcast_convert_type(distances + 2.0, jnp.uint32)
    return jnp.minimum(bits, ceiling) << shift


def half_keys(steps: jax.Array) -> jax.Array:
    """Map distances, in steps of an exact grid, to keys of which any two can be added."""
    # Adding 2**23 leaves a whole number in the mantissa, and the shift drops the rest.
    shifted = jnp.minimum(steps, 2.0**EXACT_BITS - 1) + 2.0**EXACT_BITS
    return lax.bitcast_convert_type(shifted, jnp.uint32) << 9 >> 1


def _codes(
    matrix: np.ndarray, centre: np.ndarray, ordered: np.ndarray
) -> tuple[np.ndarray, np.ndarray, bool]:
    """`_column_codes` in blocks of columns, since it holds eight copies of what it is given."""
    codes, steps, whole = np.empty_like(matrix, np.float32), np.empty(len(centre)), True
    width = max(1, _BLOCK_CELLS // len(matrix))
    for start in range(0, len(centre), width):
        own = slice(start, start + width)
        centred = matrix[:, own] - centre[own]
        codes[:, own], steps[own], own_whole = _column_codes(centred, ordered[:, own])
        whole &= own_whole
    return codes, steps, whole


def _column_codes(centred: np.ndarray, ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray, bool]:
    """Count each column in its own smallest gap where it can, so that equal gaps are equal."""
    spans = ordered[-1] - ordered[0]
    gaps = np.diff(ordered, axis=0)
    steps = np.where(gaps > spans * 2.0**-EXACT_BITS, gaps, spans).min(axis=0)
    divisors = np.where(steps > 0, steps, 1)
    codes = centred / divisors
    rounded = np.rint(codes)
    whole = np.abs(codes - rounded).max(axis=0) < 1e-9 * spans / divisors + 1e-12
    # Other columns count in 420ths of their span, which are whole for most ordinal scales.
    other_steps = np.where(whole, 1, spans / 420)
    others = centred / other_steps
    all_whole = bool(np.all(whole | (np.abs(others - np.rint(others)).max(axis=0) < 1e-9)))
    return np.where(whole, rounded, others), np.where(whole, steps, other_steps), all_whole


def _common_divisor(weights: np.ndarray) -> int:
    rounded = np.rint(weights)
    if weights.max() > 2**50 or not np.allclose(weights, rounded, rtol=1e-9, atol=0):
        return 0
    return int(np.gcd.reduce(rounded.astype(np.int64))) or 1


def _resolutions(centred: np.ndarray) -> tuple[float, float]:
    """The coarsest step that no narrow column notices, and then none squeezed by outliers."""
    spans = centred[-1] - centred[0]
    deviations = np.sort(np.abs(centred[:, spans > 0]), axis=0)
    middle = (np.count_nonzero(deviations == 0, axis=0) + len(centred)) // 2
    spreads = np.take_along_axis(deviations, middle[None], axis=0)
    # Rounding errors add up over columns.
    by_span = 1e-6 * min(1, 24 / len(spans)) * spans[spans > 0].min() ** 2
    return by_span, min(by_span, 1e-3 * spreads.min() ** 2)


def _capacity(exponent_bits: int) -> float:
    """The most steps that a key can hold."""
    if exponent_bits == 1:
        return _HEADROOM * 2**EXACT_BITS
    return _HEADROOM * (2.0 ** (1 + 2**exponent_bits) - 2) / UNIT


def _exponent_bits(largest: float, resolution: float) -> int:
    """The fewest that reach from `resolution` to `largest`, or 0 if a key has too few."""
    for bits in range(1, _MOST_EXPONENT_BITS + 1):
        if largest * 2 ** (bits - 1) / resolution <= _capacity(bits):
            return bits
    return 0


def _query_scales(bounds: np.ndarray, resolution: float, exponent_bits: int) -> np.ndarray:
    scales = _capacity(exponent_bits) / np.maximum(bounds, resolution * 2**10)
    multiple = np.where(scales >= 4 * _ORDINAL, _ORDINAL, 1)
    return np.where(scales >= 4, scales // multiple * multiple, scales)
