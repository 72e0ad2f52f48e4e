"""Times each feature through each interface, small and large, and prints a Markdown table.

Usage: interfaces.py SIDESTEP DATA [BACKEND]
SIDESTEP is the command's binary, and DATA the folder of public data. The package `sidestep` must be
installed. Each time is the least of a few runs, and the interfaces must agree on the answer.
"""

import hashlib
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import sidestep

BINARY, DATA = (str(Path(it).resolve()) for it in sys.argv[1:3])
BACKEND: Any = sys.argv[3] if len(sys.argv) > 3 else "cpu"
# A case runs again until it has taken this long, up to this many times.
MIN_SECONDS = 1.5
MAX_RUNS = 20


@dataclass
class Case:
    """One feature at one size. `key` is the field of its JSON that interfaces must agree on."""

    name: str
    words: list[str]
    key: str
    python: Callable[[], Any] | None = None
    is_job: bool = False


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    times: list[float] = []
    while len(times) < MAX_RUNS and sum(times) < MIN_SECONDS:
        began = time.perf_counter()
        answer = call()
        times.append(time.perf_counter() - began)
    return min(times), answer


def command(*words: str) -> str:
    """What it prints. A status of 1 is a goal that was missed, which takes as long."""
    done = subprocess.run(
        [BINARY, *words, "--backend", BACKEND], capture_output=True, text=True, check=False
    )
    if done.returncode > 1:
        raise SystemExit(done.stderr)
    return done.stdout


@contextmanager
def daemon() -> Iterator[str]:
    """The address of one, on loopback."""
    with subprocess.Popen(
        [BINARY, "serve", "--listen", "127.0.0.1:0"],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as process:
        try:
            found = (re.search(r"127\.0\.0\.1:\d+", line) for line in process.stdout or [])
            yield next(it[0] for it in found if it)
        finally:
            process.terminate()


def show(name: str, seconds: list[float | None]) -> None:
    def text(it: float | None) -> str:
        if it is None:
            return ""
        scale, unit = (1, "s") if it >= 1 else (1e3, "ms") if it >= 1e-3 else (1e6, "µs")
        return f"{float(f'{scale * it:.2g}'):g} {unit}"

    print(f"| {' | '.join([name, *map(text, seconds)])} |", flush=True)


def time_evaluation(rows: int, address: str) -> None:
    x = np.random.default_rng(rows).uniform([-1.5, 0], [1.5, 3], (rows, 2)).astype(np.float32)
    np.save("x.npy", x)
    rules, seconds, digests = sidestep.load("untuned"), [], set()
    words = ["eval", "untuned", "x.npy", "--columns", ",".join(rules.outputs), "--out", "y.npy"]
    for via in [[], ["--via", address]]:
        seconds.append(timed(lambda via=via: command(*words, *via))[0])  # type: ignore[misc]
        digests.add(hashlib.sha256(np.load("y.npy").tobytes()).digest())
    in_python, answers = timed(lambda: rules.evaluate(x, backend=BACKEND))
    if digests != {hashlib.sha256(answers.tobytes()).digest()}:
        raise SystemExit("the interfaces evaluate differently")
    np.savetxt("x.csv", x[:1_000_000], delimiter=",")
    engine = json.loads(command("bench", "fuzzy", "--json", "--inputs", "x.csv"))
    in_rust = 1e-6 * engine["latency_us_p50"] if rows == 1 else rows / engine["evals_per_s"]
    show(f"`eval`, {rows:,} row{'s' * (rows > 1)}", [seconds[0], in_python, seconds[1], in_rust])


def cases() -> Iterator[Case]:
    def called(name: str, words: str, key: str, function: Any, *given: Any, **options: Any) -> Case:
        flags = [f"--{flag}={value}" for flag, value in options.items()]

        def python() -> Any:
            return function(*given, backend=BACKEND, **options).summary

        return Case(name, [*words.split(), *given, *flags], key, python, function is sidestep.tune)

    barn, logs = f"{DATA}/barn/worlds.jsonl", f"{DATA}/logs/carmen"
    yield called("`drive`, a room", "drive", "time_s", sidestep.drive, picture="p.svg")
    long = {"world": f"{DATA}/maps/nav2/depot.yaml", "pilot": "lookahead", "timeout": 600}
    yield called("`drive`, look-ahead on a map", "drive", "time_s", sidestep.drive, **long)
    yield called("`bench nav`, 2 rooms", "bench nav", "reached", sidestep.bench_nav, count=2)
    yield called("`bench nav`, BARN", "bench nav", "reached", sidestep.bench_nav, worlds=barn)
    for name, generations, population in [("32", 2, 4), ("1,536", 4, 96)]:
        size = {"generations": generations, "population": population, "drives": 4, "count": 20}
        yield called(f"`tune`, {name} drives", "tune", "after", sidestep.tune, out="t.toml", **size)
    for name, log in [
        ("a short bag", f"{DATA}/logs/ros1/neato_converted.bag"),
        ("Intel's log", f"{logs}/intel.clf.bz2"),
    ]:
        yield called(f"`replay`, {name}", "replay", "scans", sidestep.replay, log)

    digits = f"{DATA}/mnist/t10k-images-idx3-ubyte.gz"
    for name, key, words in [
        ("5,000 × 2", "inertia", f"kmeans {DATA}/kmeans/sipu/s1.data.gz -k 15"),
        ("10,000 × 784", "inertia", f"kmeans {digits} -k 50"),
        ("8 marks", "length", "golomb 8 --method exact"),
        ("12 marks", "length", "golomb 12 --method exact"),
        ("a sphere", "genus", f"soam {DATA}/meshes/sphere.off --out m.obj"),
        ("a kitten", "genus", f"soam {DATA}/meshes/kitten.off --out m.obj"),
        ("1 epoch", "rows", f"rbm train {digits} --epochs 1 --out m.safetensors"),
        ("10 epochs", "rows", f"rbm train {digits} --epochs 10 --out m.safetensors"),
    ]:
        yield Case(f"`{words.split()[0]}`, {name}", words.split(), key, is_job=True)


def time_case(case: Case, address: str) -> None:
    def by_command(*more: str) -> Callable[[], Any]:
        return lambda: json.loads(command(*case.words, "--json", *more))

    ways = [by_command(), case.python, by_command("--via", address) if case.is_job else None]
    results = [way and timed(way) for way in ways]
    if len({json.dumps(it[1][case.key], sort_keys=True) for it in results if it}) != 1:
        raise SystemExit(f"{case.name}: the interfaces disagree")
    show(case.name, [*(it[0] if it else None for it in results), None])


def main() -> None:
    print("| | Command | Python | Command, by the daemon | Rust |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, chdir(folder), daemon() as address:
        for rows in (1, 10_000_000):
            time_evaluation(rows, address)
        for case in cases():
            time_case(case, address)


if __name__ == "__main__":
    main()
