import itertools

import numpy as np
import pandas as pd
import pytest

from heartjax.studies.ay2023_claims import verdicts
from heartjax.studies.ay2023_paper import ALL_FEATURES

HELPS, CS = "Selection always helps KNN", "CS's subsets classify best"
POPULATION = "Population size shows no clear effect"


def judged(sign=1, noise=0.001, population_effect=0.0, fpa_effect=0.0):
    """Scores in which each claimed effect is there (1), or reversed (-1)."""
    subsets = [(ALL_FEATURES, 0), *itertools.product(["cs", "fpa", "woa"], [10, 30])]
    rows = [
        {"split": split, "classifier": classifier, "optimizer": optimizer, "population": size}
        for split in range(10)
        for classifier in ("KNN", "SVM")
        for optimizer, size in subsets
    ]
    table = pd.DataFrame(rows).assign(dataset="d")
    name, rng = table["optimizer"], np.random.default_rng(0)
    effects = sum([name != ALL_FEATURES, table["classifier"] == "KNN", name == "cs"])
    table["f1"] = 0.6 + 0.05 * sign * effects + fpa_effect * (name == "fpa")
    table["f1"] += population_effect * (table["population"] == 30)
    table["n_selected"] = 8.0 - sign * (name == "woa")
    # Noise that sums to zero over the splits leaves each mean difference exact.
    swing = np.tile(rng.normal(size=len(table) // 10), 10) * (-1) ** table["split"]
    table["f1"] += noise * swing
    table["n_selected"] += 20 * noise * swing
    return verdicts(table, 0.25).set_index("claim")


def test_clear_effects_support_every_claim():
    assert judged()["verdict"].tolist() == ["supported"] * 5


def test_reversed_effects_contradict_every_claim():
    assert judged(-1, population_effect=0.01)["verdict"].tolist() == ["contradicted"] * 5


def test_effects_within_the_spread_between_splits_establish_nothing():
    found = judged(sign=0.001, noise=0.1)["verdict"]
    assert found.tolist() == ["not established"] * 5


def test_no_effect_needs_the_whole_interval_inside_the_margin():
    half_widths = {}
    for noise in (0.02, 0.2):
        verdict, evidence = judged(noise=noise).loc[POPULATION, ["verdict", "evidence"]]
        half_widths[verdict] = float(evidence.split()[-1].strip(")"))
    assert half_widths["supported"] < 0.02 < half_widths["not established"]


@pytest.mark.parametrize(("effect", "claim"), [(-0.1, HELPS), (0.1, CS)])
def test_one_exception_contradicts_a_claim_and_is_its_evidence(effect, claim):
    found = judged(fpa_effect=effect)
    [row] = found[found["verdict"] == "contradicted"].itertuples()
    assert row.Index == claim
    assert "fpa" in row.evidence and "-0.050" in row.evidence
