"""The Jackal's ROS 2 topics. They carry only what its own sensors could measure."""

import math
import random
import time

from ros2.base import BEST_EFFORT, LATCHED, Base
from ros2.messages import (
    Clock,
    Header,
    Imu,
    LaserScan,
    Odometry,
    Pose,
    TFMessage,
    Time,
    TransformStamped,
    Twist,
)

from . import barn, model
from .physics import Truth

TICK_S, GYRO_PERIOD_S = 0.05, 0.01
# ROS takes a stamp of 0 for none.
EPOCH_S = 1.0
# A MEMS gyro's greatest bias, and the noise of one sample, in rad/s.
GYRO_BIAS, GYRO_NOISE = 0.01, 0.003
ODOMETRIES = {
    "imu": "wheels on /odom, and the gyro on /imu",
    "fused": "wheels and a calibrated gyro on /odom",
    "wheels": "wheels alone",
}


class Topics(Base):
    def __init__(self, domain: int, world: barn.World, odometry: str) -> None:
        super().__init__(domain, "", stamped=True)
        self.world, self.odometry, self.random = world, odometry, random.Random(world.id)
        self.bias = self.random.uniform(-GYRO_BIAS, GYRO_BIAS)
        self.scan = self.writer("scan", LaserScan, BEST_EFFORT)
        self.odom = self.writer("odom", Odometry, BEST_EFFORT)
        self.imu = self.writer("imu", Imu, BEST_EFFORT) if odometry == "imu" else None
        self.clock = self.writer("/clock", Clock, BEST_EFFORT)
        self.tf_static = self.writer("/tf_static", TFMessage, LATCHED)
        mounts = {"laser": Pose.of(model.LIDAR_X_M, 0, 0), "imu_link": Pose.of(0, 0, 0)}
        header = Header(Time(), "base_link")
        self.tf_static.write(TFMessage([TransformStamped(header, *it) for it in mounts.items()]))
        self.pose = world.start
        self.last: Truth | None = None

    def has_commander(self) -> bool:
        return bool(self.cmd_vel.get_matched_publications())

    def sample(self, truth: Truth) -> None:
        """Reads the gyro and the encoders. Call it once in each of the gyro's periods."""
        last, self.last = self.last or truth, truth
        rate = (truth.yaw - last.yaw) / GYRO_PERIOD_S + self.random.gauss(0, GYRO_NOISE)
        if self.imu:
            self.imu.write(Imu.of(Header(stamp(truth), "imu_link"), rate + self.bias))
        left, right = (now - then for now, then in zip(truth.rolled_m, last.rolled_m, strict=True))
        turn = rate * GYRO_PERIOD_S if self.odometry == "fused" else (right - left) / model.TRACK_M
        (x, y, yaw), metres = self.pose, (left + right) / 2
        midway = yaw + turn / 2
        self.pose = x + metres * math.cos(midway), y + metres * math.sin(midway), yaw + turn

    def publish(self, truth: Truth) -> None:
        """Publishes a tick's scan, its odometry and its time."""
        now, unknown, (left, right) = stamp(truth), [0.0] * 36, truth.speeds
        fan = (-barn.FOV_RAD / 2, barn.FOV_RAD / 2, barn.FOV_RAD / (barn.BEAMS - 1), 0.0, TICK_S)
        ranges = self.world.scan(truth.x, truth.y, truth.yaw)
        self.scan.write(LaserScan(Header(now, "laser"), *fan, *barn.REACH_M, ranges))
        pose, twist = (
            Pose.of(*self.pose),
            Twist.of((left + right) / 2, (right - left) / model.TRACK_M),
        )
        self.odom.write(Odometry(Header(now, "odom"), "base_link", pose, unknown, twist, unknown))
        self.clock.write(Clock(now))

    def await_command(self, truth: Truth, timeout_s: float) -> tuple[float, float] | None:
        """The command whose stamp names this tick, if it comes in time."""
        deadline = time.monotonic() + timeout_s
        while time.monotonic() < deadline:
            self.listen()
            if self.commands and (self.commands[-1].stamp_s or 0) > EPOCH_S + truth.time_s - 0.002:
                return self.commands[-1].v, self.commands[-1].w
            time.sleep(0.001)
        return None


def stamp(truth: Truth) -> Time:
    return Time.of(EPOCH_S + truth.time_s)
