//! A recorded crowd as a world: people walked in and out of the camera's view, and fair crossings.

use std::f32::consts::PI;
use std::ops::RangeInclusive;
use std::sync::Arc;

use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};
use sidestep_types::{Point, Pose};

use super::walker::unit;
use super::{People, Track};
use crate::grid::shared;
use crate::shapes::thousandths;
use crate::{CourseError, Judging, Scene};

/// People are walked this far beyond the view, or at most so far in all, at a speed within these in m/s.
const BEYOND_VIEW_M: f32 = 10.0;
const MAX_WALKED_M: f32 = 30.0;
const WALKED_SPEEDS: RangeInclusive<f32> = 0.8..=1.6;
/// That is done in strides of this long, since a few long ones would slow the search among all.
const WALKED_STRIDE_S: f32 = 0.5;
/// Somebody who is slower, in m/s, has no heading. It is measured over so many points.
const MIN_SPEED: f32 = 0.3;
const HEADING_POINTS: usize = 3;
const MAX_PLACES: usize = 4096;

/// A crossing begins and ends this far beyond all but this share of the places that are this near to
/// its line.
const KERB_M: f32 = 1.5;
const OUTLYING_SHARE: f32 = 0.02;
const CORRIDOR_M: f32 = 2.0;
/// The usual range of its length.
pub(crate) const LENGTHS_M: (f32, f32) = (6.0, 40.0);
/// It begins at least this long before the recording ends.
const MIN_TIME_LEFT_S: f32 = 30.0;
/// For this long, nobody comes within this gap of the robot's turning circle at the start.
const GRACE_S: f32 = 3.0;
const START_GAP_M: f32 = 0.5;
/// A robot that went straight would touch somebody at the first of these speeds, and would come this
/// near at the others.
const MEETINGS: [(f32, f32); 3] = [(1.0, 0.0), (0.5, 1.0), (1.5, 1.0)];
const CHECK_EVERY_S: f32 = 0.1;
/// Nobody is on the goal at both of these times after the first of those robots has come.
const LINGERING_S: [f32; 2] = [5.0, 15.0];
const MAX_DRAWS: usize = 5000;

/// What a camera saw.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recording {
    /// A sample of the places where people walked.
    #[serde(serialize_with = "<[Point]>::serialize", deserialize_with = "shared")]
    places: Arc<[Point]>,
    /// The least and greatest corner of the view.
    pub(crate) view: (Point, Point),
    duration_s: f32,
}

impl People {
    /// The people of a recording whose times begin at 0. No track is empty.
    pub(crate) fn recorded(tracks: Vec<Track>) -> Self {
        let points = || tracks.iter().flat_map(|track| &track.points);
        let view = Point::bounds(points().map(|&(_, place)| place)).unwrap_or_default();
        let duration_s = points().map(|&(time_s, _)| time_s).fold(0.0, f32::max);
        let steps = tracks.iter().flat_map(|track| track.points.array_windows());
        let walked = steps.filter(|&&[from, to]| velocity(from, to).norm() >= MIN_SPEED);
        let every = points().count().div_ceil(MAX_PLACES);
        let places = walked.step_by(every).map(|&[(_, place), _]| place).collect();
        let extend = |Track { radius_m, points }| {
            let mut before = walked_out(points.iter(), -1.0, view);
            let after = walked_out(points.iter().rev(), 1.0, view);
            before.reverse();
            Track { radius_m, points: [before, points, after].concat() }
        };
        let recording = Some(Recording { places, view, duration_s });
        Self { tracks: tracks.into_iter().map(extend).collect(), recording, ..Self::default() }
    }

    /// The least gap from `place` to anybody's body at `time_s`.
    fn gap_m(&self, place: Point, time_s: f32) -> f32 {
        let strides = self.tracks.during(time_s, time_s);
        strides.map(|it| (it.centre(time_s) - place).norm() - it.radius_m).fold(f32::MAX, f32::min)
    }

    /// The least such gap for one who leaves `start` at `from_s`, with `velocity` for `span_s`.
    fn closest_m(&self, start: Point, velocity: Point, from_s: f32, span_s: f32) -> f32 {
        let times_s = (0..=(span_s / CHECK_EVERY_S) as u32).map(|it| it as f32 * CHECK_EVERY_S);
        times_s.map(|it| self.gap_m(start + velocity * it, from_s + it)).fold(f32::MAX, f32::min)
    }

    fn is_fair(&self, (start, goal): (Point, Point), from_s: f32, radius_m: f32) -> bool {
        let arrival_s = from_s + (goal - start).norm() / MEETINGS[0].0;
        self.closest_m(start, Point::default(), from_s, GRACE_S) >= radius_m + START_GAP_M
            && LINGERING_S.iter().any(|after_s| self.gap_m(goal, arrival_s + after_s) > radius_m)
    }

