import math

import jax
import numpy as np
import pytest
from optimizers.scripted import SIGMA, quickly_compiled
from scipy import stats

from heartjax.optimizers.base import distinct_others
from heartjax.optimizers.draws import Draws, levy_sigma, repeat_keys, stable_order

COUNT = 20_000
KEYS = repeat_keys(0, 6000)


def sample(draw):
    return np.asarray(quickly_compiled(lambda key: draw(Draws(key)))(KEYS[0]), np.float64)


def per_repeat(draw):
    return np.asarray(quickly_compiled(jax.vmap(lambda key: draw(Draws(key))))(KEYS))


def assert_uncorrelated(series):
    correlations = np.corrcoef(series) - np.eye(len(series))
    assert abs(correlations).max() < 5 / math.sqrt(len(series[0]))


def assert_equally_likely(outcomes, possible):
    _, counts = np.unique(outcomes, axis=0, return_counts=True)
    assert len(counts) == possible
    assert stats.chisquare(counts).pvalue > 1e-3


def test_uniform_numbers_fill_the_open_unit_interval_evenly():
    values = sample(lambda draws: draws.uniform((COUNT,)))
    assert 0 < values.min() < values.max() < 1
    assert (values.mean(), values.var()) == pytest.approx((1 / 2, 1 / 12), rel=0.02)
    assert stats.kstest(values, "uniform").pvalue > 1e-3
    assert_uncorrelated([values[lag : lag - 40] for lag in range(40)])


def test_normal_numbers_are_standard():
    values = sample(lambda draws: draws.normal((COUNT,)))
    assert (values.mean(), values.std()) == pytest.approx((0, 1), abs=0.025)
    assert stats.kstest(values, "norm").pvalue > 1e-3


@pytest.mark.parametrize("bits", [0, 2**31 - 1, 2**31, 2**32 - 1])
def test_extreme_bits_give_finite_steps_and_integers_in_range(bits):
    class Stuck(Draws):
        def bits(self, shape):
            return jax.numpy.full(shape, bits, np.uint32)

    draws = Stuck(KEYS[0])
    assert 0 < draws.uniform(()) < 1
    assert 0 <= draws.integers((), 2**30) < 2**30
    assert np.isfinite(draws.levy((), 0.3))


def test_integers_are_equally_likely():
    values = sample(lambda draws: draws.integers((COUNT,), 7))
    assert set(values) == set(range(7))
    assert_equally_likely(values, 7)


def test_calls_streams_steps_and_repeats_are_uncorrelated():
    @quickly_compiled
    def four(key, step):
        sources = [Draws(key, step, stream) for stream in (0, 1)]
        return [draws.uniform((COUNT,)) for draws in sources for _ in range(2)]

    series = [each for key in KEYS[:4] for step in range(4) for each in four(key, step)]
    assert_uncorrelated(series)
    np.testing.assert_array_equal(four(KEYS[0], 0), series[:4])


def test_single_numbers_are_uniform_and_uncorrelated_from_step_to_step():
    def three(step):
        draws = Draws(KEYS[0], step)
        return [draws.uniform(()) for _ in range(3)]

    series = np.asarray(quickly_compiled(jax.vmap(three))(np.arange(COUNT)))
    assert stats.kstest(series.ravel(), "uniform").pvalue > 1e-3
    assert_uncorrelated([*series[:, 1:], *series[:, :-1]])


def test_a_key_depends_on_the_seed_and_its_repeat_alone():
    np.testing.assert_array_equal(repeat_keys(0, 5), KEYS[:5])
    assert len(np.unique([*KEYS, *repeat_keys(1, 100)], axis=0)) == len(KEYS) + 100


def test_levy_sigma_is_mantegnas():
    assert float(levy_sigma(1.5)) == pytest.approx(SIGMA, rel=1e-5)
    assert float(levy_sigma(1.0)) == pytest.approx(1, rel=1e-5)


def test_levy_steps_follow_mantegnas_distribution():
    first, second = np.random.default_rng(0).standard_normal((2, COUNT))
    values = sample(lambda draws: draws.levy((COUNT,)))
    assert stats.ks_2samp(values, SIGMA * first / abs(second) ** (1 / 1.5)).pvalue > 1e-3


def test_all_permutations_are_equally_likely():
    orders = per_repeat(lambda draws: draws.permutation(4))
    assert (np.sort(orders) == np.arange(4)).all()
    assert_equally_likely(orders, 24)


@pytest.mark.parametrize("size", [1, 30, 513])
def test_sorting_keeps_ties_in_order(size):
    values = np.random.default_rng(0).choice(np.float32([0, 0.25, 1, np.inf]), size)
    order = quickly_compiled(stable_order)(values)
    np.testing.assert_array_equal(order, np.argsort(values, kind="stable"))


@pytest.mark.parametrize(("count", "but_self", "possible"), [(2, False, 20), (3, True, 24)])
def test_partners_are_distinct_and_equally_likely(count, but_self, possible):
    picks = per_repeat(lambda draws: distinct_others(draws, 5, count, but_self))
    for individual in range(5):
        partners = picks[:, :, individual].T
        assert np.diff(np.sort(partners)).all()
        assert set(partners.ravel()) == set(range(5)) - ({individual} if but_self else set())
        assert_equally_likely(partners, possible)
