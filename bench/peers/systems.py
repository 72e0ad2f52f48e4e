"""The rule bases of `sidestep bench fuzzy --paper`, as numbers and as files."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Corners = tuple[float, float, float]

VARIABLES = ("direction", "distance", "deviation")
SHARED_TERMS = 6
# A lower bound has this share of its upper bound's width and height.
LOWER = 0.8
GOLDEN = (1 + 5**0.5) / 2


@dataclass(frozen=True)
class Term:
    """An even triangle."""

    peak: float
    reach: float

    def corners(self, share: float = 1.0) -> Corners:
        return self.peak - share * self.reach, self.peak, self.peak + share * self.reach


@dataclass(frozen=True)
class System:
    """A full table of rules over two inputs. Every variable is in [0, 1]."""

    rules: int
    samples: int
    all_fire: bool = False
    is_type_1: bool = False

    def __str__(self) -> str:
        notes = [", all firing"] * self.all_fire + [", type-1"] * self.is_type_1
        return f"{self.rules} × {self.samples:,}{''.join(notes)}"

    @property
    def columns(self) -> int:
        return 1 << (self.rules.bit_length() - 1) // 2

    def terms(self) -> list[list[Term]]:
        """Those of each of VARIABLES."""
        inputs = [
            [Term(i / (count - 1), 1.5 if self.all_fire else 1 / (count - 1)) for i in range(count)]
            for count in (self.rules // self.columns, self.columns)
        ]
        if self.all_fire:
            reaches = [0.1 + 0.4 * (rule * GOLDEN % 1) for rule in range(self.rules)]
            return [*inputs, [Term(i / (self.rules - 1), r) for i, r in enumerate(reaches)]]
        step = 1 / (SHARED_TERMS + 1)
        return [*inputs, [Term((i + 1) * step, step) for i in range(SHARED_TERMS)]]

    def table(self) -> list[tuple[int, int, int]]:
        """Each rule's term of each variable."""
        places = enumerate(divmod(rule, self.columns) for rule in range(self.rules))
        return [(a, b, i if self.all_fire else (a + 2 * b) % SHARED_TERMS) for i, (a, b) in places]

    def sentences(self) -> list[str]:
        first, second, output = VARIABLES
        return [
            f"if {first} is t{a} and {second} is t{b} then {output} is t{c}"
            for a, b, c in self.table()
        ]

    def to_toml(self) -> str:
        lines = ["version = 1", f"samples = {self.samples}"]
        sections = ("inputs", "inputs", "outputs")
        for section, name, terms in zip(sections, VARIABLES, self.terms(), strict=True):
            lines += [f"[{section}.{name}]", "range = [0, 1]"]
            for i, term in enumerate(terms):
                lower = f"{{ triangle = {list(term.corners(LOWER))}, height = {LOWER} }}"
                lines += [f"terms.t{i} = {{ triangle = {list(term.corners())}, lower = {lower} }}"]
        return "\n".join([*lines, "[rules]", 'words = """', *self.sentences(), '"""'])

    def to_fll(self) -> str:
        """The upper bounds alone, for fuzzylite."""
        lines = ["Engine: peers"]
        for kind, name, terms in zip(("In", "In", "Out"), VARIABLES, self.terms(), strict=True):
            lines += [f"{kind}putVariable: {name}", "range: 0 1"]
            for i, term in enumerate(terms):
                lines += [f"term: t{i} Triangle {' '.join(map(repr, term.corners()))}"]
        lines += ["aggregation: Maximum", f"defuzzifier: Centroid {self.samples}", "RuleBlock:"]
        lines += ["conjunction: Minimum", "implication: Minimum", "activation: General"]
        return "\n".join(lines + [f"rule: {sentence}" for sentence in self.sentences()])
