import numpy as np
import pytest
from optimizers.scripted import D, N, Script, quickly_compiled
from scipy.special import erf

from heartjax.optimizers.draws import Draws, repeat_keys
from heartjax.optimizers.transfer import TRANSFERS, keep_at_most

S_CURVES = {
    "s1": lambda z: 1 / (1 + np.exp(-2 * z)),
    "s2": lambda z: 1 / (1 + np.exp(-z)),
    "s3": lambda z: 1 / (1 + np.exp(-z / 2)),
    "s4": lambda z: 1 / (1 + np.exp(-z / 3)),
}
V_CURVES = {
    "v1": lambda z: abs(erf(z * np.sqrt(np.pi) / 2)),
    "v2": lambda z: abs(np.tanh(z)),
    "v3": lambda z: abs(z) / np.sqrt(1 + z**2),
    "v4": lambda z: abs(2 / np.pi * np.arctan(np.pi * z / 2)),
}
PROPOSALS = np.random.default_rng(1).normal(0, 5, (N, D)).astype(np.float32)
BITS = np.random.default_rng(2).random((N, D)) < 0.5


def encode(name, proposals, origins):
    draws = Script()
    transfer = quickly_compiled(lambda *arrays: TRANSFERS[name](*arrays, draws))
    return *map(np.asarray, transfer(proposals, origins)), draws


@pytest.mark.parametrize(("name", "formula"), (S_CURVES | V_CURVES).items())
def test_each_curve_follows_its_formula(name, formula):
    z = np.linspace(-6, 6, 49)
    curve = quickly_compiled(TRANSFERS[name].curve)
    np.testing.assert_allclose(curve(z.astype(np.float32)), formula(z), atol=1e-6)


def test_the_threshold_clips_to_the_unit_range_and_sets_bits_above_a_half():
    positions, masks, _ = encode("threshold", np.float32([[-3, 0.5, 0.5001, 7]]), None)
    np.testing.assert_array_equal(positions, np.float32([[0, 0.5, 0.5001, 1]]))
    assert masks.tolist() == [[False, False, True, True]]


@pytest.mark.parametrize("name", S_CURVES)
def test_an_s_function_samples_bits_and_keeps_the_clipped_position(name):
    positions, masks, draws = encode(name, PROPOSALS, BITS.astype(np.float32))
    assert TRANSFERS[name].space[:2] == (-6, 6)
    np.testing.assert_array_equal(positions, PROPOSALS.clip(-6, 6))
    np.testing.assert_array_equal(masks, draws.U() < S_CURVES[name](PROPOSALS.clip(-6, 6)))


@pytest.mark.parametrize("name", V_CURVES)
def test_a_v_function_flips_bits_by_the_size_of_the_unclipped_move(name):
    positions, masks, draws = encode(name, PROPOSALS, BITS.astype(np.float32))
    flips = draws.U() < V_CURVES[name]((PROPOSALS - BITS).clip(-6, 6))
    np.testing.assert_array_equal(masks, BITS ^ flips)
    np.testing.assert_array_equal(positions, masks)


def test_a_v_function_starts_from_even_odds():
    uniform = np.random.default_rng(3).random((N, D), np.float32)
    positions, masks, _ = encode("v2", uniform, None)
    assert TRANSFERS["v2"].space[:2] == (0, 1)
    np.testing.assert_array_equal(masks, uniform > 0.5)
    np.testing.assert_array_equal(positions, masks)


MASKS = np.random.default_rng(4).random((2000, 10)) < np.linspace(0, 1, 2000)[:, None]


@quickly_compiled
def trim(masks, shares, limit):
    return keep_at_most(masks, shares, limit, Draws(repeat_keys(0, 1)[0]))


@pytest.mark.parametrize("limit", [0, 1, 4, 10])
def test_trimming_keeps_the_set_bits_with_the_highest_shares(limit):
    shares = np.random.default_rng(5).random(MASKS.shape).argsort(axis=1).astype(np.float32) / 9
    ranks = np.where(MASKS, -shares, 1).argsort(axis=1).argsort(axis=1)
    np.testing.assert_array_equal(trim(MASKS, shares, limit), MASKS & (ranks < limit))


@pytest.mark.parametrize("share", [0, 1])
def test_trimming_favours_no_feature_among_equal_shares(share):
    kept = np.asarray(trim(np.ones_like(MASKS), np.full(MASKS.shape, share, np.float32), 3))
    assert kept.sum(axis=1).max() == 3
    np.testing.assert_allclose(kept.mean(axis=0), 0.3, atol=0.04)
