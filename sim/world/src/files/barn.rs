//! Worlds of the BARN benchmark: as published for Gazebo, and as JSON Lines.

use std::path::Path;

use roxmltree::Node;
use serde::Deserialize;
use sidestep_data::{PointFormat, Points, read_points};
use sidestep_formats::FormatError;
use sidestep_formats::error::Result;
use sidestep_formats::text::Text;
use sidestep_types::{Point, Pose};

use super::numbers::{Positive, Xy, XyYaw, coordinate};
use crate::{Circle, Judging, Scene, World};

const START: Pose = Pose::new(-2.25, 3.0, 1.57);
const GOAL: Point = Point::new(-2.25, 13.0);
/// A published path is a list of cells of this size, counted from this corner.
const PATH_CELL_M: f32 = 0.15;
const PATH_CORNER: Point = Point::new(-4.575, 5.075);

fn scene(
    id: String,
    circles: Vec<Circle>,
    start: Pose,
    goal: Point,
    path_length_m: Option<f32>,
) -> Scene {
    let judging = Judging {
        goal_radius_m: 1.0,
        timeout_s: 100.0,
        clock_after_m: 0.1,
        path_length_m,
        ..Judging::default()
    };
    Scene {
        id,
        world: World { circles, ..World::default() },
        start: Some(start),
        goal: Some(goal),
        judging,
    }
}

#[derive(Deserialize)]
struct Line {
    id: u64,
    radius: Positive,
    start: XyYaw,
    goal: Xy,
    path_length: Option<Positive>,
    cylinders: Vec<Xy>,
}

pub(super) fn parse_lines(text: &Text) -> Result<Vec<Scene>> {
    let lines = serde_json::Deserializer::from_str(&text.text).into_iter::<Line>();
    let scenes = lines.map(|line| {
        let line = line.map_err(|error| {
            let message = error.to_string();
            let cause =
                message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);
            text.error(format!("{cause}, at column {}", error.column())).on_line(error.line())
        })?;
        let circles = line.cylinders.iter().map(|centre| Circle::new(centre.0, line.radius.0));
        Ok(scene(
            line.id.to_string(),
            circles.collect(),
            line.start.0,
            line.goal.0,
            line.path_length.map(|length| length.0),
        ))
    });
    scenes.collect()
}

fn children<'a>(node: Node<'a, 'a>, name: &'a str) -> impl Iterator<Item = Node<'a, 'a>> {
    node.children().filter(move |child| child.has_tag_name(name))
}

/// Reads the cylinders of `world_N.world`, and the length of `path_files/path_N.npy` beside it.
pub(super) fn parse_published(text: &Text, stem: String) -> Result<Scene> {
    let document = roxmltree::Document::parse(text.text.trim_start());
    let document = document.map_err(|error| text.error(format!("it is not valid XML: {error}")))?;
    let skipped = text.text.len() - text.text.trim_start().len();
    let fault = |node: Node, cause: String| text.error_at(skipped + node.range().start, cause);
    let world = children(document.root_element(), "world")
        .next()
        .ok_or_else(|| text.error("it has no <world>"))?;

    let mut circles = Vec::new();
    for model in children(world, "model") {
        for collision in children(model, "link").flat_map(|link| children(link, "collision")) {
            let shapes = children(collision, "geometry").flat_map(|geometry| geometry.children());
            for shape in shapes.filter(|shape| shape.is_element() && !shape.has_tag_name("plane")) {
                circles.push(cylinder(shape).map_err(|(node, cause)| fault(node, cause))?);
            }
        }
    }
    if circles.is_empty() {
        return Err(text.error("it has no cylinders, so it is not a BARN world"));
    }
    let id = stem.strip_prefix("world_").map_or(stem.clone(), Into::into);
    let path_file = text.path.with_file_name(format!("path_files/path_{id}.npy"));
    let path_length_m = path_file.exists().then(|| path_length(&path_file)).transpose()?;
    if path_length_m.is_none() {
        log::warn!("{} is missing, so world {id} has no score", path_file.display());
    }
    Ok(scene(id, circles, START, GOAL, path_length_m))
}

fn cylinder<'a>(shape: Node<'a, 'a>) -> std::result::Result<Circle, (Node<'a, 'a>, String)> {
    let numbers = |node: Node<'a, 'a>| -> std::result::Result<Vec<f32>, _> {
        let number =
            |word: &str| coordinate(word.parse().map_err(|_| format!("`{word}` is not a number"))?);
        node.text()
            .unwrap_or_default()
            .split_whitespace()
            .map(|word| number(word).map_err(|cause| (node, cause)))
            .collect()
    };
    if !shape.has_tag_name("cylinder") {
        return Err((
            shape,
            format!(
                "<{}> is not supported: a BARN world has only cylinders",
                shape.tag_name().name()
            ),
        ));
    }
    let radius = children(shape, "radius").next().map(numbers).transpose()?;
    let Some(&[radius_m]) = radius.as_deref().filter(|radius| radius.iter().all(|&r| r > 0.0))
    else {
        return Err((shape, "a cylinder needs a <radius> above 0".into()));
    };
    // The collision, the link and the model may each have a pose within the next.
    let mut centre = Point::default();
    let holders = shape.ancestors().take_while(|node| !node.has_tag_name("world"));
    for pose in holders.flat_map(|node| children(node, "pose")) {
        let &[x, y, _, _, _, yaw] = numbers(pose)?.as_slice() else {
            return Err((pose, "a <pose> has six numbers".into()));
        };
        centre = Pose::new(x, y, yaw).frame().to_outer(centre);
    }
    Ok(Circle::new(centre, radius_m))
}

fn path_length(path: &Path) -> Result<f32> {
    let Points { columns, values } = read_points(path, Some(PointFormat::Npy))?;
    if columns != 2 {
        let cause = format!("a path has 2 numbers in each row, but this has {columns}");
        return Err(FormatError::new(path, cause));
    }
    let place = |&[row, column]: &[f32; 2]| PATH_CORNER + Point::new(row, column) * PATH_CELL_M;
    let cells = values.as_chunks().0.iter().map(place);
    let points: Vec<Point> = [START.position()].into_iter().chain(cells).chain([GOAL]).collect();
    Ok(points.windows(2).map(|pair| (pair[1] - pair[0]).norm()).sum())
}
