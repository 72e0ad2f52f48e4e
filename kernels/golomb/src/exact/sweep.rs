//! One pass over a tree, by many walks at once.

use std::iter::Peekable;

use sidestep_device::DeviceError;

use super::{Tree, Walk};
use crate::engine::Engine;

/// The walks for each unit of an engine's width. On a GPU, that unit is a warp.
const WALKS: usize = 32;
/// The nodes that a walk visits in a step.
const BUDGET: u32 = 4096;

pub struct Sweep {
    /// The tree as it was at the start. Its roots include those of any with a lower limit.
    first: Tree,
    roots: Peekable<Box<dyn Iterator<Item = Walk> + Send>>,
    walks: Vec<Walk>,
}

impl Sweep {
    pub fn new(tree: &Tree) -> Self {
        let roots: Box<dyn Iterator<Item = Walk> + Send> = Box::new(tree.roots());
        Self { first: *tree, roots: roots.peekable(), walks: Vec::new() }
    }

    /// Advances the walks, and returns the rulers found. The limit of `tree` may fall between
    /// steps.
    pub fn step(&mut self, engine: &Engine, tree: &Tree) -> Result<Vec<Vec<u32>>, DeviceError> {
        let vacant = WALKS * engine.width() - self.walks.len();
        self.walks.extend(self.roots.by_ref().take(vacant));
        engine.advance(tree, &mut self.walks, BUDGET)?;
        self.walks.retain(|walk| walk.placed > 0);
        let whole = self.walks.iter().filter(|walk| usize::from(walk.placed) == tree.order());
        Ok(whole.map(Walk::marks).collect())
    }

    pub fn is_finished(&mut self) -> bool {
        self.walks.is_empty() && self.roots.peek().is_none()
    }

    /// Roughly what share of the subtrees have been started.
    pub fn share(&mut self) -> f64 {
        self.roots.peek().map_or(1.0, |root| self.first.share_before(root))
    }
}
