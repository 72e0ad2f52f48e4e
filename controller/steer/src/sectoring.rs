//! Reduces sweeps to the nearest obstacle in each sector.
//!
//! Sightings are kept in the odometry frame, so sectors follow the robot between scans.

use sidestep_types::{Footprint, Point, Pose, Range, SECTORS, Sector, Sectors};

use crate::sweep::{BeamEnd, Bundle, quick_bearing};
use crate::{Guard, Sweep};

/// The latest sighting from each sector of a lidar, or from each sonar.
#[derive(Clone, Debug)]
pub struct Sectoring {
    footprint: Footprint,
    /// A point, and whether it is an obstacle (true) or the end of a clear beam.
    sightings: [Option<(Point, bool)>; SECTORS],
}

impl Sectoring {
    /// Nothing has been seen yet.
    pub fn new(footprint: Footprint) -> Self {
        Self { footprint, sightings: [None; SECTORS] }
    }

    /// Replaces every sighting with those of a lidar's sweep. The same pass adds the sweep to
    /// `guard`, for a robot that has since moved to `position`.
    pub fn absorb_scan(&mut self, sweep: &Sweep, guard: &mut Guard, position: Point) {
        let mut gaps_m = [f32::INFINITY; SECTORS];
        self.sightings = [None; SECTORS];
        let note = |&Bundle { body, ending, .. }: &Bundle| {
            let Some(BeamEnd { point, gap_m }) = ending else { return };
            let sector = Sector::index_of(quick_bearing(point));
            match gap_m {
                Some(gap_m) if gap_m < gaps_m[sector] => {
                    (gaps_m[sector], self.sightings[sector]) =
                        (gap_m, Some((body.to_outer(point), true)));
                }
                None if self.sightings[sector].is_none() => {
                    let middle = Point::toward(Sector::middle_rad(sector)) * sweep.max_range_m;
                    self.sightings[sector] = Some((body.to_outer(middle), false));
                }
                _ => {}
            }
        };
        guard.absorb(sweep, sweep.bundles(self.footprint).inspect(note), position);
    }

    /// Likewise, but replaces only the sighting of one sonar, with the middle beam of its sweep.
    pub fn absorb_echo(&mut self, sonar: usize, sweep: &Sweep, guard: &mut Guard, position: Point) {
        let middle = sweep.endings(self.footprint).nth(sweep.scan.ranges.len() / 2);
        self.sightings[sonar] = middle
            .map(|ending| (sweep.bodies[0].frame().to_outer(ending.point), ending.gap_m.is_some()));
        guard.absorb(sweep, sweep.bundles(self.footprint), position);
    }

    /// The sectors around a robot that is now at `body`, counting also the obstacles at `others`.
    pub fn sectors(&self, body: Pose, others: impl Iterator<Item = Point>) -> Sectors {
        let frame = body.frame();
        let mut sectors: Sectors = core::array::from_fn(|index| Sector {
            range: Range::Unknown,
            bearing_rad: Sector::middle_rad(index),
        });
        for (place, hit) in
            self.sightings.into_iter().flatten().chain(others.map(|place| (place, true)))
        {
            let point = frame.to_inner(place);
            let (bearing_rad, gap) = (quick_bearing(point), self.footprint.gap(point));
            let sector = &mut sectors[Sector::index_of(bearing_rad)];
            let nearer = match sector.range {
                Range::Unknown | Range::Clear => true,
                Range::Distance(other) => gap < other,
                Range::TooClose => false,
            };
            if hit && nearer {
                let range = if gap > 0.0 { Range::Distance(gap) } else { Range::TooClose };
                *sector = Sector { range, bearing_rad };
            } else if sector.range == Range::Unknown {
                sector.range = Range::Clear;
            }
        }
        sectors
    }
}
