"""The ways of a GPU's kernels that only some tables, or only a large GPU, call for."""

import jax
import numpy as np
import pytest
from fitness.reference import assert_matches_reference, outputs, random_masks, table
from sklearn.neighbors import KNeighborsClassifier

import heartjax as hj
from heartjax import threads
from heartjax.layout import Layout


@pytest.fixture(autouse=True)
def _gpu_layout(monkeypatch):
    monkeypatch.setenv("HEARTJAX_LAYOUT", "gpu")


def on_a_gpu_of(gib, monkeypatch):
    layout = Layout(gpu=True, memory=int(gib * 2**30))
    monkeypatch.setattr("heartjax.fitness.problem.current_layout", lambda: layout)
    return layout


def sized_masks(sizes, features):
    draws = np.random.default_rng(0).random((len(sizes), features))
    return draws.argsort(axis=1) < np.array(sizes)[:, None]


def readings(rows, columns):
    """Whole numbers with a span for each column, so that rows on both sides of a query tie."""
    rng = np.random.default_rng(0)
    X = np.rint(rng.normal(size=(rows, columns)) * rng.uniform(2, 9, columns)).clip(-32, 32)
    # Spans that are powers of two scale exactly, so float64 sees the ties too.
    X[:2] = np.array([[-32], [32]]) * 2 ** rng.integers(0, 4, columns)
    X[:, -1] += rng.random(rows)  # off the grid
    return X, rng.integers(2, size=rows)


@pytest.mark.parametrize(("k", "cv"), [(1, 0.3), (3, 3), (7, "loo")])
def test_a_product_of_rows_keeps_the_tie_rule(k, cv):
    X, y = readings(300, 70)
    problem = hj.Problem(X, y, KNeighborsClassifier(k), cv=cv)
    assert problem.jax_fitness.tiles.predict.gram.widths == (16,)
    assert_matches_reference(problem, sized_masks([1, 1, 1, 2, 2, 3, 5, 16], 70), 8)


def test_a_product_of_rows_is_not_used_where_it_would_be_too_rough():
    X, y = readings(100, 400)
    X[:50] += 10_000
    problem = hj.Problem(X, y, cv=2, scale=None)
    tiles = problem.jax_fitness.tiles
    assert not tiles.predict.gram.widths and tiles.routes[0].width == 16
    assert_matches_reference(problem, sized_masks([1, 2, 16, 17], 400))


@pytest.mark.parametrize("k", [3, 7, 8, 130])
def test_ties_across_pages_go_to_the_earlier_row(k):
    problem = hj.Problem(*table("tied", rows=1200), KNeighborsClassifier(k), cv=0.05)
    assert problem.jax_fitness.tiles.predict.tournament.pages > 2
    assert_matches_reference(problem, sized_masks([1, 2, 6, 12], 12))


def test_look_ups_for_a_large_batch_equal_the_product_for_a_small_one():
    problem, masks = hj.Problem(*table("tied", columns=11), cv=3), random_masks(2048, 11)
    tiles = problem.jax_fitness.tiles
    assert 64 < tiles.predict.least_looked_up <= tiles.routes[0].fitted(1, 2048).size
    np.testing.assert_array_equal(problem.fitness(masks)[:64], problem.fitness(masks[:64]))


@pytest.mark.parametrize("model", ["knn", "logistic", "naive_bayes"])
def test_the_tiles_of_a_large_gpu_are_right(model, monkeypatch):
    on_a_gpu_of(60, monkeypatch)
    problem = hj.Problem(*table("binary", rows=50), model, cv=2)
    assert problem.jax_fitness.tiles.routes[0].tile.groups > 1
    assert_matches_reference(problem, random_masks(16, 12))


@pytest.mark.parametrize("model", ["knn", "logistic"])
def test_a_small_gpu_takes_panels_and_folds_in_turn_with_the_same_result(model, monkeypatch):
    X, y = table("tied", rows=140)
    masks, roomy = random_masks(16, 12), hj.Problem(X, y > 0, model, cv=7)
    on_a_gpu_of(0.03, monkeypatch)
    cramped = hj.Problem(X, y > 0, model, cv=7)
    np.testing.assert_allclose(outputs(cramped, masks), outputs(roomy, masks), atol=1e-3)


@pytest.mark.parametrize("layout", ["cpu", "gpu"])
@pytest.mark.parametrize("smoothing", [1e-9, 1e-2], ids=["additive", "by fold"])
def test_naive_bayes_lists_stay_within_the_workspace(layout, smoothing, monkeypatch):
    monkeypatch.setenv("HEARTJAX_LAYOUT", layout)
    rng = np.random.default_rng(0)
    model = hj.Problem(*table("binary"), "naive_bayes").estimator.set_params(
        var_smoothing=smoothing
    )
    problem = hj.Problem(rng.normal(size=(400, 4200)), np.arange(400) % 10, model, max_features=64)
    fitness, masks = problem.jax_fitness, np.zeros((2048, 4200), bool)
    used = jax.jit(lambda f, m: f(m)).lower(fitness, masks).compile().memory_analysis()
    assert fitness.tiles.routes[-1].width == 64
    assert used.temp_size_in_bytes < fitness.tiles.layout.workspace


@pytest.mark.parametrize(("model", "kind"), [("logistic", "binary"), ("ridge", "values")])
def test_the_cholesky_solve_of_a_real_gpu_is_right(model, kind, monkeypatch):
    """A CPU takes this way only here, one tile at a time."""
    on_a_gpu_of(1, monkeypatch)  # a layout of its own, so a program of its own
    monkeypatch.setattr(
        jax.lax, "platform_dependent", lambda *arrays, cpu, default: default(*arrays)
    )
    problem = hj.Problem(*table(kind, columns=50), model, cv=3)
    assert "cholesky" in str(jax.make_jaxpr(problem.jax_fitness)(np.ones(50, bool)))
    with threads.limited_cores(1):
        assert_matches_reference(problem, random_masks(16, 50))


def test_an_unknown_layout_is_refused(monkeypatch):
    monkeypatch.setenv("HEARTJAX_LAYOUT", "gpus")
    with pytest.raises(hj.InputError, match=r"HEARTJAX_LAYOUT 'gpus'. Did you mean 'gpu'"):
        hj.Problem(*table("binary"))
