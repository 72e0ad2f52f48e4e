//! Range readings: as a sensor gives them, and as the rules see them.

use core::f32::consts::{PI, TAU};

use serde::{Deserialize, Serialize};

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
