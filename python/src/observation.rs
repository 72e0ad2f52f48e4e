//! The fields of `sidestep.Observation` and of `sidestep.Robot`, which `_planner.py` describes.

use numpy::prelude::*;
use numpy::{PyArray1, PyArray2};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use sidestep_client::protocol::{Point, Pose, Range, Robot, Sensor, Twist};
use sidestep_data::report::widened;
use sidestep_navigation::Mover;
use sidestep_pilot::Observation;

fn array(py: Python, numbers: impl IntoIterator<Item = f32>) -> Bound<PyArray1<f64>> {
    PyArray1::from_iter(py, numbers.into_iter().map(f64::from))
}

fn rows<const N: usize>(
    py: Python,
    rows: impl ExactSizeIterator<Item = [f32; N]>,
) -> PyResult<Bound<PyArray2<f64>>> {
    let shape = [rows.len(), N];
    array(py, rows.flatten()).reshape(shape)
}

fn metres(range: Range) -> f32 {
    match range {
        Range::Distance(metres) => metres,
        Range::TooClose => 0.0,
        Range::Clear | Range::NoReturn => f32::INFINITY,
        Range::Unknown => f32::NAN,
    }
}

fn place(Point { x, y }: Point) -> [f32; 2] {
    [x, y]
}

fn pose(Pose { x, y, yaw }: Pose) -> [f32; 3] {
    [x, y, yaw]
}

fn velocity(Twist { v, w }: Twist) -> [f32; 2] {
    [v, w]
}

pub fn observation<'py>(py: Python<'py>, seen: &Observation) -> PyResult<Bound<'py, PyDict>> {
    let mover = |&Mover { centre, velocity, radius_m, .. }: &Mover| {
        [centre.x, centre.y, velocity.x, velocity.y, radius_m]
    };
    let fields = PyDict::new(py);
    fields.set_item("time", seen.time_s)?;
    fields.set_item("seed", seen.seed)?;
    fields.set_item("pose", array(py, pose(seen.pose)))?;
    fields.set_item("velocity", array(py, velocity(seen.twist)))?;
    fields.set_item("command", array(py, velocity(seen.applied)))?;
    fields.set_item("guarded", seen.is_guarded)?;
    fields.set_item("goal", seen.goal.map(|goal| array(py, place(goal.point))))?;
    fields.set_item("goal_radius", seen.goal.map(|goal| widened(goal.within_m)))?;
    fields.set_item("subgoal", seen.subgoal.map(|point| array(py, place(point))))?;
    fields.set_item("angles", array(py, seen.beams.iter().map(|beam| beam.0)))?;
    fields.set_item("ranges", array(py, seen.beams.iter().map(|beam| metres(beam.1))))?;
    fields.set_item("points", rows(py, seen.points.iter().copied().map(place))?)?;
    fields.set_item("sector_angles", array(py, seen.sectors.map(|it| it.bearing_rad)))?;
    fields.set_item("sector_gaps", array(py, seen.sectors.map(|it| metres(it.range))))?;
    fields.set_item("movers", rows(py, seen.movers.iter().map(mover))?)?;
    Ok(fields)
}

pub fn robot<'py>(py: Python<'py>, robot: &Robot) -> PyResult<Bound<'py, PyDict>> {
    let (corners, base) = (robot.footprint.corners().unwrap_or_default(), robot.base);
    let lidar = if let Sensor::Lidar(lidar) = &robot.sensor { Some(lidar) } else { None };
    let fields = PyDict::new(py);
    fields.set_item("name", robot.name.as_str())?;
    fields.set_item("tick", f64::from(robot.tick_ms) / 1e3)?;
    fields.set_item("footprint", rows(py, corners.iter().copied().map(place))?)?;
    fields.set_item("lidar_position", lidar.map(|it| array(py, place(it.mount.position()))))?;
    for (name, number) in [
        ("radius", robot.footprint.turning_radius()),
        ("track", base.track_m),
        ("max_speed", base.top.v),
        ("max_turn_rate", base.top.w),
        ("acceleration", base.acceleration.v),
        ("turn_acceleration", base.acceleration.w),
    ] {
        fields.set_item(name, widened(number))?;
    }
    Ok(fields)
}
