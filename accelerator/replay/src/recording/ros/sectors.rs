//! Reconstructs approximate sensor ranges from a reading's sectors.

use sidestep_protocol::{Footprint, Lidar, Point, Pose, Range, Sector, Sectors, Sonars};

/// Fixed-point iterations. Each cuts the error in a point's gap from the footprint several times.
const ITERATIONS: usize = 8;

/// A range for each lidar beam: that of the nearest obstacle in the beam's sector.
pub(super) fn beams(sectors: &Sectors, footprint: Footprint, lidar: &Lidar) -> Vec<Range> {
    let ranges = sectors.map(|sector| {
        let Some(point) = position(sector, footprint) else { return sector.range };
        let distance_m = (point - lidar.mount.position()).norm();
        Range::Distance(distance_m.clamp(lidar.min_range_m, lidar.max_range_m))
    });
    let (first_rad, step_rad) = lidar.fan_rad();
    let mirror = if lidar.upside_down { -1.0 } else { 1.0 };
    let bearing_rad =
        |beam: u16| lidar.mount.yaw + mirror * (first_rad + step_rad * f32::from(beam));
    let sector = |beam| Sector::index_of(Point::toward(bearing_rad(beam)).bearing());
    (0..lidar.beams).map(|beam| ranges[sector(beam)]).collect()
}

/// The distance to the nearest sector obstacle within the cone of the sonar at `mount`.
pub(super) fn echo(sectors: &Sectors, footprint: Footprint, sonars: &Sonars, mount: Pose) -> Range {
    let positions = sectors.iter().filter_map(|&sector| position(sector, footprint));
    let nearest_m = positions
        .map(|point| mount.frame().to_inner(point))
        .filter(|point| point.bearing().abs() <= 0.5 * sonars.cone_rad)
        .map(Point::norm)
        .fold(f32::INFINITY, f32::min);
    match nearest_m {
        near_m if near_m < sonars.min_range_m => Range::TooClose,
        near_m if near_m < sonars.max_range_m => Range::Distance(near_m),
        _ => Range::Clear,
    }
}

/// Where a sector's obstacle is, in the robot's frame.
fn position(sector: Sector, footprint: Footprint) -> Option<Point> {
    let gap_m = match sector.range {
        Range::Unknown | Range::Clear | Range::NoReturn => return None,
        Range::TooClose => 0.0,
        Range::Distance(gap_m) => gap_m,
    };
    let along = Point::toward(sector.bearing_rad);
    let corrected = |at_m: f32, _| at_m + gap_m - footprint.gap(along * at_m);
    Some(along * (0..ITERATIONS).fold(gap_m + footprint.turning_radius(), corrected))
}
