"""Times `sidestep bench rbm` beside its peers: an epoch of CD-1 in plain f32, on rows in memory.

Usage: rbm.py SIDESTEP gpu [NETWORK]...           against PyTorch with CUDA graphs
       rbm.py SIDESTEP cpu THREADS [NETWORK]...   against PyTorch and scikit-learn

Before PyTorch is timed, it is given our random numbers, and has to take the same steps.
"""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch

EPOCH = 60_000
REPEATS = 5
LEARNING, MOMENTUM, DECAY = 0.05, 0.5, 1e-4
LAST = 2**64 - 1

Run = Callable[[], object]


def ours(sidestep: str, *flags: str) -> Any:
    command = [sidestep, "bench", "rbm", "--json", *flags]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)["rows"]


def once_s(run: Run) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def median_s(run: Run) -> float:
    return statistics.median(once_s(run) for _ in range(REPEATS))


def uniform(step: int, draw: int, count: int) -> Any:
    """The numbers of kernels/rbm/src/noise.rs, for a seed of 0."""
    key = 0
    for part in [0, step, draw]:
        key = ((key ^ part) + 0x9E3779B97F4A7C15) & LAST
        key = ((key ^ key >> 30) * 0xBF58476D1CE4E5B9) & LAST
        key = ((key ^ key >> 27) * 0x94D049BB133111EB) & LAST
        key ^= key >> 31

    def scramble(x: Any) -> Any:
        x = (x ^ x >> 16) * 0x7FEB352D
        x = (x ^ x >> 15) * 0x846CA68B
        return x ^ x >> 16

    bits = scramble(scramble(np.arange(count, dtype=np.uint32) ^ key % 2**32) + (key >> 32))
    return torch.from_numpy((bits >> 8).astype(np.float32) / 2**24)


