"""A robot in ir-sim, as a ROS 2 robot on PyPI's cyclonedds.

Usage, from the `bench` folder: python3 -m ros2.robot [--stamped]
Then: sidestep drive --ros2 --robot ros2/robot.toml --goal=7,3

Like many real robots, its scans are best-effort, its lidar faces backward, its odometry begins
wherever it stands, and it keeps to its last command for ever.
"""

import json
import math
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import irsim
import numpy as np

from .base import BEST_EFFORT, LATCHED, RELIABLE, STEP_S, Base
from .messages import (
    Clock,
    Header,
    LaserScan,
    Odometry,
    Pose,
    TFMessage,
    Time,
    TransformStamped,
    Twist,
)

STEPS_A_SCAN = 2
START = (1.0, 3.0, 0.0)
GOAL = (7.0, 3.0)
LIDAR_MOUNT = (0.05, 0.0, math.pi)
# Each is x, y and a radius. The first two stand on the straight way to the goal.
POSTS = [
    (2.6, 3.1, 0.25),
    (5.0, 2.8, 0.3),
    (2.4, 1.3, 0.3),
    (3.0, 4.7, 0.3),
    (3.9, 1.5, 0.2),
    (4.2, 4.3, 0.25),
    (5.6, 4.8, 0.3),
    (5.8, 1.2, 0.35),
    (6.4, 4.1, 0.15),
    (1.2, 4.6, 0.2),
]


def make_world() -> Any:
    """ir-sim's environment."""
    lidar = {
        "name": "lidar2d",
        "number": 180,
        "angle_range": math.radians(358),
        "range_min": 0.05,
        "range_max": 6,
        "offset": list(LIDAR_MOUNT),
    }
    scene = {
        "world": {"width": 8, "height": 6, "step_time": STEP_S, "collision_mode": "stop"},
        "robot": {
            "kinematics": {"name": "diff"},
            "shape": {"name": "circle", "radius": 0.2},
            "state": list(START),
            "goal": [*GOAL, 0],
            "vel_min": [-1, -3],
            "vel_max": [1, 3],
            "acce": [1.5, 6],
            "sensors": [lidar],
        },
        "obstacle": [
            {"shape": {"name": "circle", "radius": radius}, "state": [x, y, 0]}
            for x, y, radius in POSTS
        ],
    }
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "world.yaml")
        file.write_text(json.dumps(scene))
        return irsim.make(str(file), display=False, disable_all_plot=True, log_level="ERROR")


class Robot(Base):
    """Call `step` again and again. With no `/clock`, its stamps are an hour off the wall's time."""

    def __init__(
        self, domain: int = 0, stamped: bool = False, namespace: str = "", has_clock: bool = True
    ) -> None:
        self.env = make_world()
        super().__init__(domain, namespace, stamped)
        self.scan = self.writer("scan", LaserScan, BEST_EFFORT)
        self.odom = self.writer("odom", Odometry, RELIABLE)
        self.clock = self.writer("/clock", Clock, BEST_EFFORT) if has_clock else None
        self.tf_static = self.writer("/tf_static", TFMessage, LATCHED)
        mount = TransformStamped(Header(Time(), "base_link"), "laser", Pose.of(*LIDAR_MOUNT))
        self.tf_static.write(TFMessage([mount]))
        self.is_scanning = True
        self.steps = 0
        self.scanned_s = self.time_s

    def pose(self) -> tuple[float, float, float]:
        x, y, yaw = map(float, self.env.robot.state[:3, 0])
        return x, y, yaw

    def velocity(self) -> tuple[float, float]:
        v, w = map(float, self.env.robot.velocity[:2, 0])
        return v, w

    def has_collided(self) -> bool:
        return bool(self.env.robot.collision)

    def step(self) -> None:
        """Obeys the last command for a step, and publishes."""
        v, w = self.next_command()
        self.env.step(np.array([[v], [w]]))
        self.steps += 1
        self.time_s = self.time_s + STEP_S if self.clock else time.time() - 3600
        self.publish(Time.of(self.time_s))

    def publish(self, stamp: Time) -> None:
        if self.is_scanning and self.steps % STEPS_A_SCAN == 0:
            scan = self.env.get_lidar_scan()
            first, last, ranges = scan["angle_min"], scan["angle_max"], list(scan["ranges"])
            fan = (first, last, (last - first) / (len(ranges) - 1))
            reach = (scan["range_min"], scan["range_max"])
            period_s = STEPS_A_SCAN * STEP_S
            self.scan.write(LaserScan(Header(stamp, "laser"), *fan, 0.0, period_s, *reach, ranges))
            self.scanned_s = self.time_s
        pose, twist, unknown = Pose.of(*self.pose()), Twist.of(*self.velocity()), [0.0] * 36
        self.odom.write(Odometry(Header(stamp, "odom"), "base_link", pose, unknown, twist, unknown))
        if self.clock:
            self.clock.write(Clock(stamp))


def main() -> int:
    """Runs until the robot is at its goal or has collided."""
    robot = Robot(stamped="--stamped" in sys.argv)
    while not robot.has_collided():
        robot.step()
        if math.dist(robot.pose()[:2], GOAL) < 0.3 and robot.velocity() == (0, 0):
            print("It is at its goal.")
            return 0
    print("It has collided.")
    return 1


if __name__ == "__main__":
    sys.exit(main())
