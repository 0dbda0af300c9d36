"""Search, try and decide, for one problem. A folder can keep the choice."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from heartjax.auto.decision import Decision, decide
from heartjax.auto.proposals import propose
from heartjax.auto.scales import limits_of
from heartjax.auto.trials import inner_folds, try_all
from heartjax.data.words import listed
from heartjax.engine.batch import rescaled
from heartjax.engine.choice import Choice
from heartjax.engine.result import SearchResult
from heartjax.engine.selection import Selection
from heartjax.engine.spec import SearchSpec
from heartjax.files import read_json, write_json
from heartjax.fitness.problem import Problem
from heartjax.hints import Progress

_SEARCH_SHARE = 0.5  # of the time limit, and of the progress bar
_MANY_NUMBERED_CLASSES = 6


def choose(
    problem: Problem, spec: SearchSpec, folder: str | Path | None, progress: Progress
) -> Choice:
    """`problem` gives the rows, folds, metric and constraints. Its own model plays no part."""
    saved = Selection(problem, spec, folder)
    path = None if folder is None else Path(folder).expanduser() / f"decision-{saved.key}.json"
    if saved.result and path and path.exists():
        result, decision = saved.result, Decision(**read_json(path)["decision"])
    else:
        result, decision = _choose_afresh(problem, spec, progress)
        if path:
            write_json(path, {"decision": decision._asdict()})
        saved.finish(result)
    progress(1.0)
    return decision.choice(problem, result)


def _choose_afresh(
    problem: Problem, spec: SearchSpec, progress: Progress
) -> tuple[SearchResult, Decision]:
    folds, limit = inner_folds(problem), spec.time_limit
    searching = spec if limit is None else replace(spec, time_limit=_SEARCH_SHARE * limit)
    limits = limits_of(problem.sample.matrix)
    sample = problem.sample._replace(matrix=problem.sample.matrix.clip(*limits))
    # Whole fits run side by side, and their sums do not depend on the number of cores.
    with threadpool_limits(1, "blas"):
        proposals, submitted = propose(problem, sample, folds, searching)
        progress(_SEARCH_SHARE)
        deadline = time.monotonic() + (1 - _SEARCH_SHARE) * spec.most_seconds
        report = rescaled(progress, _SEARCH_SHARE, 1 - _SEARCH_SHARE)
        trials = try_all(problem, sample, folds, proposals, spec.seed, deadline, report)
    notes = list(_notes_on_table(problem, limits))
    if trials[-1].proposal.step < max(each.step for each in proposals):
        largest = max(int(each.proposal.mask.sum()) for each in trials)
        notes.append(f"time_limit stopped the search at subsets of size {largest:,}.")
    return decide(problem, trials, spec, submitted, notes)


def _notes_on_table(problem: Problem, limits: np.ndarray) -> Iterator[str]:
    wild = np.bincount(problem.preparation.column_features_, np.isfinite(limits).any(axis=0)) > 0
    if names := problem.names(wild & problem.constraints.usable):
        yield (
            f"Some values of {listed(names)} lie very far from all others, and count as the "
            "nearest of those. If they are codes for no value, mark them as missing."
        )
    classes = problem.task.classes
    if classes.dtype.kind in "iuf" and len(classes) >= _MANY_NUMBERED_CLASSES:
        yield (
            f"The label's {len(classes)} numbers are taken as classes. If they are amounts, set "
            "metric=r2."
        )
