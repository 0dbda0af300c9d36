from dataclasses import replace

import numpy as np

import heartjax as hj
from heartjax.engine.front import Front
from heartjax.engine.sweep import Sweep
from heartjax.report import sections

MASKS = np.array([[1, 0], [0, 1], [1, 1]], bool)
FITNESS = np.float32([3e-6, 0.2, 0.3])
RESULT = hj.SearchResult(
    *("clinic", "cs", 10, "accuracy", MASKS, FITNESS, FITNESS[:, None]),
    evaluations=np.full(3, 10),
    spent=np.array([10]),
    front=Front(MASKS[[0, 2]], FITNESS[[0, 2]], ["age", "sex"]),
    test_scores=np.array([0.9, 0.6, 0.6]),
)


def test_the_main_tables_held_out_score_is_a_mean_like_its_neighbours():
    cells, _ = sections.sweep_tables(Sweep([RESULT]))[0].cells()
    assert float(cells.filter(like="held-out").squeeze()) == 0.7


def test_a_tiny_fitness_is_not_shown_as_zero():
    texts = [repr(RESULT), RESULT._repr_html_(), *sections.leaders(Sweep([RESULT]))]
    assert all("3e-06" in text for text in texts)


def test_one_miss_among_many_repeats_is_no_full_hit_rate():
    fitness = np.float32([0.1] * 399 + [0.2])
    result = replace(RESULT, masks=MASKS[[0] * 400], fitness=fitness, optimum=0.1)
    assert "99.75% at the optimum" in repr(result)


def test_a_searchs_front_is_called_the_best_visited():
    [section] = sections.sweep_sections(Sweep([RESULT]))
    assert "visited" in section.items[0].caption


def test_optimizers_that_tie_are_named_together():
    tied = Sweep([RESULT, replace(RESULT, optimizer="woa")])
    assert "cs at population 10, woa at population 10" in sections.leaders(tied)[0]
    assert "cs, woa rank joint first" in sections.sweep_sections(tied)[-1].items[0]
