"""Which settings a job may change in its folder, so that only the new work runs.

A job's *entries* are what it compares: optimizers, populations, transfer functions and tables.
Its *protocol* is every other setting that decides a result. Both are read from saved settings.
"""

import json

from heartjax.cli.configured import listed, variants
from heartjax.cli.task import Record
from heartjax.engine.multirun import SWEEPING_TASKS

_LISTS = ("optimizer", "population", "transfer", "function")
_NO_PROTOCOL = (*_LISTS, "repeats", "control")
_SOURCES = ("name", "path")


def differences(before: Record, now: Record) -> list[str]:
    """The settings that differ. Another `export` changes no result."""
    names = now if before.get("task") == now["task"] else ["task"]
    return [name for name in names if name != "export" and before.get(name) != now[name]]


def obstacles(before: Record, now: Record) -> list[str]:
    """The settings that keep a job from going on in the folder of an earlier one."""
    changed = differences(before, now)
    if "task" in changed or now["task"] not in SWEEPING_TASKS:
        return changed
    if bool(before.get("function")) != bool(now.get("function")):
        return ["function"]
    ours, theirs = protocol(now), protocol(before)
    other = [name for name in ours if theirs.get(name, ours[name]) != ours[name]]
    if now["task"] == "benchmark" or _nested(before, now):
        return other + _changed_optimizers(before["optimizer"], now["optimizer"])
    return [name for name in changed if name in (*other, *_LISTS)]


def continues(before: Record, now: Record) -> bool:
    """Whether one job is the other with more entries or repeats, and so no neighbour in a grid."""
    return now["task"] in SWEEPING_TASKS and not obstacles(before, now) and _nested(before, now)


def protocol(settings: Record) -> Record:
    fixed = {name: each for name, each in settings.items() if name not in (*_NO_PROTOCOL, "export")}
    if settings["task"] == "benchmark":
        fixed["data"] = {n: each for n, each in settings["data"].items() if n not in _SOURCES}
        if settings["dimensions"] is None:  # no function takes them yet
            del fixed["dimensions"]
    return fixed


def _changed_optimizers(before: Record, now: Record) -> list[str]:
    """The settings that would give a label another meaning. Those that are lists are in it."""
    changed = []
    for key in (key for key in now if key in before):
        ours, theirs = (
            {name: value for name, value in each[key].items() if not isinstance(value, list)}
            for each in (now, before)
        )
        if ours.keys() == theirs.keys() and ours.get("_target_") == theirs.get("_target_"):
            changed += [f"optimizer.{key}.{name}" for name in ours if ours[name] != theirs[name]]
    return changed


def _nested(before: Record, now: Record) -> bool:
    ours, theirs = _entries(now), _entries(before)
    return ours <= theirs or ours >= theirs


def _entries(settings: Record) -> set[str]:
    lists = {name: settings.get(name) for name in _LISTS}
    lists |= {name: settings["data"][name] for name in _SOURCES}
    lists["optimizer"] = [
        (key, each) for key, given in settings["optimizer"].items() for each in variants(given)
    ]
    return {
        json.dumps([name, each], sort_keys=True)
        for name, values in lists.items()
        if values is not None
        for each in listed(values)
    }
