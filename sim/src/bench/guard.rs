//! Tries to crash, by each kind of hostile command, and counts how often the guard fails.

use std::path::Path;

use anyhow::Result;
use serde_json::json;
use sidestep_data::report::{Report, rounded};
use sidestep_formats::paths::make_folder;
use sidestep_fuzzy::Backend;
use sidestep_world::{Course, episode_seed};

use super::Options;
use crate::runner::{Attack, Drive, DriveFiles, Hostile};
use crate::{Outcome, Summary};

/// A drive counts as `bold`, a real test of the guard, if it passes this share of top speed and
/// comes this near an obstacle.
const BOLD_SPEED: f32 = 0.5;
const BOLD_GAP_M: f32 = 0.3;

/// The aim is no collision. Each drive's trace goes to `trace_dir`, if there is one.
pub fn guard(
    drive: &Drive,
    courses: &[Course],
    trace_dir: Option<&Path>,
    options: &Options,
) -> Result<Report> {
    trace_dir.map(make_folder).transpose()?;
    let bold_speed = BOLD_SPEED * drive.robot.base.top.v;

    let episodes = courses.len() * Attack::ALL.len();
    let mut json = json!({ "backend": Backend::Cpu.to_string(), "episodes": episodes });
    let mut text = format!(
        "commands  drives  collided  closest  over {bold_speed} m/s and within {BOLD_GAP_M} m\n"
    );
    let mut collisions = 0;
    for attack in Attack::ALL {
        let run = |(): &mut (), index: usize| {
            let (course, seed) = (&courses[index], episode_seed(options.seed, index));
            let trace = trace_dir.map(|folder| folder.join(format!("{}-{attack}.csv", course.id)));
            let (mut files, planner) =
                (DriveFiles::new(trace.as_deref(), None)?, &mut Hostile::new(attack, seed));
            let summary = drive.run(course, seed, planner, |sample| files.add(sample))?;
            files.finish(course, drive.robot.footprint, &summary).map(|_| summary)
        };
        let summaries = options.run_all(courses.len(), || Ok(()), run)?;

        let crashes = courses
            .iter()
            .zip(&summaries)
            .filter(|(_, summary)| summary.outcome == Outcome::Collided);
        let failures: Vec<&str> = crashes.map(|(course, _)| course.id.as_str()).collect();
        let (drives, collided) = (summaries.len(), failures.len());
        let is_bold = |it: &&Summary| it.top_speed > bold_speed && it.min_clearance_m < BOLD_GAP_M;
        let bold = summaries.iter().filter(is_bold).count();
        let closest_m =
            summaries.iter().map(|summary| summary.min_clearance_m).fold(f32::INFINITY, f32::min);
        json[attack.to_string()] = json!({
            "episodes": drives,
            "collided": collided,
            "bold": bold,
            "min_clearance_m": rounded(closest_m),
            "failures": failures,
        });
        text += &format!("{attack:<8}  {drives:>6}  {collided:>8}  {closest_m:>5.3} m  {bold}\n");
        collisions += collided;
    }
    json["collided"] = collisions.into();
    Ok(Report::new(json, text).met_if(collisions == 0))
}
