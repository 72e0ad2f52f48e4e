//! Reduces sweeps to the nearest obstacle in each sector.
//!
//! Sightings are kept in the odometry frame, so sectors follow the robot between scans.

use sidestep_types::{
    Detail, Details, Footprint, Point, Pose, Range, Ranger, Robot, SECTORS, Sector, Sectors, Sensor,
};

use crate::bitmap::ones;
use crate::bundles::Bundles;
use crate::doubt::{AGEING_SPEED, Sample, UNMEASURED_M};
use crate::lanes::{LANES, Points};
use crate::sight::Sight;
use crate::sweep::quick_bearing;
use crate::vectorised;
use crate::{Memory, Sweep, SwitchArc};

/// A point, and whether it is an obstacle (true) or the end of a clear beam.
pub(crate) type Sighting = Option<(Point, bool)>;

/// A lidar's sightings are numbered by their sensor and their sector. This stands for any other.
const UNTRACKED: u8 = u8::MAX;

/// The bearing of each of `points`, and the sector that holds it.
#[inline(always)]
fn locate(points: &Points) -> ([f32; LANES], [u32; LANES]) {
    let (mut bearings_rad, mut sectors) = ([0.0; LANES], [0; LANES]);
    for lane in 0..LANES {
        bearings_rad[lane] = quick_bearing(points.get(lane));
        sectors[lane] = Sector::index_of(bearings_rad[lane]) as u32;
    }
    (bearings_rad, sectors)
}

/// The latest sighting from each sector of each lidar, and from each sonar and ToF ranger.
#[derive(Clone, Debug, Default)]
pub struct Sectoring {
    sightings: [[Sighting; SECTORS]; Robot::MAX_SENSORS],
}

impl Sectoring {
    /// Replaces the sightings of the lidar that is this `sensor` with those of its sweep, which ended at
    /// `time_ms`. The same pass adds the sweep to `memory`, for a robot that has since moved to `position`.
    pub fn absorb_scan(
        &mut self,
        footprint: &Footprint,
        (sensor, sweep, time_ms): (usize, &Sweep, u32),
        memory: &mut Memory,
        position: Point,
    ) {
        // Gaps are compared by their bits. A clear beam's is infinite, and NaN comes after that.
        let (sightings, mut gaps) = (&mut self.sightings[sensor], [f32::NAN.to_bits(); SECTORS]);
        *sightings = [None; SECTORS];
        let (mut samples, mut remembered) = ([Sample::NONE; SECTORS], 0);
        let note = |bundles: &Bundles| {
            let (_, sectors) = vectorised!(locate(&bundles.ends));
            let (mut changed, mut lanes) = (0, [0; SECTORS]);
            for (lane, &sector) in sectors.iter().enumerate().take(bundles.count) {
                let (gap, at) = (bundles.gaps_m[lane].to_bits(), sector as usize);
                let is_nearer = gap < gaps[at];
                lanes[at] = core::hint::select_unpredictable(is_nearer, lane as u8, lanes[at]);
                (gaps[at], changed) = (gaps[at].min(gap), changed | u32::from(is_nearer) << sector);
            }
            for sector in ones(changed) {
                let lane = usize::from(lanes[sector]) % LANES;
                let is_hit = bundles.gaps_m[lane].is_finite();
                let point = match is_hit {
                    true => bundles.ends.get(lane),
                    false => Point::toward(Sector::middle_rad(sector)) * sweep.max_range_m,
                };
                sightings[sector] = Some((bundles.body(lane).to_outer(point), is_hit));
                if is_hit {
                    let lengths_m = [0, 1, 2].map(|side| bundles.lengths_m[side][lane]);
                    samples[sector] = Sample { lengths_m, is_certain: bundles.is_certain[lane] };
                }
            }
        };
        let (mut sight, body) = (Sight::BLANK, sweep.bodies[1].frame());
        memory.draw(&mut sight, (sensor, sweep), (sweep.bundles(footprint), note), position);
        // What is dark or thin is missed by most scans, but the rules should still steer round it.
        memory.absorb(sensor, &sight, body.heading, |mark| {
            let point = body.to_inner(mark);
            let (sector, gap_m) = (Sector::index_of(quick_bearing(point)), footprint.gap(point));
            if gap_m > 0.0 && gap_m.to_bits() < gaps[sector] {
                (gaps[sector], sightings[sector]) = (gap_m.to_bits(), Some((mark, true)));
                remembered |= 1 << sector;
            }
        });
        let (lidar, quality) = (memory.lidar_number(sensor), &mut memory.qualities[sensor]);
        quality.update(&samples, remembered);
        if let Some(tracker) = memory.trackers.get_mut(lidar) {
            tracker.update((sweep, body, time_ms), sightings, quality.noise_m);
        }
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
                Sweep::echo(rangers, ranger.mount(), body, &ranges)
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
        let (mut sight, mut middle, mut endings) = (Sight::BLANK, None, 0);
        let note = |bundles: &Bundles| {
            for ending in (0..bundles.count).filter_map(|lane| bundles.ending(lane)) {
                if endings == Sweep::BEAMS_A_CONE / 2 {
                    middle = Some((bundles.body(0).to_outer(ending.point), ending.gap_m.is_some()));
                }
                endings += 1;
            }
        };
        memory.draw(&mut sight, (ranger.index, &sweep), (sweep.bundles(footprint), note), position);
        if matches!(ranger.sensor, Sensor::Sonars(_) | Sensor::Tof(_)) {
            self.sightings[ranger.index][ranger.member] = middle;
        }
        memory.absorb(ranger.index, &sight, body.frame().heading, |_| {});
    }

