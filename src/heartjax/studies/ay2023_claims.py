"""A verdict on each of the paper's claims, from scores on untouched rows over repeated splits."""

import itertools
from collections.abc import Iterator

import numpy as np
import pandas as pd

from heartjax.evaluation.statistics import ALPHA, Estimate, corrected_mean, holm
from heartjax.studies.ay2023_paper import ALL_FEATURES

MARGIN = 0.02  # of F1, about one patient in a test set
METHOD = (
    "Each claim is a set of paired differences over the splits, with Nadeau-Bengio intervals. It "
    "is supported if every interval favours it, contradicted if one goes against it after Holm's "
    "correction, and otherwise not established. A claim of no effect is contradicted by any clear "
    f"difference, and supported only if every interval lies within {MARGIN} of zero. The evidence "
    "is a claim's least favourable difference."
)


def verdicts(scores: pd.DataFrame, test_to_train: float) -> pd.DataFrame:
    """Return a row per claim and dataset, given the untouched rows of the study's scores."""
    rows = []
    for dataset, own in scores.groupby("dataset", sort=False):
        searched = own[own["population"] > 0]
        if searched.empty:
            continue
        for claim, expects_effect, differences in _claims(own, searched):
            found = {
                name: corrected_mean(each, test_to_train) for name, each in differences.items()
            }
            if found:
                rows.append({"claim": claim, "dataset": dataset, **_judge(found, expects_effect)})
    return pd.DataFrame(rows)


def _claims(own: pd.DataFrame, searched: pd.DataFrame) -> Iterator[tuple[str, bool, dict]]:
    knn = searched[searched["classifier"] == "KNN"]
    every = own[(own["classifier"] == "KNN") & (own["optimizer"] == ALL_FEATURES)]
    gains = _by_split(knn, "optimizer").sub(every.set_index("split")["f1"], axis=0)
    differences = {f"F1, {name} less all features": each for name, each in gains.items()}
    yield "Selection always helps KNN", True, differences
    yield "KNN is the best classifier", True, _leads(_by_split(searched, "classifier"), "KNN", "F1")
    yield "CS's subsets classify best", True, _leads(_by_split(searched, "optimizer"), "cs", "F1")
    sizes = _by_split(searched, "optimizer", "n_selected")
    differences = {f"features, {n} less woa": sizes[n] - sizes["woa"] for n in sizes if n != "woa"}
    yield "WOA selects the fewest features", True, differences
    means = _by_split(searched, "population")
    pairs = itertools.combinations(means, 2)
    differences = {f"F1, population {b} less {a}": means[b] - means[a] for a, b in pairs}
    yield "Population size shows no clear effect", False, differences


def _by_split(rows: pd.DataFrame, key: str, measure: str = "f1") -> pd.DataFrame:
    return rows.pivot_table(measure, "split", key, sort=False)


def _leads(means: pd.DataFrame, leader: str, measure: str) -> dict[str, pd.Series]:
    return {f"{measure}, {leader} less {n}": means[leader] - means[n] for n in means if n != leader}


def _judge(found: dict[str, Estimate], expects_effect: bool) -> dict[str, str]:
    means = np.array([each.mean for each in found.values()])
    clear = holm([each.p_value for each in found.values()]) < ALPHA
    if expects_effect:
        holds = all(each.direction > 0 for each in found.values())
        against, margins = clear & (means < 0), means
    else:
        # A wide interval around zero shows only that the splits cannot tell.
        margins = MARGIN - np.array([max(-each.low, each.high) for each in found.values()])
        holds, against = all(margins > 0) and not clear.any(), clear
    verdict = "supported" if holds else "contradicted" if against.any() else "not established"
    weakest = list(found)[np.lexsort((margins, ~against))[0]]
    return {"verdict": verdict, "evidence": f"{weakest}: {found[weakest]:+z.3f}"}
