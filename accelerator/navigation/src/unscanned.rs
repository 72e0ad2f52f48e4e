//! Maps what holds the robot up, though its latest scan sees past it.

use sidestep_types::{Cut, CutCause, Point};

use crate::Report;
use crate::map::Map;
use crate::model::Model;
use crate::scan_view::ScanView;

/// What another sensor finds within this many turning radii is mapped, if the scan sees this many past
/// it. Further off, a cone is too wide to tell a gap from a wall.
const REACH: f32 = 3.0;
const DEPTH: f32 = 0.5;
/// It is taken to reach this many to each side, since the edge of a pane gives no echo.
const SPREAD: f32 = 0.5;

/// Maps what only the other sensors find, such as glass, a bump or a drop.
pub(crate) fn map_other_sensors(map: &mut Map, model: &Model, scan: &ScanView, report: &Report) {
    let Model { footprint, radius_m, .. } = *model;
    let sensed = ScanView::of_sectors(report.sectors, report.pose, 0, footprint, REACH * radius_m);
    for place in sensed.hits {
        if scan.sees_past(place, DEPTH * radius_m, 0.0) {
            let towards = place - report.pose.position();
            let aside = Point::new(-towards.y, towards.x) * (radius_m / towards.norm());
            for side in [-SPREAD, 0.0, SPREAD] {
                map.hit(place + aside * side, report.time_ms, true);
            }
        }
    }
}

/// Maps what the guard brakes for where beams have no return. It remembers a ghost for longer than the map does.
pub(crate) fn map_ghost(map: &mut Map, scan: &ScanView, report: &Report) {
    let Some(Cut { cause: CutCause::Obstacle { .. }, place }) = report.cut else { return };
    let (place, near_m) = (report.pose.frame().to_outer(place), 2.0 * map.cell_m);
    if scan.doubts(place)
        && scan.sees_past(place, near_m, 0.0)
        && map.marks_near(place, near_m).all(|mark| (mark - place).norm() > near_m)
    {
        map.hit(place, report.time_ms, false);
    }
}
