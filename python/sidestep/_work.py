"""Runs a command. Its planner, warnings, progress and Ctrl-C are handled on the caller's thread."""

import sys
import time
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from . import _native
from ._planner import MakePlanner, Observation, Planner, Robot, ask
from ._request import Request

_PROGRESS_PERIOD_S = 0.2


def run(
    request: Request,
    makers: Mapping[str, MakePlanner] | None = None,
    *,
    progress: bool = False,
    shard: tuple[int, int] | None = None,
    shards: Sequence[bytes] | None = None,
) -> Any:
    """What the command returns. Call it straight from the function that the user has called."""
    rules, wants = list(request.rules.items()), (request.planners, request.keeps_page)
    try:
        work = _native.Work(request.arguments, rules, *wants, shard, shards)
    except ValueError as error:
        raise ValueError(request.respelled(str(error))) from None
    drives: dict[tuple[int, int], tuple[Planner, Robot]] = {}
    line = _ProgressLine()
    try:
        while True:
            try:
                kind, value = work.next()
            except ValueError as error:
                raise ValueError(request.respelled(str(error))) from None
            if kind == "done":
                return value
            if kind == "warning":
                warnings.warn(request.respelled(value), stacklevel=3)
            elif kind == "progress" and progress:
                line.show(*value)
            elif kind == "ended":
                del drives[value]
            elif kind == "observed" and makers:
                drive, fields = value
                if drive not in drives:
                    drives[drive] = makers[request.planners[drive[1]]](), Robot(**work.robot())
                planner, robot = drives[drive]
                work.answer(*ask(planner, Observation(**fields, robot=robot)))
    finally:
        work.close()
        line.clear()


class _ProgressLine:
    """A line on standard error that is written over, in a terminal or a notebook."""

    def __init__(self) -> None:
        self.width, self.due = 0, 0.0

    def show(self, done: float, note: str) -> None:
        if note and time.monotonic() >= self.due:
            text = f"{done:4.0%} {note}".ljust(self.width)
            print(f"\r{text}", end="", file=sys.stderr, flush=True)
            self.width, self.due = len(text), time.monotonic() + _PROGRESS_PERIOD_S

    def clear(self) -> None:
        if self.width:
            print(f"\r{' ' * self.width}\r", end="", file=sys.stderr, flush=True)
