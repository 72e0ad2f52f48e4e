//! The ground that a robot may sweep if it obeys a command for one tick, and then stops.
//!
//! There are two ways to stop. Braking stays on the arc. A reset just tells the motors to stop, so
//! speed and turn die away at their own rates, which leaves the arc.
//!
//! A path is that of a base with the middle turn gain and no slip. Every other motion within the
//! robot's bounds is covered to first order: a pivot off the origin shifts the body by the change in
//! its heading, and each error of gain or lag turns it about the place where the error arose.
//! That counts from the last scan, since the marks are where things were then.

use sidestep_types::{Base, Footprint, Frame, MotionBounds, Point, Robot, Twist};

use crate::body;

/// The share of the base's stated braking that a stop is planned with. Commands ask for more.
pub const BRAKING_SHARE: f32 = 0.65;
/// No part of the robot moves more than this many cells between checked poses.
pub(crate) const STEP_CELLS: f32 = 0.5;
/// The maximum number of poses checked. A longer stop would not fit the grid, and is refused.
pub(crate) const MAX_POSES: usize = 128;
/// The number of arcs that approximate a stop by reset while it has both speed and turn.
pub(crate) const RESET_ARCS: usize = 3;
/// Below this speed or turn rate, such a stop stays on the arc to within millimetres.
pub(crate) const MIN_ARC_SPEED: f32 = 0.002;
/// A measured motion that would stop within this distance is taken for noise.
pub(crate) const STRAY_M: f32 = 0.001;
/// A pose is skipped only if it is clear by this much, so that rounding never changes an answer.
pub(crate) const SKIP_SLACK_M: f32 = 1e-4;

/// One pose of a stop, in the frame of the robot at its start.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Waypoint {
    pub frame: Frame,
    /// The most that the heading may be off by.
    error_rad: f32,
    /// The sum of each part of that error times the place where it arose.
    moment: Point,
    /// No part of the robot can be further than this from where `frame` has it.
    error_m: f32,
}

const START: Waypoint =
    Waypoint { frame: Frame::IDENTITY, error_rad: 0.0, moment: Point::new(0.0, 0.0), error_m: 0.0 };

pub(crate) type Path = heapless::Vec<Waypoint, MAX_POSES>;

/// Both ways of stopping.
pub(crate) struct Paths {
    pub braked: Path,
    /// It is empty where a reset would stay on the arc.
    pub reset: Path,
    /// How many poses they begin with in common.
    shared: usize,
    /// For each, the inverse of the most that a gap can shrink from one pose to the next.
    poses_per_m: [f32; 2],
}

impl Paths {
    pub const fn new() -> Self {
        Self { braked: Path::new(), reset: Path::new(), shared: 0, poses_per_m: [0.0; 2] }
    }

    /// The poses of both.
    pub fn poses(&self) -> usize {
        self.braked.len() + self.reset.len()
    }

    /// Each pose once.
    fn iter(&self) -> impl Iterator<Item = &Waypoint> {
        self.braked.iter().chain(self.reset.iter().skip(self.shared))
    }
}

/// What a stop starts from.
#[derive(Clone, Copy)]
pub(crate) struct Approach<'a> {
    /// The velocity by odometry.
    pub measured: Twist,
    /// The commands sent, newest first.
    pub sent: &'a [Twist; Base::MAX_DELAY_TICKS + 1],
    pub sensor_age_s: f32,
}

/// Plans and checks the stops of one robot.
#[derive(Clone, Debug)]
pub(crate) struct Stops {
    pub footprint: Footprint,
    pub radius_m: f32,
    pub base: Base,
    motion: MotionBounds,
    max_pivot_m: f32,
    /// The heading when the marks were made, and the error that the turn since then has left.
    scanned: Point,
    start: Waypoint,
    pub tick_s: f32,
    step_m: f32,
}

impl Stops {
    /// All 0, so that a board need not keep a copy in its flash.
    pub const ZERO: Self = {
        let (mut base, mut motion) =
            (Base::new(0.0, Twist::ZERO, Twist::ZERO), MotionBounds::IDEAL);
        (base.margin_m, motion.turn_gain) = (0.0, [0.0; 2]);
        let footprint = Footprint::Disc { radius_m: 0.0 };
        let (scanned, mut start) = (Point::new(0.0, 0.0), START);
        start.frame.heading = scanned;
        Self {
            footprint,
            radius_m: 0.0,
            base,
            motion,
            max_pivot_m: 0.0,
            scanned,
            start,
            tick_s: 0.0,
            step_m: 0.0,
        }
    };

