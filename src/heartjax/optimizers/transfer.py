"""From positions to masks: a threshold, or a transfer function (Mirjalili and Lewis, 2013)."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass, field

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from heartjax.optimizers.base import Space
from heartjax.optimizers.draws import Draws

LIMIT = 6.0
_PRIORITY_BITS = 10
_TIE_BITS = 20
_DIGIT_BITS = 5

Curve = Callable[..., jax.Array]  # `curve(z)`, or `curve(z, progress)`


def chances(curve: Curve, values: jax.Array, progress: ArrayLike) -> jax.Array:
    """Apply a curve, with the progress if it has a second argument or one of that name."""
    parameters = inspect.signature(curve).parameters.values()
    if any(each.name == "progress" for each in parameters):
        return curve(values, progress=progress)
    required = [p for p in parameters if p.default is p.empty and p.kind < p.VAR_POSITIONAL]
    return curve(values, progress) if len(required) > 1 else curve(values)


@dataclass(frozen=True)
class Threshold:
    """Positions lie in [0, 1], and a bit is set above 0.5."""

    space = Space(0.0, 1.0)
    keeps_bits = False

    def __call__(
        self,
        proposals: jax.Array,
        origins: jax.Array | None,
        draws: Draws,
        progress: ArrayLike = 0.0,
    ) -> tuple[jax.Array, jax.Array]:
        """Return positions and masks for `proposals`, which moved from `origins` if given."""
        positions = jnp.clip(proposals, 0.0, 1.0)
        return positions, positions > 0.5


@dataclass(frozen=True)
class SetBits:
    """Positions lie in [-6, 6], and an S-shaped curve gives the chance that a bit is set."""

    curve: Curve = field(hash=False)  # not every callable can be hashed
    space = Space(-LIMIT, LIMIT)
    keeps_bits = False

    def __call__(
        self,
        proposals: jax.Array,
        origins: jax.Array | None,
        draws: Draws,
        progress: ArrayLike = 0.0,
    ) -> tuple[jax.Array, jax.Array]:
        positions = jnp.clip(proposals, -LIMIT, LIMIT)
        return positions, draws.uniform(positions.shape) < chances(self.curve, positions, progress)


@dataclass(frozen=True)
class FlipBits:
    """Positions are bits, and a V-shaped curve of the move gives the chance that one flips."""

    curve: Curve = field(hash=False)  # not every callable can be hashed
    space = Space(0.0, 1.0, flips=True)
    keeps_bits = True

    def __call__(
        self,
        proposals: jax.Array,
        origins: jax.Array | None,
        draws: Draws,
        progress: ArrayLike = 0.0,
    ) -> tuple[jax.Array, jax.Array]:
        if origins is None:
            masks = proposals > 0.5
        else:
            flips = chances(self.curve, jnp.clip(proposals - origins, -LIMIT, LIMIT), progress)
            masks = (origins > 0.5) ^ (draws.uniform(proposals.shape) < flips)
        return masks.astype(jnp.float32), masks


Transfer = Threshold | SetBits | FlipBits

TRANSFERS: dict[str, Transfer] = {
    "threshold": Threshold(),
    "s1": SetBits(lambda z: lax.logistic(2 * z)),
    "s2": SetBits(lax.logistic),
    "s3": SetBits(lambda z: lax.logistic(z / 2)),
    "s4": SetBits(lambda z: lax.logistic(z / 3)),
    "v1": FlipBits(lambda z: jnp.abs(lax.erf(z * (math.sqrt(math.pi) / 2)))),
    "v2": FlipBits(lambda z: jnp.abs(jnp.tanh(z))),
    "v3": FlipBits(lambda z: jnp.abs(z) / jnp.sqrt(1 + z * z)),
    "v4": FlipBits(lambda z: jnp.abs(2 / math.pi * jnp.arctan(math.pi / 2 * z))),
}


def keep_at_most(
    masks: jax.Array, shares: jax.Array, limit: ArrayLike, draws: Draws, gpu: bool = False
) -> jax.Array:
    """Clear bits until no mask has more than `limit`, lowest share in [0, 1] first.

    Equal shares go in random order. A sort is slow, so each mask's cut is found digit by digit: in
    binary on a CPU, and in a few long digits on a GPU.
    """
    priorities = (shares * (2**_PRIORITY_BITS - 1)).astype(jnp.int32) << _TIE_BITS
    ties = (draws.bits(masks.shape) >> (32 - _TIE_BITS)).astype(jnp.int32)
    keys = jnp.where(masks, priorities | ties | 1, 0)
    bits = _DIGIT_BITS if gpu else 1
    rounds, digits = (_PRIORITY_BITS + _TIE_BITS) // bits, jnp.arange(1, 2**bits, dtype=jnp.int32)

    def refine(round: jax.Array, cuts: jax.Array) -> jax.Array:
        shift = bits * (rounds - 1 - round)
        higher = cuts | digits[None] << shift
        crowded = (keys[:, None] >= higher[..., None]).sum(2, dtype=jnp.int32) > limit
        return cuts | crowded.sum(1, keepdims=True, dtype=jnp.int32) << shift

    lowest = jnp.zeros((len(masks), 1), jnp.int32)
    return keys > lax.fori_loop(0, rounds, refine, lowest, unroll=gpu)
