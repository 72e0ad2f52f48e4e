"""Compares the drift and the speed of `sidestep replay`'s scan matching with KISS-ICP's.

Usage: scan_matching.py SIDESTEP DATA    DATA holds logs/carmen/ and the reference poses in poses/

Drift is the error in the relative position of two scans that are 20 m of travel apart, over that
distance. Both run on one core. Our time is that of the whole command, which also reads the log,
runs the rules and writes a table. KISS-ICP's is that of its registration alone.
"""

import bz2
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from kiss_icp.config import KISSConfig
from kiss_icp.kiss_icp import KissICP
from numpy.typing import NDArray

LOGS = ["intel", "fr079", "mit-csail"]
SPAN_M = 20.0
VOXEL_M = 0.15
NO_RETURN_M = 80.0
REPEATS = 3

Floats = NDArray[np.float64]


def matrix(pose: Floats) -> Floats:
    """The 4 x 4 transform of x, y and yaw."""
    cos, sin = np.cos(pose[2]), np.sin(pose[2])
    return np.array([[cos, -sin, 0, pose[0]], [sin, cos, 0, pose[1]], [0, 0, 1, 0], [0, 0, 0, 1]])


def read_scans(text: str) -> tuple[list[Floats], Floats]:
    """The points of each scan in the laser's frame, and the laser's poses by odometry."""
    clouds, poses = [], []
    for words in (line.split() for line in text.splitlines() if line.startswith("FLASER")):
        count = int(words[1])
        ranges = np.array(words[2 : 2 + count], dtype=float)
        angles = np.linspace(-np.pi / 2, np.pi / 2, count, endpoint=count % 2 == 1)
        points = np.stack([ranges * np.cos(angles), ranges * np.sin(angles), 0 * ranges], axis=1)
        clouds.append(points[ranges < NO_RETURN_M])
        poses.append(words[2 + count : 5 + count])
    return clouds, np.array(poses, dtype=float)


def kiss(clouds: list[Floats], odometry: Floats) -> tuple[Floats, float]:
    """Its poses, each seeded by the odometry, and the seconds that they took."""
    config = KISSConfig()
    config.data.deskew, config.mapping.voxel_size = False, VOXEL_M
    config.registration.max_num_threads = 1
    icp, poses, spent_s, last = KissICP(config), [], 0.0, matrix(odometry[0])
    for cloud, rolled in zip(clouds, map(matrix, odometry), strict=True):
        icp.last_delta, last = np.linalg.inv(last) @ rolled, rolled
        start = time.perf_counter()
        icp.register_frame(cloud, np.array([]))
        spent_s += time.perf_counter() - start
        pose = icp.last_pose
        poses.append([pose[0, 3], pose[1, 3], np.arctan2(pose[1, 0], pose[0, 0])])
    return np.array(poses), spent_s


def ours(sidestep: str, text: str) -> tuple[Floats, float]:
    """Our poses, and the seconds of the whole command."""
    with tempfile.TemporaryDirectory() as folder:
        log, out = Path(folder, "log.clf"), Path(folder, "out.csv")
        log.write_text(text)
        start = time.perf_counter()
        subprocess.run([sidestep, "replay", log, "--out", out], capture_output=True, check=True)
        spent_s = time.perf_counter() - start
        table = np.genfromtxt(out, delimiter=",", names=True)
    return np.stack([table[name] for name in ["pose_x", "pose_y", "pose_yaw"]], axis=1), spent_s


def drifts(poses: Floats, reference: Floats) -> Floats:
    """In percent, from each reference scan to the first that is `SPAN_M` further on."""
    truth, found = reference[:, 1:], poses[reference[:, 0].astype(int)]
    travel = np.append(0, np.cumsum(np.linalg.norm(np.diff(truth[:, :2], axis=0), axis=1)))
    ends = np.searchsorted(travel, travel + SPAN_M)
    starts = np.flatnonzero(ends < len(travel))
    ends = ends[starts]

    def seen_from_start(path: Floats) -> NDArray[np.complex128]:
        places = path[:, 0] + 1j * path[:, 1]
        return np.asarray((places[ends] - places[starts]) * np.exp(-1j * path[starts, 2]))

    misses = np.abs(seen_from_start(found) - seen_from_start(truth))
    return np.asarray(100 * misses / (travel[ends] - travel[starts]))


def describe(name: str, poses: Floats, reference: Floats) -> str:
    median, worst = np.percentile(drifts(poses, reference), [50, 95])
    return f"  {name:9} median drift {median:5.2f}%, 95th percentile {worst:5.2f}%"


def main(sidestep: str, data: Path) -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    for name in LOGS:
        text = bz2.decompress((data / f"logs/carmen/{name}.clf.bz2").read_bytes()).decode()
        reference = np.loadtxt(data / f"poses/{name}.csv", delimiter=",", skiprows=1)
        clouds, odometry = read_scans(text)
        print(f"{name}, {len(clouds)} scans\n{describe('odometry', odometry, reference)}")
        runs = [(kiss(clouds, odometry), ours(sidestep, text)) for _ in range(REPEATS)]
        for label, results in zip(["KISS-ICP", "Sidestep"], zip(*runs, strict=True), strict=True):
            poses, spent_s = min(results, key=lambda result: result[1])
            each_us = 1e6 * spent_s / len(clouds)
            print(f"{describe(label, poses, reference)}, {each_us:4.0f} µs a scan", flush=True)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
