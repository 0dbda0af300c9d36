"""What one would write without heartjax. Each returns a function from masks to a mean score.

The batched ones compute accuracy or the squared error, whatever heartjax's metric, and break
distance ties as they fall.
"""

import functools
import warnings
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

from heartjax.fitness.models.linear.logistic import Logistic

NEWTON_STEPS = 5  # the fewest that bring Cleveland's scores within 1e-3 for every subset


class Batched(NamedTuple):
    """`kernel(masks, *fold)` scores float masks on one of `folds`, on the peer's own device."""

    kernel: Callable
    folds: list
    send: Callable = np.asarray
    fetch: Callable = np.asarray

    def on_device(self, masks, folds):
        return sum(self.kernel(masks, *fold) for fold in folds) / len(folds)

    def __call__(self, masks):
        return self.fetch(self.on_device(self.send(masks.astype(np.float32)), self.folds))


def loop(problem):
    """`fit` and `predict` on each subset's columns."""
    sample, model = problem.sample, clone(problem.estimator)
    if isinstance(model, Logistic):
        binary = sample.n_classes == 2
        model = LogisticRegression(solver="liblinear" if binary else "lbfgs", max_iter=1000)

    def score(mask):
        X, y, scores = sample.matrix[:, mask], sample.targets, []
        for train, test in sample.folds:
            predicted = model.fit(X[train], y[train]).predict(X[test])
            scores.append(_score(np, predicted, y[test], sample.n_classes))
        return np.mean(scores)

    def score_all(masks):
        # Printing a deprecation for each fit would slow the loop down.
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            return np.array([score(mask) for mask in masks])

    return score_all


def fair_loop(problem):
    """scikit-learn at its quickest, for one mask: no checks, C-ordered rows, brute-force KNN."""
    sample, model = problem.sample, problem.estimator
    if isinstance(model, KNeighborsClassifier):
        model = KNeighborsClassifier(model.n_neighbors, algorithm="brute")

    def score(mask):
        X, y = np.ascontiguousarray(sample.matrix[:, mask]), sample.targets
        with config_context(assume_finite=True, skip_parameter_validation=True):
            hits = [model.fit(X[a], y[a]).predict(X[b]) == y[b] for a, b in sample.folds]
        return np.mean([each.mean() for each in hits])

    return score


def batched_numpy(problem):
    sample, k = problem.sample, getattr(problem.estimator, "n_neighbors", 0)
    if not k:
        kernel = functools.partial(_batched_model(problem), np, sample.n_classes)
        return _over_folds(problem, kernel, lambda *fold: fold)

    def prepare(train, labels, test, truth, barred=None):
        squares = (test[:, None] - train[None]) ** 2
        return np.ascontiguousarray(squares.reshape(-1, train.shape[1]).T), labels, truth, barred

    def knn(masks, squares, labels, truth, barred):
        distances = (masks @ squares).reshape(-1, len(labels))
        if barred is not None:
            distances.reshape(len(masks), -1)[:, :: len(labels) + 1] = np.inf
        rows, nearest = np.arange(len(distances)), []
        for _ in range(k):
            nearest.append(distances.argmin(axis=1))
            distances[rows, nearest[-1]] = np.inf
        votes = labels[np.stack(nearest)].reshape(k, len(masks), -1)
        return _score(np, _vote(np, votes, sample.n_classes), truth, sample.n_classes)

    return _over_folds(problem, knn, prepare)


def plain_jax(problem):
    sample, k = problem.sample, getattr(problem.estimator, "n_neighbors", 0)

    def knn(mask, train, labels, test, truth, barred=0):
        distances = (train**2 @ mask)[None] - 2 * (test * mask) @ train.T + barred
        votes = labels[jax.lax.top_k(-distances, k)[1].T]
        return _score(jnp, _vote(jnp, votes, sample.n_classes), truth, sample.n_classes)

    def kernel(masks, *fold):
        with jax.default_matmul_precision("highest"):
            if k:
                return jax.vmap(lambda mask: knn(mask, *fold))(masks)
            return _batched_model(problem)(jnp, sample.n_classes, masks, *fold)

    peer = _over_folds(problem, jax.jit(kernel), lambda *fold: jax.device_put(fold))
    return peer._replace(send=jax.device_put)


