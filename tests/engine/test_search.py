import jax
import numpy as np
import pytest
from engine.samples import SMALL, WIDTH, assert_same_search, small_problem, small_search, watched

import heartjax as hj
from heartjax.engine import batch
from heartjax.engine.search import search_many
from heartjax.engine.spec import SearchSpec
from heartjax.settings import SearchSettings

pytestmark = pytest.mark.usefixtures("layout")


@pytest.fixture
def compilations():
    events = []

    def note(event, seconds, **_):
        if event.endswith("backend_compile_duration"):
            events.append(event)

    jax.monitoring.register_event_duration_secs_listener(note)
    jax.jit(lambda x: x + 1)(0)
    assert events, "the listener must notice a compilation"
    return events


def test_a_result_agrees_with_its_problem(problem, on_table):
    result = small_search(problem, table=on_table)
    assert (result.masks.shape, result.masks.dtype) == ((5, WIDTH), bool)
    assert result.curves.shape == (5, 12)
    np.testing.assert_array_equal(result.fitness, problem.fitness(result.masks))
    np.testing.assert_array_equal(result.fitness, result.curves[:, -1])
    assert (np.diff(result.curves) <= 0).all()
    assert result.optimum == (hj.exhaustive(problem).fitness if on_table else None)


def test_a_seed_repeats_exactly_and_another_differs(problem, on_table):
    first, again, other = (small_search(problem, seed=s, table=on_table) for s in (1, 1, 2))
    assert_same_search(first, again)
    assert not np.array_equal(first.curves, other.curves)
    assert len(np.unique(first.curves, axis=0)) > 1


def test_a_repeat_is_the_same_among_5_as_among_20(problem, on_table):
    few, many = (small_search(problem, repeats=count, table=on_table) for count in (5, 20))
    np.testing.assert_array_equal(few.masks, many.masks[:5])
    np.testing.assert_array_equal(few.curves, many.curves[:5])


@pytest.mark.parametrize(
    "options",
    [{"iterations": 120}, {"iterations": 120, "patience": 4}, {"optimizer": "cs"}],
    ids=["long", "patience", "two phases"],
)
def test_the_table_and_direct_scoring_give_equal_results(options):
    assert_same_search(*(small_search(small_problem(), table=t, **options) for t in (True, False)))


def test_problems_searched_together_get_the_results_they_get_alone():
    problems = [small_problem(0), small_problem(1), small_problem(2), small_problem(3)]
    together = search_many(
        problems, SearchSpec.of("hho", SearchSettings(patience=3, **SMALL)), False
    )
    for problem, result in zip(problems, together, strict=True):
        assert_same_search(result, small_search(problem, patience=3, table=False))


def test_cutting_repeats_into_blocks_changes_nothing(problem, monkeypatch):
    whole = small_search(problem, repeats=20, patience=3, table=False)
    monkeypatch.setattr(
        batch, "_BYTES_PER_CELL", problem.evaluator.layout.workspace // (5 * 12 * WIDTH)
    )
    assert_same_search(whole, small_search(problem, repeats=20, patience=3, table=False))
    assert small_search(problem, repeats=19, table=False).masks.shape == (19, WIDTH)


@pytest.mark.parametrize(("name", "per_generation"), [("cs", 12), ("hho", 12), ("random", 6)])
def test_evaluations_count_every_submitted_subset(name, per_generation, monkeypatch, layout):
    problem = small_problem()
    batches = watched(problem, monkeypatch)
    result = small_search(problem, name, table=False)
    assert result.evaluations.tolist() == [6 + 12 * per_generation] * 5
    assert result.spent.tolist() == [6 + step * per_generation for step in range(1, 13)]
    assert sum(map(len, batches)) == result.evaluations.sum()
    # A batch this small fills one GPU tile, where skipping would save nothing.
    scored = np.concatenate(batches)
    assert problem.fits == len(scored if layout == "gpu" else np.unique(scored, axis=0))


@pytest.mark.parametrize(
    ("name", "iterations", "budget", "spent"),
    [
        ("random", None, 100, 100),
        ("cs", None, 100, 100),
        ("hho", None, 102, 102),
        ("hho", 2, 100, 30),
        ("hho", None, 1300, 1300),
    ],
)
def test_a_budget_is_spent_exactly(problem, name, iterations, budget, spent):
    result = small_search(problem, name, iterations=iterations, evaluations=budget, table=False)
    assert result.evaluations.tolist() == [spent] * 5


