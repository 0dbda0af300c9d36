"""The parts of model="auto", each against scikit-learn or a plain loop."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.dummy import DummyClassifier
from sklearn.kernel_ridge import KernelRidge as ReferenceKernelRidge
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import pairwise_distances

import heartjax as hj
from heartjax.auto import learners
from heartjax.auto.calibration import Calibration
from heartjax.auto.estimators import CalibratedClassifier, CalibratedRegressor
from heartjax.auto.learners import Forest, KernelRidge, Lesson, Linear
from heartjax.auto.pool import MOST_FEATURES, Pool
from heartjax.auto.rankings import forest_path, forward_path
from heartjax.auto.scales import Scales, limits_of, softened
from heartjax.auto.trials import inner_folds

X = np.random.default_rng(0).normal(size=(120, 8))
VALUES = 2 * X[:, 3] - X[:, 5] + np.random.default_rng(1).normal(size=120)


def pool_of(X, y, **options):
    problem = hj.Problem(X, y, DummyClassifier(), **options)
    return Pool.of(problem, problem.sample, np.arange(len(X)))


def test_a_rare_sign_weighs_no_more_than_a_common_one():
    matrix = np.column_stack([np.arange(100) < 2, np.arange(100) < 50, X[:100, 0], np.ones(100)])
    scaled = Scales(matrix)(matrix)
    np.testing.assert_allclose(np.ptp(scaled, axis=0)[[0, 1, 3]], [2, 2, 0])
    assert scaled[:, 2].std() == pytest.approx(1)


def test_only_values_far_from_all_others_are_limited():
    ages = np.append(np.arange(30, 80), [999, -999])
    mostly_zero, flag = np.append(np.zeros(48), [5, 20, 90, 300]), np.arange(52) == 0
    limits = limits_of(np.column_stack([ages, ages.clip(30), mostly_zero, flag, 0 * ages]))
    assert limits.T.tolist() == [[30, 79], [-np.inf, 79], *[[-np.inf, np.inf]] * 3]


def test_the_kernel_model_is_scikit_learns_on_the_same_kernel():
    rows, tests = softened(X[:100]), softened(X[100:])
    reach = np.sqrt((pairwise_distances(rows) ** 2).mean())
    reference = ReferenceKernelRidge(alpha=0.3, kernel="precomputed")
    reference.fit(np.exp(-pairwise_distances(rows) / reach), VALUES[:100] - VALUES[:100].mean())
    expected = reference.predict(np.exp(-pairwise_distances(tests, rows) / reach))
    found = KernelRidge(Lesson(X[:100], VALUES[:100], 0)).scores(X[100:])[:, 0]
    np.testing.assert_allclose(found, expected + VALUES[:100].mean(), atol=1e-6)


def test_a_tall_table_is_fitted_in_blocks_that_are_averaged(monkeypatch):
    whole = KernelRidge(Lesson(X, VALUES, 0)).predict(X)
    monkeypatch.setattr(learners, "_BLOCK_ROWS", 120)
    twice = KernelRidge(Lesson(X.repeat(2, axis=0), VALUES.repeat(2), 0))
    np.testing.assert_allclose(twice.predict(X), whole, atol=1e-9)


def test_a_forest_finds_a_step_and_its_column():
    forest = Forest(Lesson(X, (X[:, 2] > 0).astype(int), 2), trees=30, seed=0)
    assert forest.importances.argmax() == 2
    low, high = forest.predict(np.eye(8)[2] * [[-1.5], [1.5]])[:, 0]
    assert low < 0.2 < 0.8 < high


@pytest.mark.parametrize("present", [[0, 1, 2], [0, 2], [1, 2]])
def test_a_class_that_a_fold_lacks_is_unlikely_and_changes_no_other_odds(present):
    targets = np.array(present)[np.digitize(VALUES, [-1, 1][: len(present) - 1])]
    scores = Linear(Lesson(X, targets, 3), penalty=1.0).scores(X)
    expected = LogisticRegression(tol=1e-9).fit(X, targets).predict_proba(X)
    shares = np.exp(scores[:, present])
    np.testing.assert_allclose(shares / shares.sum(axis=1, keepdims=True), expected, atol=2e-3)
    assert shares.sum(axis=1).min() > 0.99


def test_calibration_recovers_a_known_slope_and_rate():
    rng = np.random.default_rng(0)
    odds = rng.normal(-1, 1.5, 20_000)
    targets = (rng.random(20_000) < expit(odds)).astype(int)
    scores = np.column_stack([0 * odds, 2 * odds + 3])
    calibration = Calibration.of(scores, targets)
    assert calibration.slope == pytest.approx(0.5, abs=0.02)
    np.testing.assert_allclose(calibration.probabilities(scores)[:, 1], expit(odds), atol=0.015)


def test_classes_that_part_fully_get_no_certainty_and_reversed_scores_none_of_their_sign():
    targets = np.arange(20) % 2
    scores = np.column_stack([0 * targets, 5.0 * targets])
    assert Calibration.of(scores, targets).probabilities(scores).max() == pytest.approx(
        11 / 12, 0.02
    )
    risks = Calibration.of(-scores, targets).probabilities(-scores)
    np.testing.assert_allclose(risks, 0.5, atol=0.01)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_a_linear_familys_coefficients_give_its_predictions(classes):
    table = X * np.arange(1, 9) + 100
    if not classes:
        model = CalibratedRegressor("linear", 0.8, [3.0], 0).fit(table, VALUES)
        np.testing.assert_allclose(table @ model.coef_[0] + model.intercept_, model.predict(table))
        return
    labels = np.digitize(VALUES, [-1, 1][: classes - 1])
    model = CalibratedClassifier("linear", 0.8, [0.3, -0.2, 1.0][:classes], 0).fit(table, labels)
    plain = LogisticRegression()
    plain.coef_, plain.intercept_, plain.classes_ = model.coef_, model.intercept_, model.classes_
    np.testing.assert_allclose(plain.predict_proba(table), model.predict_proba(table))


def test_forward_steps_are_those_of_a_loop_over_ridge_regressions():
    mixed = X + 0.8 * np.roll(X, 1, axis=1)
    pool = pool_of(mixed, VALUES > 0, always=[6])
    matrix, outputs = pool.lesson.matrix, pool.lesson.outputs[:, 0]

    def objective(features):
        columns = matrix[:, pool.columns(features)]
        ridge = Ridge(15.0).fit(columns, outputs)
        return ((ridge.predict(columns) - outputs) ** 2).sum() + 15 * (ridge.coef_**2).sum()

    chosen = []
    for choice in forward_path(pool, [1, 2, 3, 4, 5]):
        chosen.append(min(set(range(7)) - set(chosen), key=lambda f: objective([*chosen, f])))
        assert np.flatnonzero(choice).tolist() == sorted(chosen)


def test_the_forest_brings_an_interacting_pair_forward():
    wide = np.random.default_rng(0).uniform(-1, 1, (400, 30))
    [pair] = forest_path(pool_of(wide, wide[:, 7] * wide[:, 23] > 0), [2], seed=0)
    assert np.flatnonzero(pair).tolist() == [7, 23]


def test_screening_keeps_a_shift_a_u_and_the_required_feature():
    wide = np.random.default_rng(0).normal(size=(100, 3000))
    labels = np.abs(wide[:, 2900]) > 0.7
    wide[:, 1700] += 2 * labels
    pool = pool_of(wide, labels, always=[5])
    assert pool.n_features == MOST_FEATURES
    assert {1699, 2899} <= set(pool.places.tolist())  # the free features are one fewer
    assert np.count_nonzero(pool.owners < 0) == 1


def test_leave_one_out_is_joined_into_folds_that_keep_groups_whole():
    groups = np.arange(120) // 3
    problem = hj.Problem(X, VALUES > 0, DummyClassifier(), cv="loo", groups=groups)
    folds, own = inner_folds(problem), groups[problem.rows.searched]
    assert len(folds) == 10
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(120))
    for train, test in folds:
        assert len(train) + len(test) == 120
        assert not set(own[train]) & set(own[test])
