//! The guard: the last word on every command.
//!
//! A command is safe if the robot can obey it for one tick and then brake along the same arc, with
//! its footprint clear of every remembered hit and of all space that no sensor has covered. Each
//! tick that holds for the command that goes out, so braking is always a way out. Obstacles are
//! taken to stand still.
//!
//! The same must hold if the motors are simply told to stop, as a reset tells them. Speed and turn
//! then die away at their own rates, which leaves the arc.

use sidestep_types::{Base, Footprint, Frame, Point, Pose, Robot, Twist};

use crate::local_grid::{LocalGrid, Region, USABLE_CELLS};
use crate::sweep::Bundle;
use crate::{Sweep, body};

/// The share of the base's stated braking that a stop is planned with. Commands ask for more.
pub const BRAKING_SHARE: f32 = 0.65;
/// No part of the robot moves more than this many cells between checked poses.
pub(crate) const STEP_CELLS: f32 = 0.5;
/// The maximum number of poses checked. A longer stop would not fit the grid, and is refused.
pub(crate) const MAX_POSES: usize = 128;
/// The assumed odometry drift, as a share of the distance moved.
pub(crate) const DRIFT: f32 = 0.02;
/// Coverage within this many turning radii never expires, so the robot can turn and back off.
pub(crate) const KEPT_RADII: f32 = 1.7;
/// The number of arcs that approximate a stop by reset while it has both speed and turn.
pub(crate) const RESET_ARCS: usize = 3;
/// Below this speed or turn rate, such a stop stays on the arc to within millimetres.
pub(crate) const MIN_ARC_SPEED: f32 = 0.002;
/// The bisection steps between a safe command and an unsafe one.
pub(crate) const BISECTIONS: usize = 3;

/// The minimum and maximum number of grid cells in a turning radius. If a stop from top speed still
/// does not fit the grid, the robot is limited to a speed whose stop does.
const CELLS_PER_RADIUS: [f32; 2] = [4.0, 6.0];

/// What the controller knows of the robot's movement at a tick.
#[derive(Clone, Copy, Debug)]
pub struct Motion {
    /// Where it is, by odometry.
    pub pose: Pose,
    /// How it moves, by odometry.
    pub twist: Twist,
    /// The age of its oldest sensor's data. The robot is taken to react that much later.
    pub sensor_age_s: f32,
}

/// Limits commands that could cause a collision. Call [`Self::pass`] or [`Self::brake`] every tick.
#[derive(Clone, Debug)]
pub struct Guard {
    footprint: Footprint,
    base: Base,
    tick_s: f32,
    step_m: f32,
    grid: LocalGrid,
    /// How far the surroundings have moved relative to the robot in the grid's current stage.
    stage_m: f32,
    /// The commands sent, newest first.
    sent: [Twist; Base::MAX_DELAY_TICKS + 1],
}

/// The poses that a stop passes through, in the frame of the robot at its start.
type Path = heapless::Vec<Frame, MAX_POSES>;

impl Guard {
    /// The guard of a robot that stands at `start`. If it `has_room`, its turning circle is taken
    /// to be free, also where no sensor looks.
    pub fn new(robot: &Robot, start: Pose, has_room: bool) -> Self {
        let Robot { footprint, base, .. } = *robot;
        let radius_m = footprint.turning_radius();
        let cell_m = Self::cell_m(robot);
        let mut grid = LocalGrid::new(cell_m);
        grid.centre_on(start.position());
        grid.cover_under(footprint, start, 0.0);
        if has_room {
            grid.cover_under(Footprint::Disc { radius_m }, start, grid.frontier_slack_m());
        }
        let sent = [Twist::ZERO; Base::MAX_DELAY_TICKS + 1];
        Self {
            footprint,
            base,
            tick_s: robot.tick_s(),
            step_m: STEP_CELLS * cell_m,
            grid,
            stage_m: 0.0,
            sent,
        }
    }

    /// The cell size of its local grid.
    pub(crate) fn cell_m(robot: &Robot) -> f32 {
        let (base, radius_m) = (robot.base, robot.footprint.turning_radius());
        let reaction_s = f32::from(base.delay_ticks + 1) * robot.tick_s()
            + 1e-3 * f32::from(robot.sensor.period_ms());
        let stop_m =
            base.top.v * (reaction_s + 0.5 * body::stopping_time(&base, base.top) / BRAKING_SHARE);
        ((stop_m + radius_m) / USABLE_CELLS)
            .max(radius_m / CELLS_PER_RADIUS[1])
            .min(radius_m / CELLS_PER_RADIUS[0])
    }

