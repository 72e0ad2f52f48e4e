"""What every ROS 2 robot here has: a place in a DDS domain, and commands."""

import time
from dataclasses import dataclass
from typing import Any

from cyclonedds.domain import DomainParticipant
from cyclonedds.pub import DataWriter
from cyclonedds.qos import Policy, Qos
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic

from .messages import Twist, TwistStamped

STEP_S = 0.05
BEST_EFFORT = Qos(Policy.Reliability.BestEffort, Policy.History.KeepLast(5))
RELIABLE = Qos(Policy.Reliability.Reliable(10**8), Policy.History.KeepLast(100))
LATCHED = Qos(Policy.Reliability.Reliable(10**8), Policy.Durability.TransientLocal)


@dataclass
class Command:
    """A velocity, the robot's time when it was taken, and its own stamp if it had one."""

    time_s: float
    v: float
    w: float
    stamp_s: float | None


class Base:
    """A robot's place in a domain, and the commands that it has been sent."""

    def __init__(self, domain: int, namespace: str, stamped: bool) -> None:
        self.participant = DomainParticipant(domain)
        self.namespace = namespace
        topic = self.topic("cmd_vel", TwistStamped if stamped else Twist)
        self.cmd_vel: DataReader[Any] = DataReader(self.participant, topic, RELIABLE)
        self.commands: list[Command] = []
        self.time_s = 1.0
        self.due_s = time.monotonic()

    def topic(self, name: str, kind: type[Any]) -> Topic[Any]:
        whole = name if name.startswith("/") else f"{self.namespace}/{name}"
        return Topic(self.participant, f"rt{whole}", kind)

    def writer(self, name: str, kind: type[Any], qos: Qos) -> DataWriter[Any]:
        return DataWriter(self.participant, self.topic(name, kind), qos)

    def next_command(self) -> tuple[float, float]:
        """Waits for the next step, which is never quicker than the wall, and gives the velocity."""
        self.due_s = max(self.due_s + STEP_S, time.monotonic())
        time.sleep(max(0.0, self.due_s - time.monotonic()))
        self.listen()
        return (self.commands[-1].v, self.commands[-1].w) if self.commands else (0.0, 0.0)

    def listen(self) -> None:
        """Adds the commands that have come to `commands`."""
        for message in self.cmd_vel.take(100):
            if isinstance(message, TwistStamped):
                twist, stamp_s = message.twist, message.header.stamp.seconds()
            elif isinstance(message, Twist):
                twist, stamp_s = message, None
            else:
                continue
            self.commands.append(Command(self.time_s, twist.linear.x, twist.angular.z, stamp_s))
