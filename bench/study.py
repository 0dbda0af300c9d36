"""The reference study: what a researcher waits for, beside a well-run scikit-learn loop."""

import time

import joblib
import numpy as np
from sklearn.neighbors import KNeighborsClassifier
from threadpoolctl import threadpool_limits

import heartjax as hj
from bench.baselines import fair_loop
from bench.common import distinct_masks, log, markdown, public_file, run_process, times
from heartjax import threads

TABLES = ("sonar", "ionosphere", "spectf", "ecg200", "vehicle", "musk1")
OPTIMIZERS = ("cs", "fpa", "woa", "hho", "mfo", "ga", "pso", "gwo", "de")
REPEATS, EVALUATIONS, NEIGHBOURS = 30, 3000, 5
_SAMPLED_MASKS = 300
_STUDY = f"""
import sys, time, heartjax as hj
from sklearn.neighbors import KNeighborsClassifier
from heartjax.fitness.evaluator import Evaluator
fits, count = [], Evaluator.count_fits
Evaluator.count_fits = lambda self, more: (fits.append(more), count(self, more))
for path in sys.argv[1:]:
    start, data, model = time.perf_counter(), hj.load(path), KNeighborsClassifier({NEIGHBOURS})
    holdout = hj.Holdout(data.X, data.y, model=model, metric="accuracy", resplit=True)
    hj.sweep(holdout, {OPTIMIZERS}, [30], evaluations={EVALUATIONS}, repeats={REPEATS})
    print(time.perf_counter() - start, sum(fits))
    fits.clear()
"""


def study():
    paths = [public_file(f"bench/{name}.csv") for name in TABLES]
    submitted = len(OPTIMIZERS) * REPEATS * EVALUATIONS
    per_fit = np.array([_loop_seconds(path) for path in paths])
    whole, _, lines = run_process(["-c", _STUDY, *paths])
    seconds, fits = np.float64([line.split() for line in lines]).T

    def row(name, ours, fitted, loop, remembering):
        cells = {"Table": name, "Distinct fits": f"{fitted:,.0f}", "heartjax": f"{ours:.0f} s"}
        cells["Over the fair loop"] = times(loop / ours)
        return log(cells | {"Over one that remembers": times(remembering / ours)})

    rows = list(map(row, TABLES, seconds, fits, per_fit * submitted, per_fit * fits))
    total = row("The whole process", whole, fits.sum(), per_fit.sum() * submitted, per_fit @ fits)
    return markdown([*rows, total])


def _loop_seconds(path):
    """The wall time that one subset takes, with a process on each core."""
    cores = threads.cores()
    each = joblib.Parallel(cores)(joblib.delayed(_time_a_sample)(path) for _ in range(cores))
    return np.mean(each) / cores


def _time_a_sample(path):
    data, model = hj.load(path), KNeighborsClassifier(NEIGHBOURS)
    problem = hj.Holdout(data.X, data.y, model=model).problem
    masks, score = distinct_masks(_SAMPLED_MASKS, problem.n_features), fair_loop(problem)
    with threadpool_limits(1):
        score(masks[0])
        start = time.perf_counter()
        for mask in masks:
            score(mask)
    return (time.perf_counter() - start) / len(masks)
