"""Resolve `transfer`: a name, a user's curve, or that curve with its rule."""

import functools

import jax
import jax.numpy as jnp
import numpy as np

from heartjax.errors import InputError, look_up
from heartjax.optimizers.transfer import LIMIT, TRANSFERS, FlipBits, SetBits, Transfer, chances
from heartjax.tracing import draws_on_the_host, explained

_GRID = np.linspace(-LIMIT, LIMIT, 25, dtype=np.float32)[None]
_TOLERANCE = 1e-5


def transfer_of(transfer: object) -> Transfer:
    """A plain curve flips bits if it is even, as a V is. Otherwise it sets them, as an S does."""
    if isinstance(transfer, SetBits | FlipBits):
        _sampled(transfer.curve)
        return transfer
    if not callable(transfer):
        return look_up("transfer function", str(transfer).lower(), TRANSFERS)
    values = _sampled(transfer)
    even = np.allclose(values, values[:, ::-1], atol=_TOLERANCE)
    return FlipBits(transfer) if even else SetBits(transfer)


def transfer_name(transfer: Transfer) -> str:
    if names := [name for name, each in TRANSFERS.items() if each is transfer]:
        return names[0]
    name = _name(getattr(transfer, "curve", None))
    return f"own_{name}" if name in TRANSFERS else name


def _name(curve: object) -> str:
    function = curve.func if isinstance(curve, functools.partial) else curve
    name = getattr(function, "__name__", type(function).__name__)
    return name if name.isidentifier() else "custom"


def _sampled(curve: object) -> np.ndarray:
    """Check a curve, and return its values across the range, early and late in a search."""
    whose = f"The transfer function {_name(curve)}"
    if not callable(curve):
        raise InputError(f"A transfer function must be callable, not {curve!r}.")

    def values(grid: jax.Array, stages: jax.Array) -> jax.Array:
        return jax.vmap(lambda progress: jnp.asarray(chances(curve, grid, progress)))(stages)

    stages = np.array([0, 0.5, 0.9], np.float32)
    with explained(whose):
        if draws_on_the_host(values, _GRID, stages):
            raise InputError(f"{whose} draws random numbers. Return the chance, and we draw.")
        found = np.asarray(jax.jit(values)(_GRID, stages))
    if found.shape[1:] != _GRID.shape or not (np.abs(found - 0.5) <= 0.5 + _TOLERANCE).all():
        raise InputError(
            f"{whose} must give a chance from 0 to 1 for each value from {-LIMIT:g} to {LIMIT:g}, "
            "at any progress from 0."
        )
    return found[:, 0]
