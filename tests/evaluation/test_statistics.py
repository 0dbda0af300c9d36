import numpy as np
import pandas as pd
import pytest
from scipy import stats

import heartjax as hj
from heartjax.evaluation.statistics import corrected_mean, holm


def runs(values, measure="fitness"):
    """Lay out (datasets, optimizers, repeats) as the rows of a sweep."""
    rows = [
        (f"set{dataset}", "abc"[optimizer], 30, repeat, value)
        for (dataset, optimizer, repeat), value in np.ndenumerate(values)
    ]
    return pd.DataFrame(rows, columns=["dataset", "optimizer", "population", "repeat", measure])


def test_the_nadeau_bengio_interval_equals_hand_arithmetic():
    # Variance 0.025, so the error is sqrt((1/5 + 1/4) * 0.025) = 0.106066; t(4) is 2.776445.
    estimate = corrected_mean([0.1, 0.2, 0.3, 0.4, 0.5], test_to_train=0.25)
    assert estimate == pytest.approx((0.3, 0.005514, 0.594486, 0.047421), abs=1e-6)


def test_without_shared_rows_the_interval_is_students():
    values = np.random.default_rng(0).normal(0.3, 1, 20)
    test = stats.ttest_1samp(values, 0)
    expected = (values.mean(), *test.confidence_interval(), test.pvalue)
    assert corrected_mean(values, 0) == pytest.approx(expected)


def test_undefined_scores_are_left_out():
    assert corrected_mean([0.1, np.nan, 0.3], 0.25) == corrected_mean([0.1, 0.3], 0.25)


def test_no_difference_in_any_fold_is_not_significant():
    assert corrected_mean(np.zeros(5), 0.25) == (0, 0, 0, 1)


@pytest.mark.parametrize(("shift", "direction"), [(0, 1), (-0.1, 0), (-0.6, -1)])
def test_the_direction_says_where_the_interval_lies(shift, direction):
    assert corrected_mean(np.linspace(0.1, 0.5, 5) + shift, 0.25).direction == direction


@pytest.mark.parametrize(
    ("p_values", "adjusted"),
    [([0.01, 0.04, 0.03, 0.005], [0.03, 0.06, 0.06, 0.02]), ([0.9, 0.6], [1, 1]), ([0.2], [0.2])],
)
def test_holm_equals_hand_arithmetic(p_values, adjusted):
    np.testing.assert_allclose(holm(p_values), adjusted)


def test_several_datasets_get_friedman_and_wilcoxon_tests():
    values = np.random.default_rng(0).normal([[1.0], [0.0], [0.5]], 0.7, (9, 3, 4))
    means = values.mean(axis=2)
    by_name = dict(zip("abc", means.T, strict=True))
    comparison = hj.compare(runs(values))
    ranks = dict(zip("abc", stats.rankdata(means, axis=1).mean(axis=0), strict=True))
    assert comparison.ranks.to_dict() == pytest.approx(ranks)
    assert comparison.ranks.index.tolist() == ["b", "c", "a"]
    friedman = stats.friedmanchisquare(*means.T)
    assert comparison.friedman_statistic == pytest.approx(friedman.statistic)
    assert comparison.friedman_p == pytest.approx(friedman.pvalue, abs=0.01)
    assert len(comparison.pairs) == 3
    for pair in comparison.pairs.itertuples():
        first, second = by_name[pair.first], by_name[pair.second]
        assert pair.p_value == pytest.approx(stats.wilcoxon(first, second).pvalue)
        assert pair.difference == pytest.approx(np.mean(first - second))
    np.testing.assert_allclose(comparison.pairs["p_holm"], holm(comparison.pairs["p_value"]))


def test_one_dataset_gets_a_mann_whitney_test_over_repeats():
    values = np.random.default_rng(0).normal([[0.0], [1.0]], 1, (1, 2, 12))
    comparison = hj.compare(runs(values))
    assert comparison.pairs["p_value"].item() == pytest.approx(
        stats.mannwhitneyu(*values[0]).pvalue
    )
    assert np.isnan(comparison.friedman_p)


def test_four_datasets_are_too_few_for_friedmans_approximation():
    ranks = np.array([[1.0, 2, 3], [1, 2, 3], [1, 3, 2], [1, 3, 2]])
    assert stats.friedmanchisquare(*ranks.T).pvalue == pytest.approx(0.0498, abs=1e-4)
    comparison = hj.compare(runs(ranks[..., None]))
    assert comparison.friedman_p == pytest.approx(90 / 6**4)
    assert "p = 0.0694 (exact)" in comparison.method and "no pair could" in comparison.method


def test_problems_of_one_table_count_as_one_dataset():
    values = np.random.default_rng(0).normal([[0.0], [2.0], [4.0]], 1, (6, 3, 4))
    found = hj.compare(runs(values).assign(base_table=np.repeat(["x", "y"], 36)))
    expected = hj.compare(runs(values.reshape(2, 3, 3, 4).mean(axis=1)))
    assert "over 2 datasets" in found.method and "6 problems count as 2" in found.method
    assert found.friedman_p == expected.friedman_p == pytest.approx(1 / 6)
    pd.testing.assert_frame_equal(found.pairs, expected.pairs)


def test_running_one_problem_again_adds_no_evidence():
    values = np.random.default_rng(0).normal([[0.0], [1.0]], 1, (1, 2, 5))
    again = hj.compare(runs(values.repeat(7, axis=0)).assign(base_table="x"))
    pd.testing.assert_frame_equal(again.pairs, hj.compare(runs(values)).pairs)
    assert "Mann-Whitney" in again.method


def test_a_higher_test_score_ranks_first():
    values = np.array([[[0.7, 0.72], [0.8, 0.82]]])
    assert hj.compare(runs(values, "test_score"), "test_score").ranks.index[0] == "b"


@pytest.mark.parametrize("datasets", [1, 4])
def test_equal_optimizers_do_not_differ(datasets):
    assert hj.compare(runs(np.full((datasets, 3, 5), 0.2))).pairs["p_holm"].tolist() == [1, 1, 1]


def test_one_optimizer_cannot_be_compared():
    with pytest.raises(ValueError, match="two or more optimizers"):
        hj.compare(runs(np.ones((2, 1, 3))))
