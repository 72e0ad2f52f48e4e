"""Measures the Jackal's motion bounds by steps of its command, and checks a robot file's."""

import itertools
import math
import os
import subprocess
import tomllib
from dataclasses import dataclass
from pathlib import Path

from .physics import Physics, Truth

# Each is held for a second, from a straight run at its speed. The second half is the steady part.
COMMANDS = [(v, w) for v in (0, 0.5, 1, -0.5) for w in (0.3, -1, 2.5)] + [(2, 0.3), (2, -1)]
HOLD_S = 1.0


@dataclass(frozen=True)
class Response:
    gain: float
    pivot_m: float
    # How long after the command a steady turn at that rate would have begun.
    lag_s: float


def response(w: float, run: list[Truth]) -> Response:
    steady = run[len(run) // 2 :]
    turned, seconds = steady[-1].yaw - steady[0].yaw, steady[-1].time_s - steady[0].time_s
    slid_m = 0.0
    for one, other in itertools.pairwise(steady):
        yaw = (one.yaw + other.yaw) / 2
        slid_m += math.cos(yaw) * (other.y - one.y) - math.sin(yaw) * (other.x - one.x)
    rate = turned / seconds
    lag_s = run[-1].time_s - run[0].time_s - (run[-1].yaw - run[0].yaw) / rate
    return Response(rate / w, -slid_m / turned, lag_s)


def measure(step_s: float) -> list[Response]:
    physics, hold = Physics((0, 0, 0), step_s), round(HOLD_S / step_s)
    runs: list[list[Truth]] = [[] for _ in COMMANDS]

    def watch(step: int, truth: Truth) -> bool:
        index, since = divmod(step - 1, 2 * hold)
        if index == len(COMMANDS):
            return False
        v, w = COMMANDS[index]
        if since % hold == 0:
            physics.command(v, w if since else 0)
        if since >= hold:
            runs[index].append(truth)
        return True

    physics.run(watch)
    return [response(w, run) for (_, w), run in zip(COMMANDS, runs, strict=True)]


def check(robot: str, step_s: float) -> bool:
    """Prints each response, and says whether all are within the bounds of `robot`."""
    preset = [os.environ["SIDESTEP"], "preset", robot]
    text = (
        Path(robot).read_text()
        if Path(robot).is_file()
        else subprocess.check_output(preset, text=True)
    )
    base = tomllib.loads(text)["base"]
    print(f"The file has turn_gain {base['turn_gain']}, pivot_m {base['pivot_m']} and", end=" ")
    print(f"lag_ms {base['lag_ms']}.\n   v      w   gain  pivot m  lag ms")
    is_sound = True
    for (v, w), found in zip(COMMANDS, measure(step_s), strict=True):
        # The guard plans for the file's acceleration, which makes a step this late already.
        lag_ms = 1e3 * (found.lag_s - abs(w) / base["turn_acceleration"] / 2)
        is_within = (
            base["turn_gain"][0] <= round(found.gain, 2) <= base["turn_gain"][1]
            and base["pivot_m"][0] <= round(found.pivot_m, 3) <= base["pivot_m"][1]
            and lag_ms <= base["lag_ms"]
        )
        is_sound &= is_within
        print(f"{v:4.1f} {w:6.1f} {found.gain:6.2f} {found.pivot_m:8.3f} {lag_ms:7.0f}", end="")
        print("" if is_within else "  out of bounds")
    return is_sound
