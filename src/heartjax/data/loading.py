"""Load a named dataset."""

from collections.abc import Sequence

from heartjax.data.dataset import Dataset
from heartjax.data.datasets import DATASETS, read_named
from heartjax.errors import look_up


def load(source: str, *, keep: Sequence[str] = ()) -> Dataset:
    """Load a named dataset."""
    leaks = [name for name, _ in look_up("dataset", source, DATASETS).leaks if name not in keep]
    table = read_named(source).drop(columns=leaks)
    return Dataset(table.iloc[:, :-1], table.iloc[:, -1], name=source)
