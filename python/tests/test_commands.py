"""`drive`, `bench_nav`, `tune` and `replay`, against the command line."""

import html
import json
import os
import pickle
import signal
import threading
import time
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import sidestep
from conftest import run

WORLDS = {"count": 3, "timeout": 1.5, "conditions": "rough", "seed": 5}
SEARCH = {"generations": 2, "population": 4, "drives": 2, "count": 5, "conditions": "clean"}
pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def flags(options):
    return [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]


def printed(*words):
    """The command's JSON, whether or not it has met its aim."""
    return json.loads(run(*words, "--json", check=False))


def assert_is_table(columns, path, within):
    written = pd.read_csv(path, dtype=str, keep_default_na=False)
    assert list(columns) == list(written) and len(written) > 0
    for name, column in columns.items():
        if column.dtype == object:
            assert list(column) == list(written[name]), name
        else:
            numbers = [float(it or "nan") for it in written[name]]
            np.testing.assert_allclose(column, numbers, atol=within, rtol=1e-6, err_msg=name)


def test_a_drive_is_the_commands_and_leaves_no_file_or_word(folder, capfd, rules):
    drive = sidestep.drive(rules=rules, conditions="rough", seed=3, goal=[(2, 3), (2, 4, -1.5)])
    assert not list(folder.iterdir()) and capfd.readouterr() == ("", "")
    words = ["--rules=untuned", "--conditions=rough", "--seed=3", "--goal=2,3", "--goal=2,4,-1.5"]
    summary = printed("drive", *words, "--trace=t.csv", "--picture=p.svg")
    assert summary == drive.summary | {"picture": "p.svg"} and drive.summary["legs"] == 2
    assert_is_table(drive.trace, "t.csv", 5e-4)
    assert drive.picture.svg == (folder / "p.svg").read_text()
    np.testing.assert_allclose(drive.path[-1], (2, 4, -1.5), atol=0.2)


def test_a_benchmark_is_the_commands_and_says_how_to_repeat_a_run(folder):
    options = WORLDS | {"out": "study"}
    bench = sidestep.bench_nav(rules=["default", "untuned"], noise=[0, 0.02], **options)
    (folder / "study").rename("from-python")
    words = ["--rules=default", "--rules=untuned", "--noise=0,0.02", *flags(options)]
    assert bench.summary == printed("bench", "nav", *words)
    for name, columns in ("runs", bench.runs), ("summary", bench.means):
        assert_is_table(columns, f"study/{name}.csv", 1e-6)
    assert_is_table(bench.differences, "study/differences.csv", 1e-6)
    assert bench.plots["success"].svg == (folder / "study/plots/success.svg").read_text()
    assert len(list(folder.glob("from-python/*/*"))) == len(list(folder.glob("study/*/*")))
    again = sidestep.drive(**bench.drive_options("5000002_rules-2_noise-0.02"))
    assert again.summary["path_m"] == pytest.approx(bench.runs["path_m"][-1], abs=1e-4)


def test_shards_merge_into_the_benchmark_of_one_process(rules):
    options = WORLDS | {"rules": {"a": sidestep.load("jackal"), "b": rules}}
    whole = sidestep.bench_nav(**options)
    shards = [pickle.loads(pickle.dumps(sidestep.bench_shard(i, 4, **options))) for i in range(4)]
    merged = sidestep.merge_shards(reversed(shards))
    assert (merged.summary, merged.text) == (whole.summary, whole.text)
    np.testing.assert_equal([merged.runs, merged.means], [whole.runs, whole.means])
    assert list(whole.runs["rules"]) == [*"aaabbb"] and len(set(whole.runs["path_m"])) == 6
    assert merged.drive_options(5)["rules"] == rules
    with pytest.raises(ValueError, match=r"each of the 4 shards once, but has \[0, 0, 1, 2\]"):
        sidestep.merge_shards([*shards[:3], shards[0]])
    with pytest.raises(ValueError, match="different options"):
        sidestep.merge_shards([*shards[:3], sidestep.bench_shard(3, 4, **options | {"seed": 6})])


