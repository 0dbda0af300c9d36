"""Compute a problem's fitness, and own all that is remembered about it."""

import threading
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import jax
import numpy as np

from heartjax import devices
from heartjax.fitness.device_scorer import DeviceScorer
from heartjax.fitness.host_scorer import HostScorer
from heartjax.fitness.jax_fitness import JaxFitness
from heartjax.fitness.memo import Memo
from heartjax.fitness.tiles import MOST_SUBSETS, within
from heartjax.fitness.weights import Weights
from heartjax.layout import Layout

_BYTES_PER_CELL = 8  # of a piece of masks, while the program counts and lists them
_LEAST_LOSS_WEIGHT = 0.5  # with less, a float32 fitness keeps too few of the loss's digits


class Evaluator:
    """The part of a `Problem` that changes. It belongs to one process and its devices.

    Masks are bool `(subsets, features)`, and already checked.

    Attributes:
        jax_fitness: The fitness as a pytree; None on the slow path.
        remembered: `fitness`, which fits no mask twice.
        table: The subset table on the device, once it is built.
        fits: How many subsets have been fitted.
    """

    def __init__(
        self,
        scorer: DeviceScorer | HostScorer,
        weights: Weights,
        column_features: np.ndarray,
        layout: Layout,
        unit_loss: float,
    ):
        self._unit_loss = unit_loss
        self.scorer, self.weights, self.layout = scorer, weights, layout
        self.n_features = int(column_features[-1]) + 1
        same = len(column_features) == self.n_features
        self._column_features = None if same else column_features.astype(np.int32)
        self.jax_fitness = self._as_pytree(scorer) if isinstance(scorer, DeviceScorer) else None
        self.remembered = Memo(self.fitness)
        self.table: jax.Array | None = None
        self.fits = 0
        self._table_lock, self._count_lock = threading.Lock(), threading.Lock()

    @property
    def in_program(self) -> JaxFitness | None:
        """`jax_fitness`, where whole batches and searches are faster inside one program."""
        return self.jax_fitness if self.layout.gpu else None

    @property
    def piece(self) -> int:
        """The most masks to give such a program at once."""
        return within(self.layout.workspace / 4, MOST_SUBSETS, _BYTES_PER_CELL * self.n_features)

    @cached_property
    def _everywhere(self) -> JaxFitness:
        assert self.jax_fitness is not None
        return devices.replicate(self.jax_fitness)

    def fitness(self, masks: np.ndarray, snug: bool = False) -> np.ndarray:
        """`snug` says that such batches will often come, so a tile to fit them repays compiling."""
        if self.in_program is None or not len(masks):
            penalties = self.weights.penalties(masks)
            return np.asarray(self.weights.fitness(self.scores(masks, snug), penalties))
        # Each size is compiled apart, so pieces are padded to a power of two.
        size = min(self.piece, max(64, 2 ** (len(masks) - 1).bit_length()))

        def piece_at(number: int) -> np.ndarray:
            own = masks[number * size :][:size]
            return np.pad(own, ((0, size - len(own)), (0, 0)))

        self.count_fits(len(masks))
        count = -(-len(masks) // size)
        pieces = devices.run_tiles(JaxFitness.__call__, self._everywhere, piece_at, count)
        return np.concatenate(list(pieces))[: len(masks)]

    def scores(self, masks: np.ndarray, snug: bool = False) -> np.ndarray:
        """Return the metric, whether or not the constraints allow a mask."""
        self.count_fits(len(masks))
        if isinstance(self.scorer, DeviceScorer):
            return self.scorer.scores(self.columns(masks), snug)
        return self.scorer.scores(self.columns(masks))

    def losses(self, masks: np.ndarray, fitness: np.ndarray) -> np.ndarray:
        """Return the plain loss, such as the error rate, of masks whose fitness is known."""
        weights, weight = self.weights, float(self.weights.per_loss) * self._unit_loss
        if weights.formula is None and weight >= _LEAST_LOSS_WEIGHT:
            return (fitness - np.asarray(weights.penalties(masks), np.float64)) / weight
        distinct, places = np.unique(masks, axis=0, return_inverse=True)
        losses = (weights.perfect - self.scores(distinct).astype(np.float64)) / self._unit_loss
        return np.asarray(losses)[places.ravel()]

    def columns(self, masks: np.ndarray) -> np.ndarray:
        """Turn feature masks into masks over the prepared matrix's columns."""
        owners = self._column_features
        return masks if owners is None else masks.take(owners, axis=-1)

    def kept_table(self, build: Callable[[], jax.Array]) -> jax.Array:
        """Return the subset table. The first caller builds it, and the others wait."""
        with self._table_lock:
            if self.table is None:
                self.table = build()
            return self.table

    def count_fits(self, more: int) -> None:
        with self._count_lock:
            self.fits += more

    def _as_pytree(self, scorer: DeviceScorer) -> JaxFitness:
        routes = scorer.tiles.routes
        if self.weights.most < self.n_features:
            # Routes that only forbidden subsets take need not be compiled.
            owners = self._column_features
            widths = np.ones(self.n_features) if owners is None else np.bincount(owners)
            if self.weights.leaders is not None:
                widths = np.bincount(self.weights.leaders, widths)
            widest = np.sort(widths)[::-1][: int(self.weights.most)].sum()
            routes = routes[: 1 + sum((each.width or np.inf) < widest for each in routes)]
        arrays = jax.tree.map(lambda leaf: leaf[None], (self.weights, self._column_features))
        weights, owners = jax.device_put(arrays)
        tiles = replace(scorer.tiles, routes=routes)
        return JaxFitness(scorer.arrays, weights, owners, tiles, self.n_features)
