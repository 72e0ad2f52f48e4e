//! Detects a robot that is stuck although its plans are feasible, and chooses a recovery.
//!
//! That happens where the guard disagrees with the map: it rounds differently, and keeps off ground
//! that no sensor has covered. The robot then makes a short random move. If it is stuck in the same
//! place again, the route ahead is marked as blocked. A robot whose tail is held, by ground that
//! it cannot see, pulls forward at once.

use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use sidestep_types::{CutCause, Point, Twist};

use crate::model::Model;
use crate::{Report, seconds_since};

/// The robot is stuck if it has not moved this many turning radii within the plans' horizon.
const MOVED: f32 = 0.5;
/// Its move lasts this share of that time, at up to this share of top speed and turn rate.
const MOVE_TIME: f32 = 0.3;
const MOVE_SPEED: f32 = 0.25;
/// Getting stuck again within this many turning radii counts as the same place.
const SAME_PLACE: f32 = 2.0;
/// The route is blocked on every this many attempts in one place.
const TRIES: u32 = 2;
/// From this attempt in one place, it wriggles for this many moves, or until it is elsewhere.
const WRIGGLE_TRIES: u32 = 3;
const WRIGGLES: u32 = 12;
/// Its tail is held once the guard has kept it under this share of top speed and turn rate for this long.
const HELD: f32 = 0.02;
const HELD_S: f32 = 0.25;

/// What a stuck robot should do.
pub(crate) enum Recovery {
    Move(Twist),
    /// A move that only the guard limits, since plans keep a wider margin than it does.
    Wriggle(Twist),
    BlockRoute,
}

#[derive(Default)]
pub(crate) struct StuckDetector {
    /// Where and when the robot last made progress.
    last: Option<(Point, u32)>,
    /// The move under way, and when it began.
    moving: Option<(Twist, u32)>,
    /// Where the robot was last stuck, and how often.
    stuck: Option<(Point, u32)>,
    /// Since when its tail has been held.
    held_ms: Option<u32>,
    /// The wriggles that are left.
    wriggles: u32,
}

impl StuckDetector {
    /// Call this on ticks when the robot has a reason to stand still.
    pub fn rest(&mut self) {
        (self.last, self.moving, self.wriggles) = (None, None, 0);
    }

    pub fn watch(
        &mut self,
        model: &Model,
        report: &Report,
        rng: &mut ChaCha8Rng,
    ) -> Option<Recovery> {
        let (position, now_ms, top) = (report.pose.position(), report.time_ms, model.base.top);
        if let Some((twist, since_ms)) = self.moving {
            if seconds_since(since_ms, now_ms) < MOVE_TIME * model.horizon_s {
                let kind = if self.wriggles > 0 { Recovery::Wriggle } else { Recovery::Move };
                return Some(kind(twist));
            }
            let is_here = |(place, _): (Point, u32)| (position - place).norm() < model.radius_m;
            if self.wriggles > 1 && self.stuck.is_some_and(is_here) {
                // It keeps turning one way, so that what is behind it comes into view.
                self.wriggles -= 1;
                let speed = [0.0, -0.5, 0.0, 0.5][self.wriggles as usize % 4] * MOVE_SPEED * top.v;
                let twist = Twist::new(speed, (MOVE_SPEED * top.w).copysign(twist.w));
                self.moving = Some((twist, now_ms));
                return Some(Recovery::Wriggle(twist));
            }
            self.rest();
        }
        let is_within =
            |place: Point, radii: f32| (position - place).norm() < radii * model.radius_m;
        self.last.take_if(|&mut (place, _)| !is_within(place, MOVED));
        let (_, since_ms) = *self.last.get_or_insert((position, now_ms));
        if seconds_since(since_ms, now_ms) < model.horizon_s {
            return self.pull_forward(top, report);
        }
        self.stuck.take_if(|&mut (place, _)| !is_within(place, SAME_PLACE));
        let (_, count) = self.stuck.get_or_insert((position, 0));
        *count += 1;
        self.wriggles = if *count >= WRIGGLE_TRIES { WRIGGLES } else { 0 };
        let forwards = if *count > 1 && rng.random() { 1.0 } else { -1.0 };
        let twist = Twist::new(
            forwards * MOVE_SPEED * top.v,
            rng.random_range(-MOVE_SPEED..MOVE_SPEED) * top.w,
        );
        self.moving = Some((twist, now_ms));
        Some(if count.is_multiple_of(TRIES) { Recovery::BlockRoute } else { Recovery::Move(twist) })
    }

    /// The move of a robot whose tail has been held. It lasts as long again.
    fn pull_forward(&mut self, top: Twist, report: &Report) -> Option<Recovery> {
        let Report { applied: Twist { v, w }, cut, time_ms, .. } = *report;
        let is_held = v.abs() < HELD * top.v
            && w.abs() < HELD * top.w
            && cut.is_some_and(|cut| {
                cut.place.x < 0.0 && matches!(cut.cause, CutCause::OutOfView | CutCause::Unseen)
            });
        let held_s = self.held_ms.map_or(0.0, |since_ms| seconds_since(since_ms, time_ms));
        let pulls = (HELD_S..2.0 * HELD_S).contains(&held_s);
        self.held_ms = match pulls || is_held && held_s < HELD_S {
            true => self.held_ms.or(Some(time_ms)),
            false => None,
        };
        pulls.then_some(Recovery::Move(Twist::new(MOVE_SPEED * top.v, 0.0)))
    }
}
