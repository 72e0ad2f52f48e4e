"""The ROS 2 messages that the robot needs, declared for cyclonedds, which knows nothing of ROS."""

import math
from dataclasses import dataclass, field
from typing import Annotated

from cyclonedds.idl import IdlStruct
from cyclonedds.idl.types import array, float32, float64, int32, sequence, uint8, uint32


@dataclass
class Time(IdlStruct, typename="builtin_interfaces::msg::dds_::Time_"):
    sec: int32 = 0
    nanosec: uint32 = 0

    @classmethod
    def of(cls, seconds: float) -> "Time":
        return cls(*divmod(round(seconds * 1e9), 10**9))

    def seconds(self) -> float:
        return float(self.sec + 1e-9 * self.nanosec)


@dataclass
class Header(IdlStruct, typename="std_msgs::msg::dds_::Header_"):
    stamp: Time
    frame_id: str


@dataclass
class Vector3(IdlStruct, typename="geometry_msgs::msg::dds_::Vector3_"):
    x: float64 = 0.0
    y: float64 = 0.0
    z: float64 = 0.0


@dataclass
class Pose(IdlStruct, typename="geometry_msgs::msg::dds_::Pose_"):
    """A `Transform` is laid out alike."""

    position: Vector3
    quaternion: Annotated[list[float], array(float64, 4)]

    @classmethod
    def of(cls, x: float, y: float, yaw: float, pitch: float = 0.0) -> "Pose":
        sin, cos = math.sin(yaw / 2), math.cos(yaw / 2)
        nod, level = math.sin(pitch / 2), math.cos(pitch / 2)
        return cls(Vector3(x, y), [-sin * nod, cos * nod, sin * level, cos * level])


@dataclass
class PoseStamped(IdlStruct, typename="geometry_msgs::msg::dds_::PoseStamped_"):
    header: Header
    pose: Pose


@dataclass
class PoseWithCovarianceStamped(
    IdlStruct, typename="geometry_msgs::msg::dds_::PoseWithCovarianceStamped_"
):
    header: Header
    pose: Pose
    covariance: Annotated[list[float], array(float64, 36)]


@dataclass
class Waypoints(IdlStruct, typename="nav_msgs::msg::dds_::Path_"):
    header: Header
    poses: Annotated[list[PoseStamped], sequence(PoseStamped)]


@dataclass
class Twist(IdlStruct, typename="geometry_msgs::msg::dds_::Twist_"):
    linear: Vector3
    angular: Vector3

    @classmethod
    def of(cls, v: float, w: float) -> "Twist":
        return cls(Vector3(x=v), Vector3(z=w))


@dataclass
class TwistStamped(IdlStruct, typename="geometry_msgs::msg::dds_::TwistStamped_"):
    header: Header
    twist: Twist


@dataclass
class TransformStamped(IdlStruct, typename="geometry_msgs::msg::dds_::TransformStamped_"):
    header: Header
    child_frame_id: str
    transform: Pose


@dataclass
class TFMessage(IdlStruct, typename="tf2_msgs::msg::dds_::TFMessage_"):
    transforms: Annotated[list[TransformStamped], sequence(TransformStamped)]


@dataclass
class Odometry(IdlStruct, typename="nav_msgs::msg::dds_::Odometry_"):
    header: Header
    child_frame_id: str
    pose: Pose
    pose_covariance: Annotated[list[float], array(float64, 36)]
    twist: Twist
    twist_covariance: Annotated[list[float], array(float64, 36)]


@dataclass
class LaserScan(IdlStruct, typename="sensor_msgs::msg::dds_::LaserScan_"):
    header: Header
    angle_min: float32
    angle_max: float32
    angle_increment: float32
    time_increment: float32
    scan_time: float32
    range_min: float32
    range_max: float32
    ranges: Annotated[list[float], sequence(float32)]
    intensities: Annotated[list[float], sequence(float32)] = field(default_factory=list)


@dataclass
class Range(IdlStruct, typename="sensor_msgs::msg::dds_::Range_"):
    """As Humble has it, with no variance."""

    header: Header
    radiation_type: uint8
    field_of_view: float32
    min_range: float32
    max_range: float32
    range: float32


@dataclass
class Clock(IdlStruct, typename="rosgraph_msgs::msg::dds_::Clock_"):
    clock: Time


@dataclass
class Imu(IdlStruct, typename="sensor_msgs::msg::dds_::Imu_"):
    header: Header
    orientation: Annotated[list[float], array(float64, 4)]
    orientation_covariance: Annotated[list[float], array(float64, 9)]
    angular_velocity: Vector3
    angular_velocity_covariance: Annotated[list[float], array(float64, 9)]
    linear_acceleration: Vector3
    linear_acceleration_covariance: Annotated[list[float], array(float64, 9)]

    @classmethod
    def of(cls, header: Header, rate: float) -> "Imu":
        """One with only a gyro."""
        absent, unknown = [-1.0] + [0.0] * 8, [0.0] * 9
        return cls(header, [0, 0, 0, 1], absent, Vector3(z=rate), unknown, Vector3(), absent)


@dataclass
class KeyValue(IdlStruct, typename="diagnostic_msgs::msg::dds_::KeyValue_"):
    key: str
    value: str


@dataclass
class DiagnosticStatus(IdlStruct, typename="diagnostic_msgs::msg::dds_::DiagnosticStatus_"):
    level: uint8
    name: str
    message: str
    hardware_id: str
    values: Annotated[list[KeyValue], sequence(KeyValue)]


@dataclass
class DiagnosticArray(IdlStruct, typename="diagnostic_msgs::msg::dds_::DiagnosticArray_"):
    header: Header
    status: Annotated[list[DiagnosticStatus], sequence(DiagnosticStatus)]


@dataclass
class AckermannDrive(IdlStruct, typename="ackermann_msgs::msg::dds_::AckermannDrive_"):
    steering_angle: float32
    steering_angle_velocity: float32
    speed: float32
    acceleration: float32
    jerk: float32
