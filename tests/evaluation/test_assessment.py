import numpy as np
import pandas as pd
import pytest
from scipy import stats

from heartjax.evaluation.assessment import Assessment, Untouched

ROWS = 200


def assessed(scores, baseline=None, bounds=(0, 1), **options):
    scores = np.array(scores, float)
    rows = Untouched(np.arange(2), *[np.arange(ROWS) % 2] * 2, None, None)
    masks = np.tile([True, False, False], (len(scores), 1))
    baseline = scores if baseline is None else np.array(baseline)
    found = (scores, baseline, scores, 1 / (len(scores) - 1), pd.DataFrame(), None, rows, [])
    return Assessment("score", list("abc"), masks, *found, bounds, **options)


@pytest.mark.parametrize("score", [0.5, 0.8, 1.0])
def test_folds_that_agree_leave_the_uncertainty_of_the_rows(score):
    expected = stats.binomtest(round(score * ROWS), ROWS).proportion_ci(method="wilson")
    assert assessed([score] * 5).interval == pytest.approx(expected, abs=0.007)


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
    assert "With all features (3)" in repr(assessed([0.7, 0.8], baseline_size=3))
    assert "With all allowed features (2)" in repr(assessed([0.7, 0.8], baseline_size=2))
