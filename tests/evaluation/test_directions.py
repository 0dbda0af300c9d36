import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from heartjax.evaluation.directions import MIXED, NO_EFFECT, directions
from heartjax.fitness.predictor import Predictor

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(400, 3)), columns=["up", "down", "bent"])
X["pain"] = pd.Categorical(RNG.choice(["none", "mild", "severe"], 400))
SIGNAL = X["up"] - X["down"] + 2 * (X["pain"] == "severe")


def words(estimator, table, labels):
    return directions(Predictor(estimator).fit(table, labels), table)["direction"].to_dict()


@pytest.mark.parametrize("estimator", [RandomForestClassifier(30, random_state=0), SVC()])
def test_any_model_shows_rising_falling_and_bent_effects(estimator):
    assert words(estimator, X, SIGNAL + 3 * X["bent"].abs() > 3) == {
        "up": "higher: more risk",
        "down": "higher: less risk",
        "bent": MIXED,
        "pain": "'severe': more risk",
    }


def test_a_linear_models_directions_are_the_signs_of_its_coefficients():
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.normal(size=(100, 8))).add_prefix("noise")
    table["rare"] = np.where(np.arange(100) < 3, 1 + np.arange(100), 0)
    table.iloc[::7, 0] = np.nan
    model = Predictor(LogisticRegression()).fit(table, rng.integers(2, size=100))
    signs = np.where(model.estimator_.coef_[0] > 0, "higher: more risk", "higher: less risk")
    assert directions(model, table)["direction"].tolist() == signs.tolist()


def test_features_that_act_only_together_have_no_single_direction():
    table = X[["up", "down"]] > 0
    found = words(DecisionTreeClassifier(), table.astype({"up": int}), table["up"] ^ table["down"])
    assert found["up"] == found["down"] == MIXED


def test_a_constant_feature_has_no_effect():
    assert words(LogisticRegression(), X.assign(same=1), SIGNAL > 0)["same"] == NO_EFFECT


def test_a_regressions_change_is_its_coefficient_times_the_step():
    row = directions(Predictor(LinearRegression()).fit(X, 3 * SIGNAL), X).loc["down"]
    step = float(row["to_value"]) - float(row["from_value"])
    assert row["direction"] == "higher: lowers the prediction"
    assert row["to_prediction"] - row["from_prediction"] == pytest.approx(-3 * step, rel=1e-4)


def test_with_several_classes_each_direction_names_its_classes():
    labels = np.where(X["pain"] == "severe", "acute", np.where(X["up"] > 0, "high", "low"))
    found = words(DecisionTreeClassifier(), X[["up", "pain"]], labels)
    assert found["up"] == "higher: more 'high'; less 'low'"
    assert "'severe': more 'acute'" in found["pain"]
