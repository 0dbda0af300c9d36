"""Hash a value with all the user's code behind it, alike in every process.

A pickle names a function and leaves out its code, and `repr` abbreviates and holds addresses.
Released libraries count by name. The user's own code is followed through its constants, defaults,
closures, globals, imports and base classes.
"""

import copyreg
import functools
import hashlib
import inspect
import sys
from collections import ChainMap
from collections.abc import Iterator, Mapping
from types import CellType, CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from heartjax.fingerprint import bytecode
from heartjax.fingerprint.libraries import library_name, release_of

_SCALARS = (type(None), bool, int, float, complex, str, bytes)
_TALLIES = (list, set, dict, int, float)  # a log or a count of calls changes no result
_MOST_DEPTH = 150  # within Python's limit on recursion


def fingerprint(value: object) -> str:
    return _Walk().digest(value)


def code_fingerprint(value: object) -> str | None:
    """Return the fingerprint if `value` holds code of the user's, and otherwise None."""
    walk = _Walk()
    digest = walk.digest(value)
    return digest if walk.met_users_code else None


def fingerprint_with_arrays(value: object) -> tuple[str, list[tuple[np.ndarray, str]]]:
    """Also return each NumPy array that `value` reaches, with its own fingerprint."""
    walk = _Walk()
    digest = walk.digest(value)
    return digest, [each for each in walk.seen() if isinstance(each[0], np.ndarray)]


class _Walk:
    def __init__(self) -> None:
        self.met_users_code = False
        self._depth = 0
        self._seen: dict[int, tuple[object, str]] = {}  # holds each value, so that no id is reused

    def digest(self, value: object) -> str:
        if type(value) in _SCALARS:
            return _hash(repr(value).encode())
        if id(value) not in self._seen:
            self._seen[id(value)] = value, f"within {_name(value)}"  # stands in for it in a cycle
            if self._depth < _MOST_DEPTH:
                self._depth += 1
                digests = [self.digest(part) for part in self._parts(value)]
                self._depth -= 1
                self._seen[id(value)] = value, _hash(" ".join(digests).encode())
        return self._seen[id(value)][1]

    def seen(self) -> list[tuple[Any, str]]:
        return list(self._seen.values())

    def _parts(self, value: Any) -> list[object]:
        """What `value` is made of."""
        kind = type(value)
        if kind in (tuple, list):
            return [kind.__name__, *value]
        if kind in (dict, MappingProxyType):
            return ["dict", *value.items()]
        if isinstance(value, set | frozenset):
            return ["set", *sorted(map(self.digest, value))]
        if isinstance(value, np.ndarray | np.generic):
            return _array_parts(value)
        if isinstance(value, CodeType):
            return _code_parts(value)
        if isinstance(value, ModuleType):
            return [release_of(value.__name__) or _without_dunders(vars(value))]
        if name := library_name(value):
            return [name]
        if isinstance(value, FunctionType):
            return self._function_parts(value)
        if isinstance(value, type):
            self.met_users_code = True
            return [value.__name__, value.__bases__, _without_dunders(vars(value))]
        return [kind, *_state(value)]

    def _function_parts(self, function: FunctionType) -> list[object]:
        code, scope = function.__code__, function.__globals__
        cells = dict(zip(code.co_freevars, map(_content, function.__closure__ or ()), strict=True))
        defaults = function.__defaults__, function.__kwdefaults__
        module = sys.modules.get(scope.get("__name__", ""))
        if module and vars(module) is scope and (release := release_of(module.__name__)):
            return [release, code.co_qualname, defaults, cells]  # such as a decorator's wrapper
        self.met_users_code = True
        program = list(bytecode.all_steps(code))
        visible = ChainMap(cells, scope)
        used = {
            name: visible[name]
            for name, only_added_to in bytecode.variables(program).items()
            if name in visible and not (only_added_to and isinstance(visible[name], _TALLIES))
        }
        for statement in bytecode.imports(program):
            used[f"import {statement}"] = _imported(scope, *statement)
        words = {step.argument for step in program if isinstance(step.argument, str)}
        attributes = _without_dunders(vars(function))
        return [code, defaults, attributes, dict(_narrowed(_without_dunders(used), words))]


