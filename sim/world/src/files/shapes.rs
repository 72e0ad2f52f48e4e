//! Our own worlds in TOML: circles, polygons, walls and moving obstacles.

use sidestep_formats::error::Result;
use sidestep_formats::text::Text;
use sidestep_types::Point;

use super::numbers::{Positive, Xy, XyYaw, exactly};
use super::toml_stream::{Keys, TomlStream};
use crate::people::BODY_RADIUS_M;
use crate::{Circle, Mover, Polygon, Scene, Surface, Track, World};

const VERSION: f32 = 1.0;
const WORLD_KEYS: &[&str] = &[
    "version",
    "start",
    "goal",
    "goal_radius_m",
    "timeout_s",
    "path_length_m",
    "circles",
    "polygons",
    "walls",
    "movers",
];
const MOVER_KEYS: &[&str] = &["radius_m", "speed", "path", "track"];
/// Times that are nearer count as the same.
const MIN_TRACK_STEP_S: f32 = 1e-6;
/// The tables of shapes that are not plain, and their keys. Only `[dark]` has the first.
const SURFACES: &[&str] = &["dark", "glass", "low", "drops"];
const SURFACE_KEYS: &[&str] = &["returns", "circles", "polygons", "walls"];

/// The shapes of one table.
#[derive(Default)]
struct Shapes {
    circles: Vec<Circle>,
    polygons: Vec<Polygon>,
    walls: Vec<Vec<Point>>,
}

impl Shapes {
    fn read(&mut self, stream: &mut TomlStream, key: &str) -> Result<()> {
        match key {
            "circles" => self.circles = stream.list(|it| checked(it, numbers, circle))?,
            "polygons" => {
                self.polygons = stream.list(|it| points(it, 3, "a polygon").map(Polygon::new))?
            }
            _ => self.walls = stream.list(|it| points(it, 2, "a wall"))?,
        }
        Ok(())
    }

    fn add_to(self, world: &mut World, surface: Surface) {
        let sides = self.walls.into_iter().flat_map(|wall| {
            (1..wall.len()).map(move |end| Polygon::new(wall[end - 1..=end].into()))
        });
        world.circles.extend(self.circles.into_iter().map(|it| Circle { surface, ..it }));
        world
            .polygons
            .extend(self.polygons.into_iter().chain(sides).map(|it| Polygon { surface, ..it }));
    }
}

pub(super) fn parse(text: &Text, id: String) -> Result<Scene> {
    let (mut scene, mut plain) = (Scene { id, ..Scene::default() }, Shapes::default());
    let (mut stream, mut keys) = (TomlStream::new(text), Keys::new(WORLD_KEYS));
    let mut movers = Vec::new();
    let Scene { world, start, goal, judging, .. } = &mut scene;
    stream.lines(&mut keys, |stream, key| {
        match key {
            "version" => checked(stream, TomlStream::number, version)?,
            "start" => *start = Some(checked(stream, numbers, XyYaw::try_from)?.0),
            "goal" => *goal = Some(point(stream)?),
            "goal_radius_m" => judging.goal_radius_m = positive(stream)?,
            "timeout_s" => judging.timeout_s = positive(stream)?,
            "path_length_m" => judging.path_length_m = Some(positive(stream)?),
            "movers" => movers = stream.list(|it| mover(it, Form::Inline))?,
            _ => plain.read(stream, key)?,
        }
        Ok(())
    })?;
    plain.add_to(world, Surface::Plain);
    let mut tables = Keys::new(SURFACES);
    while let Some(name) = stream.header("movers", &mut tables)? {
        if name != "movers" {
            surface_table(&mut stream, name, world)?;
        } else if keys.has_seen("movers") {
            let offset = stream.offset();
            return Err(stream.error_at(offset, "`movers` is given as a list already"));
        } else {
            movers.push(mover(&mut stream, Form::Lines)?);
        }
    }
    let mut tracks = Vec::new();
    for moving in movers {
        match moving {
            Moving::Disc(mover) => world.movers.push(mover),
            Moving::Person(track) => tracks.push(track),
        }
    }
    world.people.tracks = tracks.into_iter().collect();
    Ok(scene)
}

fn surface_table(stream: &mut TomlStream, name: &str, world: &mut World) -> Result<()> {
    let (mut surface, keys) = match name {
        "dark" => (Surface::Dark(1), SURFACE_KEYS),
        "glass" => (Surface::Glass, &SURFACE_KEYS[1..]),
        "low" => (Surface::Low, &SURFACE_KEYS[1..]),
        _ => (Surface::Drop, &SURFACE_KEYS[1..3]),
    };
    let mut shapes = Shapes::default();
    stream.lines(&mut Keys::new(keys), |stream, key| match key {
        "returns" => checked(stream, TomlStream::number, darkness).map(|dark| surface = dark),
        _ => shapes.read(stream, key),
    })?;
    shapes.add_to(world, surface);
    Ok(())
}

