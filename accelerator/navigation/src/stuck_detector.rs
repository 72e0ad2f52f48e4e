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
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Recovery {
    Move(Twist),
    /// A move that only the guard limits, since plans keep a wider margin than it does.
    Wriggle(Twist),
    BlockRoute,
}

#[derive(Clone, Copy)]
enum Manoeuvre {
    PullForward,
    Escape(Twist),
    /// With the number of moves that are left, this one included.
    Wriggle(Twist, u32),
}

#[derive(Default)]
pub(crate) struct StuckDetector {
    /// Where and when the robot last made progress.
    progress: Option<(Point, u32)>,
    /// The manoeuvre under way, and when it began.
    manoeuvre: Option<(Manoeuvre, u32)>,
    /// Where the robot was last stuck, and how often.
    stuck: Option<(Point, u32)>,
    /// Since when its tail has been held.
    held_ms: Option<u32>,
}

impl StuckDetector {
    /// Call this on ticks when the robot has a reason to stand still.
    pub fn rest(&mut self) {
        self.progress = None;
        self.manoeuvre.take_if(|(it, _)| !matches!(it, Manoeuvre::PullForward));
    }

    pub fn watch(
        &mut self,
        model: &Model,
        report: &Report,
        rng: &mut ChaCha8Rng,
    ) -> Option<Recovery> {
        let (position, now_ms, top) = (report.pose.position(), report.time_ms, model.base.top);
        let is_within =
            |place: Point, radii: f32| (position - place).norm() < radii * model.radius_m;
        self.advance(model, now_ms, self.stuck.is_some_and(|(place, _)| is_within(place, 1.0)));
        if self.manoeuvre.is_none() {
            self.progress.take_if(|&mut (place, _)| !is_within(place, MOVED));
            let (_, since_ms) = *self.progress.get_or_insert((position, now_ms));
            if seconds_since(since_ms, now_ms) >= model.horizon_s {
                self.stuck.take_if(|&mut (place, _)| !is_within(place, SAME_PLACE));
                let (_, tries) = self.stuck.get_or_insert((position, 0));
                *tries += 1;
                (self.manoeuvre, self.progress) = (Some((escape(*tries, top, rng), now_ms)), None);
                if tries.is_multiple_of(TRIES) {
                    return Some(Recovery::BlockRoute);
                }
            } else if self.has_held_tail(top, report) {
                self.manoeuvre = Some((Manoeuvre::PullForward, now_ms));
            }
        }
        Some(match self.manoeuvre?.0 {
            Manoeuvre::PullForward => Recovery::Move(Twist::new(MOVE_SPEED * top.v, 0.0)),
            Manoeuvre::Escape(twist) => Recovery::Move(twist),
            Manoeuvre::Wriggle(twist, _) => Recovery::Wriggle(twist),
        })
    }

    /// Ends a manoeuvre whose time is up, or goes on to a wriggle's next move.
    fn advance(&mut self, model: &Model, now_ms: u32, is_where_stuck: bool) {
        let ended = self.manoeuvre.take_if(|&mut (manoeuvre, since_ms)| {
            let is_pull = matches!(manoeuvre, Manoeuvre::PullForward);
            seconds_since(since_ms, now_ms)
                >= if is_pull { HELD_S } else { MOVE_TIME * model.horizon_s }
        });
        if let Some((Manoeuvre::Wriggle(last, moves @ 2..), _)) = ended
            && is_where_stuck
        {
            // It keeps turning one way, so that what is behind it comes into view.
            let (top, moves) = (model.base.top, moves - 1);
            let speed = [0.0, -0.5, 0.0, 0.5][moves as usize % 4] * MOVE_SPEED * top.v;
            let twist = Twist::new(speed, (MOVE_SPEED * top.w).copysign(last.w));
            self.manoeuvre = Some((Manoeuvre::Wriggle(twist, moves), now_ms));
        }
    }

