"""What drives, benchmarks, tuning and replays give. Each pickles, and shows in a notebook."""

import html
import shlex
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._picture import Page, Picture
from ._request import Request, spelled
from ._rules import Rules

Table: TypeAlias = dict[str, NDArray[Any]]
"""An array for each column, as `pandas.DataFrame` takes them. A missing number is NaN."""


@dataclass(frozen=True, eq=False, repr=False)
class _Result:
    summary: dict[str, Any]
    """What the command prints with `--json`."""
    text: str
    """What it prints without."""

    def __str__(self) -> str:
        return self.text.rstrip()

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.text.splitlines()[0]}>"

    def _repr_html_(self) -> str:
        parts = (
            it._embedded() if isinstance(it, Picture) else it._repr_html_()
            for it in self._shown()
            if it is not None
        )
        return f"<pre>{html.escape(str(self))}</pre>{''.join(parts)}"

    def _shown(self) -> list[Picture | Page | None]:
        return []


@dataclass(frozen=True, eq=False, repr=False)
class Drive(_Result):
    """One simulated drive."""

    trace: Table
    """A row for each tick, with the columns of `--trace`."""
    picture: Picture
    report: Page | None
    """The page that plays it, if `report` asked for one."""

    @property
    def outcome(self) -> str:
        """How it ended, such as `reached` or `collided`."""
        return str(self.summary["outcome"])

    @property
    def path(self) -> NDArray[np.float64]:
        """(ticks, 3): the true x, y and yaw."""
        return np.column_stack([self.trace[name] for name in ("x", "y", "yaw")])

    def _shown(self) -> list[Picture | Page | None]:
        return [self.report or self.picture]


@dataclass(frozen=True, eq=False, repr=False)
class Benchmark(_Result):
    """Drives in many worlds."""

    runs: Table
    """A row for each drive, as in `runs.csv`."""
    means: Table
    """Each measure's mean and 95% interval, as in `summary.csv`."""
    differences: Table
    """The paired differences, as in `differences.csv`."""
    plots: dict[str, Picture]
    """By name, such as `success` or `time_s-difference`."""
    _rules: dict[str, Rules]

    def drive_options(self, run: str | int) -> dict[str, Any]:
        """The keywords with which `drive` repeats the run of this name or row, but for a planner."""
        names = list(self.runs["run"])
        if isinstance(run, str) and run not in names:
            raise KeyError(f"there is no run {run!r}; the first is {names[0]!r}")
        command = self.runs["command"][names.index(run) if isinstance(run, str) else run]
        lent = {f"--rules=<{label}>": rules for label, rules in self._rules.items()}
        options: dict[str, Any] = {}
        for word in shlex.split(command)[2:]:
            name, has_value, value = word.removeprefix("--").partition("=")
            if not word.startswith("--pilot=<"):
                options[spelled(name)] = lent.get(word, value) if has_value else True
        return options

    def _shown(self) -> list[Picture | Page | None]:
        return [self.plots.get("success"), self.plots.get("time_s")]


@dataclass(frozen=True, repr=False)
class Shard:
    """Some runs of a benchmark, for `merge_shards`."""

    index: int
    count: int
    _version: str
    _request: Request
    _runs: bytes

    def __repr__(self) -> str:
        return f"<Shard {self.index} of {self.count}>"


@dataclass(frozen=True, eq=False, repr=False)
class Tuning(_Result):
    """A search for better rules."""

    rules: Rules
    """The tuned rules, or those that it began with if it found none better."""
    progress: Table
    """The `seconds` so far, the best rules' `cost` in training, and a `note`, as it went."""

    @property
    def improved(self) -> bool:
        """Whether the tuned rules did better in the worlds that were held out."""
        return bool(self.summary["improved"])


@dataclass(frozen=True, eq=False, repr=False)
class Replay(_Result):
    """A log, played through the controller and the rules."""

    columns: Table
    """A row for each scan, with the columns of `--out`."""
    report: Page | None
    """The page that plays it, if `report` asked for one."""

    def _shown(self) -> list[Picture | Page | None]:
        return [self.report]
