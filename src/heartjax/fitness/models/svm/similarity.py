"""The RBF and the linear kernel, both as functions of the squared distance between two rows.

Since the coefficients add up to 0, a term that depends on only one of the two rows changes nothing
but the intercept. So `exp(-gamma * distance) - 1` serves as the RBF kernel, and `-distance / 2` as
the linear one. A row's similarity to itself is then 0, and all folds share the distances, although
each may have its own gamma.
"""

from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from numpy.polynomial.polynomial import polyfit

from heartjax.fitness.arrays import Array, product
from heartjax.fitness.masks import Subsets
from heartjax.fitness.sample import Sample

Kind = Literal["linear", "scale", "auto", "fixed"]  # the last three are RBF, by their gamma

# Between -0.5 and 0.5, 2^x - 1 is nearly ax + bx^2 + cx^3 + dx^4 + ex^5.
_POINTS = np.cos(np.linspace(0, np.pi, 64)) / 2
_SERIES = polyfit(_POINTS, 2**_POINTS - 1, [1, 2, 3, 4, 5])[1:].tolist()


class Spread(NamedTuple):
    """What gamma is made from."""

    fixed: Array  # (): the user's number, if there is one
    means: Array  # (columns, folds), of the training rows
    variances: Array  # (columns, folds)


def spread_of(sample: Sample, fixed: float) -> Spread:
    means, variances, middle = [], [], np.median(sample.matrix)
    for train, _ in sample.folds:
        rows = sample.matrix[train]
        # Measured from one row, a constant column has no variance, not a rounding error.
        offsets = rows - rows[0]
        means.append(rows[0] - middle + offsets.mean(0))
        variances.append(offsets.var(0))
    return Spread(np.asarray(fixed), np.transpose(means), np.transpose(variances))


def gammas(kind: Kind, spread: Spread, subset: Subsets) -> jax.Array:
    """Return one subset's gamma as `(folds, 1)`. The linear kernel ignores it."""
    active = jnp.asarray(subset.active.T, jnp.float32)
    size = jnp.maximum(active.sum(), 1)
    if kind != "scale":
        return jnp.full((spread.means.shape[1], 1), 1 / size if kind == "auto" else spread.fixed)
    # The variance of all chosen cells is that within the columns, plus that between them.
    means, variances = subset.pick(spread.means)[0], subset.pick(spread.variances)[0]
    middle = (active * means).sum(0, keepdims=True) / size
    total = (active * (variances + (means - middle) ** 2)).sum(0)[:, None]
    return jnp.where(total > 0, 1 / total, 1.0)


def squared_distances(left: jax.Array, right: jax.Array) -> jax.Array:
    """Compare all rows of two matrices. With two more columns, that is a single product."""
    left_norms, right_norms = ((each**2).sum(1) for each in (left, right))
    left = jnp.column_stack([-2 * left, left_norms, jnp.ones_like(left_norms)])
    right = jnp.column_stack([right, jnp.ones_like(right_norms), right_norms])
    return product("ic,jc->ij", left, right)


def similarity(kind: Kind, gamma: jax.Array, distances: jax.Array) -> jax.Array:
    if kind == "linear":
        return -0.5 * distances
    return _power_less_one(gamma * np.float32(-np.log2(np.e)) * distances)


def _power_less_one(exponents: jax.Array) -> jax.Array:
    """`2 ** exponents - 1`, to within 2e-7, for exponents up to about 0.

    On a CPU, `jnp.exp` would be half of the solver's work. This takes half as long.
    """
    exponents = jnp.where(exponents > -100, exponents, -100)
    whole = jnp.rint(exponents)
    rest, (a, b, c, d, e) = exponents - whole, _SERIES
    square = rest * rest
    of_rest = a * rest + square * ((b + c * rest) + square * (d + e * rest))
    # A float32 keeps its power of two, plus 127, above the 23 bits of its fraction. Adding 2^23
    # puts a whole number in the lowest bits.
    bits = lax.bitcast_convert_type(whole + (2**23 + 127), jnp.int32) << 23
    power = lax.bitcast_convert_type(bits, jnp.float32)
    return power * of_rest + (power - 1)
