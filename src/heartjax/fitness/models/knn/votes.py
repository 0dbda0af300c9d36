"""From the nearest rows' labels to predictions."""

import functools
from collections.abc import Sequence

import jax
import jax.numpy as jnp
from jax import lax


def vote(labels: Sequence[jax.Array], n_classes: int | None) -> jax.Array:
    """From the labels of each rank to `(classes, ...)` votes or, with no classes, to their mean.

    None keeps them apart, as `(k, ...)`.
    """
    if n_classes is None:
        return jnp.stack(labels)
    if not n_classes:
        return functools.reduce(jnp.add, labels)[None] / len(labels)
    classes = lax.broadcasted_iota(labels[0].dtype, (n_classes, *labels[0].shape), 0)
    counter = jnp.int8 if len(labels) < 128 else jnp.float32
    return functools.reduce(jnp.add, [(label[None] == classes).astype(counter) for label in labels])


def by_slot(votes: jax.Array) -> jax.Array:
    """From `(panels, classes, subsets, queries)` to `(classes, slots, subsets)`."""
    return votes.transpose(1, 0, 3, 2).reshape(votes.shape[1], -1, votes.shape[2])
