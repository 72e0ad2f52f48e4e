"""Times the vector environment against ir-sim, in a BARN world, and on the GPU from PyTorch.

Usage: environments.py WORLDS.jsonl [irsim] [gpu]
Each has a Jackal with its 720 beams, drives by seeded random actions, and gives the ranges of
every step. ranges_vs_irsim.py checks that those agree.
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import sidestep
from sidestep.gym import DriveVectorEnv

SECONDS = 2.0
KINDS: list[tuple[str, dict[str, Any]]] = [
    ("ranges, no guard", {"observation": "ranges", "guard": False}),
    ("sectors, guard", {}),
]


def rate(
    step: Callable[[int], object], count: int, wait: Callable[[], None] = lambda: None
) -> float:
    """Steps a second, where each call of `step` makes `count` of them."""
    for number in range(20):
        step(number)
    wait()
    began, calls = time.perf_counter(), 0
    while time.perf_counter() - began < SECONDS:
        step(calls)
        calls += 1
    wait()
    return calls * count / (time.perf_counter() - began)


def actions_for(count: int) -> Any:
    """Mostly forward, so that robots meet the obstacles."""
    return np.random.default_rng(0).uniform([0, -0.5], [1, 0.5], (64, count, 2)).astype(np.float32)


def irsim_rate(world: dict[str, Any]) -> float:
    from ranges_vs_irsim import irsim_env

    env, actions = irsim_env(world, tuple(world["start"])), actions_for(1) * [2.0, 2.5]

    def step(number: int) -> None:
        env.step(actions[number % len(actions), 0].reshape(2, 1))
        env.get_lidar_scan()
        if env.done():
            env.reset()

    return rate(step, 1)


def our_rate(world: Path, count: int, on_gpu: bool, options: dict[str, Any]) -> float:
    envs = DriveVectorEnv(count, worlds=world, device="cuda" if on_gpu else None, **options)
    actions, wait = actions_for(count), lambda: None
    if on_gpu:
        import torch

        actions, wait = torch.tensor(actions).cuda(), torch.cuda.synchronize
    envs.reset(seed=0)
    return rate(lambda number: envs.step(actions[number % len(actions)]), count, wait)


def compare(world: dict[str, Any], folder: Path) -> None:
    file = folder / "world.jsonl"
    file.write_text(json.dumps(world))
    theirs = irsim_rate(world) if "irsim" in sys.argv else None
    print(f"Steps a second among {len(world['cylinders'])} posts")
    if theirs:
        print(f"  ir-sim, on one core: {theirs:,.0f}")
    sizes = [(1, False), (64, False)] + [(4096, True), (65536, True)] * ("gpu" in sys.argv)
    for count, on_gpu in sizes:
        for name, options in KINDS:
            ours = our_rate(file, count, on_gpu, options)
            ratio = f", {ours / theirs:,.0f} times ir-sim" if theirs else ""
            print(f"  {count} on {'the GPU' if on_gpu else 'one core'}, {name}: {ours:,.0f}{ratio}")


def main() -> None:
    world = json.loads(Path(sys.argv[1]).read_text().splitlines()[0])
    sidestep.set_threads(1)
    with tempfile.TemporaryDirectory() as folder:
        # ir-sim slows with each obstacle, so a sparse world suits it best.
        for every in (1, 20):
            compare({**world, "cylinders": world["cylinders"][::every]}, Path(folder))


if __name__ == "__main__":
    main()
