//! Where everybody is during one drive.

use sidestep_types::{Footprint, Point, Pose};

use super::walker::{GLANCE_MS, Neighbour, ROBOT_MARGIN_M, STILL_SPEED, Walker};
use super::{People, Person, Stride};
use crate::Circle;
use crate::surface::Tag;

/// A span's strides are kept for this much longer, which covers the rounding of its end.
pub(crate) const SPARE_S: f32 = 0.01;

/// The people of one drive. Once the robot is armed, call [`Self::advance`] at the start of each span
/// of time. It then answers for any time up to the end of that span.
#[derive(Clone, Debug, Default)]
pub struct Crowd {
    /// One for each walker, and then those of the tracks.
    strides: Vec<Stride>,
    walkers: Vec<Walker>,
    /// When it first advanced, and its own time then.
    zero_s: Option<f64>,
    from_s: f32,
    /// The robot's place and velocity at the last glance, and how long ago that was.
    sighting: (Point, Point),
    since_glance_ms: u32,
    /// The robot's place at the start of the last span.
    last_place: Point,
}

impl Crowd {
    /// `people` as they are until a robot at `start` is armed.
    pub fn new(people: &People, start: Point) -> Self {
        let from_s = people.from_s.unwrap_or(0.0);
        let walks = people.walks.iter().zip(0..);
        let (walkers, mut strides): (_, Vec<_>) =
            walks.map(|(walk, index)| Walker::new(walk, index, from_s)).unzip();
        strides.extend(people.tracks.during(from_s, from_s));
        let sighting = (start, Point::default());
        Self { strides, walkers, from_s, sighting, last_place: start, ..Self::default() }
    }

    /// Sets everybody going for `span_ms` from `now_ms`, when the robot is at `pose`.
    pub fn advance(
        &mut self,
        people: &People,
        (footprint, pose): (&Footprint, Pose),
        now_ms: u64,
        span_ms: u16,
    ) {
        if people.is_empty() {
            return;
        }
        self.zero_s.get_or_insert(1e-3 * now_ms as f64);
        let (time_s, span_s) = (self.clock_s(1e-3 * now_ms as f64), 1e-3 * f32::from(span_ms));
        self.strides.truncate(self.walkers.len());
        self.strides.extend(people.tracks.during(time_s, time_s + span_s + SPARE_S));
        if self.since_glance_ms >= GLANCE_MS {
            self.glance(people, (footprint.turning_radius(), pose.position()), time_s);
        }
        self.since_glance_ms += u32::from(span_ms);
        let moved = pose.position() - std::mem::replace(&mut self.last_place, pose.position());
        let is_in_the_way = !people.are_heedless && moved.norm() <= STILL_SPEED * span_s;
        let robot = is_in_the_way.then(|| (footprint, pose.frame()));
        for ((walker, stride), walk) in
            self.walkers.iter().zip(&mut self.strides).zip(&people.walks)
        {
            *stride = stride.then(time_s, walker.velocity(walk, stride, robot, (time_s, span_s)));
        }
    }

    /// Lets each walker choose a velocity. They expect the robot to have kept to its course since the
    /// last glance, and that is their reaction time.
    fn glance(&mut self, people: &People, (radius_m, place): (f32, Point), time_s: f32) {
        let since_s = 1e-3 * std::mem::take(&mut self.since_glance_ms) as f32;
        let (seen, velocity) = self.sighting;
        self.sighting = (place, (place - seen) * (1.0 / since_s));
        let (place, radius_m) = (seen + velocity * since_s, radius_m + ROBOT_MARGIN_M);
        let robot = (!people.are_heedless).then_some(Neighbour { place, velocity, radius_m });
        for ((walker, own), walk) in self.walkers.iter_mut().zip(&self.strides).zip(&people.walks) {
            let others = self.strides.iter().filter(|it| it.id != own.id && it.holds_at(time_s));
            let robot = robot.filter(|it| (it.place - own.centre(time_s)).norm() < walk.notice_m);
            let neighbours = others.map(|it| Neighbour::of(it, time_s)).chain(robot);
            walker.glance(walk, own, neighbours, (time_s, since_s));
        }
    }

    fn clock_s(&self, now_s: f64) -> f32 {
        self.from_s + self.zero_s.map_or(0.0, |zero_s| (now_s - zero_s) as f32)
    }

    /// The strides that hold at `now_s`, each with that time by its own clock.
    fn holding(&self, now_s: f64) -> impl Iterator<Item = (&Stride, f32)> {
        let time_s = self.clock_s(now_s);
        self.strides.iter().filter(move |it| it.holds_at(time_s)).map(move |it| (it, time_s))
    }

    /// Whether nobody is there during this span.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.strides.is_empty()
    }

    /// Everybody who is there at `now_s`.
    pub fn people(&self, now_s: f64) -> impl Iterator<Item = Person> {
        let person = |(it, time_s): (&Stride, f32)| Person {
            id: it.id,
            body: it.body(time_s),
            legs: it.legs(time_s),
        };
        self.holding(now_s).map(person)
    }

    pub(crate) fn bodies(&self, now_s: f64) -> impl Iterator<Item = Circle> {
        self.holding(now_s).map(|(stride, time_s)| stride.body(time_s))
    }

    /// The legs of those who come within `reach_m` of `place`.
    pub(crate) fn legs(
        &self,
        now_s: f64,
        place: Point,
        reach_m: f32,
    ) -> impl Iterator<Item = ([Circle; 2], Tag)> {
        let near = self
            .holding(now_s)
            .filter(move |(it, time_s)| it.body(*time_s).is_within(place, reach_m));
        near.map(|(stride, time_s)| (stride.legs(time_s), stride.tag()))
    }
}
