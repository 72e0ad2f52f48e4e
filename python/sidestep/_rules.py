"""Rule bases: loading, building and editing. Their checks and their answers are Rust's."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from typing import Any

from . import _native
from ._picture import Picture


class Rules(_native.Rules):
    """A fuzzy system. It never changes: each edit gives a new one."""

    __slots__ = ()

    def __repr__(self) -> str:
        kind = "type-1" if self.is_type_1 else "interval type-2"
        return f"<{len(self)} {kind} rules, from {list(self.inputs)} to {list(self.outputs)}>"

    def __reduce__(self) -> tuple[Callable[[str, str], "Rules"], tuple[str, str]]:
        return loads, (self.dumps(), "toml")

    def with_term(self, variable: str, name: str, **term: Any) -> "Rules":
        """Adds or replaces a term, as in `with_term("range", "near", triangle=[0, 0, 1])`."""
        table = self.to_dict()
        variables = table["inputs"] | table["outputs"]
        terms = variables[_key(variables, variable)]["terms"]
        terms[next((it for it in terms if it.lower() == name.lower()), name)] = term
        return build(**table)

    def with_rules(self, rules: Iterable[str] | str) -> "Rules":
        """Replaces all of its rules by these, in words. `and` and `or` keep their meanings."""
        table = self.to_dict()
        table["rules"].pop("table", None)
        table["rules"]["words"] = _lines(rules)
        return build(**table)

    def with_settings(self, output: str | None = None, **settings: Any) -> "Rules":
        """Changes settings of one output or of all, as in `with_settings(reducer="nie-tan")`."""
        table = self.to_dict()
        outputs = table["outputs"]
        for name in outputs if output is None else [_key(outputs, output)]:
            outputs[name] |= settings
        return build(**table)

    def plot(
        self, over: Sequence[str] | str = (), at: Mapping[str, float] | None = None
    ) -> Picture:
        """Draws its terms, and each output `over` one or two inputs with others held `at` values."""
        over = [over] if isinstance(over, str) else list(over)
        return Picture(self._plot(over, list((at or {}).items())))


def load(name_or_path: str | PathLike[str]) -> Rules:
    """Reads a .toml, .fis, .t2fis, .fll or .fcl file, `untuned`, or a preset robot's rules."""
    return Rules(_native.Source.file(name_or_path))


def loads(text: str, format: str | None = None) -> Rules:
    """Reads the text of such a file. With no `format`, the text shows which it has."""
    return Rules(_native.Source.text(text, format))


def build(
    inputs: Mapping[str, Any],
    outputs: Mapping[str, Any],
    rules: Iterable[str] | str | Mapping[str, Any],
    **settings: Any,
) -> Rules:
    """Makes a rule base from the keys of Sidestep's own file. `rules` may be just their words."""
    if not isinstance(rules, Mapping):
        rules = {"words": _lines(rules)}
    table = settings | {"inputs": inputs, "outputs": outputs, "rules": rules}
    return Rules(_native.Source.table(_plain(table)))


def _lines(rules: Iterable[str] | str) -> str:
    return rules if isinstance(rules, str) else "\n".join(rules)


def _key(variables: Mapping[str, Any], name: str) -> str:
    for key in variables:
        if key.lower() == name.lower():
            return key
    raise KeyError(f"there is no {name!r} among {list(variables)}")


def _plain(value: Any) -> Any:
    """`value`, with lists and numbers in place of NumPy's."""
    if isinstance(value, Mapping):
        return {key: _plain(it) for key, it in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(it) for it in value]
    return value.tolist() if hasattr(value, "tolist") else value
