"""The Ray example. It needs `ray`, and runs in a network namespace with only loopback."""

import runpy
import subprocess
import sys

import pytest
import sidestep
from conftest import CHECKOUT

EXAMPLE = CHECKOUT / "examples/ray_study.py"


@pytest.mark.ray
def test_the_study_on_ray_gives_the_table_of_one_process(tmp_path):
    on_loopback = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    study = [sys.executable, EXAMPLE, "--count=5", "--shards=3"]
    subprocess.run([*on_loopback, *study], check=True, cwd=tmp_path, timeout=300)
    example = runpy.run_path(str(EXAMPLE))
    benchmarks = {name: sidestep.bench_nav(**it) for name, it in example["studies"](5).items()}
    table = example["table"](benchmarks)
    assert table["path_m"].nunique() == 10
    assert (tmp_path / "study.csv").read_text() == table.to_csv(index_label=["study", "row"])