def test_tuning_gives_the_commands_rules(folder, capfd, rules):
    tuning = pickle.loads(pickle.dumps(sidestep.tune(rules, **SEARCH, progress=True)))
    assert not list(folder.iterdir()) and "%" in capfd.readouterr().err
    summary = printed("tune", *flags(SEARCH), "--out=tuned.toml")
    assert all(summary[key] == tuning.summary[key] for key in ("before", "after", "improved"))
    assert tuning.rules == sidestep.load("tuned.toml") and tuning.improved == (
        tuning.rules != rules
    )
    assert len(tuning.progress["cost"]) >= 2 and np.all(np.diff(tuning.progress["seconds"]) > 0)


def test_a_replay_is_the_commands_and_never_replaces_its_log(rules):
    sidestep.drive(timeout=2, record="-run.mcap")
    replay = sidestep.replay("-run.mcap", compare=rules, from_=0.5, report=True)
    words = ["./-run.mcap", "--compare=untuned", "--from=0.5", "--out=rows.csv"]
    assert replay.summary == printed("replay", *words)
    assert_is_table(replay.columns, "rows.csv", 1e-4)
    assert html.escape(replay.report.html) in pickle.loads(pickle.dumps(replay))._repr_html_()
    with pytest.raises(ValueError, match="it is an input, which `out` would replace"):
        sidestep.replay("-run.mcap", out="./-run.mcap")


def test_a_commands_warning_is_pythons_at_the_callers_line():
    with pytest.warns(UserWarning, match="the same drive: they differ with `noise`") as caught:
        sidestep.bench_nav(count=1, repeats=2, timeout=0.5)
    assert caught[0].filename == __file__


def test_results_pickle_and_show_a_users_text_as_text(folder, rules):
    label = "<script>--seed</script>"
    bench = sidestep.bench_nav(rules={label: rules, "b": rules}, count=1, timeout=0.5)
    drive = sidestep.drive(timeout=0.5, report=True)
    bench, drive = pickle.loads(pickle.dumps((bench, drive)))
    assert label not in bench._repr_html_() and html.escape(label) in bench._repr_html_()
    assert label in "".join(ElementTree.fromstring(bench.plots["success"]._repr_svg_()).itertext())
    drive.report.save("drive.html")
    assert (folder / "drive.html").read_text() == drive.report.html


@pytest.mark.parametrize(
    ("options", "kind", "cause"),
    [
        ({"mover_sped": 1}, TypeError, "'mover_sped'. Did you mean 'mover_speed'"),
        ({"view": True}, TypeError, "unexpected keyword argument 'view'"),
        ({"wander": "no"}, TypeError, "`wander` is True or False"),
        ({"seed": True}, TypeError, "`seed` takes text, a path or numbers"),
        ({"start": (1, 2)}, ValueError, "'1,2' for `start`: expected X,Y,YAW"),
        ({"timeout": np.nan}, ValueError, "`timeout`: expected from 0"),
        ({"conditions": "--seed"}, ValueError, "value '--seed' for `conditions`.*rough"),
        ({"mover_speed": 1}, ValueError, "`movers`"),
        ({"world": "--wander.toml"}, FileNotFoundError, "--wander.toml: cannot be read"),
        ({"trace": "no/t.csv"}, OSError, "no/t.csv: cannot be written"),
    ],
)
def test_bad_options_are_pythons_errors_in_its_spelling(options, kind, cause):
    with pytest.raises(kind, match=cause):
        sidestep.drive(**options)


@pytest.mark.parametrize(
    "call",
    [
        lambda: sidestep.drive(wander=True, timeout=86400, trace="t.csv"),
        lambda: sidestep.bench_nav(count=4, repeats=10_000),
        lambda: sidestep.tune(**SEARCH | {"generations": 100_000}, out="tuned.toml"),
    ],
    ids=["drive", "bench_nav", "tune"],
)
def test_ctrl_c_ends_the_work_and_its_threads(call, folder):
    def threads():
        return set(os.listdir("/proc/self/task"))

    # A job that a shell began in the background ignores it.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sidestep.drive(timeout=0)
    before, began = threads(), time.monotonic()
    # The timer's thread needs the GIL.
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        call()
    assert time.monotonic() - began < 3
    while threads() - before:
        assert time.monotonic() - began < 30
        time.sleep(0.01)
    assert not list(folder.iterdir())
