"""Cut long work into pieces, so that the clock is read often enough to meet a deadline."""

import math
import time
from collections.abc import Iterator

from heartjax import threads

ENUMERATION_SHARE = 0.5  # of a time limit, so that an optimizer can still run if it is not enough
PIECE_SECONDS = 0.2
_GROWTH = 4


def is_past(deadline: float) -> bool:
    """Deadlines are on `time.monotonic`, and infinite where there is no limit."""
    return time.monotonic() > deadline


def enumeration_deadline(deadline: float) -> float:
    """When scoring every subset must give way, in a search that ends at `deadline`."""
    return part_of(deadline, ENUMERATION_SHARE)


def part_of(deadline: float, share: float) -> float:
    """When a share of the time that is left will have passed."""
    now = time.monotonic()
    return now + share * (deadline - now)


def paced(total: int, least: int, most: int, deadline: float) -> Iterator[range]:
    """Cover `range(total)` with pieces of up to `most`, and stop early once the time is up.

    Under a deadline they start at `least`, and then follow the time that the caller takes for
    each. The first piece always comes.
    """
    start, size = 0, most if deadline == math.inf else min(least, most)
    while start < total and not (start and is_past(deadline)):
        threads.stop_if_abandoned()
        began = time.monotonic()
        yield range(start, start := min(total, start + size))
        growth = PIECE_SECONDS / max(time.monotonic() - began, PIECE_SECONDS / _GROWTH)
        size = most if deadline == math.inf else min(most, max(least, int(size * growth)))
