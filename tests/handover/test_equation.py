import math
import re

import numpy as np
import pandas as pd
import pytest
from handover.models import NEEDED, clinic, fitted
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge, SGDClassifier, TweedieRegressor

from heartjax.auto.estimators import CalibratedClassifier, CalibratedRegressor
from heartjax.fitness.models.linear.logistic import Logistic
from heartjax.handover.equation import equation


def written(estimator, **options):
    model, data = fitted(estimator, **options)
    return model, equation(model.predictor, model.form, data.y)


def by_hand(text, row):
    """Follow the text as a reader would, and return each left-hand side's value."""
    medians = dict(re.findall(r"(\w+) = ([-\d.e+]+\d)", text.partition("training median")[2]))
    known = set(re.findall(r"(\w+) is (\w+)[];.]", text))
    values = {}
    for line in text.splitlines():
        if start := re.fullmatch(r"([\w()]+) = ([-\d.e+]+)", line):
            name, values[start[1]] = start[1], float(start[2])
        elif term := re.fullmatch(r" +([-+]) (\S+) \* (?:\[(\w+) is (.*)\]|(\w+))", line):
            sign, size, category, level, number = term.groups()
            if number:
                factor = float(medians[number]) if pd.isna(row[number]) else row[number]
            elif level == "missing or other":
                factor = (category, str(row[category])) not in known
            else:
                factor = str(row[category]) == level
            values[name] += float(sign + size) * factor
        elif risk := re.fullmatch(r"(P\(\w+\)) = (.*)", line):
            formula = re.sub(r"score\(\w+\)", lambda found: repr(values[found[0]]), risk[2])
            values[risk[1]] = eval(formula, {"exp": math.exp})
    return values


@pytest.mark.parametrize(
    ("estimator", "target"),
    [
        (Logistic(), "Cath"),
        (Logistic(), "grade"),
        (LogisticRegression(), "Cath"),
        (Ridge(), "score"),
        (CalibratedClassifier("linear", 0.9, [0.0, 0.1], 0), "Cath"),
        (CalibratedClassifier("linear", 0.9, [0.0, 0.1, -0.2], 0), "grade"),
        (CalibratedRegressor("linear", 0.9, [0.1], 0), "score"),
    ],
)
def test_the_written_equation_gives_the_models_predictions(estimator, target):
    model, found = written(estimator, target=target)
    new = clinic(40, seed=1)
    new.loc[0, "pain"] = "burning"
    results = pd.DataFrame([by_hand(found.text, row) for row in new.to_dict("records")])
    if target == "score":
        np.testing.assert_allclose(results["score"], model.predictor.predict(new), atol=1e-7)
        assert "odds_ratio" not in found.table
    else:
        risks = results[[f"P({label})" for label in model.predictor.classes_]]
        np.testing.assert_allclose(risks, model.predictor.predict_proba(new), atol=1e-7)
    assert "no p-values" in found.text


def test_odds_ratios_are_of_the_disease_per_unit_and_against_the_commonest_level():
    table = clinic(300).dropna()
    _, found = written(LogisticRegression(C=1e9, tol=1e-10), source=table, needed=["age", "pain"])
    design = pd.get_dummies(table[["age", "pain"]]).drop(columns="pain_typical")
    plain = LogisticRegression(C=1e9, solver="newton-cholesky", tol=1e-10)
    expected = np.exp(plain.fit(design, table["Cath"] == "Cad").coef_[0])
    terms = found.table.set_index(found.table["level"].fillna(found.table["feature"]))
    assert terms.loc[["age", "atypical", "silent"], "odds_ratio"].tolist() == pytest.approx(
        expected, rel=1e-3
    )
    assert set(terms["class"]) == {"Cad"} and terms.loc["silent", "reference_level"] == "typical"
    assert terms.loc["age", "if_missing"] == table["age"].median()


def test_a_date_counts_in_days():
    table = clinic().assign(seen=lambda t: pd.Timestamp(2020, 1, 1) + pd.to_timedelta(t.age, "D"))
    by_date = written(Logistic(), source=table, needed=["seen"], keep="seen")[1].table
    by_age = written(Logistic(), needed=["age"])[1].table
    assert by_date["odds_ratio"][1] == pytest.approx(by_age["odds_ratio"][1])


@pytest.mark.parametrize(
    ("estimator", "target"),
    [
        (RandomForestClassifier(2), "Cath"),
        (SGDClassifier("modified_huber", alpha=1, random_state=0), "Cath"),
        (TweedieRegressor(link="log"), "score"),
    ],
)
def test_a_model_that_is_not_linear_in_log_odds_or_values_has_no_equation(estimator, target):
    assert written(estimator, target=target, needed=NEEDED)[1] is None


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("unit", [1, 1e9])
def test_logistics_coefficients_give_its_decisions_in_any_units(classes, unit):
    rng = np.random.default_rng(0)
    X, y = rng.normal(3, 1, (60, 3)) * [1, unit, 1], rng.integers(classes, size=60)
    model = Logistic().fit(X, y)
    decisions = (X @ model.coef_.T + model.intercept_).squeeze()
    np.testing.assert_allclose(decisions, model.decision_function(X), atol=1e-6)
