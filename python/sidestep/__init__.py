"""Type-1 and interval type-2 fuzzy inference on SIMD and CUDA, and Sidestep's robots."""

from ._commands import bench_nav, bench_shard, drive, merge_shards, replay, tune
from ._native import Client, __version__, set_threads
from ._picture import Page, Picture
from ._planner import Observation, Planner, Robot
from ._results import Benchmark, Drive, Replay, Shard, Tuning
from ._rules import Rules, build, load, loads

__all__ = [
    "Benchmark",
    "Client",
    "Drive",
    "Observation",
    "Page",
    "Picture",
    "Planner",
    "Replay",
    "Robot",
    "Rules",
    "Shard",
    "Tuning",
    "__version__",
    "bench_nav",
    "bench_shard",
    "build",
    "drive",
    "load",
    "loads",
    "merge_shards",
    "replay",
    "set_threads",
    "tune",
]
