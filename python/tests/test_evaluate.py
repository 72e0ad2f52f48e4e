import multiprocessing
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import sidestep
from conftest import run
from numpy.testing import assert_allclose, assert_array_equal


def one_input(**settings):
    return sidestep.build(
        inputs={"x": {"range": [0, 2], "terms": {"low": {"triangle": [0, 0, 1]}}}},
        outputs={"y": {"range": [0, 9], "terms": {"it": {"linear": [2, 1]}}, **settings}},
        rules=["if x is low then y is it"],
    )


def test_it_gives_the_bits_of_the_command_and_is_near_the_reference(rules, rows, tmp_path):
    np.save(tmp_path / "in.npy", rows)
    run("eval", "untuned", "in.npy", "--out", "out.npy", cwd=tmp_path)
    whole = np.load(tmp_path / "out.npy")
    estimates = whole[:, :-1].reshape(len(rows), -1, 3)
    assert_array_equal(rules.evaluate(rows), estimates[..., 0])
    assert_array_equal(rules.intervals(rows), estimates[..., 1:])
    assert_array_equal((rules.strengths(rows)[..., 1] > 0).sum(axis=1), whole[:, -1])
    assert_allclose(rules.evaluate(rows[:99], backend="reference"), estimates[:99, :, 0], atol=1e-5)


def test_every_layout_of_the_same_numbers_gives_the_same_answers(rules, rows):
    rows = np.tile(rows, (9, 1))
    expected = rules.evaluate(rows)
    for x in (rows.astype(float), np.asfortranarray(rows), rows.astype(">f4"), rows.tolist()):
        assert_array_equal(rules.evaluate(x), expected)
    assert_array_equal(rules.evaluate(rows[::-3]), expected[::-3])
    assert_array_equal(rules.evaluate(rows.reshape(9, -1, 2)), expected.reshape(9, -1, 3))
    assert_array_equal(rules.evaluate(rows[7]), expected[7])
    assert rules(*rows[7]) == rules(range=rows[7, 1], Direction=rows[7, 0]) == tuple(expected[7])
    assert rules.evaluate(rows[:0]).shape == (0, 3)


def test_one_input_needs_no_axis():
    rules = one_input()
    assert rules(0.5) == 2 and rules.evaluate(0.5).tolist() == [2]
    for x in ([0, 0.5], [[0], [0.5]]):
        assert rules.evaluate(x).tolist() == [[1], [2]]
    assert rules.evaluate({"x": [0, 0.5]})["y"].tolist() == [1, 2]
    assert rules.evaluate({"x": 0.5})["y"] == 2


def test_a_table_is_matched_by_name_and_answered_in_kind(rules, rows):
    frame = pd.DataFrame({"note": "a", "Range": rows[:, 1], "direction": rows[:, 0]})[::2]
    answers = rules.evaluate(frame)
    assert list(answers) == list(rules.outputs) and answers.index.equals(frame.index)
    assert_array_equal(answers, rules.evaluate(rows[::2]))
    records = np.rec.fromarrays(rows.T, names="direction,range")
    assert_array_equal(rules.intervals(records), rules.intervals(rows))
    with pytest.raises(KeyError, match="range"):
        rules.evaluate({"direction": [0]})


def test_a_missing_input_has_no_answer_and_disturbs_no_held_one(rules):
    masked = np.ma.array([[0, 1], [0, 1]], mask=[[0, 1], [0, 0]])
    frame = pd.DataFrame({"direction": pd.array([None, 0], "Float64"), "range": 1})
    for x in ([[np.nan, 1], [0, 1]], [[None, 1], [0, 1]], masked, frame):
        assert np.isnan(np.asarray(rules.evaluate(x))).all(axis=1).tolist() == [True, False]
    assert np.isnan(rules.strengths([np.nan, 1])).all()
    held = one_input(hold=True)
    assert_array_equal(held.evaluate([0.5, np.nan, 2])[:, 0], [2, np.nan, 2])
    assert held(2) == 2


def test_bad_input_raises_pythons_own_errors(rules):
    for error, call in [
        (ValueError, lambda: rules.evaluate(np.zeros((4, 3)))),
        (ValueError, lambda: rules.evaluate([0, 1], backend="gpu")),
        (TypeError, lambda: rules.evaluate([["0", "1"]])),
        (TypeError, lambda: rules.evaluate([1j, 0])),
        (TypeError, lambda: rules(0)),
        (TypeError, lambda: rules(0, direction=1)),
        (TypeError, lambda: rules(0, speed=1)),
    ]:
        with pytest.raises(error):
            call()


def test_a_long_call_lets_other_threads_run_and_obeys_ctrl_c(rules):
    # It would take most of an hour.
    slow, x = rules.with_settings(samples=4096), np.zeros((10_000_000, 2), np.float32)
    threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        slow.evaluate(x, backend="reference")


def test_threads_and_forked_processes_share_a_rule_base(rules, rows):
    expected, parts = rules.evaluate(rows), [rows, rows[:5]] * 8
    with ThreadPoolExecutor(4) as threads, multiprocessing.get_context("fork").Pool(2) as forked:
        sidestep.set_threads(3)
        for answers in (threads.map(rules.evaluate, parts), forked.map(rules.evaluate, parts)):
            assert [np.array_equal(it, expected[: len(it)]) for it in answers] == [True] * 16
    sidestep.set_threads(None)
