import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import sidestep

CHECKOUT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "sidestep"]


@pytest.fixture
def rules():
    return sidestep.load("untuned")


@pytest.fixture
def rows():
    return np.random.default_rng(1).uniform([-1.5, 0], [1.5, 3], (5000, 2)).astype(np.float32)


def run(*words, check=True, **options):
    words = [*COMMAND, *map(str, words)]
    return subprocess.run(words, check=check, capture_output=True, text=True, **options).stdout
