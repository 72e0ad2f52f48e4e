//! This crate's CUDA twins: a header beside each file, its constants, and the structs passed to it.
//!
//! The headers give the same bits as the Rust does. `body`, `bindings`, `query`, `fusion`,
//! `gyro`, `look_around`, `turn_round` and `policy` run on one thread. The others share one robot's work among the
//! threads of a block that is one warp.

use sidestep_device::twin_source;
use sidestep_types::{Base, Detour, Footprint, Outline, Point, Robot};

use crate::bindings::*;
use crate::body::ASKED_BRAKING;
use crate::bundles::{EachGroup, MAX_BUNDLES};
use crate::doubt::*;
use crate::escape::*;
use crate::escape_map::*;
use crate::escape_search::*;
use crate::fusion::MAX_MAGNITUDE;
use crate::guard::{BISECTIONS, SEARCH_POSES};
use crate::gyro::{BIAS_SAMPLES, MAX_BIAS};
use crate::local_grid::CELLS;
use crate::look_around::{LookAround, STALLED_SPEED, View};
use crate::mask::BINS;
use crate::memory::{DRIFT, HALF_CELL, MAX_SLIP_RAD, MIN_SLIP_CELLS, MIN_TURN_RAD, beat};
use crate::policy::*;
use crate::query::{MIN_MISS_SPEED, MISS_BASE_M};
use crate::sight::*;
use crate::sizes::Sizes;
use crate::stop::*;
use crate::sweep::Sweep;
use crate::tracker::*;
use crate::turn_round::*;
use crate::weave::Weave;

/// The name and text of each header. They include those of `sidestep_types`.
#[rustfmt::skip]
pub const HEADERS: &[(&str, &str)] = &[
    ("bindings.cuh", twin_source! { "bindings.cuh":
        unsigned { MAX_INPUTS = Bindings::MAX_INPUTS, UNBOUND }
        enum Turning: unsigned {
            DEVIATION = Turning::Deviation, RATE = Turning::Rate, WHEELS = Turning::Wheels
        }
        sizeof { Scale, Feed, OutputBinding, Controls }
    }),
    ("bitmap.cuh", include_str!("bitmap.cuh")),
    ("body.cuh", twin_source! { "body.cuh":
        float { ASKED_BRAKING }
        unsigned {
            MAX_DELAY_TICKS = Base::MAX_DELAY_TICKS, MAX_SENSORS = Robot::MAX_SENSORS,
            MAX_MOUNTS = Robot::MAX_MOUNTS
        }
        sizeof { Chassis }
    }),
    ("doubt.cuh", twin_source! { "doubt.cuh": float { MEASURED_M, MAX_DIP_M, SCAN_WEIGHT, UNMEASURED_M, AGEING_SPEED } }),
    ("escape.cuh", twin_source! { "escape.cuh" in escape:
        float { TOUCH_M, COARSENING, OWN_CELLS, NEW_GOAL_CELLS, DETOUR_STEP_RAD = Detour::STEP_RAD }
        unsigned {
            MAX_SCROLLS, MAX_COARSENINGS, ROUTE, MIN_LEAD, MAX_LEAD, SEARCH_EVERY_MS, QUICK_SEARCH_MS, SNAGS,
            MAX_BUSY_TICKS
        }
    }),
    ("escape_map.cuh", twin_source! { "escape_map.cuh" in escape:
        float { MARGIN }
        unsigned {
            SIDE, ROW_BYTES, BORDER, TOUCHING, TIGHT, CRAMPED, NEAR, ROOMY, BLOCKED, LEFT, BELOW, RING_0 = ring(0),
            RING_1 = ring(1), RING_2 = ring(2), RING_4 = ring(4), RING_5 = ring(5)
        }
    }),
    ("escape_search.cuh", twin_source! { "escape_search.cuh" in escape:
        float { MAX_GOAL_CELLS } unsigned { CELLS_PER_TICK, QUEUE, STRAIGHT, DIAGONAL, EDGE_TOLL, CELL_BITS }
    }),
    ("fusion.cuh", twin_source! { "fusion.cuh": float { MAX_MAGNITUDE } }),
    ("guard.cuh", twin_source! { "guard.cuh": unsigned { BISECTIONS, SEARCH_POSES } }),
    ("gyro.cuh", twin_source! { "gyro.cuh": float { MAX_BIAS, BIAS_SAMPLES } }),
    ("local_grid.cuh", twin_source! { "local_grid.cuh": unsigned { CELLS } }),
    ("look_around.cuh", twin_source! { "look_around.cuh": float { STALLED_SPEED } }),
    ("marks.cuh", include_str!("marks.cuh")),
    ("memory.cuh", twin_source! { "memory.cuh": float { DRIFT, MAX_SLIP_RAD, MIN_SLIP_CELLS, MIN_TURN_RAD, HALF_CELL } }),
    ("policy.cuh", twin_source! { "policy.cuh":
        float {
            TURN_GAIN, TURN_ONLY_RAD, SKEW_RAD, CHANGE_SIDE, APPROACH_S, CLOSE_IN, SMALL_GOAL, BACK_OFF_TIME,
            BACK_OFF_SPEED, SAME_PLACE, TURN_AWAY_RAD, TURN_AWAY_RATE, DETOUR_PULL, DETOUR_SLOWING, FACING_RAD
        }
        unsigned { MAX_RETRIES, MAX_LOOKS = LookAround::MAX_LOOKS }
    }),
    ("query.cuh", twin_source! { "query.cuh": float { MISS_BASE_M, MIN_MISS_SPEED } sizeof { SectorInputs } }),
    ("sectoring.cuh", include_str!("sectoring.cuh")),
    ("sight.cuh", twin_source! { "sight.cuh":
        float { HORIZON, SOLID_M, EDGE_M, EDGE_ON, BLIND_SPREAD_RAD, SHADOW_STEP }
        unsigned { POINTS, SHADOW_DOTS }
    }),
    ("stop.cuh", twin_source! { "stop.cuh":
        float { BRAKING_SHARE, STEP_CELLS, MIN_ARC_SPEED, SKIP_SLACK_M, STRAY_M } unsigned { MAX_POSES, RESET_ARCS }
    }),
    ("sweep.cuh", twin_source! { "sweep.cuh":
        unsigned { MAX_BUNDLES, BINS, BEAMS_A_CONE = Sweep::BEAMS_A_CONE } sizeof { Beams }
    }),
    ("tracker.cuh", twin_source! { "tracker.cuh":
        float {
            TRACKED_M, MERGE_M, GATE_M, GATE_SPEED, COMPANION_M, MAX_ERROR_M, MIN_SPEED, MAX_SPEED, INSIDE_M,
            MAX_ASIDE, ABSENT_M
        }
        unsigned { TRACKED_LIDARS, MEMORY_MS, MIN_AGE_MS, KEYFRAME_MS, HOLD_MS }
    }),
    ("turn_round.cuh", twin_source! { "turn_round.cuh":
        float { BEGIN_RAD, END_RAD, BEHIND_RAD, TURNING_GAIN, BACKING_SPEED, BACKING_RATE, HELD_RADII, SHUNT_RADII }
        unsigned { HELD_MS, MAX_SHUNTS }
    }),
];

