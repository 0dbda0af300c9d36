"""Ay, Ekinci and Garip (2023): CS, FPA, WOA and HHO as feature selectors on two heart datasets."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from heartjax import devices, threads
from heartjax.data.dataset import Dataset
from heartjax.data.datasets import paper_features
from heartjax.data.loading import load
from heartjax.engine.exhaustive import exhaustive
from heartjax.engine.result import SearchResult
from heartjax.engine.search import search_many
from heartjax.engine.spec import SearchSpec
from heartjax.engine.sweep import sweep
from heartjax.evaluation.classifiers import score_subsets
from heartjax.evaluation.cross_check import CrossCheck, cross_check
from heartjax.fitness.holdout import Holdout
from heartjax.fitness.models.registry import named_model
from heartjax.fitness.problem import Problem
from heartjax.hints import Fold, Progress
from heartjax.settings import SearchSettings
from heartjax.studies import ay2023_paper as paper
from heartjax.studies.ay2023_report import OPTIMUM, PAPER, UNTOUCHED, Findings, report
from heartjax.studies.study import Sources, Study, repeated_splits
from heartjax.workers import in_processes

TITLE = "Ay, Ekinci and Garip (2023), reproduced"
WITHOUT_TIME = "heart_failure without time"
_MOST_NEIGHBOURS = 20


class _Case(NamedTuple):
    """One dataset: a problem that scores on the first split's test rows, and honest holdouts."""

    leaky: Problem
    holdouts: list[Holdout]


class _Pick(NamedTuple):
    """The subsets found on one split, by optimizer and population, and its rows."""

    protocol: str
    split: int
    problem: Problem
    subsets: dict[tuple[str, int], np.ndarray]
    rows: tuple[np.ndarray, ...]


def load_data() -> Sources:
    sources = Sources.of(
        {
            "cleveland": lambda: paper_features(load("cleveland")),
            "heart_failure": lambda: load("heart_failure", keep=["time"]),
        }
    )
    if "heart_failure" in sources.datasets:
        sources.datasets[WITHOUT_TIME] = load("heart_failure")
    return sources


def run(
    populations: Sequence[int] = paper.POPULATIONS,
    iterations: int = 1000,
    repeats: int = 20,
    splits: int = 10,
    test_size: float = 0.2,
    seed: int = 0,
    *,
    sources: Sources | None = None,
    folder: Path | None = None,
    progress: Progress = lambda share: None,
) -> Study:
    """Run the paper's grid under its protocol, and again with the test rows withheld.

    Args:
        splits: How many holdouts the untouched scores and the verdicts rest on.
        folder: Saves the grid's searches, so that an interrupted study resumes.
    """
    sources = sources or load_data()
    cases = {
        name: _case(name, data, repeated_splits(data, splits, test_size, seed), test_size, seed)
        for name, data in sources.datasets.items()
    }
    searched = {name: case for name, case in cases.items() if name != WITHOUT_TIME}
    grid = sweep(
        {name: case.leaky for name, case in searched.items()},
        paper.OPTIMIZERS,
        populations,
        iterations,
        repeats,
        seed,
        table=True,
        folder=folder,
        progress=lambda share: progress(0.4 * share),
    )
    specs = [
        SearchSpec.of(optimizer, SearchSettings(population, iterations, 1, seed))
        for optimizer, population in itertools.product(paper.OPTIMIZERS, dict.fromkeys(populations))
    ]
    picks = []
    for number, (name, case) in enumerate(cases.items(), start=1):
        own = [result for result in grid.results if result.dataset == name]
        picks += _picks(case, own, specs if name in searched else [])
        progress(0.4 + 0.3 * number / len(cases))
    scores, check = _scores(picks, seed, lambda share: progress(0.7 + 0.3 * share))

    problems = [p for c in cases.values() for p in (c.leaky, *(h.problem for h in c.holdouts))]
    facts = {
        "submitted": sum(int(result.evaluations.sum()) for result in grid.results),
        "grid_fits": sum(case.leaky.constraints.count() for case in searched.values()),
        "distinct_fits": sum(problem.constraints.count() for problem in problems),
        "splits": splits,
    }
    elbow = pd.DataFrame({name: _elbow(case.holdouts) for name, case in searched.items()})
    findings = Findings(grid, scores, elbow, test_size, facts)
    page, tables = report(TITLE, findings, sources.missing)
    return Study(page, tables, facts, check)


