"""One summary and one report for all jobs in a multirun's folder."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd
from omegaconf import DictConfig

from heartjax.cli.benchmark_task import page_of
from heartjax.cli.control import candidates
from heartjax.cli.outputs import REPORT, Outputs
from heartjax.cli.rewriting import replace_outputs
from heartjax.cli.settings import upgraded
from heartjax.cli.sweeping import SUMMARY
from heartjax.cli.task import Record
from heartjax.data.words import counted
from heartjax.engine.multirun import (
    SWEEPING_TASKS,
    finished_jobs,
    multirun_results,
    varied_settings,
)
from heartjax.engine.sweep import Sweep, load_sweep
from heartjax.evaluation.statistics import contenders
from heartjax.report import sections, terminal
from heartjax.report.page import Page, Section, Table

_OUTCOMES = ("fitness", "test_score", "estimate", "all_features_estimate")


def summarise(folder: Path, done: Sequence[DictConfig], failures: Sequence[str]) -> int:
    """Write `summary.csv` and `report.html` for all jobs in the folder; return the exit status.

    Args:
        folder: The multirun's.
        done: The configs of this command's finished jobs, which choose the formats and the control.
        failures: What went wrong with its other jobs.
    """
    jobs, total = finished_jobs(folder), counted(len(done) + len(failures), "job")
    if jobs and done:  # a refused command keeps the earlier report
        status = f"{len(done)} of {total} finished."
        if len(jobs) > len(done):
            status += f" With earlier ones, the summary covers {len(jobs)}."
        page = _page(folder, jobs, done)
        devices = ", ".join(dict.fromkeys(job["device"] for job in jobs.values()))
        page = replace(page, footer=[*page.footer, f"Ran on {devices}."])
        # A finished job's `result.json` holds the formats of its first run.
        formats = {kind for each in done for kind in _formats(each)}
        saved = replace(page, answer=[status, *failures, *page.answer])
        replace_outputs(folder, Outputs(saved, {SUMMARY: _summary(folder, jobs)}, True), [*formats])
        terminal.show(replace(page, answer=[status, *page.answer]))
        terminal.say(f"Report: {(folder / REPORT).resolve()}")
    if failures:
        print(f"Error: {len(failures)} of {total} failed.", file=sys.stderr)
    return int(bool(failures))


def _summary(folder: Path, jobs: dict[Path, Record]) -> pd.DataFrame:
    """A row for each search of the jobs that sweep, then one for each other job."""
    varied = varied_settings([upgraded(job["settings"]) for job in jobs.values()])
    searches, others = [], []
    for (path, job), changes in zip(jobs.items(), varied, strict=True):
        where = changes | {"job": path.relative_to(folder).as_posix()}
        if _sweeps(job):
            own = load_sweep(path).summary(timed=job["settings"]["task"] == "benchmark")
            where.pop("repeats", None)  # the folder may hold more than its last job asked for
            searches += [row | where for row in own.to_dict("records")]
        else:
            others.append(_job_row(job) | where)
    return pd.DataFrame([*searches, *others])


def _page(folder: Path, jobs: dict[Path, Record], done: Sequence[DictConfig]) -> Page:
    results = Sweep(multirun_results(folder, jobs))
    benchmarks = [job for job in jobs.values() if job["settings"]["task"] == "benchmark"]
    if benchmarks:
        page = _benchmark_page(results, benchmarks, done)
    elif results.results:
        tables = Section("Optimizers", sections.sweep_tables(results))
        parts = [tables, *sections.sweep_sections(results)]
        page = Page("Multirun", sections.leaders(results), parts)
    else:
        page = Page("Multirun", [], [])
    if others := {path: job for path, job in jobs.items() if not _sweeps(job)}:
        table = Table("Each job's folder holds its own report.", _summary(folder, others), 4, True)
        page = replace(page, sections=[*page.sections, Section("Jobs", [table])])
    return page


def _benchmark_page(results: Sweep, jobs: Sequence[Record], done: Sequence[DictConfig]) -> Page:
    asked = {str(name) for each in done if (name := each.get("control")) is not None}
    # Each job knows which of its own contenders its `control` stood for.
    own = {job["control"] for job in jobs if str(job["settings"]["control"]) in asked}
    names = list(dict.fromkeys(contenders(results.to_frame())))
    found = candidates(asked, own - {None}, names)
    shared = [note for note in jobs[0]["protocol"] if all(note in job["protocol"] for job in jobs)]
    page = page_of(results, found[0] if len(found) == 1 else None, shared)
    if asked and len(found) != 1:
        unclear = (
            f"control={','.join(sorted(asked))} is not one of the contenders, so nothing is tested "
            f"against it. Run again with one of: {', '.join(found or names)}."
        )
        page = replace(page, warnings=[*page.warnings, unclear])
    return page


def _formats(config: DictConfig) -> list[str]:
    return [config.export] if isinstance(config.export, str) else list(config.export)


def _sweeps(job: Record) -> bool:
    return job["settings"]["task"] in SWEEPING_TASKS


def _job_row(job: Record) -> Record:
    settings = job["settings"]
    row = {"dataset": job.get("dataset"), "task": settings["task"]}
    if settings["task"] == "select":
        row |= {
            "optimizer": next(iter(settings["optimizer"])),
            "population": settings["population"],
        }
    row |= {name: job[name] for name in ("metric", *_OUTCOMES) if name in job}
    row |= dict(zip(("interval_low", "interval_high"), job.get("interval", []), strict=False))
    return row | {"best_subset": "; ".join(job.get("selected", []))}
