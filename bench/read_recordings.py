"""Records drives, and reads them with Python's `mcap` and with `rosbags`.

Usage: read_recordings.py SIDESTEP
`mcap` decodes by the definitions in the file, and `rosbags` by its own of ROS 2 Jazzy, and by those in
the file where Humble's differ. All must give the same, and that must be the drive: exits with 1
if not.
"""

import csv
import math
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import Reader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

Topics = dict[str, list[Any]]
Limits = tuple[float, float]

MIXED_ROBOT = Path(__file__).resolve().parents[1] / "cli/tests/fixtures/mixed.toml"
# One long wall, whose face is at this x.
WALL_M = 2.0
WORLD = f"""
version = 1
start = [0, 0, 0.3]
goal = [1, 0.6]
walls = [[[{WALL_M}, -40], [{WALL_M}, 40]]]
"""
# A lidar that looks to one side and hangs upside down, so that a wrong transform shows.
LIDAR_ROBOT = """
version = 1
footprint = {{ radius_m = 0.15 }}
link = {{ baud = {baud} }}

[base]
track_m = 0.2
max_speed = 0.5
max_turn_rate = 2
acceleration = 1
turn_acceleration = 6

[lidar]
mount = [0.05, 0.02, 70]
upside_down = true
beams = 720
fov_deg = 360
min_range_m = 0.05
max_range_m = 4
period_ms = 100
"""


def by_mcap(path: Path) -> Topics:
    topics: Topics = defaultdict(list)
    with path.open("rb") as file:
        reader = make_reader(file, validate_crcs=True, decoder_factories=[DecoderFactory()])
        for _, channel, _, message in reader.iter_decoded_messages():
            topics[channel.topic].append(message)
    return topics


def by_rosbags(path: Path) -> Topics:
    topics: Topics = defaultdict(list)
    store = get_typestore(Stores.ROS2_JAZZY)
    with Reader(path) as reader:
        for connection in reader.connections:
            # This fails if a definition in the file differs from the standard one.
            store.register(get_types_from_msg(connection.msgdef.data, connection.msgtype))
        for connection, _, data in reader.messages():
            topics[connection.topic].append(store.deserialize_cdr(data, connection.msgtype))
    return topics


def by_rosbags_on_humble(path: Path) -> Topics:
    """Humble's own Range has no variance, but this reader prefers the definitions in the file."""
    topics: Topics = defaultdict(list)
    with AnyReader([path], default_typestore=get_typestore(Stores.ROS2_HUMBLE)) as reader:
        for connection, _, data in reader.messages():
            topics[connection.topic].append(reader.deserialize(data, connection.msgtype))
    return topics


def moved(transform: Any, x: float, y: float) -> tuple[float, float]:
    """A point in the plane of a child frame, in its parent."""
    q, t = transform.rotation, transform.translation
    return (
        t.x + (1 - 2 * (q.y**2 + q.z**2)) * x + 2 * (q.x * q.y - q.z * q.w) * y,
        t.y + 2 * (q.x * q.y + q.z * q.w) * x + (1 - 2 * (q.x**2 + q.z**2)) * y,
    )


def seconds(message: Any) -> float:
    return float(message.header.stamp.sec + 1e-9 * message.header.stamp.nanosec)


def wall_errors_m(topics: Topics) -> list[float]:
    """How far each return is short of the wall, once the recording's transforms have placed it."""
    mounts = {each.child_frame_id: each.transform for each in topics["/tf_static"][0].transforms}
    bodies = [message.transforms[0] for message in topics["/tf"]]
    returns = [
        (scan, [scan.angle_min + beam * scan.angle_increment], range_m)
        for scan in topics["/scan"]
        for beam, range_m in enumerate(scan.ranges)
    ]
    # An echo comes from somewhere across its cone.
    returns += [
        (echo, [echo.field_of_view * step / 16 for step in range(-8, 9)], echo.range)
        for echo in topics["/sonar_1"]
    ]
    errors_m = []
    for message, bearings, range_m in filter(lambda each: math.isfinite(each[2]), returns):
        body = min(bodies, key=lambda each: abs(seconds(each) - seconds(message))).transform
        points = [(range_m * math.cos(it), range_m * math.sin(it)) for it in bearings]
        places = [moved(body, *moved(mounts[message.header.frame_id], *it)) for it in points]
        errors_m.append(min((WALL_M - x for x, _ in places), key=abs))
    return errors_m


