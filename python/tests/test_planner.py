"""A Python function as a planner."""

import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import sidestep

WORLDS = {"count": 3, "timeout": 1, "conditions": "rough"}


def head_for_goal(seen):
    x, y = seen.subgoal - seen.pose[:2]
    turn = np.angle(np.exp(1j * (np.arctan2(y, x) - seen.pose[2])))
    return max(np.cos(turn), 0), 2 * turn


class Jitter:
    """Has state, which shows in its drive if another drive has touched it."""

    def __init__(self):
        self.rng = None

    def __call__(self, seen):
        self.rng = self.rng or np.random.default_rng(seen.seed)
        return self.rng.uniform([0, -1], [1, 1])


@pytest.fixture
def world(tmp_path):
    """A wall 2 m to the left of a robot that faces up the y axis."""
    text = "start = [5, 1, 1.5707964]\ngoal = [5, 4]\nwalls = [[[3, -20], [3, 20]]]\n"
    (tmp_path / "w.toml").write_text(text)
    return tmp_path / "w.toml"


def observe(planner, **options):
    seen = []
    drive = sidestep.drive(planner=lambda it: seen.append(it) or planner(it), **options)
    return seen, drive


def test_a_planner_sees_the_world_in_its_frames_and_steers(world):
    seen, drive = observe(head_for_goal, world=world, seed=7)
    assert drive.outcome == "reached" and drive.summary["onboard_ticks"] == 0
    first, later = seen[0], seen[20]
    assert (first.seed, first.robot.name, first.robot.max_speed) == (7, "jackal", 2)
    assert first.robot.footprint.shape == (4, 2) and first.movers.shape == (0, 5)
    np.testing.assert_allclose(np.diff([it.time for it in seen]), first.robot.tick)
    np.testing.assert_allclose([*first.pose, *first.goal], [5, 1, np.pi / 2, 5, 4], atol=0.01)
    np.testing.assert_allclose([later.velocity, later.command], [[1, 0]] * 2, atol=0.01)
    np.testing.assert_allclose(later.points[:, 0], 3, atol=0.02)
    left = np.argmin(np.abs(later.angles - np.pi / 2))
    assert later.ranges[left] == pytest.approx(2, abs=0.02)
    assert np.isinf(later.ranges[later.angles < 0]).all() and not np.isnan(later.ranges).any()
    nearest = np.nanargmin(later.sector_gaps)
    assert later.sector_gaps[nearest] == pytest.approx(2 - first.robot.footprint[0, 1], abs=0.05)
    assert later.sector_angles[nearest] == pytest.approx(np.pi / 2, abs=0.2)


def test_the_guard_stops_a_planner_that_would_hit_a_wall(world):
    seen, drive = observe(lambda _: (1e300, 0), world=world, start=(5, 1, np.pi), timeout=4)
    assert drive.outcome == "timeout" and seen[-1].guarded
    assert 0 < drive.summary["min_clearance_m"] < 0.3


def test_the_tracker_estimates_a_mover(world):
    mover = "[[movers]]\nradius_m = 0.25\nspeed = 0.8\npath = [[9, 4], [4, 4]]\n"
    world.write_text(world.read_text() + mover)
    seen, _ = observe(lambda _: (0, 0), world=world, timeout=3)
    expected = [[9 - 0.8 * seen[-1].time, 4, -0.8, 0, 0.25]]
    np.testing.assert_allclose(seen[-1].movers, expected, atol=0.2)


def test_a_slow_link_gives_fewer_beams_and_none_that_were_left_out(world):
    seen, _ = observe(lambda _: (0, 0), robot="rover", world=world, timeout=1)
    assert len({it.angles[0] for it in seen}) > 1
    for it in seen:
        assert it.ranges.min() == pytest.approx(2, abs=0.05)


def test_a_wandering_robot_with_sonars_has_sectors_and_no_scan_or_goal():
    seen, _ = observe(lambda _: (0.1, 0), robot="sonar-ring", wander=True, timeout=0.5)
    last = seen[-1]
    assert last.goal is last.subgoal is last.robot.lidar_position is None
    assert last.ranges.size == 0 and np.isfinite(last.sector_gaps).any()


def test_each_drive_has_a_fresh_planner_whatever_the_threads():
    one = sidestep.bench_nav(planner=Jitter, threads=1, **WORLDS)
    for options in {"planner": Jitter()}, {"make_planner": lambda: Jitter().__call__}:
        many = sidestep.bench_nav(**options, threads=3, **WORLDS)
        np.testing.assert_equal(many.runs, one.runs)
    again = sidestep.drive(planner=Jitter, **one.drive_options(2))
    assert again.summary["path_m"] == pytest.approx(one.runs["path_m"][2], abs=1e-4)
    assert again.summary["path_m"] > 0.1


def test_planners_are_compared_with_our_pilots_and_without_the_guard(world):
    planners = {"ours": head_for_goal, "ram": lambda seen: (1, 2 * (seen.time < 0.7))}
    bench = sidestep.bench_nav(
        worlds=world, pilot=["onboard"], planner=planners, also_no_guard=True, timeout=5
    )
    guarded = ["onboard", *planners]
    assert list(bench.runs["pilot"]) == guarded + [f"{it}:no-guard" for it in guarded]
    assert list(bench.runs["outcome"][[0, 1, 2, 5]]) == ["reached"] * 2 + ["timeout", "collided"]
    assert set(bench.differences["baseline_pilot"]) == {"onboard"}
    assert sidestep.drive(planner=planners["ram"], **bench.drive_options(5)).outcome == "collided"


def test_planners_run_on_their_callers_threads_and_may_use_the_engine(rules, rows):
    def study(_):
        threads = set()

        def planner(_):
            threads.add(threading.get_ident())
            return 0.5, rules.evaluate(rows[:300])[0, 0]

        bench = sidestep.bench_nav(planner=planner, **WORLDS)
        return threads == {threading.get_ident()}, list(bench.runs["path_m"])

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(study, range(2), timeout=60)
    assert first == second and first[0]


@pytest.mark.parametrize("threads", [1, 3])
def test_set_threads_limits_the_drives_at_once(threads):
    seeds = []
    sidestep.set_threads(threads)
    try:
        sidestep.bench_nav(planner=lambda it: seeds.append(it.seed) or (0, 0), count=3, timeout=3)
    finally:
        sidestep.set_threads(None)
    assert (seeds == sorted(seeds)) == (threads == 1)


def test_a_planners_exception_is_raised_with_its_traceback():
    error = ValueError("--seed stays as it is")

    def planner(seen):
        if seen.time > 0.2:
            raise error
        return 0, 0

    with pytest.raises(ValueError) as caught:
        sidestep.bench_nav(planner=planner, threads=3, count=3, repeats=1000)
    last = traceback.extract_tb(caught.tb)[-1]
    assert caught.value is error and (Path(last.filename), last.name) == (Path(__file__), "planner")


@pytest.mark.parametrize(
    ("answer", "kind"),
    [((np.nan, 0), ValueError), ((1, 2, 3), ValueError), (None, TypeError), ("12", TypeError)],
)
def test_an_answer_that_is_not_two_finite_numbers_is_refused(answer, kind):
    with pytest.raises(kind, match="two finite numbers.*with seed 4 it returned"):
        sidestep.drive(planner=lambda _: answer, seed=4)


@pytest.mark.parametrize("options", [{"pilot": "onboard"}, {"record": "run.mcap"}])
def test_what_would_pass_over_a_planner_is_refused(options):
    with pytest.raises(ValueError, match=f"`{next(iter(options))}`"):
        sidestep.drive(planner=head_for_goal, **options)
