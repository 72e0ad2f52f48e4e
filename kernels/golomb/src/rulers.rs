//! Golomb rulers, in a type that is always valid.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

/// How many rulers are wanted, and how many marks each has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    pub order: usize,
    pub rulers: usize,
}

impl Shape {
    pub fn single(order: usize) -> Self {
        Self { order, rulers: 1 }
    }

    pub fn marks(self) -> usize {
        self.rulers.saturating_mul(self.order)
    }

    /// The pairs of marks that share a ruler. No answer can be shorter than this.
    pub fn differences(self) -> usize {
        self.marks().saturating_mul(self.order.saturating_sub(1)) / 2
    }
}

/// One or more rulers of the same order, in which no difference occurs twice.
///
/// Each rises from 0, and is the one of its two mirror images that has the smaller first gap. They
/// are in rising order of length. Deserializing checks them again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Vec<Vec<u32>>", into = "Vec<Vec<u32>>")]
pub struct Rulers(Vec<Vec<u32>>);

/// Why some marks are not valid rulers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Flaw {
    /// There are no marks, or the rulers differ in order.
    #[error("there must be a ruler, and each must have the same number of marks")]
    Shape,
    /// Two marks coincide.
    #[error("a ruler has the mark {0} twice")]
    Mark(u32),
    /// Two pairs are the same distance apart.
    #[error("the difference {0} occurs twice")]
    Difference(u32),
}

impl TryFrom<Vec<Vec<u32>>> for Rulers {
    type Error = Flaw;

    fn try_from(mut rulers: Vec<Vec<u32>>) -> Result<Self, Flaw> {
        let order = rulers.first().map_or(0, Vec::len);
        if order == 0 || rulers.iter().any(|marks| marks.len() != order) {
            return Err(Flaw::Shape);
        }
        let mut seen = HashSet::new();
        for marks in &mut rulers {
            marks.sort_unstable();
            if let Some(pair) = marks.windows(2).find(|pair| pair[0] == pair[1]) {
                return Err(Flaw::Mark(pair[0]));
            }
            if let Some(repeat) = differences(marks).find(|&difference| !seen.insert(difference)) {
                return Err(Flaw::Difference(repeat));
            }
            let forwards: Vec<u32> = marks.iter().map(|mark| mark - marks[0]).collect();
            *marks = forwards.min(marks.iter().rev().map(|mark| marks[order - 1] - mark).collect());
        }
        rulers.sort_by_key(|marks| marks[order - 1]);
        Ok(Self(rulers))
    }
}

impl From<Rulers> for Vec<Vec<u32>> {
    fn from(rulers: Rulers) -> Self {
        rulers.0
    }
}

impl Rulers {
    /// The marks of each.
    pub fn all(&self) -> &[Vec<u32>] {
        &self.0
    }

    /// The marks of the longest.
    pub fn longest(&self) -> &[u32] {
        self.0.last().expect("there is a ruler")
    }

    /// The length of the longest, which searches try to lower.
    pub fn length(&self) -> u32 {
        *self.longest().last().expect("a ruler has a mark")
    }

    /// Puts each mark at the first place that repeats no difference.
    pub(crate) fn greedy(shape: Shape) -> Self {
        let mut used: Vec<bool> = Vec::new();
        let ruler = |_| {
            let mut marks = vec![0];
            for place in 1.. {
                if marks.len() == shape.order {
                    break;
                }
                used.resize(used.len().max(place + 1), false);
                if marks.iter().rev().all(|mark| !used[place - mark]) {
                    marks.iter().for_each(|mark| used[place - mark] = true);
                    marks.push(place);
                }
            }
            marks.into_iter().map(|mark| mark as u32).collect()
        };
        Self::found((0..shape.rulers).map(ruler).collect())
    }

    /// Validates the answer of one of our methods.
    pub(crate) fn found(rulers: Vec<Vec<u32>>) -> Self {
        Self::try_from(rulers).expect("our methods give only Golomb rulers")
    }
}

/// The distance between each pair of `marks`.
pub(crate) fn differences(marks: &[u32]) -> impl Iterator<Item = u32> {
    let to_earlier = |(index, mark): (usize, &u32)| {
        let mark = *mark;
        marks[..index].iter().map(move |other| other.abs_diff(mark))
    };
    marks.iter().enumerate().flat_map(to_earlier)
}

#[cfg(test)]
mod tests {
    use serde::de::{IntoDeserializer, value};

    use super::*;

    #[test]
    fn each_flaw_is_found() {
        for (rulers, flaw) in [
            (vec![], Flaw::Shape),
            (vec![vec![]], Flaw::Shape),
            (vec![vec![0, 1], vec![0, 2, 5]], Flaw::Shape),
            (vec![vec![4, 4]], Flaw::Mark(4)),
            (vec![vec![0, 1, 4, 7]], Flaw::Difference(3)),
            (vec![vec![0, 1, 4], vec![0, 2, 6]], Flaw::Difference(4)),
        ] {
            assert_eq!(Rulers::try_from(rulers), Err(flaw));
        }
    }

    #[test]
    fn rulers_are_sorted_shifted_and_turned() {
        let rulers = Rulers::found(vec![vec![17, 10, 15], vec![0, 1, 4]]);
        assert_eq!(rulers.all(), [[0, 1, 4], [0, 2, 7]]);
        assert_eq!(rulers.length(), 7);
    }

    #[test]
    fn a_wrong_answer_does_not_deserialize() {
        let decode = |marks: &[u32]| -> Result<Rulers, value::Error> {
            Rulers::deserialize(vec![marks.to_vec()].into_deserializer())
        };
        assert_eq!(decode(&[0, 1, 3]).unwrap().longest(), [0, 1, 3]);
        assert!(decode(&[0, 1, 2]).is_err());
    }

    #[test]
    fn the_greedy_ruler_is_the_sequence_of_mian_and_chowla() {
        assert_eq!(Rulers::greedy(Shape::single(8)).longest(), [0, 1, 3, 7, 12, 20, 30, 44]);
    }
}
