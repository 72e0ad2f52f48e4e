"""Tensors of PyTorch, CuPy and JAX. On a GPU they stay there, and go to the kernel by DLPack.

Each framework allocates the answers itself, so its own rules for streams and lifetimes hold.
"""

import sys
from typing import Any

import numpy as np

from . import _native

# DLPack's stream for a consumer that sees to the order of the work itself.
UNORDERED = -1


class Torch:
    def __init__(self) -> None:
        self.torch = sys.modules["torch"]

    def is_on_gpu(self, x: Any) -> bool:
        return bool(x.is_cuda)

    def to_host(self, x: Any) -> Any:
        return x.detach().cpu().to(self.torch.promote_types(x.dtype, self.torch.float32)).numpy()

    def from_host(self, answers: Any, like: Any) -> Any:
        return self.torch.from_numpy(answers).to(like.device)

    def run(self, rules: _native.Rules, x: Any, shape: list[int], has_intervals: bool) -> Any:
        torch = self.torch
        with torch.cuda.device(x.device):
            x = x.detach().float().contiguous()
            out, export = x.new_empty(shape), torch.utils.dlpack.to_dlpack
            stream = torch.cuda.current_stream().cuda_stream
            rules._evaluate_resident(export(x), export(out), has_intervals, stream)
        return out


class Cupy:
    def __init__(self) -> None:
        self.cupy = sys.modules["cupy"]

    def is_on_gpu(self, x: Any) -> bool:
        return True

    def to_host(self, x: Any) -> Any:
        return x.get()

    def from_host(self, answers: Any, like: Any) -> Any:
        with like.device:
            return self.cupy.asarray(answers)

    def run(self, rules: _native.Rules, x: Any, shape: list[int], has_intervals: bool) -> Any:
        with x.device:
            x = self.cupy.ascontiguousarray(x, np.float32)
            out = self.cupy.empty(shape, np.float32)
            rows, room = (it.__dlpack__(stream=UNORDERED) for it in (x, out))
            stream = self.cupy.cuda.get_current_stream().ptr
            rules._evaluate_resident(rows, room, has_intervals, stream)
        return out


class Jax:
    """JAX does not show its stream, so the call waits for its input and for its answers."""

    def __init__(self) -> None:
        self.jax = sys.modules["jax"]

    def is_on_gpu(self, x: Any) -> bool:
        return all(device.platform == "gpu" for device in x.devices())

    def to_host(self, x: Any) -> Any:
        return np.asarray(x if x.dtype == np.float64 else x.astype(np.float32))

    def from_host(self, answers: Any, like: Any) -> Any:
        return self.jax.device_put(answers, next(iter(like.devices())))

    def run(self, rules: _native.Rules, x: Any, shape: list[int], has_intervals: bool) -> Any:
        x, out = x.astype(np.float32), self.jax.numpy.zeros(shape, np.float32, device=x.device)
        rows, room = (it.block_until_ready().__dlpack__() for it in (x, out))
        rules._evaluate_resident(rows, room, has_intervals, None)
        return out


Framework = Torch | Cupy | Jax
KINDS: list[tuple[str, str, type[Framework]]] = [
    ("torch", "Tensor", Torch),
    ("cupy", "ndarray", Cupy),
    ("jax", "Array", Jax),
]


def framework_of(x: Any) -> Framework | None:
    for module, name, framework in KINDS:
        if isinstance(x, getattr(sys.modules.get(module), name, ())):
            return framework()
    return None


def answer(framework: Framework, rules: _native.Rules, x: Any, has_intervals: bool) -> Any:
    if "complex" in str(x.dtype):
        raise TypeError(f"inputs must be real numbers, not {x.dtype}")
    shape = [*rules._row_axes(list(x.shape)), len(rules.outputs)]
    # The kernel writes each value before the ends of its interval.
    if has_intervals:
        return framework.run(rules, x, [*shape, 3], True)[..., 1:]
    return framework.run(rules, x, shape, False)
