"""A Python function as a planner: what it is given, and what it must answer."""

from __future__ import annotations

import copy
import math
import reprlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, SupportsFloat, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Array: TypeAlias = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Robot:
    """What a robot's file says of it, in metres, radians and seconds."""

    name: str
    tick: float
    """The time from one command to the next."""
    radius: float
    """That of the circle that it sweeps when it turns on the spot."""
    footprint: _Array
    """(corners, 2), counter-clockwise, with x ahead and y to the left. A disc has none."""
    track: float
    """The distance between its wheels."""
    max_speed: float
    max_turn_rate: float
    acceleration: float
    turn_acceleration: float
    lidar_position: _Array | None
    """(x, y) on the robot, if it has a lidar."""


@dataclass(frozen=True, eq=False)
class Observation:
    """What the host knows on one tick, and nothing of the simulator's truth.

    Places are in the world's frame, and angles are counter-clockwise from the robot's heading. A
    range is `inf` where nothing was found, 0 if too near to measure, and NaN if unknown.
    """

    time: float
    """The seconds since the robot could first move."""
    pose: _Array
    """(x, y, yaw), by odometry as the scans correct it."""
    velocity: _Array
    """(v, w), as measured."""
    goal: _Array | None
    """(x, y), unless the robot is to wander."""
    goal_radius: float | None
    """How near the robot must think that it is."""
    subgoal: _Array | None
    """The goal, or with a `map`, a point ahead on the route there."""
    command: _Array
    """The (v, w) that last went to the motors."""
    guarded: bool
    """Whether the guard limited that."""
    seed: int
    """The drive's own, for a planner that draws random numbers."""
    ranges: _Array = field(repr=False)
    """From the lidar, if any: those beams of its newest scan that fit the robot's link."""
    angles: _Array = field(repr=False)
    """The direction of each of those, within ±π."""
    points: _Array = field(repr=False)
    """(returns, 2): where they hit."""
    sector_gaps: _Array = field(repr=False)
    """The gap from the footprint to the nearest obstacle in each of 24 sectors, by all sensors."""
    sector_angles: _Array = field(repr=False)
    """The direction of each of those, from straight behind and round by the right."""
    movers: _Array = field(repr=False)
    """(movers, 5): x, y, vx, vy and radius of what look-ahead's tracker has seen to move."""
    robot: Robot = field(repr=False)


Planner: TypeAlias = Callable[[Observation], Iterable[SupportsFloat]]
"""Gives the speed and the turn rate to ask for, in m/s and rad/s."""

MakePlanner: TypeAlias = Callable[[], Planner]


def makers(planner: Any, make: Any, *, may_be_several: bool = True) -> dict[str, MakePlanner]:
    """For each label, what gives each drive a planner that no other drive has used."""
    if planner is not None and make is not None:
        raise TypeError("give `planner` or `make_planner`, and not both")
    given = make if planner is None else planner
    if given is None:
        return {}
    labelled = given if may_be_several and isinstance(given, Mapping) else {"planner": given}
    if not labelled or not all(isinstance(label, str) for label in labelled):
        raise TypeError(f"a dictionary of planners has one or more labels as keys, not {given!r}")
    return {label: _maker(it, is_maker=planner is None) for label, it in labelled.items()}


def _maker(given: Any, *, is_maker: bool) -> MakePlanner:
    if not callable(given):
        raise TypeError(f"a planner is a function, not {given!r}; ours are named by `pilot`")
    if is_maker or isinstance(given, type):
        return given  # type: ignore[no-any-return]
    return lambda: _copy(given)


def _copy(planner: Planner) -> Planner:
    try:
        return copy.deepcopy(planner)
    except Exception as error:
        advice = "each drive needs a copy of `planner`, which cannot be made: give `make_planner`"
        raise TypeError(advice) from error


def ask(planner: Planner, observation: Observation) -> tuple[float, float]:
    """The planner's answer, which must be two finite numbers."""
    answer = planner(observation)
    kind: type[Exception] = ValueError
    try:
        v, w = answer
        if math.isfinite(v) and math.isfinite(w):
            return float(v), float(w)
    except (TypeError, ValueError, OverflowError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
    raise kind(
        f"a planner must return two finite numbers, (v, w), but at {observation.time:.2f} s of "
        f"the drive with seed {observation.seed} it returned {reprlib.repr(answer)}"
    )
