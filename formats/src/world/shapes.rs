//! Our own worlds in TOML: circles, polygons, walls and moving obstacles.

use serde::Deserialize;
use serde::de::IgnoredAny;
use sidestep_robot::Point;
use sidestep_world::{Circle, Judging, Mover, Polygon, Scene, World};
use toml::Spanned;

use super::numbers::{Positive, Xy, XyYaw, exactly};
use crate::error::Result;
use crate::text::Text;

type Corners = Spanned<Vec<Spanned<Vec<f32>>>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: Option<IgnoredAny>,
    start: Option<XyYaw>,
    goal: Option<Xy>,
    goal_radius_m: Option<Positive>,
    timeout_s: Option<Positive>,
    path_length_m: Option<Positive>,
    #[serde(default)]
    circles: Vec<Spanned<Vec<f32>>>,
    #[serde(default)]
    polygons: Vec<Corners>,
    #[serde(default)]
    walls: Vec<Corners>,
    #[serde(default)]
    movers: Vec<MoverSpec>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct MoverSpec {
    radius_m: Positive,
    speed: Positive,
    path: Corners,
}

pub(super) fn parse(text: &Text, id: String) -> Result<Scene> {
    let file: File = text.toml()?;
    let points = |corners: &Corners, least: usize, what: &str| -> Result<Vec<Point>> {
        if corners.get_ref().len() < least {
            return Err(text.error_in(corners, format!("{what} needs at least {least} points")));
        }
        let point = |xy: &Spanned<Vec<f32>>| {
            Xy::try_from(xy.get_ref().clone()).map_err(|cause| text.error_in(xy, cause))
        };
        corners.get_ref().iter().map(|xy| Ok(point(xy)?.0)).collect()
    };
    let mut world = World::default();
    for circle in &file.circles {
        let fault = |cause: String| text.error_in(circle, format!("a circle: {cause}"));
        let [x, y, radius_m] =
            exactly(circle.get_ref().clone(), "[x, y, radius]").map_err(fault)?;
        let Positive(radius_m) =
            radius_m.try_into().map_err(|cause| fault(format!("its radius {cause}")))?;
        world.circles.push(Circle { centre: Point::new(x, y), radius_m });
    }
    for corners in &file.polygons {
        world.polygons.push(Polygon(points(corners, 3, "a polygon")?));
    }
    for corners in &file.walls {
        world
            .polygons
            .extend(points(corners, 2, "a wall")?.windows(2).map(|ends| Polygon(ends.into())));
    }
    for MoverSpec { radius_m, speed, path } in &file.movers {
        world.movers.push(Mover {
            radius_m: radius_m.0,
            speed: speed.0,
            path: points(path, 2, "a mover's path")?,
        });
    }
    let usual = Judging::default();
    let judging = Judging {
        goal_radius_m: file.goal_radius_m.map_or(usual.goal_radius_m, |radius| radius.0),
        timeout_s: file.timeout_s.map_or(usual.timeout_s, |timeout| timeout.0),
        path_length_m: file.path_length_m.map(|length| length.0),
        ..usual
    };
    Ok(Scene {
        id,
        world,
        start: file.start.map(|start| start.0),
        goal: file.goal.map(|goal| goal.0),
        judging,
    })
}
