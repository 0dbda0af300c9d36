"""A split for each repeat."""

import weakref

import numpy as np
import pytest
from engine.samples import SMALL, table
from engine.sweeps import assert_same_sweep, small_sweep, watch_searches
from sklearn.tree import DecisionTreeClassifier

import heartjax as hj
from heartjax.engine.spec import SearchSpec
from heartjax.engine.sweep import sweep_plans
from heartjax.settings import SearchSettings


def holdout(seed=0, **options):
    return hj.Holdout(*table(seed), **{"model": "naive_bayes", "cv": 3, "resplit": True, **options})


def test_each_repeat_is_that_repeat_of_a_search_on_its_own_split(monkeypatch):
    source, ran = holdout(), watch_searches(monkeypatch)
    rival, result = small_sweep(source, patience=3).results
    assert sorted(ran) == [("cs", [0, 1, 2, 3, 4]), ("hho", [0, 1, 2, 3, 4])]
    assert rival.splits.tolist() == result.splits.tolist() and len(set(result.splits)) == 5
    assert result.optimum is None and len(set(result.evaluations)) > 1
    for repeat in range(5):
        split = source.split(repeat)
        alone = hj.search(split.problem, "hho", **SMALL, patience=3, table=True)
        for name in ("fitness", "evaluations", "regret", "evaluations_to_optimum", "hypervolumes"):
            np.testing.assert_equal(getattr(result, name)[repeat], getattr(alone, name)[repeat])
        assert result.masks[repeat].tolist() == alone.masks[repeat].tolist()
        assert result.test_scores[repeat] == split.score(alone.masks[repeat])
    assert result.front.fitness.min() == result.fitness.min()


def test_seconds_show_by_default_only_where_repeats_have_own_splits():
    for resplit in (True, False):
        swept = small_sweep(holdout(resplit=resplit), "hho")
        for frame in (swept.to_frame, swept.summary):
            assert ["seconds" in frame(timed) for timed in (None, True, False)] == [resplit, 1, 0]
            assert {"test_auc", "test_specificity", "hypervolume"} < set(frame())


def test_a_level_that_some_splits_lack_keeps_its_name_and_its_place(tmp_path):
    X, y = table(width=3)
    X.insert(1, "pain", np.array(["dull", "none", "sharp"])[np.arange(60) % 3])
    options = {"model": "naive_bayes", "cv": 3, "one_hot": ["pain"], "resplit": True}
    X.loc[hj.Holdout(X, y, **options).test[0], "pain"] = "hot"
    source = hj.Holdout(X, y, **options)
    swept = small_sweep(source, "random", table=False, folder=tmp_path)
    [result] = swept.results
    assert result.feature_names[1:5] == ["pain=dull", "pain=hot", "pain=none", "pain=sharp"]
    assert not result.offered[0, 2] and result.offered[:, 2].any()
    for repeat, run in swept.to_frame().iterrows():
        problem = source.split(repeat).problem
        assert problem.fitness(result.masks[repeat, result.offered[repeat]]) == run["fitness"]
        assert problem.feature_names == list(np.array(result.feature_names)[result.offered[repeat]])
    first = small_sweep(source, "random", table=False, repeats=1)
    assert_same_sweep(small_sweep(source, "random", table=False, repeats=1, folder=tmp_path), first)


def test_a_table_must_pay_for_one_repeat():
    spec = SearchSpec.of("cs", SearchSettings(population=6, iterations=12, repeats=30))
    sources = (holdout(model=DecisionTreeClassifier(), resplit=each) for each in (False, True))
    assert [sweep_plans(each, [spec], None)[0].method for each in sources] == ["table", "direct"]


def test_splits_are_built_once_and_freed_before_the_next_table(monkeypatch):
    built, split = [], hj.Holdout.split

    def note(self, repeat):
        if len(built) >= 5:
            assert not any(problem() for problem in built[:5])
        made = split(self, repeat)
        built.append(weakref.ref(made.problem))
        return made

    monkeypatch.setattr(hj.Holdout, "split", note)
    small_sweep([holdout(0), holdout(1)], n_jobs=1)
    assert len(built) == 10


def test_a_slow_model_keeps_the_splits_that_finished_before_a_break(tmp_path, monkeypatch):
    source = holdout(model=DecisionTreeClassifier(), cv=0.3)
    options = {"iterations": 1, "repeats": 3, "table": False}

    def interrupt(share):
        if share > 0.7:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        small_sweep(source, "random", **options, folder=tmp_path, progress=interrupt)
    unbroken, ran = small_sweep(source, "random", **options), watch_searches(monkeypatch)
    assert_same_sweep(small_sweep(source, "random", **options, folder=tmp_path), unbroken)
    assert ran == [("random", [2])]


def test_similar_tables_share_no_luck_but_a_renamed_one_is_the_same():
    def stream(X, y):
        return hj.Holdout(X, y, model="naive_bayes", resplit=True).split(1).problem.stream

    X, y = table()
    assert stream(X, y) != stream(*table(seed=1))
    assert stream(X, y) == stream(X.add_prefix("x")[::-1], y[::-1])
