"""Reconstructs the public meshes with default settings, and has trimesh judge each result.

Usage: soam.py SIDESTEP MESHES [BACKEND...]
MESHES is the folder of them. With several back ends, all must write the same file. Exits with 1
if fewer seeds than are needed give one closed, outward-facing surface of the right genus.
"""

import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import trimesh

SEEDS = 10


class Case(NamedTuple):
    name: str
    genus: int
    needed: int = SEEDS
    flags: tuple[str, ...] = ()


CASES = [
    Case("sphere.off", 0),
    Case("torus.off", 1),
    Case("eight.off", 2),
    Case("spot.obj", 0),
    Case("kitten.off", 1),
    Case("fertility.off", 4),
    Case("bunny_closed.off", 0),
    Case("bunny_zipper.ply", 0, SEEDS - 1, ("--vertices",)),
]


def is_right(path: Path, genus: int) -> bool:
    mesh = trimesh.load_mesh(path, process=False)
    return bool(mesh.is_volume and mesh.body_count == 1 and mesh.euler_number == 2 - 2 * genus)


def grow(command: list[str], backends: list[str], out: Path) -> dict[str, Any]:
    """Runs it on each back end, and returns what the last one reported."""
    written = set()
    for backend in backends:
        out.unlink(missing_ok=True)
        flags = ["--backend", backend, "--out", str(out), "--json"]
        run = subprocess.run(command + flags, stdout=subprocess.PIPE, check=False)
        written.add(out.read_bytes())
    if len(written) > 1:
        sys.exit(f"the back ends differ: {' '.join(command)}")
    report: dict[str, Any] = json.loads(run.stdout)
    return report


def passes(case: Case, sidestep: str, meshes: Path, backends: list[str], folder: Path) -> bool:
    right, reports = 0, []
    for seed in range(SEEDS):
        out = folder / f"mesh.{('ply', 'obj', 'off')[seed % 3]}"
        command = [sidestep, "soam", str(meshes / case.name), *case.flags, f"--seed={seed}"]
        reports.append(grow(command, backends, out))
        right += reports[-1]["genus"] == case.genus and is_right(out, case.genus)
    fields = ["attempts", "vertices", "signals", "seconds"]
    medians = (f"{statistics.median_low(it[field] for it in reports)} {field}" for field in fields)
    print(f"{case.name}: {right} of {SEEDS} right; medians: {', '.join(medians)}", flush=True)
    return right >= case.needed


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    sidestep, meshes, *backends = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder:
        results = [
            passes(case, sidestep, Path(meshes), backends or ["cpu"], Path(folder))
            for case in CASES
        ]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
