//! Prints the simulator's exact lidar ranges, for `bench/ranges_vs_irsim.py`.
//!
//! Usage: `scans WORLDS ID ROBOT X Y YAW [X Y YAW]...`. Each pose gives one line of ranges.

use std::error::Error;
use std::path::Path;

use sidestep_formats::read_robot;
use sidestep_types::{Pose, Sensor};
use sidestep_world::{Fan, read_scenes};

fn main() -> Result<(), Box<dyn Error>> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [worlds, id, robot, poses @ ..] = args.as_slice() else {
        return Err("too few arguments".into());
    };
    let scene = read_scenes(Path::new(worlds))?
        .into_iter()
        .find(|scene| scene.id == *id)
        .ok_or("no such world")?;
    let Sensor::Lidar(lidar) = read_robot(Path::new(robot))?.sensor else {
        return Err("the robot has no lidar".into());
    };
    let (first_rad, step_rad) = lidar.fan_rad();
    let mut fan = Fan::new(first_rad, step_rad, lidar.beams.into(), lidar.max_range_m);
    for [x, y, yaw] in poses.as_chunks().0 {
        let sensor = Pose::new(x.parse()?, y.parse()?, yaw.parse()?).then(lidar.mount);
        let ranges = fan
            .cast(&scene.world, sensor, 0.0)
            .iter()
            .map(|hit| hit.distance_m().min(lidar.max_range_m));
        println!("{}", ranges.map(|range| range.to_string()).collect::<Vec<_>>().join(" "));
    }
    Ok(())
}
