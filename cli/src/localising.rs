//! The flags that say how a host finds where a robot is.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result};
use sidestep_data::RosMap;
use sidestep_data::report::Report;
use sidestep_fuzzy::Backend;
use sidestep_navigation::{KnownMap, Survey};
use sidestep_pilot::Localising;
use sidestep_replay::save_map;

use crate::flags::Common;
use crate::output::files::Output;

/// About what a processor takes to find a robot, for each square metre of its map.
const SEARCH_TIME: Duration = Duration::from_micros(200);

#[derive(clap::Args)]
pub struct LocalisingFlags {
    /// A ROS map to localise and to plan on. Goals are then in its frame
    #[arg(long, value_name = "MAP.yaml")]
    pub map: Option<PathBuf>,
    /// Take the odometry's word for where the robot is, and match no scans
    #[arg(long, conflicts_with = "map")]
    odometry_only: bool,
}

#[derive(clap::Args)]
pub struct MapOutFlag {
    /// Write a ROS map of the scans, with its image beside it
    #[arg(long, value_name = "MAP.yaml", conflicts_with = "odometry_only")]
    map_out: Option<Output>,
    #[arg(skip)]
    survey: Arc<Mutex<Survey>>,
}

/// The map at `path`, and the back end that it is searched on.
pub fn read_map(path: &Path, common: &Common) -> Result<(Arc<KnownMap>, Backend)> {
    let map = RosMap::read(path)?;
    let backend =
        common.backend(SEARCH_TIME.mul_f32(map.cells.len() as f32 * map.cell_m * map.cell_m));
    let map = KnownMap::new(map, backend).with_context(|| path.display().to_string())?;
    Ok((map.into(), backend))
}

impl LocalisingFlags {
    pub fn load(&self, common: &Common) -> Result<Option<Localising>> {
        let (map, backend) =
            self.map.as_deref().map(|path| read_map(path, common)).transpose()?.unzip();
        let searches_at_once = backend == Some(Backend::Cuda);
        Ok((!self.odometry_only).then_some(Localising { map, searches_at_once, survey: None }))
    }
}

impl MapOutFlag {
    /// `localising`, with a survey if a map is wanted.
    pub fn add_to(&self, localising: Option<Localising>) -> Result<Option<Localising>> {
        self.map_out.as_deref().map(RosMap::check_path).transpose()?;
        let survey = self.map_out.as_ref().map(|_| self.survey.clone());
        Ok(localising.map(|localising| Localising { survey, ..localising }))
    }

    /// Writes the map, if one is wanted.
    pub fn finish(&self, report: &mut Report) -> Result<()> {
        let survey = self.survey.lock().expect("no survey panics");
        self.map_out.as_deref().map_or(Ok(()), |path| save_map(&survey, path, report))
    }
}
