"""Counts how often `sidestep replay --map` finds a real robot, from no pose, in the Intel lab.

Usage: locating.py SIDESTEP DATA    DATA holds logs/carmen/ and the reference poses in poses/

The map is drawn here, from the scans that have reference poses. Each trial is 10 m of the log, from
a seeded place. It counts if the first pose that is claimed at a reference scan is within 0.2 m.
"""

import bz2
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from scan_matching import Floats, read_scans

TRIALS, TRAVEL_M, FOUND_M = 100, 10.0, 0.2
CELL_M, REACH_M, OCCUPIED = 0.05, 20.0, 0.25


def write_map(path: Path, clouds: list[Floats], poses: Floats) -> None:
    """A ROS map, by the share of the beams that each cell has stopped."""
    corner = poses[:, :2].min(axis=0) - REACH_M
    columns, rows = ((poses[:, :2].max(axis=0) + REACH_M - corner) / CELL_M).astype(int) + 1
    hits, passes = np.zeros((2, rows, columns))

    def cells(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        at = (places - complex(*corner)) / CELL_M
        return at.imag.astype(int), at.real.astype(int)

    for cloud, (x, y, yaw) in zip(clouds, poses, strict=True):
        rays = (cloud[:, 0] + 1j * cloud[:, 1]) * np.exp(1j * yaw)
        rays, steps_m = rays[abs(rays) < REACH_M], np.arange(0, REACH_M, CELL_M)[:, None]
        passed = (rays / abs(rays) * steps_m)[steps_m < abs(rays) - 2 * CELL_M]
        np.add.at(hits, cells(complex(x, y) + rays), 1)
        np.add.at(passes, cells(complex(x, y) + passed), 1)
    grey = np.where(hits + passes == 0, 205, np.where(hits >= OCCUPIED * (hits + passes), 0, 254))
    image = path.with_suffix(".pgm")
    image.write_bytes(f"P5 {columns} {rows} 255\n".encode() + grey[::-1].astype("u1").tobytes())
    path.write_text(
        f"image: {image.name}\nresolution: {CELL_M}\norigin: [{corner[0]}, {corner[1]}, 0]\n"
        "negate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n"
    )


def main(sidestep: str, data: Path, folder: Path) -> None:
    text = bz2.decompress((data / "logs/carmen/intel.clf.bz2").read_bytes()).decode()
    lines = [line for line in text.splitlines(keepends=True) if line.startswith("FLASER")]
    reference = np.loadtxt(data / "poses/intel.csv", delimiter=",", skiprows=1)
    scans, poses, (clouds, _) = reference[:, 0].astype(int), reference[:, 1:], read_scans(text)
    yaml, log, out = (folder / name for name in ["map.yaml", "log.clf", "out.csv"])
    write_map(yaml, [clouds[scan] for scan in scans], poses)
    travel = np.append(0, np.cumsum(np.linalg.norm(np.diff(poses[:, :2], axis=0), axis=1)))
    starts = np.flatnonzero(travel + TRAVEL_M < travel[-1])
    found_m, wrong = [], 0
    for first in np.random.default_rng(0).choice(starts, TRIALS, replace=False):
        span = np.arange(first, np.searchsorted(travel, travel[first] + TRAVEL_M))
        log.write_text("".join(lines[scans[first] : scans[span].max() + 1]))
        words: list[str | Path] = [sidestep, "replay", log, "--map", yaml, "--out", out]
        subprocess.run(words, capture_output=True, check=True)
        rows = np.genfromtxt(out, delimiter=",", names=True)[scans[span] - scans[first]]
        misses_m = np.hypot(rows["pose_x"] - poses[span, 0], rows["pose_y"] - poses[span, 1])
        for claim in np.flatnonzero(np.isfinite(misses_m))[:1]:
            if misses_m[claim] <= FOUND_M:
                found_m.append(travel[span[claim]] - travel[first])
            else:
                wrong += 1
    print(f"found in {len(found_m)} of {TRIALS}, after {np.median(found_m):.1f} m; {wrong} wrong")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], Path(sys.argv[2]), Path(scratch))
