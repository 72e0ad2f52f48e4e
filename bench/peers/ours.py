"""Sidestep, through its command line."""

import json
import subprocess
from pathlib import Path
from typing import Any

import numpy as np

from .systems import Floats, System


class Sidestep:
    def __init__(self, binary: Path, system: System, folder: Path) -> None:
        self.binary, self.inputs = binary, folder / "inputs.csv"
        self.rules = folder / ("rules.fll" if system.is_type_1 else "rules.toml")
        self.rules.write_text(system.to_fll() if system.is_type_1 else system.to_toml())

    def run(self, rows: Floats, *arguments: str | Path, threads: int = 1) -> Any:
        np.savetxt(self.inputs, rows, "%.6f", ",")
        command = [self.binary, *arguments, "--json", "--threads", str(threads)]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)

    def reference(self, rows: Floats) -> Floats:
        """The crisp answers of the `f64` back end."""
        result = self.run(rows, "eval", self.rules, self.inputs, "--backend", "reference")
        return np.array([row[0] for row in result["rows"]])

    def seconds_each(self, rows: Floats, backend: str, threads: int = 1) -> tuple[float, str]:
        """In the median batch, whose answers it checks itself; and the device."""
        flags: list[str | Path] = ["--rules", self.rules, "--inputs", self.inputs]
        result = self.run(rows, "bench", "fuzzy", *flags, "--backend", backend, threads=threads)
        return 1 / result["evals_per_s"], result["device"]
