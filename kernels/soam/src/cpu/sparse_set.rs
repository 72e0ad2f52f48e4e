//! A sparse set of units, which keeps their order and costs nothing for those that are not in it.

use crate::net::Unit;

const ABSENT: u32 = u32::MAX;

pub(super) struct SparseSet {
    members: Vec<u32>,
    /// Where each unit is among the members.
    positions: Vec<u32>,
}

impl SparseSet {
    pub fn new(units: usize) -> Self {
        Self { members: Vec::new(), positions: vec![ABSENT; units] }
    }

    pub fn members(&self) -> &[u32] {
        &self.members
    }

    #[inline]
    pub fn position(&self, unit: u32) -> Option<usize> {
        Some(self.positions[unit as usize]).filter(|&at| at != ABSENT).map(|at| at as usize)
    }

    /// Returns whether it was absent.
    #[inline]
    pub fn insert(&mut self, unit: u32) -> bool {
        let is_new = self.position(unit).is_none();
        if is_new {
            self.positions[unit as usize] = self.members.len() as u32;
            self.members.push(unit);
        }
        is_new
    }

    /// Inserts `unit` and its neighbours.
    pub fn insert_around(&mut self, unit: u32, units: &[Unit]) {
        self.insert(unit);
        units[unit as usize].neighbours().iter().for_each(|&neighbour| _ = self.insert(neighbour));
    }

    #[inline]
    pub fn pop(&mut self) -> Option<u32> {
        self.members.pop().inspect(|&unit| self.positions[unit as usize] = ABSENT)
    }

    pub fn clear(&mut self) {
        while self.pop().is_some() {}
    }
}
