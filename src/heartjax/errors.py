"""The error for bad input, and the checks that raise it."""

import difflib
import math
from collections.abc import Iterable, Mapping
from numbers import Integral, Real

_MOST_LISTED = 20


class InputError(ValueError):
    """Bad data or settings. The message names the cause and the cure."""


def unknown(kind: str, name: object, known: Iterable[object]) -> InputError:
    """Build the error for a name that is not among `known`, with the nearest match."""
    names = [str(each) for each in known]
    by_folded = {each.casefold(): each for each in names}
    nearest = difflib.get_close_matches(str(name).casefold(), by_folded, n=1)
    hint = f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
    listed = ", ".join(names[:_MOST_LISTED]) + (", ..." if len(names) > _MOST_LISTED else "")
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {listed or 'none'}.")


def look_up[T](kind: str, name: object, registry: Mapping[str, T]) -> T:
    """Return `registry[name]`, or raise the error that lists the choices."""
    if not isinstance(name, str) or name not in registry:
        raise unknown(kind, name, registry)
    return registry[name]


def whole_number(name: str, value: object, minimum: int = 1) -> int:
    """Return `value` as an int, or raise unless it is a whole number from `minimum` up."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(f"{name} must be a whole number of at least {minimum}, not {value!r}.")
    return int(value)


def real_number(name: str, value: object, low: float = -math.inf, high: float = math.inf) -> float:
    """Return `value` as a float, or raise unless it is finite and within [low, high]."""
    if not isinstance(value, Real) or not math.isfinite(value) or not low <= float(value) <= high:
        limits = f" from {low:g}" if math.isfinite(low) else ""
        limits += f" to {high:g}" if math.isfinite(high) else ""
        raise InputError(f"{name} must be a number{limits}, not {value!r}.")
    return float(value)


def seed_number(value: object) -> int:
    """Return `value` as a seed that NumPy, scikit-learn and the optimizers all accept."""
    seed = whole_number("seed", value, minimum=0)
    if seed >= 2**32:
        raise InputError(f"seed must be below 2**32, not {value!r}.")
    return seed
