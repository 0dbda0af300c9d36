"""Memory grows in step with the population, and both ways to compare its members agree."""

import jax
import jax.extend
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from optimizers.toy import by_hand

from heartjax.engine.generation import advance, begin, over_repeats
from heartjax.optimizers import distribution, genetic
from heartjax.optimizers.draws import Draws, repeat_keys
from heartjax.optimizers.registry import OPTIMIZERS
from heartjax.optimizers.transfer import TRANSFERS


def largest_array(jaxpr):
    own = [each.aval.size for step in jaxpr.eqns for each in step.outvars]
    return max([0, *own, *map(largest_array, jax.extend.core.subjaxprs(jaxpr))])


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_no_array_grows_with_the_square_of_the_population(name):
    population, features = 10_000, 10
    program, inputs = by_hand(name, TRANSFERS["threshold"], population, features, 5, most=3)

    def score(masks, _):
        return masks.sum(2, dtype=jnp.float32)

    def generation(keys):
        runs, _ = begin(program, inputs, keys, score, over_repeats)
        return advance(program, inputs, runs, score, over_repeats)

    traced = jax.make_jaxpr(generation)(repeat_keys(0, 1))
    assert largest_array(traced.jaxpr) <= 40 * population * features


@pytest.mark.parametrize("count", [90, 3000])
def test_repeated_drafts_are_found(count):
    marks = np.random.default_rng(0).integers(2**32 - count, 2**32, count, dtype=np.uint32)
    found = jax.jit(distribution._repeated)(marks)
    np.testing.assert_array_equal(found, pd.Series(marks).duplicated())


def test_a_large_roulette_wheel_picks_as_a_small_one_does(monkeypatch):
    def spin():
        fitness = np.random.default_rng(0).uniform(size=600).astype(np.float32)
        return jax.jit(lambda key: genetic._roulette(fitness, Draws(key), (2, 300)))(key)

    [key] = repeat_keys(0, 1)
    searched = spin()
    monkeypatch.setattr(genetic, "MOST_PAIRWISE", 600)
    np.testing.assert_array_equal(searched, spin())