    fn is_met(&self, (start, goal): (Point, Point), from_s: f32, radius_m: f32) -> bool {
        MEETINGS.iter().all(|&(speed, gap_m)| {
            let (velocity, span_s) = (unit(goal - start) * speed, (goal - start).norm() / speed);
            self.closest_m(start, velocity, from_s, span_s) <= radius_m + gap_m
        })
    }
}

fn velocity((from_s, from): (f32, Point), (to_s, to): (f32, Point)) -> Point {
    (to - from) * (1.0 / (to_s - from_s))
}

/// The points that carry a track on from the end at which `points` begin, forwards in time or with a
/// `sign` of -1 backwards. Somebody who stands there takes the shortest way out of the `view`.
fn walked_out<'a>(
    mut points: impl Iterator<Item = &'a (f32, Point)>,
    sign: f32,
    (low, high): (Point, Point),
) -> Vec<(f32, Point)> {
    let &end @ (end_s, place) = points.next().expect("no track is empty");
    let own = points.take(HEADING_POINTS).last().map(|&inner| velocity(inner, end) * sign);
    let exits = [(-1.0, 0.0), (1.0, 0.0), (0.0, -1.0), (0.0, 1.0)].map(|(x, y)| Point::new(x, y));
    let depth_m = |exit: Point, at: Point| exit.dot(low - at).max(exit.dot(high - at));
    let nearest =
        exits.into_iter().min_by(|a, b| depth_m(*a, place).total_cmp(&depth_m(*b, place)));
    let way = own.filter(|it| it.norm() >= MIN_SPEED).or(nearest).unwrap_or_default();
    let stride_m = way.norm().clamp(*WALKED_SPEEDS.start(), *WALKED_SPEEDS.end()) * WALKED_STRIDE_S;
    let points = (1..=(MAX_WALKED_M / stride_m) as u32).map(|count| count as f32).map(|count| {
        (end_s + sign * count * WALKED_STRIDE_S, place + unit(way) * (count * stride_m))
    });
    points.take_while(|&(_, at)| exits.iter().all(|&it| depth_m(it, at) > -BEYOND_VIEW_M)).collect()
}

impl Recording {
    /// The ends of a line, in any direction, through a place where somebody walked.
    fn draw_line(&self, rng: &mut ChaCha8Rng) -> Option<(Point, Point)> {
        let (through, along) =
            (*self.places.choose(rng)?, Point::toward(rng.random_range(-PI..PI)));
        let offsets = self.places.iter().map(|&place| place - through);
        let near = offsets.filter(|offset| along.cross(*offset).abs() <= CORRIDOR_M);
        let mut distances_m: Vec<f32> = near.map(|offset| along.dot(offset)).collect();
        distances_m.sort_by(f32::total_cmp);
        let outlying = (OUTLYING_SHARE * distances_m.len() as f32) as usize;
        let [start, goal] = [(outlying, -KERB_M), (distances_m.len() - 1 - outlying, KERB_M)]
            .map(|(index, kerb_m)| through + along * (distances_m[index] + kerb_m))
            .map(|Point { x, y }| Point::new(thousandths(x), thousandths(y)));
        Some((start, goal))
    }
}

impl Scene {
    /// This recording with a start, a goal and a time to begin, of which it draws those that are missing.
    /// The robot has a turning radius of `radius_m`, and a drawn crossing has a length within `lengths_m`.
    pub(crate) fn crossing(
        &self,
        recording: &Recording,
        radius_m: f32,
        lengths_m: (f32, f32),
        rng: &mut ChaCha8Rng,
    ) -> Result<Self, CourseError> {
        let (people, is_given) = (&self.world.people, self.start.and(self.goal).is_some());
        let latest_s = (recording.duration_s - MIN_TIME_LEFT_S).max(0.5 * recording.duration_s);
        for draw in 0..MAX_DRAWS {
            let given = self.start.map(Pose::position);
            let Some(line) = given.zip(self.goal).or_else(|| recording.draw_line(rng)) else {
                break;
            };
            let ends @ (start, goal) = (given.unwrap_or(line.0), self.goal.unwrap_or(line.1));
            let from_s = (10.0 * rng.random_range(0.0..=latest_s)).round() / 10.0;
            let (from_s, length_m) = (people.from_s.unwrap_or(from_s), (goal - start).norm());
            // A way that the user chose may meet nobody at any time.
            let must_meet = !is_given || draw < MAX_DRAWS / 10;
            if is_given && people.from_s.is_some()
                || (is_given || (lengths_m.0..=lengths_m.1).contains(&length_m))
                    && people.is_fair(ends, from_s, radius_m)
                    && (!must_meet || people.is_met(ends, from_s, radius_m))
            {
                let facing = Pose::new(start.x, start.y, thousandths((goal - start).bearing()));
                let mut scene = Self {
                    start: self.start.or(Some(facing)),
                    goal: Some(goal),
                    judging: Judging { path_length_m: Some(length_m), ..self.judging },
                    ..self.clone()
                };
                scene.world.people.from_s = Some(from_s);
                return Ok(scene);
            }
        }
        Err(CourseError::NoMeeting(lengths_m.0, lengths_m.1))
    }
}
