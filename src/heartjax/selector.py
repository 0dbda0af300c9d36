"""The scikit-learn estimator."""

from collections.abc import Callable
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import ClassifierTags, Tags, check_array, check_random_state, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from heartjax import settings, threads
from heartjax.engine.result import stability
from heartjax.engine.spec import OptimizerLike
from heartjax.errors import InputError
from heartjax.fitness.passthrough import frame_for
from heartjax.fitness.predictor import Predictor
from heartjax.fitness.problem import Problem
from heartjax.hints import (
    Costs,
    CrossValidation,
    Estimator,
    Features,
    FeatureSets,
    Formula,
    Progress,
    Scorer,
    TableLike,
    TransferLike,
)
from heartjax.prepare.groups import groups_of
from heartjax.prepare.preparation import as_labels
from heartjax.procedure import Procedure, procedure_of
from heartjax.progress import shown
from heartjax.settings import ProblemSettings, SearchSettings


def _model_has(method: str) -> Callable[["FeatureSelector"], bool]:
    """Until it is fitted, a model that is given by name gives probabilities, unless an SVM."""

    def has(selector: "FeatureSelector") -> bool:
        model = getattr(selector, "model_", selector.model)
        if not isinstance(model, str):
            return hasattr(model, method)
        return method == ("decision_function" if model.casefold() == "svm" else "predict_proba")

    return has