    pub fn new(robot: &Robot, cell_m: f32) -> Self {
        let Robot { footprint, base, motion, .. } = *robot;
        let (radius_m, tick_s) = (footprint.turning_radius(), robot.tick_s());
        let (max_pivot_m, step_m) = (motion.max_pivot_m(), STEP_CELLS * cell_m);
        let (scanned, start) = (START.frame.heading, START);
        Self { footprint, radius_m, base, motion, max_pivot_m, scanned, start, tick_s, step_m }
    }

    /// Allows for the slip of the turn since the robot had the heading `scanned`, in its own frame.
    /// Odometry may have that turn wrong by the share `turn_error`.
    pub fn set_scanned(&mut self, scanned: Point, turn_error: f32) {
        let (chord, pivot_m) = ((scanned - START.frame.heading).norm(), self.max_pivot_m);
        let error_rad = turn_error * chord;
        let error_m = error_rad * (self.radius_m + pivot_m) + pivot_m * chord;
        (self.scanned, self.start) = (scanned, Waypoint { error_rad, error_m, ..START });
    }

    /// Fills in both ways of stopping after `command`, unless one is too long.
    pub fn plan(&self, command: Twist, approach: Approach, paths: &mut Paths) -> Option<()> {
        let Paths { braked, reset, shared, .. } = paths;
        braked.clear();
        reset.clear();
        let twist = self.lead_in(braked, command, approach)?;
        *shared = braked.len();
        let stopping_s = body::stopping_time(&self.base, twist);
        if twist.v.abs() >= MIN_ARC_SPEED && twist.w.abs() >= MIN_ARC_SPEED {
            reset.extend_from_slice(braked).ok()?;
            let rate = self.base.acceleration;
            let arc_s = (twist.v.abs() / rate.v).min(twist.w.abs() / rate.w) / RESET_ARCS as f32;
            let rest = (0..RESET_ARCS)
                .try_fold(twist, |twist, _| self.obey(reset, twist, Twist::ZERO, arc_s, 0.0))?;
            // The rest is a straight line or a turn on the spot, which one arc follows exactly.
            self.obey(reset, rest, Twist::ZERO, stopping_s, 0.0)?;
        }
        // Constant deceleration covers the same distance as half the time at full speed.
        let late_s = approach.sensor_age_s + self.motion.lag_s;
        self.extend(braked, twist, late_s + 0.5 * stopping_s / BRAKING_SHARE, 0.0)?;
        self.finish(paths);
        Some(())
    }

    /// Works out once what [`Self::clears`] needs for every point.
    fn finish(&self, Paths { braked, reset, poses_per_m, .. }: &mut Paths) {
        *poses_per_m = [braked, reset]
            .map(|path| path.last().map_or(0.0, |last| 1.0 / self.max_shrink_m(last)));
    }

    /// Appends to `path` the delayed commands and then `command`. Returns the last velocity.
    fn lead_in(&self, path: &mut Path, command: Twist, approach: Approach) -> Option<Twist> {
        let (Approach { measured, sent, .. }, rate) = (approach, self.base.acceleration);
        let real = |speed: f32, rate: f32, lever_m: f32| {
            if speed * speed * lever_m < 2.0 * rate * STRAY_M { 0.0 } else { speed }
        };
        let measured =
            Twist::new(real(measured.v, rate.v, 1.0), real(measured.w, rate.w, self.radius_m));
        // Encoders can fail, so the robot is assumed to move at least as fast as commanded.
        let faster = |measured: f32, commanded: f32| {
            if commanded.abs() > measured.abs() { commanded } else { measured }
        };
        let (under_way, commanded) = sent.split_at(self.base.delay_ticks.into());
        let twist =
            Twist::new(faster(measured.v, commanded[0].v), faster(measured.w, commanded[0].w));
        let twist = (under_way.iter().rev())
            .try_fold(twist, |twist, &command| self.obey(path, twist, command, self.tick_s, 0.0))?;
        // A base that lags carries on with its old turn rate for that long.
        let lag_rad = self.motion.lag_s * self.motion.turn_gain[1] * (command.w - measured.w).abs();
        self.obey(path, twist, command, self.tick_s, lag_rad)
    }

    /// Appends to `path` the motion under `command` for `seconds`. Returns the last velocity.
    fn obey(
        &self,
        path: &mut Path,
        from: Twist,
        command: Twist,
        seconds: f32,
        lag_rad: f32,
    ) -> Option<Twist> {
        let (twist, mean) = body::follow(&self.base, from, command, seconds);
        self.extend(path, mean, seconds, lag_rad).map(|()| twist)
    }

