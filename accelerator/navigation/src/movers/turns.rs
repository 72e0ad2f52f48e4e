//! Where movers have turned back. What shuttles to and fro, as a cart or a patrol does, will turn there again.

use std::collections::VecDeque;

use sidestep_types::Point;

use super::Mover;

/// How many of the latest turns are kept.
const MAX_TURNS: usize = 64;
/// A mover heads for a turn if it comes from within this angle's cosine, and misses it by under this plus
/// this share of the distance.
const MIN_COSINE: f32 = 0.95;
const MISS_M: f32 = 0.15;
const MISS_SHARE: f32 = 0.08;
/// One that is slower than this, in m/s, has no direction.
const HEADED_SPEED: f32 = 0.25;
/// It has turned back once it has come this far back, at over this cosine from the way that it came.
const BACK_M: f32 = 0.15;
const BACK_COSINE: f32 = 0.8;

/// A place, and the unit vector along which a mover came to it.
#[derive(Clone, Copy)]
pub(super) struct Turn {
    place: Point,
    along: Point,
}

impl Turn {
    /// Keeps `furthest` at the furthest that a mover has come. Returns that, once it has turned back.
    pub fn watch(furthest: &mut Option<Self>, place: Point, velocity: Point) -> Option<Self> {
        let speed = velocity.norm();
        let now =
            (speed > HEADED_SPEED).then(|| Self { place, along: velocity * (1.0 / speed) })?;
        let last = *furthest.get_or_insert(now);
        let (on_m, cosine) = ((place - last.place).dot(last.along), now.along.dot(last.along));
        if on_m > 0.0 && cosine > 0.0 || (place - last.place).norm() > BACK_M {
            *furthest = Some(now);
        }
        (on_m < -BACK_M && cosine < -BACK_COSINE).then_some(last)
    }
}

#[derive(Default)]
pub(super) struct Turns(VecDeque<Turn>);

impl Turns {
    pub fn add(&mut self, turn: Turn) {
        self.0
            .retain(|it| (it.place - turn.place).norm() > MISS_M || it.along.dot(turn.along) < 0.0);
        self.0.truncate(MAX_TURNS - 1);
        self.0.push_front(turn);
    }

    /// `mover` with its next turn, and turned back if it came to one while it was `unseen_s`.
    pub fn apply(&self, mut mover: Mover, unseen_s: f32) -> Mover {
        if let Some(seconds) = self.next_s(&mover, -unseen_s).filter(|&it| it < 0.0) {
            mover.centre = mover.centre + mover.velocity * (2.0 * seconds);
            mover.velocity = mover.velocity * -1.0;
        }
        Mover { turns_in_s: self.next_s(&mover, 0.0), ..mover }
    }

    /// When `mover` comes to its first turn after `from_s`.
    fn next_s(&self, mover: &Mover, from_s: f32) -> Option<f32> {
        let speed =
            Some(mover.velocity.norm()).filter(|&it| it > HEADED_SPEED && !mover.is_a_person)?;
        let along = mover.velocity * (1.0 / speed);
        let seconds = self.0.iter().filter_map(|turn| {
            let way = turn.place - mover.centre;
            let is_met = turn.along.dot(along) > MIN_COSINE
                && way.cross(along).abs() < MISS_M + MISS_SHARE * way.norm();
            is_met.then(|| way.dot(along) / speed)
        });
        seconds.filter(|&it| it > from_s).reduce(f32::min)
    }
}
