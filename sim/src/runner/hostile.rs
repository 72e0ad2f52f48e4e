//! Adversarial pilots, which try to crash to test the guard. Like any pilot, they see only
//! readings.

use std::fmt;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sidestep_fuzzy::DeviceError;
use sidestep_pilot::{Memory, Plan, Planner};
use sidestep_protocol::{Point, Range, Reading, Sector, Twist};

/// More than any base can do.
const FULL_SPEED: f32 = 100.0;

/// A way to try to crash.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attack {
    /// Full speed at an obstacle ahead, and a few seconds later at another.
    Ram,
    /// Ram, and then full speed backwards, straight or on an arc.
    Reverse,
    /// Ram, and then spin at the full rate.
    Spin,
    /// Full speed and full turn, in directions that change several times a second.
    Thrash,
}

impl Attack {
    /// Every kind.
    pub const ALL: [Self; 4] = [Self::Ram, Self::Reverse, Self::Spin, Self::Thrash];
}

impl fmt::Display for Attack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Ram => "ram",
            Self::Reverse => "reverse",
            Self::Spin => "spin",
            Self::Thrash => "thrash",
        })
    }
}

enum Move {
    At(Point),
    Hold(Twist),
}

/// A pilot that tries to crash in one way.
pub struct Hostile {
    attack: Attack,
    rng: ChaCha8Rng,
    current: Move,
    ticks_left: u32,
}

impl Hostile {
    /// Its choices repeat for a seed.
    pub fn new(attack: Attack, seed: u64) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        // Half of the drives open with their special move, from the start's blind spot.
        let current =
            if rng.random() { Move::Hold(Twist::ZERO) } else { Move::At(Point::default()) };
        Self { attack, rng, current, ticks_left: 0 }
    }

    fn next_move(&mut self, reading: &Reading) -> Move {
        let mut either_way = || if self.rng.random() { FULL_SPEED } else { -FULL_SPEED };
        let (v, w) = (either_way(), either_way());
        let has_rammed = matches!(self.current, Move::At(_));
        match self.attack {
            Attack::Reverse if has_rammed => {
                Move::Hold(Twist::new(-FULL_SPEED, self.rng.random_range(-1..=1) as f32 * w))
            }
            Attack::Spin if has_rammed => Move::Hold(Twist::new(0.0, w)),
            Attack::Thrash => {
                Move::Hold(Twist::new(if self.rng.random() { FULL_SPEED } else { v }, w))
            }
            _ => {
                let obstacle = |sector: &Sector| match sector.range {
                    // A point well behind the obstacle keeps the aim steady up to contact.
                    Range::Distance(gap) if sector.bearing_rad.abs() < 1.6 => {
                        Some(Point::toward(sector.bearing_rad) * (gap + 2.0))
                    }
                    _ => None,
                };
                let targets: Vec<Point> = reading.sectors.iter().filter_map(obstacle).collect();
                let target = targets.get(self.rng.random_range(0..targets.len().max(1)));
                Move::At(
                    reading.pose.frame().to_outer(target.copied().unwrap_or(Point::new(-9.0, 0.0))),
                )
            }
        }
    }
}

impl Planner for Hostile {
    fn plan(&mut self, _: &mut Memory, reading: &Reading) -> Result<Plan, DeviceError> {
        if self.ticks_left == 0 {
            self.current = self.next_move(reading);
            self.ticks_left =
                self.rng.random_range(if self.attack == Attack::Thrash { 1..12 } else { 30..80 });
        }
        self.ticks_left -= 1;
        Ok(Plan::from(match self.current {
            Move::At(target) => {
                Twist::new(FULL_SPEED, 5.0 * reading.pose.frame().to_inner(target).bearing())
            }
            Move::Hold(twist) => twist,
        }))
    }
}
