//! A robot's simulated sensors, with any source of noise. The batch's `sensors.cuh` is its twin.

use sidestep_protocol::{Footprint, Point, Pose, Range, Robot, Scan, Sensor, Twist};

use crate::lidar::Scanner;
use crate::ranging::{Reading, cone, first_echo, nearest};
use crate::surface::BRIGHT;
use crate::{Crowd, Fan, Hit, Realism, World};

/// A robot that has bumped into something is put back to its last step, which leaves it this near.
/// Its bumpers stay pressed until it has moved as far.
pub(crate) const BUMP_M: f32 = 0.03;
/// The beams of each sensor are numbered from its index times this.
pub(crate) const BEAMS_PER_SENSOR: u32 = 8192;

/// A robot's sensors. On each tick call [`Self::sense`], and between ticks [`Self::sweep`].
pub struct Sensors<N> {
    footprint: Footprint,
    scanners: Vec<Scanner>,
    groups: Vec<Group>,
    errors: Errors<N>,
    /// Where the robot last bumped into something.
    bumped_at: Option<Point>,
    echoes: Vec<(usize, Range)>,
}

/// Sonars, ToF rangers or switches, which are read in turn.
struct Group {
    /// Its index among the robot's sensors, and that of its first member among the rangers.
    index: usize,
    first: usize,
    sensor: Sensor,
    fan: Fan,
    shots: u64,
}

