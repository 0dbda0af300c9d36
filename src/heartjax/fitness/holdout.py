"""A problem on training rows, with test rows that its search never sees."""

from functools import cached_property
from typing import Any

import joblib
import numpy as np
from numpy.typing import ArrayLike

from heartjax import settings
from heartjax.errors import InputError, real_number, seed_number
from heartjax.fingerprint.values import fingerprint
from heartjax.fitness.constraints import without_never
from heartjax.fitness.fitting import ModelInput, NoColumnsLeft, fit
from heartjax.fitness.memo import Memo
from heartjax.fitness.passthrough import GivenTable, for_subsets, frame_for, takes_frames
from heartjax.fitness.problem import Problem
from heartjax.fitness.task import define_task
from heartjax.hints import Estimator, Fold, TableLike
from heartjax.prepare.copies import table_key
from heartjax.prepare.groups import groups_of
from heartjax.prepare.preparation import as_frame, as_labels
from heartjax.prepare.splits import make_folds, sample_rows


class Holdout:
    """Sets rows aside, and builds a `Problem` on the rest.

    Args:
        X: The table, (samples, features).
        y: The labels, (samples,).
        test_size: The share of rows to set aside, or a (train, test) pair of row positions.
        seed: Seeds the split and the problem.
        groups: Rows of one group, like copies of one record, stay on one side.
        **options: The other arguments of `Problem`.

    Attributes:
        problem: The problem to search.
        train: The positions of its rows.
        test: The positions of the rows set aside.
        task: The problem's estimator and metric, with the classes of the whole table.
    """

    def __init__(
        self,
        X: TableLike,
        y: ArrayLike,
        test_size: float | Fold = settings.TEST_SIZE,
        *,
        seed: int = settings.SEED,
        groups: ArrayLike | None = None,
        **options: Any,
    ):
        frame, groups = as_frame(X), groups_of(X, y, groups)
        labels = as_labels(y, len(frame))
        self.table_key = table_key(frame, labels)
        model = options.pop("model", settings.MODEL)
        metric = options.pop("metric", settings.ProblemSettings.metric)
        task = define_task(model, metric, labels, seed_number(seed))
        if not isinstance(test_size, tuple) and not 0 < real_number("test_size", test_size) < 1:
            raise InputError(f"test_size must be a share between 0 and 1, not {test_size!r}.")
        cv = [test_size] if isinstance(test_size, tuple) else test_size
        usable = without_never(frame, options.get("never"), options.get("together"))
        [(self.train, self.test)] = make_folds(
            cv,
            usable,
            labels,
            groups,
            seed=seed,
            stratify=task.target.categorical,
            setting="test_size",
        )
        given = frame_for(model, X) if takes_frames(model) else frame
        self.problem = Problem(
            given.iloc[self.train],
            labels[self.train],
            task.estimator,
            metric,  # the training labels alone settle "auto"
            seed=seed,
            groups=None if groups is None else np.asarray(groups)[self.train],
            **options,
        )
        self.task = self.problem.task._replace(target=task.target)
        self.test_matrix = self.problem.preparation.transform(frame.iloc[self.test])
        self._given_test: GivenTable | None = None
        if self.problem.given is not None:
            self._given_test = GivenTable.of(given.iloc[self.test], self.problem.preparation)
        self.train_targets = self.task.target.encode(labels[self.train])
        self.test_targets = self.task.target.encode(labels[self.test])
        self._scores = Memo(self._score_each)

    @cached_property
    def digest(self) -> str:
        """A hash of all that decides a subset's fitness and its score."""
        rows = (*self.training_rows(), self.test_matrix, self.test_targets)
        digest = joblib.hash((self.problem.digest, rows), hash_name="sha1")
        if self.problem.given is None or self._given_test is None:
            return digest
        return fingerprint((digest, self.problem.given.described(), self._given_test.described()))

    def score(self, masks: ArrayLike) -> np.ndarray:
        """Fit the final model on the training rows, and score it on the test rows."""
        return self._scores(self.problem.as_masks(masks)).reshape(np.shape(masks)[:-1])

    def training_rows(
        self, columns: np.ndarray | None = None, most: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the matrix and the targets, in the order in which models get them."""
        order, matrix = self._training_order(most), self.problem.matrix
        return (matrix if columns is None else matrix[:, columns])[order], self.train_targets[order]

    def fit(
        self, mask: np.ndarray, estimator: Estimator | None = None, most_rows: int | None = None
    ) -> tuple[Any, ModelInput]:
        """Fit on one subset of the training rows; return the model and its test rows.

        Those are a frame for a model that prepares its own columns, and otherwise a matrix.
        """
        columns, labels = self.problem.columns(mask), self.task.named_labels
        model = self.task.estimator if estimator is None else estimator
        given, tests = self.problem.given, self._given_test
        if given is None or tests is None or not takes_frames(model):
            fitted = fit(model, *self.training_rows(columns, most_rows), labels)
            return fitted, self.test_matrix[:, columns]
        model = for_subsets(model, given.frame, self.train_targets)
        order = self._training_order(most_rows)
        fitted = fit(model, given.rows(order).columns(columns), self.train_targets[order], labels)
        return fitted, tests.columns(columns)

    def _training_order(self, most: int | None) -> np.ndarray:
        order, stratify = self.problem.rows.order, self.task.target.categorical
        if most is None:
            return order
        return order[sample_rows(self.train_targets[order], most, seed=0, stratify=stratify)]

    def _score_each(self, masks: np.ndarray) -> np.ndarray:
        return np.array([self._score(mask) for mask in masks])

    def _score(self, mask: np.ndarray) -> float:
        if not mask.any():
            return np.nan
        try:
            fitted, tests = self.fit(mask)
        except NoColumnsLeft:
            return np.nan
        return self.task.metric.score(fitted, tests, self.test_targets, len(self.task.classes))
