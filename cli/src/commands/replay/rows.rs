//! The table that `--out` writes, with a row for each scan.

use std::path::Path;

use anyhow::Result;
use sidestep_formats::{FormatError, OutputFile};
use sidestep_runner::replay::{Advice, Step};

const COLUMNS: &str = "t,nearest_m,nearest_rad,deviation_rad,v,w,gap_m,collision_s,\
    x,y,yaw,odom_v,odom_w,log_v,log_w,allowed_v,allowed_w,cut";
const COMPARED: &str = ",other_deviation_rad,other_v,other_w";

pub struct Rows {
    file: OutputFile,
    row: String,
    /// The first failure to write, which waits for the end.
    written: Result<(), FormatError>,
}

impl Rows {
    pub fn create(path: &Path, compares: bool) -> Result<Self> {
        let mut file = OutputFile::create(path)?;
        file.write(format_args!("{COLUMNS}{}\n", if compares { COMPARED } else { "" }))?;
        Ok(Self { file, row: String::new(), written: Ok(()) })
    }

    pub fn add(&mut self, step: &Step) {
        let Step { time_s, pose, twist, proximity, verdict, advice, .. } = *step;
        let answer = |advice: &Advice| {
            [advice.deviation_rad.unwrap_or(f32::NAN), advice.command.v, advice.command.w]
        };
        let nearest = proximity.nearest.map(|it| [it.range_m, it.direction.bearing()]);
        let guarded = verdict.map(|it| [it.asked.v, it.asked.w, it.allowed.v, it.allowed.w]);
        self.row.clear();
        self.push(nearest.unwrap_or([f32::INFINITY, f32::NAN]));
        self.push(answer(&advice[0]));
        self.push([proximity.gap_m, proximity.collision_s].map(|it| it.unwrap_or(f32::INFINITY)));
        self.push([pose.x, pose.y, pose.yaw, twist.v, twist.w]);
        self.push(guarded.unwrap_or([f32::NAN; 4]));
        self.row += if verdict.is_some_and(|verdict| verdict.is_cut) { ",1" } else { ",0" };
        self.push(advice[1..].iter().flat_map(answer));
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
