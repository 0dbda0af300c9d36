"""A model bound to a sample, as arrays and a function of them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import numpy as np

from heartjax.fitness.masks import Subsets
from heartjax.fitness.tiles import Route

NEVER = -1e30  # the score of a class that a fold's training rows lack

# `(data, subsets)` to scores `(classes or 1, slots, subsets)`; the highest score is the class.
# It decides the program, so it must be hashable, and equal wherever one program serves.
Predict = Callable[[Any, Subsets], jax.Array]


class Unions(NamedTuple):
    """A shortcut that predicts for every union of a `high` and a `low` column mask."""

    predict: Callable[[Any, jax.Array, jax.Array], jax.Array]
    most_high: int
    low: int
    seconds: float


@dataclass(frozen=True)
class Kernel:
    """What `Model.kernel` returns.

    Attributes:
        predict: Scores the test rows of all folds, for a tile of subsets.
        data: A pytree of arrays for `predict`. As constants they would slow compilation.
        slots: Where `predict` puts each of `Sample.test_rows`.
        routes: How subsets are tiled: any lists first, by width, and then masks.
        seconds: The rough cost of one subset on a CPU core, from shapes alone so that plans repeat.
    """

    predict: Predict
    data: object
    slots: np.ndarray
    routes: tuple[Route, ...]
    seconds: float
    unions: Unions | None = None
