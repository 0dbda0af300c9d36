"""Distinct subsets scored a second, beside a scikit-learn loop and batched baselines."""

import jax
import numpy as np
from sklearn.neighbors import KNeighborsClassifier

import heartjax as hj
from bench import baselines
from bench.common import (
    best_seconds,
    cleveland,
    distinct_masks,
    log,
    markdown,
    seconds,
    synthetic,
    times,
)

_BATCHES = (2, 8, 32, 128, 512, 2048)
_MOST_BASELINE_CELLS = 2e8
_METRICS = (
    *("balanced_accuracy", "f1", "f1_macro", "precision", "recall"),
    *("matthews_corrcoef", "roc_auc", "neg_log_loss"),
)


def headline():
    rows = [
        _row(f"{name}, batch 2,000", cleveland(model), count=2000, budget=2)
        for name, model in (("KNN", "knn"), ("Logistic", "logistic"))
    ]
    masks, problem = distinct_masks(2048, 20), cleveland()
    first = seconds(lambda: hj.exhaustive(problem))
    elapsed = min(seconds(lambda p=cleveland(): hj.exhaustive(p)) for _ in range(4))  # noqa: B008
    rows.append(_compare("KNN, all 2^20 subsets", problem, masks, 2**20 / elapsed, first - elapsed))
    return markdown(rows)


def surface():
    def made(model, rows, features, classes=2, **options):
        return hj.Problem(*synthetic(rows, features, classes), model, **options)

    cases = [(f"KNN k={k}", KNeighborsClassifier(k), 350, 24, 2, {}) for k in (1, 3, 5, 15)]
    cases += [(name, name, 350, 24, 2, {}) for name in ("logistic", "naive_bayes")]
    cases += [(name, name, 350, 24, 0, {}) for name in ("knn_regressor", "ridge")]
    cases += [
        (f"{m} {name}", m, 350, 24, 2, {"metric": name}) for m in ["knn"] for name in _METRICS
    ]
    cases += [(f"logistic {n}", "logistic", 350, 24, 2, {"metric": n}) for n in _METRICS[-2:]]
    cases += [(f"ridge {n}", "ridge", 350, 24, 0, {"metric": n}) for n in ("mse", "mae")]
    for model in ("knn", "logistic", "naive_bayes"):
        cases += [(f"{model} holdout", model, 350, 24, 2, {"cv": 0.2})]
        cases += [(f"{model} leave-one-out", model, 120, 24, 2, {"cv": "loo"})]
        cases += [(model, model, *shape, {}) for shape in ((600, 30, 5), (250, 90, 2))]
        cases += [(f"{model} holdout", model, 8000, 14, 2, {"cv": 0.2})]
    rows = [
        _row(f"{name}, {_shape(n, d, classes)}", made(model, n, d, classes, **options))
        for name, model, n, d, classes, options in cases
    ]
    for model in ("knn", "logistic", "naive_bayes"):
        for n, d in ((400, 400), (90, 3000)):
            for size, words in ((None, "dense"), (15, "15 selected")):
                rows.append(
                    _row(f"{model}, {_shape(n, d, 2)}, {words}", made(model, n, d), size=size)
                )
    return markdown(rows)


def loop_rate(problem, masks, budget=0.5):
    """Subsets a second in a one-core scikit-learn loop."""
    score = baselines.loop(problem)
    count = int(np.clip(budget / 3 / seconds(lambda: score(masks[:1])), 1, len(masks)))
    return count / best_seconds(lambda: score(masks[:count]), budget)


def _shape(rows, features, classes):
    return f"{rows:,} x {features:,}" + (f", {classes} classes" if classes > 2 else "")


def _row(name, problem, count=None, size=None, budget=0.4):
    jax.clear_caches()
    count = count or int(np.clip(0.1 / problem.evaluator.scorer.seconds, 512, 8192)) // 512 * 512
    masks = distinct_masks(count, problem.n_features, size)
    first = seconds(lambda: problem.fitness(masks))
    elapsed = best_seconds(lambda: problem.fitness(masks), budget)
    return _compare(name, problem, masks, len(masks) / elapsed, first - elapsed)


def _compare(name, problem, masks, rate, compilation):
    row = {"Case": name, "Subsets/s": f"{rate:,.0f}", "Compilation": f"{compilation:.1f} s"}
    row["Over the loop"] = times(rate / loop_rate(problem, masks))
    peers = {"NumPy": baselines.batched_numpy, "plain JAX": baselines.plain_jax}
    for peer, build in peers.items():
        best = best_rate(build(problem), masks, _BATCHES) if applies(peer, problem) else None
        row[f"Over {peer}"] = times(rate / best) if best else ""
    return log(row)


def applies(peer, problem):
    """A blank cell: no batched form for softmax or an SVM, or its array would not fit."""
    if type(problem.estimator).__name__ == "SVC":
        return False
    sample, knn = problem.sample, hasattr(problem.estimator, "n_neighbors")
    rows, columns = sample.matrix.shape
    if knn:
        pairs = sum(len(train) * len(test) for train, test in sample.folds)
        return peer != "NumPy" or pairs * columns <= _MOST_BASELINE_CELLS
    logistic = type(problem.estimator).__name__ == "Logistic"
    too_wide = rows * columns**2 > _MOST_BASELINE_CELLS
    if peer == "PyTorch" and not logistic:
        return False
    return not (logistic and (sample.n_classes > 2 or too_wide))


def best_rate(score, masks, batches):
    """Try ever larger batches, until they stop paying or take too long."""
    best = 0
    for batch in (size for size in batches if size <= len(masks)):
        score(masks[:batch])
        elapsed = best_seconds(lambda batch=batch: score(masks[:batch]), 0.1)
        best = max(best, batch / elapsed)
        if elapsed > 0.15 or batch / elapsed < 0.7 * best:
            break
    return best
