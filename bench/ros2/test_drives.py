"""Sidestep drives ROS 2 robots over real DDS.

From the `bench` folder, with SIDESTEP naming a binary that has the `ros2` feature:
unshare -rn sh -c 'ip link set lo up && python3 -m unittest ros2.test_drives'
"""

import itertools
import json
import math
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable
from pathlib import Path

from cyclonedds.domain import DomainParticipant
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic

from .base import LATCHED, RELIABLE
from .cart import BACKWARD, WALL_M, Cart, Mount
from .messages import (
    AckermannDrive,
    DiagnosticArray,
    DiagnosticStatus,
    Header,
    Imu,
    KeyValue,
    Pose,
    PoseStamped,
    PoseWithCovarianceStamped,
    Range,
    TFMessage,
    Time,
    TransformStamped,
    Twist,
    Vector3,
    Waypoints,
)
from .robot import GOAL, POSTS, START, Robot

ROBOT_FILE = Path(__file__).with_name("robot.toml")
MIXED_FILE = Path(__file__).parents[2] / "cli/tests/fixtures/mixed.toml"
ROBOT = f"--ros2 --robot {ROBOT_FILE}"
SENSOR_TIMEOUT_S = 1.0
# It only keeps a failure from hanging.
PATIENCE_S = 120
DOMAINS = itertools.count(1)


def setUpModule():
    interfaces = [name for _, name in socket.if_nameindex()]
    assert interfaces == ["lo"], "DDS would reach real robots: run this under `unshare -rn`"


class Case(unittest.TestCase):
    """Each test has a domain and a folder of its own."""

    def setUp(self):
        self.domain = next(DOMAINS)
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.logs = {}

    def start(self, words):
        log = self.folder / f"{len(self.logs)}.log"
        process = subprocess.Popen(
            [os.environ["SIDESTEP"], *words.split(), "--json"],
            cwd=self.folder,
            env={"ROS_DOMAIN_ID": str(self.domain), "SIDESTEP_DAEMON": f"{7000 + self.domain}"},
            stdout=subprocess.PIPE,
            stderr=self.enterContext(log.open("w")),
        )
        self.logs[process] = log
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def log(self, process):
        return self.logs[process].read_text()

    def step_until(self, robot, is_done):
        deadline = time.monotonic() + PATIENCE_S
        while not is_done():
            self.assertLess(time.monotonic(), deadline, list(map(self.log, self.logs)))
            self.assertFalse(robot and robot.has_collided())
            robot.step() if robot else time.sleep(0.05)

    def step_for(self, robot, seconds):
        end_s = robot.time_s + seconds
        self.step_until(robot, lambda: robot.time_s >= end_s)

    def wait_for_log(self, robot, process, words):
        self.step_until(robot, lambda: words in self.log(process))

    def finish(self, robot, process, status):
        self.step_until(robot, lambda: process.poll() is not None)
        self.assertEqual(process.returncode, status, self.log(process))
        if robot:
            robot.listen()
        return json.loads(process.stdout.read() or "{}")

    def assert_told_zero(self, robot):
        self.assertEqual((robot.commands[-1].v, robot.commands[-1].w), (0, 0))

    def assert_told_at_most_the_opening_stop(self, robot):
        self.assertIn([(it.v, it.w) for it in robot.commands], [[], [(0, 0)]])


