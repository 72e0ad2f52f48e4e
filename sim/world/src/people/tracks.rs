//! People who are at given places at given times, whatever is in their way.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sidestep_types::Point;

use super::Stride;
use crate::grid::shared;

/// One person, who exists from the first time to the last, and goes straight between the places.
#[derive(Clone, Debug, PartialEq)]
pub struct Track {
    /// The radius of the body.
    pub radius_m: f32,
    /// Each time in seconds, in rising order, and the place.
    pub points: Vec<(f32, Point)>,
}

/// Any number of tracks. Copies share them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tracks {
    /// Everybody's, in the order in which they begin.
    #[serde(serialize_with = "<[Stride]>::serialize", deserialize_with = "shared")]
    pub(crate) strides: Arc<[Stride]>,
    pub(crate) longest_s: f32,
}

impl FromIterator<Track> for Tracks {
    fn from_iter<T: IntoIterator<Item = Track>>(tracks: T) -> Self {
        let mut strides = Vec::new();
        for (Track { radius_m, points }, id) in tracks.into_iter().zip(0..) {
            let Some(&(first_s, place)) = points.first() else { continue };
            let mut stride = Stride::standing(id, radius_m, place, first_s);
            for (&[(from_s, place), (until_s, end)], count) in points.array_windows().zip(2..) {
                let velocity = (end - place) * (1.0 / (until_s - from_s));
                let until_s = if count == points.len() { until_s.next_up() } else { until_s };
                stride = Stride { place, until_s, ..stride.then(from_s, velocity) };
                strides.push(stride);
            }
        }
        strides.sort_by(|one, other| one.from_s.total_cmp(&other.from_s));
        let longest_s = strides.iter().map(|it| it.until_s - it.from_s).fold(0.0, f32::max);
        // The margin covers the rounding of times.
        Self { strides: strides.into(), longest_s: 1.01 * longest_s + 0.01 }
    }
}

impl Tracks {
    /// The strides that hold at any time from `from_s` to `to_s`.
    pub(crate) fn during(&self, from_s: f32, to_s: f32) -> impl Iterator<Item = &Stride> {
        let first = self.strides.partition_point(|it| it.from_s <= from_s - self.longest_s);
        let begun = self.strides[first..].iter().take_while(move |it| it.from_s <= to_s);
        begun.filter(move |it| it.until_s > from_s)
    }
}
