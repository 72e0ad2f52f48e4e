"""navground's HL and ORCA behaviours as planners."""

from typing import Any

from navground import core
from sidestep import Observation

from .obstacles import still_points

# The values that a search may try. The first of each is navground's default, if it has one.
SHARED: dict[str, list[Any]] = {
    "speed_share": [1.0, 0.8, 0.6, 0.45],
    "safety_margin": [0.0, 0.05, 0.1, 0.2, 0.3, 0.45],
    "horizon": [5.0, 2.0, 3.0, 8.0],
    "rotation_tau": [0.5, 0.1, 0.2, 0.35],
    "point_radius": [0.05, 0.15, 0.25],
    "reverse_speed": [0.0, 0.4, 0.8],
}
HL: dict[str, list[Any]] = SHARED | {
    "tau": [0.125, 0.03, 0.06, 0.25],
    "eta": [0.5, 0.25, 0.75, 1.0, 1.5],
    "aperture": [3.14159, 1.6, 2.2],
    "barrier_angle": [1.5708, 1.0, 2.0],
}
ORCA: dict[str, list[Any]] = SHARED | {
    "time_horizon": [10.0, 0.7, 1.0, 1.5, 2.0, 3.0, 5.0],
    "effective_center": [False, True],
    "max_neighbors": [1000, 10, 25],
}


class Planner:
    """A behaviour of this `kind`, for the disc that the robot sweeps."""

    def __init__(
        self, kind: str, speed_share: float, point_radius: float, reverse_speed: float, **more: Any
    ) -> None:
        self.behaviour = core.Behavior.make_type(kind)
        self.speed_share, self.point_radius = speed_share, point_radius
        self.reverse_speed = reverse_speed
        for name, value in more.items():
            setattr(self.behaviour, name, value)

    def __call__(self, seen: Observation) -> tuple[float, float]:
        it, robot, (v, w) = self.behaviour, seen.robot, seen.velocity
        if it.kinematics is None:
            it.kinematics = core.kinematics.TwoWheelsDifferentialDriveKinematics(
                max_speed=robot.max_speed,
                wheel_axis=robot.track,
                max_angular_speed=robot.max_turn_rate,
                max_backward_speed=self.reverse_speed,
            )
            it.radius, it.optimal_speed = robot.radius, self.speed_share * robot.max_speed
        it.pose = core.Pose2(seen.pose[:2], seen.pose[2])
        it.twist = core.Twist2((v, 0), w, core.Frame.relative).absolute(it.pose)
        it.target = core.Target.Point(seen.subgoal)
        state = it.environment_state
        state.neighbors = [core.Neighbor(row[:2], row[4], row[2:4]) for row in seen.movers]
        state.static_obstacles = [core.Disc(at, self.point_radius) for at in still_points(seen)]
        command = it.compute_cmd(robot.tick, core.Frame.relative)
        return command.velocity[0], command.angular_speed