class IrSim(Case):
    def reach_the_goal(self, robot, drive):
        self.assertEqual(self.finish(robot, drive, 0)["outcome"], "reached")
        self.assertLess(math.dist(robot.pose()[:2], GOAL), 0.25)
        self.assert_told_zero(robot)

    def test_it_reaches_the_goal_through_clutter_with_twist(self):
        robot = Robot(self.domain)
        drive = self.start(f"drive {ROBOT} --goal={GOAL[0]},{GOAL[1]}")
        self.reach_the_goal(robot, drive)
        self.assertIn("time follows /clock", self.log(drive))

    def test_it_follows_a_path_to_its_last_heading_from_the_pose_that_rviz_gives(self):
        robot = Robot(self.domain)
        poses = robot.writer("initialpose", PoseWithCovarianceStamped, RELIABLE)
        paths = robot.writer("waypoints", Waypoints, RELIABLE)
        drive = self.start(f"drive {ROBOT}")
        self.wait_for_log(robot, drive, "waiting for a goal")
        self.step_for(robot, 0.5)
        header, (x, y, _) = Header(Time(), "odom"), START
        poses.write(PoseWithCovarianceStamped(header, Pose.of(*START), [0.0] * 36))
        places = [Pose.of(x + 0.6, y, 0), Pose.of(x, y, 2)]
        paths.write(Waypoints(header, [PoseStamped(header, it) for it in places]))
        self.step_until(robot, lambda: robot.pose()[0] > x + 0.3)
        self.assertEqual(self.finish(robot, drive, 0)["outcome"], "reached")
        self.assertLess(math.dist(robot.pose(), (x, y, 2)), 0.15)

    def test_it_reaches_rvizs_goal_on_the_map_with_twist_stamped_in_a_namespace(self):
        robot = Robot(self.domain, stamped=True, namespace="/fleet/one", has_clock=False)
        # The map is turned by a quarter, and its origin is at (-20, 10) by odometry.
        odometry = TransformStamped(Header(Time(), "map"), "odom", Pose.of(10, 20, math.pi / 2))
        tf = robot.writer("tf_static", TFMessage, LATCHED)
        tf.write(TFMessage([odometry]))
        goals = robot.writer("goal_pose", PoseStamped, RELIABLE)
        drive = self.start(f"drive {ROBOT} --namespace fleet/one")
        self.wait_for_log(robot, drive, "waiting for a goal")
        self.step_for(robot, 0.5)
        self.assert_told_at_most_the_opening_stop(robot)
        # That one goes out before the robot's time is known.
        robot.commands.clear()

        goals.write(PoseStamped(Header(Time(), "map"), Pose.of(10 - GOAL[1], 20 + GOAL[0], 0)))
        self.reach_the_goal(robot, drive)
        self.assertTrue(all(abs(it.stamp_s - it.time_s) < 2 for it in robot.commands))

    def test_it_commands_zero_within_its_time_out_when_scans_stop(self):
        for stamped in [False, True]:
            with self.subTest(stamped=stamped):
                self.domain = next(DOMAINS)
                self.stop_the_scans(Robot(self.domain, stamped))

    def stop_the_scans(self, robot):
        drive = self.start(f"drive {ROBOT} --wander")
        self.step_until(robot, lambda: robot.velocity()[0] > 0.3)
        robot.is_scanning = False
        self.assertEqual(self.finish(robot, drive, 1)["state"], "stopped: the sensor fell silent")
        stops = list(itertools.takewhile(lambda it: it.v == it.w == 0, reversed(robot.commands)))
        delay_s = stops[-1].time_s - robot.scanned_s
        print(f"zero came {delay_s:.2f} s after the last scan")
        self.assertLessEqual(delay_s, SENSOR_TIMEOUT_S + 1e-6)

    def test_a_robot_is_told_zero_when_sidestep_is_killed_or_frozen(self):
        for stamped, ending in [(False, signal.SIGKILL), (True, signal.SIGSTOP)]:
            with self.subTest(ending=ending):
                self.domain = next(DOMAINS)
                self.end_abruptly(Robot(self.domain, stamped), ending)

    def end_abruptly(self, robot, ending):
        drive = self.start(f"drive {ROBOT} --wander")
        self.step_until(robot, lambda: robot.velocity()[0] > 0.3)
        drive.send_signal(ending)
        ended = time.monotonic()
        self.step_until(None, lambda: robot.listen() or robot.commands[-1].v == 0)
        print(f"zero came {time.monotonic() - ended:.2f} s after {ending.name}")
        self.assert_told_zero(robot)

    def test_the_daemon_waits_to_be_armed_and_publishes_zero_when_it_ends(self):
        robot = Robot(self.domain)
        daemon = self.start(f"serve {ROBOT}")
        self.wait_for_log(robot, daemon, "is connected")
        self.finish(robot, self.start("goal 7,3"), 0)
        self.step_for(robot, 0.5)
        self.assert_told_at_most_the_opening_stop(robot)

        self.finish(robot, self.start("arm"), 0)
        self.step_until(robot, lambda: robot.velocity()[0] > 0.3)
        # Neither Ctrl-Z nor a repeat, as `timeout` sends, may leave the robot moving.
        for ending in [signal.SIGTSTP, signal.SIGTERM, signal.SIGINT]:
            daemon.send_signal(ending)
        self.finish(robot, daemon, 0)
        self.assert_told_zero(robot)
        self.assertGreater(robot.commands[-2].v, 0)

    def test_a_shadow_says_what_it_would_do_and_publishes_nothing(self):
        robot = Robot(self.domain)
        drive = self.start(f"drive {ROBOT} --shadow --timeout 3")
        self.assertGreater(self.finish(robot, drive, 0)["host_ticks"], 20)
        self.assertRegex(self.log(drive), r"it would send \+0\.[1-9]")
        self.assertEqual((robot.commands, robot.pose()), ([], START))
        self.assertEqual(robot.cmd_vel.get_subscription_matched_status().total_count, 0)

    def test_the_guard_alone_stops_a_joystick_short_of_a_post(self):
        robot = Robot(self.domain, stamped=True)
        joystick = robot.writer("cmd_vel_in", Twist, RELIABLE)
        drive = self.start(f"drive {ROBOT} --guard-only")
        self.wait_for_log(robot, drive, "driving")
        for _ in range(90):
            joystick.write(Twist.of(0.6, 0))
            robot.step()
        drive.send_signal(signal.SIGINT)
        self.assertGreater(self.finish(robot, drive, 0)["guarded_ticks"], 0)
        self.assertAlmostEqual(max(it.v for it in robot.commands), 0.6, 5)
        self.assertEqual({it.w for it in robot.commands}, {0})
        x, y, radius = POSTS[0]
        self.assertTrue(0 < math.dist(robot.pose()[:2], (x, y)) - radius - 0.2 < 0.2)


