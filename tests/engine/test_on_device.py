"""Whole searches inside one program, as a GPU runs them."""

import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from engine.samples import SMALL, assert_same_search, small_problem, small_search, table, watched

import heartjax as hj
from heartjax.engine import steppers
from heartjax.engine.front import FrontBuilder, Seen, leaders
from heartjax.engine.known import Known
from heartjax.engine.search import search_many
from heartjax.engine.spec import SearchSpec
from heartjax.engine.tables import subset_table
from heartjax.fitness.masks import pack
from heartjax.layout import Layout
from heartjax.settings import SearchSettings

CROWD = {"population": 120, "repeats": 5, "iterations": 6}  # more than one tile


@pytest.fixture(autouse=True)
def _gpu_layout(monkeypatch):
    monkeypatch.setenv("HEARTJAX_LAYOUT", "gpu")


@pytest.fixture
def launched(monkeypatch):
    """The name of each program that the driver runs."""
    names, run = [], steppers._on_devices
    monkeypatch.setattr(
        steppers, "_on_devices", lambda job, *a: names.append(job[0].__name__) or run(job, *a)
    )
    return names


def python_calls(function):
    events = []
    sys.setprofile(lambda frame, event, _: events.append(event == "call"))
    try:
        function()
    finally:
        sys.setprofile(None)
    return sum(events)


def test_the_hosts_work_grows_with_chunks_and_not_with_generations(on_table, launched):
    problem = small_problem()

    def work(iterations):
        launched.clear()
        calls = python_calls(
            lambda: small_search(problem, "cs", iterations=iterations, table=on_table)
        )
        return calls, launched.count("run_chunk"), len(launched)

    work(5)  # compiles
    (few, *programs), (fifty, *same), (many, chunks, _) = work(5), work(50), work(500)
    assert programs == same == [1, 4] and chunks == 10
    assert fifty < 1.05 * few
    assert many < 10 * few


def test_patience_ends_a_chunk_and_the_search(launched):
    problem = small_problem()
    result = small_search(problem, iterations=5000, patience=3, table=False)
    assert launched.count("run_chunk") == 1
    assert problem.fits == 5 * result.evaluations.max()


def test_known_subsets_are_skipped_and_the_result_is_the_same(monkeypatch):
    small_gpu = Layout(gpu=True, memory=2 * 2**30)  # a large one takes the crowd in one tile
    monkeypatch.setattr("heartjax.fitness.problem.current_layout", lambda: small_gpu)
    problem = small_problem(width=10, model="knn")
    submitted = watched(problem, monkeypatch)
    result = hj.search(problem, "hho", table=False, **CROWD)
    distinct = np.unique(np.concatenate(submitted), axis=0)
    assert len(distinct) <= problem.fits < 1.02 * len(distinct) < result.evaluations.sum() / 5
    assert_same_search(result, hj.search(problem, "hho", table=True, **CROWD))


@pytest.mark.parametrize(
    ("model", "metric", "gib"),
    [("knn", "accuracy", 2), ("logistic", "log_loss", 2), ("knn", "log_loss", 9)],
)
def test_splits_of_one_table_share_a_batch_and_get_their_own_results(
    model, metric, gib, launched, monkeypatch
):
    layout = Layout(gpu=True, memory=gib * 2**30)
    monkeypatch.setattr("heartjax.fitness.problem.current_layout", lambda: layout)
    X, y = table()
    options = {"model": model, "metric": metric, "cv": 3, "max_features": 5}
    problems = [
        hj.Holdout(X.round(), y, seed=s, never=f"f{s + 3}", scale=None, **options).problem
        for s in range(4)
    ]
    together = search_many(problems, SearchSpec.of("woa", SearchSettings(**SMALL)), False)
    assert launched.count("run_chunk") == 1
    assert len({result.fitness.tobytes() for result in together}) == 4
    for problem, result in zip(problems, together, strict=True):
        assert_same_search(result, small_search(problem, "woa", table=False))
        np.testing.assert_array_equal(result.fitness, problem.fitness(result.masks))


@pytest.mark.parametrize("width", [8, 70])
def test_the_device_finds_what_the_host_finds(width, monkeypatch):
    X, y = table(width=width)

    def found():
        return hj.search(
            hj.Problem(X.round().clip(-1, 1), y, cv=3),
            evaluations=150,
            population=10,
            repeats=3,
            table=False,
        )

    on_device = found()
    monkeypatch.setenv("HEARTJAX_LAYOUT", "cpu")
    assert_same_search(on_device, found())


def test_a_table_is_built_with_no_masks_from_the_host(monkeypatch):
    problem = small_problem()
    monkeypatch.setattr(problem.evaluator, "scorer", None)
    assert isinstance(subset_table(problem), jax.Array)
    assert subset_table(problem)[5] == problem.fitness(np.isin(np.arange(8), [0, 2]))


def test_a_crowded_memory_never_gives_another_subsets_fitness():
    rng, known, fits = np.random.default_rng(0), Known.empty(words=2, most_bytes=16 * 16), 0
    for _ in range(6):
        keys = jnp.array(rng.integers(1, 7, (50, 2), np.uint32))
        wanted, truth = rng.random(50) < 0.8, keys[:, 0] * 10.0 + keys[:, 1]
        values, fitted, known = known.fitness(
            keys, wanted, lambda new, t=truth: jnp.where(new, t, -1)
        )
        np.testing.assert_array_equal(values[wanted], truth[wanted])
        assert not fitted[~wanted].any()
        fits += fitted.sum()
    assert len(known.claims) == 16 and 36 < fits < 200


@pytest.mark.parametrize(("count", "width"), [(3000, 5), (3000, 70), (60, 70)])
def test_the_programs_leaders_are_the_best_of_each_size(count, width):
    rng = np.random.default_rng(0)
    masks, owners = (
        rng.random((count, width)) < 3 / width,
        rng.integers(2, size=count, dtype=np.int32),
    )
    fitness = rng.choice(
        np.float32([-0.5, -0.25, 0, 0.5, np.inf]), count, p=[0.01, 0.04, 0.1, 0.5, 0.35]
    )
    front = FrontBuilder(width, owners=2)
    front.add(leaders(Seen(*map(jnp.array, (owners, pack(masks), fitness))), 2, width))
    for owner in range(2):
        best = {}
        for mask, value in zip(masks[owners == owner], fitness[owners == owner], strict=True):
            best[mask.sum()] = min(best.get(mask.sum(), (np.inf, [])), (value, mask[::-1].tolist()))
        own = front.leaders().owners == owner
        found = [
            (value, mask[::-1].tolist())
            for mask, value in zip(*(each[own] for each in front.entries()), strict=True)
        ]
        assert found == [best[size] for size in sorted(best) if best[size][1]]
