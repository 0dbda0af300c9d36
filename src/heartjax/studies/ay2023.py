"""Ay, Ekinci and Garip (2023): CS, FPA, WOA and HHO as feature selectors on two heart datasets."""

import itertools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.neighbors import KNeighborsClassifier

from heartjax import devices
from heartjax.data.dataset import Dataset
from heartjax.data.datasets import paper_features
from heartjax.data.loading import load
from heartjax.data.splits import Fold
from heartjax.engine.exhaustive import exhaustive
from heartjax.engine.plan import Plan
from heartjax.engine.search import search_many
from heartjax.engine.sweep import Sweep, sweep
from heartjax.evaluation.classifiers import classifier_scores, paper_classifiers
from heartjax.evaluation.cross_check import CrossCheck, cross_check
from heartjax.fitness.holdout import Holdout
from heartjax.fitness.problem import Problem
from heartjax.fitness.table import Progress
from heartjax.studies import ay2023_paper as paper
from heartjax.studies.ay2023_report import OPTIMUM, PAPER, UNTOUCHED, Findings, report
from heartjax.studies.study import Sources, Study, repeated_splits

TITLE = "Ay, Ekinci and Garip (2023), reproduced"
WITHOUT_TIME = "heart_failure without time"
_MOST_NEIGHBOURS = 20


class _Case(NamedTuple):
    """One dataset: a problem that scores on the first split's test rows, and honest holdouts."""

    leaky: Problem
    holdouts: list[Holdout]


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
        progress=lambda share: progress(0.5 * share),
    )
    # As many searches at once as the grid had repeats, so that its programs serve again.
    per_split = math.ceil(repeats / splits)
    plans = [
        Plan.of(optimizer, population, iterations, per_split, seed)
        for optimizer, population in itertools.product(paper.OPTIMIZERS, dict.fromkeys(populations))
    ]
    rows: list[pd.DataFrame] = []
    check = CrossCheck()
    for number, (name, case) in enumerate(cases.items(), start=1):
        own = grid.only(dataset=name) if name in searched else Sweep([])
        scores, checked = _score_case(case, own, plans if name in searched else [], seed)
        rows, check = [*rows, scores.assign(dataset=name)], check + checked
        progress(0.5 + 0.5 * number / len(cases))

    problems = [p for c in cases.values() for p in (c.leaky, *(h.problem for h in c.holdouts))]
    facts = {
        "submitted": sum(int(result.evaluations.sum()) for result in grid.results),
        "grid_fits": sum(case.leaky.constraints.count() for case in searched.values()),
        "distinct_fits": sum(problem.constraints.count() for problem in problems),
        "splits": splits,
    }
    elbow = pd.DataFrame({name: _elbow(case.holdouts) for name, case in searched.items()})
    findings = Findings(grid, pd.concat(rows, ignore_index=True), elbow, test_size, facts)
    page, tables = report(TITLE, findings, sources.missing)
    return Study(page, tables, facts, check)


def _case(name: str, data: Dataset, splits: list[Fold], test_size: float, seed: int) -> _Case:
    one_hot = paper.ONE_HOT if name == "cleveland" else None
    options: dict[str, Any] = {"metric": "accuracy", "one_hot": one_hot, "seed": seed, "name": name}
    holdouts = [Holdout(data.X, data.y, split, cv=test_size, **options) for split in splits]
    return _Case(Problem(data.X, data.y, cv=splits[:1], **options), holdouts)


def _score_case(
    case: _Case, grid: Sweep, plans: list[Plan], seed: int
) -> tuple[pd.DataFrame, CrossCheck]:
    """Score the classifiers on each search's best subset, on the optimum and on all features."""
    problems = [holdout.problem for holdout in case.holdouts]
    honest = list(devices.in_threads(lambda plan: search_many(problems, plan, True), plans))
    train, test = case.leaky.sample.folds[0]
    leaky = (case.leaky.matrix[train], case.leaky.targets[train])
    leaky += (case.leaky.matrix[test], case.leaky.targets[test])  # type: ignore[assignment]
    jobs = [(PAPER, 0, case.leaky, grid.results, leaky)]
    for split, holdout in enumerate(case.holdouts):
        parts = (holdout.problem.matrix, holdout.train_targets)
        parts += (holdout.test_matrix, holdout.test_targets)  # type: ignore[assignment]
        jobs.append((UNTOUCHED, split, holdout.problem, [each[split] for each in honest], parts))

    rows, check = [], CrossCheck()
    for protocol, split, problem, results, parts in jobs:
        exact = exhaustive(problem)
        subsets = {(paper.ALL_FEATURES, 0): np.ones_like(exact.mask), (OPTIMUM, 0): exact.mask}
        subsets |= {(each.optimizer, each.population): each.best_mask for each in results}
        masks, places = np.unique(list(subsets.values()), axis=0, return_inverse=True)
        scores = [_classify(problem.columns(mask), *parts, seed=seed) for mask in masks]
        fitness = problem.fitness(masks)
        check += cross_check(problem, masks)
        for (optimizer, population), at in zip(subsets, places.ravel(), strict=True):
            row = {"protocol": protocol, "split": split, "optimizer": optimizer}
            row |= {"population": population, "n_selected": masks[at].sum(), "fitness": fitness[at]}
            row["selected"] = "; ".join(problem.names(masks[at]))
            rows += [row | each for each in scores[at]]
    return pd.DataFrame(rows), check


def _classify(columns: np.ndarray, *parts: np.ndarray, seed: int) -> list[dict[str, Any]]:
    train, train_labels, test, test_labels = parts
    rows = []
    for name, model in paper_classifiers(seed).items():
        fitted = clone(model).fit(train[:, columns], train_labels)
        scores = classifier_scores(fitted, test[:, columns], test_labels, 2, macro=True)
        rows.append({"classifier": name, "f1": scores["f1"], "auc": scores["auc"]})
    return rows


def _elbow(holdouts: list[Holdout]) -> pd.Series:
    """KNN's error on all features for each k, averaged over the splits."""
    counts, errors = np.arange(1, _MOST_NEIGHBOURS + 1), []
    for holdout in holdouts:
        every = np.ones(holdout.problem.n_features, bool)
        fitted, tests = holdout.fit(every, KNeighborsClassifier(_MOST_NEIGHBOURS))
        votes = holdout.train_targets[fitted.kneighbors(tests)[1]].cumsum(axis=1)
        errors.append(((2 * votes > counts) != holdout.test_targets[:, None]).mean(axis=0))
    return pd.Series(np.mean(errors, axis=0), pd.Index(counts, name="k"))
