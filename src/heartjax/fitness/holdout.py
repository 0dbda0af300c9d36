"""A problem on training rows, with test rows that its search never sees."""

import copy
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from heartjax import settings
from heartjax.errors import InputError, real_number, seed_number, whole_number
from heartjax.fingerprint.values import fingerprint
from heartjax.fitness.class_measures import MEASURES, score_and_measures
from heartjax.fitness.constraints import without_never
from heartjax.fitness.fitting import ModelInput, NoColumnsLeft, fit
from heartjax.fitness.memo import Memo
from heartjax.fitness.metrics import Metric
from heartjax.fitness.passthrough import GivenTable, for_subsets, frame_for, takes_frames
from heartjax.fitness.problem import Problem
from heartjax.fitness.task import LearningTask, define_task
from heartjax.hints import Estimator, Fold, Scorer, TableLike
from heartjax.prepare.copies import row_hashes, rows_key
from heartjax.prepare.groups import groups_of
from heartjax.prepare.preparation import as_frame, as_labels
from heartjax.prepare.splits import make_folds, sample_rows


class _Whole(NamedTuple):
    """The checked table and settings, from which splits are cut."""

    frame: pd.DataFrame
    given: pd.DataFrame  # as the model takes it
    labels: np.ndarray
    groups: np.ndarray | None
    hashes: np.ndarray  # of each row
    task: LearningTask
    options: dict[str, Any]

    def copied(self) -> "_Whole":
        """Return one that stays as it is when the user changes the table or a list."""
        rows = copy.deepcopy((self.frame, self.given, self.labels, self.groups))
        options = {
            n: v.copy() if isinstance(v, list | dict) else v for n, v in self.options.items()
        }
        return _Whole(*rows, self.hashes, self.task, options)


