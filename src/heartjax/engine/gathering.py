"""Let searches that run side by side have their subsets scored together.

With a split for each repeat, one search has only a few new subsets for each split in a generation.
A CPU's kernel spends about as long getting ready for a split as it does on fifty subsets.
"""

import contextlib
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import Future
from contextvars import ContextVar

import numpy as np

from heartjax import clock, threads
from heartjax.fitness.problem import Problem

Asked = dict[Problem, np.ndarray]  # masks by problem; in an answer, their fitness
Request = tuple[Asked, Future[tuple[Asked, float]]]

_CURRENT: ContextVar["Gathering | None"] = ContextVar("gathering", default=None)


class Gathering:
    """Waits until each of its members has asked. The last to ask scores for all."""

    def __init__(self) -> None:
        self._changed, self._members = threading.Condition(), 0
        self._waiting: list[Request] = []

    @contextlib.contextmanager
    def offered(self) -> Iterator[None]:
        """Searches that start in this thread, within the block, join it."""
        token = _CURRENT.set(self)
        try:
            yield
        finally:
            _CURRENT.reset(token)

    def fitness(self, asked: Asked) -> Asked:
        """A member's clock counts its share of the scoring, and none of the waiting."""
        began, answer = time.perf_counter(), Future[tuple[Asked, float]]()
        with self._changed:
            self._waiting.append((asked, answer))
            self._changed.wait_for(lambda: _taken(answer) or len(self._waiting) >= self._members)
            requests = [] if _taken(answer) else self._take()
        try:
            if requests:
                _answer(requests)
        except BaseException as error:
            for _, each in requests:
                each.set_exception(error)
        fitness, seconds = answer.result()
        clock.leave_out(began + seconds)
        return fitness

    def _take(self) -> list[Request]:
        requests, self._waiting = self._waiting, []
        for _, answer in requests:
            answer.set_running_or_notify_cancel()
        self._changed.notify_all()
        return requests

    def _count(self, more: int) -> None:
        with self._changed:
            self._members += more
            self._changed.notify_all()


@contextlib.contextmanager
def membership() -> Iterator[Gathering | None]:
    """Join the gathering that is offered, if any. The others wait for this thread meanwhile."""
    if (gathering := _CURRENT.get()) is None:
        yield None
        return
    gathering._count(1)
    try:
        yield gathering
    finally:
        gathering._count(-1)


def _taken(answer: Future) -> bool:
    return answer.running() or answer.done()


def _answer(requests: list[Request]) -> None:
    parts: dict[Problem, list[np.ndarray]] = defaultdict(list)
    for asked, _ in requests:
        for problem, masks in asked.items():
            parts[problem].append(masks)

    def score(problem: Problem) -> tuple[Iterator[np.ndarray], Iterator[int]]:
        masks, ends = np.concatenate(parts[problem]), np.cumsum([len(m) for m in parts[problem]])
        new = problem.evaluator.remembered.new_in(parts[problem])
        return iter(np.split(problem.evaluator.remembered(masks, snug=True), ends[:-1])), iter(new)

    with clock.Stopwatch() as watch:
        found = dict(zip(parts, threads.in_threads(score, list(parts)), strict=True))
    answers = [{problem: next(found[problem][0]) for problem in asked} for asked, _ in requests]
    shares = np.array([sum(next(found[problem][1]) for problem in asked) for asked, _ in requests])
    for (_, answer), fitness, share in zip(requests, answers, shares, strict=True):
        answer.set_result((fitness, watch.seconds * share / max(1, int(shares.sum()))))
