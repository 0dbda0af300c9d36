"""The features that some training rows offer to the searches."""

from typing import NamedTuple

import numpy as np

from heartjax.auto.learners import Lesson
from heartjax.auto.scales import Scales, softened
from heartjax.fitness.problem import Problem
from heartjax.fitness.sample import Sample

MOST_FEATURES = 500


class Pool(NamedTuple):
    """The free features, screened if they are many, and the required ones.

    Searches number the free features of a pool from 0, and return bool `(features,)` choices.

    Attributes:
        lesson: The training rows.
        groups: Their groups, if the user gave any.
        owners: (columns,): each column's feature, or -1 if it is required.
        prices: (features,): what each adds to a subset's fitness by its cost.
        places: (features,): each one's place among the problem's free features.
    """

    lesson: Lesson
    groups: np.ndarray | None
    owners: np.ndarray
    prices: np.ndarray
    places: np.ndarray

    @classmethod
    def of(cls, problem: Problem, sample: Sample, rows: np.ndarray) -> "Pool":
        """Take `rows` of `sample`, which is the problem's own without its wild values."""
        rules = problem.constraints
        places = np.full(problem.n_features, -1)
        places[rules.free] = np.arange(len(rules.free))
        owners, required = problem.columns(places[rules.leaders]), problem.columns(rules.always)
        matrix = sample.matrix[rows]
        lesson = Lesson(Scales(matrix)(matrix), sample.targets[rows], sample.n_classes)
        kept = _screened(lesson, owners, len(rules.free))
        offered = np.isin(owners, kept)
        columns = offered | required
        return cls(
            lesson._replace(matrix=lesson.matrix[:, columns]),
            None if problem.rows.groups is None else problem.rows.groups[rows],
            np.where(offered, np.searchsorted(kept, owners), -1)[columns],
            problem.size_penalty * rules.costs[rules.free[kept]] / rules.costs.sum(),
            kept,
        )

    @property
    def n_features(self) -> int:
        return len(self.places)

    @property
    def varies(self) -> np.ndarray:
        """bool (features,): whether a feature has several values in these rows."""
        return self.by_feature(np.ptp(self.lesson.matrix, axis=0)) > 0

    def by_feature(self, values: np.ndarray) -> np.ndarray:
        """Add up `(columns,)` values for each feature."""
        return np.bincount(self.owners + 1, values, self.n_features + 1)[1:]

    def columns(self, features: np.ndarray) -> np.ndarray:
        """Mark the columns of the numbered features, and the required ones."""
        return np.isin(self.owners, [-1, *features])


def _screened(lesson: Lesson, owners: np.ndarray, n_features: int) -> np.ndarray:
    """Keep the features that tell most on their own, along a line or a U."""
    if n_features <= MOST_FEATURES:
        return np.arange(n_features)
    outputs, matrix = lesson.outputs - lesson.outputs.mean(axis=0), softened(lesson.matrix)
    merits = np.zeros(n_features + 1)
    for shape in (matrix, np.abs(matrix)):
        variances = shape.var(axis=0)
        explained = ((shape.T @ outputs) ** 2).sum(axis=1) / np.where(variances, variances, np.inf)
        np.maximum.at(merits, owners + 1, explained)
    return np.sort(np.argsort(-merits[1:], kind="stable")[:MOST_FEATURES])
