//! What an obstacle is made of, which decides the sensors that find it.

use serde::{Deserialize, Serialize};
use sidestep_types::{Point, SensorKind};

use crate::realism::hash;

/// What an obstacle is like.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Surface {
    /// Every sensor finds it.
    #[default]
    Plain,
    /// It stops light, and returns this many tenths of the beams.
    Dark(u8),
    /// Light passes through it.
    Glass,
    /// It lies under a lidar's beams.
    Low,
    /// It is a hole in the floor, which only a cliff sensor finds.
    Drop,
}

/// The tenths of the beams that a bright surface returns.
pub(crate) const BRIGHT: u32 = 10;
/// The codes of the other surfaces. A dark one's is its tenths.
pub(crate) const GLASS: u32 = 11;
pub(crate) const LOW: u32 = 12;
pub(crate) const DROP: u32 = 13;

/// A shape's surface in the low four bits, and in the rest a hash of where the shape is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Tag(pub u32);

impl Tag {
    pub fn new(surface: Surface, place: Point) -> Self {
        let code = match surface {
            Surface::Plain => BRIGHT,
            Surface::Dark(tenths) => tenths.into(),
            Surface::Glass => GLASS,
            Surface::Low => LOW,
            Surface::Drop => DROP,
        };
        Self(hash(place.x.to_bits(), place.y.to_bits()) << 4 | code)
    }

    pub fn of_person(id: u32) -> Self {
        Self(hash(id, 0) << 4 | BRIGHT)
    }

    /// That of a map's cell. Blocks of 8 by 8 cells are alike.
    pub fn of_cell([column, row]: [i64; 2]) -> Self {
        Self(hash((column >> 3) as u32, (row >> 3) as u32) << 4 | BRIGHT)
    }
}

/// How one kind of sensor sees a world's surfaces.
#[derive(Clone, Copy, Debug, Default)]
pub struct Vision {
    /// Its kind.
    pub kind: SensorKind,
    /// With a seed, it finds a tenth of the plain shapes dark, returning 1 to 5 tenths of its beams.
    pub dark_seed: Option<u32>,
}

impl Vision {
    /// The tenths of its beams that a shape returns, unless they pass it by.
    pub(crate) fn tenths(self, Tag(tag): Tag) -> Option<u32> {
        let is_optical = matches!(self.kind, SensorKind::Lidar | SensorKind::Tof);
        match (tag & 15, self.dark_seed) {
            (DROP, _) => None,
            _ if !is_optical => Some(BRIGHT),
            (GLASS, _) => None,
            (LOW, _) => (self.kind == SensorKind::Tof).then_some(BRIGHT),
            (BRIGHT, Some(seed)) => {
                Some(hash(seed, tag) % 50 + 1).filter(|&it| it <= 5).or(Some(BRIGHT))
            }
            (tenths, _) => Some(tenths),
        }
    }
}
