import numpy as np
import pytest

from heartjax.evaluation.size_curve import size_curve


def fold(scores):
    return [{"n_selected": n, "search_score": 1.0, "test_score": s} for n, s in scores.items()]


def test_the_smallest_size_is_judged_by_its_paired_gap_to_the_best():
    """Size 1 is steadily worse, though by far less than the folds differ."""
    levels, wobbles = [0.6, 0.7, 0.8, 0.9], [0.02, -0.03, 0.02, -0.03]
    folds = [fold({1: x - 0.02, 2: x + w, 3: x}) for x, w in zip(levels, wobbles, strict=True)]
    curve, smallest = size_curve(folds, 1 / 3)
    assert smallest == 2
    expected = np.std(levels, ddof=1) * np.sqrt(1 / 4 + 1 / 3)
    assert curve.loc[3, "test_error"] == pytest.approx(expected)


def test_a_size_does_not_gain_from_being_absent_in_the_hard_folds():
    easy, hard = fold({1: 0.9, 5: 0.9}), fold({1: 0.6, 4: 0.6})
    curve, smallest = size_curve([easy, easy, easy, hard], 1 / 3)
    assert curve["test_score"].to_dict() == pytest.approx({1: 0.825, 5: 0.825})
    assert smallest == 1
