"""Searches each peer's settings in one recorded crowd, and compares them with ours in the others.

Usage: python -m crowds search|report DATA    DATA holds people/

`search` writes settings.json beside this file, and `report` reads it.
"""

import argparse
import json
import random
from concurrent.futures import Executor, ProcessPoolExecutor
from functools import partial
from os import sched_getaffinity
from pathlib import Path
from typing import Any

import numpy as np
import sidestep

from . import with_mppi, with_navground

PEERS: dict[str, tuple[Any, dict[str, list[Any]]]] = {
    "HL": (partial(with_navground.Planner, "HL"), with_navground.HL),
    "ORCA": (partial(with_navground.Planner, "ORCA"), with_navground.ORCA),
    "MPPI": (with_mppi.Planner, with_mppi.SETTINGS),
}
GUARDS = {"guard": False, "no guard": True}
FOUND = Path(__file__).with_name("settings.json")
CORES = len(sched_getaffinity(0))
# Successive halving: how many settings each round tries, and on how many new crossings.
SEARCHED, ROUNDS = "crowds_zara03", [(40, 12), (12, 30), (4, 80)]
# In a search, a second costs as much as this share of misses.
SECOND = 0.005
REPORTED = [{"biwi_hotel": 100, "crowds_zara01": 100}, {"students001": 100}]

Settings = dict[str, Any]


def drive(data: Path, scene: str, shard: tuple[int, int], **options: Any) -> Any:
    worlds = data / "people" / f"{scene}.txt"
    return sidestep.bench_shard(*shard, worlds=worlds, threads=1, backend="cpu", **options)


def begin(pool: Executor, shards: int, data: Path, scene: str, **options: Any) -> Any:
    """Starts a benchmark, and returns what waits for its runs."""
    parts = [pool.submit(drive, data, scene, (at, shards), **options) for at in range(shards)]
    return lambda: sidestep.merge_shards(part.result() for part in parts).runs


def search(pool: Executor, data: Path, peer: str, no_guard: bool) -> Settings:
    (planner, space), rng = PEERS[peer], random.Random(0)
    tried = [{name: values[0] for name, values in space.items()}]
    while len(tried) < ROUNDS[0][0]:
        tried.append({name: rng.choice(values) for name, values in space.items()})
    losses = [0.0] * len(tried)
    ranking = list(range(len(tried)))
    for seed, (count, pairs) in enumerate(ROUNDS, 1):
        ranking, shards = ranking[:count], -(-2 * CORES // count)
        start = partial(begin, pool, shards, data, SEARCHED, pairs=pairs, seed=seed)
        begun = [
            start(make_planner=partial(planner, **tried[at]), no_guard=no_guard) for at in ranking
        ]
        for at, wait in zip(ranking, begun, strict=True):
            runs = wait()
            losses[at] += np.where(runs["outcome"] == "reached", SECOND * runs["time_s"], 1).sum()
        ranking.sort(key=losses.__getitem__)
    return tried[ranking[0]]


def report(pool: Executor, data: Path, scenes: dict[str, int], conditions: str) -> None:
    found = json.loads(FOUND.read_text())
    entrants: dict[str, Settings] = {}
    for guard, no_guard in GUARDS.items():
        entrants[f"Look-ahead | {guard}"] = {"pilot": "lookahead", "no_guard": no_guard}
        for peer, (planner, _) in PEERS.items():
            make = partial(planner, **found[peer][guard])
            entrants[f"{peer} | {guard}"] = {"make_planner": make, "no_guard": no_guard}
    start = partial(begin, pool, CORES, data, conditions=conditions)
    begun = {
        name: [start(scene, pairs=pairs, **options) for scene, pairs in scenes.items()]
        for name, options in entrants.items()
    }
    print(f"\n| {', '.join(scenes)} | | Reached | Collided | Towards | Time, s | Ours there |")
    print("|---" * 7 + "|")
    ours = None
    for name, waits in begun.items():
        tables = [wait() for wait in waits]
        runs = {key: np.concatenate([it[key] for it in tables]) for key in tables[0]}
        ours = runs if ours is None else ours
        reached = runs["outcome"] == "reached"
        both = reached & (ours["outcome"] == "reached")
        counts = [
            reached.sum(),
            (runs["outcome"] == "collided").sum(),
            runs["moving_towards"].sum(),
        ]
        times = [f"{it['time_s'][both].mean():.1f}" for it in (runs, ours)]
        print("|", " | ".join(map(str, [name, *counts, *times])), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["search", "report"])
    parser.add_argument("data", type=Path)
    parser.add_argument("--conditions", default="clean", help="for a report")
    given = parser.parse_args()
    with ProcessPoolExecutor(CORES) as pool:
        if given.task == "search":
            found = {
                peer: {name: search(pool, given.data, peer, off) for name, off in GUARDS.items()}
                for peer in PEERS
            }
            FOUND.write_text(json.dumps(found, indent=2) + "\n")
        else:
            for scenes in REPORTED:
                report(pool, given.data, scenes, given.conditions)


if __name__ == "__main__":
    main()
