"""Try each family of model on each proposal, on the test rows of the inner folds."""

from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from heartjax import threads
from heartjax.auto.calibration import Calibration
from heartjax.auto.families import FAMILIES
from heartjax.auto.learners import Lesson
from heartjax.auto.proposals import Proposal
from heartjax.auto.scales import Scales
from heartjax.engine.pacing import is_past
from heartjax.fitness.fitting import OnLabels, unchecked
from heartjax.fitness.problem import Problem
from heartjax.fitness.replayed import Replayed
from heartjax.fitness.sample import Sample
from heartjax.hints import Fold, Progress

MOST_FOLDS = 10
_FEWEST_ROWS_FOR_THREADS = 400  # smaller fits spend their time in Python, and hold the GIL
_TREES = 32  # enough to compare sizes; the final model has more


class Trial(NamedTuple):
    """How a family did on a proposal. `score` is the metric of the calibrated predictions."""

    family: str
    proposal: Proposal
    calibration: Calibration
    score: float


def inner_folds(problem: Problem) -> list[Fold]:
    """The problem's folds. If they are many, as with leave-one-out, some are joined."""
    folds, rows = problem.sample.folds, len(problem.sample.targets)
    if len(folds) <= MOST_FOLDS:
        return list(folds)
    joined = []
    for members in np.array_split(np.arange(len(folds)), MOST_FOLDS):
        trains = np.zeros(rows, int)
        for number in members.tolist():
            trains[np.unique(folds[number][0])] += 1
        tests = np.concatenate(folds.tests[members[0] : members[-1] + 1])
        joined.append((np.flatnonzero(trains == len(members)), np.unique(tests)))
    return joined


def try_all(
    problem: Problem,
    sample: Sample,
    folds: list[Fold],
    proposals: list[Proposal],
    seed: int,
    deadline: float,
    progress: Progress,
) -> list[Trial]:
    """Smaller sizes come first. Past the deadline, no further size is begun."""
    pairs = [
        (name, proposal)
        for proposal in sorted(proposals, key=lambda each: each.step)
        for name, family in FAMILIES.items()
        if proposal.search in family.handicaps
    ]
    scores: dict[tuple[str, int, bytes], np.ndarray] = {}  # searches often agree on a subset
    trials: list[Trial] = []
    held_out = partial(_held_out, problem, sample, folds, seed)
    at_once = 1 if len(sample.targets) < _FEWEST_ROWS_FOR_THREADS else None
    for _, members in groupby(pairs, lambda pair: pair[1].step):
        if trials and is_past(deadline):
            break
        own = list(members)
        keys = [[(name, at, m.tobytes()) for at, m in enumerate(p.by_fold)] for name, p in own]
        new = list(dict.fromkeys(key for each in keys for key in each if key not in scores))
        found = threads.in_threads(held_out, new, at_once)
        scores.update(zip(new, found, strict=True))
        for (name, proposal), each in zip(own, keys, strict=True):
            pooled = np.concatenate([scores[key] for key in each])
            trials.append(Trial(name, proposal, *_judged(problem, folds, pooled)))
        progress(len(trials) / len(pairs))
    return trials


def _held_out(
    problem: Problem, sample: Sample, folds: list[Fold], seed: int, key: tuple[str, int, bytes]
) -> np.ndarray:
    family, number, mask = key
    train, test = folds[number]
    matrix = sample.matrix[:, problem.columns(np.frombuffer(mask, bool))]
    scales = Scales(matrix[train])
    lesson = Lesson(scales(matrix[train]), sample.targets[train], sample.n_classes)
    with unchecked():
        return FAMILIES[family].fit(lesson, _TREES, seed).scores(scales(matrix[test]))


def _judged(problem: Problem, folds: list[Fold], scores: np.ndarray) -> tuple[Calibration, float]:
    sample, metric = problem.sample, problem.task.metric
    truth = sample.targets[np.concatenate([test for _, test in folds])]
    calibration = Calibration.of(scores, truth)
    linear, labels = calibration.linear(scores), sample.labels
    classes = np.arange(sample.n_classes) if labels is None else labels
    answers = {"predict": classes[linear.argmax(axis=1)] if len(classes) else linear[:, 0]}
    if len(classes):
        answers["predict_proba"] = calibration.probabilities(scores)
    model = Replayed(answers, classes)
    judged = model if labels is None else OnLabels(model, labels)
    with unchecked():
        return calibration, metric.score(judged, scores, truth, sample.n_classes)
