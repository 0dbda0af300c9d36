"""A user's own transfer function, and their own formula for the fitness."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from engine.samples import small_problem

import heartjax as hj

SMALL = {"population": 6, "iterations": 6, "repeats": 5, "table": True}


@pytest.mark.parametrize(
    ("own", "name"), [(jax.nn.sigmoid, "s2"), (lambda z: jnp.abs(jnp.tanh(z)), "v2")]
)
def test_a_plain_curve_sets_bits_or_flips_them_by_its_shape(own, name):
    problem = small_problem()
    mine, known = (hj.search(problem, "woa", transfer=each, **SMALL) for each in (own, name))
    np.testing.assert_array_equal(mine.curves, known.curves)
    assert mine.optimizer == {"s2": "woa-sigmoid", "v2": "woa-custom"}[name]


def test_a_transfer_function_sees_the_progress():
    def closing(z, progress):
        return jnp.where(progress < 0.5, 0.5, 1) + 0 * z

    result = hj.search(small_problem(), "woa", transfer=hj.SetBits(closing), **SMALL)
    assert (result.diversity[:, :3] > 0.2).all()
    assert (result.diversity[:, 3:] == 0).all()


@pytest.mark.parametrize(
    ("curve", "message"), [(jnp.tanh, "chance from 0 to 1"), (lambda z: np.exp(z), "jax.numpy")]
)
def test_a_bad_transfer_function_is_named(curve, message):
    with pytest.raises(hj.InputError, match=message):
        hj.search(small_problem(), "woa", transfer=curve)


def test_a_formula_decides_every_fitness(layout):
    problem = small_problem(formula=lambda loss, share: loss * (1 + jnp.sqrt(share)))
    masks = np.array(list(itertools.product([False, True], repeat=problem.n_features)))
    expected = (1 - problem.score(masks[1:])) * (1 + np.sqrt(masks[1:].mean(axis=1)))
    np.testing.assert_allclose(problem.fitness(masks), [np.inf, *expected], rtol=1e-6)
    np.testing.assert_allclose(problem.jax_fitness(masks), [np.inf, *expected], rtol=1e-6)
    result = hj.search(problem, "woa", **SMALL)
    assert result.optimum == pytest.approx(expected.min())
    np.testing.assert_allclose(result.pareto.losses, 1 - problem.score(result.pareto.masks))
    assert problem.digest != small_problem(formula=lambda loss, share: loss + share).digest


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"formula": "loss"}, "must be a function"),
        ({"formula": lambda loss: loss}, "must take the loss and the share"),
        ({"formula": lambda loss, share: max(loss, share)}, "jnp.where"),
        ({"formula": lambda loss, share: loss, "size_penalty": 0.1}, "Give one of them"),
    ],
)
def test_a_bad_formula_is_named(options, message):
    with pytest.raises(hj.InputError, match=message):
        small_problem(**options)
