"""BARN's worlds and its rules, applied to the robot's true pose."""

import json
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .model import HALF_LENGTH_M, HALF_WIDTH_M, LIDAR_X_M

BEAMS, FOV_RAD, REACH_M = 720, math.radians(270), (0.1, 30.0)
BEARINGS = np.linspace(-FOV_RAD / 2, FOV_RAD / 2, BEAMS)
GOAL_RADIUS_M, TIMEOUT_S, CLOCK_AFTER_M = 1.0, 100.0, 0.1
# Only posts this near are checked, until the robot has moved by half of it.
NEAR_M = 1.0


@dataclass(frozen=True)
class World:
    id: int
    radius: float
    start: tuple[float, float, float]
    goal: tuple[float, float]
    path_length: float
    cylinders: NDArray[np.float64]

    def scan(self, x: float, y: float, yaw: float) -> list[float]:
        """The lidar's ranges, by ray casting from the robot's pose."""
        offsets = self.cylinders - (x + LIDAR_X_M * math.cos(yaw), y + LIDAR_X_M * math.sin(yaw))
        along = offsets @ np.array([np.cos(yaw + BEARINGS), np.sin(yaw + BEARINGS)])
        spare = along**2 + (self.radius**2 - (offsets**2).sum(axis=1))[:, None]
        hits, ranges = np.nonzero((spare >= 0) & (along > 0)), np.full(BEAMS, np.inf)
        np.minimum.at(ranges, hits[1], along[hits] - np.sqrt(spare[hits]))
        ranges[ranges < REACH_M[0]] = -np.inf
        return [float(metres) for metres in ranges]


def read_worlds(path: Path) -> list[World]:
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    return [World(**line | {"cylinders": np.array(line["cylinders"])}) for line in lines]


class Judge:
    """A drive ends when the box round the chassis and the wheels first touches a post."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.outcome: str | None = None
        self.clock_s: float | None = None
        self.time_s = 0.0
        self.clearance_m = math.inf
        # Where the nearest post was then, in the robot's frame.
        self.nearest = (0.0, 0.0)
        self.centre = (math.inf, math.inf)
        self.near: list[list[float]] = []

    def watch(self, time_s: float, x: float, y: float, yaw: float) -> None:
        world, cos, sin = self.world, math.cos(yaw), math.sin(yaw)
        if math.dist((x, y), self.centre) > NEAR_M / 2:
            is_near = np.hypot(*(world.cylinders - (x, y)).T) < NEAR_M + world.radius
            self.centre, self.near = (x, y), world.cylinders[is_near].tolist()
        for post_x, post_y in self.near:
            ahead = cos * (post_x - x) + sin * (post_y - y)
            left = cos * (post_y - y) - sin * (post_x - x)
            beyond = max(abs(ahead) - HALF_LENGTH_M, 0), max(abs(left) - HALF_WIDTH_M, 0)
            if (gap_m := math.hypot(*beyond) - world.radius) < self.clearance_m:
                self.clearance_m, self.nearest = gap_m, (ahead, left)
        if self.clock_s is None and math.dist((x, y), world.start[:2]) >= CLOCK_AFTER_M:
            self.clock_s = time_s
        self.time_s = time_s - (self.clock_s or 0)
        if self.clearance_m <= 0:
            self.outcome = "collided"
        elif math.dist((x, y), world.goal) <= GOAL_RADIUS_M:
            self.outcome = "reached"
        elif self.time_s >= TIMEOUT_S:
            self.outcome = "timeout"

    def score(self) -> float:
        best_s = self.world.path_length / 2
        return (self.outcome == "reached") * best_s / min(max(self.time_s, 2 * best_s), 8 * best_s)
