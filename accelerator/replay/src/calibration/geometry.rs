//! How a robot's true motion relates to its odometry and its commands, by least squares over short spans.
//!
//! Driving straight shows the odometry's scale and the lidar's heading. Turning swings the lidar round
//! the pivot, which shows only where one is from the other. So for a base that skids the file's word is
//! taken for how far ahead the lidar is, and for any other, for where it pivots.

use nalgebra::{Matrix2, Vector2};
use sidestep_navigation::chord;
use sidestep_protocol::{Point, Pose, Robot};

use super::response::Integral;
use crate::log_poses::Fix;

/// A span ends after this many metres or radians.
const SPAN: f32 = 0.4;
/// A step between scans that lasts longer than this is left out.
const MAX_STEP_S: f64 = 1.0;
/// There must be this much driving in metres, or turning in radians, to measure by it.
const MIN_DRIVE_M: f32 = 1.0;
const MIN_TURN_RAD: f32 = 3.0;
/// A span that has turned this far gives a gain and a pivot of its own.
const TURNING_RAD: f32 = 0.3;
/// The share of those that is left out of their spread at each end.
const OUTLIERS: f32 = 0.03;
/// A base whose pivot may be this many turning radii from its origin skids. One that seems to pivot
/// within its bounds and this much more does so.
const SKIDS: f32 = 0.2;
const PIVOT_SLACK_M: f32 = 0.005;

/// The sums over some steps from scan to scan.
#[derive(Clone, Copy, Default)]
struct Span {
    /// The distance by odometry, and the turn that was commanded.
    rolled_m: f32,
    commanded_rad: f32,
    /// How the frame that the lidar's mount gives has truly moved.
    moved: Point,
    turned_rad: f32,
}

/// A figure that varies.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Spread {
    pub typical: f32,
    pub ends: [f32; 2],
}