def _case(name: str, data: Dataset, splits: list[Fold], test_size: float, seed: int) -> _Case:
    one_hot = paper.ONE_HOT if name == "cleveland" else None
    options: dict[str, Any] = {"metric": "accuracy", "one_hot": one_hot, "seed": seed, "name": name}
    holdouts = [Holdout(data.X, data.y, split, cv=test_size, **options) for split in splits]
    return _Case(Problem(data.X, data.y, cv=splits[:1], **options), holdouts)


def _picks(case: _Case, grid: list[SearchResult], specs: list[SearchSpec]) -> list[_Pick]:
    """Run the searches on each split's training rows, and gather the subsets of both protocols."""
    problems = [holdout.problem for holdout in case.holdouts]
    honest = list(
        threads.in_threads(
            lambda spec: search_many(problems, spec, True), specs, devices.programs_at_once()
        )
    )
    leaky, (train, test) = case.leaky, case.leaky.folds[0]
    rows = (leaky.matrix[train], leaky.targets[train], leaky.matrix[test], leaky.targets[test])
    picks = [_Pick(PAPER, 0, leaky, _subsets(leaky, grid), rows)]
    for split, each in enumerate(case.holdouts):
        rows = (*each.training_rows(), each.test_matrix, each.test_targets)
        subsets = _subsets(each.problem, [results[split] for results in honest])
        picks.append(_Pick(UNTOUCHED, split, each.problem, subsets, rows))
    return picks


def _subsets(problem: Problem, results: list[SearchResult]) -> dict[tuple[str, int], np.ndarray]:
    best = exhaustive(problem).mask
    subsets = {(paper.ALL_FEATURES, 0): np.ones_like(best), (OPTIMUM, 0): best}
    return subsets | {(each.optimizer, each.population): each.best_mask for each in results}


def _scores(picks: list[_Pick], seed: int, progress: Progress) -> tuple[pd.DataFrame, CrossCheck]:
    """Score the five classifiers on each distinct subset. Forests hold the GIL, so in processes."""
    distinct = [np.unique(list(p.subsets.values()), axis=0, return_inverse=True) for p in picks]
    jobs = (
        (pick.problem.columns(masks), *pick.rows, seed)
        for pick, (masks, _) in zip(picks, distinct, strict=True)
    )
    scored = in_processes(score_subsets, jobs)
    rows, check = [], CrossCheck()
    for done, (pick, (masks, places), scores) in enumerate(
        zip(picks, distinct, scored, strict=True)
    ):
        problem, fitness = pick.problem, pick.problem.evaluator.fitness(masks)
        check += cross_check(problem, masks)
        for (optimizer, population), at in zip(pick.subsets, places.ravel(), strict=True):
            row = {"dataset": problem.name, "protocol": pick.protocol, "split": pick.split}
            row |= {"optimizer": optimizer, "population": population, "fitness": fitness[at]}
            row |= {"n_selected": masks[at].sum(), "selected": "; ".join(problem.names(masks[at]))}
            rows += [row | each for each in scores[at]]
        progress((done + 1) / len(picks))
    return pd.DataFrame(rows), check


def _elbow(holdouts: list[Holdout]) -> pd.Series:
    """KNN's error on all features for each k, averaged over the splits."""
    counts, errors = np.arange(1, _MOST_NEIGHBOURS + 1), []
    for holdout in holdouts:
        every = np.ones(holdout.problem.n_features, bool)
        fitted, tests = holdout.fit(every, named_model("knn", n_neighbors=_MOST_NEIGHBOURS))
        votes = holdout.training_rows()[1][fitted.kneighbors(tests)[1]].cumsum(axis=1)
        errors.append(((2 * votes > counts) != holdout.test_targets[:, None]).mean(axis=0))
    return pd.Series(np.mean(errors, axis=0), pd.Index(counts, name="k"))
