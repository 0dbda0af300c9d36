import errno
import os

import jax
import numpy as np
import pytest
from engine.samples import assert_same_search, small_problem, small_search, table
from engine.sweeps import assert_same_sweep, contents, small_sweep, watch_searches
from sklearn.naive_bayes import GaussianNB

import heartjax as hj
from heartjax.engine import cell

pytestmark = pytest.mark.usefixtures("layout")


@pytest.fixture
def searched(monkeypatch):
    return watch_searches(monkeypatch)


def test_each_cell_of_a_sweep_equals_its_own_search():
    problems = {"first": small_problem(0), "second": small_problem(1)}
    swept = small_sweep(problems)
    cells = [(result.dataset, result.optimizer) for result in swept.results]
    assert cells == [("first", "cs"), ("first", "hho"), ("second", "cs"), ("second", "hho")]
    for result in swept.results:
        assert_same_search(result, small_search(problems[result.dataset], result.optimizer))
    assert len(swept.to_frame()) == 4 * 5


def test_the_summary_condenses_the_repeats(problem):
    swept = small_sweep(problem)
    for row, result in zip(swept.summary().itertuples(), swept.results, strict=True):
        fitness = result.fitness.astype(np.float64)
        regret = fitness - hj.exhaustive(problem).fitness
        assert (row.fitness_min, row.fitness_max) == (fitness.min(), fitness.max())
        assert row.fitness_mean == pytest.approx(fitness.mean())
        assert row.fitness_std == pytest.approx(fitness.std(ddof=1))
        assert (row.regret, row.hit_rate) == pytest.approx((regret.mean(), np.mean(regret == 0)))
        assert (row.repeats, row.evaluations) == (5, 150)
        assert row.n_selected == result.masks.sum() / 5
        assert row.stability == hj.stability(result.masks)
        assert row.best_subset == "; ".join(result.selected)


def test_the_grid_covers_populations_and_the_transfers_that_apply(problem, monkeypatch):
    result = small_search(problem)
    monkeypatch.setattr(cell, "search_many", lambda *_: [result])
    optimizers = {"bold": hj.optimizer("cs", pa=0), "ga": "ga"}
    swept = small_sweep(problem, optimizers, populations=[6, 8], transfers=["threshold", "V2"])
    labels = [each.optimizer for each in swept.results]
    assert labels == ["bold", "bold", "bold-v2", "bold-v2", "ga", "ga"]
    curves = {"soft": jax.nn.sigmoid, "flip": hj.FlipBits(jax.nn.sigmoid)}
    swept = small_sweep(problem, optimizers, transfers=curves)
    assert [each.optimizer for each in swept.results] == ["bold-soft", "bold-flip", "ga"]
    with pytest.raises(hj.InputError, match="Two transfer functions are called 'cs-sigmoid'"):
        small_sweep(problem, "cs", transfers=list(curves.values()))


@pytest.mark.parametrize("names", [["a", "a"], ["a", "a", "a 1"]], ids=["twins", "numbered"])
def test_problems_with_one_name_are_all_kept_apart(names):
    problems = [small_problem(seed, name=name) for seed, name in enumerate(names)]
    assert small_sweep(problems, "hho").summary()["dataset"].nunique() == len(names)


def test_a_holdout_adds_scores_on_its_test_rows_and_they_load_back(tmp_path):
    X, y = table()
    holdout = hj.Holdout(X, y, model="naive_bayes", cv=3)
    swept = small_sweep(holdout, "hho", folder=tmp_path)
    [result], train, test = swept.results, holdout.train, holdout.test
    for mask, score in zip(result.masks, result.test_scores, strict=True):
        part = X.to_numpy()[:, mask]
        assert score == pytest.approx(
            GaussianNB().fit(part[train], y[train]).score(part[test], y[test])
        )
    assert swept.summary()["test_score"][0] == pytest.approx(result.test_scores.mean())
    assert_same_sweep(hj.load_sweep(tmp_path), swept)


