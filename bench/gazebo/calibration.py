"""Checks `sidestep calibrate` against the figures that Gazebo's own truth gives for the Jackal."""

import dataclasses
import json
import os
import subprocess
import tempfile
from pathlib import Path

from .barn import World
from .drive import CALIBRATION, Settings, drive

# As `--step-response` measures them, and how far out each may be found.
GAIN, GAIN_SHARE = 1.36, 0.05
PIVOT_M, PIVOT_TOLERANCE_M = 0.131, 0.02


def check(world: World, settings: Settings) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        keep = settings.keep or Path(scratch)
        verdict = drive(world, CALIBRATION, 1, dataclasses.replace(settings, keep=keep))
        words = [os.environ["SIDESTEP"], "calibrate", f"{keep}/{CALIBRATION}-{world.id}.mcap"]
        words += ["--robot", settings.robot, "--out", f"{keep}/calibrated.toml", "--json"]
        found = json.loads(subprocess.check_output(words))
    print(*(f"{name}: {value}" for name, value in found.items()), sep="\n")
    return bool(
        verdict["outcome"] != "collided"
        and abs(found["turn_gain"] / GAIN - 1) <= GAIN_SHARE
        and abs(found["pivot_m"] - PIVOT_M) <= PIVOT_TOLERANCE_M
    )
