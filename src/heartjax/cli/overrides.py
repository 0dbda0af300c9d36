"""Quote names and paths for Hydra, so that users need no second layer of quotes."""

import os
import re
from collections.abc import Mapping
from typing import Any

from hydra.core.override_parser.types import Quote, QuotedString

from heartjax.errors import InputError

_FOLDERS = ("hydra.run.dir", "hydra.sweep.dir")
_PATHS = ("data.path", "data.labels", "data.test_path", "model_path")
_SYMBOLS = ("data.separator", "data.decimal")
_NAMES = ("data.target", "data.group", "data.sheet", "data.encoding", "control")
_LISTS = (
    *("data.drop", "data.keep", "data.categorical", "data.missing", "data.one_hot"),
    *("data.positive", "data.negative", "always", "never", "trust"),
)
_SEVERAL_TABLES = ("data.name", "data.path")
_DEPTHS = {**dict.fromkeys((*_LISTS, *_SEVERAL_TABLES), 1), "together": 2}  # of lists within lists
# Hydra's keys cannot hold every column's name. So these settings travel under BY_NAME, with each
# name in hexadecimal, until `restore_mappings` puts them in their place.
_MAPPINGS = ("costs", "data.missing")
BY_NAME = "by_name"
_ENCODED = re.compile(rf"(?:\+\+{BY_NAME}\.)?\b_x((?:[0-9a-f]{{2}})+)(?=[:=])")

_QUOTED = r"""'[^']*'|"[^"]*\""""
# Between commas: a quoted name, a list, a mapping, or any other text.
_ITEM = re.compile(rf"\s*({_QUOTED}|\[(?:\[[^\]]*\]|[^\]])*\]|\{{.*?\}}|[^,]+?)\s*(?:,|$)")
_ENTRY = re.compile(rf"\s*({_QUOTED}|[^:]+?)\s*:{_ITEM.pattern}")


def protect(override: str, multirun: bool) -> str:
    """Return an override in which a name or a path is plain text to Hydra."""
    key, equals, value = override.partition("=")
    name = key.lstrip("+")
    if equals and (setting := _mapping_of(name)) and (name != setting or _has_mapping(value)):
        return _by_name(setting, override.lstrip("+"), multirun)
    if not equals or value == "null" or (name == "data.sheet" and value.isdigit()):
        return override
    if key == "data" and "[" in value:  # Hydra would merge the datasets' configs into the last
        key = name = "data.name"
    if name in _FOLDERS:  # these may interpolate, as in ${now:%H}
        return f"{key}={_quoted(_unquoted(value))}"
    if name not in (*_PATHS, *_SYMBOLS, *_NAMES, *_DEPTHS):
        return override
    whole = name in _SYMBOLS or (name in _PATHS and os.path.exists(os.path.expanduser(value)))
    if whole:
        return f"{key}={_element(value, 0)}"
    choices = _ITEM.findall(value) if multirun else [value]
    return f"{key}={','.join(_element(each, _DEPTHS.get(name, 0)) for each in choices)}"


def literal(text: str) -> str:
    """Quote text, so that Hydra neither parses nor interpolates it."""
    return _quoted(re.sub(r"(\\*)\$\{", r"\1\1\\${", text))


def mapped_settings(values: Mapping[str, Any]) -> list[str]:
    """Return the settings that a job's config holds under BY_NAME."""
    return [str(_mapping_of(_decoded(key))) for key in values.get(BY_NAME, ())]


def restore_mappings(values: dict[str, Any]) -> None:
    """Move what a job's config holds under BY_NAME to the settings that it was given for."""
    settings = mapped_settings(values)
    for setting, (key, value) in zip(settings, values.pop(BY_NAME, {}).items(), strict=True):
        section, _, field = setting.rpartition(".")
        owner = values[section] if section else values
        if (name := _decoded(key)) != setting:
            entries = {name.removeprefix(f"{setting}."): value}
        elif isinstance(value, dict):
            entries = {_decoded(column): each for column, each in value.items()}
        elif str(value).startswith("{"):
            raise InputError(
                f"Cannot read {setting}={value}. Write {setting}={{name:value,name:value}}, or "
                f"{setting}.NAME=value for each column."
            )
        else:  # a multirun may try a list beside a mapping
            owner[field] = value
            continue
        earlier = {} if owner.get(field) in (None, []) else owner[field]
        if not isinstance(earlier, dict):
            raise InputError(f"Give {setting} as a list or by name, not both.")
        owner[field] = earlier | entries


def readable(overrides: str) -> str:
    """Spell out the names that `protect` encoded."""
    return _ENCODED.sub(lambda found: _decoded(f"_x{found[1]}"), overrides)


def _mapping_of(key: str) -> str | None:
    return next((each for each in _MAPPINGS if f"{key}.".startswith(f"{each}.")), None)


def _has_mapping(value: str) -> bool:
    return any(each.startswith("{") for each in _ITEM.findall(value))


def _by_name(setting: str, override: str, multirun: bool) -> str:
    """Encode `setting={column:value,...}` or `setting.column=value`."""
    whole = override.startswith(f"{setting}=")
    key, _, value = override.partition("=") if whole else override.rpartition("=")
    choices = [
        _mapping(setting, each) if whole and each.startswith("{") else _value(setting, each)
        for each in (_ITEM.findall(value) if multirun else [value])
    ]
    return f"++{BY_NAME}.{_encoded(key)}={','.join(choices)}"


def _mapping(setting: str, text: str) -> str:
    inside = text[1:-1].strip()
    if not text.endswith("}") or _ENTRY.sub("", inside):
        return _element(text, 0)  # `restore_mappings` refuses it
    entries = (
        f"{_encoded(_unquoted(name))}:{_value(setting, value)}"
        for name, value in _ENTRY.findall(inside)
    )
    return f"{{{','.join(entries)}}}"


def _value(setting: str, text: str) -> str:
    as_it_is = setting not in _LISTS or re.fullmatch(r"null|0|-?[1-9]\d*", text)
    return text if as_it_is else _element(text, 1)


def _encoded(name: str) -> str:
    return f"_x{name.encode().hex()}"


def _decoded(key: str) -> str:
    return bytes.fromhex(key.removeprefix("_x")).decode()


def _element(value: str, depth: int) -> str:
    if depth and value.startswith("[") and value.endswith("]"):
        return f"[{','.join(_element(each, depth - 1) for each in _ITEM.findall(value[1:-1]))}]"
    return literal(_unquoted(value))


def _unquoted(value: str) -> str:
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"" else value


def _quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()
