//! This crate's CUDA twins: a header beside each file, its constants, and the structs passed to it.
//!
//! The headers give the same bits as the Rust does. `body`, `bindings`, `query`, `fusion` and
//! `policy` run on one thread. The others share one robot's work among the threads of a block that
//! is one warp.

use sidestep_device::twin_source;
use sidestep_types::{Base, Footprint, Point, Robot};

use crate::bindings::*;
use crate::body::ASKED_BRAKING;
use crate::fusion::MAX_MAGNITUDE;
use crate::guard::*;
use crate::local_grid::CELLS;
use crate::policy::*;
use crate::sight::{HORIZON, POINTS};
use crate::sweep::{MAX_BUNDLES, Sweep};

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
    ("body.cuh", twin_source! { "body.cuh":
        float { ASKED_BRAKING } unsigned { MAX_DELAY_TICKS = Base::MAX_DELAY_TICKS }
        sizeof { Chassis }
    }),
    ("fusion.cuh", twin_source! { "fusion.cuh": float { MAX_MAGNITUDE } }),
    ("guard.cuh", twin_source! { "guard.cuh":
        float { BRAKING_SHARE, STEP_CELLS, DRIFT, KEPT_RADII, MIN_ARC_SPEED }
        unsigned { MAX_POSES, RESET_ARCS, BISECTIONS }
    }),
    ("local_grid.cuh", twin_source! { "local_grid.cuh": unsigned { CELLS } }),
    ("policy.cuh", twin_source! { "policy.cuh":
        float {
            TURN_GAIN, TURN_ONLY_RAD, SKEW_RAD, CHANGE_SIDE, APPROACH_S, BACK_OFF_TIME,
            BACK_OFF_SPEED, SAME_PLACE, TURN_AWAY_RAD, TURN_AWAY_RATE
        }
        unsigned { MAX_RETRIES }
    }),
    ("query.cuh", twin_source! { "query.cuh": sizeof { SectorInputs } }),
    ("sectoring.cuh", include_str!("sectoring.cuh")),
    ("sight.cuh", twin_source! { "sight.cuh": float { HORIZON } unsigned { POINTS } }),
    ("sweep.cuh", twin_source! { "sweep.cuh":
        unsigned { MAX_BUNDLES, BEAMS_A_CONE = Sweep::BEAMS_A_CONE } sizeof { Beams }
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
}

impl SectorInputs {
    /// Flattens the per-sector inputs of `bindings`, which may have none.
    pub fn new(bindings: &Bindings) -> Self {
        let inputs = [Quantity::Direction, Quantity::Range].map(|which| bindings.input(which));
        Self {
            indices: inputs.map(|at| at.map_or(UNBOUND, |at| at as u32)),
            scales: inputs.map(|at| at.map_or(Scale::SAME, |at| bindings.inputs()[at].1)),
        }
    }
}

/// The `Chassis` of `body.cuh`: all that steering needs to know of a robot.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Chassis {
    is_disc: u32,
    /// The turning radius, and a rectangle's middle, half length and half width.
    outline: [f32; 4],
    /// The top speed and turn rate, and their accelerations.
    limits: [f32; 4],
    track_m: f32,
    blind_speed: f32,
    margin_m: f32,
    tick_s: f32,
    cell_m: f32,
    delay_ticks: u32,
    timeout_ms: u32,
}

impl Chassis {
    /// Flattens `robot`.
    pub fn new(robot: &Robot) -> Self {
        let (base, radius_m) = (robot.base, robot.footprint.turning_radius());
        let (is_disc, outline) = match robot.footprint {
            Footprint::Rectangle { front_m, rear_m, width_m } => {
                (0, [radius_m, 0.5 * (front_m - rear_m), 0.5 * (front_m + rear_m), 0.5 * width_m])
            }
            _ => (1, [radius_m, 0.0, 0.0, 0.0]),
        };
        Self {
            is_disc,
            outline,
            limits: [base.top.v, base.top.w, base.acceleration.v, base.acceleration.w],
            track_m: base.track_m,
            blind_speed: base.blind_speed,
            margin_m: base.margin_m,
            tick_s: robot.tick_s(),
            cell_m: Guard::cell_m(robot),
            delay_ticks: base.delay_ticks.into(),
            timeout_ms: Policy::new(robot).timeout_ms,
        }
    }
}

/// The range from a sensor at `mount` within which an instantaneous sweep affects the guard.
pub fn guard_reach_m(robot: &Robot, mount: Point) -> f32 {
    // The robot is within a cell of the grid's centre, and a cell is two spacings.
    Guard::cell_m(robot) * (0.5 * HORIZON + 1.0) + mount.norm()
}

/// The `Beams` of `sweep.cuh`: what all instantaneous sweeps of one sensor share.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Beams {
    mount: [f32; 2],
    turn: [f32; 2],
    step_rad: f32,
    min_range_m: f32,
    max_range_m: f32,
    count: u32,
    bundle_size: u32,
    bundles: u32,
    wraps: u32,
    directions: [[f32; 2]; MAX_BUNDLES],
}

impl Beams {
    /// Flattens the beam layout of `sweep`.
    pub fn new(sweep: &Sweep, footprint: Footprint) -> Self {
        let pair = |Point { x, y }: Point| [x, y];
        let (mut directions, mut bundles) = ([[0.0; 2]; MAX_BUNDLES], 0);
        for (direction, bundle) in directions.iter_mut().zip(sweep.bundles(footprint)) {
            (*direction, bundles) = (pair(bundle.direction), bundles + 1);
        }
        Self {
            mount: pair(sweep.mount.position()),
            turn: pair(Point::toward(sweep.scan.step_rad)),
            step_rad: sweep.scan.step_rad,
            min_range_m: sweep.min_range_m,
            max_range_m: sweep.max_range_m,
            count: sweep.scan.ranges.len() as u32,
            bundle_size: sweep.bundle_size() as u32,
            bundles,
            wraps: sweep.wraps().into(),
            directions,
        }
    }
}
