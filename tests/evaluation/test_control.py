"""A control against its rivals, and what the verdict may claim."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import heartjax as hj
from heartjax.evaluation.statistics import holm

NAMES = np.array(["mine", "woa", "ssa", "de", "pso", "gwo"])


def runs(values, measure="fitness", split=True):
    """Lay out (datasets, optimizers, repeats) as the rows of a sweep."""
    dataset, optimizer, repeat = np.indices(np.shape(values)).reshape(3, -1)
    columns = {"dataset": np.char.add("d", dataset.astype(str)), "optimizer": NAMES[optimizer]}
    columns |= {"population": 30, "repeat": repeat, measure: np.ravel(values)}
    return pd.DataFrame(columns | ({"split": repeat.astype(str)} if split else {}))


def noise(*shape, step=0.0):
    """Each optimizer lies `step` above the one before."""
    return np.random.default_rng(0).normal(size=shape) + step * np.arange(shape[1])[:, None]


def test_holm_counts_only_the_controls_pairs():
    values = noise(10, 4, 2, step=0.6)
    means = dict(zip(NAMES, values.mean(axis=2).T, strict=False))
    pairs = hj.compare(runs(values), control="ssa").pairs
    assert set(pairs["first"]) == {"ssa"} and set(pairs["second"]) == {"mine", "woa", "de"}
    expected = [stats.wilcoxon(means["ssa"], means[rival]).pvalue for rival in pairs["second"]]
    np.testing.assert_allclose(pairs["p_holm"], holm(expected))


@pytest.mark.parametrize(("split", "test"), [(True, stats.wilcoxon), (False, stats.mannwhitneyu)])
def test_each_dataset_is_tested_in_pairs_where_splits_are_shared(split, test):
    values = noise(2, 3, 12, step=1.5) + 20 * noise(2, 1, 12)
    shuffled = runs(values, split=split).sample(frac=1, random_state=0)
    found = hj.compare(shuffled, control="mine")
    for at, (own, *rivals) in enumerate(values):
        rows = found.by_dataset.set_index(["dataset", "rival"]).loc[f"d{at}"].loc[["woa", "ssa"]]
        np.testing.assert_allclose(rows["p_holm"], holm([test(own, b).pvalue for b in rivals]))
        np.testing.assert_allclose(rows["difference"], (own - rivals).mean(axis=1))
    assert found.tally.loc["ssa"].tolist() == ([2, 0, 0] if split else [0, 2, 0])
    assert "up to 10% of studies of 2 datasets" in found.method
    alone = hj.compare(shuffled[shuffled["dataset"] == "d0"][lambda f: f["optimizer"] != "ssa"])
    assert alone.pairs["p_value"].item() == pytest.approx(test(*values[0, :2]).pvalue)


def test_runs_pair_by_the_splits_that_both_have_and_not_by_place():
    values = noise(1, 2, 12, step=1)
    values[0, 0, 3] = values[0, 1, 9:] = np.nan
    frame = runs(values)
    expected = stats.wilcoxon(*values[0], nan_policy="omit").pvalue
    assert hj.compare(frame).pairs["p_value"].item() == pytest.approx(expected)
    apart = frame.assign(split=frame["optimizer"] + frame["split"])
    assert "Mann-Whitney" in hj.compare(apart).method


@pytest.mark.parametrize(
    ("measure", "outcome"),
    [
        *((each, "loss") for each in ("test_score", "test_auc", "hypervolume")),
        *((each, "win") for each in ("fitness", "regret", "n_selected", "seconds")),
    ],
)
def test_each_measure_has_its_direction(measure, outcome):
    found = hj.compare(runs(noise(1, 2, 8, step=9), measure), measure, "mine")
    assert found.by_dataset["outcome"].item() == found.pairs["outcome"].item() == outcome
    assert f"{found.ranks.index[0]} is better" in found.verdict


def test_one_outlier_does_not_turn_a_win_into_a_loss():
    values = noise(1, 2, 20, step=9)
    values[0, 0, 0] = 1e10
    row = hj.compare(runs(values), control="mine").by_dataset.iloc[0]
    assert row["difference"] > 0 and row["outcome"] == "win"


@pytest.mark.parametrize("split", [True, False])
@pytest.mark.parametrize(
    ("better", "worse"), [(1e-80, 2e-80), (1e10, 1e10 + 1), (-450 - 1e-8, -450), (1e300, np.inf)]
)
def test_differences_count_at_any_scale(better, worse, split):
    values = np.broadcast_to([[better], [worse], [worse]], (2, 3, 8))
    found = hj.compare(runs(values, split=split), control="woa")
    assert found.ranks.tolist() == [1, 2.5, 2.5]
    assert found.tally.to_numpy().tolist() == [[0, 0, 2], [0, 2, 0]]


def test_repeats_timed_as_one_batch_are_one_measurement():
    values = np.broadcast_to([[0.0100], [0.0101]], (1, 2, 30))
    found = hj.compare(runs(values, "seconds"), "seconds", "mine")
    assert found.by_dataset["outcome"].item() == "tie" and "timed together" in found.method


def test_a_miss_of_the_optimum_is_worse_than_any_hit():
    frame = runs([[[10] + [np.nan] * 9, [50] * 10]], "evaluations_to_optimum")
    frame["regret"] = frame["evaluations_to_optimum"].isna() * 0.1
    assert hj.compare(frame, "evaluations_to_optimum").ranks.index[0] == "woa"


def test_ranks_use_what_all_have_and_say_so():
    values = noise(3, 3, 8)
    values[0, 2] = values[:, 1, 4:] = np.nan
    found = hj.compare(runs(values), control="mine")
    pd.testing.assert_frame_equal(
        found.pairs, hj.compare(runs(values[1:, :, :4]), control="mine").pairs
    )
    assert "leave out 'd0'" in found.method and "only the repeats that every" in found.method
    assert found.tally.sum(axis=1).to_dict() == {"woa": 3, "ssa": 2}


@pytest.mark.parametrize(
    ("shape", "split", "said"),
    [
        ((6, 3, 7), True, "p is 0.0312 and Holm's threshold for 2 pairs is 0.025. It takes 7 data"),
        ((7, 3, 6), True, "repeats are too few for the tests on each dataset"),
        ((1, 2, 3), False, "least possible p is 0.1 "),
        ((2, 3, 7), True, "too few for Friedman's test, whose least possible p is 0.167"),
        ((7, 3, 7), True, ""),
        ((1, 2, 4), False, ""),
    ],
)
def test_the_note_appears_just_when_even_a_clear_winner_cannot_be_shown(shape, split, said):
    found = hj.compare(runs(noise(*shape, step=50), split=split), control="mine")
    assert said in found.note and found.note in found.method
    shown = (found.pairs["outcome"] == "win").all() and not found.tally["ties"].any()
    assert shown == (not said) == (not found.note)


def test_the_critical_difference_and_groups_equal_demsars():
    found = hj.compare(runs(noise(6, 5, 1, step=50)), control="mine")
    # Demšar (2006), table 5a: q is 2.728 for five classifiers.
    assert found.critical_difference == pytest.approx(2.728 * np.sqrt(5 * 6 / (6 * 6)), abs=1e-3)
    assert found.groups == [list(NAMES[at : at + 3]) for at in range(3)]
    assert found.verdict.endswith("of 2.49 ranks: mine is better than de and pso.")


def test_nothing_is_claimed_unless_friedmans_test_finds_a_difference():
    values = noise(12, 6, 1)
    values[:, 1] = values[:, 0] + 1e-3
    found = hj.compare(runs(values), control="mine")
    assert found.friedman_p > 0.05 > found.pairs["p_holm"].min()
    assert set(found.pairs["outcome"]) == {"tie"} and found.groups == [list(found.ranks.index)]
    assert "no optimizer is shown to be better" in found.verdict


def test_a_control_is_found_in_any_case_and_an_unknown_one_gets_the_choices():
    frame = runs(noise(1, 3, 2))
    assert set(hj.compare(frame, control="MINE").pairs["first"]) == {"mine"}
    twins = frame.replace({"ssa": "Mine"})
    assert set(hj.compare(twins, control="Mine").pairs["first"]) == {"Mine"}
    for control, table in [("min", frame), ("MINE", twins), ("pso", frame.replace("ssa", "pso-x"))]:
        with pytest.raises(hj.InputError, match=r"Unknown control.*Choose from: mine, woa"):
            hj.compare(table, control=control)


def test_each_variant_of_a_control_meets_the_rivals_of_that_variant():
    frame = runs(noise(1, 2, 2))
    for other, (a, b) in [
        (frame.assign(population=130), (" 30", " 130")),
        (frame.assign(optimizer=frame["optimizer"] + "-v2"), ("-s1", "-v2")),
    ]:
        first = frame if a == " 30" else frame.assign(optimizer=frame["optimizer"] + a)
        pairs = hj.compare(pd.concat([first, other]), control="mine").pairs
        met = dict(zip(pairs["second"], pairs["first"], strict=True))
        assert met == {f"woa{a}": f"mine{a}", f"woa{b}": f"mine{b}"}


@pytest.mark.parametrize(("shape", "control"), [((1, 4, 12), None), ((4, 3, 7), "mine")])
def test_equal_optimizers_differ_in_few_studies(shape, control):
    rng, studies = np.random.default_rng(0), 100
    claims = 0
    for _ in range(studies):
        values = rng.normal(size=shape) + 3 * rng.normal(size=(shape[0], 1, shape[2]))
        verdict = hj.compare(runs(values.round(1)), control=control).verdict
        claims += "Significant" in verdict or "optimizers differ" in verdict
    assert 0 < claims <= stats.binom.ppf(0.99, studies, 0.05)
