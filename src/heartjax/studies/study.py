"""What the studies share: their data, their repeated splits, and what they return."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from heartjax.data.dataset import Dataset
from heartjax.data.datasets import DatasetUnavailable
from heartjax.errors import InputError, real_number, seed_number, whole_number
from heartjax.evaluation.cross_check import CrossCheck
from heartjax.hints import Fold
from heartjax.prepare.splits import make_folds
from heartjax.report.page import Page


class Sources(NamedTuple):
    datasets: dict[str, Dataset]
    missing: list[str]  # for each dataset that could not be had, how to supply it

    @classmethod
    def of(cls, loaders: Mapping[str, Callable[[], Dataset]]) -> "Sources":
        sources = cls({}, [])
        for name, loader in loaders.items():
            try:
                sources.datasets[name] = loader()
            except DatasetUnavailable as error:
                sources.missing.append(f"The results on {name} are missing. {error}")
        return sources


class Study(NamedTuple):
    page: Page
    tables: dict[str, pd.DataFrame]
    facts: dict[str, Any]
    check: CrossCheck


def repeated_splits(data: Dataset, count: int, test_size: float, seed: int) -> list[Fold]:
    """Return stratified holdouts. The first ones do not depend on `count`."""
    if not 0 < real_number("test_size", test_size) < 1:
        raise InputError(f"test_size must be a share between 0 and 1, not {test_size!r}.")
    rng, labels = np.random.default_rng(seed_number(seed)), np.asarray(data.y)
    seeds = rng.integers(2**32, size=whole_number("splits", count, minimum=2)).tolist()
    return [make_folds(test_size, data.X, labels, seed=each, stratify=True)[0] for each in seeds]