fn darkness(returns: f32) -> std::result::Result<Surface, String> {
    let tenths = (0..10).find(|&tenths| (f32::from(tenths) - 10.0 * returns).abs() < 1e-3);
    tenths
        .map(Surface::Dark)
        .ok_or_else(|| format!("`returns` is {returns}, but must be 0, 0.1, 0.2 and so on to 0.9"))
}

/// What `check` makes of the value that `read` takes. A fault is placed where that begins.
fn checked<'a, Raw, T>(
    stream: &mut TomlStream<'a>,
    read: impl FnOnce(&mut TomlStream<'a>) -> Result<Raw>,
    check: impl FnOnce(Raw) -> std::result::Result<T, String>,
) -> Result<T> {
    let offset = stream.offset();
    check(read(stream)?).map_err(|cause| stream.error_at(offset, cause))
}

fn version(found: f32) -> std::result::Result<(), String> {
    let cause =
        || format!("this is format version {found}, and this Sidestep reads version {VERSION}");
    (found == VERSION).then_some(()).ok_or_else(cause)
}

fn numbers(stream: &mut TomlStream) -> Result<Vec<f32>> {
    stream.list(TomlStream::number)
}

fn positive(stream: &mut TomlStream) -> Result<f32> {
    Ok(checked(stream, TomlStream::number, Positive::try_from)?.0)
}

fn point(stream: &mut TomlStream) -> Result<Point> {
    Ok(checked(stream, numbers, Xy::try_from)?.0)
}

fn points(stream: &mut TomlStream, min: usize, what: &str) -> Result<Vec<Point>> {
    checked(stream, |stream| stream.list(point), |points| at_least(min, what, points))
}

fn at_least<T>(min: usize, what: &str, points: Vec<T>) -> std::result::Result<Vec<T>, String> {
    (points.len() >= min)
        .then_some(points)
        .ok_or_else(|| format!("{what} needs at least {min} points"))
}

fn circle(numbers: Vec<f32>) -> std::result::Result<Circle, String> {
    let [x, y, radius_m] =
        exactly(numbers, "[x, y, radius]").map_err(|cause| format!("a circle: {cause}"))?;
    let Positive(radius_m) =
        radius_m.try_into().map_err(|cause| format!("a circle: its radius {cause}"))?;
    Ok(Circle::new(Point::new(x, y), radius_m))
}

/// How a table is written.
enum Form {
    Inline,
    Lines,
}

/// A disc on a path, or a person on a track.
enum Moving {
    Disc(Mover),
    Person(Track),
}

fn track(stream: &mut TomlStream) -> Result<Vec<(f32, Point)>> {
    let mut last_s = f32::NEG_INFINITY;
    let mut timed = |numbers| {
        let [time_s, x, y] = exactly(numbers, "[t, x, y]")?;
        match std::mem::replace(&mut last_s, time_s) {
            last_s if time_s - last_s >= MIN_TRACK_STEP_S => Ok((time_s, Point::new(x, y))),
            last_s => Err(format!("a track's times must rise, but {time_s} follows {last_s}")),
        }
    };
    let read = |stream: &mut TomlStream| stream.list(|it| checked(it, numbers, &mut timed));
    checked(stream, read, |points| at_least(2, "a track", points))
}

fn mover(stream: &mut TomlStream, form: Form) -> Result<Moving> {
    let (offset, mut keys) = (stream.offset(), Keys::new(MOVER_KEYS));
    let (mut radius_m, mut speed, mut path, mut timed) = (None, None, None, None);
    let value = |stream: &mut TomlStream, key: &str| {
        match key {
            "radius_m" => radius_m = Some(positive(stream)?),
            "speed" => speed = Some(positive(stream)?),
            "path" => path = Some(points(stream, 2, "a mover's path")?),
            _ => timed = Some(track(stream)?),
        }
        Ok(())
    };
    match form {
        Form::Inline => stream.inline_table(&mut keys, value)?,
        Form::Lines => stream.lines(&mut keys, value)?,
    }
    let cause = match (radius_m, speed, path, timed) {
        (Some(radius_m), Some(speed), Some(path), None) => {
            return Ok(Moving::Disc(Mover { radius_m, speed, path }));
        }
        (_, None, None, Some(points)) => {
            return Ok(Moving::Person(Track {
                radius_m: radius_m.unwrap_or(BODY_RADIUS_M),
                points,
            }));
        }
        (.., Some(_)) => "a mover with a `track` has no `path` or `speed`",
        (_, _, None, _) => "a mover needs `path` or `track`",
        (None, ..) => "a mover needs `radius_m`",
        _ => "a mover needs `speed`",
    };
    Err(stream.error_at(offset, cause))
}
