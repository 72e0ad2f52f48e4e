//! `sidestep kmeans`.

mod job;
mod report;
mod source;

use std::ops::RangeInclusive;
use std::time::Instant;

use anyhow::{Context, Result};
use clap::ValueEnum;
use indicatif::ProgressBar;
use sidestep_device::{Backend, Progress};
use sidestep_kmeans::{Clusters, Settings, Start};

pub use self::job::Clustering;
use self::source::Source;
use crate::Aim;
use crate::flags::{Common, number_in};
use crate::jobs::{Interrupt, Via};
use crate::output::files::{Output, check_outputs, write_labels};

/// Rodinia's own default.
const DEFAULT_CLUSTERS: usize = 5;
/// Such discs along the two sides of a doorway still leave a way between them.
const DEFAULT_RADIUS_M: f64 = 0.2;

#[derive(Clone, Copy, ValueEnum)]
enum Init {
    /// The first k rows
    First,
    /// Rows that are drawn to lie far apart
    #[value(name = "kmeans++", alias = "k-means++")]
    Spread,
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: Source,
    /// How many clusters, or a range such as 2..10 to sweep
    #[arg(short, value_name = "K", value_parser = clusters, conflicts_with_all = ["least", "most"])]
    #[arg(required_unless_present_any = ["input", "least", "most", "scans"])]
    k: Option<RangeInclusive<usize>>,
    /// With --scans and no -k, the largest radius of a disc
    #[arg(long, value_name = "METRES", default_value_t = DEFAULT_RADIUS_M, value_parser = radius)]
    #[arg(requires = "scans", conflicts_with_all = ["k", "least", "most"])]
    radius: f64,
    /// Where the centres start [default: kmeans++, or first with -i]
    #[arg(long, ignore_case = true)]
    init: Option<Init>,
    /// A run has converged when no more than this share of the points change their labels
    #[arg(long, value_name = "X", default_value_t = 0.0)]
    tol: f64,
    /// The most times that a run moves its centres
    #[arg(long, value_name = "N", default_value_t = 500)]
    max_iters: u32,
    /// The runs for each k, of which the best is kept
    #[arg(short = 'l', long, value_name = "N", default_value_t = 1)]
    runs: u32,
    /// Write each point's label, one on a line
    #[arg(long, value_name = "FILE")]
    labels: Option<Output>,
    /// Write the centres, as CSV or as .npy
    #[arg(long, value_name = "FILE", alias = "centres")]
    centers: Option<Output>,
    #[command(flatten)]
    via: Via,

    /// The least k of a sweep [default: 5, or -m if that is less]
    #[arg(short = 'n', value_name = "K", help_heading = "As in Rodinia")]
    least: Option<usize>,
    /// The greatest [default: 5, or -n if that is more]
    #[arg(short = 'm', value_name = "K", help_heading = "As in Rodinia")]
    most: Option<usize>,
    /// Like --tol, but a count of points
    #[arg(short, value_name = "COUNT", conflicts_with = "tol", help_heading = "As in Rodinia")]
    threshold: Option<f64>,
    /// Print the RMSE, as it always does
    #[arg(short, help_heading = "As in Rodinia")]
    rmse: bool,
    /// Print the centres
    #[arg(short = 'o', help_heading = "As in Rodinia")]
    prints_centres: bool,
}

fn clusters(text: &str) -> Result<RangeInclusive<usize>, &'static str> {
    let (least, most) = text.split_once("..").unwrap_or((text, text));
    let ends = least.parse().ok().zip(most.parse().ok());
    ends.map(|(least, most)| least..=most).ok_or("expected a count, or two as in 2..10")
}

fn radius(text: &str) -> Result<f64, String> {
    number_in(text, 0.01..=100.0, "from 0.01 to 100 m")
}

impl Args {
    /// The largest radius of a cluster, if that is what decides their number.
    fn max_radius(&self) -> Option<f64> {
        let has_count = self.k.is_some() || self.least.or(self.most).is_some();
        (self.source.scans && !has_count).then_some(self.radius)
    }

    fn settings(&self, rows: usize, seed: u64) -> Settings {
        let least = self.least.unwrap_or(DEFAULT_CLUSTERS.min(self.most.unwrap_or(usize::MAX)));
        let usual_init = if self.source.input.is_some() { Init::First } else { Init::Spread };
        Settings {
            clusters: self
                .k
                .clone()
                .unwrap_or(least..=self.most.unwrap_or(DEFAULT_CLUSTERS.max(least))),
            runs: self.runs,
            start: match self.init.unwrap_or(usual_init) {
                Init::First => Start::First,
                Init::Spread => Start::Spread,
            },
            tolerance: self.threshold.map_or(self.tol, |count| (count / rows as f64).min(1.0)),
            most_iterations: self.max_iters,
            seed,
        }
    }
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    check_outputs([&args.source.save, &args.labels, &args.centers])?;
    let (began, (points, origin)) = (Instant::now(), args.source.load(common.seed)?);
    let (read_time, settings) = (began.elapsed(), args.settings(points.rows(), common.seed));
    let (columns, values) = (points.columns, (&points.values).into());
    let job = Clustering { settings, max_radius: args.max_radius(), columns, values };
    let (found, backend) = fit(job, &args.via, common).with_context(|| args.source.name())?;
    let Some(mut found) = found else {
        log::warn!("it was interrupted before every point had a label");
        return Ok(Aim::Missed);
    };
    found
        .centres
        .iter_mut()
        .zip(origin.iter().cycle())
        .for_each(|(along, origin)| *along += origin);
    let times = report::Times { read: read_time, fit: began.elapsed() - read_time };
    args.labels.as_deref().map(|path| write_labels(path, &found.labels)).transpose()?;
    args.centers.as_deref().map(|path| report::write_centres(path, &found, &origin)).transpose()?;
    let mut summary = report::describe(&points, &found, times);
    summary.add("backend", backend);
    if args.source.scans {
        report::add_obstacles(&mut summary, &points, &found, 2.0 * args.radius);
    } else if args.prints_centres {
        report::add_centres(&mut summary, &found, &origin);
    }
    common.report(summary)
}

/// Fits until it is done or is interrupted.
fn fit(job: Clustering, via: &Via, common: &Common) -> Result<(Option<Clusters>, Backend)> {
    let (interrupt, spinner) = (Interrupt::default(), ProgressBar::new_spinner());
    let found = via.run(job, common, &mut |Progress { done, figure, .. }, _| {
        let moved =
            figure.map(|share| format!("pass {done} moved {:.3}% of the points", 100.0 * share));
        spinner.set_message(moved.unwrap_or("starting".into()));
        interrupt.check()
    });
    spinner.finish_and_clear();
    found
}
