"""The papers' five classifiers, and the scores that clinical studies report."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import SVC

from heartjax.fitness.fitting import ModelInput, unchecked
from heartjax.fitness.metrics import METRICS
from heartjax.fitness.models.registry import named_model
from heartjax.hints import Estimator

SCORES = ("accuracy", "precision", "recall", "specificity", "f1", "auc")


def paper_classifiers(seed: int) -> dict[str, Estimator]:
    """Return KNN (k = 3), logistic regression, an RBF SVM, naive Bayes and a random forest."""
    return {
        "KNN": named_model("knn"),
        "logistic": named_model("logistic"),
        "SVM": SVC(),
        "naive Bayes": named_model("naive_bayes"),
        "random forest": RandomForestClassifier(random_state=seed),
    }


def score_subsets(
    masks: np.ndarray,
    train: np.ndarray,
    train_labels: np.ndarray,
    test: np.ndarray,
    test_labels: np.ndarray,
    seed: int,
) -> list[list[dict[str, str | float]]]:
    """For each column mask, score the papers' classifiers on two classes, with macro averages."""

    def score(model: Estimator, mask: np.ndarray) -> dict[str, float]:
        fitted = model.fit(train[:, mask], train_labels)
        return classifier_scores(fitted, test[:, mask], test_labels, 2, macro=True)

    models = paper_classifiers(seed).items()
    with unchecked():
        return [[{"classifier": name, **score(m, mask)} for name, m in models] for mask in masks]


def classifier_scores(
    fitted: Estimator,
    matrix: ModelInput,
    truth: np.ndarray,
    n_classes: int,
    macro: bool = False,
    positive: int = 1,
) -> dict[str, float]:
    """Score a classifier fitted on class numbers: for the positive of two, or the mean of all."""
    predicted = fitted.predict(matrix)
    counts = np.bincount(truth * n_classes + predicted, minlength=n_classes**2)
    confusion = counts.reshape(n_classes, n_classes)
    hits, actual, called = np.diag(confusion), confusion.sum(axis=1), confusion.sum(axis=0)
    ratios = {
        "precision": hits / np.maximum(called, 1),
        "recall": hits / np.maximum(actual, 1),
        "specificity": 1 - (called - hits) / np.maximum(len(truth) - actual, 1),
        "f1": 2 * hits / np.maximum(actual + called, 1),
    }
    averaged = actual + called > 0 if macro or n_classes > 2 else [positive]
    return {
        "accuracy": hits.sum() / len(truth),
        **{name: float(values[averaged].mean()) for name, values in ratios.items()},
        "auc": METRICS["roc_auc"].score(fitted, matrix, truth, n_classes),
    }
