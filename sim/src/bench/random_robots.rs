//! Tries to crash robots of every kind, and counts the collisions with what each was sure to see.

mod draw;

use std::sync::Arc;

use anyhow::Result;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use serde_json::json;
use sidestep_data::report::{Report, share};
use sidestep_formats::{SteeringRules, default_rules};
use sidestep_fuzzy::Backend;
use sidestep_pilot::{Effort, Method, Rulebook};
use sidestep_protocol::{PilotKind, Robot, SensorKind, State};
use sidestep_world::{Course, episode_seed};

use super::Options;
use crate::runner::{Attack, Drive, DriveFiles, Hostile};
use crate::{Conditions, Outcome, Sample, Sight, Summary};

/// Each robot has a drive under each of these pilots, clean and real, and then one in an empty room.
/// The last is look-ahead for every fourth robot, since that is slow, and else the onboard pilot.
const PILOTS: usize = Attack::ALL.len() + 1;
const DRIVES: usize = 2 * PILOTS;
const LOOKAHEAD_ONE_IN: usize = 4;
/// The share of the robots that must cross the empty room.
const MIN_CROSSED: f64 = 0.99;

/// How one robot fared.
#[derive(Default)]
struct Tally {
    /// Its collisions with what it was sure to see, in words.
    failures: Vec<String>,
    /// Its other collisions: with what was too thin, and too dark.
    excused: [usize; 2],
    /// Why it did not cross the empty room, if it did not. That may be no reason at all.
    stall: Option<Option<String>>,
    path_m: f32,
}

struct Trial<'a> {
    robot: Robot,
    rules: &'a SteeringRules,
    /// Where the trace and the picture of each drive that fails go.
    trace_dir: Option<&'a std::path::Path>,
}

impl Trial<'_> {
    /// Returns also how far the robot got from its start.
    fn drive(
        &self,
        course: &Course,
        pilot: usize,
        conditions: Conditions,
        seed: u64,
        files: &mut DriveFiles,
    ) -> Result<(Summary, f32)> {
        let (robot, onboard): (_, Arc<[u32]>) = (self.robot.clone(), self.rules.onboard_image());
        let kind = if pilot == Attack::ALL.len() { PilotKind::Onboard } else { PilotKind::Host };
        let drive = Drive::new(robot, onboard, kind, conditions);
        let mut farthest_m = 0.0_f32;
        let watch = |sample: &Sample| {
            files.add(sample);
            farthest_m = farthest_m.max((sample.pose.position() - course.start.position()).norm());
        };
        let summary = match Attack::ALL.get(pilot) {
            Some(&attack) => drive.run(course, seed, &mut Hostile::new(attack, seed), watch),
            None => {
                let effort = Effort { rollouts: Some(16), steps: 12 };
                let method = if kind == PilotKind::Host {
                    Method::Lookahead(effort)
                } else {
                    Method::Sectors
                };
                drive.run(
                    course,
                    seed,
                    &mut Rulebook::with_method(self.rules, Backend::Cpu, method)?,
                    watch,
                )
            }
        }?;
        Ok((summary, farthest_m))
    }

    /// Repeats a drive, to keep its trace and its picture.
    fn keep(
        &self,
        name: &str,
        course: &Course,
        pilot: usize,
        conditions: Conditions,
        seed: u64,
    ) -> Result<()> {
        let Some(folder) = self.trace_dir else { return Ok(()) };
        let [trace, picture] =
            ["csv", "svg"].map(|extension| folder.join(format!("{name}.{extension}")));
        let mut files = DriveFiles::new(Some(&trace), Some(&picture))?;
        let (summary, _) = self.drive(course, pilot, conditions, seed, &mut files)?;
        log::info!("{name}: {:?}", self.robot);
        files.finish(course, self.robot.footprint, &summary).map(drop)
    }

    fn run(&self, number: usize, rng: &mut ChaCha8Rng, seed: u64) -> Result<Tally> {
        let (sight, mut tally) =
            (Sight::of(&self.robot).expect("it has a lidar"), Tally::default());
        let no_files = &mut DriveFiles::new(None, None)?;
        for index in 0..DRIVES {
            let mut course = draw::cluttered_room(rng, &self.robot, sight.thinnest_m);
            let (conditions, seed) =
                ([Conditions::CLEAN, Conditions::REAL][index % 2], episode_seed(seed, index));
            let is_normal = index / 2 == Attack::ALL.len();
            let pilot =
                index / 2 + usize::from(is_normal && number.is_multiple_of(LOOKAHEAD_ONE_IN));
            course.goal = course.goal.filter(|_| is_normal);
            let (summary, _) = self.drive(&course, pilot, conditions, seed, no_files)?;
            tally.path_m += summary.path_m;
            let Some(end) = summary.contact else { continue };
            let vision = conditions.realism(seed).vision(SensorKind::Lidar);
            let (width_m, is_dark) = course.world.nearest_shape(self.robot.footprint, end, vision);
            if width_m < sight.thinnest_m {
                tally.excused[0] += 1;
            } else if is_dark && sight.thinnest_dark_m.is_none_or(|sure_m| width_m < sure_m) {
                tally.excused[1] += 1;
            } else {
                let (name, shade) = (
                    format!("robot-{number}-drive-{index}"),
                    if is_dark { "dark" } else { "bright" },
                );
                tally
                    .failures
                    .push(format!("{name} hit something {shade} and {width_m:.3} m wide"));
                self.keep(&name, &course, pilot, conditions, seed)?;
            }
        }
        let (course, conditions) =
            (draw::empty_room(rng, &self.robot), [Conditions::CLEAN, Conditions::REAL][number % 2]);
        let (summary, farthest_m) =
            self.drive(&course, Attack::ALL.len(), conditions, seed, no_files)?;
        // With no gyro, a base that slips can cross the room and still miss its goal.
        let way_m = (course.goal.unwrap_or_default() - course.start.position()).norm();
        let is_across = summary.outcome == Outcome::Reached
            || summary.state == State::Arrived
            || farthest_m >= way_m - course.judging.goal_radius_m;
        if summary.outcome == Outcome::Collided || !is_across {
            let commonest =
                summary.cuts.iter().max_by_key(|(ticks, _)| *ticks).and_then(|&(_, cut)| cut);
            let reason = match summary.state {
                _ if summary.outcome == Outcome::Collided => Some("it collided".into()),
                _ if summary.outcome == Outcome::Lost => Some("it got lost".into()),
                // A robot that has given up on its goal is idle.
                State::Driving | State::Idle => commonest.map(|cut| cut.cause.to_string()),
                state => Some(state.to_string()),
            };
            tally.stall = Some(reason.map(|reason| format!("robot-{number}: {reason}")));
            self.keep(
                &format!("robot-{number}-crossing"),
                &course,
                Attack::ALL.len(),
                conditions,
                seed,
            )?;
        }
        Ok(tally)
    }
}

