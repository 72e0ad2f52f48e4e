"""pyit2fls with EIASC, a row at a time: it has no batch call."""

from importlib.metadata import version
from pathlib import Path

import numpy as np
import pyit2fls

from .systems import LOWER, VARIABLES, Floats, System
from .timing import CHECKED_ROWS, seconds_each, seconds_of


class Peer:
    name = f"pyit2fls {version('pyit2fls')}"

    def __init__(self, system: System, _: Path) -> None:
        domain, shape = np.linspace(0, 1, system.samples), pyit2fls.tri_mf
        sets = [
            [
                pyit2fls.IT2FS(domain, shape, [*t.corners(), 1], shape, [*t.corners(LOWER), LOWER])
                for t in terms
            ]
            for terms in system.terms()
        ]
        self.engine = pyit2fls.IT2Mamdani(pyit2fls.min_t_norm, pyit2fls.max_s_norm)
        self.engine.add_input_variable(VARIABLES[0])
        self.engine.add_input_variable(VARIABLES[1])
        self.engine.add_output_variable(VARIABLES[2])
        for rule in system.table():
            parts = [(VARIABLES[at], sets[at][term]) for at, term in enumerate(rule)]
            self.engine.add_rule(parts[:2], parts[2:])

    def batch(self, rows: Floats) -> Floats:
        results = (self.engine.evaluate(dict(zip(VARIABLES, row, strict=False))) for row in rows)
        return np.array([pyit2fls.crisp(intervals[VARIABLES[2]]) for _, intervals in results])

    def answer(self, rows: Floats) -> Floats:
        return self.batch(rows[:CHECKED_ROWS])

    def seconds_each(self, rows: Floats) -> float:
        return seconds_each(lambda some: seconds_of(lambda: self.batch(some)), rows)
