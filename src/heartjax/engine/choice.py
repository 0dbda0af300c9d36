"""What a selector decided on some training rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from heartjax.engine.result import SearchResult
from heartjax.hints import Estimator


class Choice(NamedTuple):
    """A subset, and the model to fit on it.

    Attributes:
        result: Its `best_mask` is the subset, and its `front` holds those of other sizes.
        estimator: Unfitted. It takes the prepared columns of any subset.
        family: The kind of model in words, such as "logistic regression".
        own_scores: Gives the metric that the choice rested on, for masks of the front. It is
            optimistic.
        votes: bool (votes, features): the subsets that tell how stable the choice is.
        candidates: Under `model="auto"`, a row per family and size: `family`, `n_selected`, its
            `score` in the inner folds, and whether it was `chosen`.
        notes: Sentences for the user.
    """

    result: SearchResult
    estimator: Estimator
    family: str
    own_scores: Callable[[np.ndarray], np.ndarray]
    votes: np.ndarray
    candidates: pd.DataFrame | None
    notes: list[str]

    @property
    def mask(self) -> np.ndarray:
        return self.result.best_mask
