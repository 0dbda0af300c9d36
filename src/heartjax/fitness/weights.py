"""From a score to a fitness: the loss, the penalty on size, and the constraints.

The same code runs on NumPy's arrays and inside a program, and gives the very same float32.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np

from heartjax.fitness.arrays import Array, library_of
from heartjax.fitness.constraints import COST_BITS, Constraints
from heartjax.fitness.formula import UsersFormula
from heartjax.fitness.masks import sizes_of

_LARGEST = np.finfo(np.float32).max
_DEVICE_COST_BITS = 30  # all costs together fit in an int32


class Weights(NamedTuple):
    """`fitness = (perfect - score) * per_loss + cost * per_cost`, or infinity if forbidden.

    A user's `formula` takes the place of that sum, and gets the two terms with no weights.
    """

    perfect: Array
    per_loss: Array
    per_cost: Array
    costs: Array | None  # (features,); None where each feature costs 1
    fixed: Array | None  # the places of the features in `always` and `never`, if there are any
    required: Array | None  # bool: which of those are in `always`
    most: Array  # features in a subset
    leaders: Array | None  # `Constraints.leaders`, if `together` ties any features
    formula: UsersFormula | None

    @classmethod
    def of(
        cls,
        constraints: Constraints,
        perfect: float,
        size_penalty: float,
        formula: UsersFormula | None,
        unit_loss: float,
        precision: type[np.floating],
    ) -> "Weights":
        """`precision` is that of the scores: scikit-learn's errors may be beyond float32."""
        counted = constraints.costs.max() == 1
        shrink = 1 if counted else 2 ** (COST_BITS - _DEVICE_COST_BITS)
        costs = np.rint(constraints.costs / shrink).astype(np.int32)
        fixed = np.flatnonzero(~np.isin(constraints.leaders, constraints.free)).astype(np.int32)
        for_loss, for_size = (1, 1) if formula else (1 - size_penalty, size_penalty)
        return cls(
            np.array(perfect, np.float32),
            np.array(for_loss / unit_loss, precision),
            np.array(for_size / costs.sum(), np.float32),
            None if counted else costs,
            fixed if len(fixed) else None,
            constraints.always[fixed] if len(fixed) else None,
            np.array(constraints.most_features, np.int32),
            constraints.leaders.astype(np.int32) if constraints.tied else None,
            formula,
        )

    def sizes(self, masks: Array) -> Array:
        """How many features each of `(subsets, features)` masks holds. A set counts as one."""
        if self.leaders is None:
            return sizes_of(masks)
        leads = self.leaders == np.arange(len(self.leaders), dtype=np.int32)
        return sizes_of(masks & leads[None])

    def cost(self, masks: Array, sizes: Array) -> Array:
        """The total cost of each of `(subsets, features)` masks, as a whole number."""
        if self.costs is None:
            return sizes
        if isinstance(masks, np.ndarray):
            return np.einsum("sf,f->s", masks, self.costs)
        return jnp.where(masks, self.costs[None], 0).sum(1, dtype=jnp.int32)

    def penalties(self, masks: Array) -> Array:
        """What each mask adds to its loss. It is infinite for an empty or forbidden one."""
        sizes = self.sizes(masks)
        penalties = self.penalty(self.cost(masks, sizes), sizes)
        if self.leaders is not None:
            whole = (masks == masks[:, self.leaders]).all(1)
            penalties = library_of(masks).where(whole, penalties, np.inf)
        if self.fixed is None or self.required is None:
            return penalties
        kept = (masks[:, self.fixed] == self.required[None]).all(1)
        return library_of(masks).where(kept, penalties, np.inf)

    def penalty(self, costs: Array, sizes: Array) -> Array:
        allowed = (sizes > 0) & (sizes <= self.most)
        return library_of(costs).where(allowed, costs.astype(np.float32) * self.per_cost, np.inf)

    def losses(self, scores: Array) -> Array:
        capped = library_of(scores).minimum(scores, _LARGEST)
        return ((self.perfect - capped) * self.per_loss).astype(np.float32)

    def fitness(self, scores: Array, penalties: Array) -> Array:
        """Add the weighted loss to the `penalties`.

        A compiler may fuse a product with the next sum and round once, where NumPy rounds twice.
        It cannot across a `minimum` or a `maximum`, and these ones change no finite value.
        """
        xp = library_of(scores)
        losses = xp.maximum(self.losses(scores), -_LARGEST)
        if self.formula is None:
            fitness = losses + xp.maximum(penalties, -_LARGEST)
        else:
            scored = xp.isfinite(losses) & xp.isfinite(penalties)
            fitness = xp.where(scored, self.formula(losses, penalties), np.inf)
        return xp.where(xp.isnan(fitness), np.inf, fitness)
