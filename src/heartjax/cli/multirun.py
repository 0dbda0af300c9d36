"""One summary and one report for all jobs in a multirun's folder."""

import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from heartjax.cli.finished import RESULT, SUMMARY
from heartjax.cli.settings import upgraded
from heartjax.cli.task import Record
from heartjax.data.words import counted
from heartjax.engine.result import SearchResult
from heartjax.engine.sweep import Sweep, load_sweep
from heartjax.files import read_json
from heartjax.report import sections, terminal
from heartjax.report.export import save_table
from heartjax.report.page import Page, Section, Table

_OF_THE_OPTIMIZER = ("optimizer", "iterations", "repeats", "evaluations", "patience", "time_limit")
_IN_THE_NAME = ("data.name", "population", "transfer", "export")
_OUTCOMES = ("fitness", "test_score", "estimate", "all_features_estimate")


def summarise(folder: Path, errors: list[str | None], export: Sequence[str]) -> int:
    """Write `summary.csv` and `report.html`, and return the exit status."""
    paths = sorted(folder.rglob(f"*/{RESULT}"), key=lambda path: (len(str(path)), path))
    jobs = {path.parent: read_json(path) for path in paths}
    failures = [error for error in errors if error]
    if jobs and len(failures) < len(errors):  # a refused command keeps the earlier report
        varied = _varied([upgraded(job["settings"]) for job in jobs.values()])
        summary, page = _report(folder, jobs, varied)
        done = f"{len(errors) - len(failures)} of {counted(len(errors), 'job')} finished."
        devices = ", ".join(dict.fromkeys(job["device"] for job in jobs.values()))
        page = replace(page, answer=[done, *failures, *page.answer], footer=[f"Ran on {devices}."])
        save_table(summary, folder / SUMMARY)
        page.save(folder / "report.html")
        page.export(folder / "export", export)
        terminal.show(replace(page, answer=[done, *page.answer[1 + len(failures) :]]))
        terminal.say(f"Report: {(folder / 'report.html').resolve()}")
    if failures:
        print(f"Error: {len(failures)} of {counted(len(errors), 'job')} failed.", file=sys.stderr)
    return int(bool(failures))


def _report(
    folder: Path, jobs: dict[Path, Record], varied: list[Record]
) -> tuple[pd.DataFrame, Page]:
    results, rows, others = [], [], []
    base_tables = _base_tables(jobs)
    for (path, job), changes in zip(jobs.items(), varied, strict=True):
        where = {"job": path.relative_to(folder).as_posix()}
        if job["settings"]["task"] == "search":
            own = load_sweep(path)
            rows += [row | changes | where for row in own.summary().to_dict("records")]
            results += [_relabelled(result, changes, base_tables[path]) for result in own.results]
        else:
            others.append(_job_row(job) | changes | where)
    parts = []
    if results:
        joint = Sweep(results)
        parts += [
            Section("Optimizers", sections.sweep_tables(joint)),
            *sections.sweep_sections(joint),
        ]
    if others:
        table = Table("Each job's folder holds its own report.", pd.DataFrame(others), 4, True)
        parts.append(Section("Jobs", [table]))
    return pd.DataFrame([*rows, *others]), Page("Multirun", sections.leaders(Sweep(results)), parts)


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


def _varied(settings: list[Record]) -> list[Record]:
    """For each job, its values of the settings that differ between the jobs that have them."""
    flat = [pd.json_normalize(each).map(str).iloc[0].to_dict() for each in settings]
    counts = pd.DataFrame(flat).drop(columns=list(_IN_THE_NAME), errors="ignore").nunique()
    names = counts.index[counts > 1]
    return [{name: each[name] for name in names if name in each} for each in flat]


def _base_tables(jobs: dict[Path, Record]) -> dict[Path, str]:
    """Name each job's table: its file and sheet, or an earlier file with the same rows."""
    known: dict[object, str] = {}
    base_tables = {}
    for path, job in jobs.items():
        data = job["settings"].get("data", {})
        file = os.path.abspath(data["path"]) if data.get("path") else data.get("name")
        keys = ((file, data.get("sheet")), job.get("table_key", job["data_hash"]))
        base_tables[path] = next((known[key] for key in keys if key in known), str(path))
        known |= dict.fromkeys(keys, base_tables[path])
    return base_tables


def _relabelled(result: SearchResult, changes: Record, base_table: str) -> SearchResult:
    """Keep apart results that share a name. Those of one table still count as one dataset."""
    labels = {"optimizer": result.optimizer, "dataset": result.dataset}
    for name, value in changes.items():
        which = "optimizer" if name.split(".")[0] in _OF_THE_OPTIMIZER else "dataset"
        labels[which] += f" {name.removesuffix('.name').rpartition('.')[2]}={value}"
    return replace(
        result, optimizer=labels["optimizer"], dataset=labels["dataset"], base_table=base_table
    )
