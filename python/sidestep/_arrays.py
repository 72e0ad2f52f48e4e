"""Gives the native code each kind of input, and answers in the same kind.

No framework is imported here unless the input is its own.
"""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native, _tensors


def answer(rules: _native.Rules, method: str, x: Any, backend: str) -> Any:
    """What `method` of `rules` gives for `x`."""

    def on_host(rows: Any) -> Any:
        options = {} if method == "strengths" else {"backend": backend}
        return getattr(rules, method)(floats(rows), **options)

    if isinstance(x, list | tuple | int | float):
        return on_host(x)
    if framework := _tensors.framework_of(x):
        if not framework.is_on_gpu(x) or backend not in ("auto", "cuda"):
            return framework.from_host(on_host(framework.to_host(x)), x)
        return _tensors.answer(framework, rules, x, method == "intervals")
    pandas = sys.modules.get("pandas")
    is_frame = pandas is not None and isinstance(x, pandas.DataFrame)
    if is_frame or isinstance(x, Mapping):
        names = list(x.keys())
    elif not (names := list(getattr(getattr(x, "dtype", None), "names", None) or ())):
        return on_host(x)
    columns = np.broadcast_arrays(*(floats(x[column(names, it)]) for it in rules.inputs))
    answers = on_host(np.stack(columns, axis=-1)[None])[0]
    if method != "evaluate":
        return answers
    if pandas and is_frame:
        return pandas.DataFrame(answers, index=x.index, columns=list(rules.outputs), copy=False)
    return {name: answers[..., at] for at, name in enumerate(rules.outputs)}


def column(names: list[Any], wanted: str) -> Any:
    """The one of a table's `names` that is an input's, in any letter case."""
    found = [it for it in names if it == wanted]
    found = found or [it for it in names if str(it).strip().lower() == wanted.lower()]
    if len(found) != 1:
        raise KeyError(f"the table needs one column named {wanted!r}, but has {names}")
    return found[0]


def floats(x: Any) -> NDArray[Any]:
    """`x` as a contiguous array of floats, with NaN for what is missing."""
    if hasattr(x, "isna"):
        x = x.to_numpy(np.float64, na_value=np.nan)
    elif isinstance(x, np.ma.MaskedArray):
        x = np.ma.filled(x.astype(np.float64), np.nan)
    array = np.asarray(x)
    if array.dtype.kind not in "biufO":
        raise TypeError(f"inputs must be real numbers, not {array.dtype}")
    return np.require(
        array, np.float32 if array.dtype == np.float32 else np.float64, ["C", "A", "E"]
    )
