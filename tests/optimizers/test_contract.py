"""What holds for every optimizer and every transfer function."""

import jax
import numpy as np
import pytest
from optimizers.toy import errors, recover

import heartjax as hj
from heartjax.optimizers.registry import OPTIMIZERS
from heartjax.optimizers.transfer import TRANSFERS

PLANTED = np.arange(14) % 3 == 0
# The driver applies a transfer function, so a few optimizers can stand for all. These differ most:
# in their phases, in their batches, in reading `space.flips`, and in retiring individuals.
PAIRS = [
    (name, transfer)
    for name in OPTIMIZERS
    for transfer in (TRANSFERS if name in ("cs", "hho", "pso", "lshade") else ["threshold"])
]


def layout(runs):
    return jax.tree.map(lambda leaf: (leaf.shape, leaf.dtype), runs)


def test_jax_tells_all_optimizers_apart_so_that_none_gets_anothers_program():
    structures = [jax.tree.structure(hj.optimizer(name)) for name in OPTIMIZERS]
    assert [structures.count(each) for each in structures] == [1] * len(OPTIMIZERS)


@pytest.mark.parametrize(("name", "transfer"), PAIRS)
def test_a_search_is_repeatable_consistent_and_improves(name, transfer):
    def run(seed):
        return recover(name, transfer, PLANTED, population=9, steps=40, seed=seed)

    with jax.numpy_rank_promotion("raise"), jax.numpy_dtype_promotion("strict"):
        history, again, other = run(0), run(0), run(1)
    jax.tree.map(np.testing.assert_array_equal, history, again)
    assert (history.masks != other.masks).any()
    assert layout(history.first) == layout(history.last)

    start, end = history.first.state, history.last.state
    low, high, _ = TRANSFERS[transfer].space
    for positions, masks, fitness in (end.population, end.best):
        assert positions.dtype == fitness.dtype == np.float32
        assert ((low <= positions) & (positions <= high)).all()
        retired = np.isinf(fitness) & (name == "lshade")
        np.testing.assert_array_equal(fitness[~retired], errors(masks, PLANTED)[~retired])
        if not transfer.startswith("s"):
            np.testing.assert_array_equal(masks, positions > 0.5)

    assert (np.diff([start.best.fitness, *history.curves], axis=0) <= 0).all()
    assert (end.best.fitness <= end.population.fitness.min(axis=1)).all()
    assert end.best.fitness.mean() <= start.best.fitness.mean() - 1


def test_all_documented_optimizers_and_transfer_functions_are_registered():
    names = {"cs", "fpa", "woa", "hho", "mfo", "ga", "pso", "gwo", "de", "random", "auto"}
    names |= {"ssa", "sca", "sma", "eo", "lshade", "nsga2", "sffs"}
    assert names <= set(OPTIMIZERS)
    assert set(TRANSFERS) == {"threshold", *(kind + n for kind in "sv" for n in "1234")}


def test_an_optimizer_is_found_by_name_class_or_instance():
    kind = OPTIMIZERS["hho"]
    assert hj.optimizer("HHO") == hj.optimizer(kind) == hj.optimizer(kind()) == kind()
    changed = hj.optimizer(kind(beta=1.2), levy_scale=0.01)
    assert (changed.beta, changed.levy_scale) == (1.2, 0.01)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"paa": 0.1}, "Did you mean 'pa'"),
        ({"pa": 1.5}, "cs.pa must be a number from 0 to 1"),
        ({"pa": np.nan}, "cs.pa must be a number"),
        ({"pa": "high"}, "cs.pa must be a number"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(hj.InputError, match=message):
        hj.optimizer("cs", **settings)
