"""Find the contender that `control` names. Tables add settings and sizes to optimizers' names."""

from collections.abc import Iterable, Sequence, Set

import pandas as pd

from heartjax.cli import configured
from heartjax.cli.schemas import BenchmarkTaskSettings, TaskSettings
from heartjax.cli.task import Record
from heartjax.engine.multirun import SWEEPING_TASKS
from heartjax.errors import InputError, unknown
from heartjax.evaluation.statistics import contenders


def candidates(controls: Set[str], labels: Set[str], names: Sequence[str]) -> list[str]:
    """Return the `names` among `controls`, or else those that start with one or with a label."""
    starts = tuple(f"{each} " for each in controls | labels)
    exact = [name for name in names if name in controls]
    return exact or [name for name in names if f"{name} ".startswith(starts)]


def control_of(job: BenchmarkTaskSettings, alone: bool) -> str | None:
    """Return the contender that a job tests against. In a multirun, another job may hold it."""
    if job.control is None:
        return None
    names = _contenders(job)
    found = candidates({str(job.control)}, _labels_of_control(job), names)
    if len(found) == 1 or not alone:
        return found[0] if len(found) == 1 else None
    if not found:
        raise unknown("control", job.control, names)
    raise InputError(
        f"control={job.control} fits several contenders: {', '.join(found)}. Name one, as in "
        f"'control={found[0]}'."
    )


def require_control(jobs: Sequence[TaskSettings], earlier: Iterable[Record]) -> None:
    """One of a multirun's jobs must hold the control, or one that its folder finished earlier."""
    benchmarks = [job for job in jobs if isinstance(job, BenchmarkTaskSettings)]
    if controls := [str(job.control) for job in benchmarks if job.control is not None]:
        names = [name for job in benchmarks for name in _contenders(job)]
        sweeps = (job for job in earlier if job["settings"]["task"] in SWEEPING_TASKS)
        names += [row["optimizer"] for job in sweeps for row in job["summary"]]
        # The summary may add a setting that varies between jobs, and `control` may name it.
        labels = {controls[0].partition(" ")[0]}.union(*map(_labels_of_control, benchmarks))
        if not candidates(set(controls), labels, names):
            raise unknown("control", controls[0], dict.fromkeys(names))


def _contenders(job: BenchmarkTaskSettings) -> list[str]:
    searches = list(configured.specs(job, configured.optimizers(job.optimizer)))
    names = contenders(pd.DataFrame(searches, columns=["optimizer", "population"]))
    return list(dict.fromkeys(names))


def _labels_of_control(job: BenchmarkTaskSettings) -> set[str]:
    """`control` may be an optimizer's key in the settings, such as `custom`, or its name."""
    labels = set()
    for key, given in job.optimizer.items():
        if job.control in (key, configured.optimizer_name(key, given)):
            own = configured.optimizers({key: given})
            labels |= {label for label, _ in configured.specs(job, own)}
    return labels
