"""Time a search apart from its compilation, in whichever of its threads that happens."""

import time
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


def leave_out(since: float) -> None:
    """Do not count the time from `since`, on `time.perf_counter`, until now."""
    if watch := _RUNNING.get():
        watch.pauses.append((since, time.perf_counter()))
