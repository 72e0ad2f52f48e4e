"""Compares the simulator's lidar with ir-sim's, from seeded poses in one BARN world.

Usage: ranges_vs_irsim.py SCANS WORLDS.jsonl [ID]
SCANS is the example of that name, which `cargo test --workspace` builds.
Exits with 1 if the 99th percentile of the difference is above 1 mm.
"""

import json
import math
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import irsim
import numpy as np
from numpy.typing import NDArray

POSES = 40
LIMIT_M = 1e-3
ROOM_M = 0.35
JACKAL_LIDAR = {
    "name": "lidar2d",
    "number": 720,
    "angle_range": math.radians(270),
    "range_min": 0.1,
    "range_max": 30,
    "offset": [0.055, 0, 0],
}

Pose = tuple[float, float, float]
World = dict[str, Any]


def free_poses(world: World) -> list[Pose]:
    """The start, and poses among the cylinders where the robot would fit."""
    rng = random.Random(0)
    x, y, yaw = world["start"]
    poses: list[Pose] = [(x, y, yaw)]
    while len(poses) < POSES:
        x, y = rng.uniform(-4.2, -0.3), rng.uniform(2, 10)
        if all(math.dist((x, y), centre) > ROOM_M for centre in world["cylinders"]):
            poses.append((x, y, rng.uniform(-math.pi, math.pi)))
    return poses


def our_ranges(scans: str, path: Path, world: World, poses: list[Pose]) -> NDArray[np.float64]:
    """A row of ranges for each pose, from Sidestep's ray caster."""
    command = [scans, str(path), str(world["id"]), "jackal"]
    command += [str(number) for pose in poses for number in pose]
    text = subprocess.check_output(command, text=True)
    return np.loadtxt(text.splitlines())


def irsim_env(world: World, start: Pose) -> Any:
    """ir-sim, with a Jackal's lidar in `world`."""
    cylinder = {"name": "circle", "radius": world["radius"]}
    scene = {
        "world": {"width": 40, "height": 40, "offset": [-20, -20]},
        "robot": {
            "kinematics": {"name": "diff"},
            "shape": {"name": "circle", "radius": 0.2},
            "state": list(start),
            "sensors": [JACKAL_LIDAR],
        },
        "obstacle": [{"shape": cylinder, "state": [x, y, 0]} for x, y in world["cylinders"]],
    }
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "world.yaml")
        file.write_text(json.dumps(scene))
        return irsim.make(str(file), display=False, disable_all_plot=True, log_level="ERROR")


def irsim_ranges(world: World, poses: list[Pose]) -> NDArray[np.float64]:
    """A row of ranges for each pose, from ir-sim."""
    env, rows = irsim_env(world, poses[0]), []
    for pose in poses:
        env.robot.set_state(list(pose))
        env.step(np.zeros((2, 1)))
        rows.append(np.array(env.get_lidar_scan()["ranges"]))
    return np.array(rows)


def main() -> int:
    """Prints the differences, and returns the exit status."""
    scans, path = sys.argv[1], Path(sys.argv[2])
    wanted = int(sys.argv[3]) if len(sys.argv) > 3 else 151
    worlds = map(json.loads, path.read_text().splitlines())
    world = next(world for world in worlds if world["id"] == wanted)
    poses = free_poses(world)
    errors = np.abs(our_ranges(scans, path, world, poses) - irsim_ranges(world, poses))
    median, p99 = np.percentile(errors, [50, 99])
    print(
        f"world {wanted}, {errors.size} beams: median {median * 1e3:.3f} mm, "
        f"p99 {p99 * 1e3:.3f} mm, {np.sum(errors > LIMIT_M)} beams above 1 mm"
    )
    return 0 if p99 <= LIMIT_M else 1


if __name__ == "__main__":
    sys.exit(main())
