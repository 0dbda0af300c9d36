"""Quote names and paths for Hydra, so that users need no second layer of quotes."""

import re
from pathlib import Path

from hydra.core.override_parser.types import Quote, QuotedString

_FOLDERS = ("hydra.run.dir", "hydra.sweep.dir")
_PATHS = ("data.path", "data.test_path")
_SYMBOLS = ("data.separator", "data.decimal")
_NAMES = ("data.target", "data.group", "data.sheet", "data.encoding")
_LISTS = (
    *("data.drop", "data.keep", "data.categorical", "data.missing", "data.one_hot"),
    *("data.positive", "data.negative", "always", "never"),
)
# Between commas: a quoted name, a bracketed list, or any other text.
_ITEM = re.compile(r"""\s*('[^']*'|"[^"]*"|\[[^\]]*\]|[^,]+?)\s*(?:,|$)""")


def protect(override: str, multirun: bool) -> str:
    """Return an override in which a name or a path is plain text to Hydra."""
    key, equals, value = override.partition("=")
    name = key.lstrip("+")
    if not equals or value == "null" or (name == "data.sheet" and value.isdigit()):
        return override
    if name.startswith("costs."):  # any column may follow, so it travels as a value
        name, _, value = override.lstrip("+").rpartition("=")
        return f"++named_costs._{name.encode().hex()}={value}"
    if name in _FOLDERS:  # these may interpolate, as in ${now:%H}
        return f"{key}={_quoted(_unquoted(value))}"
    if name not in (*_PATHS, *_SYMBOLS, *_NAMES, *_LISTS) or re.fullmatch(r"\{.*:.*\}", value):
        return override
    whole = name in _SYMBOLS or (name in _PATHS and Path(value).expanduser().is_file())
    choices = _ITEM.findall(value) if multirun and not whole else [value]
    return f"{key}={','.join(_element(each, name in _LISTS) for each in choices)}"


def cost_name(key: str) -> str:
    """Recover the column's name from a key that `protect` made."""
    return bytes.fromhex(key[1:]).decode().removeprefix("costs.")


def _element(value: str, may_be_list: bool) -> str:
    if may_be_list and value.startswith("[") and value.endswith("]"):
        return f"[{','.join(_element(each, False) for each in _ITEM.findall(value[1:-1]))}]"
    return _quoted(re.sub(r"(\\*)\$\{", r"\1\1\\${", _unquoted(value)))


def _unquoted(value: str) -> str:
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"" else value


def _quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()
