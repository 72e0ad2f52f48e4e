//! The trace and the picture of a drive.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use anyhow::Result;
use sidestep_data::report::Report;
use sidestep_formats::OutputFile;
use sidestep_formats::paths::remove_stale;
use sidestep_protocol::{Cut, Footprint, Source};
use sidestep_world::{Course, Picture, Waypoint};

use super::summary::describe;
use crate::{Outcome, Sample, Summary};

const TRACE_HEADER: &[u8] = b"t,x,y,yaw,v,w,command_v,command_w,source,guarded,cut,cut_x,cut_y\n";

fn write_row(
    file: &mut OutputFile,
    Sample { time_s, pose, twist, reading }: &Sample,
) -> Result<()> {
    let source = match reading.source {
        Source::Host => "host",
        Source::Onboard => "onboard",
        _ => "brake",
    };
    let numbers =
        [pose.x, pose.y, pose.yaw, twist.v, twist.w, reading.applied.v, reading.applied.w];
    file.write(format_args!("{time_s:.3},"))?;
    numbers.iter().try_for_each(|number| file.write(format_args!("{number:.6},")))?;
    file.write(format_args!("{source},{},", u8::from(reading.guarded)))?;
    Ok(match reading.cut {
        Some(Cut { cause, place }) => {
            file.write(format_args!("{},{:.3},{:.3}\n", cause.name(), place.x, place.y))
        }
        None => file.write(format_args!(",,\n")),
    }?)
}

/// Collects a drive's ticks for its trace and its picture, if those are wanted.
pub struct DriveFiles {
    /// A trace that has failed keeps its error until the drive is over.
    trace: Result<Option<OutputFile>>,
    picture: Option<PathBuf>,
    trail: Vec<Waypoint>,
    /// The drive's name in a benchmark.
    name: Option<String>,
    /// Those of the drive's mission, to be drawn.
    pub waypoints: Vec<sidestep_protocol::Waypoint>,
    /// Whether the drive ended because its robot was no longer heard.
    pub has_lost_robot: bool,
}

impl DriveFiles {
    /// Finds a bad path now, before the drive.
    pub fn new(trace: Option<&Path>, picture: Option<&Path>) -> Result<Self> {
        picture.map(OutputFile::check).transpose()?;
        let picture = picture.map(PathBuf::from);
        let mut trace = trace.map(OutputFile::create).transpose()?;
        trace.iter_mut().try_for_each(|file| file.write_bytes(TRACE_HEADER))?;
        Ok(Self {
            trace: Ok(trace),
            picture,
            trail: Vec::new(),
            name: None,
            waypoints: Vec::new(),
            has_lost_robot: false,
        })
    }

    /// Makes this one drive of many, which is drawn only if it fails, and under its name.
    pub(crate) fn of_benchmark(self, name: String) -> Self {
        Self { name: Some(name), ..self }
    }

    /// Takes a tick.
    pub fn add(&mut self, sample: &Sample) {
        if let Ok(Some(trace)) = &mut self.trace
            && let Err(error) = write_row(trace, sample)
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
        self.trace?.map_or(Ok(()), OutputFile::finish)?;
        let course = &match summary.new_goal {
            Some(goal) => Cow::Owned(Course { goal: goal.point(), ..course.clone() }),
            None => Cow::Borrowed(course),
        };
        let mut report = describe(course, summary, self.has_lost_robot);
        if let Some(path) = self.picture {
            if self.name.is_some() && report.is_met {
                remove_stale(&path)?;
                return Ok(report);
            }
            let ending = report.headline();
            let caption = &self.name.map_or(ending.into(), |name| format!("{name}: {ending}"));
            let collided = summary.outcome == Outcome::Collided;
            let picture = Picture {
                caption,
                course,
                footprint,
                trail: &self.trail,
                goals: &self.waypoints,
                collided,
            };
            OutputFile::save(&path, picture.to_svg() + "\n")?;
            report.add("picture", path.display());
        }
        Ok(report)
    }
}
