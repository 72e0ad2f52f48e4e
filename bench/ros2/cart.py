"""A robot that can only roll straight at a wall, with whatever frames a test gives it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from cyclonedds.pub import DataWriter

from .base import BEST_EFFORT, LATCHED, RELIABLE, STEP_S, Base
from .messages import (
    Clock,
    Header,
    LaserScan,
    Odometry,
    Pose,
    Range,
    TFMessage,
    Time,
    TransformStamped,
    Twist,
)

WALL_M = 0.9
RADIUS_M = 0.2
# What a sensor measures that looks down.
FLOOR_M = 0.04
BEAMS = 181
REACH_M = (0.02, 4.0)


@dataclass(frozen=True)
class Mount:
    """A frame on the robot's axis."""

    x: float = 0.0
    yaw: float = 0.0
    pitch: float = 0.0


BACKWARD = Mount(yaw=math.pi)


@dataclass
class Cart(Base):
    """Its lidars or its sonars, by their frames, all publish on `scan`. Only `place` gives tf."""

    domain: int
    lidars: dict[str, Mount] = field(default_factory=dict)
    sonars: dict[str, Mount] = field(default_factory=dict)
    fov_rad: float = math.radians(358)
    # The frame of its odometry, and what that multiplies the true twist by.
    tracked: tuple[str, Mount] = ("base_link", Mount())
    twist_gain: float = 1.0
    namespace: str = ""
    # Whether the lidars see through the wall, and the time until which only `/clock` is published.
    is_glass: bool = False
    silent_until_s: float = 0.0

    def __post_init__(self) -> None:
        super().__init__(self.domain, self.namespace, stamped=False)
        self.scan = self.writer("scan", Range if self.sonars else LaserScan, BEST_EFFORT)
        self.odom = self.writer("odom", Odometry, RELIABLE)
        self.clock = self.writer("/clock", Clock, BEST_EFFORT)
        self.transforms: dict[str, DataWriter[Any]] = {}
        self.every_step: Callable[[], None] = lambda: None
        self.x = self.v = 0.0

    def place(self, mounts: dict[str, Mount], topic: str = "/tf_static") -> None:
        if topic not in self.transforms:
            self.transforms[topic] = self.writer(topic, TFMessage, LATCHED)
        header = Header(Time.of(self.time_s), "base_link")
        poses = {frame: Pose.of(it.x, 0, it.yaw, it.pitch) for frame, it in mounts.items()}
        message = TFMessage([TransformStamped(header, *each) for each in poses.items()])
        self.transforms[topic].write(message)

    def has_collided(self) -> bool:
        return self.x + RADIUS_M >= WALL_M

    def measure(self, mount: Mount, bearing_rad: float) -> float:
        ahead = math.cos(mount.yaw + bearing_rad)
        if mount.pitch:
            return FLOOR_M
        return (WALL_M - self.x - mount.x) / ahead if ahead > 0.01 else math.inf

    def step(self) -> None:
        self.v, _ = self.next_command()
        self.x += self.v * STEP_S
        self.time_s += STEP_S
        self.every_step()
        stamp = Time.of(self.time_s)
        if self.time_s < self.silent_until_s:
            self.clock.write(Clock(stamp))
            return
        first, step = -self.fov_rad / 2, self.fov_rad / (BEAMS - 1)
        for frame, mount in self.lidars.items():
            ranges = [self.measure(mount, first + beam * step) for beam in range(BEAMS)]
            ranges = [math.inf] * BEAMS if self.is_glass else ranges
            fan = (first, -first, step, 0.0, STEP_S)
            self.scan.write(LaserScan(Header(stamp, frame), *fan, *REACH_M, ranges))
        for frame, mount in self.sonars.items():
            self.scan.write(Range(Header(stamp, frame), 0, 0.5, *REACH_M, self.measure(mount, 0)))
        frame, mount = self.tracked
        pose, unknown = Pose.of(self.x + mount.x, 0, mount.yaw), [0.0] * 36
        twist = Twist.of(self.twist_gain * self.v * math.cos(mount.yaw), 0)
        self.odom.write(Odometry(Header(stamp, "odom"), frame, pose, unknown, twist, unknown))
        self.clock.write(Clock(stamp))
