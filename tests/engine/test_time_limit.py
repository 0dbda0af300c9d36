"""A time limit holds even where the planner misjudges the work. The clock here counts fits."""

import numpy as np
import pytest
from engine.samples import small_problem
from sklearn.dummy import DummyClassifier

import heartjax as hj
from heartjax.engine.planner import Planner

LIMIT = 60


@pytest.mark.parametrize(
    ("shape", "options", "method"),
    [
        ({"width": 9}, {}, "exact"),
        ({"width": 30, "max_features": 2}, {}, "exact"),
        ({"width": 9}, {"optimizer": "woa", "table": True}, "table"),
        ({"width": 9}, {"table": False}, "direct"),
    ],
)
def test_slow_fits_stop_at_the_limit(monkeypatch, shape, options, method):
    problem = small_problem(model=DummyClassifier(), cv=0.3, **shape)
    monkeypatch.setattr("time.monotonic", lambda: problem.fits)
    monkeypatch.setattr(Planner, "_seconds", lambda *_: 1.0)
    options = {"repeats": 5, "time_limit": LIMIT, "n_jobs": 1, **options}
    assert hj.plan(problem, **options).method == method
    result = hj.search(problem, **options)
    assert LIMIT <= problem.fits <= LIMIT + 10
    assert result.optimum is None
    assert np.isfinite(result.fitness).all()
    np.testing.assert_array_equal(result.fitness, problem.fitness(result.masks))


def test_an_unfinished_enumeration_keeps_its_best(monkeypatch):
    problem = small_problem(width=20)
    monkeypatch.setattr(Planner, "_seconds", lambda *_: 0.0)
    result = hj.search(problem, "auto", 6, 3, 5, time_limit=0)
    assert result.optimum is None
    assert result.evaluations.max() < 2**19
    first = np.pad(np.arange(2**10)[:, None] >> np.arange(10) & 1, ((0, 0), (0, 10)))
    assert result.fitness.min() == result.front.fitness.min() <= problem.fitness(first).min()
    np.testing.assert_array_equal(result.fitness, problem.fitness(result.masks))


def test_a_generous_limit_still_certifies():
    problem = small_problem(width=28, max_features=2)
    assert hj.search(problem, time_limit=1e6).optimum == hj.exhaustive(problem).fitness
