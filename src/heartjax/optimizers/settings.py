"""An optimizer's settings: numbers that are data, and switches that shape its program."""

import dataclasses
import inspect
import math
import typing
from collections.abc import Iterable
from numbers import Real
from typing import Any, Literal

import numpy as np

from heartjax.errors import InputError, real_number, unknown

Setting = float | bool | int | str | None

_BY_NAME = {kind.__name__: kind for kind in (float, bool, int, str)}


def setting[T: (float, int, str)](
    default: T, low: float = -math.inf, high: float = math.inf, choices: Iterable[T] | None = None
) -> T:
    """Declare a setting with its allowed range, or with its `choices`."""
    limits = {"low": low, "high": high, "choices": None if choices is None else tuple(choices)}
    return dataclasses.field(default=default, metadata=limits)


def keep_inherited_settings(kind: type) -> None:
    """A dataclass would ignore a new default that has no annotation, as in `weight = 0.9`."""
    annotations = inspect.get_annotations(kind)
    for inherited in dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ():
        if (name := inherited.name) in vars(kind) and name not in annotations:
            annotations[name], default = inherited.type, vars(kind)[name]
            if not isinstance(default, dataclasses.Field):
                setattr(kind, name, dataclasses.field(default=default, metadata=inherited.metadata))
    kind.__annotations__ = annotations


def declared_types(kind: Any) -> dict[str, object]:
    """Return the annotation of each field of a dataclass."""
    fields = dataclasses.fields(kind)
    try:
        hints = typing.get_type_hints(kind)
    except NameError:  # a postponed annotation names something local
        hints = {field.name: _BY_NAME.get(str(field.type), field.type) for field in fields}
    return {field.name: hints[field.name] for field in fields}


def checked(name: str, value: object, declared: object, field: dataclasses.Field) -> Setting:
    """Return a setting's value as its declared type, or raise if it is not allowed."""
    value = value.item() if isinstance(value, np.generic) else value
    low, high = field.metadata.get("low", -math.inf), field.metadata.get("high", math.inf)
    listed = typing.get_args(declared) if typing.get_origin(declared) is Literal else None
    if (choices := field.metadata.get("choices") or listed) and value not in choices:
        raise unknown(name, value, choices)
    if declared is float:
        return real_number(name, value, low, high)
    if declared is bool:
        if value not in (True, False):
            raise InputError(f"{name} must be true or false, not {value!r}.")
        return bool(value)
    if declared is int:
        if (number := real_number(name, value, low, high)) % 1:
            raise InputError(f"{name} must be a whole number, not {value!r}, or declare it float.")
        return value if type(value) is int else int(number)
    if declared is str and not isinstance(value, str):
        raise InputError(f"{name} must be a name, not {value!r}.")
    if not isinstance(value, Setting):
        raise InputError(f"{name} must be a number, true, false or a name, not {value!r}.")
    if isinstance(value, Real):
        real_number(name, value, low, high)
    return value
