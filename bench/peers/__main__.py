"""Times other fuzzy engines beside Sidestep, once their answers agree with its reference."""

import argparse
import importlib
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .ours import Sidestep
from .systems import System
from .timing import CHECKED_ROWS, CORES, check

ROWS = 1 << 16


@dataclass(frozen=True)
class Match:
    """A peer, by its module's name, and what it is timed on."""

    peer: str
    system: System
    backend: str = "cpu"


ON_CPU = [
    Match("ferrifuzz", System(24, 256)),
    Match("ferrifuzz", System(24, 8192)),
    Match("ferrifuzz", System(512, 8192)),
    Match("ferrifuzz", System(512, 8192, all_fire=True)),
    Match("fuzzylite", System(24, 256, is_type_1=True)),
    Match("fuzzylite", System(512, 8192, is_type_1=True)),
    Match("fuzzylite", System(512, 8192, all_fire=True, is_type_1=True)),
    Match("pyit2fls", System(24, 256)),
]
ON_GPU = [
    Match("torch", System(24, 256), "cuda"),
    Match("torch", System(512, 8192, all_fire=True), "cuda"),
]


def play(match: Match, binary: Path, folder: Path) -> str:
    """One row of the table."""
    os.sched_setaffinity(0, {max(CORES)} if match.backend == "cpu" else CORES)
    rows = np.random.default_rng(0).random((ROWS, 2)).round(6)
    ours = Sidestep(binary, match.system, folder)
    # A peer is imported only when it plays, so that the others need not be installed.
    peer = importlib.import_module(f"peers.with_{match.peer}").Peer(match.system, folder)
    answers = peer.answer(rows)
    error = check(f"{peer.name} on {match.system}", answers, ours.reference(rows[:CHECKED_ROWS]))
    theirs, (mine, device) = peer.seconds_each(rows), ours.seconds_each(rows, match.backend)
    cells = [peer.name, match.system, device, f"{1e6 * theirs:.4g}", f"{1e6 * mine:.4g}"]
    return f"| {' | '.join(map(str, cells))} | {theirs / mine:,.0f}× | {error:.0e} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="peers", description=__doc__)
    parser.add_argument("sidestep", type=Path, help="a release build")
    parser.add_argument("--cpu", action="store_true", help="the peers on one core")
    parser.add_argument("--gpu", action="store_true", help="torch.compile on a GPU")
    flags = parser.parse_args()
    print("| Peer | Rules × samples | Ours on | Theirs, µs | Ours, µs | Ratio | They differ by |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for match in (ON_CPU if flags.cpu else []) + (ON_GPU if flags.gpu else []):
            print(play(match, flags.sidestep, Path(folder)), flush=True)


main()
