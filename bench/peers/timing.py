"""How long a peer takes."""

import time
from collections.abc import Callable

from .systems import Floats

# Each peer is checked on so many rows.
CHECKED_ROWS = 32
MIN_SECONDS = 0.2
REPEATS = 5


def seconds_of(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def seconds_each(seconds_for: Callable[[Floats], float], rows: Floats) -> float:
    """For each row, in the quickest of a few batches that are long enough to time."""
    count = 4
    while count < len(rows) and seconds_for(rows[:count]) < MIN_SECONDS:
        count *= 2
    return min(seconds_for(rows[:count]) for _ in range(REPEATS)) / count
