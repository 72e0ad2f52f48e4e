"""Times `sidestep kmeans` beside its peers, from the same first rows of the same points.

Usage: kmeans.py SIDESTEP gpu [KIND]...   against FlashLib and flash-kmeans; KIND is uniform or blobs
       kmeans.py SIDESTEP cpu DATA        against scikit-learn; DATA holds kmeans/
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

SHAPES = [
    (5_000_000, 32, 64),
    (1_000_000, 128, 256),
    (1_000_000, 128, 1024),
    (1_000_000, 1024, 256),
]
PASSES = 20
REPEATS = 5


def ours(sidestep: str, path: Path, k: int, *flags: str) -> Any:
    """The JSON of one fit. It exits with 1 when it stops at its limit."""
    command = [sidestep, "kmeans", str(path), "-k", str(k), "--init", "first", "--json", *flags]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if done.returncode > 1:
        raise SystemExit(done.returncode)
    return json.loads(done.stdout)


def median_s(work: Callable[[], object]) -> float:
    """After one run to warm up."""
    times = []
    for _ in range(1 + REPEATS):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def make_points(kind: str, n: int, d: int, k: int) -> Any:
    """Uniform from 0 to 1, or k blobs as scikit-learn's `make_blobs` draws them."""
    import torch

    torch.manual_seed(0)
    if kind == "uniform":
        return torch.rand(n, d, device="cuda")
    places = 20 * torch.rand(k, d, device="cuda") - 10
    return places[torch.randint(k, (n,), device="cuda")] + torch.randn(n, d, device="cuda")


def misassigned(points: Any, centres: Any, labels: Any) -> int:
    """How many points have a centre that is nearer than their own, by f64 distances."""
    import torch

    wrong, middle = 0, centres.double().mean(0)
    for part, own in zip(points.split(1 << 17), labels.split(1 << 17), strict=True):
        distances = torch.cdist(part.double() - middle, centres.double() - middle)
        excess = distances.gather(1, own.long()[:, None])[:, 0] - distances.min(1).values
        wrong += int((excess > 1e-9).sum())
    return wrong


def peers() -> dict[str, Callable[..., Any]]:
    """Each gives labels, centres and a count of iterations."""
    from flash_kmeans import batch_kmeans_Euclid
    from flashlib.primitives.kmeans import flash_kmeans

    return {"FlashLib": flash_kmeans, "flash-kmeans": batch_kmeans_Euclid}


def run_peer(peer: Callable[..., Any], points: Any, k: int, passes: int) -> Any:
    """Its labels, after exactly so many passes."""
    import torch

    start = points[None, :k].clone()
    labels, _, done = peer(points[None], k, max_iters=passes, tol=0.0, init_centroids=start)
    torch.cuda.synchronize()
    assert done == passes
    return labels[0]


def run_ours(sidestep: str, points: Any, k: int, passes: int) -> tuple[Any, int]:
    """Its JSON, and how many of its labels are wrong."""
    import torch

    with tempfile.TemporaryDirectory() as folder:
        data, labels, centres = (Path(folder, name) for name in ["x.npy", "labels", "centres"])
        np.save(data, points.cpu().numpy())
        flags = [f"--max-iters={passes - 1}", f"--labels={labels}", f"--centers={centres}"]
        fit = ours(sidestep, data, k, "--backend=cuda", *flags)
        found = [torch.tensor(np.loadtxt(path, delimiter=",")).cuda() for path in [centres, labels]]
    return fit, misassigned(points, *found)


def on_gpu(sidestep: str, kinds: list[str]) -> None:
    """Prints the milliseconds of a pass, as a mean over the first 20."""
    import torch

    one = torch.rand(1 << 29, device="cuda")
    bytes_per_s = one.nbytes / median_s(lambda: one.sum().item())
    print(f"{torch.cuda.get_device_name()} reads {bytes_per_s / 1e12:.2f} TB/s")
    for kind, (n, d, k) in ((kind, shape) for kind in kinds for shape in SHAPES):
        points = make_points(kind, n, d, k)
        fit, wrong = run_ours(sidestep, points, k, PASSES)
        our_ms, kernel_ms = (1e3 * fit[name] / fit["passes"] for name in ["pass_s", "kernel_s"])
        line = f"{kind} {n} x {d}, k {k}: ours {our_ms:.3f} ms ({kernel_ms:.3f} in kernels, "
        line += f"{wrong} wrong, {fit['passes']} passes, whole fit {fit['fit_s']} s); "
        line += f"reading f32 once {1e3 * points.nbytes / bytes_per_s:.3f}"
        for name, peer in peers().items():
            peer_ms = 1e3 * median_s(partial(run_peer, peer, points, k, PASSES)) / PASSES
            line += f"; {name} {peer_ms:.3f} ({peer_ms / our_ms:.2f}x)"
        print(line, flush=True)

    near, k = torch.randn(1_000_000, 128, device="cuda"), 256
    for shift in [0, 100]:
        points = near + shift
        line = f"misassigned of 1 M round {shift}: ours {run_ours(sidestep, points, k, 1)[1]}"
        for name, peer in peers().items():
            line += f", {name} {misassigned(points, points[:k], run_peer(peer, points, k, 1))}"
        print(line)


def on_cpu(sidestep: str, data: Path) -> None:
    """Prints the seconds of a whole fit, from points that are in memory."""
    from sklearn.cluster import KMeans
    from threadpoolctl import threadpool_limits

    for name, k, ids in [("kdd_cup_rebuilt.txt.gz", 5, 1), ("sipu/birch1.data.gz", 100, 0)]:
        path = data / "kmeans" / name
        points = np.ascontiguousarray(np.loadtxt(path)[:, ids:])
        for threads in sorted({1, 2, len(os.sched_getaffinity(0))}):
            flags = ["--backend=cpu", f"--threads={threads}"]
            fits = [ours(sidestep, path, k, *flags) for _ in range(REPEATS)]
            our_s, fit = statistics.median(fit["fit_s"] for fit in fits), fits[0]
            line = f"{name}, {threads} threads: ours {our_s:.3f} s, {fit['iterations']} iterations"
            for algorithm, kind in [("lloyd", "f8"), ("lloyd", "f4"), ("elkan", "f4")]:
                rows = points.astype(kind)
                peer = KMeans(k, init=rows[:k], n_init=1, tol=0, max_iter=500, algorithm=algorithm)
                with threadpool_limits(threads):
                    peer_s = median_s(partial(peer.fit, rows))
                assert kind == "f4" or abs(peer.inertia_ / fit["inertia"] - 1) < 1e-6
                line += (
                    f"; {algorithm} {kind} {peer_s:.3f} s, {peer.n_iter_} ({peer_s / our_s:.1f}x)"
                )
            print(line, flush=True)


if __name__ == "__main__":
    if sys.argv[2] == "gpu":
        on_gpu(sys.argv[1], sys.argv[3:] or ["uniform"])
    else:
        on_cpu(sys.argv[1], Path(sys.argv[3]))
