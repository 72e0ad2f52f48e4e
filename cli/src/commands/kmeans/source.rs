//! Where the points come from: a file of them, a log's scans, or a generator.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::{ArgGroup, ValueEnum};
use sidestep_data::{PointFormat, Points, read_shifted_points, write_shifted_points};

use crate::commands::replay::LogFlags;
use crate::output::files::Output;

/// 20 GiB, which holds Rodinia's largest set.
const MAX_GENERATED: usize = 5 << 30;

#[derive(Clone, Copy, ValueEnum)]
enum Ids {
    /// Drop it
    Ids,
    /// Keep it
    Values,
}

#[derive(clap::Args)]
#[command(group(ArgGroup::new("points").args(["data", "input", "generate"]).required(true)))]
#[command(mut_group("LogFlags", |group| group.requires("scans")))]
pub struct Source {
    /// A table, Rodinia's text or binary, .npy, .fvecs or IDX; or with --scans, a log
    data: Option<PathBuf>,
    /// What the first column of a text holds [default: IDs if it is words, or counts up]
    #[arg(long, value_name = "WHAT", conflicts_with_all = ["binary", "scans", "generate"])]
    first_column: Option<Ids>,
    /// Cluster the places that the log's scans hit, and list them as obstacles
    #[arg(long, requires = "data")]
    pub scans: bool,
    #[command(flatten)]
    log: LogFlags,
    /// Make points that are uniform from 0 to 1, such as 1000000x32
    #[arg(long, value_name = "ROWSxCOLUMNS", value_parser = size)]
    generate: Option<(usize, usize)>,
    /// Write the points, as .csv, .npy, or Rodinia's .txt or .bin
    #[arg(long, value_name = "FILE")]
    pub save: Option<Output>,

    /// The file of points, for a start on its first rows
    #[arg(short, value_name = "FILE", help_heading = "As in Rodinia")]
    pub input: Option<PathBuf>,
    /// It is in Rodinia's binary format
    #[arg(short, conflicts_with_all = ["scans", "generate"], help_heading = "As in Rodinia")]
    binary: bool,
}

fn size(text: &str) -> Result<(usize, usize), String> {
    let counts = text.split_once(['x', 'X', ',']);
    counts
        .and_then(|(rows, columns)| rows.parse::<usize>().ok().zip(columns.parse().ok()))
        .filter(|&(rows, columns)| (1..=MAX_GENERATED).contains(&rows.saturating_mul(columns)))
        .ok_or(format!("expected ROWSxCOLUMNS, with from 1 to {MAX_GENERATED} values in all"))
}

impl Source {
    pub fn path(&self) -> Option<&Path> {
        self.data.as_deref().or(self.input.as_deref())
    }

    /// What a message calls it.
    pub fn name(&self) -> String {
        self.path().map_or("the generated points".into(), |path| path.display().to_string())
    }

    /// The points, as offsets from the origin that follows them.
    pub fn load(&self, seed: u64) -> Result<(Points, Vec<f64>)> {
        let format = match self.first_column {
            Some(Ids::Ids) => Some(PointFormat::RodiniaText),
            Some(Ids::Values) => Some(PointFormat::Table),
            None if self.binary => Some(PointFormat::RodiniaBinary),
            None => None,
        };
        let (points, origin) = match (self.path(), self.generate.unwrap_or_default()) {
            (Some(log), _) if self.scans => {
                let places =
                    sidestep_replay::returns(&self.log.open(log)?, &(f64::MIN..=f64::MAX))?;
                ensure!(!places.is_empty(), "{}: its scans hit nothing", log.display());
                let values = places.iter().flat_map(|it| [it.x, it.y]).collect();
                (Points { columns: 2, values }, vec![0.0; 2])
            }
            (Some(path), _) => read_shifted_points(path, format)?,
            (None, (rows, columns)) => {
                let values = sidestep_kmeans::uniform(rows * columns, seed)?;
                (Points { columns, values }, vec![0.0; columns])
            }
        };
        self.save
            .as_deref()
            .map(|path| write_shifted_points(path, &points, &origin))
            .transpose()?;
        Ok((points, origin))
    }
}
