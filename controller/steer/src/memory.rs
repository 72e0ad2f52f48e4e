//! What the guard knows of the surroundings, and how that changes as sweeps come and the robot moves.

use sidestep_types::{CutCause, Footprint, Frame, Point, Pose, Robot, Sensor, SensorKind, Twist};

use crate::bundles::EachGroup;
use crate::doubt::Quality;
use crate::local_grid::{Absorbing, Growth, LocalGrid};
use crate::mask::OWN_M;
use crate::sight::Sight;
use crate::sizes::Sizes;
use crate::sweep::Sweep;
use crate::switches::Trips;
use crate::tracker::{TRACKED_LIDARS, Tracker};

/// The assumed odometry drift, as a share of the distance moved.
pub(crate) const DRIFT: f32 = 0.02;
/// A smear grows no further than the slip of this much turning. A pivot can shift the robot by no
/// more, however far it turns, and an error in its heading brings nothing nearer to its centre.
pub(crate) const MAX_SLIP_RAD: f32 = 2.0;
/// A turn counts once it may have slid the base this far, so that noise in the heading does not.
pub(crate) const MIN_SLIP_CELLS: f32 = 0.25;
/// A turn since the last scan of less than this is noise.
pub(crate) const MIN_TURN_RAD: f32 = 0.01;
/// Just under a half, so that what rounding leaves does not round again.
pub(crate) const HALF_CELL: f32 = 0.49;
/// From one [beat](crate::marks) to the next, a lidar sends this many beams through each radian. That
/// takes at most twice the time that a cone is given.
const BEAT_BEAMS: f32 = 1400.0;
const CONE_BEAT_MS: u16 = 1000;

#[derive(Clone, Copy, Debug)]
struct Source {
    kind: SensorKind,
    /// The sweeps of one beat, and those from one beat to the next.
    beat: [u16; 2],
    /// The sweeps since the last beat began.
    sweeps: u16,
}

/// The guard's local grid, the state of the robot's switches, and what its lidars' recent scans have shown.
#[derive(Clone, Debug)]
pub struct Memory {
    pub(crate) sizes: Sizes,
    pub(crate) grid: LocalGrid,
    pub(crate) trips: Trips,
    /// By the [lidar's number](Self::lidar_number).
    pub(crate) trackers: [Tracker; TRACKED_LIDARS],
    /// By the sensor's index.
    pub(crate) qualities: [Quality; Robot::MAX_SENSORS],
    sources: [Source; Robot::MAX_SENSORS],
    /// How far the surroundings have moved relative to the robot in the grid's current stage.
    stage_m: f32,
    /// The heading when a turn last counted, and the cells of slip that rounding then left over.
    smeared_heading: Point,
    unsmeared: Point,
    /// The cells by which a [doubted heading](Self::doubt_heading) has yet to spread them.
    doubted: f32,
    has_gyro: bool,
    /// The heading at the first beam of the main lidar's last scan.
    scanned_heading: Option<Point>,
    /// Where the robot was put with room around it, until it has left. There it may turn on the
    /// spot and slide unseen, and nothing is taken to be within a sensor's minimum range.
    start: Point,
    pub(crate) is_at_start: bool,
}

/// A beat is one sweep from each of a sensor's mounts. Switches have none, as their marks stay.
pub(crate) fn beat(sensor: &Sensor) -> [u16; 2] {
    let mounts = sensor.mounts().len() as u16;
    match sensor {
        Sensor::Bumpers(_) | Sensor::Cliffs(_) => [0, 1],
        Sensor::Lidar(lidar) => {
            let sweeps = (BEAT_BEAMS * lidar.fan_rad().1) as u16;
            [1, sweeps.min(2 * CONE_BEAT_MS / lidar.period_ms).max(2)]
        }
        _ => [mounts, mounts * CONE_BEAT_MS.div_ceil(sensor.period_ms())],
    }
}

impl Memory {
    pub(crate) const BLANK: Self = Self {
        sizes: Sizes::ZERO,
        grid: LocalGrid::BLANK,
        trips: Trips::NONE,
        trackers: [Tracker::BLANK; _],
        qualities: [Quality::PERFECT; _],
        sources: [Source { kind: SensorKind::Lidar, beat: [0; 2], sweeps: 0 }; _],
        stage_m: 0.0,
        smeared_heading: Point::new(0.0, 0.0),
        unsmeared: Point::new(0.0, 0.0),
        doubted: 0.0,
        has_gyro: false,
        scanned_heading: None,
        start: Point::new(0.0, 0.0),
        is_at_start: false,
    };

    /// How many lidars come before the sensor with this index.
    #[inline]
    pub(crate) fn lidar_number(&self, sensor: usize) -> usize {
        self.sources[..sensor].iter().filter(|it| it.kind == SensorKind::Lidar).count()
    }

    pub(crate) fn reset(&mut self, robot: &Robot, start: Pose, has_room: bool) {
        (self.sizes, self.trips, self.stage_m) = (Sizes::of(robot), Trips::NONE, 0.0);
        self.trackers.iter_mut().for_each(Tracker::reset);
        self.qualities = [Quality::PERFECT; _];
        (self.start, self.is_at_start) = (start.position(), has_room);
        (self.smeared_heading, self.unsmeared) = (start.frame().heading, Point::default());
        (self.has_gyro, self.scanned_heading, self.doubted) = (robot.has_gyro, None, 0.0);
        for (source, sensor) in self.sources.iter_mut().zip(robot.sensors()) {
            *source = Source { kind: sensor.kind(), beat: beat(sensor), sweeps: 0 };
        }
        self.grid.reset(self.sizes.cell_m, robot.sensors().count(), start.position());
        self.grid.cover_under(&robot.footprint, start, 0.0);
        if has_room {
            let (radius_m, gap_m) =
                (robot.footprint.turning_radius(), self.sizes.frontier_gap_m[0]);
            self.grid.cover_under(&Footprint::Disc { radius_m }, start, gap_m);
            self.grid.trust(start.position(), radius_m + gap_m + self.sizes.slide_m);
        }
    }

