"""Whether a peer is right, and how long it takes."""

import os
import statistics
import time
from collections.abc import Callable

import numpy as np

from .systems import Floats

# Each peer is checked on so many rows.
CHECKED_ROWS = 32
MIN_SECONDS = 0.2
REPEATS = 5
CORES = os.sched_getaffinity(0)
# A share of the output's range.
TOLERANCE = 1e-4


def check(name: str, answers: Floats, exact: Floats) -> float:
    """The largest error, if it is within the tolerance."""
    error = float(np.abs(answers - exact).max())
    if not error <= TOLERANCE:
        raise SystemExit(f"{name} is off by {error:.1e}")
    return error


def seconds_of(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def median_seconds(call: Callable[[], object]) -> float:
    """Of enough calls to time."""
    times: list[float] = []
    while len(times) < REPEATS or sum(times) < REPEATS * MIN_SECONDS:
        times.append(seconds_of(call))
    return statistics.median(times)


def seconds_each(seconds_for: Callable[[Floats], float], rows: Floats) -> float:
    """For each row, in the quickest of a few batches that are long enough to time."""
    count = 4
    while count < len(rows) and seconds_for(rows[:count]) < MIN_SECONDS:
        count *= 2
    return min(seconds_for(rows[:count]) for _ in range(REPEATS)) / count
