"""Searches of continuous functions."""

import numpy as np
import pytest
from scipy.optimize import rosen

import heartjax as hj

SMALL = {"population": 8, "evaluations": 1003, "repeats": 3}
LOW, HIGH = np.array([-1, 0.1, -50]), np.array([1, 0.3, 70])
NUMBERS = np.arange(1, 6)
TEXTBOOK = {
    "sphere": lambda x: x @ x,
    "rastrigin": lambda x: np.sum(x**2 - 10 * np.cos(2 * np.pi * x) + 10),
    "ackley": lambda x: (
        20 + np.e - 20 * np.exp(-0.2 * np.sqrt(x @ x / 5)) - np.exp(np.cos(2 * np.pi * x).mean())
    ),
    "griewank": lambda x: 1 + x @ x / 4000 - np.prod(np.cos(x / np.sqrt(NUMBERS))),
    "rosenbrock": rosen,
    "zakharov": lambda x: x @ x + (NUMBERS @ x / 2) ** 2 + (NUMBERS @ x / 2) ** 4,
}


def distance(x):
    return abs(x - np.float32([0.5, 0, 30])).max()


def test_the_device_and_the_host_find_the_same_points_within_the_bounds(layout):
    traced = hj.Function(distance, LOW, HIGH, name="function")
    called = hj.Function(lambda x: float(distance(np.float32(x))), LOW, HIGH)
    assert hj.plan(traced, "de").on_device and not hj.plan(called, "de").on_device
    first, second = (hj.search(each, "de", **SMALL) for each in (traced, called))
    np.testing.assert_allclose(first.positions, second.positions, rtol=1e-4)
    assert ((first.positions >= LOW) & (first.positions <= HIGH)).all()
    np.testing.assert_array_equal(first.fitness, traced(first.positions))
    assert ((first.fitness >= 0.1) & (first.fitness < first.curves[:, 0])).all()
    assert first.evaluations.tolist() == [1003] * 3
    assert (first.diversity[:, -1] < first.diversity[:, 0]).all()
    assert "n_selected" not in first.to_frame()


def test_a_known_minimum_keeps_the_digits_that_an_offset_would_cost():
    def biased(x):
        return 3000.1 + float(x @ x) if x[0] < 0.5 else np.nan

    result = hj.search(hj.Function(biased, -1, 1, 3, minimum=3000.1), "de", **SMALL)
    np.testing.assert_allclose(result.regret, (result.positions**2).sum(1), atol=1e-12, rtol=1e-6)
    assert result.regret.min() < 1e-6


def test_luck_on_one_function_does_not_repeat_on_the_next():
    function = hj.Function(distance, LOW, HIGH)
    labelled = {"distance": function, "again": function}
    first, second = hj.sweep(labelled, "de", 8, evaluations=20, repeats=3).results
    assert not np.isin(first.positions[:, 2], second.positions[:, 2]).any()
    alone = hj.search(function, "de", 8, evaluations=20, repeats=3)
    np.testing.assert_array_equal(first.positions, alone.positions)


def test_a_function_that_catches_jaxs_refusal_runs_from_the_host():
    def guarded(x):
        try:
            return float(x[0])
        except Exception:
            return 1e10

    assert not hj.Function(guarded, -1, 1, 3).on_device


def test_an_array_that_changes_in_place_changes_the_function():
    shift = np.zeros(3)
    function = hj.Function(lambda x: ((x - shift) ** 2).sum(), -1, 1, 3)
    for shift[:] in (0, 50):
        result = hj.search(function, "de", **SMALL)
        np.testing.assert_allclose(result.fitness, ((result.positions - shift) ** 2).sum(1), 1e-5)


def test_a_host_function_is_known_by_its_values_and_not_by_its_count_of_calls():
    class Suite:
        calls, offset = 0, 0

        def evaluate(self, x):
            self.calls += 1
            return float(x[0]) + self.offset

    suite = Suite()
    first, again = (hj.Function(suite.evaluate, -1, 1, 3).digest for _ in range(2))
    suite.offset = 1
    assert first == again != hj.Function(suite.evaluate, -1, 1, 3).digest


def test_noise_from_numpy_is_not_frozen_into_a_program():
    noisy = hj.Function(lambda x: (x**2).sum() + np.random.random(), -1, 1, 3)
    assert not noisy.on_device
    assert len(set(noisy(np.zeros((4, 3))))) == 4


@pytest.mark.parametrize("name", TEXTBOOK)
def test_classic_functions_are_the_textbook_ones(name):
    centred, shifted = (hj.function(prefix + name, 5) for prefix in ("", "shifted_"))
    points = np.float32(np.random.default_rng(0).uniform(centred.low, centred.high, (4, 5)))
    expected = [TEXTBOOK[name](point) for point in np.float64(points)]
    np.testing.assert_allclose(centred(points), expected, rtol=1e-4)
    shift = 0.8 * centred.high * (2 * (NUMBERS * (5**0.5 - 1) / 2 % 1) - 1)
    np.testing.assert_allclose(shifted(points + shift), expected, rtol=1e-3)
    assert centred.on_device and shifted.on_device and centred.digest != shifted.digest


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: hj.Function(distance, 0, 1), "Give dimensions"),
        (lambda: hj.Function(distance, [0, 2, 0], 1), "not in coordinate 1"),
        (lambda: hj.Function(distance, LOW, HIGH, 4), "or 4 of them"),
        (lambda: hj.Function(distance, 0, np.inf, 3), "must be finite"),
        (lambda: hj.Function(lambda x: x, 0, 1, 3), r"one number .* shape \(3,\)"),
        (lambda: hj.Function(lambda x: x[2], 0, 1, 2), "fails on 2 numbers"),
        (lambda: hj.function("spear"), "Did you mean 'sphere'"),
        (lambda: hj.search(hj.function("sphere"), "ga"), "ga moves bits.* Use cs"),
        (lambda: hj.search(hj.function("sphere"), "de", transfer="s1"), "no transfer function"),
    ],
)
def test_a_bad_function_or_setting_is_named(make, message):
    with pytest.raises(hj.InputError, match=message):
        make()
