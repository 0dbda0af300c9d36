"""Small array helpers that the kernels share."""

from collections.abc import Callable, Sequence
from types import ModuleType

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from heartjax.prepare.folds import Folds

Array = np.ndarray | jax.Array  # built with NumPy, and then passed to a program


def library_of(array: Array) -> ModuleType:
    """NumPy for the host's arrays, and `jax.numpy` for a program's."""
    return np if isinstance(array, np.ndarray) else jnp


def padded_size(size: int, step: int = 16, share: int = 16) -> int:
    """Round up by at most a step or one part in `share`, so that similar folds share a program."""
    step = max(step, 2 ** size.bit_length() // (2 * share))
    return int(-(-size // step) * step)


def even_split(size: int, most: int) -> tuple[int, int]:
    """Return the number and the size of the fewest equal pieces, of up to `most`, that hold it."""
    pieces = max(1, -(-size // most))
    return pieces, -(-size // pieces)


def stack_padded(rows: Sequence[np.ndarray], width: int) -> tuple[np.ndarray, np.ndarray]:
    """Stack index lists of unequal length; also return which entries are real."""
    real = np.arange(width) < np.array([len(each) for each in rows])[:, None]
    stacked = np.zeros(real.shape, np.int32)
    stacked[real] = np.concatenate(rows)
    return stacked, real


def stack_tests(folds: Folds) -> tuple[np.ndarray, np.ndarray]:
    """Return the test rows as `(folds, width)`, and the flat slots of the real ones."""
    longest = max(map(len, folds.tests))
    width = longest if longest < 4 else padded_size(longest)
    tests, real = stack_padded(folds.tests, width)
    return tests, np.flatnonzero(real)


def take_rows(array: Array, index: Array) -> jax.Array:
    """`array[index]` without bounds checks, which would stop vectorization."""
    return jnp.asarray(array).at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def product(formula: str, *operands: Array) -> jax.Array:
    """`einsum` in full float32: recent GPUs default to TF32."""
    return jnp.einsum(formula, *operands, precision="highest")


def map_in_batches[T](function: Callable[[T], jax.Array], items: T, at_once: int) -> jax.Array:
    """`lax.map` over the first axis of `items`, with up to `at_once` of them under one `vmap`."""
    count = len(jax.tree.leaves(items)[0])
    batches, size = even_split(count, at_once)
    if count == 1:
        return function(jax.tree.map(lambda leaf: leaf[0], items))[None]
    if size == 1:
        return lax.map(function, items)
    if batches == 1:
        return jax.vmap(function)(items)
    # The last item fills the last batch; `lax.map` would compile `function` again for it.
    places = np.minimum(np.arange(batches * size), count - 1).reshape(batches, size)
    results = lax.map(
        lambda batch: jax.vmap(function)(jax.tree.map(lambda leaf: take_rows(leaf, batch), items)),
        places,
    )
    return lax.collapse(results, 0, 2)[:count]


def as_float32[T](tree: T) -> T:
    return jax.tree.map(lambda leaf: np.asarray(leaf, np.float32, order="C"), tree)
