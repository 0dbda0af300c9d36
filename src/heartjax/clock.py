"""Time a search apart from its compilation, in whichever of its threads that happens."""

import contextlib
import threading
import time
from collections import defaultdict
from collections.abc import Hashable, Iterator
from contextvars import ContextVar

_RUNNING: ContextVar["Stopwatch | None"] = ContextVar("stopwatch", default=None)


class Stopwatch:
    """After a `with` block, `seconds` holds its time, less what `leave_out` was told."""

    def __enter__(self) -> "Stopwatch":
        self.pauses: list[tuple[float, float]] = []
        self._token, self._began = _RUNNING.set(self), time.perf_counter()
        return self

    def __exit__(self, *error: object) -> None:
        _RUNNING.reset(self._token)
        self.seconds, reached = time.perf_counter() - self._began, self._began
        for start, end in sorted(self.pauses):  # those of different threads may overlap
            self.seconds -= max(0, end - max(start, reached))
            reached = max(reached, end)


class Compilations:
    """Knows which threads are compiling each program. Others that want it have to wait."""

    def __init__(self) -> None:
        self._threads: dict[Hashable, set[int]] = defaultdict(set)
        self._begun: dict[Hashable, int] = defaultdict(int)

    def begin(self, program: Hashable) -> None:
        """Note that this thread compiles until its `left_out` block ends."""
        self._threads[program].add(threading.get_ident())
        self._begun[program] += 1

    @contextlib.contextmanager
    def left_out(self, program: Hashable) -> Iterator[None]:
        """Leave out the block's time if any thread was compiling the program meanwhile."""
        since, threads = time.perf_counter(), self._threads[program]
        waits, begun = bool(threads), self._begun[program]
        try:
            yield
        finally:
            threads.discard(threading.get_ident())
            if waits or self._begun[program] != begun:
                leave_out(since)


def leave_out(since: float) -> None:
    """Do not count the time from `since`, on `time.perf_counter`, until now."""
    if watch := _RUNNING.get():
        watch.pauses.append((since, time.perf_counter()))