class Frames(Case):
    """A joystick pushes a cart at a wall. It must get close, and neither touch it nor stall."""

    def push(self, cart: Cart, flags: str = "") -> str:
        joystick = cart.writer("cmd_vel_in", Twist, RELIABLE)
        # Two sonars leave gaps, through which their robot must be allowed to creep.
        robot = ROBOT_FILE.read_text().replace("[base]", "[base]\nblind_speed = 0.4")
        (self.folder / "robot.toml").write_text(robot if cart.sonars else ROBOT_FILE.read_text())
        drive = self.start(f"drive --ros2 --robot robot.toml --guard-only {flags}")
        self.wait_for_log(cart, drive, "driving")

        def is_held() -> bool:
            joystick.write(Twist.of(0.5, 0))
            self.assertIsNone(drive.poll(), self.log(drive))
            return WALL_M - cart.x < 0.35 and cart.v == 0

        self.step_until(cart, is_held)
        drive.send_signal(signal.SIGINT)
        self.assertGreater(self.finish(cart, drive, 0)["guarded_ticks"], 0)
        return self.log(drive)

    def test_a_static_transform_that_has_been_replaced_is_not_used(self) -> None:
        cart = Cart(self.domain, lidars={"laser": BACKWARD})
        cart.place({"laser": Mount()})
        cart.place(cart.lidars)
        self.push(cart)

    def test_of_two_publishers_of_a_static_transform_the_later_counts(self) -> None:
        cart = Cart(self.domain, lidars={"laser": BACKWARD})
        cart.place(cart.lidars)
        earlier = TransformStamped(Header(Time.of(0.5), "base_link"), "laser", Pose.of(0, 0, 0))
        other = cart.writer("/tf_static", TFMessage, LATCHED)
        other.write(TFMessage([earlier]))
        self.push(cart)

    def test_a_static_transform_that_is_replaced_during_a_drive_stops_it(self) -> None:
        cart = Cart(self.domain, lidars={"laser": BACKWARD})
        cart.place({"laser": Mount()})
        drive = self.start(f"drive {ROBOT} --goal=5,0")
        self.step_until(cart, lambda: cart.v > 0)
        cart.place(cart.lidars)
        self.finish(cart, drive, 1)
        self.assertIn("tf has corrected where `laser` is", self.log(drive))
        self.assert_told_zero(cart)

    def test_sonars_that_share_a_topic_each_have_their_own_mount(self) -> None:
        sonars = {"a": Mount(yaw=math.pi / 2), "b": Mount(x=0.15)}
        cart = Cart(self.domain, sonars=sonars)
        cart.place(sonars)
        self.push(cart)

    def test_lidars_that_share_a_topic_each_have_their_own_mount(self) -> None:
        lidars = {"a": Mount(x=-0.15, yaw=math.pi), "b": Mount(x=0.15)}
        cart = Cart(self.domain, lidars=lidars, fov_rad=math.radians(240))
        cart.place(lidars)
        self.push(cart)

    def test_a_robot_has_the_tf_of_its_own_namespace(self) -> None:
        cart = Cart(self.domain, lidars={"laser": BACKWARD}, namespace="/r2")
        cart.place(cart.lidars, "/r2/tf_static")
        cart.every_step = lambda: cart.place({"laser": Mount()}, "/tf_static")
        topics = "--scan-topic /r2/scan --odom-topic /r2/odom --cmd-topic /r2/cmd_vel"
        self.push(cart, f"{topics} --input-topic /r2/cmd_vel_in")

    def test_the_odometry_of_a_rear_camera_is_carried_to_the_body(self) -> None:
        camera = Mount(x=-0.1, yaw=math.pi)
        cart = Cart(self.domain, lidars={"laser": Mount()}, tracked=("camera", camera))
        cart.place({**cart.lidars, "camera": camera})
        self.push(cart)

    def test_the_poses_overrule_a_twist_that_is_zero_or_reversed(self) -> None:
        for gain in [0, -1]:
            with self.subTest(gain=gain):
                self.domain = next(DOMAINS)
                cart = Cart(self.domain, lidars={"laser": Mount()}, twist_gain=gain)
                cart.place(cart.lidars)
                self.push(cart)

    def test_a_cliff_sensor_is_no_obstacle(self) -> None:
        sonars = {"cliff": Mount(x=0.2, pitch=math.pi / 2), "front": Mount(x=0.15)}
        cart = Cart(self.domain, sonars=sonars)
        cart.place(sonars)
        self.assertIn("`cliff` points at the floor", self.push(cart))


