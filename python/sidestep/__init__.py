"""Type-1 and interval type-2 fuzzy inference on SIMD and CUDA, and Sidestep's robots."""

from ._native import Client, __version__, set_threads
from ._picture import Picture
from ._rules import Rules, build, load, loads

__all__ = ["Client", "Picture", "Rules", "__version__", "build", "load", "loads", "set_threads"]
