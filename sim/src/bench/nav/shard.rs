//! A share of a benchmark's runs, for one of several processes.

use anyhow::{Context, Result, ensure};

use super::Run;

/// Every `count`th run, from the one with this `index`. A run depends on no other, so the shards of a
/// benchmark together make the very runs that one process would.
#[derive(Clone, Copy)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl Shard {
    /// All the runs.
    pub const WHOLE: Self = Self { index: 0, count: 1 };

    /// The shard with this index, from 0.
    pub fn new(index: usize, count: usize) -> Result<Self> {
        ensure!(index < count, "there is no shard {index} of {count}: they count from 0");
        Ok(Self { index, count })
    }

    pub(super) fn has(self, run: usize) -> bool {
        run % self.count == self.index
    }

    /// The runs of all `shards`, which are in order, as one process would have made them.
    pub fn merge(shards: &[Vec<Run>]) -> Result<Vec<Run>> {
        let run = |number: usize| shards[number % shards.len()].get(number / shards.len()).copied();
        let runs: Option<_> = (0..shards.iter().map(Vec::len).sum()).map(run).collect();
        runs.context("the shards are not those of one benchmark")
    }
}