class GuardOnly(Case):
    """A joystick drives a cart that has a lidar."""

    def set_off(self, robot: str = "", flags: str = "") -> None:
        self.joystick = self.cart.writer("cmd_vel_in", Twist, RELIABLE)
        topic = self.cart.topic("diagnostics", DiagnosticArray)
        self.diagnostics = DataReader(self.cart.participant, topic, RELIABLE)
        self.statuses: list[DiagnosticStatus] = []
        self.wanted = Twist.of(0.1, 0)
        (self.folder / "robot.toml").write_text(ROBOT_FILE.read_text() + robot)
        self.drive = self.start(f"drive --ros2 --robot robot.toml --guard-only {flags}")
        self.push_until(lambda: self.cart.v > 0)

    def setUp(self) -> None:
        super().setUp()
        self.cart = Cart(self.domain, lidars={"laser": Mount()})
        self.cart.place(self.cart.lidars)

    def push_until(self, is_done: Callable[[], bool]) -> None:
        def push() -> bool:
            self.joystick.write(self.wanted)
            self.assertIsNone(self.drive.poll(), self.log(self.drive))
            arrays = (it for it in self.diagnostics.take(100) if isinstance(it, DiagnosticArray))
            self.statuses += [status for array in arrays for status in array.status]
            return is_done()

        self.step_until(self.cart, push)

    def has_reported(self, key: str, value: str) -> bool:
        return any(KeyValue(key, value) in status.values for status in self.statuses)

    def test_it_resumes_after_a_gap_in_the_topics_and_reports_that_and_its_cuts(self) -> None:
        self.set_off()
        self.cart.silent_until_s = self.cart.time_s + 0.6
        self.statuses.clear()
        self.push_until(lambda: self.cart.v == 0)
        self.wanted = Twist.of(0.5, 0)
        self.push_until(lambda: self.has_reported("cause", "lidar"))
        self.assertTrue(self.has_reported("topics", "/scan"))
        self.assertIn("stopped: the encoders fell silent", [it.message for it in self.statuses])
        self.assertIn("armed again", self.log(self.drive))

    def test_a_sideways_command_is_refused_by_name(self) -> None:
        self.set_off()
        self.wanted = Twist(Vector3(0.1, 0.1), Vector3())
        self.push_until(lambda: self.has_reported("cause", "sideways") and self.cart.v == 0)
        self.assertIn("sideways motion", self.log(self.drive))

    def test_a_sonar_on_its_own_topic_stops_it_short_of_glass(self) -> None:
        sonar, mount = self.cart.writer("sonar_0", Range, RELIABLE), Mount(x=0.15)
        self.cart.place({**self.cart.lidars, "sonar": mount})
        self.cart.is_glass = True

        def ping() -> None:
            header = Header(Time.of(self.cart.time_s), "sonar")
            sonar.write(Range(header, 0, 0.5, 0.02, 4, self.cart.measure(mount, 0)))

        self.cart.every_step = ping
        table = "mounts = [[0.15, 0, 0]]\ncone_deg = 30\nmin_range_m = 0.02\nmax_range_m = 4\n"
        self.set_off(f"[sonars]\n{table}")
        self.wanted = Twist.of(0.5, 0)
        self.push_until(lambda: self.has_reported("topics", "/sonar_0") and self.cart.v == 0)

    def test_a_gyro_on_a_named_topic_is_followed(self) -> None:
        imu = self.cart.writer("imu/data", Imu, RELIABLE)
        self.cart.every_step = lambda: imu.write(
            Imu.of(Header(Time.of(self.cart.time_s), "base_link"), 0)
        )
        self.set_off(flags="--imu-topic imu/data")
        self.cart.every_step = lambda: None
        self.push_until(lambda: "the gyro fell silent" in self.log(self.drive))


