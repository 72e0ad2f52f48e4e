//! What a drive leaves behind: its trace, its picture and its summary.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};
use sidestep_formats::OutputFile;
use sidestep_protocol::{Footprint, Source, State};
use sidestep_sim::{Outcome, Sample, Summary};
use sidestep_world::{Course, Picture, Waypoint};

use crate::Aim;
use crate::output::files::remove_stale;
use crate::output::rounded;

/// The end of a line about ticks, if the rules had no answer for some.
pub fn unfired_note(ticks: usize) -> String {
    if ticks == 0 { String::new() } else { format!("; no rule fired on {ticks}") }
}

/// A CSV file with a row for each tick.
pub struct Trace(OutputFile);

impl Trace {
    pub fn create(path: &Path) -> Result<Self> {
        let mut file = OutputFile::create(path)?;
        file.write(format_args!("t,x,y,yaw,v,w,command_v,command_w,source,guarded\n"))?;
        Ok(Self(file))
    }

    pub fn add(&mut self, Sample { time_s, pose, twist, reading }: &Sample) -> Result<()> {
        let source = match reading.source {
            Source::Host => "host",
            Source::Onboard => "onboard",
            _ => "brake",
        };
        let numbers =
            [pose.x, pose.y, pose.yaw, twist.v, twist.w, reading.applied.v, reading.applied.w];
        self.0.write(format_args!("{time_s:.3},"))?;
        numbers.iter().try_for_each(|number| self.0.write(format_args!("{number:.6},")))?;
        Ok(self.0.write(format_args!("{source},{}\n", u8::from(reading.guarded)))?)
    }

    pub fn finish(self) -> Result<()> {
        Ok(self.0.finish()?)
    }
}

/// Collects a drive's ticks for its trace and its picture, if those are wanted.
pub struct Recorder {
    /// A trace that has failed keeps its error until the drive is over.
    trace: Result<Option<Trace>>,
    picture: Option<PathBuf>,
    trail: Vec<Waypoint>,
    /// The drive's name in a benchmark.
    name: Option<String>,
    has_lost_robot: bool,
}

impl Recorder {
    pub fn new(trace: Option<&Path>, picture: Option<&Path>) -> Result<Self> {
        picture.map(OutputFile::check).transpose()?;
        let picture = picture.map(PathBuf::from);
        Ok(Self {
            trace: Ok(trace.map(Trace::create).transpose()?),
            picture,
            trail: Vec::new(),
            name: None,
            has_lost_robot: false,
        })
    }

    /// Makes this one drive of many, which is drawn only if it fails, and under its name.
    pub fn of_benchmark(self, name: String) -> Self {
        Self { name: Some(name), ..self }
    }

    /// Notes that the drive ended because its robot was no longer heard.
    pub fn note_lost_robot(&mut self) {
        self.has_lost_robot = true;
    }

    pub fn add(&mut self, sample: &Sample) {
        if let Ok(Some(trace)) = &mut self.trace
            && let Err(error) = trace.add(sample)
        {
            self.trace = Err(error);
        }
        if self.picture.is_some() {
            self.trail.push(Waypoint {
                time_s: sample.time_s,
                pose: sample.pose,
                guarded: sample.reading.guarded,
            });
        }
    }

    /// Finishes the files, and describes the drive.
    pub fn finish(
        self,
        course: &Course,
        footprint: Footprint,
        summary: &Summary,
    ) -> Result<Report> {
        self.trace?.map_or(Ok(()), Trace::finish)?;
        let course = &match summary.new_goal {
            Some(goal) => Cow::Owned(Course { goal: goal.point(), ..course.clone() }),
            None => Cow::Borrowed(course),
        };
        let mut report = Report::new(course, summary, self.has_lost_robot);
        if let Some(path) = self.picture {
            if self.name.is_some() && report.aim == Aim::Met {
                return remove_stale(&path).map(|()| report);
            }
            let ending = report.headline();
            let caption = &self.name.map_or(ending.into(), |name| format!("{name}: {ending}"));
            let collided = summary.outcome == Outcome::Collided;
            let picture = Picture { caption, course, footprint, trail: &self.trail, collided };
            OutputFile::save(&path, picture.to_svg() + "\n")?;
            report.add("picture", path.display());
        }
        Ok(report)
    }
}

