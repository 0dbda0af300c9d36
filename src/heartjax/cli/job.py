"""One job: skip it if it is finished, or run its task and save what it found."""

import importlib.metadata
import platform
import sys
import time
from dataclasses import replace
from pathlib import Path

import jax
import platformdirs
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from heartjax import devices, threads
from heartjax.cli import gpu
from heartjax.cli.failures import explain
from heartjax.cli.schemas import TaskSettings
from heartjax.cli.settings import record, task_settings, upgraded
from heartjax.cli.task import Record
from heartjax.cli.tasks import TASKS
from heartjax.errors import InputError
from heartjax.evaluation.cross_check import CrossCheck
from heartjax.files import read_json, write_json
from heartjax.layout import current_layout
from heartjax.report import terminal
from heartjax.report.export import save_table
from heartjax.workers import take_gpu_memory_as_needed

RESULT = "result.json"
_LIBRARIES = ("heartjax", "jax", "jaxlib", "numpy", "pandas", "scikit-learn", "optax")


def run_job(config: DictConfig, alone: bool = True) -> None:
    """Run a job in Hydra's output folder. `result.json` is written last, and marks it finished."""
    settings = task_settings(config)
    with threads.limited_cores(settings.n_jobs):
        _run(settings, Path(HydraConfig.get().runtime.output_dir), alone)


def run_job_of_many(config: DictConfig, visible_gpus: str | None) -> str | None:
    """Run a job of a multirun, and return its error, so that the other jobs go on."""
    hydra = HydraConfig.get()
    # A launcher may have started this process, with an environment of its own.
    take_gpu_memory_as_needed()
    gpu.reveal_gpus(hydra, visible_gpus)
    label = f"Job {hydra.job.num} ({hydra.job.override_dirname})"
    terminal.say(label)
    try:
        run_job(config, alone=False)
    except Exception as error:
        print(f"  Failed: {explain(error)}", file=sys.stderr)
        return f"{label} failed: {explain(error)}"
    return None


def _run(settings: TaskSettings, folder: Path, alone: bool) -> None:
    started = time.monotonic()
    task = TASKS[settings.task](settings, folder)
    identity = {"settings": record(settings), "data_hash": task.data_hash}
    if (folder / RESULT).exists():
        _require_same(folder, earlier := read_json(folder / RESULT), identity)
        terminal.say(f"Finished earlier. The results are in {folder}")
        CrossCheck.from_dict(earlier["cross_check"]).require()
        return

    _cache_compiled_programs()
    if note := devices.idle_gpu_note():
        terminal.say(note)
    if alone:
        terminal.say(*task.introduction())
    with terminal.progress_bar(settings.task) as progress:
        outcome = task.run(progress)
    versions = {name: importlib.metadata.version(name) for name in _LIBRARIES}
    seconds, device = time.monotonic() - started, devices.device_name()
    layout = current_layout()
    unusual = f", in the {layout.name.upper()}'s layout" * (layout.gpu == devices.on_cpu())
    footer = [str(outcome.check), f"Ran on {device}{unusual}, in {seconds:.1f} s."]
    page = replace(outcome.page, footer=[*outcome.page.footer, *footer])

    for name, table in outcome.tables.items():
        save_table(table, folder / name)
    # A multirun draws its figures once, for all jobs.
    (page if alone or not task.joins_summary else page.without_charts()).save(
        folder / "report.html"
    )
    page.export(folder / "export", settings.export)
    versions = {"python": platform.python_version(), **versions}
    facts = {"device": device, "layout": layout.name, "versions": versions}
    write_json(
        folder / RESULT,
        {**outcome.record, "cross_check": outcome.check.to_dict(), **identity, **facts},
    )
    if alone:
        terminal.show(page)
        terminal.say(f"Report: {folder / 'report.html'}")
    else:
        terminal.say(f"  {page.answer[0]}")
    outcome.check.require()


def _require_same(folder: Path, earlier: Record, identity: Record) -> None:
    before, now = upgraded(earlier.get("settings", {})), identity["settings"]
    names = now if before.get("task") == now["task"] else ["task"]
    changed = [name for name in names if before.get(name) != now[name]]
    if changed or earlier.get("data_hash") != identity["data_hash"]:
        cause = f"other settings ({', '.join(changed)})" if changed else "other data"
        raise InputError(f"{folder} holds results from {cause}. Choose another output folder.")


def _cache_compiled_programs() -> None:
    """The cache holds executable code, so its folder is this user's alone."""
    if jax.config.values["jax_compilation_cache_dir"] is None:
        folder = platformdirs.user_cache_path("heartjax") / "compiled"
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder.chmod(0o700)
        except OSError:
            return  # a read-only home only costs compilation
        jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
