//! The table that `--out` writes, with a row for each scan.

use std::path::Path;

use anyhow::Result;
use sidestep_data::{Cell, Log, ResultTable};
use sidestep_protocol::Twist;

use crate::{Decision, Step};

const COLUMNS: &str = "t,nearest_m,nearest_rad,deviation_rad,v,w,gap_m,collision_s,\
    x,y,yaw,odom_v,odom_w,log_v,log_w,allowed_v,allowed_w,cut";
const COMPARED: &str = ",other_deviation_rad,other_v,other_w";
/// A cause is written as its number, counted from 1, so that the whole table is numeric.
const CUT: &str = ",cut_x,cut_y,cut_cause";
const SCANS: &str = ",pose_x,pose_y,pose_yaw,valid";

/// A table with the columns for one rule base, or for two if it `compares`.
pub fn table(path: Option<&Path>, is_kept: bool, compares: bool) -> Result<ResultTable> {
    let header = format!("{COLUMNS}{}{CUT}{SCANS}", if compares { COMPARED } else { "" });
    Ok(ResultTable::new(&header, path, is_kept)?)
}

pub fn row(step: &Step, log: &Log) -> Vec<Cell> {
    let Step { time_s, pose, twist, proximity, command, verdict, decisions, .. } = *step;
    let (knows_robot, has_times) = (log.knows_robot(), log.has_times());
    let answer = |decision: &Decision| {
        [decision.deviation_rad.unwrap_or(f32::NAN), decision.command.v, decision.command.w]
    };
    let nearest = proximity.nearest.map(|it| [it.range_m, it.direction.bearing()]);
    let velocity = |twist: Option<Twist>| twist.map_or([f32::NAN; 2], |it| [it.v, it.w]);
    let nothing = |is_known| if is_known { f32::INFINITY } else { f32::NAN };
    let mut cells = vec![Cell::Fixed(Some(time_s), 4)];
    push(&mut cells, nearest.unwrap_or([f32::INFINITY, f32::NAN]));
    push(&mut cells, answer(&decisions[0]));
    let gap_m = proximity.gap_m.unwrap_or(nothing(knows_robot));
    push(&mut cells, [gap_m, proximity.collision_s.unwrap_or(nothing(knows_robot && has_times))]);
    push(&mut cells, [pose.x, pose.y, pose.yaw]);
    let twists = [has_times.then_some(twist), command, verdict.map(|it| it.allowed)];
    push(&mut cells, twists.into_iter().flat_map(velocity));
    let (cut, uncut) = (verdict.and_then(|it| it.cut), if knows_robot { 0.0 } else { f32::NAN });
    cells.push(Cell::Exact(cut.map_or(uncut.into(), |_| 1.0)));
    push(&mut cells, decisions[1..].iter().flat_map(answer));
    let why = cut.map(|cut| [cut.place.x, cut.place.y, 1.0 + cut.cause.index() as f32]);
    push(&mut cells, why.unwrap_or([uncut; 3]));
    push(&mut cells, step.corrected.map_or([f32::NAN; 3], |pose| [pose.x, pose.y, pose.yaw]));
    push(&mut cells, [step.beams[1] as f32 / step.beams[0] as f32]);
    cells
}

fn push(cells: &mut Vec<Cell>, numbers: impl IntoIterator<Item = f32>) {
    cells.extend(numbers.into_iter().map(Cell::Single));
}
