import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats
from sklearn import metrics

from heartjax import InputError
from heartjax.evaluation.assessment import Untouched
from heartjax.evaluation.measures import measures


def two_classes(truth, risks, groups=None):
    both = np.column_stack([1 - risks, risks])
    return Untouched(np.array(["well", "ill"]), truth, both.argmax(axis=1), both, both, groups)


def simulated(rows=120, seed=0, shift=0.0, stretch=1.0):
    rng = np.random.default_rng(seed)
    odds = rng.normal(-0.5, 1.5, rows)
    truth = (rng.random(rows) < special.expit(odds)).astype(int)
    return truth, special.expit(shift + stretch * odds)


def likeliest(truth, odds_of, start):
    def loss(weights):
        return np.logaddexp(0, (1 - 2 * truth) * odds_of(weights)).sum()

    return optimize.minimize(loss, start, tol=1e-9).x


@pytest.fixture(scope="module")
def example():
    truth, risks = simulated()
    risks = risks.round(2).clip(0.01, 0.99)  # with ties, and some exactly at the threshold
    return truth, risks, measures(two_classes(truth, risks), threshold=0.3)


def test_two_classes_get_scikit_learns_figures(example):
    truth, risks, found = example
    called = risks >= 0.3
    expected = {
        "auc": metrics.roc_auc_score(truth, risks),
        "brier": metrics.brier_score_loss(truth, risks),
        "mean_predicted": risks.mean(),
        "observed": truth.mean(),
        "sensitivity": metrics.recall_score(truth, called),
        "specificity": metrics.recall_score(truth, called, pos_label=0),
        "ppv": metrics.precision_score(truth, called),
        "npv": metrics.precision_score(truth, called, pos_label=0),
    }
    assert found.table["estimate"][list(expected)].to_dict() == pytest.approx(expected)
    assert found.table.eval("low < estimate < high").all()
    assert not found.warnings


@pytest.mark.parametrize(("shift", "stretch"), [(0, 1), (6, 1), (1, 5), (0, 0.01), (0, -1)])
def test_calibration_maximises_the_likelihood(shift, stretch):
    truth, risks = simulated(50, shift=shift, stretch=stretch)
    odds, found = special.logit(risks), measures(two_classes(truth, risks)).table["estimate"]
    _, slope = likeliest(truth, lambda w: w[0] + w[1] * odds, [0, 0])
    [intercept] = likeliest(truth, lambda w: w[0] + odds, [0])
    assert found["calibration_slope"] == pytest.approx(slope, rel=1e-3)
    assert found["calibration_intercept"] == pytest.approx(intercept, abs=1e-4)


def test_intervals_are_near_wilsons_and_delongs(example):
    truth, risks, found = example
    ill, well = risks[truth == 1], risks[truth == 0]
    wilson = stats.binomtest(int((ill >= 0.3).sum()), len(ill)).proportion_ci(method="wilson")
    assert_allclose(found.table.loc["sensitivity", ["low", "high"]], wilson, atol=0.005)
    wins = (ill[:, None] > well) + (ill[:, None] == well) / 2
    error = np.sqrt(sum(wins.mean(axis).var(ddof=1) / wins.shape[1 - axis] for axis in (0, 1)))
    _, low, high = found.table.loc["auc"]
    assert high - low == pytest.approx(2 * 1.96 * error, rel=0.05)


def test_net_benefit_weighs_false_positives_by_the_thresholds_odds(example):
    truth, risks, found = example
    called, row = risks >= 0.2, found.decision_curve.loc[0.2]
    assert row["estimate"] == pytest.approx(np.mean(called * np.where(truth, 1, -0.25)))
    assert row["treat_all"] == pytest.approx(np.mean(np.where(truth, 1, -0.25)))
    assert row["low"] < row["estimate"] < row["high"]


def test_copies_in_one_group_do_not_narrow_the_intervals():
    truth, risks = simulated(40)
    copied = two_classes(np.tile(truth, 5), np.tile(risks, 5), np.tile(np.arange(40), 5))
    assert_allclose(measures(copied).table, measures(two_classes(truth, risks)).table)


