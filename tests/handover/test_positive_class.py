import numpy as np
import pytest
from handover.models import clinic
from sklearn import metrics
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB

import heartjax as hj
from heartjax.fitness.positive_metric import for_positive_class
from heartjax.prepare.positive import positive_place

DISEASE_FIRST = (
    "Cad/Normal, Disease/No disease, Disease/Healthy, malignant/benign, Presence/Absence, M/B, "
    "Dead/Survived, abnormal/normal, case/control, ckd/notckd, +/-, HER2+/HER2-, Yes/no, Y/N, "
    "Non-survivor/Survivor, Demented/Nondemented, unhealthy/healthy, high risk/low risk, "
    "low/normal, Low risk/No risk, Disease/Disease-free, Did not survive/Survived, MI/NORM, "
    "Health problem/No health problem, affected/unaffected, bad/good, Ja/Nein, pear/apple"
)


def test_the_disease_is_positive_and_otherwise_the_last_class():
    for pair in DISEASE_FIRST.split(", "):
        classes = sorted(pair.split("/"))
        assert classes[positive_place(classes)] == pair.partition("/")[0]
    assert positive_place([1, 2]) == 1 and positive_place(["Cad", "Normal", "Other"]) == 2


def test_load_names_the_positive_class_and_keeps_the_labels():
    data = hj.load(clinic())
    assert set(data.y) == {"Cad", "Normal"}
    assert any("'Cad' as the positive class. Set positive" in note for note in data.notes)


@pytest.mark.parametrize("name", ["recall", "average_precision"])
def test_a_metric_of_one_class_scores_the_disease(name):
    table = clinic()
    X, y = table[["age", "noise"]], table["Cath"].to_numpy()
    problem = hj.Problem(X, y, "naive_bayes", for_positive_class(name, y), cv=2)
    scorer = metrics.get_scorer(name)
    expected = cross_val_score(GaussianNB(), X, y == "Cad", scoring=scorer, cv=problem.folds)
    every = np.ones((1, 2), bool)
    assert problem.score(every)[0] == pytest.approx(expected.mean(), abs=1e-4)
    assert hj.cross_check(problem, every).ok
    assert problem.digest != hj.Problem(X, y, "naive_bayes", name, cv=2).digest


def test_a_selector_and_its_assessment_take_the_disease_as_positive():
    table = clinic()
    X, y = table[["age", "noise"]], table["Cath"]
    selector = hj.FeatureSelector(
        "naive_bayes", metric="recall", cv=2, always="age", max_features=1
    )
    found = hj.assess(selector, X, y, folds=2, repeats=1)
    rows = found.untouched
    assert rows.classes.tolist() == ["Normal", "Cad"] and rows.truth.sum() == (y == "Cad").sum()
    recall = rows.predicted[rows.truth == 1].mean()
    assert found.estimate == pytest.approx(recall, abs=0.005)
    assert found.classifiers.loc["naive Bayes", "recall"] == pytest.approx(found.estimate)
