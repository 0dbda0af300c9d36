"""Small sweeps, and ways to compare them."""

import numpy as np
import pandas as pd
from engine.samples import assert_same_search

import heartjax as hj
from heartjax.engine import cell


def small_sweep(problems, optimizers=("cs", "hho"), **options):
    defaults = {"populations": 6, "iterations": 12, "repeats": 5, "table": True}
    return hj.sweep(problems, optimizers, **defaults | options)


def assert_same_runs(first, second):
    """All but the seconds, and the front over all repeats."""
    frames = first.to_frame(timed=False), second.to_frame(timed=False)
    pd.testing.assert_frame_equal(*frames, check_exact=True)
    for one, other in zip(first.results, second.results, strict=True):
        assert (one.feature_names, one.settings) == (other.feature_names, other.settings)
        for name in ("masks", "curves", "spent", "diversity", "positions"):
            np.testing.assert_array_equal(getattr(one, name), getattr(other, name), err_msg=name)


def assert_same_sweep(first, second):
    assert_same_runs(first, second)
    for pair in zip(first.results, second.results, strict=True):
        assert_same_search(*pair)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def watch_searches(monkeypatch):
    """Return a list that gains the label and the repeats' numbers of each search that runs."""
    ran, search_many = [], cell.search_many

    def note(problems, spec, table, progress, firsts):
        ran.append((spec.label, [first + at for first in firsts for at in range(spec.repeats)]))
        return search_many(problems, spec, table, progress, firsts)

    monkeypatch.setattr(cell, "search_many", note)
    return ran