    pub(crate) fn found_by(&self, sensor: usize) -> CutCause {
        CutCause::Obstacle { sensor: sensor as u8, kind: self.sources[sensor].kind }
    }

    /// Forgets the marks that a lidar may have made on the robot itself, which is at `body`.
    pub fn forget_own_posts(&mut self, sensor: usize, footprint: &Footprint, body: Pose) {
        let (frame, within_m) = (body.frame(), OWN_M + 0.5 * self.sizes.cell_m);
        self.grid.forget(sensor, |mark| footprint.gap(frame.to_inner(mark)) < within_m);
    }

    /// Draws the `bundles` of a sweep, for [`Self::absorb`]. The robot has since moved to `position`.
    pub(crate) fn draw(
        &mut self,
        sight: &mut Sight,
        (sensor, sweep): (usize, &Sweep),
        bundles: impl EachGroup,
        position: Point,
    ) {
        self.grid.centre_on(position);
        if sensor == 0 && self.sources[0].kind == SensorKind::Lidar {
            self.scanned_heading = Some(sweep.bodies[0].frame().heading);
        }
        let reach = self.sizes.reach(sensor, self.sources[sensor].kind, sweep);
        sight.draw(sweep, bundles, self.grid.sight_points(), reach);
    }

    /// Adds what was drawn, when the robot faced `heading`. The place of each confirmed mark that
    /// the sweep missed, and could not disprove, goes to `missed`.
    pub(crate) fn absorb(
        &mut self,
        sensor: usize,
        sight: &Sight,
        heading: Point,
        missed: impl FnMut(Point),
    ) {
        let Source { kind, beat: [length, period], ref mut sweeps } = self.sources[sensor];
        *sweeps = (*sweeps + 1) % period;
        let (is_beat, is_lidar) = (*sweeps < length, kind == SensorKind::Lidar);
        let slip = (is_lidar && self.sizes.slip_m > 0.0).then(|| self.slip(heading));
        self.grid.absorb(
            sensor,
            sight,
            Absorbing { is_beat, has_shadows: is_lidar, slip, is_at_start: self.is_at_start },
            missed,
        );
    }

    /// Has what is out of view spread by a further error in the heading. That error
    /// may also have hidden a turn, and so its slip.
    pub fn doubt_heading(&mut self, error_rad: f32, radius_m: f32) {
        self.doubted += error_rad * (radius_m + self.sizes.slip_m) / self.sizes.cell_m;
    }

    /// How far the base may have slipped unseen, now that it faces `heading`.
    fn slip(&mut self, heading: Point) -> Growth {
        let cells_per_rad = self.sizes.slip_m / self.sizes.cell_m;
        let chord = (heading - self.smeared_heading) * cells_per_rad;
        let mut owed = self.unsmeared;
        if chord.norm() >= MIN_SLIP_CELLS {
            self.smeared_heading = heading;
            // A pivot slides the base only sideways. With no gyro, it is not known which way that is.
            owed = match self.has_gyro {
                true => owed + chord * 1.0_f32.copysign(heading.cross(chord)),
                false => owed + Point::new(chord.norm(), 0.0),
            };
        }
        let [x, y] = [owed.x, owed.y].map(|cells| (cells + HALF_CELL.copysign(cells)) as i32);
        self.unsmeared = owed - Point::new(x as f32, y as f32);
        let across = if self.has_gyro { 0 } else { x };
        let max_cells = (MAX_SLIP_RAD * cells_per_rad) as u32 + 1;
        // An error of heading turns the edge of what is known about the robot, and hardly nears it.
        let slide_cells = (self.sizes.slide_m / self.sizes.cell_m + 0.5) as u32;
        let spared_cells = (!self.is_at_start).then_some(max_cells.saturating_sub(slide_cells));
        let spread = (self.doubted + HALF_CELL) as u32;
        self.doubted -= spread as f32;
        Growth { steps: [[x, y], [0, across]], spread, max_cells, spared_cells }
    }

    /// The heading that a robot at `body` had when its last scan began, in its own frame.
    pub(crate) fn heading_when_scanned(&self, body: Frame) -> Point {
        let then = self.scanned_heading.filter(|&it| (it - body.heading).norm() > MIN_TURN_RAD);
        then.map_or(Point::new(1.0, 0.0), |it| {
            Point::new(body.heading.dot(it), body.heading.cross(it))
        })
    }

    /// Recentres the grid, and ends a stage before the drift over two stages can use up the margin.
    pub(crate) fn follow(&mut self, footprint: &Footprint, pose: Pose, twist: Twist, tick_s: f32) {
        let Sizes { kept_m, cell_m, mark_gap_m, .. } = self.sizes;
        self.grid.centre_on(pose.position());
        self.is_at_start &= (pose.position() - self.start).norm() < cell_m;
        self.stage_m += (twist.v.abs() + twist.w.abs() * kept_m) * tick_s;
        if 2.0 * DRIFT * self.stage_m >= mark_gap_m[0] {
            self.grid.begin_stage(pose.position(), kept_m);
            self.stage_m = 0.0;
        }
        // Creeping, or coverage that expires during a stop, leaves the robot on uncovered ground.
        // This keeps it inside the frontier, which is all that stops it from going further.
        self.grid.cover_under(footprint, pose, 0.0);
    }
}

#[cfg(test)]
mod tests;
