"""What nested cross-validation found."""

import html
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from heartjax.data.words import listed
from heartjax.engine.result import stability
from heartjax.evaluation.statistics import Estimate, corrected_mean

_VERDICTS = {1: "helped", 0: "made no detectable difference", -1: "hurt"}
_LEAST_STABILITY = 0.4  # Nogueira's threshold for poor agreement
_FEWEST_IN_A_CLASS = 10


class Untouched(NamedTuple):
    """Predictions for rows that neither the selection nor the model saw."""

    classes: np.ndarray  # the sorted labels; empty for regression
    truth: np.ndarray  # class numbers or values
    predicted: np.ndarray
    ranking: np.ndarray | None  # (rows, classes)
    probabilities: np.ndarray | None  # (rows, classes)


@dataclass(frozen=True, eq=False)
class Assessment:
    """How well the whole procedure does on new rows. Higher scores are better.

    Attributes:
        metric: The name of the metric.
        feature_names: The name of each feature.
        masks: bool (outer folds, features): the subset chosen inside each fold.
        scores: (outer folds,): its score on the fold's untouched rows.
        all_features_scores: (outer folds,): the same with every allowed feature.
        search_scores: (outer folds,): the score that the search itself saw.
        test_to_train: The ratio of test to training rows.
        sizes: A row per subset size: the search's own score and the untouched one.
        classifiers: A row per classifier on the selection; None if not asked for, or regression.
        untouched: Each row's prediction, from the first round of folds.
        notes: Sentences for the user.
        bounds: The metric's lowest and highest score, which no interval passes.
        baseline_size: How many features `all_features_scores` used; None for every one.
    """

    metric: str
    feature_names: list[str]
    masks: np.ndarray
    scores: np.ndarray
    all_features_scores: np.ndarray
    search_scores: np.ndarray
    test_to_train: float
    sizes: pd.DataFrame
    classifiers: pd.DataFrame | None
    untouched: Untouched
    notes: list[str]
    bounds: tuple[float, float] = (-np.inf, np.inf)
    baseline_size: int | None = None

    @property
    def estimate(self) -> float:
        return self._mean(self.scores).mean

    @property
    def interval(self) -> tuple[float, float]:
        """The estimate's 95% Nadeau-Bengio interval."""
        return self._within_range(self._mean(self.scores))

    @property
    def all_features_estimate(self) -> float:
        return self._mean(self.all_features_scores).mean

    @property
    def all_features_interval(self) -> tuple[float, float]:
        return self._within_range(self._mean(self.all_features_scores))

    @property
    def baseline_name(self) -> str:
        """What the selection is compared with, such as "all allowed features (11)"."""
        total = len(self.feature_names)
        size = total if self.baseline_size is None else self.baseline_size
        return f"all {'allowed ' if size < total else ''}features ({size:,})"

    @property
    def difference(self) -> Estimate:
        """The selection's score less that of all features, paired by fold."""
        return self._mean(self.scores - self.all_features_scores)

    @property
    def optimism(self) -> float:
        """How much higher the search's own score was than the estimate."""
        return float(self.search_scores.mean() - self.estimate)

    @property
    def verdict(self) -> str:
        """Whether selection "helped", "hurt" or "made no detectable difference"."""
        return _VERDICTS[self.difference.direction]

    @property
    def frequencies(self) -> pd.Series:
        """The share of outer folds that chose each feature."""
        return pd.Series(self.masks.mean(axis=0), self.feature_names, name="frequency")

    @property
    def stability(self) -> float:
        """Nogueira's stability of the subsets chosen in the outer folds."""
        return stability(self.masks)

    def sentences(self) -> list[str]:
        """Say the findings in plain words."""
        (low, high), (all_low, all_high) = self.interval, self.all_features_interval
        return [
            f"Estimated {self.metric} on new rows: {self.estimate:.3f} "
            f"(95% interval {low:.3f} to {high:.3f}).",
            f"With {self.baseline_name}: {self.all_features_estimate:.3f} "
            f"({all_low:.3f} to {all_high:.3f}).",
            f"Selection {self.verdict}: {self.difference:+.3f}, "
            f"with {self.masks.sum(axis=1).mean():.1f} features on average.",
            f"The search's own score averaged {self.search_scores.mean():.3f}, which is "
            f"{abs(self.optimism):.3f} {'above' if self.optimism >= 0 else 'below'} the estimate.",
            *self._caveats(),
        ]

    def _caveats(self) -> Iterator[str]:
        if self.stability < _LEAST_STABILITY:
            yield (
                f"The choice varies with the rows (stability {self.stability:.2f}), so other "
                "subsets may do as well."
            )
        classes, truth = self.untouched[:2]
        if len(classes) and (rare := classes[np.bincount(truth) < _FEWEST_IN_A_CLASS].tolist()):
            yield (
                f"Few rows have the label {listed(list(map(str, rare)))}, so the estimate is "
                "rough. A fold's score leaves out any class that its test rows lack."
            )

    def to_dict(self) -> dict[str, Any]:
        """Return the findings as plain values."""
        names = ("estimate", "interval", "all_features_estimate", "all_features_interval")
        names += ("verdict", "optimism", "stability", "scores", "all_features_scores")  # type: ignore
        table = self.classifiers
        return {name: getattr(self, name) for name in names} | {
            "difference": self.difference._asdict(),
            "frequencies": self.frequencies.to_dict(),
            "classifiers": None if table is None else table.to_dict("index"),
        }

    def __repr__(self) -> str:
        return "\n".join([*self.sentences(), *self.notes])

    def _repr_html_(self) -> str:
        lines = "<br>".join(map(html.escape, [*self.sentences(), *self.notes]))
        table = "" if self.classifiers is None else self.classifiers.round(3).to_html()
        return f"<p>{lines}</p>{table}"

    def _mean(self, scores: np.ndarray) -> Estimate:
        return corrected_mean(scores, self.test_to_train)

    def _within_range(self, estimate: Estimate) -> tuple[float, float]:
        low, high = np.clip([estimate.low, estimate.high], *self.bounds).tolist()
        return low, high
