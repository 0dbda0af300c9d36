"""Check a user's code before it is traced into a program, where its mistakes are hard to read."""

import contextlib
import pickle
import random
import traceback
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path

import jax
import numpy as np

from heartjax.errors import InputError
from heartjax.fingerprint.values import fingerprint_with_arrays

_LIBRARIES = [Path(each).parent for each in (jax.__file__, np.__file__, __file__)]
_ARRAYS: dict[int, str] = {}  # the last fingerprint of each live array, by its id
_NEEDS_VALUES = (jax.errors.ConcretizationTypeError, jax.errors.TracerIntegerConversionError)


def traced_fingerprint(function: object) -> str:
    """Return the fingerprint that a function's programs are kept under.

    JAX keeps its float32 copy of a float64 array that has changed in place, so that is dropped.
    """
    digest, arrays = fingerprint_with_arrays(function)
    for array, now in arrays:
        if id(array) not in _ARRAYS:
            weakref.finalize(array, _ARRAYS.pop, id(array), None)
        elif _ARRAYS[id(array)] != now:
            jax.clear_caches()
        _ARRAYS[id(array)] = now
    return digest


def draws_on_the_host(function: Callable[..., object], *shapes: object) -> bool:
    """Whether tracing uses NumPy's or Python's random numbers, which a program would freeze."""

    def program() -> str:
        return jax.jit(lambda *arguments: function(*arguments)).lower(*shapes).as_text()

    before, first = _generators(), program()
    return _generators() != before or program() != first


@contextlib.contextmanager
def explained(whose: str, hint: str = "") -> Iterator[None]:
    """Turn JAX's errors about traced arrays into ones that name the user's line and the cure."""
    try:
        yield
    except jax.errors.TracerArrayConversionError as error:
        raise InputError(
            f"{whose} gives a traced array to NumPy{_place(error)}. Use jax.numpy in its place."
        ) from error
    except _NEEDS_VALUES as error:
        raise InputError(
            f"{whose} needs the value of a traced array{_place(error)}, as if, range, float and "
            f"math do. Use jax.numpy, with jnp.where for a choice.{hint}"
        ) from error
    except jax.errors.NonConcreteBooleanIndexError as error:
        raise InputError(
            f"{whose} indexes with traced booleans{_place(error)}. Use jnp.where."
        ) from error


def _generators() -> bytes:
    return pickle.dumps((np.random.get_state(), random.getstate()))


def _place(error: BaseException) -> str:
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        path = Path(frame.filename)
        if frame.filename != contextlib.__file__ and not any(map(path.is_relative_to, _LIBRARIES)):
            return f" ({path.name}, line {frame.lineno})"
    return ""
