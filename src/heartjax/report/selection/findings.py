"""All that the report of a selection is written from."""

from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from heartjax.data.dataset import Dataset
from heartjax.evaluation.assessment import Assessment, Untouched
from heartjax.evaluation.measures import Measures
from heartjax.handover.equation import Equation
from heartjax.selector import FeatureSelector


class Measured(NamedTuple):
    rows: Untouched  # its classes are spelled as in the user's table
    measures: Measures


class SecondFile(NamedTuple):
    """What the final model did with `data.test_path`."""

    sentences: list[str]  # the cautions among them
    cautions: list[str]  # on columns that are unlike the training file's
    measured: Measured | None  # None if no row could be scored


@dataclass(frozen=True, eq=False)
class Findings:
    """A fitted selector, and what is known of it.

    Attributes:
        data: The rows that it was fitted on.
        selector: Its `model_` is the final model.
        assessment: The whole procedure, repeated in outer folds.
        outer: The first round of those folds' predictions.
        directions: What `evaluation.directions` says of the final model.
        saved: Sentences on the model's file.
        equation: The final model, if it is linear.
        test_file: None if none was given.
    """

    data: Dataset
    selector: FeatureSelector
    assessment: Assessment
    outer: Measured
    directions: pd.DataFrame
    saved: list[str]
    equation: Equation | None
    test_file: SecondFile | None

    @property
    def classes(self) -> list[str]:
        """Empty for regression. Of two, the second is positive."""
        return [str(each) for each in self.outer.rows.classes]

    @property
    def positive_class(self) -> str | None:
        return self.classes[1] if len(self.classes) == 2 else None

    @property
    def test_rows(self) -> Measured | None:
        return self.test_file.measured if self.test_file else None

    @property
    def warnings(self) -> list[str]:
        """Where predictions are clearly too high or too low, or rest on unfamiliar columns."""
        places = {"In the outer folds": self.outer, "In the test file": self.test_rows}
        biases = [
            f"{place}, {warning[0].lower()}{warning[1:]}"
            for place, measured in places.items()
            if measured
            for warning in measured.measures.warnings
        ]
        return [*biases, *(self.test_file.cautions if self.test_file else [])]
