"""The SVM's kernel beside scikit-learn's `SVC`, both on all cores."""

from functools import partial

import jax
from joblib import Parallel, delayed
from sklearn.svm import SVC

import heartjax as hj
from bench.baselines import fair_loop
from bench.common import best_seconds, distinct_masks, log, markdown, public_file, seconds, times
from heartjax import threads

_SUBSETS = {"sonar": 1024, "ionosphere": 512, "vehicle": 128}
_MODELS = (SVC(), SVC(C=10), SVC(kernel="linear"))
_LOOP_SHARE = 8  # the loop scores one subset in so many


def svm():
    rows = []
    for name, count in _SUBSETS.items():
        data = hj.load(public_file(f"bench/{name}.csv"))
        for model in _MODELS:
            jax.clear_caches()
            problem = hj.Problem(data.X, data.y, model, "accuracy")
            masks = distinct_masks(count, problem.n_features)
            first = seconds(partial(problem.fitness, masks))
            warm = best_seconds(partial(problem.fitness, masks), 2)
            row = {"Table": name, "Model": f"`{model}`", "Subsets/s": f"{count / warm:,.0f}"}
            row["Compilation"] = f"{first - warm:.1f} s"
            row["Over the fair loop"] = times(count / warm / _loop_rate(problem, masks))
            rows.append(log(row))
    return markdown(rows)


def _loop_rate(problem, masks):
    """Subsets a second with a process for each core, once the processes have started."""
    score, cores = fair_loop(problem), threads.cores()
    masks = masks[: max(len(masks) // _LOOP_SHARE, 4 * cores)]
    with Parallel(cores) as parallel:

        def run():
            parallel(delayed(_score_all)(score, masks[core::cores]) for core in range(cores))

        run()
        return len(masks) / best_seconds(run, 2)


def _score_all(score, masks):
    return [score(mask) for mask in masks]