    /// Adds an arc to `path`, unless that makes it too long, or `twist` is not a number.
    fn extend(&self, path: &mut Path, twist: Twist, seconds: f32, lag_rad: f32) -> Option<()> {
        let (pivot_m, [min_gain, max_gain]) = (self.max_pivot_m, self.motion.turn_gain);
        let (length_m, asked_rad) = (twist.v.abs() * seconds, twist.w.abs() * seconds);
        let sweep_m = length_m + (max_gain * asked_rad + lag_rad) * (self.radius_m + pivot_m);
        let steps = 1 + ((sweep_m / self.step_m) as usize).min(MAX_POSES);
        let (share, gain) = (1.0 / steps as f32, 0.5 * (min_gain + max_gain));
        let step = Twist::new(twist.v, gain * twist.w).arc(seconds * share).frame();
        let step_rad = ((max_gain - gain) * asked_rad + lag_rad) * share;
        let swing_m = step_rad * (self.radius_m + pivot_m) + pivot_m * gain * asked_rad * share;
        let mut at = path.last().copied().unwrap_or(self.start);
        for _ in 0..steps {
            at.frame = at.frame.then(step);
            at.error_rad += step_rad;
            at.moment = at.moment + at.frame.origin * step_rad;
            at.error_m += swing_m + at.error_rad * (length_m * share);
            path.push(at).ok()?;
        }
        (at.frame.origin.is_finite() && at.error_m.is_finite()).then_some(())
    }

    /// The minimum and maximum corners of a box that holds every motion along `paths`.
    pub fn bounds(&self, paths: &Paths) -> (Point, Point) {
        let (mut low, mut high) = self.footprint.bounds(Frame::IDENTITY);
        let pick = |is_further: bool, new: f32, old: f32| if is_further { new } else { old };
        for at in paths.iter() {
            let ((least, most), error) =
                (self.footprint.bounds(at.frame), Point::new(at.error_m, at.error_m));
            let (least, most) = (least - error, most + error);
            low = Point::new(
                pick(least.x < low.x, least.x, low.x),
                pick(least.y < low.y, least.y, low.y),
            );
            high = Point::new(
                pick(most.x > high.x, most.x, high.x),
                pick(most.y > high.y, most.y, high.y),
            );
        }
        (low, high)
    }

    /// Whether `point`, which is `gap_m` away now, stays the first of `keep_m` away all along `paths`,
    /// and the second for the worst motion. One that is nearer than that already must come no
    /// nearer, which lets the robot leave it.
    #[inline]
    pub fn clears(&self, paths: &Paths, point: Point, gap_m: f32, keep_m: [f32; 2]) -> bool {
        let lesser = |one: f32, other: f32| if one < other { one } else { other };
        let [likely_m, worst_m] = keep_m.map(|keep_m| lesser(keep_m, gap_m));
        let spare_m = |gap_m: f32, loss_m: f32| lesser(gap_m - likely_m, gap_m - loss_m - worst_m);
        let first_spare_m = spare_m(gap_m, self.start.error_m);
        let [braked, reset] = paths.poses_per_m;
        for (path, checked, poses_per_m) in
            [(&paths.braked, 0, braked), (&paths.reset, paths.shared, reset)]
        {
            // No gap shrinks by more than a step from one pose to the next, so poses can be skipped.
            let skipped = |spare_m: f32| ((spare_m - SKIP_SLACK_M) * poses_per_m) as u32 as usize;
            let mut pose = skipped(first_spare_m).max(checked);
            while let Some(at) = path.get(pose) {
                let seen = match self.footprint {
                    // Skipping the rotation, which cannot matter, keeps rounding from trapping a disc.
                    Footprint::Disc { .. } => point - at.frame.origin,
                    _ => at.frame.to_inner(point),
                };
                let gap_m = self.footprint.gap(seen);
                let least_m = spare_m(gap_m, at.error_m);
                if least_m < 0.0 && spare_m(gap_m, self.worst_loss_m(at, point)) < 0.0 {
                    return false;
                }
                pose += 1 + skipped(least_m);
            }
        }
        true
    }

    /// The most that any gap can shrink from one pose to the next, on a path that ends at `last`.
    fn max_shrink_m(&self, last: &Waypoint) -> f32 {
        self.step_m * (1.0 + last.error_rad)
    }

    /// The most that any motion within the bounds takes from the gap to `point`, at this pose.
    fn worst_loss_m(&self, at: &Waypoint, point: Point) -> f32 {
        let own_normal = self.footprint.normal(at.frame.to_inner(point));
        let normal = own_normal.rotated(at.frame.heading);
        let slide = normal.dot(self.scanned - at.frame.heading);
        let pivot_m = self.motion.pivot_m[usize::from(slide > 0.0)];
        let swing_m = (point * at.error_rad - at.moment).cross(normal).abs();
        pivot_m * slide + swing_m + self.max_pivot_m * at.error_rad * own_normal.y.abs()
    }
}

#[cfg(test)]
mod tests;
