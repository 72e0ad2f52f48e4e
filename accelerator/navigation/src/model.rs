//! The planners' model of the robot, with the sizes derived from its description.

use sidestep_steer::Sizes;
use sidestep_types::{Base, Footprint, Point, Robot, Sensor};

/// The map's cells in a turning radius.
const CELLS_PER_RADIUS: f32 = 6.0;
/// The guard keeps the robot's margin and up to 0.09 radii more from where it has rounded a hit to.
/// Plans keep this many radii more than the margin, so that the guard seldom has to cut them.
const EXTRA_MARGIN: f32 = 0.12;
/// The horizon is the time to cover this many turning radii at top speed, clamped to these times.
const HORIZON_RADII: f32 = 13.0;
const HORIZON_S: [f32; 2] = [2.0, 5.0];

/// A base that skids hardly turns while it speeds up or brakes hard. So if odometry may have this share
/// of a turn wrong, or once the base has shown that it skids, plans use this share of its acceleration.
const SKIDDING_ERROR: f32 = 0.25;
const GENTLE: f32 = 0.6;

/// The speed in m/s at which a robot backs away from a mover: if its lidar covers over this angle, and if not.
const REVERSE_SPEED: f32 = 0.8;
const ALL_ROUND_RAD: f32 = 5.8;
const BLIND_REVERSE_SPEED: f32 = 0.4;
/// A mover is leaving the view once it is within this angle of its edge.
const VIEW_MARGIN_RAD: f32 = 0.35;

/// Planning parameters for one kind of sensor. Lengths are in turning radii.
struct SensorProfile {
    /// The share of top speed that it uses.
    speed: f32,
    /// The maximum heading error at which it drives. Beyond that it turns on the spot, to see ahead
    /// and to keep its room.
    turn_only_rad: f32,
    /// A gap of under this costs up to this multiple of top speed for each second.
    close: f32,
    close_cost: f32,
    /// How far sectors are mapped. Further off, they are too coarse to tell a gap from a wall.
    sector_reach: f32,
}

const LIDAR: SensorProfile = SensorProfile {
    speed: 1.0,
    turn_only_rad: 1.5,
    close: 0.5,
    close_cost: 0.6,
    sector_reach: 12.0,
};
/// Sonars report only an object's nearest point, smear it over their cones, and lose echoes.
const SONARS: SensorProfile = SensorProfile {
    speed: 0.6,
    turn_only_rad: 0.35,
    close: 1.2,
    close_cost: 1.0,
    sector_reach: 1.5,
};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Model {
    pub footprint: Footprint,
    /// The corners of its bounding box, unless it is a disc.
    pub corners: Option<[Point; 4]>,
    /// For movers, it is the box with these minimum and maximum corners, grown by `rounding_m`.
    pub core: [Point; 2],
    pub rounding_m: f32,
    pub base: Base,
    #[cfg(feature = "cuda")]
    pub chassis: sidestep_steer::twin::Chassis,
    pub tick_s: f32,
    /// The turning radius.
    pub radius_m: f32,
    pub half_width_m: f32,
    /// The side of a cell of the map.
    pub cell_m: f32,
    /// The clearance that plans keep from static obstacles.
    pub margin_m: f32,
    /// The gap below which a plan costs more, and the maximum of that cost.
    pub close_m: f32,
    pub close_cost: f32,
    /// The maximum speed of a plan.
    pub cruise_speed: f32,
    /// The maximum heading error at which a plan drives.
    pub turn_only_rad: f32,
    /// How far sectors are mapped.
    pub sector_reach_m: f32,
    /// How far ahead plans look.
    pub horizon_s: f32,
    /// The share of top speed at which a plan may back away from a mover.
    pub reverse_share: f32,
    pub sees_behind: bool,
    /// The cosine of the bearing at which a mover begins to leave the view, or -1 if none does.
    pub view_cosine: f32,
}

impl Model {
    pub fn new(robot: &Robot) -> Self {
        if Sizes::of(robot).turn_error > SKIDDING_ERROR {
            Self::gentle(robot)
        } else {
            Self::of(robot)
        }
    }

    /// The model for a base that turns as it is told only if it is driven gently.
    pub fn gentle(robot: &Robot) -> Self {
        let mut robot = robot.clone();
        robot.base.acceleration.v *= GENTLE;
        Self::of(&robot)
    }

    fn of(robot: &Robot) -> Self {
        let Robot { footprint, base, .. } = *robot;
        let radius_m = footprint.turning_radius();
        let profile = if matches!(robot.sensor, Sensor::Lidar(_)) { LIDAR } else { SONARS };
        let [_, range_m] = robot.sensor.range_m();
        let [front_left, _, rear_right, _] = footprint.box_corners().unwrap_or_default();
        let (sees_behind, view_cosine) = match robot.sensor {
            Sensor::Lidar(lidar) if lidar.fov_rad > ALL_ROUND_RAD => (true, -1.0),
            Sensor::Lidar(lidar) => (false, Point::toward(0.5 * lidar.fov_rad - VIEW_MARGIN_RAD).x),
            _ => (false, -1.0),
        };
        let reverse_speed = if sees_behind { REVERSE_SPEED } else { BLIND_REVERSE_SPEED };
        Self {
            footprint,
            corners: footprint.box_corners(),
            core: [rear_right, front_left],
            rounding_m: if footprint.box_corners().is_some() { 0.0 } else { radius_m },
            base,
            #[cfg(feature = "cuda")]
            chassis: sidestep_steer::twin::Chassis::new(robot),
            tick_s: robot.tick_s(),
            radius_m,
            half_width_m: footprint.half_width_m(),
            cell_m: radius_m / CELLS_PER_RADIUS,
            margin_m: base.margin_m + EXTRA_MARGIN * radius_m,
            // A base that skids needs the room for that, or the guard may not let it turn.
            close_m: profile.close * radius_m + 2.0 * robot.motion.max_pivot_m(),
            close_cost: profile.close_cost,
            cruise_speed: profile.speed * base.top.v,
            turn_only_rad: profile.turn_only_rad,
            sector_reach_m: range_m.min(profile.sector_reach * radius_m),
            horizon_s: (HORIZON_RADII * radius_m / base.top.v).clamp(HORIZON_S[0], HORIZON_S[1]),
            reverse_share: (reverse_speed / base.top.v).min(1.0),
            sees_behind,
            view_cosine,
        }
    }
}
