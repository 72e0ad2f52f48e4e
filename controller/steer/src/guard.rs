//! The guard: the last word on every command.
//!
//! A command is safe if the robot can obey it for one tick and then [stop](crate::stop), with its
//! footprint clear of every mark and of all space that no sensor has covered, however it moves within
//! its bounds. Each tick that holds for the command that goes out, so braking is always a way out.
//! Obstacles are taken to stand still.

use sidestep_types::{Base, Cut, CutCause, Footprint, Frame, Point, Pose, Robot, Twist};

use crate::local_grid::Region;
use crate::memory::Memory;
use crate::stop::{Approach, Paths, Stops};
use crate::{Sizes, body};

/// The maximum number of times that the step from a safe command to an unsafe one is halved.
pub(crate) const BISECTIONS: usize = 3;
/// The search for a safe command may plan about this many poses, which bounds a tick's time.
pub(crate) const SEARCH_POSES: usize = 40;
/// The share of its top speed and turn rate that a base has while it is outside its bounds.
const OUT_OF_BOUNDS_SHARE: f32 = 0.3;

/// What the controller knows of the robot's movement at a tick.
#[derive(Clone, Copy, Debug)]
pub struct Motion {
    /// Where it is, by odometry.
    pub pose: Pose,
    /// How it moves, by odometry.
    pub twist: Twist,
    /// The age of its oldest sensor's data. The robot is taken to react that much later.
    pub sensor_age_s: f32,
    /// Whether it has lately moved as its bounds do not allow.
    pub is_out_of_bounds: bool,
    /// Whether the tick is short of time. An unsafe command then gives way to braking, with no search.
    pub is_hurried: bool,
}

/// Limits commands that could cause a collision. Call [`Self::pass`] or [`Self::brake`] every tick.
#[derive(Clone, Debug)]
pub struct Guard {
    stops: Stops,
    /// What it knows of the surroundings.
    pub memory: Memory,
    /// The commands sent, newest first.
    sent: [Twist; Base::MAX_DELAY_TICKS + 1],
    has_searched: bool,
}

impl Guard {
    /// A guard that is of no use until it is [reset](Self::reset). It is too large for a board's
    /// stack, so a board keeps this in a static.
    pub const BLANK: Self = Self {
        stops: Stops::ZERO,
        memory: Memory::BLANK,
        sent: [Twist::ZERO; _],
        has_searched: false,
    };

    /// Makes it the guard of a robot that stands at `start`. If it `has_room`, its turning circle is
    /// taken to be free, also where no sensor looks.
    pub fn reset(&mut self, robot: &Robot, start: Pose, has_room: bool) {
        self.memory.reset(robot, start, has_room);
        (self.stops, self.sent) = (Stops::new(robot, self.memory.sizes.cell_m), [Twist::ZERO; _]);
    }

    /// The next command of a stop along the present arc.
    pub fn brake(&mut self) -> Twist {
        self.send(self.braking())
    }

    /// A stop at once, as a reset would make it.
    pub fn halt(&mut self) -> Twist {
        self.send(Twist::ZERO)
    }

    /// The safe command nearest to `wanted`, and why it differs, if safety made it.
    #[inline(never)]
    pub fn pass(&mut self, wanted: Twist, motion: Motion) -> (Twist, Option<Cut>) {
        self.has_searched = false;
        if !wanted.is_finite() {
            return (self.brake(), Some(CutCause::NotFinite.into()));
        }
        let scanned = self.memory.heading_when_scanned(motion.pose.frame());
        self.stops.set_scanned(scanned, self.memory.sizes.turn_error);
        let Stops { ref footprint, ref base, tick_s, .. } = self.stops;
        self.memory.follow(footprint, motion.pose, motion.twist, tick_s);
        if core::mem::take(&mut self.memory.trips.is_new) {
            return (self.halt(), Some(self.memory.trips.cut()));
        }
        let (wanted, limit) = self.limit(wanted, motion);
        // Commands change no faster than the base can follow, so its path is the predicted one.
        let wanted = body::next_command(base, self.sent[0], wanted, tick_s);
        let paths = &mut Paths::new();
        let Err(mut cut) = self.check(wanted, motion, None, paths) else {
            return (self.send(wanted), limit);
        };
        if motion.is_hurried {
            return (self.brake(), Some(cut));
        }
        self.has_searched = true;
        // The longer the stop, the slower each check, and the less that a tick of braking costs.
        let mut checks = 0..(SEARCH_POSES / paths.poses().max(1)).max(1);
        let mut check = |command, cut| {
            checks.next().map_or(Err(cut), |_| self.check(command, motion, Some(cut), paths))
        };
        // Keep the turn if possible, since that is how a pilot gets clear, or else the speed.
        let braking = self.braking();
        let compromises = [Twist::new(braking.v, wanted.w), Twist::new(wanted.v, braking.w)];
        let usable =
            |&twist: &Twist| twist != braking && twist != wanted && check(twist, cut).is_ok();
        let safe = compromises.into_iter().find(usable).unwrap_or(braking);
        let mut between = wanted;
        for _ in 0..BISECTIONS {
            between = body::between(safe, between, 0.5);
            match check(between, cut) {
                Ok(()) => return (self.send(between), Some(cut)),
                Err(nearer) => cut = nearer,
            }
        }
        (self.send(safe), Some(cut))
    }