class FeatureSelector(SelectorMixin, BaseEstimator):
    """Choose the columns that predict best, and fit a model on them.

    The table may hold text, categories and missing cells. `transform` returns the chosen columns as
    they were, and `predict` needs only those. Arguments are those of `Problem` and `search`;
    `random_state` is their `seed`.

    With `model="auto"`, several searches propose subsets. The kind of model, the size and the
    calibration are then chosen on the test rows of the `cv` folds, which those searches did not
    see. With any other model, the optimizer looks for that model's fittest subset, and each size is
    then searched in its own right.

    Args:
        repeats: Runs of the optimizer: by default 8, or under "auto" 1 in each fold.
        progress: True shows a bar. A function is called with the share of the work that is done.

    Attributes:
        support_: bool (features,): the chosen columns.
        selected_: Their names.
        model_: The final model, fitted on those columns as they were.
        family_: Its kind, in words.
        classes_: The sorted labels, in the order of `predict_proba`'s columns.
        candidates_: Under "auto", the inner folds' score of each family and size; otherwise None.
        fitness_: The subset's fitness. It is optimistic; `assess` gives a score for new rows.
        frequencies_: The share of repeats, or under "auto" of inner folds, that chose each feature.
        stability_: Nogueira's stability of their subsets.
        exact_: Whether the subset is the certified optimum, which needs a named model.
        result_: The `SearchResult`, whose `front` holds a subset of each searched size.
        notes_: Sentences for the user, such as that rows were sampled.
    """

    def __init__(
        self,
        model: str | Estimator = settings.SELECTOR_MODEL,
        optimizer: OptimizerLike = settings.OPTIMIZER,
        *,
        metric: str | Scorer = ProblemSettings.metric,
        cv: CrossValidation = ProblemSettings.cv,
        size_penalty: float = ProblemSettings.size_penalty,
        max_features: int | None = ProblemSettings.max_features,
        always: Features | None = ProblemSettings.always,
        never: Features | None = ProblemSettings.never,
        costs: Costs | None = ProblemSettings.costs,
        together: FeatureSets | None = ProblemSettings.together,
        formula: Formula | None = ProblemSettings.formula,
        population: int = SearchSettings.population,
        iterations: int | None = SearchSettings.iterations,
        repeats: int | None = None,
        transfer: TransferLike = SearchSettings.transfer,
        evaluations: int | None = SearchSettings.evaluations,
        patience: int | None = SearchSettings.patience,
        time_limit: float | None = SearchSettings.time_limit,
        scale: str | None = ProblemSettings.scale,
        max_rows: int | None = settings.SAMPLED_ROWS,
        random_state: int | np.random.RandomState | None = settings.SEED,
        n_jobs: int | None = None,
        progress: bool | Progress = False,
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
        self.together = together
        self.formula = formula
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
        self.progress = progress

    def fit(self, X: TableLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Search for the best columns of `X`.

        Rows of one group stay on one side of each fold. By default, groups are those from `load`.
        """
        self._fit(X, y, groups, self.progress, None)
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

        Under "auto" that is the one with nearest neighbours. `folder` saves the search once it
        finishes. The same call then searches nothing.
        """
        return self._fit(X, y, groups, progress or self.progress, folder)()

    def _fit(
        self,
        X: TableLike,
        y: ArrayLike,
        groups: ArrayLike | None,
        progress: bool | Progress,
        folder: str | Path | None,
    ) -> Callable[[], Problem]:
        groups = groups_of(X, y, groups)
        as_it_is = hasattr(X, "columns") or isinstance(X, list) or issparse(X)
        X = validate_data(self, X, dtype=None, ensure_all_finite=False, skip_check_array=as_it_is)
        if hasattr(X, "to_pandas"):  # scikit-learn 1.6 cannot read the names in a recent Polars
            self.feature_names_in_ = np.array(getattr(X, "columns", ()), dtype=object)
        frame = frame_for(self.model, X)
        labels = as_labels(y, len(frame))
        procedure, make = self.procedure(labels), partial(Problem, frame, labels, groups=groups)
        with threads.limited_cores(self.n_jobs), shown(progress, "Selecting") as report:
            problem = make(**procedure.options)
            [choice] = procedure.choose([problem], [folder], report)
            rows = problem.rows.order
            self.model_ = Predictor(choice.estimator, self.scale)
            self.model_.fit(frame.iloc[:, choice.mask].iloc[rows], labels[rows])
        self.n_features_in_ = problem.n_features
        self.result_, self.support_ = choice.result, choice.mask
        self.selected_ = problem.names(self.support_)
        self.family_, self.candidates_ = choice.family, choice.candidates
        self.fitness_ = float(self.result_.fitness.min())
        self.frequencies_ = pd.Series(choice.votes.mean(axis=0), problem.feature_names)
        self.stability_ = stability(choice.votes)
        self.exact_ = self.fitness_ == self.result_.optimum
        self.notes_ = choice.notes
        return partial(procedure.searched, problem, make)

    def procedure(self, labels: np.ndarray) -> Procedure:
        """Return what `fit` does with rows that have such labels."""
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        return procedure_of(self.model, self.optimizer, vars(self) | {"seed": seed}, labels)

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

    @available_if(_model_has("predict_proba"))
    def predict_proba(self, X: TableLike) -> np.ndarray:
        """Return a column of probabilities for each of `classes_`."""
        columns = self._selected_of(X)
        return self.model_.predict_proba(columns)

    @available_if(_model_has("decision_function"))
    def decision_function(self, X: TableLike) -> np.ndarray:
        columns = self._selected_of(X)
        return self.model_.decision_function(columns)

    def score(self, X: TableLike, y: ArrayLike) -> float:
        """Return the accuracy, or R2, as scikit-learn's estimators do."""
        columns = self._selected_of(X)
        return self.model_.score(columns, y)

    @property
    def classes_(self) -> np.ndarray:
        return self.model_.classes_

    def _selected_of(self, X: TableLike) -> TableLike:
        """Go by name where both tables have names, and otherwise by position."""
        check_is_fitted(self)
        if hasattr(X, "columns") and hasattr(self, "feature_names_in_"):
            return X
        if not hasattr(X, "columns") and not isinstance(X, list):
            X = check_array(X, accept_sparse="csc", dtype=None, ensure_all_finite=False)
        frame = frame_for(self.model, X)
        if (width := frame.shape[1]) == self.n_features_in_:
            frame = frame.iloc[:, self.support_]
        elif not width == len(self.selected_) > 1:  # scikit-learn's rules refuse a lone column
            raise InputError(
                f"X has {width} features, but FeatureSelector is expecting {self.n_features_in_} "
                "features as input. Give them all, or give model_ just the selected ones."
            )
        return frame.set_axis(self.selected_, axis=1)

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.target_tags.required = True
        tags.input_tags.sparse, tags.classifier_tags = True, ClassifierTags()
        if hasattr(self, "model_"):  # under "auto", only the labels tell what is predicted
            fitted = get_tags(self.model_)
            tags.estimator_type = fitted.estimator_type
            tags.classifier_tags, tags.regressor_tags = (
                fitted.classifier_tags,
                fitted.regressor_tags,
            )
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
