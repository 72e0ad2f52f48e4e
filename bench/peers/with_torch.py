"""A batch in PyTorch, through torch.compile, with the data resident on the GPU.

It folds rules that share a consequent, and finds the exact interval by prefix sums, not by iterating.
"""

from pathlib import Path

import numpy as np
import torch

from .systems import LOWER, Floats, System
from .timing import CHECKED_ROWS, seconds_each, seconds_of

# Samples in a batch: one whose arrays fit the cache, and one that makes launches cheap. The quicker counts.
BATCH_SAMPLES = (1 << 22, 1 << 25)


class Peer:
    name = f"torch.compile {torch.__version__}"

    def __init__(self, system: System, _: Path) -> None:
        self.samples, self.is_shared = system.samples, not system.all_fire
        self.places = torch.linspace(0, 1, system.samples, device="cuda")
        self.terms = [
            torch.tensor([(term.peak, term.reach) for term in terms], device="cuda").T
            for terms in system.terms()
        ]
        self.table = torch.tensor(system.table(), device="cuda").T
        self.concludes = torch.nn.functional.one_hot(self.table[2]).T.float()
        self.consequents = [self.grades(2, self.places, s).T.contiguous() for s in (1, LOWER)]
        self.compiled = torch.compile(self.evaluate, dynamic=False)

    def grades(self, variable: int, values: torch.Tensor, share: float) -> torch.Tensor:
        peaks, reaches = self.terms[variable]
        return share * (1 - (values[:, None] - peaks).abs() / (share * reaches)).clamp(min=0)

    def bound(self, rows: torch.Tensor, share: float, consequents: torch.Tensor) -> torch.Tensor:
        first, second = (self.grades(at, rows[:, at], share)[:, self.table[at]] for at in (0, 1))
        levels = torch.minimum(first, second)
        if self.is_shared:
            levels = (levels[:, None, :] * self.concludes).amax(2)
        return torch.minimum(levels[:, :, None], consequents).amax(1)

    def evaluate(self, rows: torch.Tensor) -> torch.Tensor:
        upper = self.bound(rows, 1, self.consequents[0])
        lower = self.bound(rows, LOWER, self.consequents[1])
        masses, moments = (upper - lower).cumsum(1), ((upper - lower) * self.places).cumsum(1)
        mass, moment = lower.sum(1, keepdim=True), (lower * self.places).sum(1, keepdim=True)
        left = ((moment + moments) / (mass + masses)).amin(1)
        right = ((moment + moments[:, -1:] - moments) / (mass + masses[:, -1:] - masses)).amax(1)
        return (left + right) / 2

    def batches(self, rows: Floats) -> list[torch.Tensor]:
        shapes = [(samples // self.samples, 2) for samples in BATCH_SAMPLES]
        return [torch.tensor(np.resize(rows, shape)).float().cuda() for shape in shapes]

    def answer(self, rows: Floats) -> Floats:
        """Those of each size of batch."""
        return np.array(
            [self.compiled(batch)[:CHECKED_ROWS].tolist() for batch in self.batches(rows)]
        )

    def seconds_each(self, rows: Floats) -> float:
        def each(batch: torch.Tensor) -> float:
            def repeat(times: int) -> None:
                for _ in range(times):
                    self.compiled(batch)
                torch.cuda.synchronize()

            # Here a "row" that is timed stands for a whole batch.
            return seconds_each(lambda some: seconds_of(lambda: repeat(len(some))), rows) / len(
                batch
            )

        return min(map(each, self.batches(rows)))
