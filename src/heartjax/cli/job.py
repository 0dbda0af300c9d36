"""One job: run its task and save what it found, or complete the folder if it is finished."""

import importlib.metadata
import os
import platform
import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from heartjax import devices, threads
from heartjax.cli import configured, finished, gpu
from heartjax.cli.compilation_cache import cache_compiled_programs
from heartjax.cli.failures import explain
from heartjax.cli.finished import STARTED
from heartjax.cli.outputs import REPORT, Outputs, all_present
from heartjax.cli.overrides import readable
from heartjax.cli.rewriting import replace_outputs
from heartjax.cli.schemas import TaskSettings
from heartjax.cli.settings import task_settings
from heartjax.cli.sweeping import SUMMARY, found_finished
from heartjax.cli.task import Outcome, Record, Task, objective
from heartjax.cli.tasks import TASKS
from heartjax.data.words import counted
from heartjax.engine.multirun import RESULT, finished_jobs
from heartjax.engine.provenance import OTHER_RELEASE, current_provenance, scored_differently
from heartjax.engine.store import Store
from heartjax.errors import InputError
from heartjax.evaluation.cross_check import CrossCheck
from heartjax.files import plain, write_json
from heartjax.layout import current_layout
from heartjax.locks import locked
from heartjax.progress import progress_bar
from heartjax.report import terminal
from heartjax.workers import take_gpu_memory_as_needed

_LIBRARIES = ("heartjax", "jax", "jaxlib", "numpy", "pandas", "scikit-learn", "optax")
_FINDINGS = ("selected", "fitness", "estimate")


class Failure(float):
    """What a failed job gives a sweeper: the worst objective there is, with the cause."""

    message: str


def run_job(config: DictConfig, multirun: Path | None = None) -> float:
    """Run a job in Hydra's output folder, and return its objective.

    `result.json` is written last, and marks the job as finished.
    """
    settings = task_settings(config)
    with threads.limited_cores(settings.n_jobs):
        return _run(settings, Path(HydraConfig.get().runtime.output_dir), multirun)


def run_job_of_many(config: DictConfig, visible_gpus: str | None, folder: Path) -> float:
    """Run a job of the multirun in `folder`. It raises no error, so that the others go on."""
    hydra = HydraConfig.get()
    # A launcher may have started this process, with an environment of its own.
    take_gpu_memory_as_needed()
    gpu.reveal_gpus(hydra, visible_gpus)
    place = Path(hydra.runtime.output_dir).name
    number = place if place.isdecimal() else hydra.job.num
    label = f"Job {number} ({readable(hydra.job.override_dirname)})"
    terminal.say(label)
    try:
        return run_job(config, folder)
    except Exception as error:
        print(f"  Failed: {explain(error)}", file=sys.stderr)
        failure = Failure("inf")
        failure.message = f"{label} failed: {explain(error)}"
        return failure


def _run(settings: TaskSettings, folder: Path, multirun: Path | None) -> float:
    started = time.monotonic()
    task = TASKS[settings.task](settings, folder)
    task.alone = multirun is None
    result = _earlier_run(task)
    if result and scored_differently(result):
        _leave_as_it_is(task, result)
    elif result and _is_complete(task, result):  # a read-only folder will do
        _say_finished(task, result, [])
    else:
        with locked(folder, "command"):
            if result := _earlier_run(task):  # another command may have finished it just now
                _complete(task, result, started)
            else:
                _require_room(task, multirun)
                result = _run_afresh(task, started)
    if check := result["cross_check"]:
        CrossCheck.from_dict(check).require()
    return objective(result)


def _earlier_run(task: Task[Any]) -> Record | None:
    """Return the folder's `result.json`, unless the job grows out of it. Refuse any other job's."""
    folder = task.folder
    if earlier := finished.finished_job(folder):
        finished.require_same_protocol(folder, earlier, task.settings)
        finished.require_same_data(folder, earlier, task)
        if not scored_differently(earlier):
            finished.require_same_provenance(folder, earlier, current_provenance())
            finished.require_same_code(folder, earlier, configured.code_fingerprints(task.settings))
    return earlier if earlier and finished.is_same_job(earlier, task) else None


def _require_room(task: Task[Any], multirun: Path | None) -> None:
    """A new job may overwrite no multirun's report, and join no jobs of another kind."""
    if (task.folder / SUMMARY).exists() and finished_jobs(task.folder):
        raise finished.refusal(task.folder, "a multirun")
    if multirun:
        provenance, code = current_provenance(), configured.code_fingerprints(task.settings)
        for folder, other in finished_jobs(multirun).items():
            finished.require_same_provenance(folder, other, provenance)
            finished.require_same_code(folder, other, code)