class Complaints(Case):
    def test_a_car_like_robot_is_refused_by_name(self) -> None:
        participant = DomainParticipant(self.domain)
        self.reader = DataReader(participant, Topic(participant, "rt/drive", AckermannDrive))
        drive = self.start(f"drive {ROBOT}")
        self.finish(None, drive, 2)
        self.assertIn("/drive carries Ackermann commands, and car-like motion", self.log(drive))

    def test_it_says_when_nobody_listens_and_when_a_best_effort_scan_is_silent(self):
        robot = Robot(self.domain, stamped=True)
        robot.is_scanning = False
        cases = {
            "--twist plain": "nobody listens for Twist on /cmd_vel: the robot wants TwistStamped",
            "--cmd-topic go": "nobody listens on /go (but there is /cmd_vel)",
            "--shadow": "/scan has a publisher, but is silent",
            "--shadow --scan-topic laser": "on /laser (but there is /scan)",
            "--domain 99": "no ROS 2 node in domain 99",
        }
        drives = {self.start(f"drive {ROBOT} {flags}"): words for flags, words in cases.items()}
        for drive, words in drives.items():
            self.finish(robot, drive, 2)
            self.assertIn(words, self.log(drive))
        self.assertEqual(robot.commands, [])

    def test_a_robot_is_not_connected_while_its_acknowledgements_cannot_reach_us(self):
        # RTPS gives a participant two ports. With the second taken, Sidestep still announces it.
        for participant in range(4):
            taken = self.enterContext(socket.socket(type=socket.SOCK_DGRAM))
            taken.bind(("127.0.0.1", 7411 + 250 * self.domain + 2 * participant))
        robot, daemon = Robot(self.domain), self.start(f"serve {ROBOT}")
        self.wait_for_log(robot, daemon, "a listener on /cmd_vel has not acknowledged a stop")
        self.assertNotIn("is connected", self.log(daemon))


class OurSimulator(Case):
    def test_it_is_driven_to_its_goal_by_lidar_by_sonars_and_by_every_kind_at_once(self):
        world = "version = 1\nstart = [1, 1, 0]\ngoal = [3, 1]\ncircles = [[2, 1.3, 0.15]]\n"
        (self.folder / "world.toml").write_text(world)
        runs = []
        shutil.copy(MIXED_FILE, self.folder / "mixed.toml")
        for robot, twist in [
            ("rover", "stamped"),
            ("sonar-ring", "plain"),
            ("mixed.toml", "plain"),
        ]:
            flags = f"--ros2 --robot {robot} --domain {next(DOMAINS)}"
            runs.append(self.start(f"sim {flags} --world world.toml --twist {twist}"))
            runs.append(self.start(f"drive {flags} --goal=3,1 --picture {robot}.svg"))
        for run in runs:
            self.assertEqual(self.finish(None, run, 0)["outcome"], "reached")
