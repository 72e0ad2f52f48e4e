//! Range readings: as a sensor gives them, and as the rules see them.

use core::f32::consts::{PI, TAU};

use serde::{Deserialize, Serialize};

use crate::Point;

/// What a sensor found in one direction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Range {
    /// No information: no sensor covers that direction, or the reading failed.
    #[default]
    Unknown,
    /// Nothing lies within the sensor's maximum range.
    Clear,
    /// Something is nearer than the sensor can measure.
    TooClose,
    /// Something is this many metres away.
    Distance(f32),
    /// Nothing came back. The way may be clear, or what is there may be dark, slanted, or nearer
    /// than the minimum range. A sector is never this.
    NoReturn,
}

/// Evenly spaced beams, in the sensor's own frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scan<'a> {
    /// The bearing of the first beam.
    pub first_rad: f32,
    /// The angle between beams. It is negative for a sensor that scans clockwise.
    pub step_rad: f32,
    /// A reading for each beam.
    pub ranges: &'a [Range],
}

/// How many equal sectors the robot's surroundings are cut into.
pub const SECTORS: usize = 24;

/// The nearest obstacle in each sector, counter-clockwise from straight behind.
pub type Sectors = [Sector; SECTORS];

/// The nearest obstacle in one sector of the robot's surroundings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sector {
    /// Its gap from the footprint.
    pub range: Range,
    /// Its direction from the robot's origin, or the sector's middle if there is nothing.
    pub bearing_rad: f32,
}

impl Sector {
    /// The angle that each sector spans.
    pub const WIDTH_RAD: f32 = TAU / SECTORS as f32;

    /// The sector that holds `bearing_rad`, which lies within -π to π.
    #[inline(always)]
    #[doc(hidden)]
    pub fn index_of(bearing_rad: f32) -> usize {
        crate::truncated((bearing_rad + PI) * (1.0 / Self::WIDTH_RAD), SECTORS as u32 - 1) as usize
    }

    /// The middle of sector `index`.
    #[inline]
    pub fn middle_rad(index: usize) -> f32 {
        (index as f32 + 0.5 * (1.0 - SECTORS as f32)) * Self::WIDTH_RAD
    }
}

/// What else is known of each sector's obstacle.
pub type Details = [Detail; SECTORS];

/// How one sector's obstacle moves, and how sure its range is. The default is fixed, and sure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Detail {
    /// In steps of [`Self::SPEED_STEP`].
    #[doc(hidden)]
    pub velocity: [i8; 2],
    /// At most [`Self::MAX_DOUBT_CM`].
    #[doc(hidden)]
    pub doubt_cm: u8,
}

impl Detail {
    /// The resolution of a velocity, in m/s.
    pub const SPEED_STEP: f32 = 1.0 / 32.0;
    /// The greatest doubt.
    pub const MAX_DOUBT_CM: u8 = 31;
    /// The bearing of an obstacle that moves is a multiple of this, which leaves room in a reading for its velocity.
    pub const BEARING_STEP_RAD: f32 = 1.0 / 8192.0;

    /// The nearest to these that it can hold.
    #[inline]
    pub fn new(velocity: Point, doubt_m: f32) -> Self {
        Self {
            velocity: [velocity.x, velocity.y].map(|it| (it * (1.0 / Self::SPEED_STEP)) as i8),
            doubt_cm: ((100.0 * doubt_m + 0.5) as u8).min(Self::MAX_DOUBT_CM),
        }
    }

    /// Whether the obstacle has been seen to move.
    #[inline]
    pub fn is_moving(self) -> bool {
        self.velocity != [0; 2]
    }

    /// Its velocity over the ground in m/s, along the robot's axes.
    #[inline]
    pub fn velocity(self) -> Point {
        Point::new(self.velocity[0].into(), self.velocity[1].into()) * Self::SPEED_STEP
    }

    /// How far the range may be out, either way.
    #[inline]
    pub fn doubt_m(self) -> f32 {
        0.01 * f32::from(self.doubt_cm)
    }
}

/// All that rules can be told of a tick, but for the goal.
#[derive(Clone, Copy, Debug)]
pub struct Senses<'a> {
    /// The nearest obstacle in each direction.
    pub sectors: &'a Sectors,
    /// What else is known of those.
    pub details: &'a Details,
    /// The robot's own speed, by odometry.
    pub speed: f32,
}
