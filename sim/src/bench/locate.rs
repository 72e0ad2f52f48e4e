//! Puts a robot anywhere on a map, and measures how soon it finds itself, and how long a search takes.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use sidestep_data::RosMap;
use sidestep_data::report::{Report, rounded, share};
use sidestep_formats::SteeringRules;
use sidestep_fuzzy::Backend;
use sidestep_navigation::KnownMap;
use sidestep_pilot::{Localising, PendingOrder, Rulebook, Telemetry};
use sidestep_protocol::{Point, Pose, Stamp};
use sidestep_world::{episode_seed, read_scenes};

use super::Options;
use crate::runner::{Drive, Observer, Observers};
use crate::{InProcess, Sample};

/// A robot must find itself to within this, within this much travel. The aim is that this share do.
const FOUND_M: f32 = 0.2;
const MAX_TRAVEL_M: f32 = 10.0;
const MIN_FOUND: f64 = 0.95;
/// The first scans of this many trials are timed.
const TIMED: usize = 20;

/// Watches one robot until its host first claims a pose.
#[derive(Default)]
struct Trial {
    /// The true pose at each reading.
    truth: Vec<(Stamp, Pose)>,
    travel_m: f32,
    /// How far out that claim was.
    error_m: Option<f32>,
    /// The first scan, in the robot's frame.
    hits: Vec<Point>,
}

impl Observer for Trial {
    fn handle_sample(&mut self, sample: &Sample) -> ControlFlow<()> {
        let last = self.truth.last().map_or(sample.pose, |&(_, pose)| pose);
        self.travel_m += (sample.pose.position() - last.position()).norm();
        self.truth.push((sample.reading.stamp, sample.pose));
        let is_over = self.error_m.is_some() || self.travel_m > MAX_TRAVEL_M;
        if is_over { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn handle_telemetry(&mut self, Telemetry { tick, returns, .. }: Telemetry, _: Duration) {
        if self.hits.is_empty() {
            self.hits.extend(returns.iter().map(|&hit| tick.reading.pose.frame().to_inner(hit)));
        }
        let truth = self.truth.iter().rfind(|(stamp, _)| *stamp == tick.reading.stamp);
        let error_m =
            truth.map(|(_, pose)| (pose.position() - tick.location.pose.position()).norm());
        self.error_m = self.error_m.or(tick.location.error_m.and(error_m));
    }

    fn poll_pending_order(&mut self) -> Option<PendingOrder> {
        None
    }
}

/// Runs so many `trials` of a wandering robot in the map at `path`.
pub fn locate(
    (mut drive, rules): (Drive, SteeringRules),
    path: &Path,
    trials: usize,
    options: &Options,
) -> Result<Report> {
    let (cells, scene, backend) =
        (RosMap::read(path)?, read_scenes(path)?.remove(0), options.backend(Duration::MAX));
    let known =
        |backend| KnownMap::new(cells.clone(), backend).with_context(|| path.display().to_string());
    let (map, on_cpu) = (Arc::new(known(backend)?), known(Backend::Cpu)?);
    let searches_at_once = backend == Backend::Cuda;
    drive.localising = Some(Localising { map: Some(map.clone()), searches_at_once, survey: None });
    let run = |rulebook: &mut Rulebook, index: usize| {
        let (seed, mut trial) = (episode_seed(options.seed, index), Trial::default());
        // A start is chosen as for a drive, so that it is in no closet.
        let mut course = scene.clone().into_course(drive.robot.footprint, false, seed)?;
        course.goal = None;
        let observers = Observers { observer: Some(&mut trial), journal_sink: None };
        drive.run_on(
            &mut InProcess::new(drive.onboard.clone()),
            &course,
            seed,
            rulebook,
            observers,
            |_| {},
        )?;
        Ok(trial)
    };
    let trials = options.run_all(trials, || Ok(Rulebook::new(&rules, Backend::Cpu)?), run)?;

    let mut times = [Vec::new(), Vec::new()];
    for Trial { hits, .. } in trials.iter().take(TIMED) {
        let mut answers = Vec::new();
        for (map, times) in [&*map, &on_cpu].into_iter().zip(&mut times) {
            let start = Instant::now();
            answers.push(map.search(hits)?);
            times.push(1e3 * start.elapsed().as_secs_f32());
        }
        ensure!(answers[0] == answers[1], "the search on {backend} differs from the processor's");
    }
    let [search_ms, cpu_ms] = times.map(median);
    let is_found = |trial: &&Trial| trial.error_m.is_some_and(|error_m| error_m <= FOUND_M);
    let (found, claimed) =
        (trials.iter().filter(is_found), trials.iter().filter(|it| it.error_m.is_some()));
    let travel_m = median(found.clone().map(|trial| trial.travel_m).collect());
    let (found, count) = (found.count(), trials.len());
    let wrong = claimed.count() - found;
    let text = format!(
        "Found itself to {FOUND_M} m within {MAX_TRAVEL_M} m of travel in {} trials.\n  \
         travel     {travel_m:.1} m at the median\n  \
         wrong      {wrong} claimed a pose that was further out\n  \
         search     {search_ms:.1} ms for one scan on {backend}, and {cpu_ms:.1} ms on one core\n",
        share(found, count)
    );
    let json = json!({
        "backend": backend.to_string(),
        "trials": count,
        "found": found,
        "wrong": wrong,
        "travel_m": rounded(travel_m),
        "search_ms": rounded(search_ms),
        "cpu_search_ms": rounded(cpu_ms),
    });
    Ok(Report::new(json, text).met_if(found as f64 >= MIN_FOUND * count as f64))
}

fn median(mut values: Vec<f32>) -> f32 {
    values.sort_by(f32::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f32::NAN)
}
