"""Small problems of one shape, so that the tests share compiled programs."""

from dataclasses import dataclass, field

import jax
import numpy as np
import pandas as pd

import heartjax as hj
from heartjax.engine import batch
from heartjax.engine.objectives import KernelObjective

WIDTH = 8
SMALL = {"population": 6, "iterations": 12, "repeats": 5}


def table(seed=0, width=WIDTH):
    """Sixty rows with no ties, where `f0`, `f1` and `f2` carry the label."""
    rng = np.random.default_rng(seed)
    y = np.arange(60) % 2
    X = rng.normal(size=(60, width))
    X[:, :3] += y[:, None]
    return pd.DataFrame(X, columns=[f"f{at}" for at in range(width)]), y


def small_problem(seed=0, width=WIDTH, **options):
    return hj.Problem(*table(seed, width), **{"model": "naive_bayes", "cv": 3, **options})


def small_search(problem, optimizer="hho", **options):
    return hj.search(problem, optimizer, **SMALL | options)


SUBMITTED = []


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class _WatchedObjective(KernelObjective):
    # To jaxlib 0.10.2, it would otherwise equal its base, and might get that one's program.
    watched: bool = field(default=True, metadata={"static": True})

    def __call__(self, memory, choices, owners, wanted):
        masks = self.masks_of(choices, owners)
        jax.debug.callback(lambda each: SUBMITTED.append(np.concatenate(np.array(each))), masks)
        return super().__call__(memory, choices, owners, wanted)


def watched(problem, monkeypatch):
    """Return a list that gains each batch which a direct search submits, on the host or not."""
    SUBMITTED.clear()
    score = problem.evaluator.remembered

    def note(masks):
        SUBMITTED.append(masks.copy())
        return score(masks)

    monkeypatch.setattr(problem.evaluator, "remembered", note)
    monkeypatch.setattr(batch, "KernelObjective", _WatchedObjective)
    return SUBMITTED


def assert_same_search(first, second):
    for name in ("masks", "fitness", "curves", "evaluations", "spent"):
        np.testing.assert_array_equal(getattr(first, name), getattr(second, name), err_msg=name)
    np.testing.assert_array_equal(first.front.masks, second.front.masks)
    np.testing.assert_array_equal(first.front.fitness, second.front.fitness)
