//! A person's steady motion over a span of time, and the legs that go with it.

use std::f32::consts::TAU;

use serde::{Deserialize, Serialize};
use sidestep_types::Point;

use crate::Circle;
use crate::surface::Tag;

/// The radius of a body, unless a world says otherwise. A smaller body has legs to scale.
pub(crate) const BODY_RADIUS_M: f32 = 0.25;
/// A shin's radius, how far it is to the side of the body's centre, and how far it swings ahead and
/// behind. So it stays within the body: √(0.09² + 0.16²) + 0.06 is 0.244.
pub(crate) const LEG_RADIUS_M: f32 = 0.06;
pub(crate) const LEG_ASIDE_M: f32 = 0.09;
pub(crate) const LEG_SWING_M: f32 = 0.16;
/// The distance covered by two steps.
pub(crate) const GAIT_CYCLE_M: f32 = 1.4;
/// Below this speed in m/s the legs swing less, and below the next a person does not turn.
pub(crate) const FULL_SWING_SPEED: f32 = 0.8;
pub(crate) const TURNING_SPEED: f32 = 0.2;

/// A person at one instant.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Person {
    /// The same throughout a drive.
    pub id: u32,
    /// What a robot must not touch.
    pub body: Circle,
    /// What its sensors find.
    pub legs: [Circle; 2],
}

/// A person who goes straight from `place`, from one time until just before another.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Stride {
    pub from_s: f32,
    pub until_s: f32,
    pub place: Point,
    pub velocity: Point,
    /// A unit vector.
    pub facing: Point,
    /// The share of the gait's cycle at `from_s`.
    pub phase: f32,
    pub speed: f32,
    pub radius_m: f32,
    pub id: u32,
}

impl Stride {
    /// As `people.cuh` lays it out.
    pub fn words(&self) -> [[f32; 4]; 3] {
        let Self { from_s, until_s, place, velocity, facing, phase, speed, radius_m, id } = *self;
        [
            [from_s, until_s, place.x, place.y],
            [velocity.x, velocity.y, facing.x, facing.y],
            [phase, speed, radius_m, f32::from_bits(id)],
        ]
    }

    /// One who stands at `place` from this time on.
    pub fn standing(id: u32, radius_m: f32, place: Point, from_s: f32) -> Self {
        let (velocity, facing) = (Point::default(), Point::new(1.0, 0.0));
        let (until_s, phase) = (f32::MAX, (id as f32 * 0.618).fract());
        Self { from_s, until_s, place, velocity, facing, phase, speed: 0.0, radius_m, id }
    }

    /// The same person from `time_s` on, at another velocity.
    pub fn then(&self, time_s: f32, velocity: Point) -> Self {
        let (speed, phase) = (velocity.norm(), self.phase(time_s));
        let facing = if speed > TURNING_SPEED { velocity * (1.0 / speed) } else { self.facing };
        Self { from_s: time_s, place: self.centre(time_s), velocity, facing, phase, speed, ..*self }
    }

    pub fn holds_at(&self, time_s: f32) -> bool {
        self.from_s <= time_s && time_s < self.until_s
    }

    pub fn centre(&self, time_s: f32) -> Point {
        self.place + self.velocity * (time_s - self.from_s)
    }

    fn phase(&self, time_s: f32) -> f32 {
        let cycles = self.phase + self.speed * (time_s - self.from_s) / GAIT_CYCLE_M;
        cycles - cycles.floor()
    }

    pub fn body(&self, time_s: f32) -> Circle {
        Circle::new(self.centre(time_s), self.radius_m)
    }

    pub fn legs(&self, time_s: f32) -> [Circle; 2] {
        let swing = (self.speed / FULL_SWING_SPEED).min(1.0) * LEG_SWING_M;
        let offset = Point::new(swing * Point::toward(TAU * self.phase(time_s)).y, LEG_ASIDE_M);
        let scale = (self.radius_m / BODY_RADIUS_M).min(1.0);
        let leg = |side: f32| self.centre(time_s) + offset.rotated(self.facing) * (side * scale);
        [1.0, -1.0].map(|side| Circle::new(leg(side), LEG_RADIUS_M * scale))
    }

    pub fn tag(&self) -> Tag {
        Tag::of_person(self.id)
    }
}