/// What a drive or other work came to, in both forms.
pub struct Report {
    pub json: Value,
    pub text: String,
    pub aim: Aim,
    /// An output that failed, which is an error once the rest has been printed.
    pub failure: Option<String>,
}

impl Report {
    fn new(course: &Course, summary: &Summary, has_lost_robot: bool) -> Self {
        let Summary {
            moving_towards,
            state,
            time_s,
            path_m,
            min_clearance_m,
            top_speed,
            host_ticks,
            onboard_ticks,
            guarded_ticks,
            unfired_ticks,
            ..
        } = *summary;
        let Ending { outcome, words, is_met } = Ending::new(course, summary, has_lost_robot);
        let text = format!(
            "{words} {time_s:.1} s and {path_m:.1} m.\n  \
             closest    {min_clearance_m:.2} m from an obstacle\n  \
             top speed  {top_speed:.2} m/s\n  \
             ticks      {host_ticks} steered by the host, {onboard_ticks} on board; \
             the guard cut {guarded_ticks}{}\n",
            unfired_note(unfired_ticks as usize)
        );
        let json = json!({
            "outcome": outcome,
            "moving_towards": moving_towards,
            "time_s": rounded(time_s),
            "path_m": rounded(path_m),
            "min_clearance_m": rounded(min_clearance_m),
            "top_speed": rounded(top_speed),
            "host_ticks": host_ticks,
            "onboard_ticks": onboard_ticks,
            "guarded_ticks": guarded_ticks,
            "unfired_ticks": unfired_ticks,
            "state": state.to_string(),
        });
        Self { json, text, aim: Aim::met_if(is_met), failure: None }
    }

    /// The first line, which says how it ended.
    pub fn headline(&self) -> &str {
        self.text.lines().next().unwrap_or_default()
    }

    /// Adds a field, and a line for it.
    pub fn add(&mut self, name: &str, value: impl ToString) {
        self.text += &format!("  {name:<10} {}\n", value.to_string());
        self.json[name] = value.to_string().into();
    }
}

/// How a drive ended, for people and for scripts.
struct Ending {
    outcome: String,
    /// What comes before the drive's time and distance.
    words: String,
    is_met: bool,
}

impl Ending {
    fn new(course: &Course, summary: &Summary, has_lost_robot: bool) -> Self {
        let (wanders, judged) = (course.goal.is_none(), summary.outcome.to_string());
        let ending = |outcome: &str, words: &str, is_met| Self {
            outcome: outcome.into(),
            words: words.into(),
            is_met,
        };
        match (summary.outcome, summary.state) {
            _ if has_lost_robot => ending("lost", "Lost the link to the robot after", false),
            (Outcome::Reached, _) if course.judging.is_open_ended => {
                ending(&judged, "Reached the goal, and ended there after", true)
            }
            (Outcome::Reached, _) => ending(&judged, "Reached the goal in", true),
            (Outcome::Collided, _) if summary.moving_towards => {
                ending(&judged, "Collided after", false)
            }
            (Outcome::Collided, _) => ending(&judged, "Was run into after", false),
            (Outcome::Timeout, _) if wanders => ending(&judged, "Wandered for", true),
            (Outcome::Timeout, _) => ending(&judged, "Ran out of time after", false),
            // Nothing else ends a drive that is still under way.
            (Outcome::Stopped, State::Driving | State::Spinning) => ending(
                "interrupted",
                "Interrupted while driving, after",
                wanders && course.judging.is_open_ended,
            ),
            (Outcome::Stopped, State::Arrived) => ending(
                &judged,
                "Came to rest (arrived by odometry, but not at the goal) after",
                false,
            ),
            (Outcome::Stopped, state) => {
                let state = state.to_string();
                let words =
                    format!("Came to rest ({}) after", state.trim_start_matches("stopped: "));
                ending(&judged, &words, false)
            }
        }
    }
}
