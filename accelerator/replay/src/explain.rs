//! Plays a whole log, and reports its near misses.

mod page;
mod report;
mod rows;

use std::ops::{ControlFlow, RangeInclusive};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use sidestep_data::report::Report;
use sidestep_data::{Cancellation, Log, RosMap, Tally};
use sidestep_formats::{SteeringRules, default_rules};
use sidestep_fuzzy::Backend;
use sidestep_navigation::{KnownMap, Survey};
use sidestep_protocol::Point;
use sidestep_view::{Origin, ReportFile, Stage};

use crate::findings::Findings;
use crate::{LogPoses, Replay, ShadowPilot, Step};

/// Reading goes on this long after the end of the window, since a log's times may be a little out of order.
pub(crate) const OVERRUN_S: f64 = 2.0;

/// What to make of a log.
pub struct Explanation<'a> {
    /// The rules, and perhaps others to compare them with.
    pub rules: Vec<SteeringRules>,
    /// Where they are evaluated.
    pub backend: Backend,
    /// The goal in the log's odometry frame, unless it is straight ahead.
    pub goal: Option<Point>,
    /// The times to look at, from the log's first scan.
    pub window_s: RangeInclusive<f64>,
    /// Where to write a row for each scan.
    pub table: Option<&'a Path>,
    /// Whether to attach those rows to the report.
    pub keeps_table: bool,
    /// The web page, if one is wanted, and its title.
    pub page: Option<(ReportFile, String)>,
    /// A map to find the robot on.
    pub map: Option<Arc<KnownMap>>,
    /// Where to write a map of the scans.
    pub map_out: Option<&'a Path>,
    /// Abandons it.
    pub cancellation: Cancellation,
}

impl Explanation<'_> {
    /// Plays `log`, which is at `path`.
    pub fn run(mut self, log: &Log, path: &Path) -> Result<Report> {
        let (mut page, title) = self.page.take().unzip();
        let (&Self { goal, backend, ref window_s, .. }, compares) = (&self, self.rules.len() > 1);
        let mut table = rows::table(self.table, self.keeps_table, compares)?;
        let mut findings = Findings::new(log.robot().base.top, log.knows_robot());
        let pilots = self.rules.iter().map(|rules| ShadowPilot::new(rules, log.robot(), backend));
        let mut poses = LogPoses::new(log.robot(), self.map.clone());
        poses.survey = self
            .map_out
            .map(|path| RosMap::check_path(path).map(|()| Survey::default()))
            .transpose()?;
        let pilots = (pilots.collect::<Result<_, _>>()?, &mut poses);
        let tally = play(log, pilots, goal, (window_s, &self.cancellation), |step| {
            findings.add(step);
            table.add(|| rows::row(step, log));
            page.iter_mut().for_each(|file| page::add(&mut file.frames, step, &findings, goal));
        })?;
        ensure!(findings.scans > 0, "{} has no scan between --from and --to", path.display());
        let columns = table.finish()?;

        report::warn(&findings, log);
        let json = report::json(&findings, &tally, log, compares);
        let mut report = Report::new(json, report::text(&findings, &tally, log, compares));
        report.json["backend"] = backend.to_string().into();
        report.attach_table("columns", columns);
        if let Some((survey, path)) = poses.survey.zip(self.map_out) {
            report.text.push('\n');
            save_map(&survey, path, &mut report)?;
        }
        if let Some((file, title)) = page.zip(title) {
            let stage = Stage::new(&title, Origin::Log, log.robot(), self.rules.remove(0).into());
            report.text.push('\n');
            file.write(&stage, &page::bookmarks(&findings), &mut report)?;
        }
        Ok(report)
    }
}

/// Writes the map of `survey` to `path`, and says so in `report`.
pub fn save_map(survey: &Survey, path: &Path, report: &mut Report) -> Result<()> {
    let map = survey
        .to_map()
        .with_context(|| format!("{}: no lidar has found anything to map", path.display()))?;
    if survey.is_cropped {
        log::warn!("{}: the map leaves out what is over 150 m from the start", path.display());
    }
    map.save(path)?;
    report.add("map", path.display());
    Ok(())
}

/// Every place outside the robot that a log's scans hit within `window_s`, by the corrected poses.
pub fn returns(log: &Log, window_s: &RangeInclusive<f64>) -> Result<Vec<Point>> {
    let (mut places, poses) = (Vec::new(), &mut LogPoses::new(log.robot(), None));
    play(log, (Vec::new(), poses), None, (window_s, &Cancellation::default()), |step| {
        let (body, points) = (
            step.corrected.unwrap_or(step.pose).frame(),
            step.returns.iter().map(|found| found.point),
        );
        let outside =
            points.filter(|&point| !log.knows_robot() || log.robot().footprint.gap(point) >= 0.0);
        places.extend(outside.map(|point| body.to_outer(point)));
    })?;
    Ok(places)
}

/// Plays the log from its start, so that the controller remembers what came before the window.
fn play(
    log: &Log,
    (pilots, poses): (Vec<ShadowPilot>, &mut LogPoses),
    goal: Option<Point>,
    (window_s, cancellation): (&RangeInclusive<f64>, &Cancellation),
    mut watch: impl FnMut(&Step),
) -> Result<Tally> {
    let onboard = SteeringRules::new(default_rules())?;
    let watch = |step: &Step| {
        if window_s.contains(&step.time_s) {
            watch(step);
        }
    };
    poses.window_s = window_s.clone();
    let mut replay =
        Replay::new(log.robot(), log.knows_robot(), onboard.image(), (pilots, poses), goal, watch)?;
    let (end_s, mut result) = (window_s.end() + OVERRUN_S, Ok(()));
    let tally = log.read(|time_s, entry| {
        result = cancellation.check().and_then(|()| Ok(replay.handle_entry(time_s, entry)?));
        if result.is_ok() && time_s <= end_s {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    })?;
    result?;
    replay.finish()?;
    Ok(tally)
}
