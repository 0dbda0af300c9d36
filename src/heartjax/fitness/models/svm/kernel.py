"""The kernel: fit every duel of every fold, and let the duels vote on the test rows."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from heartjax.fitness.arrays import (
    Array,
    as_float32,
    map_in_batches,
    product,
    stack_tests,
    take_rows,
)
from heartjax.fitness.kernel import Kernel
from heartjax.fitness.masks import Subsets
from heartjax.fitness.models.svm.duels import Duels, class_pairs, duel_width, duels_of
from heartjax.fitness.models.svm.similarity import (
    Kind,
    Spread,
    gammas,
    similarity,
    spread_of,
    squared_distances,
)
from heartjax.fitness.models.svm.solver import Fit, solve
from heartjax.fitness.sample import Sample
from heartjax.fitness.tiles import Cost, Route, cached_tile, route
from heartjax.layout import Layout

_LISTED = 64  # columns


class Data(NamedTuple):
    columns: Array  # (columns, rows)
    tests: Array  # int (folds, tests)
    duels: Duels
    spread: Spread
    tolerance: Array  # ()


@dataclass(frozen=True)
class SupportVectors:
    kind: Kind
    classes: int
    layout: Layout
    at_once: int  # pairs of classes

    def __call__(self, data: Data, subsets: Subsets) -> jax.Array:
        """Return scikit-learn's `decision_function`; for two classes, after its negative."""
        decide = self._one_duel if self.classes == 2 else self._all_duels

        def decide_for(subset: Subsets) -> jax.Array:
            alone = jax.tree.map(lambda leaf: leaf[None], subset)
            rows = alone.pick(data.columns)[0].T * alone.active
            return decide(data, rows, gammas(self.kind, data.spread, alone))

        # Side by side, each subset takes as many steps as the slowest. That suits only a GPU.
        count = len(subsets.active)
        decisions = map_in_batches(decide_for, subsets, count if self.layout.gpu else 1)
        decisions = jnp.moveaxis(lax.collapse(decisions, 2), 0, 2)  # (pairs, slots, subsets)
        if self.classes == 2:
            return jnp.concatenate([-decisions, decisions])
        return _votes_with_confidence(decisions, self.classes)

    def _one_duel(self, data: Data, rows: jax.Array, gamma: jax.Array) -> jax.Array:
        """With two classes the test rows are members too, so the solver knows their decisions."""
        duel = Duels(*(each[0] for each in data.duels))
        decisions = -self._fit(duel, rows, gamma, data.tolerance).residuals
        return jax.vmap(take_rows)(decisions, data.tests)[None]

    def _all_duels(self, data: Data, rows: jax.Array, gamma: jax.Array) -> jax.Array:
        """Return `(pairs, folds, tests)`. Each duel also judges the rows of the other classes."""

        def fit_duel(duel: Duels) -> jax.Array:
            """Return each row's coefficient, and after them the intercept."""
            fit = self._fit(duel, rows, gamma, data.tolerance)
            by_row = take_rows(jnp.pad(fit.coefficients.T, ((0, 1), (0, 0))), duel.places).T
            return jnp.column_stack([by_row, fit.intercepts])

        fitted = map_in_batches(fit_duel, data.duels, self.at_once)
        distances = squared_distances(take_rows(rows, data.tests.ravel()), rows)
        distances = distances.reshape(*data.tests.shape, -1)
        # Fused into the product, this is several times slower on a CPU.
        similarities = self.layout.stored(
            lambda: similarity(self.kind, gamma[..., None], distances), data.tests[0, 0]
        )
        return product("pfr,ftr->pft", fitted[..., :-1], similarities) + fitted[..., -1:]

    def _fit(self, duel: Duels, rows: jax.Array, gamma: jax.Array, tolerance: Array) -> Fit:
        members = take_rows(rows, duel.members)
        distances = squared_distances(members, members)

        def similarities(member: jax.Array) -> jax.Array:
            return similarity(self.kind, gamma, take_rows(distances, member))

        return solve(similarities, duel.limits, tolerance, self.layout)


def svm_kernel(
    kind: Kind, gamma: float, limits: np.ndarray, tolerance: float, sample: Sample, layout: Layout
) -> Kernel | None:
    """Return the kernel, or None if one subset's distances do not fit in the workspace."""
    tests, slots = stack_tests(sample.folds)
    (rows, columns), folds = sample.matrix.shape, len(tests)
    pairs, width = len(class_pairs(sample.n_classes)), duel_width(sample)
    duel_memory = 8 * width * (width + columns) + 48 * folds * width
    other_memory = 8 * (rows + tests.size) * columns + 16 * pairs * (folds * rows + tests.size)
    if pairs > 1:
        other_memory += 8 * rows * tests.size
    if (spare := layout.workspace - other_memory) < duel_memory:
        return None
    at_once = min(pairs, spare // duel_memory) if layout.gpu else 1
    # Near the origin, a product of two rows loses fewer digits of their distance.
    centred = sample.matrix - np.median(sample.matrix, axis=0)
    by_column, spread = as_float32((centred.T, spread_of(sample, gamma)))
    duels = duels_of(sample, limits)
    data = Data(by_column, tests, duels, spread, np.asarray(tolerance, np.float32))
    # One width of list is enough: the solver's work is the same, and each would compile apart.
    widths = (_LISTED, None) if columns >= 4 * _LISTED else (None,)
    steps = width  # about, for a C near 1

    def route_for(listed: int | None) -> Route:
        cost = Cost(
            memory=at_once * duel_memory + other_memory,
            traffic=pairs * (steps * 64 * folds * width + duel_memory) + other_memory,
            launches=8 * steps * -(-pairs // at_once),
            group=8,
            group_memory=sum(leaf.nbytes for leaf in jax.tree.leaves(data)),
        )
        return route(layout, listed, cached_tile(pairs * folds * width * 64, 1, 16), cost)

    return Kernel(
        SupportVectors(kind, sample.n_classes, layout, at_once),
        data,
        slots,
        routes=tuple(map(route_for, widths)),
        seconds=pairs * folds * steps * width * 2e-9 + rows**2 * columns * 1e-10,
    )


def _votes_with_confidence(decisions: jax.Array, classes: int) -> jax.Array:
    """Each class's wins, plus its summed decisions squeezed to within a third of a vote."""
    earlier, later = np.eye(classes, dtype=np.float32)[class_pairs(classes).T]
    sides = later - earlier  # (pairs, classes)
    later_wins = (decisions >= 0).astype(jnp.float32)
    votes = product("pc,psm->csm", sides, later_wins) + earlier.sum(0)[:, None, None]
    confidence = product("pc,psm->csm", sides, decisions)
    return votes + confidence / (3 * (jnp.abs(confidence) + 1))
