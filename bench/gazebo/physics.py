"""Runs the Jackal in a Gazebo server in this process, in step with a caller. A process has one."""

import math
import os
import tempfile
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gz.math8  # noqa: F401 (it registers the type of a pose)
from gz.msgs11.twist_pb2 import Twist
from gz.sim9 import Joint, Link, Model, TestFixture, World, world_entity
from gz.transport14 import Node

from . import model

# The server is asked for this many steps at a time, so it ends soon after it is told to.
STEPS_A_RUN = 250


@dataclass(frozen=True)
class Truth:
    """The robot at one step. Its yaw is not wrapped."""

    time_s: float
    x: float
    y: float
    yaw: float
    # How far the left and the right wheels have rolled, and how fast they roll.
    rolled_m: tuple[float, float]
    speeds: tuple[float, float]


class Physics:
    def __init__(self, start: tuple[float, float, float], step_s: float) -> None:
        self.step_s, self.yaw = step_s, start[2]
        # Otherwise each robot would obey the commands of every drive that runs at once.
        os.environ["GZ_PARTITION"] = str(os.getpid())
        with tempfile.NamedTemporaryFile("w", suffix=".sdf") as file:
            file.write(model.world(start, step_s))
            file.flush()
            self.fixture = TestFixture(file.name)
        self.node, self.delivered = Node(), threading.Event()
        self.publisher = self.node.advertise(model.COMMAND_TOPIC, Twist)
        self.node.subscribe(Twist, model.COMMAND_TOPIC, lambda _: self.delivered.set())
        self.parts: tuple[Any, list[Any]] | None = None

    def command(self, v: float, w: float) -> None:
        """Gives the DiffDrive plugin a velocity, and waits until that has been delivered."""
        message = Twist()
        message.linear.x, message.angular.z = v, w
        self.delivered.clear()
        self.publisher.publish(message)
        if not self.delivered.wait(10):
            raise RuntimeError("Gazebo's transport did not deliver a command")

    def run(self, watch: Callable[[int, Truth], bool]) -> None:
        """Shows `watch` each step and its number, for as long as it returns true."""
        is_over = False
        errors: list[BaseException] = []

        def step(info: Any, ecm: Any) -> None:
            nonlocal is_over
            try:
                truth = None if is_over else self.read(info.iterations, ecm)
                is_over = is_over or (truth is not None and not watch(info.iterations - 1, truth))
            except BaseException as error:  # noqa: BLE001 (here it would abort the process)
                is_over = True
                errors.append(error)

        self.fixture.on_pre_update(step)
        self.fixture.finalize()
        while not is_over:
            self.fixture.server().run(True, STEPS_A_RUN, False)
        if errors:
            raise errors[0]

    def read(self, iterations: int, ecm: Any) -> Truth | None:
        if self.parts is None:
            jackal = Model(World(world_entity(ecm)).model_by_name(ecm, "jackal"))
            names = ["front_left_axle", "front_right_axle"]
            axles = [Joint(jackal.joint_by_name(ecm, name)) for name in names]
            self.parts = Link(jackal.link_by_name(ecm, "chassis")), axles
            for axle in axles:
                axle.enable_position_check(ecm, True)
                axle.enable_velocity_check(ecm, True)
            return None
        chassis, axles = self.parts
        pose = chassis.world_pose(ecm)
        self.yaw += math.remainder(pose.yaw() - self.yaw, math.tau)
        left_m, right_m = (model.WHEEL_RADIUS_M * axle.position(ecm)[0] for axle in axles)
        left, right = (model.WHEEL_RADIUS_M * axle.velocity(ecm)[0] for axle in axles)
        time_s = (iterations - 1) * self.step_s
        return Truth(time_s, pose.x(), pose.y(), self.yaw, (left_m, right_m), (left, right))
