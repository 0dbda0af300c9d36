"""The behaviour of `auto` on a table too wide to enumerate."""

import numpy as np
import pytest
from optimizers.toy import recover

PLANTED = np.isin(np.arange(200), [3, 50, 51, 120, 199])


@pytest.fixture(scope="module")
def history():
    return recover("auto", "threshold", PLANTED, population=30, steps=100)


def test_the_first_subsets_are_sparse_but_varied(history):
    masks = history.first.state.population.masks
    assert 1 <= masks.sum(axis=2).mean() <= len(PLANTED) / 5
    assert masks.any(axis=(0, 1)).mean() > 0.8


def test_few_subsets_are_submitted_twice(history):
    for masks in history.masks.swapaxes(0, 1):
        submitted = np.packbits(masks.reshape(-1, len(PLANTED)), axis=1)
        assert len(set(map(bytes, submitted))) > 0.8 * len(submitted)


def test_a_planted_mask_is_recovered(history):
    assert (history.last.state.best.masks == PLANTED).all(axis=1).mean() >= 0.75
