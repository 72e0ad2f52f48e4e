"""Compares a simple planner with Sidestep's rules, in benchmarks that are shared out by Ray.

    pip install ray pandas
    python examples/ray_study.py --count 200                   # on this machine
    python examples/ray_study.py --count 20000 --address auto  # on a running cluster

The table is the one that `sidestep.bench_nav` gives in one process, to the last digit. Every node
needs the package, and any file of worlds at the same path.
"""

import argparse
import os
from typing import Any

import numpy as np
import pandas as pd
import sidestep


def freest_way(seen: sidestep.Observation) -> tuple[float, float]:
    """Of the straight ways that the robot fits along, takes the one that ends nearest the goal."""
    assert seen.subgoal is not None
    x, y, yaw = seen.pose
    ways = np.exp(1j * (yaw + np.linspace(-2, 2, 41)))
    goal = complex(*seen.subgoal) - complex(x, y)
    # Each return, as a distance along and across each way.
    returns = (seen.points @ [1, 1j] - complex(x, y)) / ways[:, None]
    blocks = (returns.real > 0) & (np.abs(returns.imag) < 1.3 * seen.robot.radius)
    free = np.min(returns.real, axis=1, where=blocks, initial=min(abs(goal), 3))
    turn = np.angle(ways[np.argmin(np.abs(ways * free - goal))] / np.exp(1j * yaw))
    return 0.5 * seen.robot.max_speed * max(np.cos(2 * min(abs(turn), 1)), 0), 3 * turn


def studies(count: int) -> dict[str, dict[str, Any]]:
    """The keywords of each benchmark. They have the same worlds and seeds."""
    worlds = {"count": count, "conditions": "rough", "timeout": 30, "seed": 1}
    return {"rules": worlds, "freest way": worlds | {"planner": freest_way}}


def table(benchmarks: dict[str, sidestep.Benchmark]) -> pd.DataFrame:
    """A row for each drive of each."""
    return pd.concat({name: pd.DataFrame(it.runs) for name, it in benchmarks.items()})


def on_ray(count: int, shards: int, address: str | None) -> dict[str, sidestep.Benchmark]:
    # Ray reads these when it is imported. The second keeps a cluster of one on loopback.
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if address is None:
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    import ray

    with ray.init(address or "local", include_dashboard=False):
        # Ray gives each task one core.
        bench_shard = ray.remote(sidestep.bench_shard).remote
        tasks = {
            name: [bench_shard(index, shards, threads=1, **options) for index in range(shards)]
            for name, options in studies(count).items()
        }
        return {name: sidestep.merge_shards(ray.get(it)) for name, it in tasks.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--count", type=int, default=200, help="how many worlds")
    parser.add_argument("--shards", type=int, default=16, help="the tasks of each benchmark")
    parser.add_argument("--address", help="a running cluster [default: start one on loopback]")
    parser.add_argument("--out", default="study.csv", help="where to write the table")
    args = parser.parse_args()
    benchmarks = on_ray(args.count, args.shards, args.address)
    table(benchmarks).to_csv(args.out, index_label=["study", "row"])
    for name, benchmark in benchmarks.items():
        print(f"{name}: {benchmark}\n")


if __name__ == "__main__":
    main()
