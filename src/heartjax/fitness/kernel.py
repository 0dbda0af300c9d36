"""What a JAX model receives and what it returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np

from heartjax.hints import Fold

NEVER = -1e30  # the score of a class that a fold's training rows lack
_CACHED_FLOATS = 2**18


class Sample(NamedTuple):
    """Prepared rows and their folds."""

    matrix: np.ndarray  # (samples, columns), float64
    targets: np.ndarray  # (samples,): class numbers, or values
    n_classes: int  # 0 for regression
    folds: list[Fold]
    labels: np.ndarray | None = None  # `Task.named_labels`

    @property
    def test_rows(self) -> np.ndarray:
        """The test rows of all folds, one fold after another."""
        return np.concatenate([test for _, test in self.folds])


class Subsets(NamedTuple):
    """A tile of subsets: masks over all columns, or short lists of columns."""

    active: Any  # bool (subsets, width)
    columns: Any = None  # int (subsets, width); None where width spans all columns

    def pick(self, per_column: jax.Array) -> jax.Array:
        """Line up `(columns, ...)` with the subsets, as `(subsets or 1, width, ...)`."""
        return per_column[None] if self.columns is None else take_rows(per_column, self.columns)


class Model(Protocol):
    """The static half of a kernel: hashable, and equal wherever one program serves."""

    @property
    def votes(self) -> int:
        """How many votes a row's scores count, or 0 where they are logits."""

    def predict(self, data: Any, subsets: Subsets) -> jax.Array:
        """Return scores `(classes or 1, slots, subsets)`. The highest score is the class."""


class Enumerator(NamedTuple):
    """A shortcut that predicts for every union of a `high` and a `low` column mask."""

    predict: Callable[[Any, jax.Array, jax.Array], jax.Array]
    most_high: int
    low: int
    seconds: float


@dataclass(frozen=True)
class Kernel:
    """A model bound to a sample."""

    model: Model
    data: Any  # arrays passed to `model.predict`; as constants they would slow compilation
    slots: np.ndarray  # where `predict` puts each of `Sample.test_rows`
    tile: int  # subsets per call
    seconds: float  # rough cost of one subset, from shapes alone so that choices repeat
    list_widths: tuple[int, ...] = ()  # subsets this small are passed as lists of columns
    list_tile: int | None = None  # subsets per call of such lists, if not `tile`
    small_tile: int | None = None  # a tile for small batches that gives the very same output
    enumerator: Enumerator | None = None


def sizes_of(masks: np.ndarray) -> np.ndarray:
    """Count the set bits in each of `(subsets, width)` masks, faster than `sum` does."""
    return np.einsum("sb->s", np.bitwise_count(np.packbits(masks, axis=1)), dtype=np.int64)


def cached_tile(floats_per_subset: int, least: int, most: int) -> int:
    """Return the largest power of two of subsets whose floats fit in a CPU core's cache."""
    return int(np.clip(2 ** (_CACHED_FLOATS // floats_per_subset).bit_length() // 2, least, most))


def list_widths(columns: int, saving: int) -> tuple[int, ...]:
    """Return the list widths that touch `saving` times fewer columns than a mask does."""
    return tuple(width for width in (8, 16, 32, 64) if columns >= saving * width)


def padded_size(size: int, step: int = 16) -> int:
    """Round up by at most a step or 6%, so that similar folds share one program."""
    step = max(step, 2 ** (size.bit_length() - 5))
    return int(-(-size // step) * step)


def stack_padded(rows: Sequence[np.ndarray], width: int) -> tuple[np.ndarray, np.ndarray]:
    """Stack index lists of unequal length; also return which entries are real."""
    real = np.arange(width) < np.array([len(each) for each in rows])[:, None]
    stacked = np.zeros(real.shape, np.int32)
    stacked[real] = np.concatenate(rows)
    return stacked, real


def stack_tests(folds: list[Fold]) -> tuple[np.ndarray, np.ndarray]:
    """Return the test rows as `(folds, width)`, and the flat slots of the real ones."""
    longest = max(len(test) for _, test in folds)
    width = longest if longest < 4 else padded_size(longest)
    tests, real = stack_padded([test for _, test in folds], width)
    return tests, np.flatnonzero(real)


def take_rows(array: jax.Array, index: Any) -> jax.Array:
    """`array[index]` without bounds checks, which would stop vectorization."""
    return array.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def product(formula: str, *operands: Any) -> jax.Array:
    """`einsum` in full float32: recent GPUs default to TF32."""
    return jnp.einsum(formula, *operands, precision="highest")


def departures(estimator: Any, free: Sequence[str]) -> dict[str, Any]:
    """Return the settings that differ from the class's defaults, apart from `free`."""
    defaults = type(estimator)().get_params()
    return {
        name: value
        for name, value in estimator.get_params().items()
        if name not in free and repr(value) != repr(defaults[name])
    }