class Holdout:
    """Sets rows aside, and builds a `Problem` on the rest.

    Args:
        X: The table, (samples, features).
        y: The labels, (samples,).
        test_size: The share of rows to set aside, or a (train, test) pair of row positions.
        seed: Seeds the split and the problem.
        groups: Rows of one group, like copies of one record, stay on one side.
        resplit: In a sweep, repeat `r` gets `split(r)`, the same for every optimizer. The
            attributes and the other methods are those of split 0.
        **options: The other arguments of `Problem`.

    Attributes:
        problem: The problem to search.
        train: The positions of its rows.
        test: The positions of the rows set aside.
        test_key: A hash of what those rows hold.
        task: The problem's estimator and metric, with the classes of the whole table.
    """

    _splitting: tuple[_Whole, float | Fold, int] | None = None  # with the test share and the seed

    def __init__(
        self,
        X: TableLike,
        y: ArrayLike,
        test_size: float | Fold = settings.TEST_SIZE,
        *,
        seed: int = settings.SEED,
        groups: ArrayLike | None = None,
        resplit: bool = False,
        **options: Any,
    ):
        frame, groups = as_frame(X), groups_of(X, y, groups)
        labels = as_labels(y, len(frame))
        model = options.pop("model", settings.MODEL)
        metric = options.pop("metric", settings.ProblemSettings.metric)
        task = define_task(model, metric, labels, seed_number(seed))
        if not isinstance(test_size, tuple) and not 0 < real_number("test_size", test_size) < 1:
            raise InputError(f"test_size must be a share between 0 and 1, not {test_size!r}.")
        _check_resplit(resplit, test_size)
        given = frame_for(model, X) if takes_frames(model) else frame
        groups = None if groups is None else np.asarray(groups)
        options = {n: list(v) if isinstance(v, Iterator) else v for n, v in options.items()}
        whole = _Whole(frame, given, labels, groups, row_hashes(frame, labels), task, options)
        self._cut(whole, test_size, seed, metric)  # the training labels alone settle "auto"
        if resplit:
            self._splitting = whole.copied(), test_size, seed

    def _cut(
        self, whole: _Whole, test_size: float | Fold, seed: int, metric: str | Scorer | Metric
    ) -> None:
        frame, given, labels, groups, hashes, task, options = whole
        usable = without_never(frame, options.get("never"), options.get("together"))
        [(self.train, self.test)] = make_folds(
            [test_size] if isinstance(test_size, tuple) else test_size,
            usable,
            labels,
            groups,
            seed=seed,
            stratify=task.target.categorical,
            setting="test_size",
        )
        self.table_key, self.test_key = rows_key(hashes), rows_key(hashes[self.test])
        self.problem = Problem(
            given.iloc[self.train],
            labels[self.train],
            task.estimator,
            metric,
            seed=seed,
            groups=None if groups is None else groups[self.train],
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
        self._measured: dict[bytes, tuple[float, ...]] = {}

    @property
    def resplit(self) -> bool:
        return self._splitting is not None

    def split(self, repeat: int) -> "Holdout":
        """Return a repeat's split, with its own preparation and folds, as a plain `Holdout`.

        It follows from the seed and `repeat` alone. All splits have the metric of split 0.
        """
        if self._splitting is None:
            raise InputError("This Holdout has one split only. Make it with resplit=True.")
        whole, test_size, seed = self._splitting
        whole = whole._replace(options={"own_stream": True} | whole.options)
        if whole_number("repeat", repeat, minimum=0):
            seed = int(np.random.SeedSequence([seed, repeat]).generate_state(1)[0])
        split = object.__new__(Holdout)
        try:
            split._cut(whole, test_size, seed, self.task.metric)
        except InputError as error:
            raise InputError(f"In split {repeat} of {self.problem.name}: {error}") from error
        return split

    @cached_property
    def digest(self) -> str:
        """A hash of all that decides a subset's fitness and its score."""
        rows = (*self.training_rows(), self.test_matrix, self.test_targets)
        digest = joblib.hash((self.problem.digest, rows), hash_name="sha1")
        if self.problem.given is not None and self._given_test is not None:
            frames = self.problem.given.described(), self._given_test.described()
            digest = fingerprint((digest, *frames))
        if self._splitting is not None:
            digest = fingerprint((digest, self.table_key, *self._splitting[1:]))
        return digest

    def score(self, masks: ArrayLike) -> np.ndarray:
        """Fit the final model on the training rows, and score it on the test rows."""
        return self._scores(self.problem.as_masks(masks)).reshape(np.shape(masks)[:-1])

    def measure(self, masks: ArrayLike) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Return `score`, and the accuracy, f1, sensitivity, specificity and auc of the same fits.

        Of two classes, the positive one is that of the metric if it has one, as f1 does, and
        otherwise the one whose name suggests the disease. More classes give means over each against
        the rest. What is undefined is NaN, and regression has only the score.
        """
        if not self.task.target.categorical:
            return self.score(masks), {}
        rows = [self._measure(mask) for mask in self.problem.as_masks(masks)]
        scores, *others = np.transpose(rows).reshape(1 + len(MEASURES), *np.shape(masks)[:-1])
        return scores, dict(zip(MEASURES, others, strict=True))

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
        if not (fitted := self._fit_if_any(mask)):
            return np.nan
        return self.task.metric.score(*fitted, self.test_targets, len(self.task.classes))

    def _measure(self, mask: np.ndarray) -> tuple[float, ...]:
        if (key := np.packbits(mask).tobytes()) not in self._measured:
            if not (fitted := self._fit_if_any(mask)):
                return (np.nan,) * (1 + len(MEASURES))
            self._measured[key] = score_and_measures(self.task, *fitted, self.test_targets)
        return self._measured[key]

    def _fit_if_any(self, mask: np.ndarray) -> tuple[Any, Any] | None:
        try:
            return self.fit(mask) if mask.any() else None
        except NoColumnsLeft:
            return None


def _check_resplit(resplit: object, test_size: float | Fold) -> None:
    if resplit not in (True, False):
        raise InputError(f"resplit must be true or false, not {resplit!r}.")
    if resplit and isinstance(test_size, tuple):
        raise InputError(
            "resplit draws its own splits, so it cannot use a (train, test) pair. Give test_size "
            "as a share, or leave resplit out."
        )
