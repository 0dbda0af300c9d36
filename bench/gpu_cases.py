"""The work that both GPU benchmarks do, so that modelled and measured figures can be compared."""

import functools
from typing import NamedTuple

from sklearn.neighbors import KNeighborsClassifier

import heartjax as hj
from bench.common import Skipped, cleveland, distinct_masks, public_file, synthetic

_SHAPES = {"sonar": (208, 60), "madelon": (2600, 500), "spambase": (4601, 57)}
SEARCH = {"optimizer": "fpa", "population": 100, "repeats": 20}


class Case(NamedTuple):
    work: str
    table: str
    model: object
    batch: int
    selected: int | None = None  # features in each mask; by default each has even odds
    options: dict = {}  # noqa: RUF012

    @property
    def name(self):
        return f"{_table(self.table)[0]} {self.work}"

    def problem(self, rows=3000):
        if self.table == "Cleveland":
            return cleveland(self.model, **self.options)
        return hj.Problem(*_table(self.table)[1:], self.model, max_rows=rows, **self.options)

    def masks(self, problem, count=None):
        return distinct_masks(count or self.batch, problem.n_features, self.selected)


SONAR = Case("KNN, 5-fold", "sonar", "knn", 2048)
CASES = (
    Case("KNN, holdout", "Cleveland", "knn", 32768),
    Case("logistic, holdout", "Cleveland", "logistic", 32768),
    SONAR,
    Case("KNN, 5-fold, `max_features=16`", "madelon", "knn", 240, 16, {"max_features": 16}),
    Case("KNN, 3,000 rows, 5-fold", "spambase", "knn", 600),
    Case("KNN, holdout", "Cleveland", "knn", 600),
    Case("naive Bayes, holdout", "Cleveland", "naive_bayes", 32768),
    Case("ridge, holdout", "Cleveland", "ridge", 32768),
    Case("KNN k=15, 5-fold", "sonar", KNeighborsClassifier(15), 2048),
    Case("logistic, 5-fold", "sonar", "logistic", 2048),
    Case("SVM, 5-fold", "sonar", "svm", 2048),
    Case("KNN, 5-fold, 12 selected", "madelon", "knn", 240, 12),
    Case("logistic, 5-fold, 12 selected", "madelon", "logistic", 240, 12),
)


@functools.cache
def _table(name):
    """Return a table's name, X and y. Without the public file, one of its shape stands in."""
    if name not in _SHAPES:
        return name, None, None
    try:
        data = hj.load(public_file(f"bench/{name}.*"))
    except Skipped:
        return f"Synthetic, shaped as {name}:", *synthetic(*_SHAPES[name])
    return name, data.X, data.y
