"""`drive`, `bench nav`, `tune` and `replay`, in this process.

Each keyword is the command's flag, with `_` for `-`, and None leaves it at the command's default.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypeAlias

from numpy.typing import ArrayLike

from . import _native
from ._picture import Page, Picture
from ._planner import MakePlanner, Planner, makers
from ._request import Request, request
from ._results import Benchmark, Drive, Replay, Shard, Tuning
from ._rules import Rules
from ._work import run

_Path: TypeAlias = str | os.PathLike[str]
_Rules: TypeAlias = Rules | _Path
_Backend: TypeAlias = Literal["auto", "cpu", "cuda", "reference"]
_Conditions: TypeAlias = Literal["clean", "rough", "real"]
_Pilot: TypeAlias = Literal[
    "host", "onboard", "lookahead", "nearest", "dynamic-window", "lookahead-no-rules", "calibration"
]

_BENCH = ("bench", "nav")


def drive(
    *,
    world: _Path | None = None,
    id: str | int | None = None,
    generate: bool = False,
    start: ArrayLike | None = None,
    goal: ArrayLike | Sequence[Sequence[float]] | None = None,
    movers: int | None = None,
    people: int | None = None,
    timeout: float | None = None,
    robot: _Path | None = None,
    conditions: _Conditions | None = None,
    rules: _Rules | None = None,
    pilot: _Pilot | None = None,
    planner: Planner | type[Planner] | None = None,
    make_planner: MakePlanner | None = None,
    seed: int | None = None,
    report: bool | _Path = False,
    **options: Any,
) -> Drive:
    """Drives a simulated robot, as `sidestep drive` does, and takes its other flags as `options`.

    `start` is (x, y, yaw), and `goal` is (x, y), (x, y, yaw) or a list of those. `planner` steers
    in place of the rules: a function of an `Observation` that gives (v, w). If it is an object,
    the drive has a copy, and if it is a class, an instance. `make_planner` makes one instead.
    `report=True` also gives the page that plays the drive.
    """
    keywords, make = _keywords(locals()), makers(planner, make_planner, may_be_several=False)
    asked = request("drive", ("drive",), keywords, planners=make)
    summary, text, tables, documents, _ = run(asked, make)
    return Drive(summary, text, tables["trace"], Picture(documents["picture"]), _page(documents))


def bench_nav(
    *,
    worlds: _Path | None = None,
    count: int | None = None,
    pairs: int | None = None,
    repeats: int | None = None,
    movers: int | None = None,
    people: int | None = None,
    timeout: float | None = None,
    robot: _Path | None = None,
    conditions: _Conditions | None = None,
    noise: ArrayLike | None = None,
    rules: _Rules | Sequence[_Rules] | Mapping[str, Rules] | None = None,
    pilot: str | Sequence[str] | None = None,
    planner: Planner | type[Planner] | Mapping[str, Planner | type[Planner]] | None = None,
    make_planner: MakePlanner | Mapping[str, MakePlanner] | None = None,
    seed: int | None = None,
    out: _Path | None = None,
    progress: bool = False,
    **options: Any,
) -> Benchmark:
    """Drives many worlds, as `sidestep bench nav` does, and takes its other flags as `options`.

    Several `rules` are each compared with the first, and a dictionary labels them. `planner` and
    `make_planner` are as for `drive`, and each drive has its own. A dictionary labels several.
    They come after any of `pilot`, and each is compared with the first of all those.
    """
    keywords, make = _keywords(locals()), makers(planner, make_planner)
    asked = request("bench_nav", _BENCH, keywords, planners=make)
    return _benchmark(asked, run(asked, make, progress=progress))


def bench_shard(index: int, count: int, /, **options: Any) -> Shard:
    """Makes every `count`th run of `bench_nav(**options)`, from the one with this `index`."""
    if index < 0 or count < 0:
        raise ValueError(f"there is no shard {index} of {count}: they count from 0")
    make = makers(options.pop("planner", None), options.pop("make_planner", None))
    progress = options.pop("progress", False)
    asked = request("bench_shard", _BENCH, options, planners=make)
    runs = run(asked, make, progress=progress, shard=(index, count))
    return Shard(index, count, _native.__version__, asked, runs)


def merge_shards(shards: Iterable[Shard]) -> Benchmark:
    """What `bench_nav` would give, from all of its shards in any order. It reads the worlds again."""
    shards = list(shards)
    if not all(isinstance(it, Shard) for it in shards):
        raise TypeError("merge_shards() takes what bench_shard() returns")
    if not shards:
        raise ValueError("there are no shards")
    shards.sort(key=lambda it: it.index)
    count, asked, indices = shards[0].count, shards[0]._request, [it.index for it in shards]
    if any(it._version != _native.__version__ for it in shards):
        raise ValueError("a shard was made by another version of Sidestep")
    if any((it.count, it._request) != (count, asked) for it in shards):
        raise ValueError("the shards were made with different options")
    if indices != list(range(count)):
        raise ValueError(f"it needs each of the {count} shards once, but has {indices}")
    return _benchmark(asked, run(asked, shards=[it._runs for it in shards]))


def tune(
    rules: _Rules | None = None,
    *,
    robot: _Path | None = None,
    worlds: _Path | None = None,
    count: int | None = None,
    conditions: _Conditions | Literal["both", "all"] | None = None,
    tasks: Literal["goals", "wander", "both"] | None = None,
    type_1: bool = False,
    seconds: float | None = None,
    generations: int | None = None,
    population: int | None = None,
    drives: int | None = None,
    seed: int | None = None,
    backend: _Backend | None = None,
    out: _Path | None = None,
    progress: bool = False,
    **options: Any,
) -> Tuning:
    """Fits `rules` to a robot, as `sidestep tune` does, and takes its other flags as `options`."""
    asked = request("tune", ("tune",), _keywords(locals()))
    summary, text, tables, _, tuned = run(asked, progress=progress)
    return Tuning(summary, text, Rules(tuned), tables["progress"])


def replay(
    log: _Path,
    *,
    robot: _Path | None = None,
    rules: _Rules | None = None,
    compare: _Rules | None = None,
    topic: str | Sequence[str] | None = None,
    goal: ArrayLike | None = None,
    from_: float | None = None,
    to: float | None = None,
    map: _Path | None = None,
    report: bool | _Path = False,
    **options: Any,
) -> Replay:
    """Plays a log, as `sidestep replay` does, and takes its other flags as `options`.

    `report=True` also gives the page that plays it.
    """
    keywords = _keywords(locals())
    path = os.fsdecode(keywords.pop("log"))
    asked = request("replay", ("replay",), keywords, positional=[path])
    summary, text, tables, documents, _ = run(asked)
    return Replay(summary, text, tables["columns"], _page(documents))


def _keywords(arguments: dict[str, Any]) -> dict[str, Any]:
    """Those of a function's `arguments` that are for the command."""
    own = ("options", "planner", "make_planner", "progress")
    return {key: it for key, it in arguments.items() if key not in own} | dict(arguments["options"])


def _page(documents: Mapping[str, str]) -> Page | None:
    return Page(documents["report"]) if "report" in documents else None


def _benchmark(asked: Request, returned: Any) -> Benchmark:
    summary, text, tables, documents, _ = returned
    plots = {name: Picture(svg) for name, svg in documents.items()}
    runs, means, differences = tables["runs"], tables["summary"], tables["differences"]
    return Benchmark(summary, text, runs, means, differences, plots, asked.rules)
