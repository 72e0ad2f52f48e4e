//! Where people have been, for a picture.

use std::collections::BTreeMap;

use sidestep_types::Point;

use super::Person;

/// A trail has a point for each step of this length, and keeps so many.
const STEP_M: f32 = 0.3;
const MAX_STEPS: usize = 200;
/// This many people have trails.
const MAX_TRAILS: usize = 500;

/// The trails of the people of a drive, and where they were at its end.
#[derive(Clone, Debug, Default)]
pub struct Trails {
    pub(crate) lines: BTreeMap<u32, Vec<Point>>,
    pub(crate) last: Vec<Person>,
}

impl Trails {
    /// Takes the people of the next tick.
    pub fn add(&mut self, people: &[Person]) {
        for Person { id, body, .. } in people {
            if self.lines.len() == MAX_TRAILS && !self.lines.contains_key(id) {
                continue;
            }
            let line = self.lines.entry(*id).or_default();
            if line.last().is_none_or(|&last| (body.centre - last).norm() >= STEP_M) {
                line.drain(..usize::from(line.len() == MAX_STEPS));
                line.push(body.centre);
            }
        }
        people.clone_into(&mut self.last);
    }
}
