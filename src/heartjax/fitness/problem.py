"""A table, a model and a metric, as a function from feature masks to fitness."""

import zlib
from collections.abc import Sequence
from dataclasses import FrozenInstanceError, replace
from functools import cached_property
from typing import NoReturn

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone

from heartjax import settings
from heartjax.errors import InputError, real_number, seed_number, whole_number
from heartjax.fitness.constraints import Constraints, without_never
from heartjax.fitness.device_scorer import DeviceScorer
from heartjax.fitness.digest import problem_digest
from heartjax.fitness.evaluator import Evaluator
from heartjax.fitness.formula import UsersFormula
from heartjax.fitness.host_scorer import HostScorer
from heartjax.fitness.jax_fitness import JaxFitness, check_width
from heartjax.fitness.metrics import Metric
from heartjax.fitness.models.registry import model_of
from heartjax.fitness.naming import FeatureNames
from heartjax.fitness.passthrough import GivenTable, for_subsets, frame_for, takes_frames
from heartjax.fitness.sample import Sample, choose_rows
from heartjax.fitness.task import define_task
from heartjax.fitness.weights import Weights
from heartjax.hints import (
    Costs,
    CrossValidation,
    Estimator,
    Features,
    FeatureSets,
    Fold,
    Formula,
    Scorer,
    TableLike,
)
from heartjax.layout import Layout, current_layout
from heartjax.prepare.copies import table_key
from heartjax.prepare.groups import groups_of
from heartjax.prepare.preparation import Preparation, as_frame, as_labels
from heartjax.settings import ProblemSettings