    /// Adds the `bundles` of a sweep to the grid. The robot has since moved to `position`.
    pub(crate) fn absorb(
        &mut self,
        sweep: &Sweep,
        bundles: impl Iterator<Item = Bundle>,
        position: Point,
    ) {
        self.grid.centre_on(position);
        self.grid.absorb(sweep, bundles);
    }

    /// The position of every obstacle in its grid.
    pub fn remembered(&self) -> impl Iterator<Item = Point> {
        self.grid.hits()
    }

    /// The next command of a stop along the present arc.
    pub fn brake(&mut self) -> Twist {
        self.send(self.braking())
    }

    /// A stop at once, as a reset would make it.
    pub fn halt(&mut self) -> Twist {
        self.send(Twist::ZERO)
    }

    /// The safe command nearest to `wanted`, and whether safety made it differ.
    pub fn pass(&mut self, wanted: Twist, motion: Motion) -> (Twist, bool) {
        if !wanted.is_finite() {
            return (self.brake(), true);
        }
        self.follow(motion);
        // Commands change no faster than the base can follow, so its path is the predicted one.
        let wanted = body::next_command(&self.base, self.sent[0], wanted, self.tick_s);
        if self.is_safe(wanted, motion) {
            return (self.send(wanted), false);
        }
        // Keep the turn if possible, since that is how a pilot gets clear, or else the speed.
        let braking = self.braking();
        let compromises = [Twist::new(braking.v, wanted.w), Twist::new(wanted.v, braking.w)];
        let usable =
            |twist: &Twist| *twist != braking && *twist != wanted && self.is_safe(*twist, motion);
        let (mut safe, mut risky) =
            (compromises.into_iter().find(usable).unwrap_or(braking), wanted);
        for _ in 0..BISECTIONS {
            let middle = body::between(safe, risky, 0.5);
            *(if self.is_safe(middle, motion) { &mut safe } else { &mut risky }) = middle;
        }
        (self.send(safe), true)
    }

    /// Recentres the grid, and ends a stage before the drift over two stages can use up the margin.
    fn follow(&mut self, Motion { pose, twist, .. }: Motion) {
        self.grid.centre_on(pose.position());
        let kept_m = KEPT_RADII * self.footprint.turning_radius();
        self.stage_m += (twist.v.abs() + twist.w.abs() * kept_m) * self.tick_s;
        if 2.0 * DRIFT * self.stage_m >= self.hit_margin_m() {
            self.grid.begin_stage(pose.position(), kept_m);
            self.stage_m = 0.0;
        }
        // Creeping, or coverage that expires during a stop, leaves the robot on uncovered ground.
        // This keeps it inside the frontier, which is all that stops it from going further.
        self.grid.cover_under(self.footprint, pose, 0.0);
    }

    fn hit_margin_m(&self) -> f32 {
        self.grid.hit_slack_m() + self.base.margin_m
    }

    fn braking(&self) -> Twist {
        body::braked(&self.base, self.sent[0], self.tick_s)
    }

    fn send(&mut self, command: Twist) -> Twist {
        self.sent.rotate_right(1);
        self.sent[0] = command;
        command
    }

    fn is_safe(&self, command: Twist, motion: Motion) -> bool {
        let (mut braked, mut reset) = (Path::new(), Path::new());
        self.plan_stops(command, motion, &mut braked, &mut reset).is_some()
            && self.is_clear([&braked, &reset], command, motion.pose.frame())
    }

    /// Fills in both ways of stopping after `command`, unless one is too long. Where a reset would
    /// stay on the arc, its path is left empty.
    fn plan_stops(
        &self,
        command: Twist,
        motion: Motion,
        braked: &mut Path,
        reset: &mut Path,
    ) -> Option<()> {
        let twist = self.lead_in(braked, command, motion)?;
        let stopping_s = body::stopping_time(&self.base, twist);
        if twist.v.abs() >= MIN_ARC_SPEED && twist.w.abs() >= MIN_ARC_SPEED {
            reset.extend_from_slice(braked).ok()?;
            let rate = self.base.acceleration;
            let arc_s = (twist.v.abs() / rate.v).min(twist.w.abs() / rate.w) / RESET_ARCS as f32;
            let rest = self.follow_commands(reset, twist, [Twist::ZERO; RESET_ARCS], arc_s)?;
            // The rest is a straight line or a turn on the spot, which one arc follows exactly.
            self.follow_commands(reset, rest, [Twist::ZERO], stopping_s)?;
        }
        // Constant deceleration covers the same distance as half the time at full speed.
        self.extend(braked, twist, motion.sensor_age_s + 0.5 * stopping_s / BRAKING_SHARE)
    }

