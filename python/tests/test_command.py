import json
import pickle
import re
import signal
import subprocess
import time
from contextlib import contextmanager

import pytest
import sidestep
from conftest import COMMAND, run


@contextmanager
def running(*words, **options):
    with subprocess.Popen([*COMMAND, *words], text=True, **options) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)


def test_the_command_drives_and_has_its_own_exit_status(tmp_path):
    assert json.loads(run("drive", "--json", cwd=tmp_path))["outcome"] == "reached"
    assert (
        subprocess.run([*COMMAND, "eval", "none.fis"], check=False, capture_output=True).returncode
        == 2
    )


def test_a_client_runs_a_mission_and_the_daemon_runs_a_job(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    with running("serve", "--listen", "127.0.0.1:0", stdout=subprocess.PIPE) as daemon:
        lines = (re.search(r"127\.0\.0\.1:\d+", line) for line in daemon.stdout)
        address = next(filter(None, lines))[0]
        client = pickle.loads(pickle.dumps(sidestep.Client(address)))
        assert run("eval", "untuned", "--via", address, input="0,1\n").count("\n") == 2
        with pytest.raises(RuntimeError):
            client.arm()
        with running("sim", "--connect", address, "--stay"):
            deadline = time.monotonic() + 60
            while sum(it["commands"] for it in client.status()["robots"]) < 6:
                assert time.monotonic() < deadline
                time.sleep(0.05)
            with pytest.raises(ValueError):
                client.goal((1, 2, 3, 4))
            client.arm()
            client.goal((1.8, 3), (1.5, 3.8, 3))
            assert client.wait() == "reached"
            client.stop()
            assert client.status()["robots"][0]["state"] == "stopped"
    with pytest.raises(ConnectionRefusedError):
        client.status()
