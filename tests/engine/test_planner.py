import copy
import dataclasses

import numpy as np
import pytest
from engine.samples import small_problem, small_search, table
from sklearn.tree import DecisionTreeClassifier

import heartjax as hj
from heartjax.layout import Layout


@pytest.mark.parametrize(
    ("width", "optimizer", "options", "method"),
    [
        (8, "auto", {}, "exact"),
        (8, "auto", {"evaluations": 100, "table": False}, "direct"),
        (8, "auto", {"table": False}, "direct"),
        (8, "woa", {}, "table"),
        (8, "woa", {"table": False}, "direct"),
        (40, "woa", {}, "direct"),
    ],
)
def test_the_plan_is_what_a_search_does(width, optimizer, options, method, layout):
    problem, options = small_problem(width=width), {"population": 6, "repeats": 5, **options}
    plan = hj.plan(problem, optimizer, **options)
    assert (plan.method, plan.layout, problem.fits) == (method, layout, 0)
    assert plan.on_device == (method == "table" or (method == "direct" and layout == "gpu"))
    assert plan.reason in str(plan) and layout.upper() in str(plan)
    result = hj.search(problem, optimizer, **options)
    assert (result.optimum is None) == (method == "direct")
    assert (result.evaluations == 2**width - 1).all() == (method == "exact")


def test_a_faster_device_solves_larger_spaces_exactly(monkeypatch):
    def method(gib):
        layout = Layout(gpu=True, memory=gib * 2**30)
        monkeypatch.setattr("heartjax.fitness.problem.current_layout", lambda: layout)
        return hj.plan(small_problem(width=25, model="knn")).method

    assert (method(2), method(60)) == ("direct", "exact")


def test_scikit_learns_fits_are_counted_and_stepped_by_the_host(layout):
    problem = hj.Problem(*table(width=12), DecisionTreeClassifier())
    assert hj.plan(problem, "woa", repeats=20).method == "table"
    plan = hj.plan(problem, "woa", 30, 100, 1)
    assert (plan.method, plan.on_device) == ("direct", False)
    assert hj.plan(problem, "woa", repeats=20, time_limit=0.01).method == "direct"


def test_a_very_wide_table_can_be_planned():
    problem = hj.Problem(np.eye(6, 15_000), np.arange(6) % 2, "naive_bayes", cv=2)
    assert hj.plan(problem, time_limit=10).method == "direct"


def test_a_misspelt_setting_is_named():
    with pytest.raises(hj.InputError, match="Did you mean 'repeats'"):
        hj.plan(small_problem(), repeat=3)


def test_a_problem_cannot_change_under_its_table():
    problem = small_problem()
    before = hj.exhaustive(problem)
    with pytest.raises(dataclasses.FrozenInstanceError, match="another size_penalty"):
        problem.size_penalty = 0.5
    for each in (problem, copy.deepcopy(problem)):
        for array in (each.matrix, each.targets, each.constraints.always, each.rows.order):
            with pytest.raises(ValueError, match="read-only"):
                array[0] = 1
    problem.feature_names.reverse()
    assert problem.feature_names[0] == "f0"
    problem.estimator.set_params(var_smoothing=1.0)
    assert problem.estimator.var_smoothing == 1e-9
    assert before.fitness == problem.fitness(before.mask) == hj.exhaustive(problem).fitness


def test_a_saved_search_that_rounded_otherwise_still_hits_the_optimum(tmp_path):
    def sweep(on_table):
        return hj.sweep(small_problem(), "hho", 6, 60, 5, table=on_table, folder=tmp_path).results[
            0
        ]

    sweep(False)
    [path] = tmp_path.glob("searches/*.npz")
    saved = dict(np.load(path))
    np.savez(
        path, **saved | {n: np.nextafter(saved[n], np.float32(1)) for n in ("fitness", "curves")}
    )
    expected = small_search(small_problem(), iterations=60, table=True).hit_rate
    assert sweep(True).hit_rate == expected > 0
