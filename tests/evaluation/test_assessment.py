import numpy as np
import pandas as pd
import pytest
from scipy import stats

from heartjax.evaluation.assessment import Assessment, Untouched
from heartjax.evaluation.sampling_error import auc_error

ROWS = 200


def assessed(scores, baseline=None, bounds=(0, 1), **options):
    scores = np.array(scores, float)
    rows = Untouched(np.arange(2), *[np.arange(ROWS) % 2] * 2, None, None)
    masks = np.tile([True, False, False], (len(scores), 1))
    baseline = scores if baseline is None else np.array(baseline)
    found = (scores, baseline, scores, 1 / (len(scores) - 1), pd.DataFrame(), None, rows, [])
    return Assessment("score", list("abc"), masks, *found, bounds, **options)


@pytest.mark.parametrize("score", [0.5, 0.8])
def test_folds_that_agree_leave_the_uncertainty_of_their_rows(score):
    in_one_fold = stats.binom(ROWS // 5, score).std() / (ROWS // 5)
    margin = 1.96 * np.sqrt(1 / 5 + 1 / 4) * in_one_fold
    expected = (score - margin, score + margin)
    assert assessed([score] * 5).interval == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize(("scores", "beats"), [([0.8, 0.95], True), ([0.55, 0.95], False)])
def test_two_folds_beat_chance_only_if_each_clearly_does(scores, beats):
    found = assessed(scores, chance=0.5)
    assert found.interval[0] < 0.5
    assert found.beats_chance is beats
    assert ("no better than chance" in repr(found)) is not beats


def test_perfect_folds_leave_some_doubt():
    exact = stats.binomtest(ROWS, ROWS).proportion_ci()
    assert 0.96 < assessed([1.0] * 5).interval[0] < exact.low


@pytest.mark.parametrize(("ill", "shift"), [(50, 0), (20, 0), (50, 1.5), (20, 1.5)])
def test_the_error_of_an_auc_is_its_spread_over_samples(ill, shift):
    draws = np.random.default_rng(0).normal(size=(1000, 100))
    aucs = (draws[:, :ill, None] + shift > draws[:, None, ill:]).mean(axis=(1, 2))
    error = auc_error(aucs.mean(), np.array([ill, 100 - ill]))
    assert error == pytest.approx(aucs.std(), rel=0.15)


@pytest.mark.parametrize(("score", "beats"), [(0.58, False), (0.65, True)])
def test_only_an_interval_that_clears_chance_beats_it(score, beats):
    found = assessed([score] * 5, chance=0.5)
    assert found.beats_chance == beats
    assert ("no better than chance" in repr(found)) != beats


def test_the_headline_counts_the_families():
    found = assessed([0.8] * 3, families=["a forest", "a line", "a line"])
    assert found.sentences()[0] == "Model: a line in 2 of 3 outer folds, a forest in 1."


@pytest.mark.parametrize(("rows", "verdict"), [(2, "made no detectable difference"), (8, "helped")])
def test_an_equal_gain_in_each_fold_is_judged_as_by_a_sign_test(rows, verdict):
    assert (stats.binomtest(rows, rows).pvalue < 0.05) == (verdict == "helped")
    assert assessed([0.75 + rows / ROWS] * 2, [0.75] * 2).verdict == verdict


def test_choosing_every_feature_makes_no_difference_at_all():
    assert assessed([0.7, 0.8, 0.9]).difference == (0, 0, 0, 1)


def test_too_few_folds_for_a_steady_interval_are_pointed_out():
    assert "only 2 outer folds" in repr(assessed([0.7, 0.8]))
    assert "outer folds" not in repr(assessed([0.7, 0.8] * 2))


def test_a_tiny_error_keeps_its_digits():
    assert "new rows: -0.00000312 " in repr(assessed([-3.11e-6, -3.13e-6], bounds=(-np.inf, 0)))


def test_the_baseline_counts_only_the_allowed_features():
    assert "with all features (3)" in repr(assessed([0.7, 0.8], baseline_size=3))
    assert "with all allowed features (2)" in repr(assessed([0.7, 0.8], baseline_size=2))
