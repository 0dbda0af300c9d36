"""Condense each search's repeats into one row."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from heartjax.engine.result import SearchResult


def summary_frame(results: Sequence[SearchResult], timed: bool | None) -> pd.DataFrame:
    return pd.DataFrame([_row(result, timed) for result in results])


def _row(result: SearchResult, timed: bool | None) -> dict[str, Any]:
    runs = result.to_frame(timed)
    row = {
        "dataset": result.dataset,
        "optimizer": result.optimizer,
        "population": result.population,
        "repeats": len(runs),
        "evaluations": runs["evaluations"].mean(),
        **{f"fitness_{name}": runs["fitness"].agg(name) for name in ("min", "max", "mean", "std")},
    }
    if "selected" in runs:
        row["n_selected"], row["stability"] = runs["n_selected"].mean(), result.stability
    row["metric"] = result.metric
    if "test_score" in runs:
        row["test_score"] = runs["test_score"].mean()
    if "regret" in runs:
        reached = runs["evaluations_to_optimum"].dropna()
        row["regret"], row["hit_rate"] = runs["regret"].mean(), result.hit_rate
        row["evaluations_to_optimum"] = reached.median() if len(reached) else np.nan
    averaged = [*(f"test_{name}" for name in result.test_measures), "hypervolume", "seconds"]
    row |= {name: runs[name].mean() for name in averaged if name in runs}
    if "selected" in runs:
        row["best_subset"] = runs["selected"][result.best_repeat]
    return row
