"""Keyword arguments, as the words of a command. Rust gives them their defaults and checks."""

import difflib
import functools
import keyword
import numbers
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _native
from ._rules import Rules

# The keywords that may have a `Rules` where the command has a file.
_RULES = ("rules", "compare")


@dataclass(frozen=True)
class Request:
    """A command, and what it is lent."""

    command: tuple[str, ...]
    arguments: tuple[str, ...]
    rules: dict[str, Rules]
    """By label. An argument names one as `<LABEL>`."""
    planners: tuple[str, ...]
    """Their labels."""
    keeps_page: bool

    def respelled(self, message: str) -> str:
        """`message`, with the command's flags written as keywords."""
        known = {name: key for key, (name, _) in _flags(self.command).items()}

        def spell(found: re.Match[str]) -> str:
            name = found["name"] or found["quoted"]
            return f"`{known[name]}`" if name in known else found[0]

        # A flag's name may also begin a user's value, which is in quotes or goes on as a path.
        quoted = r"(?<!value )'--(?P<quoted>[\w-]+)(?: <[^']*)?'"
        plain = r"(?<!\S)--(?P<name>[\w-]+)(?: <\S+>| [A-Z]{3,}\b)?(?![\w/:=-]|\.\w)"
        return re.sub(f"{quoted}|{plain}", spell, message)


def request(
    function: str,
    command: tuple[str, ...],
    keywords: Mapping[str, Any],
    *,
    planners: Iterable[str] = (),
    positional: Sequence[str] = (),
) -> Request:
    """What `function` asks of `command`. A keyword that is None is left to its default."""
    flags, words, keeps_page = _flags(command), list(command), False
    lent: dict[str, Rules] = {}
    for key, value in sorted(keywords.items()):
        if key not in flags:
            near = difflib.get_close_matches(key, [*flags, *_own_keywords(function)], 1)
            hint = f". Did you mean {near[0]!r}?" if near and near != [key] else ""
            raise TypeError(f"{function}() got an unexpected keyword argument {key!r}{hint}")
        name, is_switch = flags[key]
        is_bool = isinstance(value, bool | np.bool_)
        if key == "report":
            keeps_page = bool(value)
        if value is None or key == "report" and is_bool:
            continue
        if is_switch and not is_bool:
            raise TypeError(f"`{key}` is True or False, not {value!r}")
        if is_switch:
            words += [f"--{name}"] if value else []
        else:
            value = _lend(key, value, lent) if key in _RULES else value
            # After `=`, a value that begins with `-` cannot pass for a flag.
            words += [f"--{name}={text}" for text in _texts(key, value)]
    words += ["--", *positional] if positional else []
    return Request(command, tuple(words), lent, tuple(planners), keeps_page)


def spelled(name: str) -> str:
    """The keyword of a flag, such as `trace_dir` or `from_`."""
    return name.replace("-", "_") + "_" * keyword.iskeyword(name)


@functools.cache
def _flags(command: tuple[str, ...]) -> dict[str, tuple[str, bool]]:
    return {spelled(name): (name, is_switch) for name, is_switch in _native.flags(command)}


def _own_keywords(function: str) -> list[str]:
    """The keywords that are no flags."""
    planner = ["planner", "make_planner"]
    own = {"drive": planner, "tune": ["progress"], "replay": [], "DriveEnv": ["guard"]}
    own["DriveVectorEnv"] = ["guard", "device", "num_envs"]
    return own.get(function, [*planner, "progress"])


def _lend(key: str, value: Any, lent: dict[str, Rules]) -> Any:
    """`value`, with each `Rules` moved to `lent`, and its name in its place."""
    if isinstance(value, Rules):
        lent[key] = value
        return f"<{key}>"
    if isinstance(value, Mapping):
        for label, rules in value.items():
            if not isinstance(label, str) or not isinstance(rules, Rules):
                raise TypeError(f"`{key}` maps labels to Rules, not {label!r} to {rules!r}")
        return [_lend(label, rules, lent) for label, rules in value.items()]
    if isinstance(value, list | tuple):
        return [_lend(f"{key}-{number}", it, lent) for number, it in enumerate(value, 1)]
    return value


def _texts(key: str, value: Any) -> list[str]:
    """A text for each time that the flag is given. A sequence of numbers is one, such as `3,0`."""
    items = _items(value)
    if items is None:
        return [_text(key, value)]
    if not items:
        raise ValueError(f"`{key}` is empty")
    if all(isinstance(it, numbers.Real) for it in items):
        items = [items]
    return [",".join(_text(key, part) for part in _items(it) or [it]) for it in items]


def _items(value: Any) -> list[Any] | None:
    if isinstance(value, str | bytes | Mapping | set) or getattr(value, "shape", None) == ():
        return None
    return list(value) if isinstance(value, Iterable) else None


def _text(key: str, value: Any) -> str:
    if isinstance(value, str | os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        # A count may come as a float, as from a table.
        is_whole = isinstance(value, numbers.Integral) or float(value).is_integer()
        return str(int(value)) if is_whole else repr(float(value))  # type: ignore[call-overload]
    raise TypeError(f"`{key}` takes text, a path or numbers, not {value!r}")
