"""ferrifuzz's batch call, and its call for one row."""

from importlib.metadata import version
from pathlib import Path

import ferrifuzz
import numpy as np

from .systems import LOWER, VARIABLES, Floats, System
from .timing import CHECKED_ROWS, seconds_each, seconds_of


class Peer:
    name = f"ferrifuzz {version('ferrifuzz')}"

    def __init__(self, system: System, _: Path) -> None:
        # Its resolution counts the gaps between samples.
        self.engine = engine = ferrifuzz.FuzzySystem(resolution=system.samples - 1)
        adds = (engine.add_input, engine.add_input, engine.add_output)
        for add, name, terms in zip(adds, VARIABLES, system.terms(), strict=True):
            variable = ferrifuzz.Variable(name, 0, 1)
            for i, term in enumerate(terms):
                upper, lower = (ferrifuzz.mf.triangle(*term.corners(s)) for s in (1, LOWER))
                variable[f"t{i}"] = ferrifuzz.mf.it2(upper, lower, LOWER)
            add(variable)
        engine.add_rules(system.sentences())

    def batch(self, rows: Floats) -> Floats:
        columns = dict(zip(VARIABLES, rows.T, strict=False))
        return np.asarray(self.engine.compute_batch(columns)[VARIABLES[2]])

    def calls(self, rows: list[list[float]]) -> list[float]:
        compute, output = self.engine.compute, VARIABLES[2]
        return [compute({"direction": a, "distance": b})[output] for a, b in rows]

    def answer(self, rows: Floats) -> Floats:
        return self.batch(rows[:CHECKED_ROWS])

    def seconds_each(self, rows: Floats) -> float:
        return seconds_each(lambda some: seconds_of(lambda: self.batch(some)), rows)
