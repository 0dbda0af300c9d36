"""How the score on untouched rows changes with the number of features."""

from collections.abc import Sequence

import pandas as pd

from heartjax.evaluation.statistics import corrected_error

SizeScores = list[dict[str, float]]  # one fold's: `n_selected`, `search_score` and `test_score`

_ROUNDING = 1e-9


def size_curve(folds: Sequence[SizeScores], test_to_train: float) -> tuple[pd.DataFrame, int]:
    """Return a row per size, and the smallest size that does as well as the best.

    It does so if its gap to the best, paired by fold, is within that gap's standard error. A fold
    with no subset of some size gives its next smaller one, so that all sizes rest on the same rows.
    """
    rows = pd.DataFrame([row | {"fold": at} for at, fold in enumerate(folds) for row in fold])
    # A size that few folds have is mostly a copy of the one before it.
    seen = rows["n_selected"].value_counts().sort_index()
    common = seen.index[2 * seen >= seen.max()]
    search, test = (
        rows.pivot(index="n_selected", columns="fold", values=name).ffill().loc[common]
        for name in ("search_score", "test_score")
    )
    curve = pd.DataFrame(
        {
            "search_score": search.mean(axis=1),
            "test_score": test.mean(axis=1),
            "test_error": test.apply(corrected_error, axis=1, args=(test_to_train,)),
        }
    )
    gaps = test.iloc[curve["test_score"].fillna(-float("inf")).argmax()] - test
    errors = gaps.apply(corrected_error, axis=1, args=(test_to_train,)).fillna(0)
    return curve, int((gaps.mean(axis=1) <= errors + _ROUNDING).idxmax())
