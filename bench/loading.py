"""Loading and preparing a clean CSV, beside `pandas.read_csv`."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import heartjax as hj
from bench.common import best_seconds, log, markdown


def loading():
    shapes = ((70_000, 13), (700_000, 13), (100, 20_000))
    rows = [_row(_numbers(*shape), "") for shape in shapes]
    return markdown([*rows, _row(_words(300_000, 13), ", mostly text")])


def _numbers(rows, columns):
    """Whole numbers of several ranges and a few decimals, as in clinical tables."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        rng.integers(np.resize([20_000, 2, 200, 3], columns), size=(rows, columns))
    )
    table = table.add_prefix("column").astype(object)
    table.iloc[:, 2::8] /= 10
    table.iloc[:, -1] = rng.integers(2, size=rows)
    return table


def _words(rows, columns):
    """Two columns of numbers, one of free text, and categories of a few levels."""
    table, rng = _numbers(rows, columns), np.random.default_rng(1)
    levels = np.array(["No", "Yes", "typical angina", "flat", "left, upper", "Private", "rural"])
    for place in range(2, columns):
        table.iloc[:, place] = rng.choice(levels[: 2 + (columns - 1 - place) % 6], rows)
    table.iloc[:, 2] = [f"seen by team {number}" for number in rng.integers(10**7, size=rows)]
    return table


def _row(table, remark):
    rows, columns = table.shape
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(path := Path(folder) / "table.csv", index=False)
        theirs = best_seconds(lambda: pd.read_csv(path), 2)
        ours = best_seconds(lambda: hj.Preparation().fit_transform(hj.load(path).X), 2)
    row = {"Table": f"{rows:,} x {columns:,}{remark}", "`read_csv`": f"{theirs:.2f} s"}
    return log(
        row | {"Load and prepare": f"{ours:.2f} s", "3x + 0.2 s": f"{3 * theirs + 0.2:.2f} s"}
    )