class Machine:
    """An RBM in as few PyTorch kernels as we could find. A dense one has a matrix of weights."""

    def __init__(self, shape: dict[str, int], device: str, layout: Any) -> None:
        self.device, self.layout, self.is_dense = device, layout, shape["height"] == 1
        self.image = [shape[name] for name in ["height", "width", "channels"]]
        sizes = [shape[name] for name in ["filter_height", "filter_width", "channels", "filters"]]
        first, second = uniform(0, LAST, 2 * int(np.prod(sizes))).view(-1, 2).T
        weights = 0.01 * (-2 * (1 - first).log()).sqrt() * (2 * torch.pi * second).cos()
        weights = self.arrange(weights.view(sizes).permute(3, 0, 1, 2))
        self.parameters = [weights, *(torch.zeros(size, device=device) for size in sizes[2:])]
        self.velocities = [torch.zeros_like(part) for part in self.parameters]
        self.ones = torch.ones(EPOCH, device=device)

    def arrange(self, images: Any) -> Any:
        """Images whose channels come last, as this machine wants them."""
        if self.is_dense:
            return images.flatten(1).contiguous().to(self.device)
        return images.to(self.device).permute(0, 3, 1, 2).contiguous(memory_format=self.layout)

    def step(self, data: Any, sample: Callable[[Any], Any]) -> None:
        weights, visible_bias, hidden_bias = self.parameters
        functional, velocity = torch.nn.functional, self.velocities[0]
        up = functional.linear if self.is_dense else functional.conv2d
        positive = up(data, weights, hidden_bias).sigmoid_()
        if self.is_dense:
            fantasy = torch.addmm(visible_bias, sample(positive), weights).sigmoid_()
        else:
            fantasy = functional.conv_transpose2d(
                sample(positive), weights, visible_bias
            ).sigmoid_()
        negative = up(fantasy, weights, hidden_bias).sigmoid_()

        rate = LEARNING * len(hidden_bias) / positive.numel()
        if self.is_dense:
            velocity.addmm_(positive.T, data, beta=MOMENTUM, alpha=rate)
            velocity.addmm_(negative.T, fantasy, alpha=-rate)
        else:
            ascent = torch.nn.grad.conv2d_weight(data, weights.shape, positive)
            ascent -= torch.nn.grad.conv2d_weight(fantasy, weights.shape, negative)
            velocity.mul_(MOMENTUM).add_(ascent, alpha=rate)
        velocity.add_(weights, alpha=-LEARNING * DECAY)
        gaps = [fantasy.sub_(data), negative.sub_(positive)]
        for velocity, gap in zip(self.velocities[1:], gaps, strict=True):
            if self.is_dense and self.device == "cuda":
                velocity.addmv_(gap.T, self.ones[: len(gap)], beta=MOMENTUM, alpha=-rate)
            else:
                velocity.mul_(MOMENTUM).add_(gap.sum([0, *range(2, gap.dim())]), alpha=-rate)
        torch._foreach_add_(self.parameters, self.velocities)

    def check(self, row: Any) -> None:
        """Its second step must be ours, but for a rare sample that rounding turns."""
        rows = (uniform(LAST, 1, 2 * row["batch"] * int(np.prod(self.image))) < 0.25).float()
        for step, data in enumerate(self.arrange(rows.view(-1, *self.image)).chunk(2)):

            def sample(means: Any, step: int = step) -> Any:
                sizes = [len(means), *(means.shape[2:] or [1, 1]), means.shape[1]]
                return (self.arrange(uniform(step, 0, means.numel()).view(sizes)) < means).float()

            self.step(data, sample)
        weights = self.velocities[0].permute(*([1, 0] if self.is_dense else [2, 3, 1, 0]))
        for got, numbers in zip([weights, *self.velocities[1:]], row["second_step"], strict=True):
            spread, expected = got.flatten()[:: got.numel() // 256 | 1], torch.tensor(numbers)
            error = (spread.cpu() - expected).norm() / expected.norm()
            assert error < 1e-2, f"{row['network']} differs by {error}"


def torch_runs(row: Any, device: str, layout: Any) -> list[Run]:
    """On the GPU one graph holds every step, so no batch is copied and the host does nothing."""
    machine = Machine(row["shape"], device, layout)
    machine.check(row)
    rows = (torch.rand(row["rows_timed"], *machine.image, device=device) < 0.25).float()
    batches = machine.arrange(rows).split(row["batch"])

    def train(sample: Callable[[Any], Any]) -> None:
        for batch in batches:
            machine.step(batch, sample)

    machine.step(batches[-1], torch.bernoulli)
    if device == "cpu":
        samplers = [torch.bernoulli, lambda means: torch.rand_like(means).lt_(means)]
        return [partial(train, sample) for sample in samplers]
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        train(torch.bernoulli)
    graph.replay()
    torch.cuda.synchronize()
    # A graph does not keep its tensors alive, but `train` does.
    return [lambda: (graph.replay(), torch.cuda.synchronize(), train)]


def scikit_learn_s(row: Any, threads: int) -> float:
    """It has only persistent CD, with the same five products, and no momentum or decay."""
    from sklearn.neural_network import BernoulliRBM
    from threadpoolctl import threadpool_limits

    rows = (torch.rand(row["rows_timed"], row["shape"]["channels"]) < 0.25).float().numpy()
    peer = BernoulliRBM(row["shape"]["filters"], learning_rate=LEARNING, batch_size=row["batch"])
    with threadpool_limits(threads):
        # A fit of no epochs only checks the rows and draws the weights, which does not count.
        idle, busy = (median_s(partial(peer.set_params(n_iter=n).fit, rows)) for n in [0, 1])
    assert np.isfinite(peer.components_).all()
    return busy - idle


def compare(row: Any, device: str, threads: int) -> None:
    """Prints the seconds of an epoch. PyTorch gets the quickest of its layouts and samplers."""
    is_dense = row["shape"]["height"] == 1
    layouts = [torch.contiguous_format] + ([] if is_dense else [torch.channels_last])
    runs = [run for layout in layouts for run in torch_runs(row, device, layout)]
    peers = {"PyTorch": median_s(min(runs, key=once_s))}
    if is_dense and device == "cpu":
        peers["scikit-learn"] = scikit_learn_s(row, threads)
    line = f"{row['network']}, from {row['rows_timed']} rows: ours {row['epoch_s']}"
    for name, seconds in peers.items():
        epoch_s = seconds * EPOCH / row["rows_timed"]
        line += f"; {name} {epoch_s:.3g} ({epoch_s / row['epoch_s']:.2f}x)"
    print(line, flush=True)


def main(sidestep: str, where: str, *rest: str) -> None:
    torch.set_grad_enabled(False)
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    device, threads, networks = (
        ("cuda", 16, rest) if where == "gpu" else ("cpu", int(rest[0]), rest[1:])
    )
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    print(f"PyTorch {torch.__version__} on {device}, {threads} threads")
    for network in networks or [
        f"{kind}-{letter}" for kind in ["rbm", "crbm"] for letter in "abcd"
    ]:
        flags = [f"--backend={device}", f"--threads={threads}", f"--network={network}"]
        compare(ours(sidestep, *flags)[0], device, threads)


if __name__ == "__main__":
    main(*sys.argv[1:])
