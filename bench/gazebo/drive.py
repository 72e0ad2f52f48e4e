"""One drive through one world, with Gazebo and Sidestep in step."""

import json
import os
import signal
import subprocess
import tempfile
import time
from collections import deque
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .barn import Judge, World
from .physics import Physics, Truth
from .topics import GYRO_PERIOD_S, TICK_S, Topics

# How long a tick waits for its command, by the wall's clock, once Sidestep has begun to send them.
COMMAND_TIMEOUT_S = 0.8
# A drive that ends any other way is followed until the robot has had this long to come to rest.
SETTLING_S = 1.0
# This pilot has no goal. Its drive keeps to the wall's clock, by which its recording is stamped.
CALIBRATION = "calibration"


@dataclass(frozen=True)
class Settings:
    robot: str
    odometry: str
    step_s: float
    delay_ticks: int
    rollouts: int
    keep: Path | None


def drive(world: World, pilot: str, domain: int, settings: Settings) -> dict[str, Any]:
    """Gazebo's verdict, and under `sidestep` the program's own summary."""
    with tempfile.TemporaryDirectory() as scratch:
        stem = (settings.keep or Path(scratch)) / f"{pilot}-{world.id}"
        words = [os.environ["SIDESTEP"], "drive", "--ros2", "--robot", settings.robot, "--json"]
        words += ["--domain", str(domain), "--pilot", pilot, "--picture", f"{stem}.svg"]
        if pilot != CALIBRATION:
            words += ["--goal={},{}".format(*world.goal), "--timeout", "1000"]
        words += ["--rollouts", str(settings.rollouts)] if pilot == "lookahead" else []
        words += ["--trace", f"{stem}.csv", "--record", f"{stem}.mcap"] if settings.keep else []
        physics = Physics(world.start, settings.step_s)
        topics, log = Topics(domain, world, settings.odometry), Path(f"{stem}.log")
        with (
            log.open("w") as stderr,
            subprocess.Popen(words, stdout=subprocess.PIPE, stderr=stderr) as sidestep,
        ):
            try:
                judge, path = follow(physics, topics, sidestep, settings, pilot == CALIBRATION)
            finally:
                sidestep.send_signal(signal.SIGINT)
            summary = sidestep.communicate()[0]
        if not summary or sidestep.returncode not in (0, 1):
            raise RuntimeError(f"Sidestep failed in world {world.id}:\n{log.read_text()}")
        rows = (f"{it.time_s:.2f},{it.x:.4f},{it.y:.4f},{it.yaw:.4f}\n" for it in path)
        Path(f"{stem}-truth.csv").write_text("t,x,y,yaw\n" + "".join(rows))
        warnings = [line for line in log.read_text().splitlines() if "warning" in line.lower()]
    own = json.loads(summary)
    return {
        "world": world.id,
        "pilot": pilot,
        "outcome": judge.outcome or ("false" if own["outcome"] == "reached" else "stopped"),
        "time_s": round(judge.time_s, 2),
        "score": round(judge.score(), 4),
        "clearance_m": round(judge.clearance_m, 4),
        "nearest_post": [round(metres, 3) for metres in judge.nearest],
        "warnings": warnings,
        "sidestep": own,
    }


def follow(
    physics: Physics,
    topics: Topics,
    sidestep: "subprocess.Popen[bytes]",
    settings: Settings,
    is_paced: bool,
) -> tuple[Judge, list[Truth]]:
    """Runs the drive. Returns its judge, and the truth at each tick."""
    judge = Judge(topics.world)
    path: list[Truth] = []
    gyro_steps, tick_steps = (round(span / settings.step_s) for span in (GYRO_PERIOD_S, TICK_S))
    under_way = deque([(0.0, 0.0)] * settings.delay_ticks)
    has_begun, running_s, began_s = False, 0.0, 0.0

    def watch(step: int, truth: Truth) -> bool:
        nonlocal has_begun, running_s, began_s
        began_s = began_s if has_begun else time.monotonic() - truth.time_s
        judge.watch(truth.time_s, truth.x, truth.y, truth.yaw)
        if step % gyro_steps == 0:
            topics.sample(truth)
        if step % tick_steps == 0:
            if is_paced:
                time.sleep(max(0.0, began_s + truth.time_s - time.monotonic()))
            path.append(truth)
            topics.publish(truth)
            is_running = sidestep.poll() is None
            running_s = truth.time_s if is_running else running_s
            command = topics.await_command(
                truth, COMMAND_TIMEOUT_S if has_begun and is_running else TICK_S
            )
            has_begun = has_begun or command is not None
            # The base keeps to its last command.
            last = topics.commands[-1] if topics.commands else None
            under_way.append(command or ((last.v, last.w) if last else (0.0, 0.0)))
            physics.command(*under_way.popleft())
        return judge.outcome is None and truth.time_s - running_s < SETTLING_S

    while sidestep.poll() is None and not topics.has_commander():
        time.sleep(TICK_S)
    physics.run(watch)
    return judge, path