/// The `Feed` of `bindings.cuh`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Feed {
    /// The quantity, and the first and the count of its sectors.
    code: [u32; 3],
    scale: Scale,
}

impl Feed {
    /// Flattens one of [`Bindings::inputs`].
    pub fn new(&(quantity, scale): &(Quantity, Scale)) -> Self {
        Self { code: quantity.code().map(u32::from), scale }
    }
}

/// The `SectorInputs` of `query.cuh`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct SectorInputs {
    indices: [u32; 2],
    scales: [Scale; 2],
    sees_movers: u32,
}

impl SectorInputs {
    /// Flattens the per-sector inputs of `bindings`, which may have none.
    pub fn new(bindings: &Bindings) -> Self {
        let inputs = [Quantity::Direction, Quantity::Range].map(|which| bindings.input(which));
        Self {
            indices: inputs.map(|at| at.map_or(UNBOUND, |at| at as u32)),
            scales: inputs.map(|at| at.map_or(Scale::SAME, |at| bindings.inputs()[at].1)),
            sees_movers: bindings.sees_movers().into(),
        }
    }
}

/// The `Chassis` of `body.cuh`: all that steering needs to know of a robot.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Chassis {
    /// The number of a polygon's corners. It is 0 for a disc, and 1 for a rectangle.
    shape: u32,
    /// The turning radius, and a rectangle's middle, half length and half width.
    outline: [f32; 4],
    corners: [[f32; 2]; Outline::MAX_CORNERS],
    /// The top speed and turn rate, and their accelerations.
    limits: [f32; 4],
    track_m: f32,
    blind_speed: f32,
    pivot_m: [f32; 2],
    turn_gain: [f32; 2],
    lag_s: f32,
    sizes: Sizes,
    view: View,
    weave: Weave,
    mapping: Mapping,
    tick_s: f32,
    delay_ticks: u32,
    timeout_ms: u32,
    has_gyro: u32,
}

