from dataclasses import replace

import numpy as np
import pytest
from engine.samples import WIDTH, small_problem, small_search, watched

import heartjax as hj
from heartjax.engine.front import Front, FrontBuilder

MASKS = np.array([[1, 1, 0], [0, 1, 0], [1, 0, 1], [0, 1, 0]], bool)
CURVES = np.float32([[0.5, 0.1, 0.1], [0.1, 0.1, 0.1], [0.5, 0.5, 0.35], [0.5, 0.5, 0.1]])
RESULT = hj.SearchResult(
    "clinic",
    "cs",
    10,
    "accuracy",
    masks=MASKS,
    fitness=CURVES[:, -1],
    curves=CURVES,
    evaluations=np.full(4, 70),
    spent=np.array([30, 50, 70]),
    front=Front(MASKS[[1, 0]], np.float32([0.1, 0.1]), ["age", "<b>", "sex"]),
    optimum=0.1,
)


def test_regret_hit_rate_and_effort_are_measured_against_the_optimum():
    np.testing.assert_allclose(RESULT.regret, [0, 0, 0.25, 0], rtol=1e-6)
    assert RESULT.hit_rate == 0.75
    np.testing.assert_array_equal(RESULT.evaluations_to_optimum, [50, 30, np.nan, 70])


def test_without_an_optimum_there_is_no_regret():
    result = replace(RESULT, optimum=None)
    assert result.regret is result.hit_rate is result.evaluations_to_optimum is None
    assert "regret" not in result.to_frame()
    assert "optimum" not in repr(result)


def test_the_best_repeat_is_the_first_smallest_among_the_fittest():
    assert RESULT.best_repeat == 1
    assert RESULT.selected == ["<b>"]


def test_the_frame_has_a_row_per_repeat():
    frame = RESULT.to_frame()
    assert frame["repeat"].tolist() == [0, 1, 2, 3]
    assert frame["n_selected"].tolist() == [2, 1, 2, 1]
    assert frame["selected"].tolist() == ["age; <b>", "<b>", "age; sex", "<b>"]


def test_feature_names_are_escaped_in_a_notebook():
    for page in (RESULT._repr_html_(), RESULT.front._repr_html_()):
        assert "&lt;b&gt;" in page and "<b>" not in page


def test_stability_follows_nogueiras_formula():
    assert RESULT.frequencies.tolist() == [1 / 2, 3 / 4, 1 / 4]
    spread = (1 / 4 + 3 / 16 + 3 / 16) / 3
    assert RESULT.stability == pytest.approx(1 - 4 / 3 * spread / (1 / 2 * 1 / 2))


@pytest.mark.parametrize(
    ("masks", "expected"),
    [
        ([[1, 0, 0]] * 3, 1),
        (np.eye(3), -1 / 2),
        ([[1, 0]], np.nan),
        ([[1, 1]] * 2, np.nan),
        ([[0, 0]] * 2, np.nan),
    ],
)
def test_stability_at_its_limits(masks, expected):
    assert hj.stability(np.array(masks, bool)) == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("order", [[0, 1, 2, 3, 4], [4, 3, 2, 1, 0]])
def test_a_front_ignores_infinity_and_breaks_ties_whatever_the_order(order):
    masks = np.array([[0, 1, 0], [1, 0, 0], [0, 0, 1], [1, 1, 0], [1, 1, 1]], bool)
    fitness = np.float32([0.25, 0.25, 0.5, np.inf, 0.75])
    builder = FrontBuilder(3)
    for at in order:
        builder.add_masks(masks[[at]], fitness[[at]])
    best, values = builder.entries()
    np.testing.assert_array_equal(best, masks[[1, 4]])
    assert values.tolist() == [0.25, 0.75]


def test_each_repeat_has_the_pareto_front_of_what_it_scored(monkeypatch):
    problem = small_problem()
    submitted = watched(problem, monkeypatch)
    result = small_search(problem, "woa", table=False)
    by_repeat = np.concatenate([batch.reshape(5, -1, WIDTH) for batch in submitted], axis=1)
    for repeat, masks in enumerate(by_repeat):
        masks = masks[masks.any(axis=1)]
        points = set(zip(masks.sum(axis=1), np.round(1 - problem.score(masks), 5), strict=True))
        front = sorted(
            p for p in points if not any(q != p and q[0] <= p[0] and q[1] <= p[1] for q in points)
        )
        own = result.pareto_frame().query(f"repeat == {repeat}")
        np.testing.assert_allclose(own[["n_selected", "loss"]], front, atol=1e-5)
        # Each size from a point's own up to all features adds a strip.
        strips = [max([1 - e for s, e in front if s <= size], default=0) for size in range(WIDTH)]
        assert result.hypervolumes[repeat] == pytest.approx(np.mean(strips), abs=1e-5)
    shares = by_repeat[0, -6:][by_repeat[0, -6:].any(axis=1)]
    assert result.diversity[0, -1] == pytest.approx(np.abs(shares - shares.mean(axis=0)).mean())