impl Spread {
    fn of(values: impl Iterator<Item = f32>) -> Option<Self> {
        let mut values = Vec::from_iter(values);
        values.sort_by(f32::total_cmp);
        let last =
            values.len().checked_sub(1).filter(|&last| last as f32 * SPAN >= MIN_TURN_RAD)?;
        let at = |share: f32| values[(share * last as f32).round() as usize];
        Some(Self { typical: at(0.5), ends: [at(OUTLIERS), at(1.0 - OUTLIERS)] })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Geometry {
    /// The true distance over the odometry's.
    pub scale: Option<f32>,
    pub gain: Option<Spread>,
    pub pivot_m: Option<Spread>,
    pub mount: Option<Pose>,
}

fn spans(fixes: &[Fix], commanded: Option<&Integral>) -> Vec<Span> {
    let (mut spans, mut span) = (Vec::new(), Span::default());
    for [one, next] in fixes.array_windows() {
        let (rolled, moved) = (
            Pose::between(one.odometry, next.odometry),
            Pose::between(one.location.pose, next.location.pose),
        );
        let is_reversed = moved.yaw * span.turned_rad < -1e-3;
        if !(one.is_fixed
            && next.is_fixed
            && (0.0..MAX_STEP_S).contains(&(next.time_s - one.time_s)))
            || is_reversed
        {
            span = Span::default();
            continue;
        }
        span = Span {
            rolled_m: span.rolled_m + chord(rolled).x,
            commanded_rad: span.commanded_rad
                + commanded.map_or(0.0, |it| it.at(next.time_s) - it.at(one.time_s)) as f32,
            moved: span.moved + chord(moved),
            turned_rad: span.turned_rad + moved.yaw,
        };
        if span.rolled_m.abs().max(span.turned_rad.abs()) >= SPAN {
            spans.push(std::mem::take(&mut span));
        }
    }
    spans
}

/// How the frame moves for each metre that is rolled, and for each radian that it turns.
fn regress(spans: &[Span]) -> Option<[Point; 2]> {
    // A little weight keeps a log with no turn, or no drive, from being singular.
    let (mut squares, mut products) = (Matrix2::identity() * 1e-4, Matrix2::zeros());
    for span in spans {
        let causes = Vector2::new(span.rolled_m, span.turned_rad);
        squares += causes * causes.transpose();
        products += causes * Vector2::new(span.moved.x, span.moved.y).transpose();
    }
    let fit: Matrix2<f32> = squares.try_inverse()? * products;
    Some([0, 1].map(|cause| Point::new(fit[(cause, 0)], fit[(cause, 1)])))
}

impl Geometry {
    pub fn of(fixes: &[Fix], commanded: Option<&Integral>, robot: &Robot) -> Self {
        let spans = spans(fixes, commanded);
        let turning = || spans.iter().filter(|span| span.turned_rad.abs() >= TURNING_RAD);
        let steered = turning().filter(|span| span.commanded_rad * span.turned_rad > 0.0);
        let gain = Spread::of(steered.map(|span| span.turned_rad / span.commanded_rad));
        let has_driven = spans.iter().map(|span| span.rolled_m.abs()).sum::<f32>() >= MIN_DRIVE_M;
        let Some([per_m, per_rad]) = regress(&spans).filter(|_| has_driven) else {
            return Self { gain, ..Self::default() };
        };
        // A lidar that is turned to the left sees the robot drive to its right.
        let (old, turn) = (robot.sensor.mounts()[0], Point::toward(-per_m.bearing()));
        let from_pivot = |per_rad: Point| {
            let Point { x, y } = per_rad.rotated(turn);
            Point::new(y, -x) + old.position().rotated(turn)
        };
        let ahead_m = |span: &Span| {
            from_pivot((span.moved - per_m * span.rolled_m) * (1.0 / span.turned_rad)).x
        };
        let (mut mount, mut pivot_m) = (Pose { yaw: old.yaw + turn.bearing(), ..old }, None);
        if let Some(ahead_m) = Spread::of(turning().map(ahead_m)) {
            let (seeming_m, [min_m, max_m]) = (old.x - ahead_m.typical, robot.motion.pivot_m);
            let skids = robot.motion.max_pivot_m() >= SKIDS * robot.footprint.turning_radius();
            if !skids && !(min_m - PIVOT_SLACK_M..=max_m + PIVOT_SLACK_M).contains(&seeming_m) {
                mount.x = ahead_m.typical + min_m.midpoint(max_m);
            }
            let [near_m, far_m] = ahead_m.ends;
            pivot_m = Some(Spread {
                typical: mount.x - ahead_m.typical,
                ends: [mount.x - far_m, mount.x - near_m],
            });
            mount.y = from_pivot(per_rad).y;
        }
        Self { scale: Some(per_m.norm()), gain, pivot_m, mount: Some(mount) }
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use sidestep_protocol::{Location, Twist};

    use super::*;

    #[test]
    fn a_lidar_that_is_not_where_the_log_says_is_found_on_a_base_that_does_not_skid() {
        let robot = sidestep_formats::read_robot(Path::new("burger")).unwrap();
        let (stated, truth) = (robot.sensor.mounts()[0], Pose::new(0.06, -0.04, 0.07));
        let mut body = Pose::default();
        let fixes = Vec::from_iter((0..600).map(|step| {
            let [v, w] = [[0.2, 0.0], [0.0, 1.0], [0.2, -0.5]][step / 50 % 3];
            body = body.then(Twist::new(v, w).arc(0.1));
            let pose = body.then(truth).then(Pose::between(stated, Pose::default()));
            let (location, time_s) = (Location { pose, error_m: None }, 0.1 * step as f64);
            Fix { time_s, odometry: body, location, is_matched: true, is_fixed: true }
        }));
        let miss = Pose::between(truth, Geometry::of(&fixes, None, &robot).mount.unwrap());
        assert!(miss.position().norm() < 0.003 && miss.yaw.abs() < 0.003, "{miss:?}");
    }
}
