"""The scikit-learn estimator."""

from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from heartjax import settings, threads
from heartjax.engine.result import stability
from heartjax.engine.spec import OptimizerLike, SearchSpec
from heartjax.fitness.predictor import Predictor
from heartjax.fitness.problem import Problem
from heartjax.hints import Costs, CrossValidation, Estimator, Features, Progress, Scorer, TableLike
from heartjax.prepare.groups import groups_of
from heartjax.prepare.preparation import as_frame, as_labels
from heartjax.procedure import Procedure
from heartjax.settings import ProblemSettings, SearchSettings


class FeatureSelector(SelectorMixin, BaseEstimator):
    """Choose the columns on which a model cross-validates best.

    The table may hold text, categories and missing cells: they are prepared for the search alone,
    and `transform` returns the chosen columns as they were. Arguments are those of `Problem` and
    `search`; `random_state` is their `seed`.

    After the optimizer, each subset size is searched in its own right, from the smallest up. That
    gets a fifth of `evaluations` and of `time_limit`, and any fitter subset that it finds is taken.

    Attributes:
        support_: bool (features,): the chosen columns.
        selected_: Their names.
        fitness_: Their fitness. It is optimistic; `assess` gives a score for new rows.
        frequencies_: The share of repeats that chose each feature.
        stability_: Nogueira's stability of the repeats' subsets.
        exact_: Whether the subset is the certified optimum.
        result_: The `SearchResult`, whose `front` holds the best subset of each searched size.
        notes_: Sentences for the user, such as that rows were sampled.
    """

    def __init__(
        self,
        model: str | Estimator = settings.MODEL,
        optimizer: OptimizerLike = settings.OPTIMIZER,
        *,
        metric: str | Scorer = ProblemSettings.metric,
        cv: CrossValidation = ProblemSettings.cv,
        size_penalty: float = ProblemSettings.size_penalty,
        max_features: int | None = ProblemSettings.max_features,
        always: Features | None = ProblemSettings.always,
        never: Features | None = ProblemSettings.never,
        costs: Costs | None = ProblemSettings.costs,
        population: int = SearchSettings.population,
        iterations: int | None = SearchSettings.iterations,
        repeats: int = settings.SELECTOR_REPEATS,
        transfer: str = SearchSettings.transfer,
        evaluations: int | None = SearchSettings.evaluations,
        patience: int | None = SearchSettings.patience,
        time_limit: float | None = SearchSettings.time_limit,
        scale: str | None = ProblemSettings.scale,
        max_rows: int | None = settings.SAMPLED_ROWS,
        random_state: int | np.random.RandomState | None = settings.SEED,
        n_jobs: int | None = None,
    ):
        self.model = model
        self.optimizer = optimizer
        self.metric = metric
        self.cv = cv
        self.size_penalty = size_penalty
        self.max_features = max_features
        self.always = always
        self.never = never
        self.costs = costs
        self.population = population
        self.iterations = iterations
        self.repeats = repeats
        self.transfer = transfer
        self.evaluations = evaluations
        self.patience = patience
        self.time_limit = time_limit
        self.scale = scale
        self.max_rows = max_rows
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: TableLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Search for the best columns of `X`.

        Rows of one group stay on one side of each fold. By default, groups are those from `load`.
        """
        self.fit_problem(X, y, groups)
        return self

    def fit_problem(
        self,
        X: TableLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        progress: Progress | None = None,
        folder: str | Path | None = None,
    ) -> Problem:
        """Fit, and return the `Problem` that was searched, for `cross_check`.

        `folder` saves the search once it finishes. The same call then searches nothing.
        """
        groups = groups_of(X, y, groups)
        as_it_is = hasattr(X, "columns") or isinstance(X, list)
        X = validate_data(self, X, dtype=None, ensure_all_finite=False, skip_check_array=as_it_is)
        if hasattr(X, "to_pandas"):  # scikit-learn 1.6 cannot read the names in a recent Polars
            self.feature_names_in_ = np.array(getattr(X, "columns", ()), dtype=object)
        frame = as_frame(X)
        labels = as_labels(y, len(frame))
        procedure = self.procedure(labels)
        with threads.limited_cores(self.n_jobs):
            problem = Problem(frame, labels, groups=groups, **procedure.options)
            [choice] = procedure.choose([problem], [folder], progress)
            rows = problem.rows.order
            self.model_ = Predictor(choice.estimator, self.scale)
            self.model_.fit(frame.iloc[rows, choice.mask], labels[rows])
        self.n_features_in_ = problem.n_features
        self.result_, self.support_ = choice.result, choice.mask
        self.selected_ = problem.names(self.support_)
        self.family_, self.candidates_ = choice.family, choice.candidates
        self.fitness_ = float(self.result_.fitness.min())
        self.frequencies_ = pd.Series(choice.votes.mean(axis=0), problem.feature_names)
        self.stability_ = stability(choice.votes)
        self.exact_ = self.fitness_ == self.result_.optimum
        self.notes_ = choice.notes
        return problem

    def procedure(self, labels: np.ndarray) -> Procedure:
        """Return what `fit` does with rows that have such labels."""
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        spec = SearchSpec.of(self.optimizer, SearchSettings.among({**vars(self), "seed": seed}))
        options = vars(ProblemSettings.among(vars(self)))
        return Procedure({"model": self.model, "seed": spec.seed, **options}, spec)

    def transform(self, X: Any) -> Any:
        """Return the chosen columns of `X`."""
        if not hasattr(X, "to_pandas"):
            return super().transform(X)
        # scikit-learn would turn a Polars frame of mixed types into Python objects.
        places = self.get_support(indices=True).tolist()
        return validate_data(self, X, reset=False, skip_check_array=True)[:, places]

    def predict(self, X: TableLike) -> np.ndarray:
        """Predict with `model_`. `X` may hold all the columns, or only the selected ones."""
        columns = self._selected_of(X)
        return self.model_.predict(columns)

    @available_if(lambda self: hasattr(getattr(self, "model_", self.model), "predict_proba"))
    def predict_proba(self, X: TableLike) -> np.ndarray:
        """Return a column of probabilities for each of `classes_`."""
        columns = self._selected_of(X)
        return self.model_.predict_proba(columns)

    def _selected_of(self, X: TableLike) -> TableLike:
        check_is_fitted(self)
        frame = as_frame(X)
        return frame.iloc[:, self.support_] if frame.shape[1] == self.n_features_in_ else frame

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
