"""A user's own way to join a subset's loss and its size."""

import functools
from dataclasses import dataclass, field

import jax
import jax.numpy as jnp
import numpy as np

from heartjax.errors import InputError
from heartjax.fitness.arrays import Array
from heartjax.hints import Formula
from heartjax.settings import ProblemSettings
from heartjax.tracing import draws_on_the_host, explained, traced_fingerprint

_PIECE = 2**10  # the host's arrays go through one program of this size


@jax.tree_util.register_static
@dataclass(frozen=True)
class UsersFormula:
    """`code` is the function's fingerprint, so that a changed constant gets a new program."""

    function: Formula = field(hash=False)  # not every callable can be hashed
    code: str

    @classmethod
    def of(cls, function: object, size_penalty: float) -> "UsersFormula":
        if not callable(function):
            raise InputError(f"formula must be a function of loss and share, not {function!r}.")
        if size_penalty != ProblemSettings.size_penalty:
            raise InputError("formula takes the place of size_penalty. Give one of them.")
        formula, piece = cls(function, traced_fingerprint(function)), np.zeros(_PIECE, np.float32)
        try:
            with explained("formula"):
                if draws_on_the_host(function, piece[0], piece[0]):
                    raise InputError("formula draws random numbers, but a subset has one fitness.")
        except TypeError as error:
            raise InputError(f"formula must take the loss and the share: {error}") from error
        if _in_program(formula, piece, piece).shape != piece.shape:
            raise InputError("formula must give one fitness for a loss and a share.")
        return formula

    def __call__(self, losses: Array, shares: Array) -> Array:
        if not isinstance(losses, np.ndarray):
            return _in_program(self, losses, shares)
        padded = np.pad(
            np.array([losses, shares], np.float32), ((0, 0), (0, _PIECE - len(losses) % _PIECE))
        )
        pieces = np.split(padded, padded.shape[1] // _PIECE, axis=1)
        return np.concatenate([_in_program(self, *each) for each in pieces])[: len(losses)]


@functools.partial(jax.jit, static_argnums=0)
def _in_program(formula: UsersFormula, losses: Array, shares: Array) -> jax.Array:
    return jnp.asarray(jax.vmap(formula.function)(losses, shares), jnp.float32)
