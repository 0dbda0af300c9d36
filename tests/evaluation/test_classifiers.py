import numpy as np
import pytest
from fitness.reference import table
from sklearn import metrics

from heartjax.evaluation.classifiers import classifier_scores, paper_classifiers

NAMES = ["KNN", "logistic", "SVM", "naive Bayes", "random forest"]


def fitted_and_test_rows(name, kind):
    X, y = table(kind, rows=120)
    return paper_classifiers(seed=0)[name].fit(X[:70], y[:70]), X[70:], y[70:]


@pytest.mark.parametrize("name", NAMES)
def test_binary_scores_equal_scikit_learns(name):
    model, X, y = fitted_and_test_rows(name, "binary")
    predicted = model.predict(X)
    assert classifier_scores(model, X, y, 2) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(y, predicted),
            "precision": metrics.precision_score(y, predicted),
            "recall": metrics.recall_score(y, predicted),
            "specificity": metrics.recall_score(y, predicted, pos_label=0),
            "f1": metrics.f1_score(y, predicted),
            "auc": metrics.get_scorer("roc_auc")(model, X, y),
        }
    )


@pytest.mark.parametrize("name", NAMES[:4])
def test_multiclass_scores_are_scikit_learns_macro_averages(name):
    model, X, y = fitted_and_test_rows(name, "multiclass")
    predicted = model.predict(X)
    ranking = model.decision_function(X) if name == "SVM" else model.predict_proba(X)
    specificities = [metrics.recall_score(y != each, predicted != each) for each in range(3)]
    assert classifier_scores(model, X, y, 3) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(y, predicted),
            "precision": metrics.precision_score(y, predicted, average="macro"),
            "recall": metrics.recall_score(y, predicted, average="macro"),
            "specificity": np.mean(specificities),
            "f1": metrics.f1_score(y, predicted, average="macro"),
            "auc": metrics.roc_auc_score(np.eye(3)[y], ranking),
        }
    )