def faults(topics: Topics, trace: list[dict[str, str]], limits_m: Limits) -> list[str]:
    errors_m = wall_errors_m(topics)
    least_m, most_m = min(errors_m), max(errors_m)
    print(f"  {len(errors_m)} returns, from {least_m:.4f} to {most_m:.4f} m short of the wall")
    ticks = list(
        zip(reversed(trace), reversed(topics["/odom"]), reversed(topics["/cmd_vel"]), strict=False)
    )
    checks = {
        "the returns are on the wall": limits_m[0] <= least_m and most_m <= limits_m[1],
        "/odom has each tick": len(ticks) >= len(trace) - 3,
        "/odom is the path": all(
            math.dist((float(row["x"]), float(row["y"])), (at.x, at.y)) < 0.002
            for row, at in ((row, odometry.pose.pose.position) for row, odometry, _ in ticks)
        ),
        "/cmd_vel went to the motors": all(
            abs(float(row["command_v"]) - command.twist.linear.x) < 1e-5
            and abs(float(row["command_w"]) - command.twist.angular.z) < 1e-5
            for row, _, command in ticks
        ),
    }
    return [name for name, holds in checks.items() if not holds]


def mixed_faults(sidestep: Path, folder: Path) -> list[str]:
    """Drives a robot with every kind of sensor at a drop."""
    drop = "[drops]\npolygons = [[[0.6, -9], [2, 0], [0.6, 9]]]"
    (folder / "world.toml").write_text(f"start = [0, 0, 0]\ngoal = [3, 1]\n{drop}")
    flags = "drive --world world.toml --record drive.mcap --timeout 4 --robot"
    command = [str(sidestep), *flags.split(), str(MIXED_ROBOT)]
    # It does not reach its goal.
    subprocess.run(command, cwd=folder, check=False, stdout=subprocess.DEVNULL)
    found = []
    for read in by_mcap, by_rosbags, by_rosbags_on_humble:
        topics = read(folder / "drive.mcap")
        guards = [message.status[1] for message in topics["/diagnostics"]]
        rates = zip(topics["/imu"], topics["/odom"], strict=True)
        checks = {
            "each sensor has a topic": all(
                topics[name] for name in ["/scan", "/scan_1", "/sonar_0", "/tof_1", "/bumper_1"]
            ),
            "a cliff sensor loses the floor": any(
                it.range == math.inf for it in topics["/cliff_0"] + topics["/cliff_1"]
            ),
            "/diagnostics has the drop": any(
                it.values and it.values[0].value == "cliffs" for it in guards
            ),
            "/imu is the turn rate": all(
                imu.angular_velocity.z == odom.twist.twist.angular.z for imu, odom in rates
            ),
        }
        found += [name for name, holds in checks.items() if not holds]
    return found


def main() -> int:
    sidestep, failed = Path(sys.argv[1]).resolve(), False
    # A sector or a sonar gives its nearest point for all of its width: 15° is 1 m at 4 m.
    # Sectors are also seen from the robot's origin, and not from where its lidar is.
    cases = [
        ("whole scans", LIDAR_ROBOT.format(baud=921_600), (-0.001, 0.001)),
        ("thinned scans", LIDAR_ROBOT.format(baud=115_200), (-0.001, 0.001)),
        ("sectors", LIDAR_ROBOT.format(baud=69_120), (-0.2, 1.0)),
        ("sonars", None, (-0.02, 0.35)),
    ]
    for name, robot, limits_m in cases:
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            (folder / "world.toml").write_text(WORLD)
            (folder / "robot.toml").write_text(robot or "")
            flags = "drive --world world.toml --record drive.mcap --trace trace.csv --robot"
            command = [str(sidestep), *flags.split(), "robot.toml" if robot else "three-sonar"]
            subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
            trace = list(csv.DictReader((folder / "trace.csv").read_text().splitlines()))
            counts = []
            for read in by_mcap, by_rosbags, by_rosbags_on_humble:
                print(f"{name}, {read.__name__.replace('_', ' ')}:")
                topics = read(folder / "drive.mcap")
                counts.append({topic: len(messages) for topic, messages in topics.items()})
                for fault in faults(topics, trace, limits_m):
                    print(f"  it is not so that {fault}")
                    failed = True
            if any(count != counts[0] for count in counts):
                print(f"  the readers count differently: {counts}")
                failed = True
    with tempfile.TemporaryDirectory() as temporary:
        for fault in mixed_faults(sidestep, Path(temporary)):
            print(f"with several sensors, it is not so that {fault}")
            failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
