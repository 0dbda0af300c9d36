import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from fitness.reference import random_masks, table
from sklearn.svm import SVC

import heartjax as hj
from heartjax.fitness.masks import as_subsets, pack, pack_in_program, unpack

pytestmark = pytest.mark.usefixtures("layout")

MASKS = random_masks(300, 12)
MASKS[7] = False
call = jax.jit(lambda fitness, masks: fitness(masks))


@pytest.fixture(scope="module")
def problem(layout):
    return hj.Problem(*table("tied"), cv=3)


@pytest.mark.parametrize(
    ("model", "kind", "metric"),
    [
        ("knn", "binary", "roc_auc"),
        ("logistic", "binary", "accuracy"),
        ("naive_bayes", "multiclass", "f1_macro"),
    ],
)
def test_counted_metrics_equal_fitness_exactly(model, kind, metric):
    problem = hj.Problem(*table(kind), model, metric, cv=3)
    found = call(problem.jax_fitness, MASKS)
    assert found.dtype == jnp.float32 and found[7] == np.inf
    np.testing.assert_array_equal(found, problem.fitness(MASKS))


@pytest.mark.parametrize(
    ("model", "kind", "metric"), [("logistic", "binary", "log_loss"), ("ridge", "values", "mse")]
)
def test_other_metrics_equal_fitness_to_rounding(model, kind, metric):
    problem = hj.Problem(*table(kind), model, metric, cv=3)
    np.testing.assert_allclose(call(problem.jax_fitness, MASKS), problem.fitness(MASKS), rtol=2e-6)


def test_the_penalty_the_constraints_and_categories_are_inside():
    X, y = table("binary")
    frame = pd.DataFrame(X).add_prefix("x").assign(x2=np.array(list("abc"))[np.arange(90) % 3])
    rules = {"always": "x0", "never": "x1", "max_features": 7, "costs": {"x2": 9, "x5": 0.1}}
    problem = hj.Problem(frame, y, cv=3, size_penalty=0.2, **rules)
    allowed = MASKS[:, 0] & ~MASKS[:, 1] & (MASKS.sum(axis=1) <= 7)
    costs = np.array([1, 1, 9, 1, 1, 0.1, *[1] * 6])
    by_hand = 0.8 * (1 - problem.score(MASKS)) + 0.2 * MASKS @ costs / costs.sum()
    found = call(problem.jax_fitness, MASKS)
    assert 5 < allowed.sum() < 100
    np.testing.assert_allclose(found, np.where(allowed, by_hand, np.inf), rtol=1e-6)
    np.testing.assert_array_equal(found, problem.fitness(MASKS))


def test_sparse_and_dense_masks_mix_on_a_wide_table():
    problem = hj.Problem(*table("tied", rows=60, columns=200), cv=2)
    sizes = np.array([200, 0, 1, 16, 17, 32, 33, 64, 65, 3] * 8)
    masks = np.random.default_rng(0).random((80, 200)).argsort(axis=1) < sizes[:, None]
    found = call(problem.jax_fitness, masks)
    by_hand = 0.99 * (1 - problem.score(masks)) + 0.01 * sizes / 200
    np.testing.assert_allclose(found, np.where(sizes, by_hand, np.inf), rtol=1e-6)


def test_a_route_that_no_mask_takes_is_not_run():
    """XLA lifts work out of a loop if it can, so each tile must depend on the loop's count."""
    problem = hj.Problem(*table("tied", rows=60, columns=200), cv=2)
    text = call.lower(problem.jax_fitness, np.eye(4, 200, dtype=bool)).compile().as_text()
    lifted = [line for line in text[text.index("ENTRY") :].splitlines() if "/while/body/" in line]
    assert len(problem.jax_fitness.tiles.routes) > 1
    assert not [line for line in lifted if " while(" in line or " dot(" in line]


def test_it_works_under_vmap_and_scan_and_alone(problem):
    fitness, masks = problem.jax_fitness, MASKS[:24].reshape(2, 3, 4, 12)
    expected = problem.fitness(masks)
    scanned = jax.jit(lambda f, m: jax.lax.scan(lambda _, each: (_, f(each)), None, m)[1])
    np.testing.assert_array_equal(fitness(masks), expected)
    np.testing.assert_array_equal(jax.vmap(jax.vmap(jax.vmap(fitness)))(masks), expected)
    np.testing.assert_array_equal(scanned(fitness, masks), expected)
    assert fitness(masks[0, 0, 0]) == expected[0, 0, 0]
    assert fitness(MASKS[:0]).shape == (0,)


def test_vmapped_masks_share_tiles(problem):
    def work(function):
        compiled = jax.jit(function).lower(problem.jax_fitness, MASKS).compile()
        return compiled.memory_analysis().temp_size_in_bytes

    assert work(lambda f, m: jax.vmap(f)(m)) <= 1.1 * work(lambda f, m: f(m))


def test_problems_of_one_shape_can_be_vmapped_and_share_a_program():
    problems = [hj.Problem(*table("tied", seed=s), cv=3, size_penalty=s / 9) for s in range(3)]
    stacked = jax.tree.map(lambda *each: jnp.stack(each), *(p.jax_fitness for p in problems))
    found = jax.vmap(call, (0, None))(stacked, MASKS[:40])
    np.testing.assert_array_equal(found, [each.fitness(MASKS[:40]) for each in problems])
    traces = []
    noted = jax.jit(lambda f, m: traces.append(1) or f(m))
    for each in problems:
        noted(each.jax_fitness, MASKS[:40])
    assert len(traces) == 1


def test_its_arrays_are_arguments_and_it_calls_no_host(problem):
    traced = jax.make_jaxpr(lambda f, m: f(m))(problem.jax_fitness, MASKS)
    assert sum(leaf.size for leaf in jax.tree.leaves(problem.jax_fitness)) > problem.matrix.size
    assert not traced.consts and "callback" not in str(traced)


@pytest.mark.skipif(not hasattr(jax, "enable_x64"), reason="needs a newer JAX")
def test_it_suits_jaxs_strict_and_64_bit_modes(problem):
    expected = problem.fitness(MASKS[:9])
    with jax.numpy_rank_promotion("raise"), jax.numpy_dtype_promotion("strict"):
        np.testing.assert_array_equal(call(problem.jax_fitness, MASKS[:9]), expected)
    with jax.enable_x64():
        np.testing.assert_array_equal(call(problem.jax_fitness, MASKS[:9]), expected)


def test_misuse_is_explained(problem):
    with pytest.raises(hj.InputError, match="12 features"):
        call(problem.jax_fitness, MASKS[:, 1:])
    with pytest.raises(hj.InputError, match="must be bool"):
        call(problem.jax_fitness, np.full(12, 0.7))
    with pytest.raises(hj.InputError, match=r"no JAX kernel computes SVC"):
        _ = hj.Problem(*table("binary"), SVC(kernel="poly")).jax_fitness


@pytest.mark.parametrize("width", [1, 31, 32, 33, 200])
def test_the_host_and_a_program_pack_and_list_masks_alike(width):
    masks = random_masks(50, width, share=min(0.5, 6 / width))
    np.testing.assert_array_equal(pack_in_program(jnp.array(masks)), pack(masks))
    np.testing.assert_array_equal(unpack(pack(masks), width), masks)
    for lists in (as_subsets(masks, 32), as_subsets(jnp.array(masks), 32)):
        for mask, active, columns in zip(masks, *map(np.asarray, lists), strict=True):
            assert columns[active].tolist() == np.flatnonzero(mask).tolist()
