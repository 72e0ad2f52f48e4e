//! The table that `--out` writes, with a row for each scan.

use std::path::Path;

use anyhow::Result;
use sidestep_data::Log;
use sidestep_formats::{FormatError, OutputFile};
use sidestep_protocol::Twist;

use crate::{Decision, Step};

const COLUMNS: &str = "t,nearest_m,nearest_rad,deviation_rad,v,w,gap_m,collision_s,\
    x,y,yaw,odom_v,odom_w,log_v,log_w,allowed_v,allowed_w,cut";
const COMPARED: &str = ",other_deviation_rad,other_v,other_w";
/// A cause is written as its number, counted from 1, so that the whole table is numeric.
const CUT: &str = ",cut_x,cut_y,cut_cause";
const SCANS: &str = ",pose_x,pose_y,pose_yaw,valid";

pub struct Rows {
    file: OutputFile,
    row: String,
    knows_robot: bool,
    has_times: bool,
    /// The first failure to write, which waits for the end.
    written: Result<(), FormatError>,
}

impl Rows {
    pub fn create(path: &Path, log: &Log, compares: bool) -> Result<Self> {
        let mut file = OutputFile::create(path)?;
        file.write(format_args!(
            "{COLUMNS}{}{CUT}{SCANS}\n",
            if compares { COMPARED } else { "" }
        ))?;
        let (knows_robot, has_times) = (log.knows_robot(), log.has_times());
        Ok(Self { file, row: String::new(), knows_robot, has_times, written: Ok(()) })
    }

    pub fn add(&mut self, step: &Step) {
        let Step { time_s, pose, twist, proximity, command, verdict, decisions, .. } = *step;
        let answer = |decision: &Decision| {
            [decision.deviation_rad.unwrap_or(f32::NAN), decision.command.v, decision.command.w]
        };
        let nearest = proximity.nearest.map(|it| [it.range_m, it.direction.bearing()]);
        let velocity = |twist: Option<Twist>| twist.map_or([f32::NAN; 2], |it| [it.v, it.w]);
        let nothing = |is_known| if is_known { f32::INFINITY } else { f32::NAN };
        self.row.clear();
        self.push(nearest.unwrap_or([f32::INFINITY, f32::NAN]));
        self.push(answer(&decisions[0]));
        self.push([
            proximity.gap_m.unwrap_or(nothing(self.knows_robot)),
            proximity.collision_s.unwrap_or(nothing(self.knows_robot && self.has_times)),
        ]);
        self.push([pose.x, pose.y, pose.yaw]);
        let twists = [self.has_times.then_some(twist), command, verdict.map(|it| it.allowed)];
        self.push(twists.into_iter().flat_map(velocity));
        self.row += match verdict {
            Some(verdict) if verdict.cut.is_some() => ",1",
            _ if self.knows_robot => ",0",
            _ => ",NaN",
        };
        self.push(decisions[1..].iter().flat_map(answer));
        let cut = verdict.and_then(|verdict| verdict.cut);
        let why = cut.map(|cut| [cut.place.x, cut.place.y, 1.0 + cut.cause.index() as f32]);
        self.push(why.unwrap_or([if self.knows_robot { 0.0 } else { f32::NAN }; 3]));
        self.push(step.corrected.map_or([f32::NAN; 3], |pose| [pose.x, pose.y, pose.yaw]));
        self.push([step.beams[1] as f32 / step.beams[0] as f32]);
        if self.written.is_ok() {
            self.written = self.file.write(format_args!("{time_s:.4}{}\n", self.row));
        }
    }

    fn push(&mut self, numbers: impl IntoIterator<Item = f32>) {
        for number in numbers {
            self.row.push(',');
            self.row += zmij::Buffer::new().format(number);
        }
    }

    pub fn finish(self) -> Result<(), FormatError> {
        self.written.and_then(|()| self.file.finish())
    }
}
