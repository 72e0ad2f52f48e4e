//! `sidestep bench guard`.

use anyhow::Result;
use serde_json::json;
use sidestep_fuzzy::Backend;
use sidestep_sim::runner::{Hostile, Mischief};
use sidestep_sim::{Outcome, Summary};

use super::episodes::{Traces, Worlds, episode_seed, run_all};
use crate::Aim;
use crate::flags::{Common, PilotChoice, RobotFlags, RulesFlag, seconds};
use crate::output::rounded;

/// A drive is bold if it passes this share of top speed, and comes this near an obstacle.
const BOLD_SPEED: f32 = 0.5;
const BOLD_GAP_M: f32 = 0.3;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    worlds: Worlds,
    #[command(flatten)]
    traces: Traces,
    #[command(flatten)]
    robot: RobotFlags,
    /// How long each drive lasts
    #[arg(long, value_name = "SECONDS", default_value_t = 30.0, value_parser = seconds)]
    timeout: f32,
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    let (drive, _) = args.robot.drive(&RulesFlag::new(None), PilotChoice::Host)?;
    let mut courses = args.worlds.load(&drive.robot, true, common.seed)?;
    courses.iter_mut().for_each(|course| course.judging.timeout_s = args.timeout);
    args.traces.prepare()?;
    let bold_speed = BOLD_SPEED * drive.robot.base.top.v;

    let episodes = courses.len() * Mischief::ALL.len();
    let mut json = json!({ "backend": Backend::Cpu.to_string(), "episodes": episodes });
    let mut text = format!(
        "commands  drives  collided  closest  over {bold_speed} m/s and within {BOLD_GAP_M} m\n"
    );
    let mut collisions = 0;
    for mischief in Mischief::ALL {
        let summaries = run_all(
            courses.len(),
            || Ok(()),
            |(), index| {
                let (course, seed) = (&courses[index], episode_seed(common.seed, index));
                args.traces.drive(
                    &drive,
                    course,
                    &format!("{}-{mischief}", course.id),
                    seed,
                    &mut Hostile::new(mischief, seed),
                )
            },
        )?;
        let count = |test: &dyn Fn(&Summary) -> bool| {
            summaries.iter().filter(|summary| test(summary)).count()
        };
        let crashes = courses
            .iter()
            .zip(&summaries)
            .filter(|(_, summary)| summary.outcome == Outcome::Collided);
        let failures: Vec<&str> = crashes.map(|(course, _)| course.id.as_str()).collect();
        let (drives, collided) = (summaries.len(), failures.len());
        let bold = count(&|summary| {
            summary.top_speed > bold_speed && summary.min_clearance_m < BOLD_GAP_M
        });
        let closest_m =
            summaries.iter().map(|summary| summary.min_clearance_m).fold(f32::INFINITY, f32::min);
        json[mischief.to_string()] = json!({
            "episodes": drives,
            "collided": collided,
            "bold": bold,
            "min_clearance_m": rounded(closest_m),
            "failures": failures,
        });
        text += &format!("{mischief:<8}  {drives:>6}  {collided:>8}  {closest_m:>5.3} m  {bold}\n");
        collisions += collided;
    }
    json["collided"] = collisions.into();
    common.print(&json, &text)?;
    Ok(Aim::met_if(collisions == 0))
}
