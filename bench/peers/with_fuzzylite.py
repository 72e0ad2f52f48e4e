"""fuzzylite's C++ library, which is type-1, through fuzzylite.cpp."""

import subprocess
from pathlib import Path

import numpy as np

from .systems import Floats, System
from .timing import CHECKED_ROWS, seconds_each


class Peer:
    def __init__(self, system: System, folder: Path) -> None:
        self.program, self.rules = folder / "fuzzylite", folder / "fuzzylite.fll"
        self.rules.write_text(system.to_fll())
        if not self.program.exists():
            source = Path(__file__).with_name("fuzzylite.cpp")
            subprocess.run(["g++", "-O2", source, "-lfuzzylite", "-o", self.program], check=True)
        self.name = f"fuzzylite {self.run(np.zeros((0, 2)))[0]}"

    def run(self, rows: Floats) -> list[str]:
        """Its version, the seconds that it took, and its answers."""
        text = "".join(f"{x} {y}\n" for x, y in rows)
        return subprocess.check_output([self.program, self.rules], input=text, text=True).split()

    def answer(self, rows: Floats) -> Floats:
        return np.array(self.run(rows[:CHECKED_ROWS])[2:], dtype=np.float64)

    def seconds_each(self, rows: Floats) -> float:
        return seconds_each(lambda some: float(self.run(some)[1]), rows)
