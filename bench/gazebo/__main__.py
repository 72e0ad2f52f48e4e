"""Drives the stock Jackal through BARN worlds in Gazebo, by ROS 2, and judges by Gazebo's truth.

It exits with 1 after a collision or a false arrival, or if a pilot reaches too few of its goals.
"""

import argparse
import json
import multiprocessing
import os
import socket
import statistics
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from . import calibration, steps
from .barn import read_worlds
from .drive import Settings, drive
from .topics import ODOMETRIES

OUTCOMES = ["reached", "collided", "false", "timeout", "stopped"]
DOMAINS = 100


def lines(text: str) -> slice:
    return slice(*(int(part) if part else None for part in text.split(":")))


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/gazebo/run", description=__doc__)
    add, data = parser.add_argument, os.environ.get("SIDESTEP_DATA")
    usual = Path(data, "barn/worlds.jsonl") if data else None
    add("file", nargs="?", type=Path, default=usual, help="[$SIDESTEP_DATA/barn/worlds.jsonl]")
    add("--worlds", type=lines, default="::10", help="its lines, as FROM:TO:STEP [::10]")
    add("--pilots", default="host,lookahead", help="[%(default)s]")
    add("--robot", default="jackal", help="what Sidestep is told of the robot [%(default)s]")
    choices = "; ".join(f"{name}: {words}" for name, words in ODOMETRIES.items())
    add("--odometry", choices=ODOMETRIES, default="imu", help=f"{choices} [%(default)s]")
    add("--step-ms", type=int, choices=[1, 2], default=2, help="of the physics [%(default)s]")
    add("--delay-ticks", type=int, default=1, help="before a command acts [%(default)s]")
    add("--rollouts", type=int, default=256, help="for look-ahead [%(default)s]")
    add("--min-reached", type=float, default=0.8, help="the share that passes [%(default)s]")
    add("--jobs", type=int, default=1, help="drives at once [%(default)s]")
    add("--keep", type=Path, help="a folder for each drive's verdict, log, trace and recording")
    add("--step-response", action="store_true", help="only check the robot's motion bounds")
    add("--calibrate", action="store_true", help="only check `sidestep calibrate`, in one world")
    args = parser.parse_args()
    if not (args.step_response or args.file and args.file.is_file()):
        parser.error(f"there are no worlds in {args.file}: name their file, or set SIDESTEP_DATA")
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        parser.error("DDS would reach real robots: start this by bench/gazebo/run")
    return args


def summarise(pilot: str, verdicts: list[dict[str, Any]], min_reached: float) -> bool:
    counts = {name: sum(it["outcome"] == name for it in verdicts) for name in OUTCOMES}
    times_s = [it["time_s"] for it in verdicts if it["outcome"] == "reached"]
    print(
        f"{pilot}: " + ", ".join(f"{count} {name}" for name, count in counts.items()),
        f"score {statistics.mean(it['score'] for it in verdicts):.3f}",
        f"mean time {statistics.mean(times_s):.1f} s" if times_s else "no time",
        f"least clearance {min(it['clearance_m'] for it in verdicts):.3f} m",
        sep="; ",
    )
    return counts["collided"] == counts["false"] == 0 and (
        counts["reached"] >= min_reached * len(verdicts)
    )


def main() -> int:
    args = parse()
    if args.step_response:
        return 0 if steps.check(args.robot, 1e-3 * args.step_ms) else 1
    worlds, pilots = read_worlds(args.file)[args.worlds], args.pilots.split(",")
    if not worlds:
        sys.exit(f"--worlds picks no line of {args.file}")
    if args.keep:
        args.keep.mkdir(parents=True, exist_ok=True)
    settings = Settings(
        args.robot, args.odometry, 1e-3 * args.step_ms, args.delay_ticks, args.rollouts, args.keep
    )
    if args.calibrate:
        return 0 if calibration.check(worlds[0], settings) else 1
    verdicts: dict[str, list[dict[str, Any]]] = {pilot: [] for pilot in pilots}
    # Gazebo's server cannot be started twice in a process, nor be forked.
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(args.jobs, context, max_tasks_per_child=1) as pool:
        tasks = enumerate((world, pilot) for world in worlds for pilot in pilots)
        drives = [pool.submit(drive, *task, 1 + at % DOMAINS, settings) for at, task in tasks]
        try:
            for verdict in (future.result() for future in drives):
                verdicts[verdict["pilot"]].append(verdict)
                row = "world {world:3} {pilot:10} {outcome:9} {time_s:6.1f} s {clearance_m:7.3f} m"
                print(row.format(**verdict), *verdict["warnings"], sep="\n    ", flush=True)
                if args.keep:
                    name = "{pilot}-{world}.json".format(**verdict)
                    (args.keep / name).write_text(json.dumps(verdict))
        finally:
            pool.shutdown(cancel_futures=True)
    passes = [summarise(*each, args.min_reached) for each in verdicts.items()]
    return 0 if all(passes) else 1


if __name__ == "__main__":
    sys.exit(main())
