"""What the default selector chooses. Tables share one shape, and so their compiled programs."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from scipy.special import expit
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, get_scorer, make_scorer, r2_score, roc_auc_score

import heartjax as hj
from heartjax.auto import choose
from heartjax.handover.equation import equation
from heartjax.handover.form import Form

ROWS, NAMES = 240, list("abcdef")


def rows(count=ROWS, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(count, 6)), columns=NAMES)


def risk(X):
    return expit(2 * X["b"] - 1.5 * X["e"] - 1).to_numpy()


def drawn(chances, seed=1):
    return np.where(np.random.default_rng(seed).random(len(chances)) < chances, "yes", "no")


def quick(**settings):
    return hj.FeatureSelector(**{"cv": 3, **settings})


X, NEW = rows(), rows(4000, seed=5)
Y = drawn(risk(X))


@pytest.fixture(scope="module")
def fitted():
    return quick().fit(X, Y)


def test_a_linear_risk_gets_logistic_regression_on_its_own_columns(fitted):
    assert (fitted.family_, fitted.selected_) == ("logistic regression", ["b", "e"])
    assert np.abs(fitted.predict_proba(NEW)[:, 1] - risk(NEW)).mean() < 0.05
    chosen = fitted.candidates_.query("chosen")
    assert chosen[["family", "n_selected"]].to_numpy().tolist() == [[fitted.family_, 2]]
    assert fitted.frequencies_[["b", "e"]].tolist() == [1, 1]
    assert fitted.fitness_ == pytest.approx(0.99 * (1 - chosen["score"].item()) + 0.01 * 2 / 6)


def test_an_interaction_gets_a_curved_model_with_calibrated_risks():
    labels, new_labels = (drawn(expit(4 * each["a"] * each["d"])) for each in (X, NEW))
    selector = quick().fit(X, labels)
    risks = selector.predict_proba(NEW)[:, 1]
    assert selector.selected_ == ["a", "d"]
    assert roc_auc_score(new_labels, risks) > 0.83
    odds = np.log(risks / (1 - risks))[:, None]
    assert 0.75 < LogisticRegression().fit(odds, new_labels).coef_.item() < 1.25


def test_one_wild_cell_spoils_neither_the_choice_nor_the_risks_nor_the_equation():
    data = hj.load(X.assign(b=np.append(1e6, X["b"][1:]), label=Y))
    selector = quick().fit(data.X, data.y)
    assert (selector.family_, selector.selected_) == ("logistic regression", ["b", "e"])
    assert np.abs(selector.predict_proba(NEW)[:, 1] - risk(NEW)).mean() < 0.05
    assert "'b' lie very far" in selector.notes_[0]
    written = equation(selector.model_, Form.of(data, selector.selected_), data.y)
    assert written.table["at_most"].dropna().tolist() == [pytest.approx(X["b"][1:].max())]
    assert "min(b, " in written.text


def test_numbered_classes_are_amounts_under_a_regression_scorer():
    scores = X["a"].head(30).mul(2).round().astype(int)
    assert "taken as classes" in quick(max_features=1).fit(X[:30], scores).notes_[0]
    selector = quick(max_features=1, metric="neg_median_absolute_error").fit(X[:30], scores)
    assert "ridge" in selector.family_


def test_pure_noise_gets_risks_near_the_rate():
    selector = quick().fit(X, drawn(np.full(ROWS, 0.3), seed=3))
    assert np.abs(selector.predict_proba(NEW)[:, 1] - 0.3).mean() < 0.07


def test_a_continuous_label_is_regressed_in_its_own_units():
    values, new_values = (1e4 * each["c"] ** 2 + 5e5 for each in (X, NEW))
    selector = quick().fit(X, values)
    assert selector.selected_ == ["c"]
    assert selector.score(NEW, new_values) == r2_score(new_values, selector.predict(NEW)) > 0.9
    assert not hasattr(selector, "predict_proba")


def test_several_classes_and_one_with_two_rows_get_probabilities():
    labels = np.array(["low", "middle", "high"], object)[np.digitize(X["f"], [-0.5, 0.5])]
    labels[:2] = "rare"
    selector = quick().fit(X, labels)
    assert "f" in selector.selected_
    assert selector.classes_.tolist() == ["high", "low", "middle", "rare"]
    np.testing.assert_allclose(selector.predict_proba(NEW).sum(axis=1), 1)
    assert selector.score(X, labels) > 0.9


def test_constraints_hold_at_every_size():
    selector = quick(always="a", never="b", together=[["e", "c"]], max_features=3).fit(X, Y)
    assert {"a", "c", "e"} <= set(selector.selected_)
    masks = pd.DataFrame(selector.result_.front.masks, columns=NAMES)
    assert masks["a"].all()
    assert not masks["b"].any()
    assert masks["c"].equals(masks["e"])
    assert masks.drop(columns="c").sum(axis=1).max() == 3


@pytest.mark.parametrize("dear", ["a", "b"])
def test_the_cheaper_of_two_like_measurements_is_taken_and_a_vital_one_at_any_cost(dear):
    twins = X.assign(a=X["b"] + 0.03 * X["a"])
    selected = quick(costs={dear: 100, "e": 100}).fit(twins, Y).selected_
    assert dear not in selected
    assert {"e", *{"a", "b"} - {dear}} <= set(selected)


def test_a_scorer_that_names_a_label_judges_the_candidates():
    own = quick(metric=make_scorer(f1_score, pos_label="yes")).fit(X, Y)
    pd.testing.assert_frame_equal(own.candidates_, quick(metric="f1").fit(X, Y).candidates_)


def test_a_patients_visits_do_not_vouch_for_each_other():
    patients = np.arange(ROWS) // 4
    visits = X.iloc[patients].reset_index(drop=True) + 0.01 * rows(seed=2)
    labels = drawn(np.full(ROWS // 4, 0.5))[patients]
    assert quick().fit(visits, labels).candidates_["score"].max() > 0.9
    assert quick().fit(visits, labels, patients).candidates_["score"].max() < 0.75


def test_the_default_folds_make_do_with_two_hospitals():
    selector = hj.FeatureSelector().fit(X[:56], Y[:56], np.arange(56) % 2)
    assert "b" in selector.selected_
    assert set(selector.frequencies_) <= {0, 0.5, 1}


def test_the_order_of_rows_and_the_cores_change_nothing(fitted):
    order = np.random.default_rng(0).permutation(ROWS)
    other = quick(n_jobs=1).fit(X.iloc[order], Y[order])
    np.testing.assert_allclose(other.predict_proba(NEW), fitted.predict_proba(NEW), atol=1e-9)


def test_prediction_needs_only_the_selected_columns(fitted):
    expected, narrow = fitted.predict_proba(NEW), NEW[["e", "b"]]
    copy = pickle.loads(pickle.dumps(fitted))
    for table in (narrow, NEW.to_numpy(), csr_array(NEW.to_numpy()), fitted.transform(NEW)):
        np.testing.assert_allclose(copy.predict_proba(table), expected)
    np.testing.assert_array_equal(fitted.model_.predict(narrow), fitted.predict(NEW))
    with pytest.raises(hj.InputError, match="lacks the column 'e'"):
        fitted.predict(NEW.drop(columns="e"))
    with pytest.raises(hj.InputError, match="expecting 6 features"):
        fitted.predict(NEW.to_numpy()[:, :5])


def test_scikit_learns_scorers_take_the_selector_for_a_classifier(fitted):
    assert get_scorer("roc_auc")(fitted, X, Y) == roc_auc_score(Y, fitted.predict_proba(X)[:, 1])


def test_a_folder_keeps_the_choice_and_the_kernel_passes_its_check(fitted, tmp_path, monkeypatch):
    problem = clone(fitted).fit_problem(X, Y, folder=tmp_path)
    monkeypatch.delattr(choose, "_choose_afresh")
    again = clone(fitted)
    again.fit_problem(X, Y, folder=tmp_path)
    np.testing.assert_array_equal(again.predict_proba(NEW), fitted.predict_proba(NEW))
    pd.testing.assert_frame_equal(again.candidates_, fitted.candidates_)
    check = hj.cross_check(problem, again.support_)
    assert check.ok
    assert check.predictions == ROWS


def test_progress_rises_to_one_and_a_time_limit_is_reported(capsys):
    shares = []
    selector = quick(progress=shares.append, time_limit=0).fit(X, Y)
    assert shares == sorted(shares)
    assert shares[-1] == 1
    assert selector.notes_ == ["time_limit stopped the search at subsets of size 1."]
    quick(progress=True, max_features=1).fit(X[:20], Y[:20])
    assert "100%" in capsys.readouterr().err


def test_one_real_feature_is_found_among_thousands():
    labels = np.arange(40) % 2
    wide = np.random.default_rng(0).normal(size=(40, 3000))
    wide[:, 1234] += 3 * labels
    assert quick(max_features=4).fit(wide, labels).selected_ == ["x1234"]


def test_only_the_selector_takes_auto():
    with pytest.raises(hj.InputError, match="only FeatureSelector"):
        hj.Problem(X, Y, "auto")
