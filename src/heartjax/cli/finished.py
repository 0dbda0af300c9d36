"""Tell whether the results in a folder are this job's, or may stand beside its own."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from heartjax.cli import configured, growth
from heartjax.cli.schemas import TaskSettings
from heartjax.cli.settings import record, upgraded
from heartjax.cli.task import Record, Task
from heartjax.engine.multirun import RESULT, finished_jobs
from heartjax.engine.provenance import OTHER_RELEASE, other_provenance, scored_differently
from heartjax.engine.store import INDEX, Store
from heartjax.errors import InputError
from heartjax.files import read_json

STARTED = "started.json"  # the settings of a multirun's job that has not finished


def finished_job(folder: Path) -> Record | None:
    """Return the folder's `result.json`, if there is one."""
    return read_json(folder / RESULT) if os.path.exists(folder / RESULT) else None


def begun_jobs(folder: Path) -> dict[Path, Record]:
    """The settings of a multirun's jobs that have saved any work, by their folders."""
    started = {path.parent: read_json(path) for path in sorted(folder.rglob(f"*/{STARTED}"))}
    jobs = {place: job for place, job in started.items() if holds_work(place)}
    return {
        place: upgraded(job["settings"]) for place, job in (jobs | finished_jobs(folder)).items()
    }


def holds_work(folder: Path) -> bool:
    """A job that failed before it saved anything leaves its folder to the next."""
    return any(
        not (path.name == STARTED or path.name.startswith(".") or path.suffix == ".log")
        for path in folder.glob("*")
    )


def saved_searches(folder: Path) -> dict[Path, Record]:
    """For each folder of a multirun that holds searches, the description of one."""
    stores = {path.parent: Store(path.parent).held() for path in sorted(folder.rglob(f"*/{INDEX}"))}
    return {place: next(iter(held.values())) for place, held in stores.items() if held}


def identity(task: Task[Any]) -> Record:
    """What `result.json` holds to tell one job from another, apart from its provenance."""
    code = configured.code_fingerprints(task.settings)
    hashes = {"data_hashes": dict(task.data_hashes)} if task.data_hashes else {}
    return {"settings": record(task.settings), "data_hash": task.data_hash, **hashes, "code": code}


def is_same_job(earlier: Record, task: Task[Any]) -> bool:
    """Whether a job that the folder accepts has nothing to add, and nothing to leave out."""
    same_datasets = list(earlier.get("data_hashes", {})) == list(task.data_hashes)
    return same_datasets and not growth.differences(_saved(earlier), record(task.settings))


def require_same_protocol(folder: Path, earlier: Record, settings: TaskSettings) -> None:
    """The results of a release that scores differently cannot grow."""
    compare = growth.differences if scored_differently(earlier) else growth.obstacles
    if changed := compare(_saved(earlier), record(settings)):
        raise refusal(folder, f"other settings ({', '.join(changed)})")


def require_same_data(folder: Path, earlier: Record, task: Task[Any]) -> None:
    if task.data_hashes:  # datasets that only one of the two jobs has do not count
        kind = "code or bounds" if earlier["settings"].get("function") else "data"
        _require_same_hashes(folder, earlier.get("data_hashes", {}), task.data_hashes, kind)
        return
    saved = str(earlier.get("data_hash"))
    # Release 0.1.0 did not hash a test file's identifiers, which come last.
    if task.data_hash != saved and not (
        scored_differently(earlier) and task.data_hash.startswith(f"{saved}+")
    ):
        # That release may have read the same file in another way.
        raise refusal(folder, OTHER_RELEASE if scored_differently(earlier) else "other data")


def require_same_code(folder: Path, earlier: Record, code: dict[str, str]) -> None:
    """Classes that only one of the two jobs uses do not count."""
    _require_same_hashes(folder, earlier.get("code", {}), code, "code")


def require_same_provenance(folder: Path, earlier: Record, provenance: Record) -> None:
    if cause := other_provenance(earlier, provenance):
        raise refusal(folder, cause)


def refusal(folder: Path, cause: str) -> InputError:
    return InputError(f"{folder} holds results from {cause}. Choose another output folder.")


def _saved(earlier: Record) -> Record:
    return upgraded(earlier.get("settings", {}))


def _require_same_hashes(
    folder: Path, before: Mapping[str, str], now: Mapping[str, str], kind: str
) -> None:
    if changed := [name for name in now if before.get(name, now[name]) != now[name]]:
        raise refusal(folder, f"other {kind} ({', '.join(changed)})")