/// What the sensors have found since the last tick.
#[derive(Clone, Copy, Debug)]
pub struct RangeData<'a> {
    /// Each lidar's scan, and when its first and last beam were taken.
    pub scans: [Option<(Scan<'a>, [u32; 2])>; Robot::MAX_SENSORS],
    /// The readings of the rest, by their place among the robot's rangers.
    pub echoes: &'a [(usize, Range)],
}

impl<'a> RangeData<'a> {
    /// Each scan that has come: its lidar's number, its beams and its times.
    pub fn each_scan(&self) -> impl Iterator<Item = (usize, Scan<'a>, [u32; 2])> + use<'a> {
        let scans = self.scans.into_iter().enumerate();
        scans.filter_map(|(lidar, it)| it.map(|(scan, taken_ms)| (lidar, scan, taken_ms)))
    }
}

/// The errors of a range sensor.
pub trait Noise {
    /// Gives the error in metres of each beam of a shot from the `first`, or NaN if the beam is dropped.
    /// Shots count from 1.
    fn errors_m(&mut self, shot: u64, first: u32, errors_m: &mut [f32]);
}

pub(crate) struct Errors<N>(N, Realism);

impl<N: Noise> Errors<N> {
    /// What a beam reads if it met a hit, and the one before it ended at that distance.
    pub fn range(
        &mut self,
        (sensor, shot, beam): (usize, u64, u32),
        met: (Hit, f32),
        range_m: [f32; 2],
    ) -> Range {
        let beam = beam + BEAMS_PER_SENSOR * sensor as u32;
        let mut error_m = [0.0];
        self.0.errors_m(shot, beam, &mut error_m);
        self.1.reading((shot, beam), met, error_m[0], range_m).range()
    }

    /// Likewise for each of `hits`, which are those of one whole shot. It is to be vectorised.
    #[inline(always)]
    pub fn ranges(
        &mut self,
        (sensor, shot): (usize, u64),
        hits: &[Hit],
        range_m: [f32; 2],
        ranges: &mut [Range],
    ) {
        const CHUNK: usize = 64;
        let (realism, mut first) = (self.1, BEAMS_PER_SENSOR * sensor as u32);
        let (mut errors_m, mut readings) = ([0.0; CHUNK], [Reading::UNKNOWN; CHUNK]);
        // The last hit of the chunk before, and then those of this one.
        let mut met = [Hit::NONE; CHUNK + 1];
        let is_plain =
            !realism.is_real && hits.iter().fold(true, |all, it| all & (it.tenths() == BRIGHT));
        for (hits, ranges) in hits.chunks(CHUNK).zip(ranges.chunks_mut(CHUNK)) {
            met[1..=hits.len()].copy_from_slice(hits);
            self.0.errors_m(shot, first, &mut errors_m[..hits.len()]);
            for index in 0..CHUNK as u32 {
                let (at, beam) = (index as usize, first.wrapping_add(index));
                readings[at] = match is_plain {
                    true => Reading::measure(met[at + 1].distance_m(), errors_m[at], range_m),
                    false => realism.reading(
                        (shot, beam),
                        (met[at + 1], met[at].distance_m()),
                        errors_m[at],
                        range_m,
                    ),
                };
            }
            for (range, reading) in ranges.iter_mut().zip(&readings) {
                *range = reading.range();
            }
            (met[0], first) = (met[CHUNK], first + CHUNK as u32);
        }
    }
}

impl<N: Noise> Sensors<N> {
    /// A lidar's rays are followed no further than `reach_m`, and meet nothing beyond it.
    pub fn new(robot: &Robot, reach_m: f32, noise: N, realism: Realism) -> Self {
        let scanners =
            robot.lidars().map(|(index, &lidar)| Scanner::new(index, lidar, reach_m, realism));
        let firsts = robot.rangers().enumerate().filter(|(_, ranger)| ranger.member == 0);
        let groups = firsts.map(|(first, ranger)| {
            let mut fan = match ranger.sensor {
                Sensor::Sonars(it) | Sensor::Tof(it) => cone(it.cone_rad, it.max_range_m),
                Sensor::Bumpers(it) | Sensor::Cliffs(it) => {
                    cone(it.span_rad, robot.footprint.turning_radius() + BUMP_M)
                }
                _ => unreachable!("every kind of sensor is simulated"),
            };
            fan.vision = realism.vision(ranger.sensor.kind());
            Group { index: ranger.index, first, sensor: ranger.sensor.clone(), fan, shots: 0 }
        });
        Self {
            footprint: robot.footprint,
            scanners: scanners.collect(),
            groups: groups.collect(),
            errors: Errors(noise, realism),
            bumped_at: None,
            echoes: Vec::new(),
        }
    }

    /// The rays of one cast of the sensor with this index.
    pub fn fan(&self, index: usize) -> &Fan {
        let earlier = self.groups.iter().filter(|group| group.index < index).count();
        let group = self.groups.get(earlier).filter(|group| group.index == index);
        group.map_or_else(|| &self.scanners[index - earlier].fan, |group| &group.fan)
    }

    /// From this time on, the first lidar repeats its last scan.
    pub fn freeze_from(&mut self, time_ms: u64) {
        self.scanners.iter_mut().take(1).for_each(|it| it.frozen_from_ms = Some(time_ms));
    }

    /// Lets turning lidars take the beams that fall due while the robot moves from a pose at a
    /// velocity, over `span_ms`. Shows the first lidar's to `watch`, with their bearings.
    pub fn sweep(
        &mut self,
        scene: (&World, &Crowd),
        motion: (Pose, Twist),
        span_ms: std::ops::Range<f64>,
        mut watch: impl FnMut(f32, Range),
    ) {
        for (number, scanner) in self.scanners.iter_mut().enumerate() {
            scanner.sweep(
                (scene, &mut self.errors),
                motion,
                span_ms.clone(),
                |bearing_rad, range| {
                    if number == 0 {
                        watch(bearing_rad, range);
                    }
                },
            );
        }
    }

    /// Whether the robot has bumpers.
    pub fn can_bump(&self) -> bool {
        self.groups.iter().any(|group| matches!(group.sensor, Sensor::Bumpers(_)))
    }

    /// Whether the robot is still where it last bumped into something.
    pub fn is_bumping(&self) -> bool {
        self.bumped_at.is_some()
    }

    /// Whether a bumper takes the blow, if the robot's next step from `body` touches something.
    pub fn bump(&mut self, world: &World, body: Pose, time_s: f64) -> bool {
        let mut bumpers =
            self.groups.iter_mut().filter(|it| matches!(it.sensor, Sensor::Bumpers(_)));
        let is_taken = bumpers.any(|group| {
            let mut members = 0..group.sensor.mounts().len();
            members.any(|member| group.is_pressed(member, (world, time_s), &self.footprint, body))
        });
        self.bumped_at = is_taken.then_some(body.position());
        is_taken
    }

    /// Whatever has fallen due by `now_ms`, when the robot is at `body`.
    pub fn sense(
        &mut self,
        scene @ (world, _): (&World, &Crowd),
        body: Pose,
        now_ms: u64,
    ) -> RangeData<'_> {
        let time_s = 1e-3 * now_ms as f64;
        self.bumped_at.take_if(|&mut place| (body.position() - place).norm() > BUMP_M);
        self.echoes.clear();
        for group in &mut self.groups {
            let count = group.sensor.mounts().len() as u64;
            while group.shots * u64::from(group.sensor.period_ms()) <= now_ms * count {
                let member = (group.shots % count) as usize;
                let mount = group.sensor.mounts()[member];
                group.shots += 1;
                let switch =
                    |is_tripped: bool| if is_tripped { Range::TooClose } else { Range::Clear };
                let range = match group.sensor {
                    Sensor::Bumpers(_) => switch(
                        self.bumped_at.is_some()
                            && group.is_pressed(member, (world, time_s), &self.footprint, body),
                    ),
                    Sensor::Cliffs(_) => {
                        switch(world.is_over_drop(body.frame().to_outer(mount.position())))
                    }
                    _ => group.ping((scene, time_s), body.then(mount), &mut self.errors),
                };
                self.echoes.push((group.first + member, range));
            }
        }
        let mut scans = [None; Robot::MAX_SENSORS];
        for (scan, scanner) in scans.iter_mut().zip(&mut self.scanners) {
            *scan = scanner.sense((scene, &mut self.errors), body, now_ms);
        }
        RangeData { scans, echoes: &self.echoes }
    }
}

impl Group {
    /// Neither a sonar nor a ToF ranger can tell a clear way from a lost echo.
    fn ping(
        &mut self,
        (scene, time_s): ((&World, &Crowd), f64),
        from: Pose,
        errors: &mut Errors<impl Noise>,
    ) -> Range {
        self.fan.cast_among(scene, from, time_s);
        let find = if matches!(self.sensor, Sensor::Sonars(_)) { first_echo } else { nearest };
        let hit = find(&self.fan);
        match errors.range((self.index, self.shots, 0), (hit, f32::INFINITY), self.sensor.range_m())
        {
            Range::Clear => Range::NoReturn,
            range => range,
        }
    }

    /// Whether anything is within [`BUMP_M`] of the part of the outline that a bumper spans.
    fn is_pressed(
        &mut self,
        member: usize,
        (world, time_s): (&World, f64),
        footprint: &Footprint,
        body: Pose,
    ) -> bool {
        let facing = Pose::new(0.0, 0.0, self.sensor.mounts()[member].position().bearing());
        self.fan.cast(world, body.then(facing), time_s);
        let ends = self.fan.ends().map(|end| end.rotated(facing.frame().heading));
        ends.into_iter().any(|end| footprint.gap(end) < BUMP_M)
    }
}