def pytorch(problem):
    """`cdist` and `topk` for KNN, or Newton steps for logistic regression; on a GPU if it can."""
    import torch

    sample, k = problem.sample, getattr(problem.estimator, "n_neighbors", 0)
    device = "cuda" if torch.cuda.is_available() else "cpu"

    def knn(masks, train, labels, test, truth, barred=0):
        distances = torch.cdist(test * masks[:, None], train * masks[:, None]) + barred
        votes = labels[distances.topk(k, largest=False).indices]
        if not sample.n_classes:
            return ((votes.mean(2) - truth) ** 2).mean(1)
        predicted = votes.mean(2) > 0.5 if sample.n_classes == 2 else votes.mode(2).values
        return (predicted == truth).float().mean(1)

    def logistic(masks, train, labels, test, truth):
        train, test, masks = (
            torch.nn.functional.pad(a, (0, 1), value=1) for a in (train, test, masks)
        )
        width, weights = train.shape[1], torch.zeros_like(masks)
        outer = (train[:, :, None] * train[:, None]).flatten(1)
        pairs, identity = masks[:, :, None] * masks[:, None], torch.eye(width, device=device)
        for _ in range(NEWTON_STEPS):
            chances = torch.sigmoid(weights @ train.T)
            gradient = ((chances - labels) @ train + weights) * masks
            hessian = ((chances * (1 - chances)) @ outer).reshape(-1, width, width) * pairs
            weights = weights - torch.linalg.solve_ex(hessian + identity, gradient).result
        return ((weights @ test.T > 0) == truth).float().mean(1)

    send = functools.partial(torch.as_tensor, device=device)
    peer = _over_folds(problem, knn if k else logistic, lambda *fold: list(map(send, fold)))
    return peer._replace(send=send, fetch=lambda scores: scores.cpu().numpy())


def _over_folds(problem, kernel, prepare):
    sample = problem.sample
    X, y = sample.matrix.astype(np.float32), sample.targets.astype(np.float32)
    if len(sample.folds) == len(X) and hasattr(problem.estimator, "n_neighbors"):
        # Leave-one-out shares one distance matrix.
        folds = [prepare(X, y, X, y, np.eye(len(X), dtype=np.float32) * 1e30)]
    else:
        folds = [prepare(X[train], y[train], X[test], y[test]) for train, test in sample.folds]
    return Batched(kernel, folds)


def _batched_model(problem):
    name = type(problem.estimator).__name__
    return {"Logistic": _logistic, "Ridge": _ridge, "GaussianNB": _naive_bayes}[name]


def _logistic(xp, classes, masks, train, labels, test, truth):
    train, test, masks = (
        xp.pad(a, ((0, 0), (0, 1)), constant_values=1) for a in (train, test, masks)
    )
    width = train.shape[1]
    outer = (train[:, :, None] * train[:, None]).reshape(len(train), -1)
    pairs, weights = masks[:, :, None] * masks[:, None], xp.zeros_like(masks)
    for _ in range(NEWTON_STEPS):
        chances = 1 / (1 + xp.exp(-weights @ train.T))
        gradient = ((chances - labels) @ train + weights) * masks
        hessian = ((chances * (1 - chances)) @ outer).reshape(-1, width, width) * pairs
        hessian += xp.eye(width, dtype=xp.float32)
        weights -= xp.linalg.solve(hessian, gradient[..., None])[..., 0]
    return _score(xp, weights @ test.T > 0, truth, classes)


def _ridge(xp, classes, masks, train, labels, test, truth):
    train, test = train - train.mean(0), test - train.mean(0)
    gram = train.T @ train * masks[:, :, None] * masks[:, None]
    gram += xp.eye(train.shape[1], dtype=xp.float32)
    weights = xp.linalg.solve(gram, (labels @ train * masks)[..., None])[..., 0]
    return _score(xp, weights @ test.T + labels.mean(), truth, classes)


def _naive_bayes(xp, classes, masks, train, labels, test, truth):
    members = (labels == xp.arange(classes)[:, None]).astype(xp.float32)
    counts = members.sum(1, keepdims=True)
    means = members @ train / counts
    variances = xp.maximum(members @ train**2 / counts - means**2, 0) + 1e-9 * train.var(0).max()
    terms = (test[:, None] - means) ** 2 / variances + xp.log(variances)
    costs = (masks @ terms.reshape(-1, test.shape[1]).T).reshape(len(masks), len(test), classes)
    return _score(xp, (costs - 2 * xp.log(counts[:, 0])).argmin(2), truth, classes)


def _vote(xp, votes, classes):
    if not classes:
        return votes.mean(0)
    if classes == 2:
        return votes.mean(0) > 0.5
    return xp.stack([(votes == label).sum(0) for label in range(classes)]).argmax(0)


def _score(xp, predicted, truth, classes):
    return xp.mean(predicted == truth if classes else (predicted - truth) ** 2, axis=-1)