class Problem:
    """Scores feature subsets by cross-validation. It cannot be changed once it is made.

    `fitness = (1 - size_penalty) * loss + size_penalty * selected / total`, and lower wins. The
    rows are prepared once and all folds share that, so keep the rows behind a reported score out.

    Args:
        X: A pandas or Polars frame, or a dense or sparse array, (samples, features).
        y: The labels, (samples,).
        model: "knn", "logistic", "naive_bayes", "svm", "knn_regressor", "ridge" or an estimator.
            One that holds a `ColumnTransformer` gets a subset's columns as they were, unprepared.
        metric: "auto", a scikit-learn scorer's name, or a scorer.
        cv: A number of folds, a test share, "loo", a splitter or a list of (train, test) pairs.
        size_penalty: The weight of a subset's size, from 0 to 1.
        seed: Seeds the folds, the sampling of rows, and a model with no seed of its own.
        groups: Rows of one group stay on one side of each fold. By default, those from `load`.
        scale: "minmax", "standard" or None.
        one_hot: Columns whose indicators are each a feature.
        max_features: The most features that a subset may hold.
        always: Features that every subset holds.
        never: Features that no subset holds.
        costs: Replaces the count in the penalty: a cost per name (others cost 1), or one each.
        together: Lists of features that are in or out as one. Each counts as one feature, and
            costs the sum of what `costs` names for its members.
        formula: Replaces the sum above: `formula(loss, share)` in `jax.numpy`, where `share` is
            `selected / total`.
        max_rows: Use a stratified sample of this many rows, if there are more.
        name: Names the problem in results.
        batch: How many subsets will be scored at a time, if they are few. KNN on a CPU then pads
            them less.
        own_stream: Whether searches draw numbers of this table's own. With the same ones, an
            optimizer's luck would repeat on similar tables, and a test would count it as skill.

    Attributes:
        feature_names: The name of each feature.
        estimator: The scikit-learn estimator that `model` stands for, with our rule for ties.
        metric: The name of the metric used.
        notes: Sentences for the user, such as that rows were sampled.
        given: The rows as they were, if the model prepares its own columns; otherwise None.
        fits: How many subsets have been fitted so far.
    """

    def __init__(
        self,
        X: TableLike,
        y: ArrayLike,
        model: str | Estimator = settings.MODEL,
        metric: str | Scorer | Metric = ProblemSettings.metric,
        cv: CrossValidation = ProblemSettings.cv,
        size_penalty: float = ProblemSettings.size_penalty,
        seed: int = settings.SEED,
        *,
        groups: ArrayLike | None = None,
        scale: str | None = ProblemSettings.scale,
        one_hot: Sequence[str] | None = None,
        max_features: int | None = ProblemSettings.max_features,
        always: Features | None = ProblemSettings.always,
        never: Features | None = ProblemSettings.never,
        costs: Costs | None = ProblemSettings.costs,
        together: FeatureSets | None = ProblemSettings.together,
        formula: Formula | None = ProblemSettings.formula,
        max_rows: int | None = ProblemSettings.max_rows,
        name: str = "table",
        batch: int | None = None,
        own_stream: bool = False,
    ):
        frame, groups = as_frame(X), groups_of(X, y, groups)
        labels = as_labels(y, len(frame))
        self.table_key = table_key(frame, labels)
        self.name, self._batch = name, batch and whole_number("batch", batch)
        self.size_penalty = real_number("size_penalty", size_penalty, 0, 1)
        self.formula = None if formula is None else UsersFormula.of(formula, size_penalty)
        self.task = define_task(model, metric, labels, seed_number(seed))
        self.metric, target = self.task.metric.name, self.task.target
        self.preparation = Preparation(scale, one_hot).set_output(transform="default")
        self.matrix = self.preparation.fit_transform(frame)
        self.targets = np.array(target.encode(labels))
        self.given: GivenTable | None = None
        if takes_frames(model):
            self.given = GivenTable.of(frame_for(model, X), self.preparation)
            rewritten = for_subsets(self.task.estimator, self.given.frame, self.targets)
            self.task = self.task._replace(estimator=rewritten)
        sources = frame.columns[self.preparation.feature_sources_].tolist()
        self.constraints = Constraints.of(
            FeatureNames(self.feature_names, sources), max_features, always, never, costs, together
        )
        usable = without_never(frame, never, together)
        self.rows = choose_rows(usable, self.targets, target, cv, groups, max_rows, seed)
        self.notes = self.rows.notes.copy()
        self.stream = self._stream() if own_stream else 0
        self._attach()
        if not self.on_kernel:
            self.notes.append(f"Slow path: {self._slow_cause()}, so scikit-learn fits each subset.")

    @property
    def estimator(self) -> Estimator:
        return clone(self.task.estimator)

    @property
    def feature_names(self) -> list[str]:
        return self.preparation.feature_names_.copy()

    @property
    def n_features(self) -> int:
        return len(self.preparation.feature_names_)

    @property
    def folds(self) -> list[Fold]:
        """The (train, test) positions in the table, in the order in which models get the rows."""
        searched = self.rows.searched
        return [(searched[train], searched[test]) for train, test in self.rows.folds]

    @property
    def fits(self) -> int:
        return self.evaluator.fits

    @property
    def on_kernel(self) -> bool:
        """Whether a JAX kernel scores the subsets, and not scikit-learn."""
        return self.evaluator.jax_fitness is not None

    @property
    def jax_fitness(self) -> JaxFitness:
        """`fitness` as a pytree and a pure function, for use inside `jax.jit`, `vmap` or `scan`."""
        if self.evaluator.jax_fitness is None:
            raise InputError(
                f"There is no jax_fitness: {self._slow_cause()}. Call fitness outside jax.jit, or "
                "choose a model and a metric that run on JAX."
            )
        return self.evaluator.jax_fitness

    @cached_property
    def digest(self) -> str:
        """A hash of all that decides a subset's fitness. Saved results are found by it."""
        rules = self.constraints.described()
        features = (self.feature_names, self.preparation.column_features_, rules)
        weight = self.size_penalty if self.formula is None else self.formula.code
        stream = (self.stream,) if self.stream else ()
        return problem_digest(self.task, self.sample, weight, (*features, *stream))

    def fitness(self, masks: ArrayLike) -> np.ndarray:
        """Score bool masks `(..., features)`. An empty or forbidden subset scores infinity.

        This takes and returns the host's arrays. Inside `jax.jit`, use `jax_fitness`.
        """
        fitness = self.evaluator.fitness(self.as_masks(masks), snug=True)
        return fitness.reshape(np.shape(masks)[:-1])

    def score(self, masks: ArrayLike) -> np.ndarray:
        """Return the cross-validated metric. For a searched subset it is optimistic."""
        flat = self.as_masks(masks)
        scores = np.where(flat.any(axis=1), self.evaluator.scores(flat), np.nan)
        own = self.targets[self.rows.searched]
        # A kernel's errors are in the units of `Target.for_kernel`.
        scores *= self._unit_loss(own) / self._unit_loss(self.sample.targets)
        return scores.reshape(np.shape(masks)[:-1])

    def names(self, mask: ArrayLike) -> list[str]:
        """Name the features of one mask."""
        return [
            self.preparation.feature_names_[at] for at in np.flatnonzero(self.as_masks(mask)[0])
        ]

    def columns(self, masks: np.ndarray) -> np.ndarray:
        """Turn feature masks into masks over the prepared matrix's columns."""
        return self.evaluator.columns(masks)

    def as_masks(self, masks: ArrayLike) -> np.ndarray:
        """Check masks, and return them as bool `(subsets, features)`."""
        if isinstance(masks, pd.Series | pd.DataFrame):
            by_name = set(masks.keys()) == set(self.feature_names)
            masks = masks[self.feature_names] if by_name else masks
        masks = np.asarray(masks)
        check_width(masks.shape, self.n_features)
        if masks.dtype != bool and not ((masks == 0) | (masks == 1)).all():
            raise InputError("masks must hold only True and False, or 0 and 1.")
        return masks.astype(bool, copy=False).reshape(-1, self.n_features)

    def __repr__(self) -> str:
        shape = f"{len(self.sample.matrix):,} rows, {self.n_features:,} features"
        folds = f"{len(self.rows.folds)} fold" + "s" * (len(self.rows.folds) > 1)
        return f"Problem({shape}, {self.task.estimator!r}, {self.metric}, {folds})"

    def __setattr__(self, name: str, value: object) -> None:
        if "evaluator" in vars(self):
            self.__delattr__(name)
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> NoReturn:
        raise FrozenInstanceError(
            f"A Problem cannot be changed. For another {name}, make a new one."
        )

    def __getstate__(self) -> dict[str, object]:
        return {n: each for n, each in vars(self).items() if n not in ("sample", "evaluator")}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        self._attach()

    def _attach(self) -> None:
        """Make what belongs to this process and its devices. Setting `evaluator` freezes all."""
        task, layout = self.task, replace(current_layout(), batch=self._batch)
        rows = (self.matrix[self.rows.searched], self.targets[self.rows.searched])
        given = None if self.given is None else self.given.rows(self.rows.searched)
        self.sample, scorer = self._scorer(
            Sample(*rows, task.target, self.rows.folds, task.named_labels, given), layout
        )
        rules = self.constraints
        fixed = (self.matrix, self.targets, *self.sample[:2], rules.always, rules.free, rules.costs)
        for array in (*fixed, rules.leaders, self.rows.order, self.rows.searched):
            array.flags.writeable = False
        unit = self._unit_loss(self.sample.targets)
        precision = np.float32 if isinstance(scorer, DeviceScorer) else np.float64
        weights = Weights.of(
            self.constraints, task.metric.perfect, self.size_penalty, self.formula, unit, precision
        )
        self.evaluator = Evaluator(scorer, weights, self.preparation.column_features_, layout, unit)

    def _scorer(self, sample: Sample, layout: Layout) -> tuple[Sample, DeviceScorer | HostScorer]:
        estimator, metric, target = self.task
        rescaled = sample._replace(targets=target.for_kernel(sample.targets))
        model = model_of(estimator)
        kernel = model.checked_kernel(estimator, rescaled, layout) if model else None
        if model and kernel and metric.batched:
            return rescaled, DeviceScorer(kernel, model.output(estimator), metric, rescaled, layout)
        return sample, HostScorer(estimator, metric, sample)

    def _stream(self) -> int:
        """A number from the usable values, whatever their order and their names."""
        usable = self.constraints.usable[self.preparation.column_features_]
        return zlib.crc32(np.sort(self.matrix[:, usable].astype("<f4") + 0, axis=None).tobytes())

    def _unit_loss(self, targets: np.ndarray) -> float:
        return self.task.target.unit_loss(targets, self.task.metric)

    def _slow_cause(self) -> str:
        estimator, metric, _ = self.task
        model = repr(estimator) if self.given is None else f"this {type(estimator).__name__}"
        cause = model if metric.batched else f"the metric {metric.name}"
        return f"no JAX kernel computes {' '.join(cause.split())} here"


def as_problem(problem: object) -> Problem:
    """Return `problem`, or raise if it is something else."""
    if not isinstance(problem, Problem):
        hint = "Pass its .problem." if hasattr(problem, "problem") else "Build one from X and y."
        raise InputError(f"Expected a heartjax.Problem, not {type(problem).__name__}. {hint}")
    return problem
