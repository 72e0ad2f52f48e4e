//! What a reading says for each kind of fault, in nats.
//!
//! A model knows only the places that its log saw, and is surprised by any other. So no evidence
//! comes from surprise alone. It comes from what a fault does to a sensor and not to its
//! neighbours, and the model can only lessen it, where it has seen the like in sound scans.

use super::Fault;
use super::belief::Belief;
use super::code::{CLEAR, Symbol, UNKNOWN};
use crate::dbn::Matrix;

/// The most that one reading counts for.
const STUCK_NATS: f32 = 1.5;
const DEAD_NATS: f32 = 1.5;
const BLIND_NATS: f32 = 0.6;
/// No reading beside another that is missing: a dark or distant wall does that too.
const SHARED_DEAD_NATS: f32 = 0.15;
/// All clear, where every neighbour finds that too.
const SHARED_CLEAR_NATS: f32 = -0.6;
/// For noise, a reading that could be foreseen, one that goes on the same way, and one that turns
/// back. Noise turns back two times in three, and a moving robot's ranges seldom do.
const FORESEEN_NATS: f32 = -1.0;
const ONWARD_NATS: f32 = -0.2;
const REVERSAL_NATS: f32 = 1.0;
/// One cause, such as a robot that weaves, moves two neighbours if one's jump is at least this share
/// of the other's, and their last second differences have this correlation.
const MIN_SHARED_JUMP: f32 = 0.2;
const MIN_SHARED_CORRELATION: f32 = 0.5;
/// Between things that are beyond this share of the farthest range, all clear is no surprise.
const FAR_SHARE: f32 = 0.75;
/// A larger jump is from one thing to another, as when a beam grazes an edge.
const MAX_NOISE_M: f32 = 1.5;
/// A range that changes by less than this share shows no motion.
const MIN_CHANGE: f32 = 0.002;
/// The jitter of a sensor is twice its median error of prediction, and at least this.
const MIN_JITTER_M: f32 = 0.02;

/// A sensor's latest readings, the newest first.
#[derive(Clone, Copy)]
pub(super) struct Recent(pub [f32; 16]);

impl Recent {
    pub const NONE: Self = Self([f32::NAN; 16]);

    pub fn push(&mut self, metres: f32) {
        self.0.rotate_right(1);
        self.0[0] = metres;
    }

    pub fn last_five(&self) -> &[f32] {
        &self.0[..5]
    }

    /// Whether the two sensors' second differences are correlated, in either sense.
    fn bends_with(&self, other: &Self) -> bool {
        let bend_m = |[now, last, before]: &[f32; 3]| now - 2.0 * last + before;
        let bends = self.0.array_windows().map(bend_m).zip(other.0.array_windows().map(bend_m));
        let (mut product, mut squares) = (0.0, [0.0; 2]);
        for (own, its) in bends.filter(|(own, its)| own.abs() + its.abs() < 2.0 * MAX_NOISE_M) {
            product += own * its;
            squares = [squares[0] + own * own, squares[1] + its * its];
        }
        product.abs() > MIN_SHARED_CORRELATION * (squares[0] * squares[1]).sqrt()
    }

    /// Whether it has just turned back too, in the same direction as a neighbour did by `jump_m`.
    fn turns_back_with(&self, jump_m: f32) -> bool {
        self.distances().is_some_and(|[now, last, before]| {
            (now > last) != (last > before) && (now - last) / jump_m >= MIN_SHARED_JUMP
        })
    }

    fn repeats(&self) -> bool {
        self.0[0].is_finite() && self.0[0] == self.0[1]
    }

    fn moves(&self) -> bool {
        let [now, last, ..] = self.0;
        (now - last).abs() > MIN_CHANGE * now.min(last)
    }

    /// The last three distances, if this reading is one. A sonar loses its echo now and then.
    fn distances(&self) -> Option<[f32; 3]> {
        let mut earlier = self.last_five()[1..].iter().copied().filter(|metres| metres.is_finite());
        Some([self.0[0], earlier.next()?, earlier.next()?]).filter(|_| self.0[0].is_finite())
    }
}

/// How far a distance is from the nearest of three guesses: that it stays, that it goes on, and
/// that it goes back, as that of a sonar between two echoes does.
fn prediction_error_m([now, last, before]: [f32; 3]) -> f32 {
    let errors = [last, 2.0 * last - before, before].map(|guess| (now - guess).abs());
    errors.into_iter().fold(f32::MAX, f32::min)
}

/// The error of prediction that is usual in these sound scans.
pub(super) fn jitter_m(scans: &Matrix) -> f32 {
    let mut sensors = vec![Recent::NONE; scans.columns];
    let errors = scans.values.iter().enumerate().filter_map(|(at, &metres)| {
        let recent = &mut sensors[at % scans.columns];
        recent.push(metres);
        recent.distances().map(prediction_error_m)
    });
    (2.0 * super::median::median(errors.collect()).unwrap_or(0.0)).max(MIN_JITTER_M)
}

/// One sensor in one scan.
pub(super) struct Signs<'a> {
    pub own: Recent,
    /// The sensors on either side, unless they are faulty.
    pub neighbours: [Option<Recent>; 2],
    pub symbol: Symbol,
    /// What the model expects of it.
    pub belief: &'a Belief,
    pub jitter_m: f32,
    pub farthest_m: f32,
}

impl Signs<'_> {
    /// It is -∞ for a reading that rules the fault out.
    pub fn evidence(&self, fault: Fault) -> f32 {
        let Self { own, symbol, belief, .. } = *self;
        let neighbours = || self.neighbours.iter().flatten();
        // At rest, or along a wall, a sound sensor says the same again and again.
        let is_moving = neighbours().any(Recent::moves) && !neighbours().any(Recent::repeats);
        let of_level = belief.of_level(symbol.level).max(f32::MIN_POSITIVE);
        let up_to = |max: f32, chance: f32| (-chance.ln()).max(0.0).min(max);
        match fault {
            Fault::Stuck if own.repeats() => {
                up_to(if is_moving { STUCK_NATS } else { 0.0 }, belief.of(symbol) / of_level)
            }
            Fault::Dead if symbol.level == UNKNOWN => {
                let is_shared = neighbours().any(|it| it.0[0].is_nan());
                up_to(if is_shared { SHARED_DEAD_NATS } else { DEAD_NATS }, of_level)
            }
            Fault::Blind if symbol.level == CLEAR => {
                if neighbours().all(|it| it.0[0] == f32::INFINITY) && neighbours().count() > 0 {
                    return SHARED_CLEAR_NATS;
                }
                let is_alone = is_moving
                    && neighbours().all(|it| it.0[0].is_finite())
                    && neighbours().any(|it| it.0[0] < FAR_SHARE * self.farthest_m);
                up_to(if is_alone { BLIND_NATS } else { 0.0 }, of_level)
            }
            Fault::Noisy => match own.distances() {
                None => 0.0,
                Some(all) if prediction_error_m(all) <= self.jitter_m => FORESEEN_NATS,
                Some([now, last, _]) if (now - last).abs() > MAX_NOISE_M => ONWARD_NATS,
                Some([now, last, before]) if (now > last) == (last > before) => ONWARD_NATS,
                Some([now, last, _]) => {
                    let is_shared =
                        |it: &Recent| it.turns_back_with(now - last) && own.bends_with(it);
                    if neighbours().any(is_shared) { FORESEEN_NATS } else { REVERSAL_NATS }
                }
            },
            _ => f32::NEG_INFINITY,
        }
    }
}