    /// Whether uncovered ground behind the robot has now held it for long enough. It says so once.
    fn has_held_tail(&mut self, top: Twist, report: &Report) -> bool {
        let Report { applied: Twist { v, w }, cut, time_ms, .. } = *report;
        let is_held = v.abs() < HELD * top.v
            && w.abs() < HELD * top.w
            && cut.is_some_and(|cut| {
                cut.place.x < 0.0 && matches!(cut.cause, CutCause::OutOfView | CutCause::Unseen)
            });
        self.held_ms = self.held_ms.or(Some(time_ms)).filter(|_| is_held);
        self.held_ms.take_if(|&mut since_ms| seconds_since(since_ms, time_ms) >= HELD_S).is_some()
    }
}

/// The manoeuvre of a robot that has been stuck in one place this many times.
fn escape(tries: u32, top: Twist, rng: &mut ChaCha8Rng) -> Manoeuvre {
    let forwards = if tries > 1 && rng.random() { 1.0 } else { -1.0 };
    let turn = rng.random_range(-MOVE_SPEED..MOVE_SPEED);
    let twist = Twist::new(forwards * MOVE_SPEED * top.v, turn * top.w);
    if tries < WRIGGLE_TRIES {
        Manoeuvre::Escape(twist)
    } else {
        Manoeuvre::Wriggle(twist, WRIGGLES)
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use sidestep_types::{Cut, Pose};

    use super::*;
    use crate::tests::{jackal, report};

    /// The recovery on each of so many ticks, whose reports `change` makes. The horizon is 41 ticks.
    fn recoveries(ticks: u32, change: impl Fn(&mut Report)) -> Vec<Option<Recovery>> {
        let (model, mut detector) = (Model::new(&jackal()), StuckDetector::default());
        let rng = &mut ChaCha8Rng::seed_from_u64(1);
        let watch = |tick| {
            let mut report = report(tick);
            change(&mut report);
            detector.watch(&model, &report, rng)
        };
        (0..ticks).map(watch).collect()
    }

    #[test]
    fn a_robot_that_stays_stuck_backs_off_then_blocks_its_route_and_then_wriggles_one_way() {
        let mut steps = Vec::from_iter(recoveries(320, |_| {}).into_iter().flatten());
        steps.dedup();
        use Recovery::*;
        let [Move(back), BlockRoute, Move(_), Wriggle(first), ref wriggles @ ..] = steps[..] else {
            panic!("{steps:?}");
        };
        assert!(back.v < 0.0 && wriggles.len() == WRIGGLES as usize - 1, "{steps:?}");
        assert!(wriggles.iter().all(|it| matches!(it, Wriggle(next) if next.w * first.w > 0.0)));
    }

    #[test]
    fn a_wriggle_ends_once_the_robot_is_elsewhere_and_progress_needs_no_recovery() {
        let is_wriggle = |it: &&Option<Recovery>| matches!(it, Some(Recovery::Wriggle(_)));
        let first = recoveries(320, |_| {}).iter().position(|it| is_wriggle(&it)).unwrap() as u32;
        let freed = recoveries(320, |it| it.pose.x = if it.sequence > first { 1.0 } else { 0.0 });
        assert_eq!(freed[..first as usize + 50].iter().filter(is_wriggle).count(), 13);
        let moving = recoveries(320, |it| it.pose = Pose::new(0.01 * it.sequence as f32, 0.0, 0.0));
        assert!(moving.iter().all(Option::is_none));
    }

    #[test]
    fn only_uncovered_ground_behind_it_has_a_robot_pull_forward_after_a_quarter_second() {
        let pulls = |cause, x| {
            let cut = Some(Cut { cause, place: Point::new(x, 0.2) });
            let ticks = recoveries(14, |it| it.cut = cut).into_iter().enumerate();
            let pull = Some(Recovery::Move(Twist::new(0.5, 0.0)));
            Vec::from_iter(ticks.filter(|it| it.1 == pull).map(|it| it.0))
        };
        assert_eq!(pulls(CutCause::OutOfView, -0.3), [5, 6, 7, 8, 9]);
        assert!(
            pulls(CutCause::Unseen, 0.3).is_empty() && pulls(CutCause::LongStop, -0.3).is_empty()
        );
    }
}
