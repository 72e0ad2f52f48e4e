"""Times Sidestep's Python package and its `eval` command beside its engine, and beside ferrifuzz."""

import argparse
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import sidestep

from .ours import Sidestep
from .systems import VARIABLES, Floats, System
from .timing import CHECKED_ROWS, CORES, REPEATS, check, median_seconds, seconds_each, seconds_of
from .with_ferrifuzz import Peer

SYSTEM = System(24, 256)
# Larger inputs repeat these random rows.
ROWS = 1 << 18
# The rows for each core: of an array, of a .npy file and of a CSV file.
ARRAY_ROWS, NPY_ROWS, CSV_ROWS = 1 << 22, 1 << 23, 1 << 21
# The engine's own benchmark has this many rows on a GPU.
TENSOR_ROWS = 1 << 22
INTERVAL = ",".join(VARIABLES[2] + end for end in ("", "_left", "_right"))

# A case and its seconds for each row, and then what it is set against and that one's.
Line = tuple[str, float, str, float]


class Bench:
    def __init__(self, binary: Path, folder: Path) -> None:
        self.folder, self.command = folder, Sidestep(binary, SYSTEM, folder)
        self.rules = sidestep.load(self.command.rules)
        self.rows = np.random.default_rng(0).random((ROWS, 2)).round(6)
        self.exact = self.command.reference(self.rows[-CHECKED_ROWS:])

    def repeated(self, count: int, kind: type = np.float64) -> Any:
        return np.tile(self.rows.astype(kind), (count // ROWS, 1))

    def checked(self, name: str, answers: Any) -> None:
        """Checks the last answers, which are the likeliest to be left out."""
        last = np.array(answers[-CHECKED_ROWS:]).reshape(CHECKED_ROWS, -1)
        check(name, last[:, 0], self.exact)

    def engine(self, backend: str) -> tuple[str, float]:
        seconds, device = self.command.seconds_each(self.rows, backend, len(CORES))
        return f"the engine ({device})", seconds

    def one_core(self) -> Iterator[Line]:
        """Both sides are timed as any peer is, by their quickest batch."""

        def calls(rows: list[list[float]]) -> list[float]:
            rules = self.rules
            return [rules(a, b) for a, b in rows]

        def timed(name: str, run: Callable[[Any], Any], form: Callable[[Floats], Any]) -> float:
            self.checked(name, run(form(self.rows[-ROWS // 64 :])))
            return seconds_each(lambda some: seconds_of(partial(run, form(some))), self.rows)

        os.sched_setaffinity(0, {max(CORES)})
        sidestep.set_threads(1)
        peer, batch = Peer(SYSTEM, self.folder), partial(self.rules.evaluate, backend="cpu")
        cases: list[tuple[str, Any, Any, Any]] = [
            ("Python, one core, a batch", batch, peer.batch, np.asarray),
            ("Python, one call", calls, peer.calls, np.ndarray.tolist),
        ]
        for name, ours, theirs, form in cases:
            yield name, timed(name, ours, form), peer.name, timed(peer.name, theirs, form)
        os.sched_setaffinity(0, CORES)
        sidestep.set_threads(len(CORES))

    def arrays(self, backend: Literal["cpu", "cuda"]) -> Iterator[Line]:
        for kind in (np.float32, np.float64):
            name, x = (
                f"NumPy {kind.__name__}, {backend}",
                self.repeated(ARRAY_ROWS * len(CORES), kind),
            )
            call = partial(self.rules.evaluate, x, backend=backend)
            self.checked(name, call())
            yield name, median_seconds(call) / len(x), *self.engine(backend)

    def tensor(self) -> Iterator[Line]:
        import torch

        name, x = (
            "A resident tensor",
            torch.from_numpy(self.repeated(TENSOR_ROWS, np.float32)).cuda(),
        )

        def call() -> None:
            self.rules.evaluate(x)
            torch.cuda.synchronize()

        self.checked(name, self.rules.evaluate(x).cpu().numpy())
        yield name, median_seconds(call) / len(x), *self.engine("cuda")

    def files(self) -> Iterator[Line]:
        """Each time is that of the whole process, which writes a new file."""
        for kind, columns in [(np.float32, VARIABLES[2]), (np.float32, ""), (np.float64, "")]:
            name = f"`eval`, {kind.__name__} .npy, {'one column' if columns else 'all columns'}"
            np.save(self.folder / "in.npy", self.repeated(NPY_ROWS * len(CORES), kind))
            yield self.evaluated(name, "npy", columns, NPY_ROWS * len(CORES))
        text = "".join(f"{a:.6f},{b:.6f}\n" for a, b in self.rows)
        with open(self.folder / "in.csv", "w") as file:
            file.writelines([text] * (CSV_ROWS * len(CORES) // ROWS))
        yield self.evaluated("`eval`, CSV, three columns", "csv", INTERVAL, CSV_ROWS * len(CORES))

    def evaluated(self, name: str, extension: str, columns: str, count: int) -> Line:
        given, out = (self.folder / f"{it}.{extension}" for it in ("in", "out"))
        command: list[str | Path] = [self.command.binary, "eval", self.command.rules, given]
        command += ["--backend", "cpu", "--out", out, *(["--columns", columns] if columns else [])]
        # Otherwise the input would be written to the disk while the command is timed.
        os.sync()
        memory, times = peak_memory_mib(command), []
        answers = np.load(out, mmap_mode="r") if extension == "npy" else last_rows(out)
        self.checked(name, answers)
        del answers
        for _ in range(REPEATS):
            out.unlink()
            times.append(seconds_of(partial(subprocess.run, command, check=True)))
        out.unlink()
        given.unlink()
        return f"{name}, in {memory} MiB", float(np.median(times)) / count, *self.engine("cpu")


def last_rows(path: Path) -> Floats:
    with open(path, "rb") as file:
        file.seek(-100 * CHECKED_ROWS, os.SEEK_END)
        return np.loadtxt(file.readlines()[1:], delimiter=",")


def peak_memory_mib(command: list[str | Path]) -> int:
    """It polls, since the figure that a parent is given includes the parent's own memory."""
    process, peak = subprocess.Popen(command), 0
    while process.poll() is None:
        found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
        peak = int(found[1]) if found else peak
        time.sleep(0.01)
    if process.returncode:
        raise SystemExit(f"{command} failed")
    return peak >> 10


def main() -> None:
    parser = argparse.ArgumentParser(prog="peers.interfaces", description=__doc__)
    parser.add_argument("sidestep", type=Path, help="a release build")
    parser.add_argument("--gpu", action="store_true", help="also arrays and tensors on a GPU")
    flags = parser.parse_args()
    print("| Case | M rows/s | Against | Its M rows/s | Ratio |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(flags.sidestep, Path(folder))
        parts = [bench.one_core(), bench.arrays("cpu"), bench.files()]
        parts += [bench.arrays("cuda"), bench.tensor()] if flags.gpu else []
        for name, ours, other, theirs in (line for part in parts for line in part):
            cells = [
                name,
                f"{1e-6 / ours:.4g}",
                other,
                f"{1e-6 / theirs:.4g}",
                f"{theirs / ours:.3g}",
            ]
            print(f"| {' | '.join(cells)} |", flush=True)


main()
