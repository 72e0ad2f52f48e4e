//! The fit itself, which touches no file, and so can run on a daemon.

use std::borrow::Cow;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use sidestep_device::{Backend, Workload};
use sidestep_kmeans::{Clusters, Cover, Fit, Points, Settings};

use crate::flags::Common;
use crate::jobs::{Job, Watch};

/// About how many terms of distances a core gets through in a second, and the passes of a usual
/// run.
const TERMS_PER_SECOND: f64 = 1e10;
const TYPICAL_PASSES: f64 = 20.0;

#[derive(Serialize, Deserialize)]
pub struct Clustering<'a> {
    pub settings: Settings,
    /// If there is one, it decides the number of clusters, and only the seed of the settings counts.
    pub max_radius: Option<f64>,
    pub columns: usize,
    pub values: Cow<'a, [f32]>,
}

impl Job for Clustering<'_> {
    const KIND: &'static str = "kmeans/2";
    type Output = Option<Clusters>;

    fn run(self, common: &Common, watch: Watch) -> Result<(Self::Output, Backend)> {
        let points = Points::new(&self.values, self.columns)?;
        if let Some(radius) = self.max_radius {
            let backend = common.backend(Duration::ZERO);
            ensure!(backend != Backend::Cuda, "the cuda back end needs -k");
            ensure!(radius > 0.0, "the radius must be above 0");
            let cover = Cover::new(&points, radius, self.settings.seed, backend);
            return Ok((cover.run(|progress| watch(progress, ""))?, backend));
        }
        let backend = common.backend(self.cpu_time());
        let fit = Fit::new(&points, &self.settings, backend)?;
        Ok((fit.run(|progress| watch(progress, ""))?, backend))
    }
}

impl Clustering<'_> {
    /// About how long the processor would take.
    fn cpu_time(&self) -> Duration {
        let Self { settings, values, .. } = self;
        let (least, most) = (*settings.clusters.start() as f64, *settings.clusters.end() as f64);
        let centres = f64::from(settings.runs) * (most - least + 1.0) * least.midpoint(most);
        let terms = TYPICAL_PASSES * centres * values.len() as f64;
        let seconds = terms / (TERMS_PER_SECOND * rayon::current_num_threads() as f64);
        Duration::try_from_secs_f64(seconds).unwrap_or_default()
    }
}
