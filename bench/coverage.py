"""How often the interval of `assess` covers the true score, on tables that are simulated."""

import itertools
from unittest import mock

import joblib
import numpy as np
import pandas as pd
from sklearn.metrics import get_scorer

import heartjax as hj
from bench.common import log, markdown
from heartjax.evaluation import outer_fold

SHIFTS = {"none": 0.0, "weak": 0.4, "strong": 1.2}  # between the classes, in standard deviations
KINDS = list(itertools.product(SHIFTS, (100, 300), ("roc_auc", "accuracy")))
FEATURES, REAL_FEATURES = 6, 3
TABLES_PER_KIND = 30
FRESH_ROWS = 100_000


def coverage(kinds=KINDS, tables=TABLES_PER_KIND):
    rows, everything = [], []
    with joblib.Parallel(n_jobs=-1) as parallel:
        for kind in kinds:
            trials = parallel(joblib.delayed(_trial)(kind, number) for number in range(tables))
            rows.append(log(_row(kind, trials)))
            everything += trials
    return markdown([*rows, _row(("all", "", ""), everything)])


def _trial(kind, number):
    """The true score is that of the model fitted on the whole table, on a large fresh sample."""
    signal, rows, metric = kind
    rng = np.random.default_rng([KINDS.index(kind), number])
    table = _table(rng, rows, SHIFTS[signal])
    selector = hj.FeatureSelector("naive_bayes", metric=metric, n_jobs=1)
    # The baselines would take most of the time, and have no part in the interval.
    with mock.patch.object(outer_fold, "_baseline_scores", return_value={}):
        found = hj.assess(selector, *table, classifiers=False)
    X, y = _table(rng, FRESH_ROWS, SHIFTS[signal])
    true = get_scorer(metric)(selector.fit(*table).model_, X[:, selector.support_], y)
    low, high = found.interval
    return {
        "true": true,
        "estimate": found.estimate,
        "covered": low <= true <= high,
        "width": high - low,
        "beats_chance": found.beats_chance,
    }


def _table(rng, rows, shift):
    y = rng.integers(2, size=rows)
    X = rng.normal(size=(rows, FEATURES))
    X[:, :REAL_FEATURES] += shift * y[:, None]
    return X, y


def _row(kind, trials):
    means = pd.DataFrame(trials).mean()
    return dict(zip(("Signal", "Rows", "Metric"), kind, strict=True)) | {
        "Tables": len(trials),
        "True score": f"{means['true']:.3f}",
        "Estimate": f"{means['estimate']:.3f}",
        "Covered": f"{means['covered']:.0%}",
        "Mean width": f"{means['width']:.3f}",
        "Beats chance": f"{means['beats_chance']:.0%}",
    }