def test_a_few_groups_that_agree_give_no_narrower_intervals_than_their_rows():
    truth, risks = (np.tile(each, 3) for each in simulated(20))
    grouped = two_classes(truth, risks, np.repeat(np.arange(3), 20))
    assert_allclose(measures(grouped).table, measures(grouped._replace(groups=None)).table)


def test_risks_that_are_clearly_too_high_are_said_to_be():
    truth, risks = simulated(80, shift=1.7)
    [warning] = measures(two_classes(truth, risks, np.arange(80) % 2)).warnings
    assert f"too high: they average {risks.mean():.2f}, against {truth.mean():.2f}" in warning


def test_risks_of_exactly_0_and_1_give_finite_measures_and_a_note():
    truth, risks = simulated(60)
    found = measures(two_classes(truth, (3 * risks).round() / 3))
    assert np.isfinite(found.table).all(axis=None)
    assert "exactly 0 or 1" in found.notes[-1]


def test_perfect_predictions_keep_an_interval_and_have_no_slope():
    truth = np.arange(20) % 2
    table = measures(two_classes(truth, 0.1 + 0.8 * truth)).table
    assert table.loc["auc", "low"] < 0.9 and table.loc["auc", "high"] == pytest.approx(1)
    assert table.loc["calibration_slope"].isna().all()


@pytest.mark.parametrize("rows", [1, 12])
def test_rows_of_one_class_get_the_measures_that_they_define(rows):
    found = measures(two_classes(np.ones(rows, int), np.linspace(0.6, 0.9, rows)))
    assert found.table["estimate"][["auc", "specificity", "calibration_slope"]].isna().all()
    assert found.table.loc["sensitivity", "estimate"] == 1
    assert "Every row is of class ill" in found.notes[0]


def test_a_model_without_probabilities_is_measured_by_its_own_calls():
    truth, risks = simulated(40)
    found = measures(two_classes(truth, risks)._replace(probabilities=None), threshold=0.1)
    assert found.threshold is None and found.decision_curve is None
    assert "brier" not in found.table.index
    assert found.to_dict()["sensitivity"]["estimate"] == metrics.recall_score(truth, risks > 0.5)


def test_several_classes_are_averaged_and_also_measured_singly():
    rng, truth = np.random.default_rng(0), np.arange(45) % 3
    shares = special.softmax(np.eye(3)[truth] + rng.normal(size=(45, 3)), axis=1)
    predicted = shares.argmax(axis=1)
    found = measures(Untouched(np.array(list("abc")), truth, predicted, shares, shares))
    expected = [
        metrics.roc_auc_score(truth, shares, multi_class="ovr"),
        sum(metrics.brier_score_loss(truth == at, shares[:, at]) for at in range(3)),
        metrics.accuracy_score(truth, predicted),
        metrics.balanced_accuracy_score(truth, predicted),
    ]
    assert_allclose(found.table["estimate"], expected)
    recalls = found.by_class["estimate"].xs("sensitivity", level="measure")
    assert_allclose(recalls, metrics.recall_score(truth, predicted, average=None))


def test_values_get_errors_a_slope_and_a_warning_if_they_are_off():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=50)
    predicted = 1 + truth / 2 + rng.normal(0, 0.2, 50)
    found = measures(Untouched(np.array([]), truth, predicted, None, None))
    scorers = (metrics.r2_score, metrics.root_mean_squared_error, metrics.mean_absolute_error)
    expected = [*(each(truth, predicted) for each in scorers), np.polyfit(predicted, truth, 1)[0]]
    assert_allclose(found.table["estimate"][:4], expected)
    assert "too high" in found.warnings[0] and "too cautious" in found.notes[0]


@pytest.mark.parametrize("threshold", [0, 1, 20, "high"])
def test_a_threshold_that_is_no_risk_is_refused(threshold):
    with pytest.raises(InputError, match="threshold must be"):
        measures(two_classes(*simulated(10)), threshold)
