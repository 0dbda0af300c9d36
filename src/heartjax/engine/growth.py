"""Which searches may join those that a sweep's folder holds."""

import re
from collections.abc import Collection, Iterable
from typing import Any

Description = dict[str, Any]  # all that decides a search's result

_PROTOCOL = ("seed", "iterations", "evaluations", "patience", "time_limit")
_OF_A_DATASET = ("problem", "model_code", "scorer_code")
_OF_A_LABEL = ("optimizer", "optimizer_code", "transfer", "transfer_code")
_IN_WORDS = {
    "problem": "its data or model, or its function",
    "model_code": "the model's code or settings",
    "scorer_code": "the scorer's code or settings",
    "optimizer_code": "the optimizer's code",
    "transfer_code": "the transfer function's code",
}


def slot(search: Description) -> tuple[object, ...]:
    """A folder holds one search for each dataset, label and population."""
    return search.get("dataset"), search.get("label"), search["population"]


def conflicts(earlier: Description, wanted: Description) -> list[str]:
    """Name the differences that keep two searches out of one folder.

    All share a protocol, and a dataset's name or a label means one thing throughout.
    """
    names = list(_PROTOCOL)
    if earlier.get("dataset") == wanted["dataset"]:
        names += _OF_A_DATASET
    if earlier.get("label") == wanted["label"]:
        names += _OF_A_LABEL
    if "label" not in earlier:  # a selector's search
        names.append("problem")
    found = differences(earlier, wanted, names)
    if found or slot(earlier) != slot(wanted):
        return found
    return differences(earlier, wanted, (name for name in wanted if name != "repeats"))


def differences(earlier: Description, wanted: Description, names: Iterable[str]) -> list[str]:
    return [name for name in dict.fromkeys(names) if earlier.get(name) != wanted.get(name)]


def in_words(names: list[str]) -> str:
    if {"model_code", "scorer_code"} & set(names):  # the problem's hash includes them
        names = [name for name in names if name != "problem"]
    return ", ".join(_IN_WORDS.get(name, name) for name in names)


def renumbered(held: Collection[Description], wanted: Collection[Description]) -> dict[str, str]:
    """Map held datasets to their new names: "table" is "table 1" once a namesake joins it."""
    before, now = (
        {each["dataset"]: each["problem"] for each in searches if "dataset" in each}
        for searches in (held, wanted)
    )
    new = [name for name in now if name not in before]
    renames: dict[str, str] = {}
    for old in (name for name in before if name not in now):
        for name in new:
            if now[name] == before[old] and (_numbers(name, old) or _numbers(old, name)):
                renames[old] = name
                new.remove(name)
                break
    return renames


def _numbers(numbered: str, name: str) -> bool:
    return re.fullmatch(re.escape(name) + r" \d+", numbered) is not None
