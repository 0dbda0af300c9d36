"""Tell whether the results in a folder are this job's, or may stand beside its own."""

import os
from pathlib import Path
from typing import Any

from heartjax.cli import configured
from heartjax.cli.schemas import TaskSettings
from heartjax.cli.settings import record, upgraded
from heartjax.cli.task import Record, Task
from heartjax.engine.provenance import OTHER_RELEASE, other_provenance, scored_differently
from heartjax.engine.store import INDEX, Store
from heartjax.errors import InputError
from heartjax.files import read_json

RESULT = "result.json"
SUMMARY = "summary.csv"


def finished_job(folder: Path) -> Record | None:
    """Return the folder's `result.json`, if there is one."""
    return read_json(folder / RESULT) if os.path.exists(folder / RESULT) else None


def finished_jobs(folder: Path) -> dict[Path, Record]:
    """The results of a multirun's jobs, by their folders."""
    return {path.parent: read_json(path) for path in sorted(folder.rglob(f"*/{RESULT}"))}


def saved_searches(folder: Path) -> dict[Path, Record]:
    """For each folder of a multirun that holds searches, the description of one."""
    stores = {path.parent: Store(path.parent).held() for path in sorted(folder.rglob(f"*/{INDEX}"))}
    return {place: next(iter(held.values())) for place, held in stores.items() if held}


def identity(task: Task[Any]) -> Record:
    """What `result.json` holds to tell one job from another, apart from its provenance."""
    code = configured.code_fingerprints(task.settings)
    return {"settings": record(task.settings), "data_hash": task.data_hash, "code": code}


def require_same_settings(folder: Path, earlier: Record, settings: TaskSettings) -> None:
    before, now = upgraded(earlier.get("settings", {})), record(settings)
    names = now if before.get("task") == now["task"] else ["task"]
    if changed := [name for name in names if name != "export" and before.get(name) != now[name]]:
        raise refusal(folder, f"other settings ({', '.join(changed)})")


def require_same_data(folder: Path, earlier: Record, task: Task[Any]) -> None:
    saved = str(earlier.get("data_hash"))
    # Release 0.1.0 did not hash a test file's identifiers, which come last.
    if task.data_hash != saved and not (
        scored_differently(earlier) and task.data_hash.startswith(f"{saved}+")
    ):
        # That release may have read the same file in another way.
        raise refusal(folder, OTHER_RELEASE if scored_differently(earlier) else "other data")


def require_same_code(folder: Path, earlier: Record, code: dict[str, str]) -> None:
    """Classes that only one of the two jobs uses do not count."""
    before = earlier.get("code", {})
    if changed := [name for name in code if before.get(name, code[name]) != code[name]]:
        raise refusal(folder, f"other code ({', '.join(changed)})")


def require_same_provenance(folder: Path, earlier: Record, provenance: Record) -> None:
    if cause := other_provenance(earlier, provenance):
        raise refusal(folder, cause)


def refusal(folder: Path, cause: str) -> InputError:
    return InputError(f"{folder} holds results from {cause}. Choose another output folder.")