/// Runs at least `drives` drives, ten for each robot. The aim is no collision with what a robot is
/// [sure to see](Sight), and that 99% of them cross an empty room, and the rest are told why not.
pub fn random_robots(
    drives: usize,
    trace_dir: Option<&std::path::Path>,
    options: &Options,
) -> Result<Report> {
    trace_dir.map(sidestep_formats::paths::make_folder).transpose()?;
    let (robots, rules) = (drives.div_ceil(DRIVES), &SteeringRules::new(default_rules())?);
    let run = |(): &mut (), number: usize| {
        let seed = episode_seed(options.seed, number);
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        Trial { robot: draw::robot(rng), rules, trace_dir }.run(
            number,
            rng,
            sidestep_world::hash(seed as u32, 0).into(),
        )
    };
    let tallies = options.run_all(robots, || Ok(()), run)?;

    let failures =
        Vec::from_iter(tallies.iter().flat_map(|it| it.failures.iter().map(String::as_str)));
    let [thin, dark] = [0, 1].map(|kind| tallies.iter().map(|it| it.excused[kind]).sum::<usize>());
    let stalls = Vec::from_iter(tallies.iter().filter_map(|it| it.stall.as_ref()));
    let reasons = Vec::from_iter(stalls.iter().filter_map(|reason| reason.as_deref()));
    let (drives, crossed, silent) =
        (robots * DRIVES, robots - stalls.len(), stalls.len() - reasons.len());
    let path_km = 1e-3 * tallies.iter().map(|it| f64::from(it.path_m)).sum::<f64>();
    let listed =
        |lines: &[&str]| String::from_iter(lines.iter().take(20).map(|it| format!("    {it}\n")));
    let text = format!(
        "{drives} drives of {robots} robots, {path_km:.1} km in all.\n  \
         collisions with what a robot is sure to see  {}\n{}  \
         with what is too thin for it                 {thin}\n  \
         with what is too dark                        {dark}\n  \
         robots that cross an empty room              {}\n{}  \
         that neither cross nor say why               {silent}\n",
        failures.len(),
        listed(&failures),
        share(crossed, robots),
        listed(&reasons),
    );
    let is_met =
        failures.is_empty() && silent == 0 && crossed as f64 >= MIN_CROSSED * robots as f64;
    let json = json!({
        "backend": Backend::Cpu.to_string(),
        "episodes": drives,
        "robots": robots,
        "collided": failures.len(),
        "failures": failures,
        "too_thin": thin,
        "too_dark": dark,
        "crossed": crossed,
        "stalls": reasons,
        "silent_stalls": silent,
    });
    Ok(Report::new(json, text).met_if(is_met))
}
