"""Each p-value is checked by listing every outcome of its null hypothesis."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import heartjax as hj


def compared(values):
    """Compare the optimizers of (datasets, optimizers, repeats)."""
    rows = [(f"d{d}", f"o{o}", 30, value) for (d, o, _), value in np.ndenumerate(values)]
    return hj.compare(pd.DataFrame(rows, columns=["dataset", "optimizer", "population", "fitness"]))


def both_tails(outcomes, seen):
    return min(1, 2 * min(np.mean(outcomes <= seen), np.mean(outcomes >= seen)))


@pytest.mark.parametrize("datasets", [2, 5, 9, 16])
@pytest.mark.parametrize("levels", [4, 1000])
def test_wilcoxon_is_exact_with_zeros_and_ties(datasets, levels):
    whole = np.random.default_rng(datasets).integers(levels, size=(datasets, 2)) + np.array([0, 1])
    gaps = whole[:, 0] - whole[:, 1]
    gaps = gaps[gaps != 0]
    ranks = stats.rankdata(abs(gaps))
    outcomes = np.array(list(itertools.product([0, 1], repeat=len(gaps)))) @ ranks
    # In tenths, equal gaps differ in their last bits.
    found = compared(0.1 * whole[..., None]).pairs["p_value"].item()
    assert found == pytest.approx(both_tails(outcomes, ranks[gaps > 0].sum()))


@pytest.mark.parametrize("repeats", [1, 4, 7])
@pytest.mark.parametrize("levels", [3, 1000])
def test_mann_whitney_is_exact_with_ties(repeats, levels):
    values = np.random.default_rng(repeats).integers(levels, size=(2, repeats)) + np.array(
        [[0], [1]]
    )
    ranks = stats.rankdata(values)
    outcomes = np.array([sum(each) for each in itertools.combinations(ranks, repeats)])
    found = compared(values[None]).pairs["p_value"].item()
    assert found == pytest.approx(both_tails(outcomes, ranks[:repeats].sum()))


def test_four_misses_in_twenty_against_none_are_no_clear_difference():
    values = np.zeros((1, 2, 20))
    values[0, 0, :4] = 1
    expected = stats.fisher_exact([[4, 16], [0, 20]]).pvalue
    assert compared(values).pairs["p_value"].item() == pytest.approx(expected) and expected > 0.1


@pytest.mark.parametrize("shape", [(2, 3), (6, 3), (3, 4), (2, 5)])
@pytest.mark.parametrize("levels", [2, 3, 1000])
def test_friedman_is_exact_with_ties(shape, levels):
    values = np.random.default_rng(1).integers(levels, size=shape)
    ranks = stats.rankdata(values, axis=1)
    orders = np.array(list(itertools.product(*map(itertools.permutations, ranks))))
    expected = np.mean((orders.sum(axis=1) ** 2).sum(axis=1) >= (ranks.sum(axis=0) ** 2).sum())
    found = compared(values[..., None])
    assert found.friedman_p == pytest.approx(expected)
    assert found.friedman_statistic == pytest.approx(stats.friedmanchisquare(*values.T).statistic)


def test_too_many_orders_to_count_are_sampled_alike_whatever_the_order_of_datasets():
    values = np.random.default_rng(0).normal(size=(2, 10, 1)) + np.arange(10)[:, None] / 3
    first, second = compared(values), compared(values[::-1])
    # With two blocks, Friedman's statistic rises with their rank correlation.
    expected = stats.spearmanr(*values[..., 0], alternative="greater").pvalue
    assert first.friedman_p == second.friedman_p == pytest.approx(expected, abs=0.005)
    assert "permutations" in first.method


def test_many_datasets_get_the_usual_approximations():
    values = np.random.default_rng(0).integers(30, size=(400, 3))
    found = compared(values[..., None])
    assert found.friedman_p == pytest.approx(stats.friedmanchisquare(*values.T).pvalue)
    pair = found.pairs.iloc[0]
    first, second = (values[:, int(pair[each][1])] for each in ("first", "second"))
    assert pair["p_value"] == pytest.approx(stats.wilcoxon(first, second).pvalue)