fn pair(Point { x, y }: Point) -> [f32; 2] {
    [x, y]
}

impl Chassis {
    /// Flattens `robot`.
    pub fn new(robot: &Robot) -> Self {
        let (base, radius_m) = (robot.base, robot.footprint.turning_radius());
        let (mut outline, mut corners) = ([radius_m, 0.0, 0.0, 0.0], [[0.0; 2]; _]);
        let shape = match robot.footprint {
            Footprint::Rectangle { front_m, rear_m, width_m } => {
                outline =
                    [radius_m, 0.5 * (front_m - rear_m), 0.5 * (front_m + rear_m), 0.5 * width_m];
                1
            }
            Footprint::Polygon(polygon) => polygon.corners().len() as u32,
            _ => 0,
        };
        let own = robot.footprint.corners().unwrap_or_default();
        corners.iter_mut().zip(own).for_each(|(flat, corner)| *flat = pair(corner));
        Self {
            shape,
            outline,
            corners,
            limits: [base.top.v, base.top.w, base.acceleration.v, base.acceleration.w],
            track_m: base.track_m,
            blind_speed: base.blind_speed,
            pivot_m: robot.motion.pivot_m,
            turn_gain: robot.motion.turn_gain,
            lag_s: robot.motion.lag_s,
            sizes: Sizes::of(robot),
            view: View::of(robot),
            weave: Weave::of(robot),
            mapping: Mapping::of(robot),
            tick_s: robot.tick_s(),
            delay_ticks: base.delay_ticks.into(),
            timeout_ms: Policy::new(robot).timeout_ms,
            has_gyro: robot.has_gyro.into(),
        }
    }
}

/// The range from a sensor at `mount` within which an instantaneous sweep affects the guard.
pub fn guard_reach_m(robot: &Robot, mount: Point) -> f32 {
    // The robot is within a cell of the grid's centre, and a cell is two spacings.
    Sizes::of(robot).cell_m * (0.5 * HORIZON + 1.0) + mount.norm()
}

/// The `Beams` of `sweep.cuh`: what all instantaneous sweeps from one mount share.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Beams {
    sensor: u32,
    is_cone: u32,
    beat: [u32; 2],
    mount: [f32; 2],
    turn: [f32; 2],
    stride_rad: f32,
    min_range_m: f32,
    max_range_m: f32,
    cover_m: f32,
    dense_m: f32,
    edged_m: f32,
    count: u32,
    bundle_size: u32,
    bundles: u32,
    wraps: u32,
    is_masked: u32,
    ignored: [u32; BINS.div_ceil(32)],
    shadows: [u32; BINS.div_ceil(32)],
    directions: [[f32; 2]; MAX_BUNDLES],
}

impl Beams {
    /// Flattens the beam layout of `sweep`, which the sensor of `robot` with this `index` takes.
    pub fn new(robot: &Robot, index: usize, sweep: &Sweep) -> Self {
        let (mut directions, mut bundles) = ([[0.0; 2]; MAX_BUNDLES], 0);
        sweep.bundles(&robot.footprint).each(|group| {
            for lane in 0..group.count {
                directions[bundles as usize] = pair(group.directions.get(lane));
                bundles += 1;
            }
        });
        let sensor = robot.sensors().nth(index).expect("it is the robot's own");
        let Reach { cover_m, dense_m, is_cone } =
            Sizes::of(robot).reach(index, sensor.kind(), sweep);
        Self {
            sensor: index as u32,
            is_cone: is_cone.into(),
            beat: beat(sensor).map(u32::from),
            mount: pair(sweep.mount.position()),
            turn: pair(Point::toward(sweep.scan.step_rad)),
            stride_rad: sweep.spacing_rad() * sweep.bundle_size() as f32,
            min_range_m: sweep.min_range_m,
            max_range_m: sweep.max_range_m,
            cover_m,
            dense_m,
            edged_m: sweep.edged_m(&robot.footprint),
            count: sweep.scan.ranges.len() as u32,
            bundle_size: sweep.bundle_size() as u32,
            bundles,
            wraps: sweep.wraps().into(),
            is_masked: (sweep.mask != Default::default()).into(),
            ignored: sweep.mask.ignored,
            shadows: sweep.mask.shadows,
            directions,
        }
    }
}
