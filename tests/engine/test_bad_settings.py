import pytest
from engine.samples import small_problem, table

import heartjax as hj


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"optimizer": "hhoo"}, "Unknown optimizer 'hhoo'. Did you mean 'hho'"),
        ({"optimizer": len}, "optimizer must be one of cs, fpa"),
        ({"optimizer": "de", "population": 3}, "population of de .* at least 4"),
        ({"optimizer": "gwo", "population": 2}, "population of gwo .* at least 3"),
        ({"population": 1}, "population of cs .* at least 2"),
        ({"population": 2.5}, "population of cs must be a whole number"),
        ({"population": 10**6}, "population is limited"),
        ({"iterations": 0}, "iterations must be"),
        ({"iterations": 10**9}, "too many to record"),
        ({"repeats": 0}, "repeats must be"),
        ({"repeats": True}, "repeats must be"),
        ({"seed": -1}, "seed must be"),
        ({"seed": 2**32}, "seed must be below"),
        ({"transfer": "s5"}, "Unknown transfer function 's5'"),
        ({"evaluations": 30}, "evaluations, at population 30, .* at least 31"),
        ({"table": "false"}, "table must be"),
        ({"patience": 0}, "patience must be"),
        ({"time_limit": -1}, "time_limit must be"),
    ],
)
def test_a_bad_search_setting_is_named(problem, options, message):
    with pytest.raises(hj.InputError, match=message):
        hj.search(problem, **{"optimizer": "cs", **options})


@pytest.mark.parametrize("function", [hj.search, hj.sweep, hj.exhaustive])
def test_a_table_is_not_taken_for_a_problem(function):
    with pytest.raises(hj.InputError, match=r"Expected a heartjax\.Problem"):
        function(table()[0])


def test_a_subset_table_is_refused_for_a_wide_problem():
    with pytest.raises(hj.InputError, match="at most 26 features, and there are 40"):
        hj.search(small_problem(width=40), "cs", table=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"optimizers": []}, "optimizers is empty"),
        ({"populations": []}, "populations is empty"),
        ({"optimizers": ["cs", "de"], "populations": [10, 3]}, "population of de"),
        ({"optimizers": ["cs", hj.optimizer("cs", pa=0.5)]}, "Two optimizers are called 'cs'"),
    ],
)
def test_a_bad_sweep_is_refused_before_any_work(options, message, tmp_path):
    problem = small_problem()
    with pytest.raises(hj.InputError, match=message):
        hj.sweep(problem, folder=tmp_path, **options)
    assert problem.fits == 0
    assert not list(tmp_path.iterdir())
