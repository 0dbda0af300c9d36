"""A sweep's folder takes more optimizers, tables and repeats, and loses nothing."""

import json
import threading

import numpy as np
import pytest
from engine.samples import small_problem, table
from engine.sweeps import assert_same_runs, assert_same_sweep, contents, small_sweep, watch_searches

import heartjax as hj

SPHERE = hj.Function(lambda x: (x**2).sum(), -1, 1, 3, minimum=0)
SOURCES = {
    "problem": lambda: small_problem(width=9, together=[["f0", "f1"]]),
    "resplit": lambda: hj.Holdout(*table(), model="naive_bayes", cv=3, resplit=True),
    "function": lambda: SPHERE,
}


@pytest.fixture
def ran(monkeypatch):
    return watch_searches(monkeypatch)


@pytest.mark.parametrize("kind", SOURCES)
def test_only_added_repeats_run_and_fewer_are_the_first_ones(kind, tmp_path, ran):
    def swept(repeats, folder=tmp_path):
        options = {"patience": 3, "table": kind != "function" or None}
        return small_sweep(SOURCES[kind](), "random", repeats=repeats, folder=folder, **options)

    few, grown = swept(5), swept(10)
    before = contents(tmp_path)
    assert_same_runs(swept(5), few)
    assert ran == [("random", [0, 1, 2, 3, 4]), ("random", [5, 6, 7, 8, 9])]
    assert contents(tmp_path) == before
    assert_same_sweep(grown, swept(10, folder=None))
    loaded = hj.load_sweep(tmp_path)
    assert_same_sweep(loaded, grown)
    assert loaded.to_frame(timed=True).equals(grown.to_frame(timed=True))


def test_searches_that_a_call_leaves_out_stay_in_the_folder(tmp_path, ran):
    problems = {"a": small_problem(0), "b": small_problem(1)}
    small_sweep({"a": problems["a"]}, "cs", folder=tmp_path)
    assert len(small_sweep({"b": problems["b"]}, "hho", folder=tmp_path).results) == 1
    assert len(hj.load_sweep(tmp_path).results) == 2
    grown = small_sweep(problems, folder=tmp_path)
    assert len(ran) == 4
    assert_same_sweep(grown, small_sweep(problems))
    assert_same_sweep(hj.load_sweep(tmp_path), grown)


def test_a_table_keeps_its_results_when_a_namesake_gets_it_numbered(tmp_path, ran):
    for count in (1, 2):
        small_sweep([small_problem(seed) for seed in range(count)], "hho", folder=tmp_path)
    assert len(ran) == 2
    assert hj.load_sweep(tmp_path).summary()["dataset"].tolist() == ["table 1", "table 2"]


@pytest.mark.parametrize("kind", ["problem", "resplit"])
def test_saved_searches_gain_their_regret_once_the_table_is_built(kind, tmp_path, ran):
    small_sweep(SOURCES[kind](), "hho", table=False, folder=tmp_path)
    grown = small_sweep(SOURCES[kind](), folder=tmp_path)
    assert [label for label, _ in ran] == ["hho", "cs"]
    assert_same_sweep(grown, small_sweep(SOURCES[kind]()))
    assert_same_sweep(hj.load_sweep(tmp_path), grown)


@pytest.mark.parametrize(
    ("problems", "options", "cause"),
    [
        ({"a": 1}, {"optimizers": "cs"}, "its data or model, or its function"),
        ({"b": 1}, {"optimizers": hj.optimizer("hho", levy_scale=0.01)}, "optimizer"),
        ({"b": 1}, {"optimizers": "cs", "seed": 1}, "seed"),
        ({"b": 1}, {"optimizers": "cs", "evaluations": 90}, "evaluations"),
        ({"b": 1}, {"optimizers": "cs", "iterations": 3}, "iterations"),
    ],
)
def test_a_new_search_must_keep_the_protocol_and_what_names_mean(
    problems, options, cause, tmp_path
):
    budget = {"iterations": None, "evaluations": 150, "folder": tmp_path}
    small_sweep({"a": small_problem()}, "hho", **budget)
    before = contents(tmp_path)
    with pytest.raises(hj.InputError, match=f"differs in {cause}. Use a new folder"):
        small_sweep({n: small_problem(seed) for n, seed in problems.items()}, **budget | options)
    assert contents(tmp_path) == before


def test_a_sweep_of_functions_has_no_subset_columns():
    swept = small_sweep(SOURCES["function"](), "random", table=None)
    assert not {"n_selected", "stability", "best_subset", "hypervolume"} & set(swept.summary())
    [result] = swept.results
    np.testing.assert_allclose(result.regret, np.square(result.positions).sum(axis=1), rtol=1e-5)


def test_a_function_on_the_host_is_never_called_from_two_threads():
    callers = set()

    def noted(point):
        value = float(np.square(np.asarray(point)).sum())
        callers.add(threading.get_ident())
        return value

    small_sweep(hj.Function(noted, -1, 1, 3), {"a": "random", "b": "random"}, table=None)
    assert len(callers) == 1


def job(folder, problems, optimizers, repeats=5, **settings):
    small_sweep(problems, optimizers, repeats=repeats, folder=folder)
    settings = {"task": "benchmark", "data": {"path": list(problems)}, **settings}
    (folder / "result.json").write_text(json.dumps({"format": 1, "settings": settings}))


def test_a_multirun_labels_what_differs_and_counts_each_search_once(tmp_path):
    a, b = small_problem(0), small_problem(1)
    for scale in (0.01, 1):
        optimizers = ["cs", hj.optimizer("hho", levy_scale=scale)]
        job(tmp_path / "deep" / str(scale), {"a": a}, optimizers, size_penalty=0.01)
    job(tmp_path / "more", {"a": a, "b": b}, "cs", repeats=10, size_penalty=0.01)
    job(tmp_path / "other", {"b": small_problem(1, size_penalty=0.5)}, "cs", size_penalty=0.5)
    swept = hj.load_sweep(tmp_path)
    assert sorted(swept.summary()[["dataset", "optimizer", "repeats"]].to_numpy().tolist()) == [
        ["a", "cs", 10],
        ["a", "hho levy_scale=0.01", 5],
        ["a", "hho levy_scale=1", 5],
        ["b size_penalty=0.01", "cs", 10],
        ["b size_penalty=0.5", "cs", 5],
    ]
    assert swept.to_frame()["base_table"].nunique() == 2
