"""Compares type-2 rules with type-1 ones that have the same inputs, table and search.

Usage: type_2.py SIDESTEP DATA FOLDER [FLAG...]    DATA holds barn/ and people/

The rules are `dodging`, with the range as an interval. For each task and each of five seeds they are
first tuned as type-1. Each kind goes on from that result for as long again, type-2 with a footprint
under each set, so it need not find again what type-1 has found. The FLAGs go to `sidestep tune`, in
place of the usual size of each half. Every result then drives worlds that no search saw: in the
conditions that it was tuned in, and in worse ones. FOLDER keeps the rules and the runs, and what it
already has is not done again.

A difference is paired by search and by world. Its 95% interval is Student's t with four degrees of
freedom, on the sum of the variances between searches and between worlds, so it errs on the wide side.
"""

import csv
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from statistics import fmean, variance

DODGING = Path(__file__).parents[1] / "formats/builtin/dodging.toml"
SEEDS, T_95 = range(1, 6), 2.776
SIZE = ["--generations=18", "--population=96", "--drives=48", "--held-out=200"]
# The first is the baseline. A type-1 output's interval is a point, so it has no cautious end.
CAUTIOUS = f"--bind={Path(__file__).with_name('cautious.bind.toml')}"
KINDS: dict[str, list[str]] = {"type-1": [], "type-2": [], "type-2-cautious": [CAUTIOUS]}
# Tuning's own mix, and then twice its noise, also with faults that it has not met.
CONDITIONS = {
    "as tuned": [("clean", 0.0), ("rough", 0.03)],
    "worse": [("rough", 0.06), ("real", 0.06)],
}
# What each task is tuned in, what it is measured in, and by which outcome besides its score.
TASKS = {
    "BARN": (["--count=2500"], ["barn/worlds.jsonl"], [], "reached"),
    "crowds": (
        ["--worlds={data}/people/crowds_zara03.txt", "--pairs=2500"],
        ["people/biwi_hotel.txt", "people/crowds_zara01.txt"],
        ["--pairs=200"],
        "collided",
    ),
}
# The searches that share the back end at once.
TOGETHER = 5

Table = list[list[float]]


class Study:
    def __init__(self, sidestep: str, data: str, folder: Path, size: list[str]) -> None:
        self.sidestep, self.data, self.folder, self.size = sidestep, data, folder, size

    def run(self, *words: str) -> None:
        # A status of 1 says that an aim was missed, which is a result.
        done = subprocess.run([self.sidestep, *words], capture_output=True, text=True, check=False)
        if done.returncode not in (0, 1):
            sys.exit(done.stderr)

    def tune(self, task: str, name: str, start: str, flags: list[str]) -> Path:
        """The rules that a search makes of the text `start`."""
        rules = self.folder / f"{task}_{name}.toml"
        if not rules.exists():
            first = rules.with_suffix(".start.toml")
            first.write_text(start)
            worlds = [flag.format(data=self.data) for flag in TASKS[task][0]]
            flags = [*worlds, "--conditions=both", *flags, *self.size]
            self.run("tune", f"--rules={first}", *flags, f"--out={rules}")
        return rules

    def search(self, task: str, seed: int) -> None:
        """Both halves of one seed's search, for every kind."""
        interval = '[inputs.doubt]\nrange = [0, 0.3]\n\n[inputs.range]\nspread = "doubt"\n'
        start = DODGING.read_text().replace("[inputs.range]\n", interval)
        crisp = self.tune(task, f"half_{seed}", start, ["--type-1", f"--seed={seed}"]).read_text()
        blurred = re.sub(r"(?m)\] \}$", "], lower = { height = 0.8 } }", crisp)
        for kind, flags in KINDS.items():
            start = crisp if kind == "type-1" else blurred
            self.tune(task, f"{kind}_{seed}", start, [*flags, f"--seed={len(SEEDS) + seed}"])

    def drive(self, task: str, kind: str, seed: int, condition: tuple[str, float]) -> Table:
        """Each world's outcome, as 100 or 0, and its score."""
        (_, files, flags, outcome), rules = TASKS[task], self.folder / f"{task}_{kind}_{seed}.toml"
        flags = [*flags, *KINDS[kind]]
        flags += [f"--rules={rules}", f"--conditions={condition[0]}", f"--noise={condition[1]}"]
        runs = []
        for file in files:
            out = self.folder / f"{rules.stem}_{Path(file).stem}_{condition[0]}_{condition[1]}"
            if not (out / "runs.csv").exists():
                pilot = ["--pilot=onboard", "--odometry-only", "--timeout=30", "--threads=1"]
                self.run(
                    "bench", "nav", *pilot, *flags, f"--worlds={self.data}/{file}", f"--out={out}"
                )
            with (out / "runs.csv").open() as rows:
                runs += list(csv.DictReader(rows))
        return [[100.0 * (run["outcome"] == outcome), float(run["score"])] for run in runs]

    def measure(self, task: str, kind: str, conditions: str, column: int) -> Table:
        """For each search and each world, the mean of a measure over the conditions."""
        searches = (
            [self.drive(task, kind, seed, it) for it in CONDITIONS[conditions]] for seed in SEEDS
        )
        return [
            [fmean(run[column] for run in world) for world in zip(*it, strict=True)]
            for it in searches
        ]


def difference(ours: Table, baseline: Table, digits: int) -> str:
    gains = [
        [a - b for a, b in zip(*pair, strict=True)] for pair in zip(ours, baseline, strict=True)
    ]
    by_search, by_world = (
        [fmean(it) for it in gains],
        [fmean(it) for it in zip(*gains, strict=True)],
    )
    mean, half = (
        fmean(by_search),
        T_95 * sum(variance(it) / len(it) for it in (by_search, by_world)) ** 0.5,
    )
    return f"{mean:+.{digits}f} [{mean - half:.{digits}f}, {mean + half:.{digits}f}]"


def main() -> None:
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    study = Study(sys.argv[1], sys.argv[2], Path(sys.argv[3]), sys.argv[4:] or SIZE)
    study.folder.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(TOGETHER) as pool:
        list(pool.map(lambda it: study.search(*it), product(TASKS, SEEDS)))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        levels = [level for levels in CONDITIONS.values() for level in levels]
        list(pool.map(lambda it: study.drive(*it), product(TASKS, KINDS, SEEDS, levels)))

    baseline, *others = KINDS
    print(
        f"| Task | Conditions | Measure | {baseline} | {' | '.join(f'{it}, less that' for it in others)} |"
    )
    print("|---" * (3 + len(KINDS)) + "|")
    for task, conditions in product(TASKS, CONDITIONS):
        for column, (name, digits) in enumerate([(f"{TASKS[task][3]}, %", 1), ("score", 3)]):
            first, *rest = (study.measure(task, kind, conditions, column) for kind in KINDS)
            cells = [
                f"{fmean(map(fmean, first)):.{digits}f}",
                *(difference(it, first, digits) for it in rest),
            ]
            print(f"| {task} | {conditions} | {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
