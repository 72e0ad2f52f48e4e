//! A unit's topological state, which is a function of the current net alone.
//!
//! The link of a unit is its neighbours and the edges among them. `cuda/state.cuh` is the twin.

use serde::{Deserialize, Serialize};

use crate::Shape;
use crate::net::{HABITUATED, MAX_NEIGHBOURS, State, Unit};

impl State {
    pub fn of(unit: &Unit, units: &[Unit], shape: Shape) -> Self {
        let neighbours = unit.neighbours().iter().map(|&index| &units[index as usize]);
        if neighbours.chain([unit]).any(|unit| unit.firing >= HABITUATED) {
            return Self::Unsettled;
        }
        match (shape.is_curve(), unit.degree) {
            (false, _) => Self::of_link(&link(unit, units)[..unit.degree.into()]),
            (true, 0) => Self::Connected,
            (true, 1) => Self::HalfDisk,
            (true, 2) => Self::Disk,
            (true, _) if shape == Shape::Network => Self::Disk,
            (true, _) => Self::Singular,
        }
    }

    fn of_link(link: &[u16]) -> Self {
        let mut with_degree = [0_u8; 4];
        link.iter().for_each(|joined| with_degree[joined.count_ones().min(3) as usize] += 1);
        match with_degree.into() {
            (_, _, _, 1..) | (1.., 0, 1.., _) => Self::Singular,
            (1.., ..) | (_, 3.., ..) | (0, 0, 0, 0) => Self::Connected,
            _ if !is_one_piece(link) => Self::Singular,
            // With the unit itself, a ring of three is a tetrahedron.
            (_, 0, 3, _) => Self::Singular,
            (_, 0, ..) => Self::Disk,
            _ => Self::HalfDisk,
        }
    }

    #[inline]
    pub fn is_regular(self) -> bool {
        matches!(self, Self::HalfDisk | Self::Disk)
    }

    /// Whether a finished net may have a unit in this state.
    #[inline]
    pub fn suits(self, shape: Shape) -> bool {
        self == Self::Disk || (self == Self::HalfDisk && shape.is_open())
    }
}

/// For each neighbour, a bit for each other that it is joined to.
pub(crate) fn link(unit: &Unit, units: &[Unit]) -> [u16; MAX_NEIGHBOURS] {
    let mut link = [0; _];
    for (a, &neighbour) in unit.neighbours().iter().enumerate() {
        for b in 0..a {
            let joined = u16::from(units[neighbour as usize].is_joined_to(unit.neighbours[b]));
            (link[a], link[b]) = (link[a] | joined << b, link[b] | joined << a);
        }
    }
    link
}

fn is_one_piece(link: &[u16]) -> bool {
    let (mut reached, mut left) = (1_u16, 0);
    while reached != left {
        let next = (reached & !left).trailing_zeros();
        (reached, left) = (reached | link[next as usize], left | 1 << next);
    }
    reached.count_ones() as usize == link.len()
}

/// How many units are in each state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Census {
    /// They or their neighbours are still new.
    pub unsettled: usize,
    /// They lack edges round them.
    pub connected: usize,
    /// They have too many.
    pub singular: usize,
    /// They are on a rim, or at an end.
    pub half_disk: usize,
    /// They are inside a surface or a curve.
    pub disk: usize,
}

impl Census {
    pub(crate) fn of(units: &[Unit]) -> Self {
        let count = |state| units.iter().filter(|unit| unit.state == state).count();
        Self {
            unsettled: count(State::Unsettled),
            connected: count(State::Connected),
            singular: count(State::Singular),
            half_disk: count(State::HalfDisk),
            disk: count(State::Disk),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_are_told_apart() {
        for (neighbours, edges, state) in [
            (0, "", State::Connected),
            (1, "", State::Connected),
            (3, "01", State::Connected),
            (4, "01 23", State::Connected),
            (2, "01", State::HalfDisk),
            (4, "02 21 13", State::HalfDisk),
            (4, "01 12 23 30", State::Disk),
            (3, "01 12 20", State::Singular),
            (4, "01 12 23 30 02", State::Singular),
            (5, "01 12 23 30", State::Singular),
            (6, "01 12 23 30 45", State::Singular),
            (8, "01 12 23 30 45 56 67 74", State::Singular),
        ] {
            let mut link = vec![0; neighbours];
            for edge in edges.split_whitespace() {
                let [a, b] = [0, 1].map(|end| usize::from(edge.as_bytes()[end] - b'0'));
                (link[a], link[b]) = (link[a] | 1 << b, link[b] | 1 << a);
            }
            assert_eq!(State::of_link(&link), state, "{edges}");
        }
    }
}