def test_a_finished_sweep_loads_back_and_is_not_run_again(tmp_path, searched, on_table):
    first = small_sweep(small_problem(), folder=tmp_path, table=on_table)
    searched.clear()
    assert_same_sweep(small_sweep(small_problem(), folder=tmp_path, table=on_table), first)
    assert_same_sweep(hj.load_sweep(tmp_path), first)
    assert not searched


def test_a_broken_sweep_resumes_to_the_unbroken_result(tmp_path, searched):
    unbroken = small_sweep(small_problem(), folder=tmp_path)
    min(tmp_path.glob("searches/*.npz")).unlink()
    [finished] = hj.load_sweep(tmp_path).results
    searched.clear()
    assert_same_sweep(small_sweep(small_problem(), folder=tmp_path), unbroken)
    assert [label for label, _ in searched] == list({"cs", "hho"} - {finished.optimizer})


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        ({"seed": 1}, {}, "its data or model, or its function"),
        ({"size_penalty": 0.1}, {}, "its data or model, or its function"),
        ({"max_features": 3}, {}, "its data or model, or its function"),
        ({"model": GaussianNB(var_smoothing=0.1)}, {}, "its data or model, or its function"),
        ({}, {"seed": 1}, "seed"),
        ({}, {"iterations": 13}, "iterations"),
        ({}, {"optimizers": hj.optimizer("hho", levy_scale=0.01)}, "optimizer"),
    ],
)
def test_a_folder_of_other_data_or_settings_is_left_alone(problem, tmp_path, data, options, cause):
    small_sweep(problem, "hho", folder=tmp_path)
    before = contents(tmp_path)
    with pytest.raises(hj.InputError, match=f"differs in {cause}. Use a new folder"):
        small_sweep(small_problem(**data), **{"optimizers": "hho", **options}, folder=tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("room", [0, 1], ids=["index", "result"])
def test_a_full_disk_leaves_no_partial_file(problem, tmp_path, monkeypatch, room):
    writes = []

    def fsync(descriptor):
        writes.append(descriptor)
        if len(writes) > room:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        with pytest.raises(OSError, match="No space left"):
            small_sweep(problem, "hho", folder=tmp_path)
    assert [path.name for path in contents(tmp_path)] == ["sweep.json"] * room
    with pytest.raises(hj.InputError, match=["Cannot read", "No search .* has finished"][room]):
        hj.load_sweep(tmp_path)
    assert_same_sweep(small_sweep(problem, "hho", folder=tmp_path), small_sweep(problem, "hho"))


@pytest.mark.parametrize(
    "damage",
    [
        lambda saved: b"",
        lambda saved: saved[:200],
        lambda saved: saved[:59] + b"\xff" * 20 + saved[79:],
    ],
    ids=["empty", "cut", "garbled"],
)
def test_a_damaged_result_is_named(problem, tmp_path, damage):
    small_sweep(problem, "hho", folder=tmp_path)
    [path] = tmp_path.glob("searches/*.npz")
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(hj.InputError, match=f"{path.name} is damaged"):
        hj.load_sweep(tmp_path)


def test_an_unknown_format_is_refused(tmp_path):
    (tmp_path / "sweep.json").write_text('{"format": 2, "searches": {}}')
    with pytest.raises(hj.InputError, match="not in heartjax's format 1"):
        hj.load_sweep(tmp_path)


def test_auto_enumerates_in_a_sweep_unless_the_table_is_forbidden(problem, tmp_path):
    def optimum(**options):
        return hj.sweep(problem, "auto", 6, 12, 5, **options).results[0].optimum

    assert optimum(table=False) is None
    assert optimum(folder=tmp_path) == hj.exhaustive(problem).fitness
    with pytest.raises(hj.InputError, match="differs in enumeration"):
        optimum(folder=tmp_path, table=False)
