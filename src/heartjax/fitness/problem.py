"""A table, a model and a metric, as a function from feature masks to fitness."""

import threading
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import joblib
import numpy as np
import pandas as pd

from heartjax.data.preparation import Preparation, as_frame, as_labels
from heartjax.data.splits import make_folds, sample_rows
from heartjax.errors import InputError, real_number, seed_number
from heartjax.fitness.constraints import Constraints
from heartjax.fitness.device_scorer import DeviceScorer
from heartjax.fitness.host_scorer import HostScorer
from heartjax.fitness.kernel import Sample
from heartjax.fitness.memo import Memo
from heartjax.fitness.models import build_kernel, define_task
from heartjax.hints import Fold

MOST_ROWS_LEFT_OUT_SINGLY = 10_000
_ATTACHED = ("scorer", "remembered_fitness", "table_lock", "joined")


class Problem:
    """Scores feature subsets by cross-validation.

    `fitness = (1 - size_penalty) * loss + size_penalty * selected / total`, and lower wins. The
    rows are prepared once and all folds share that, so keep the rows behind a reported score out.

    Args:
        X: A pandas or Polars frame or an array, (samples, features).
        y: The labels, (samples,).
        model: "knn", "logistic", "naive_bayes", "knn_regressor", "ridge" or an estimator.
        metric: "auto", a scikit-learn scorer's name, or a scorer.
        cv: A number of folds, a test share, "loo", a splitter or a list of (train, test) pairs.
        size_penalty: The weight of a subset's size, from 0 to 1.
        seed: Seeds the folds, the sampling of rows, and a model with no seed of its own.
        groups: Rows of one group stay on one side of each fold.
        scale: "minmax", "standard" or None.
        one_hot: Columns whose indicators are each a feature.
        max_features: The most features that a subset may hold.
        always: Features that every subset holds.
        never: Features that no subset holds.
        costs: Replaces the count in the penalty: a cost per name (others cost 1), or one each.
        max_rows: Use a stratified sample of this many rows, if there are more.
        name: Names the problem in results.

    Attributes:
        feature_names: The name of each feature.
        estimator: The scikit-learn estimator that `model` stands for.
        metric: The name of the metric used.
        notes: Sentences for the user, such as that rows were sampled.
        fits: How many subsets have been fitted so far.
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        model: Any = "knn",
        metric: Any = "auto",
        cv: Any = 5,
        size_penalty: float = 0.01,
        seed: int = 0,
        *,
        groups: Any = None,
        scale: str | None = "minmax",
        one_hot: Sequence[str] | None = None,
        max_features: int | None = None,
        always: Any = None,
        never: Any = None,
        costs: Any = None,
        max_rows: int | None = None,
        name: str = "table",
    ):
        frame = as_frame(X)
        labels = as_labels(y, len(frame))
        self.name, self.notes, self.fits = name, list[str](), 0
        self.size_penalty = real_number("size_penalty", size_penalty, 0, 1)
        self.task = define_task(model, metric, labels, seed_number(seed))
        self.estimator, self.metric = self.task.estimator, self.task.metric.name
        self.preparation = Preparation(scale, one_hot)
        self.matrix = self.preparation.fit_transform(frame)
        self.targets = self.task.encode(labels)
        self.feature_names = self.preparation.feature_names_
        sources = frame.columns[self.preparation.feature_sources_].tolist()
        self.constraints = Constraints.of(
            self.feature_names, sources, max_features, always, never, costs
        )
        self.sample = self._split(frame, cv, groups, max_rows, seed)
        self.table: np.ndarray | None = None  # see `heartjax.fitness.table`
        self._attach()
        if not self.on_kernel:
            metric = self.task.metric
            cause = repr(self.estimator) if metric.batched else f"the metric {metric.name}"
            self.notes.append(
                f"Slow path: no JAX kernel computes {' '.join(cause.split())} here, so "
                "scikit-learn fits each subset."
            )

    @property
    def n_features(self) -> int:
        return len(self.feature_names)

    @property
    def on_kernel(self) -> bool:
        """Whether a JAX kernel scores the subsets, and not scikit-learn."""
        return isinstance(self.scorer, DeviceScorer)

    @cached_property
    def digest(self) -> str:
        """A hash of all that decides a subset's fitness."""
        settings = {name: _stable(value) for name, value in self.estimator.get_params().items()}
        model = (type(self.estimator).__name__, settings, self.metric, self.size_penalty)
        scorer = self.task.metric.reference if self.task.metric.needs == "estimator" else None
        layout = (self.feature_names, self.preparation.column_features_, vars(self.constraints))
        return joblib.hash((tuple(self.sample), model, _stable(scorer), layout), hash_name="sha1")

    def fitness(self, masks: Any) -> np.ndarray:
        """Score bool masks `(..., features)`. An empty or forbidden subset scores infinity.

        This runs on the host and compiles its own programs, so do not call it inside `jax.jit`.
        """
        flat = self.as_masks(masks)
        fitness = self.fitness_of(self._scores(flat), self.constraints.cost(flat))
        fitness[~self.constraints.allows(flat)] = np.inf
        return fitness.reshape(np.shape(masks)[:-1])

    def score(self, masks: Any) -> np.ndarray:
        """Return the cross-validated metric. For a searched subset it is optimistic."""
        flat = self.as_masks(masks)
        scores = np.where(flat.any(axis=1), self._scores(flat), np.nan)
        if self.on_kernel and not self.task.metric.perfect and not self.sample.n_classes:
            scores *= self.task.metric.constant_loss(self.targets[self.rows]) / self._unit_loss
        return scores.reshape(np.shape(masks)[:-1])

    def fitness_of(self, scores: np.ndarray, costs: np.ndarray) -> np.ndarray:
        """Combine the scorer's scores with subsets' costs. NaN becomes infinity."""
        loss = (self.task.metric.perfect - scores.astype(np.float64)) / self._unit_loss
        share = costs / self.constraints.costs.sum()
        fitness = ((1 - self.size_penalty) * loss + self.size_penalty * share).astype(np.float32)
        fitness[np.isnan(fitness)] = np.inf
        return fitness

    def names(self, mask: Any) -> list[str]:
        """Name the features of one mask."""
        return [self.feature_names[at] for at in np.flatnonzero(self.as_masks(mask)[0])]

    def columns(self, masks: np.ndarray) -> np.ndarray:
        """Turn feature masks into masks over the prepared matrix's columns."""
        owners = self.preparation.column_features_
        return masks if len(owners) == self.n_features else masks.take(owners, axis=-1)

    def as_masks(self, masks: Any) -> np.ndarray:
        """Check masks, and return them as bool `(subsets, features)`."""
        if isinstance(masks, pd.Series | pd.DataFrame):
            by_name = set(masks.keys()) == set(self.feature_names)
            masks = masks[self.feature_names] if by_name else masks
        masks = np.asarray(masks)
        if masks.shape[-1:] != (self.n_features,):
            raise InputError(
                f"masks has shape {masks.shape}, but the problem has {self.n_features} features. "
                "Give one True or False per feature, on the last axis."
            )
        if masks.dtype != bool and not ((masks == 0) | (masks == 1)).all():
            raise InputError("masks must hold only True and False, or 0 and 1.")
        return masks.astype(bool, copy=False).reshape(-1, self.n_features)

    def __repr__(self) -> str:
        shape = f"{len(self.sample.matrix):,} rows, {self.n_features:,} features"
        return (
            f"Problem({shape}, {self.estimator!r}, {self.metric}, {len(self.sample.folds)} folds)"
        )

    def __getstate__(self) -> dict[str, Any]:
        state = {name: each for name, each in vars(self).items() if name not in _ATTACHED}
        return state | {"sample": self.sample._replace(targets=self.targets[self.rows])}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._attach()

    def _attach(self) -> None:
        """Make what belongs to this process and its devices."""
        self.scorer = self._choose_scorer()
        self.remembered_fitness = Memo(self.fitness)
        self.table_lock = threading.Lock()
        self.joined: tuple[list[np.ndarray], Any] = ([], None)

    def _scores(self, masks: np.ndarray) -> np.ndarray:
        self.fits += len(masks)
        return self.scorer.scores(self.columns(masks))

    @cached_property
    def _unit_loss(self) -> float:
        return 1.0 if self.sample.n_classes else self.task.metric.constant_loss(self.sample.targets)

    def _split(self, frame: Any, cv: Any, groups: Any, max_rows: int | None, seed: int) -> Sample:
        n_classes = len(self.task.classes)
        options: dict[str, Any] = {"seed": seed, "stratify": n_classes > 0}
        self.rows: Any = slice(None)
        fixed_folds = not isinstance(cv, str | int | float | np.number) and not hasattr(cv, "split")
        if max_rows is not None and not fixed_folds:
            rows = sample_rows(self.targets, max_rows, groups, **options)
            if len(rows) < len(frame):
                self.notes.append(
                    f"The search used a sample of {len(rows):,} of {len(frame):,} rows. "
                    "Raise max_rows to use more."
                )
                self.rows, frame = rows, frame.iloc[rows]
                groups = None if groups is None else np.asarray(groups)[rows]
        singly = (isinstance(cv, str) and cv == "loo") or type(cv).__name__ == "LeaveOneOut"
        if singly and len(frame) > MOST_ROWS_LEFT_OUT_SINGLY:
            raise InputError(
                f"Leave-one-out is limited to {MOST_ROWS_LEFT_OUT_SINGLY:,} rows, and there are "
                f"{len(frame):,}. Use cv=5, or set max_rows."
            )
        targets = self.targets[self.rows]
        folds = make_folds(cv, frame, targets, groups, **options)
        _check_folds(folds, targets, n_classes)
        return Sample(self.matrix[self.rows], targets, n_classes, folds, self.task.named_labels)

    def _choose_scorer(self) -> DeviceScorer | HostScorer:
        metric, sample = self.task.metric, self.sample
        if not sample.n_classes:
            # Both regression kernels follow a change of units, and float32 needs one.
            targets = sample.targets - sample.targets.mean()
            sample = sample._replace(targets=targets / targets.std())
        kernel = build_kernel(self.estimator, sample)
        if kernel and metric.batched:
            self.sample = sample
            return DeviceScorer(kernel, metric, sample)
        return HostScorer(self.estimator, metric, self.sample)


def as_problem(problem: Any) -> Problem:
    """Return `problem`, or raise if it is something else."""
    if not isinstance(problem, Problem):
        hint = "Pass its .problem." if hasattr(problem, "problem") else "Build one from X and y."
        raise InputError(f"Expected a heartjax.Problem, not {type(problem).__name__}. {hint}")
    return problem


def _check_folds(folds: list[Fold], targets: np.ndarray, n_classes: int) -> None:
    if n_classes and any(np.ptp(targets[train]) == 0 for train, _ in folds):
        raise InputError(
            "A fold's training rows hold one class only. Give more rows of the rare class, "
            "or change cv or groups."
        )


def _stable(value: Any) -> Any:
    """Describe a setting without the memory addresses that differ between runs."""
    code = getattr(value, "__code__", None)
    return repr(value) if code is None else (value.__qualname__, code.co_code, code.co_names)
