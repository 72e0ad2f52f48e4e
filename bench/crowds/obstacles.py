"""What every peer is told of the obstacles: the tracker's movers, and the rest of the scan."""

import numpy as np
from numpy.typing import NDArray
from sidestep import Observation

# Returns are thinned to one in each cell of this side, and left out beyond this range.
CELL_M, REACH_M = 0.15, 5.0


def still_points(seen: Observation) -> NDArray[np.float64]:
    """(points, 2): the returns that are no mover's, in the world."""
    points = seen.points[np.linalg.norm(seen.points - seen.pose[:2], axis=1) < REACH_M]
    gaps = np.linalg.norm(points[:, None] - seen.movers[:, :2], axis=2) - seen.movers[:, 4]
    points = points[(gaps > CELL_M).all(axis=1)]
    _, firsts = np.unique(np.floor(points / CELL_M) @ (1, 1j), return_index=True)
    return np.take(points, firsts, axis=0)
