//! Reduces sweeps to the nearest obstacle in each sector.
//!
//! Sightings are kept in the odometry frame, so sectors follow the robot between scans.

use sidestep_types::{
    Footprint, Point, Pose, Range, Ranger, Robot, SECTORS, Sector, Sectors, Sensor,
};

use crate::sight::Sight;
use crate::sweep::{BeamEnd, Bundle, quick_bearing};
use crate::{Memory, Sweep, SwitchArc};

/// A point, and whether it is an obstacle (true) or the end of a clear beam.
type Sighting = Option<(Point, bool)>;

/// The latest sighting from each sector of each lidar, and from each sonar and ToF ranger.
#[derive(Clone, Debug, Default)]
pub struct Sectoring {
    sightings: [[Sighting; SECTORS]; Robot::MAX_SENSORS],
}

impl Sectoring {
    /// Replaces the sightings of the lidar that is this `sensor` with those of its sweep. The same
    /// pass adds the sweep to `memory`, for a robot that has since moved to `position`.
    pub fn absorb_scan(
        &mut self,
        footprint: &Footprint,
        (sensor, sweep): (usize, &Sweep),
        memory: &mut Memory,
        position: Point,
    ) {
        let (sightings, mut gaps_m) = (&mut self.sightings[sensor], [f32::INFINITY; SECTORS]);
        *sightings = [None; SECTORS];
        let note = |&Bundle { body, ending, .. }: &Bundle| {
            let Some(BeamEnd { point, gap_m }) = ending else { return };
            let sector = Sector::index_of(quick_bearing(point));
            match gap_m {
                Some(gap_m) if gap_m < gaps_m[sector] => {
                    (gaps_m[sector], sightings[sector]) =
                        (gap_m, Some((body.to_outer(point), true)));
                }
                None if sightings[sector].is_none() => {
                    let middle = Point::toward(Sector::middle_rad(sector)) * sweep.max_range_m;
                    sightings[sector] = Some((body.to_outer(middle), false));
                }
                _ => {}
            }
        };
        let (mut sight, body) = (Sight::BLANK, sweep.bodies[1].frame());
        memory.draw(&mut sight, (sensor, sweep), sweep.bundles(footprint).inspect(note), position);
        // What is dark or thin is missed by most scans, but the rules should still steer round it.
        memory.absorb(sensor, &sight, body.heading, |mark| {
            let point = body.to_inner(mark);
            let (sector, gap_m) = (Sector::index_of(quick_bearing(point)), footprint.gap(point));
            if gap_m > 0.0 && gap_m < gaps_m[sector] {
                (gaps_m[sector], sightings[sector]) = (gap_m, Some((mark, true)));
            }
        });
    }

    /// Likewise for the `range` of the robot's ranger of this `number`, which was read at `body`. Its
    /// sighting is the middle of its cone.
    pub fn absorb_echo(
        &mut self,
        footprint: &Footprint,
        (number, ranger): (usize, Ranger),
        (range, body): (Range, Pose),
        memory: &mut Memory,
        position: Point,
    ) {
        let (ranges, arc) = ([range; Sweep::BEAMS_A_CONE], &mut None);
        let sweep = match ranger.sensor {
            Sensor::Sonars(rangers) | Sensor::Tof(rangers) => {
                let sweep = Sweep::echo(rangers, ranger.mount(), body, &ranges);
                let middle = sweep.endings(footprint).nth(ranges.len() / 2);
                self.sightings[ranger.index][ranger.member] = middle
                    .map(|ending| (body.frame().to_outer(ending.point), ending.gap_m.is_some()));
                sweep
            }
            Sensor::Bumpers(switches) | Sensor::Cliffs(switches) => {
                memory.trips.note(number, ranger, range == Range::TooClose);
                if range != Range::TooClose {
                    return;
                }
                let place = ranger.mount().position();
                arc.insert(SwitchArc::new(footprint, place, switches.span_rad)).sweep(body)
            }
            _ => return,
        };
        let mut sight = Sight::BLANK;
        memory.draw(&mut sight, (ranger.index, &sweep), sweep.bundles(footprint), position);
        memory.absorb(ranger.index, &sight, body.frame().heading, |_| {});
    }

    /// The sectors around `robot`, which is now at `body`. Any sensor but a lidar sees little at a
    /// time, so its marks in `memory` count too.
    pub fn sectors(&self, robot: &Robot, body: Pose, memory: &Memory) -> Sectors {
        let frame = body.frame();
        let mut sectors: Sectors = core::array::from_fn(|index| Sector {
            range: Range::Unknown,
            bearing_rad: Sector::middle_rad(index),
        });
        let sightings = self.sightings[..robot.sensors().count()].as_flattened().iter().flatten();
        let others = robot.sensors().enumerate().filter(|it| !matches!(it.1, Sensor::Lidar(_)));
        let marks = others.flat_map(|(sensor, _)| memory.marks(sensor)).map(|place| (place, true));
        sightings.copied().chain(marks).for_each(|(place, hit)| {
            let point = frame.to_inner(place);
            let (bearing_rad, gap) = (quick_bearing(point), robot.footprint.gap(point));
            let sector = &mut sectors[Sector::index_of(bearing_rad)];
            let nearer = match sector.range {
                Range::Distance(other) => gap < other,
                other => other != Range::TooClose,
            };
            if hit && nearer {
                let range = if gap > 0.0 { Range::Distance(gap) } else { Range::TooClose };
                *sector = Sector { range, bearing_rad };
            } else if sector.range == Range::Unknown {
                sector.range = Range::Clear;
            }
        });
        sectors
    }
}