def _run_afresh(task: Task[Any], started: float) -> Record:
    """Return what `result.json` then holds."""
    folder = task.folder
    identity = finished.identity(task)  # before the user's code can change its own state
    _remove(folder, task.own_files)  # of a job that did not finish
    if not task.alone and not (folder / RESULT).exists():  # so that a later multirun finds it
        write_json(folder / STARTED, {"settings": identity["settings"]})
    outcome, outputs = _work(task, started)
    if (folder / RESULT).exists():  # of the smaller job, whose tables are about to go
        os.replace(folder / RESULT, folder / STARTED)
    written = replace_outputs(folder, outputs, task.settings.export)
    written += _present(folder, task.own_files)
    versions = {name: importlib.metadata.version(name) for name in _LIBRARIES}
    facts = current_provenance() | {
        "device": devices.device_name(),
        "versions": {"python": platform.python_version(), **versions},
        "outputs": written,
    }
    check = outcome.check and outcome.check.to_dict()
    result = plain({**outcome.record, "cross_check": check, **identity, **facts})
    write_json(folder / RESULT, result | {"objective": objective(result)})
    _remove(folder, [STARTED])
    if task.alone:
        terminal.show(outputs.page)
        terminal.say(f"Report: {folder / REPORT}")
    else:
        terminal.say(f"  {outcome.brief or outputs.page.answer[0]}")
    return result


def _work(task: Task[Any], started: float) -> tuple[Outcome, Outputs]:
    cache_compiled_programs()
    if note := devices.idle_gpu_note():
        terminal.say(note)
    if task.alone:
        terminal.say(*task.introduction())
    terminal.say(*task.saved_work())
    with progress_bar(task.settings.task) as progress:
        outcome = task.run(progress)
    seconds, layout = time.monotonic() - started, current_layout()
    unusual = f", in the {layout.name.upper()}'s layout" * (layout.gpu == devices.on_cpu())
    footer = [str(outcome.check)] if outcome.check else []
    if outcome.check or task.joins_summary:
        footer.append(f"Ran on {devices.device_name()}{unusual}, in {seconds:.1f} s.")
    page = replace(outcome.page, footer=[*outcome.page.footer, *footer])
    # A multirun draws its figures once, for all jobs.
    return outcome, Outputs(page, outcome.tables, task.alone or not task.joins_summary)


def _is_complete(task: Task[Any], earlier: Record) -> bool:
    formats = earlier["settings"]["export"], task.settings.export
    return _has_its_searches(task) and all_present(task.folder, earlier["outputs"], *formats)


def _has_its_searches(task: Task[Any]) -> bool:
    return not task.joins_summary or Store(task.folder).finished()


def _complete(task: Task[Any], earlier: Record, started: float) -> None:
    """Write a finished job's missing files. `result.json` stays the record of the first run."""
    folder = task.folder
    # The model is not kept twice, since it may hold patients' rows. It is fitted again.
    absent = [name for name in task.own_files if not (folder / name).exists()]
    whole = _has_its_searches(task) and set(absent).isdisjoint(earlier["outputs"])
    outputs = Outputs.kept_in(folder) if whole else None
    if outputs is None:
        terminal.say("Some of this finished job's saved work is gone, and will be done again.")
        outcome, outputs = _work(task, started)
        if any(plain(outcome.record.get(name)) != earlier.get(name) for name in _FINDINGS):
            _remove(folder, absent)
            raise InputError(
                f"The job in {folder} cannot be restored: run again, it found another result than "
                f"{RESULT} records. Choose another output folder."
            )
        outputs.keep(folder)
    written = outputs.write(folder, task.settings.export, only_missing=True)
    _say_finished(task, earlier, written + _present(folder, absent))


def _say_finished(task: Task[Any], earlier: Record, written: Sequence[str]) -> None:
    count = len(earlier["summary"]) if task.joins_summary else 0
    found = f" {found_finished(count, count)}" * bool(count)
    added = f" Wrote {counted(len(written), 'missing file')}." * bool(written)
    terminal.say(f"Finished earlier.{found}{added} The results are in {task.folder}")


def _present(folder: Path, names: Sequence[str]) -> list[str]:
    return [name for name in names if (folder / name).exists()]


def _remove(folder: Path, names: Sequence[str]) -> None:
    for name in names:
        (folder / name).unlink(missing_ok=True)


def _leave_as_it_is(task: Task[Any], earlier: Record) -> None:
    if not set(task.settings.export) <= set(earlier["settings"].get("export", [])):
        raise finished.refusal(task.folder, f"{OTHER_RELEASE}, so nothing can be exported")
    terminal.say(
        f"Finished earlier, by {OTHER_RELEASE} ({earlier['versions']['heartjax']}). Its results "
        f"are in {task.folder}, unchanged. A new output folder gives today's numbers."
    )