def _hash(content: bytes | np.ndarray) -> str:
    return hashlib.sha1(content, usedforsecurity=False).hexdigest()  # type: ignore[arg-type]


def _name(value: object) -> str:
    return (value if isinstance(value, type | FunctionType) else type(value)).__name__


def _array_parts(value: np.ndarray | np.generic) -> list[object]:
    array = np.asarray(value)
    mask = np.ma.getmaskarray(value) if isinstance(value, np.ma.MaskedArray) else None
    if array.dtype.names:  # the bytes between its fields are arbitrary
        return [{name: array[name] for name in array.dtype.names}]
    if array.dtype.hasobject:
        return [array.shape, mask, array.ravel().tolist()]
    return [array.shape, mask, array.dtype.str, _hash(array.ravel().view(np.uint8))]


def _code_parts(code: CodeType) -> list[object]:
    counts = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount
    stars = code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)
    return [counts, stars, code.co_varnames, *map(tuple, bytecode.steps(code))]


def _state(value: Any) -> list[object]:
    """What an object holds. For most, that is what a copy of it would be made from."""
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, property):
        return [value.fget, value.fset]
    if isinstance(value, functools.cached_property):
        return [value.func]
    if isinstance(value, pd.DataFrame | pd.Series):
        names = value.columns if isinstance(value, pd.DataFrame) else [value.name]
        return [list(names), pd.util.hash_pandas_object(value).to_numpy()]
    attributes = getattr(value, "__dict__", {})
    if isinstance(value, staticmethod | classmethod) or "__wrapped__" in attributes:
        # As from `jax.jit` or `functools.cache`, whose other state is a cache.
        own = None if library_name(type(value)) else _without_dunders(attributes)
        return [value.__wrapped__, own]
    if isinstance(value, BaseEstimator):  # its pickled state holds scikit-learn's version
        return [_without_dunders(attributes)]
    try:
        reducer = copyreg.dispatch_table.get(type(value))
        recipe = reducer(value) if reducer else value.__reduce_ex__(4)
    except Exception:  # a lock, an open file or the like
        return [_without_dunders(attributes)]
    if isinstance(recipe, str):
        return [recipe]
    return [list(each) if isinstance(each, Iterator) else each for each in recipe]


def _without_dunders(attributes: Mapping[str, object]) -> dict[str, object]:
    """Leave out Python's own notes, such as the docstring and the line number, but no method."""
    return {
        name: each
        for name, each in sorted(attributes.items(), key=lambda item: item[0])
        if name not in ("_abc_impl", "__annotate_func__", "__orig_bases__")
        and not (name.startswith("__") and name.endswith("__") and not _is_code(each))
    }


def _is_code(value: object) -> bool:
    return callable(value) or isinstance(value, classmethod | property)


def _narrowed(
    variables: Mapping[str, object], words: set[str], within: tuple[ModuleType, ...] = ()
) -> Iterator[tuple[str, object]]:
    """Of each module of the user's, keep only what the code mentions among its `words`."""
    for name, value in variables.items():
        if not isinstance(value, ModuleType) or release_of(value.__name__):
            yield name, value
        elif value not in within:
            members = _without_dunders(vars(value))
            mentioned = {each: members[each] for each in members if each in words}
            # A module that is only passed on may be used in any way.
            yield name, dict(_narrowed(mentioned or members, words, (*within, value)))


def _content(cell: CellType) -> object:
    try:
        return cell.cell_contents
    except ValueError:  # not yet assigned
        return None


def _imported(
    scope: dict[str, Any], module: str, names: tuple[str, ...] | None, level: int
) -> ModuleType | None:
    try:
        return __import__(module, scope, None, names or (), level)
    except ImportError:
        return None
