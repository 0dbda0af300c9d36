"""Searches that run in step, and the clock that times each."""

import time
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest
from engine.samples import WIDTH, small_problem

from heartjax import clock
from heartjax.engine.gathering import Gathering, membership


@pytest.fixture(autouse=True)
def _cpu_layout(monkeypatch):
    """Only searches that the host steps are gathered."""
    monkeypatch.setenv("HEARTJAX_LAYOUT", "cpu")


def ask_in_step(problem, batches):
    """Each member asks for its own list of batches, and then leaves."""
    gathering, all_joined = Gathering(), Barrier(len(batches))

    def member(own):
        with gathering.offered(), membership():
            all_joined.wait()
            return [gathering.fitness({problem: masks})[problem] for masks in own]

    with ThreadPoolExecutor(len(batches)) as pool:
        return [pool.submit(member, own) for own in batches]


def test_members_share_batches_and_get_their_own_answers(monkeypatch):
    problem, rng, sizes = small_problem(), np.random.default_rng(0), []
    batches = [[rng.random((n, WIDTH)) < 0.5 for n in own] for own in ([3, 1, 2], [5], [4, 6])]
    scores = problem.evaluator.scores
    monkeypatch.setattr(
        problem.evaluator, "scores", lambda m, *rest: sizes.append(len(m)) or scores(m, *rest)
    )
    answers = ask_in_step(problem, batches)
    assert len(sizes) == 3
    for own, answer in zip(batches, answers, strict=True):
        for masks, fitness in zip(own, answer.result(), strict=True):
            np.testing.assert_array_equal(fitness, problem.fitness(masks))


def test_an_error_reaches_every_member(monkeypatch):
    problem = small_problem()
    monkeypatch.setattr(problem.evaluator, "scores", lambda *_: 1 / 0)
    for answer in ask_in_step(problem, [[np.ones((1, WIDTH), bool)]] * 3):
        with pytest.raises(ZeroDivisionError):
            answer.result()


def test_overlapping_pauses_are_left_out_once(monkeypatch):
    monkeypatch.setattr(time, "perf_counter", iter([0, 4, 5, 9, 10]).__next__)
    with clock.Stopwatch() as watch:
        for since in (1, 3, 8):
            clock.leave_out(since)
    monkeypatch.undo()
    assert watch.seconds == 5


def test_two_threads_that_compile_one_program_are_both_left_out():
    compilations, both_began = clock.Compilations(), Barrier(2)

    def pauses(compiles):
        with clock.Stopwatch() as watch, compilations.left_out("program"):
            if compiles:
                compilations.begin("program")
                both_began.wait()
        return len(watch.pauses)

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(pauses, [True, True])) == [1, 1]
    assert pauses(False) == 0