    /// The sectors around `robot`, which is now at `body`, and whose data has this age. Any sensor but a
    /// lidar sees little at a time, so its marks in `memory` count too.
    pub fn sectors(
        &self,
        robot: &Robot,
        (body, age_s): (Pose, f32),
        memory: &Memory,
    ) -> (Sectors, Details) {
        let frame = body.frame();
        // As in `absorb_scan`, and 0 for what is too close.
        let mut gaps = [f32::NAN.to_bits(); SECTORS];
        let mut nearest_rad: [f32; SECTORS] = core::array::from_fn(Sector::middle_rad);
        let mut nearest_numbers = [UNTRACKED; SECTORS];
        let mut add = |places: &Points, hits: &[(bool, u8)]| {
            let ((bearings_rad, sectors), gaps_m) = vectorised!({
                let mut points = Points::ZERO;
                for lane in 0..LANES {
                    points.set(lane, frame.to_inner(places.get(lane)));
                }
                (locate(&points), points.gaps_m(&robot.footprint))
            });
            for (lane, &(is_hit, number)) in hits.iter().enumerate() {
                let gap_m = if gaps_m[lane] > 0.0 { gaps_m[lane] } else { 0.0 };
                let (sector, gap) =
                    (sectors[lane] as usize, if is_hit { gap_m } else { f32::INFINITY }.to_bits());
                if gap < gaps[sector] {
                    (gaps[sector], nearest_numbers[sector]) = (gap, number);
                    nearest_rad[sector] =
                        if is_hit { bearings_rad[lane] } else { nearest_rad[sector] };
                }
            }
        };
        let (mut places, mut hits, mut count) = (Points::ZERO, [(true, UNTRACKED); LANES], 0);
        for (index, sensor) in robot.sensors().enumerate() {
            let is_lidar = matches!(sensor, Sensor::Lidar(_));
            for (number, &sighting) in (index * SECTORS..).zip(&self.sightings[index]) {
                let Some((place, is_hit)) = sighting else { continue };
                hits[count % LANES] = (is_hit, if is_lidar { number as u8 } else { UNTRACKED });
                count = places.push(count, place);
                if count == 0 {
                    add(&places, &hits);
                }
            }
        }
        for (sensor, _) in
            robot.sensors().enumerate().filter(|it| !matches!(it.1, Sensor::Lidar(_)))
        {
            memory.grid.each_mark(
                sensor,
                #[inline(always)]
                |place| {
                    (hits[count % LANES], count) = ((true, UNTRACKED), places.push(count, place));
                    if count == 0 {
                        add(&places, &hits);
                    }
                },
            );
        }
        add(&places, &hits[..count]);
        let mut details = Details::default();
        let sectors = core::array::from_fn(|sector| {
            let range = match f32::from_bits(gaps[sector]) {
                0.0 => Range::TooClose,
                f32::INFINITY => Range::Clear,
                gap_m if gap_m.is_nan() => Range::Unknown,
                gap_m => Range::Distance(gap_m),
            };
            let (detail, mut bearing_rad) = (&mut details[sector], nearest_rad[sector]);
            if let Range::Distance(_) = range {
                *detail = Self::detail(memory, nearest_numbers[sector], frame.heading, age_s);
                // Fixed ones are rounded too, so that tracking makes no difference to rules that ignore it.
                let steps = (bearing_rad * (1.0 / Detail::BEARING_STEP_RAD)) as i16;
                bearing_rad = f32::from(steps) * Detail::BEARING_STEP_RAD;
            }
            Sector { range, bearing_rad }
        });
        (sectors, details)
    }

    /// That of the sighting with this `number`, for a robot with this `heading`.
    #[inline]
    fn detail(memory: &Memory, number: u8, heading: Point, age_s: f32) -> Detail {
        let (sensor, sighting) = (usize::from(number) / SECTORS, usize::from(number) % SECTORS);
        let (doubt_m, velocity) = match memory.qualities.get(sensor) {
            Some(quality) => {
                let tracker = memory.trackers.get(memory.lidar_number(sensor));
                (quality.doubt_m(sighting), tracker.and_then(|it| it.velocity(sighting)))
            }
            None => (UNMEASURED_M, None),
        };
        let Some(velocity) = velocity else {
            return Detail::new(Point::default(), doubt_m + age_s * AGEING_SPEED);
        };
        let own = Point::new(heading.dot(velocity), heading.cross(velocity));
        Detail::new(own, doubt_m + age_s * (AGEING_SPEED + velocity.norm()))
    }
}
