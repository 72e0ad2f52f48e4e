//! The trace and the picture of a drive.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use anyhow::Result;
use sidestep_data::report::Report;
use sidestep_data::{Cell, ResultTable};
use sidestep_formats::OutputFile;
use sidestep_formats::paths::remove_stale;
use sidestep_protocol::{Footprint, Source};
use sidestep_world::{Course, Picture, Trails, Waypoint};

use super::summary::describe;
use crate::{Outcome, Sample, Summary};

const TRACE_HEADER: &str =
    "t,x,y,yaw,v,w,command_v,command_w,source,guarded,cut,cut_x,cut_y,person_x,person_y";

fn row(&Sample { time_s, pose, twist, ref reading, ref people }: &Sample) -> Vec<Cell> {
    let source = match reading.source {
        Source::Host => "host",
        Source::Onboard => "onboard",
        _ => "brake",
    };
    let numbers =
        [pose.x, pose.y, pose.yaw, twist.v, twist.w, reading.applied.v, reading.applied.w];
    let mut cells = vec![Cell::Fixed(Some(time_s), 3)];
    cells.extend(numbers.map(|number| Cell::fixed(Some(number), 6)));
    cells.extend([
        Cell::text(source),
        Cell::Flag(reading.guarded),
        Cell::text(reading.cut.map_or("", |cut| cut.cause.name())),
        Cell::fixed(reading.cut.map(|cut| cut.place.x), 3),
        Cell::fixed(reading.cut.map(|cut| cut.place.y), 3),
        Cell::fixed(people.first().map(|nearest| nearest.body.centre.x), 3),
        Cell::fixed(people.first().map(|nearest| nearest.body.centre.y), 3),
    ]);
    cells
}

/// Collects a drive's ticks for its trace and its picture, if those are wanted.
pub struct DriveFiles {
    trace: ResultTable,
    picture: Option<PathBuf>,
    /// Whether both are attached to the report.
    are_kept: bool,
    trail: Vec<Waypoint>,
    people: Trails,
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
        Self::kept_if(false, trace, picture)
    }

    /// Like [`Self::new`]. If they `are_kept`, the report gets both, whether or not they have paths.
    pub fn kept_if(are_kept: bool, trace: Option<&Path>, picture: Option<&Path>) -> Result<Self> {
        picture.map(OutputFile::check).transpose()?;
        Ok(Self {
            trace: ResultTable::new(TRACE_HEADER, trace, are_kept)?,
            picture: picture.map(PathBuf::from),
            are_kept,
            trail: Vec::new(),
            people: Trails::default(),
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
        self.trace.add(|| row(sample));
        if self.picture.is_some() || self.are_kept {
            self.people.add(&sample.people);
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
        let trace = self.trace.finish()?;
        let course = &match summary.new_goal {
            Some(goal) => Cow::Owned(Course { goal: goal.point(), ..course.clone() }),
            None => Cow::Borrowed(course),
        };
        let mut report = describe(course, summary, self.has_lost_robot);
        report.attach_table("trace", trace);
        if self.name.is_some() && report.is_met {
            self.picture.as_deref().map(remove_stale).transpose()?;
        } else if self.picture.is_some() || self.are_kept {
            let ending = report.headline();
            let caption = &self.name.map_or(ending.into(), |name| format!("{name}: {ending}"));
            let collided = summary.outcome == Outcome::Collided;
            let (trail, people, goals) = (&self.trail, &self.people, &self.waypoints);
            let svg = Picture { caption, course, footprint, trail, people, goals, collided }
                .to_svg()
                + "\n";
            if let Some(path) = self.picture {
                OutputFile::save(&path, &svg)?;
                report.add("picture", path.display());
            }
            if self.are_kept {
                report.attach_document("picture", svg);
            }
        }
        Ok(report)
    }
}