def test_other_seeds_data_and_numeric_settings_compile_nothing(on_table, compilations):
    small_search(small_problem(), table=on_table)
    compilations.clear()
    small_search(small_problem(), seed=7, table=on_table)
    small_search(small_problem(seed=1, size_penalty=0.1), table=on_table)
    small_search(small_problem(), iterations=77, patience=9, table=on_table)
    small_search(small_problem(), hj.optimizer("hho", levy_scale=0.01, beta=1), table=on_table)
    assert not compilations


def test_numeric_settings_reach_the_compiled_program(problem, on_table):
    default = small_search(problem, table=on_table)
    changed = small_search(problem, hj.optimizer("hho", levy_scale=0), table=on_table)
    assert not np.array_equal(default.curves, changed.curves)


def test_patience_stops_each_repeat_after_that_many_idle_generations(problem, on_table):
    full = small_search(problem, iterations=60, table=on_table)
    stopped = small_search(problem, iterations=60, patience=3, table=on_table)
    generations = (stopped.evaluations - 6) // 12
    assert len(set(generations)) > 1
    assert stopped.curves.shape == (5, generations.max())
    for whole, curve, count in zip(full.curves, stopped.curves, generations, strict=True):
        gains = np.flatnonzero(np.diff(whole[:count])) + 2
        assert count == gains[-1] + 3 if len(gains) else count in (3, 4)
        assert (np.diff(gains) <= 3).all()
        np.testing.assert_array_equal(curve[:count], whole[:count])
        assert (curve[count:] == whole[count - 1]).all()
    np.testing.assert_array_equal(stopped.fitness, problem.fitness(stopped.masks))


def test_a_spent_time_limit_still_returns_scored_subsets(problem, on_table):
    result = small_search(problem, iterations=5000, time_limit=0, table=on_table)
    assert 1 <= result.curves.shape[1] <= 100
    assert (result.evaluations == 6 + 12 * result.curves.shape[1]).all()
    np.testing.assert_array_equal(result.fitness, problem.fitness(result.masks))


def test_a_generous_time_limit_changes_nothing(problem, on_table):
    assert_same_search(
        *(small_search(problem, time_limit=limit, table=on_table) for limit in (None, 1e6))
    )


def test_progress_ends_at_one_even_after_an_early_stop(problem, on_table):
    shares = []
    small_search(problem, iterations=120, patience=3, table=on_table, progress=shares.append)
    assert 0 < min(shares) < max(shares) == pytest.approx(1)


def test_the_front_holds_the_best_submitted_subset_of_each_size(monkeypatch):
    problem = small_problem()
    batches = watched(problem, monkeypatch)
    front = small_search(problem, "cs", table=False).front
    seen = np.concatenate(batches)
    sizes, fitness = seen.sum(axis=1), problem.fitness(seen)
    assert front.sizes.tolist() == sorted(set(sizes) - {0})
    assert front.fitness.tolist() == [fitness[sizes == size].min() for size in front.sizes]
    np.testing.assert_array_equal(front.fitness, problem.fitness(front.masks))


def test_a_spare_dive_never_puts_the_front_ahead_of_the_result(problem, on_table):
    for seed in range(20):
        result = small_search(problem, iterations=2, seed=seed, table=on_table)
        assert result.front.fitness.min() == result.fitness.min()


def test_auto_is_exact_on_a_small_space(problem):
    result, exact = hj.search(problem, repeats=3), hj.exhaustive(problem)
    assert (result.masks == exact.mask).all()
    assert result.hit_rate == 1
    assert result.evaluations.tolist() == [2**WIDTH - 1] * 3


class Drift(hj.Optimizer):
    """Jump to a random place near the best."""

    spread: float = 0.5

    def propose(self, state, draws):
        noise = draws.normal(state.population.positions.shape)
        return state.best.positions[None] + self.spread * noise, state.memory


def test_a_users_own_optimizer_runs_with_its_settings(problem):
    moving, still = (small_search(problem, Drift(spread), table=False) for spread in (0.5, 0))
    assert moving.optimizer == "Drift"
    assert (still.curves == still.curves[:, :1]).all()
    assert moving.fitness.mean() < still.fitness.mean()
    np.testing.assert_array_equal(moving.fitness, problem.fitness(moving.masks))


def test_a_proposal_of_the_wrong_shape_is_explained(problem):
    class Lonely(Drift):
        def propose(self, state, draws):
            return state.best.positions, ()

    with pytest.raises(ValueError, match=r"Lonely.propose proposed shape \(8,\)"):
        small_search(problem, Lonely, table=False)