    /// Whether the last [pass](Self::pass) had to search for a safe command, which takes time.
    pub fn has_searched(&self) -> bool {
        self.has_searched
    }

    /// `wanted` within the limits that do not depend on the grid, and the one that changed it.
    fn limit(&self, wanted: Twist, motion: Motion) -> (Twist, Option<Cut>) {
        let (top, trips) = (self.stops.base.top, &self.memory.trips);
        let cliff_speed = self.memory.sizes.cliff_speed[usize::from(wanted.v > 0.0)];
        let (wanted, allowed) = (body::limited(&self.stops.base, wanted), trips.limit(wanted));
        let mut limited =
            Twist::new(body::clamp(allowed.v, cliff_speed), body::clamp(allowed.w, top.w));
        let share = (limited.v.abs() / top.v).max(limited.w.abs() / top.w);
        if motion.is_out_of_bounds && share > OUT_OF_BOUNDS_SHARE {
            // It keeps to the pilot's arc, since a wider one would lead where the pilot did not mean.
            limited = body::between(Twist::ZERO, limited, OUT_OF_BOUNDS_SHARE / share);
        }
        let cut = match limited {
            _ if limited == wanted => None,
            _ if trips.limit(wanted) != wanted => Some(trips.cut()),
            _ if motion.is_out_of_bounds => Some(CutCause::OutOfBounds.into()),
            _ => Some(CutCause::CliffSpeed.into()),
        };
        (limited, cut)
    }

    /// What [`Self::pass`] would send if nothing were ever in the way. It is for simulators.
    #[cfg(feature = "std")]
    pub fn pass_unchecked(&mut self, wanted: Twist, motion: Motion) -> Twist {
        let Stops { ref footprint, ref base, tick_s, .. } = self.stops;
        self.memory.follow(footprint, motion.pose, motion.twist, tick_s);
        self.send(body::next_command(base, self.sent[0], body::limited(base, wanted), tick_s))
    }

    fn braking(&self) -> Twist {
        body::braked(&self.stops.base, self.sent[0], self.stops.tick_s)
    }

    fn send(&mut self, command: Twist) -> Twist {
        self.sent.rotate_right(1);
        self.sent[0] = command;
        command
    }

    /// Whether `command` is safe, and if not, something in its way. The `suspect` is tried first.
    fn check(
        &self,
        command: Twist,
        motion: Motion,
        suspect: Option<Cut>,
        paths: &mut Paths,
    ) -> Result<(), Cut> {
        let approach = Approach {
            measured: motion.twist,
            sent: &self.sent,
            sensor_age_s: motion.sensor_age_s,
        };
        self.stops.plan(command, approach, paths).ok_or(CutCause::LongStop)?;
        let (Memory { grid, sizes, .. }, body) = (&self.memory, motion.pose.frame());
        let Sizes { mark_gap_m, frontier_gap_m, .. } = *sizes;
        let blocks = |point: Point, gap_m: f32, keep_m: [f32; 2]| {
            !self.stops.clears(paths, point, gap_m, keep_m)
        };
        let footprint: &Footprint = &self.stops.footprint;
        if let Some(cut @ Cut { cause: CutCause::Obstacle { .. }, place }) = suspect
            && blocks(place, footprint.gap(place), mark_gap_m)
        {
            return Err(cut);
        }

        let bounds = self.stops.bounds(paths);
        // Nothing can be well inside the robot, so a mark there is a ghost's.
        let mark = grid.find_mark(region(body, bounds, mark_gap_m[0]), |mark| {
            let gap_m = footprint.gap(mark);
            gap_m > -mark_gap_m[0] && blocks(mark, gap_m, mark_gap_m)
        });
        if let Some((sensor, place)) = mark {
            return Err(Cut { cause: self.memory.found_by(sensor), place });
        }
        let blind_speed = self.stops.base.blind_speed;
        if (blind_speed > 0.0 || self.memory.is_at_start)
            && (0.0..=blind_speed).contains(&command.v)
        {
            return Ok(());
        }
        let edge = grid.find_on_frontier(region(body, bounds, frontier_gap_m[0]), |edge| {
            blocks(edge, footprint.gap(edge), frontier_gap_m)
        });
        let Some(place) = edge else { return Ok(()) };
        let is_smeared = grid.is_smeared(body.to_outer(place));
        Err(Cut { cause: if is_smeared { CutCause::OutOfView } else { CutCause::Unseen }, place })
    }
}

/// The box with these corners in `frame`, and `margin_m` more all round.
fn region(frame: Frame, (low, high): (Point, Point), margin_m: f32) -> Region {
    let margin = Point::new(margin_m, margin_m);
    Region { frame, low: low - margin, high: high + margin }
}

#[cfg(test)]
mod tests;