    fn is_clear(&self, paths: [&Path; 2], command: Twist, body: Frame) -> bool {
        let clears = |point: Point, margin_m: f32| {
            paths.iter().all(|path| self.clears(path, point, margin_m))
        };
        let (low, high) = self.bounds(paths);
        let region = |margin_m: f32| {
            let margin = Point::new(margin_m, margin_m);
            Region { frame: body, low: low - margin, high: high + margin }
        };
        let (hit_m, frontier_m) = (self.hit_margin_m(), self.grid.frontier_slack_m());
        let creeping =
            self.base.blind_speed > 0.0 && (0.0..=self.base.blind_speed).contains(&command.v);
        self.grid.all_hits(region(hit_m), |hit| clears(hit, hit_m))
            && (creeping
                || self.grid.all_of_frontier(region(frontier_m), |edge| clears(edge, frontier_m)))
    }

    /// Appends to `path` the delayed commands and then `command`. Returns the last velocity.
    fn lead_in(&self, path: &mut Path, command: Twist, motion: Motion) -> Option<Twist> {
        // Encoders can fail, so the robot is assumed to move at least as fast as commanded.
        let commanded = self.sent[usize::from(self.base.delay_ticks)];
        let faster = |measured: f32, commanded: f32| {
            if commanded.abs() > measured.abs() { commanded } else { measured }
        };
        let twist =
            Twist::new(faster(motion.twist.v, commanded.v), faster(motion.twist.w, commanded.w));
        let under_way = self.sent[..usize::from(self.base.delay_ticks)].iter().rev().copied();
        self.follow_commands(path, twist, under_way.chain([command]), self.tick_s)
    }

    /// Appends to `path` the motion under each command for `seconds`. Returns the last velocity.
    fn follow_commands(
        &self,
        path: &mut Path,
        from: Twist,
        commands: impl IntoIterator<Item = Twist>,
        seconds: f32,
    ) -> Option<Twist> {
        commands.into_iter().try_fold(from, |twist, command| {
            let (twist, mean) = body::follow(&self.base, twist, command, seconds);
            self.extend(path, mean, seconds).map(|()| twist)
        })
    }

    /// Adds an arc to `path`, unless that makes it too long, or `twist` is not a number.
    fn extend(&self, path: &mut Path, twist: Twist, seconds: f32) -> Option<()> {
        let sweep_m = (twist.v.abs() + twist.w.abs() * self.footprint.turning_radius()) * seconds;
        let steps = 1 + ((sweep_m / self.step_m) as usize).min(MAX_POSES);
        let step = twist.arc(seconds / steps as f32).frame();
        let mut at = path.last().copied().unwrap_or(Frame::IDENTITY);
        for _ in 0..steps {
            at = at.then(step);
            path.push(at).ok()?;
        }
        at.origin.is_finite().then_some(())
    }

    /// The minimum and maximum corners of the footprint's bounding box along `paths`.
    fn bounds(&self, paths: [&Path; 2]) -> (Point, Point) {
        let (mut low, mut high) = self.footprint.bounds(Frame::IDENTITY);
        let pick = |is_further: bool, new: f32, old: f32| if is_further { new } else { old };
        for &frame in paths.into_iter().flatten() {
            let (least, most) = self.footprint.bounds(frame);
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

    /// Whether `point` stays `margin_m` away all along `path`. One that is nearer than that
    /// already must come no nearer, which lets the robot leave it.
    fn clears(&self, path: &Path, point: Point, margin_m: f32) -> bool {
        let mut gap = self.footprint.gap(point);
        let least = gap.min(margin_m);
        let mut passed = 0;
        loop {
            // The gap shrinks by at most one step a pose, so poses within the slack need no check.
            passed += 1 + ((gap - least) / self.step_m) as usize;
            let Some(frame) = path.get(passed - 1) else { return true };
            gap = self.footprint.gap(match self.footprint {
                // Skipping the rotation, which cannot matter, keeps rounding from trapping a disc.
                Footprint::Disc { .. } => point - frame.origin,
                _ => frame.to_inner(point),
            });
            if gap < least {
                return false;
            }
        }
    }
}

#[cfg(test)]
mod tests;
