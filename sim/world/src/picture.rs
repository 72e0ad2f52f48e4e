//! A drive, drawn from above as SVG.

use sidestep_formats::text::printable;
use sidestep_types::{Footprint, Point, Pose};
use svg::node::element::{Circle, Group, Line, Path, Polygon, Polyline, Rectangle, Text};
use svg::{Document, Node};

use crate::shapes::thousandths as mm;
use crate::{Course, Excerpt, Grid, Mover, Person, Surface, Trails, World};

/// The drawing fits a box of this many pixels, inside this margin.
const BOX: Point = Point::new(900.0, 760.0);
const MARGIN: f32 = 24.0;
const CAPTION: f32 = 30.0;
const MIN_WIDTH: f32 = 640.0;
/// Room for a letter of the caption.
const LETTER: f32 = 8.5;
/// A map, or open ground with people on it, is shown only this far round the drive.
const MAP_MARGIN_M: f32 = 4.0;
/// More of a map's cells a side, or of a mover's corners, would be finer than the pixels.
const MAX_CELLS: usize = 1024;
const MAX_MOVER_CORNERS: usize = 1024;

const OBSTACLE: &str = "#4b5563";
/// The colour and the name of each surface that is not plain.
const DARK: (&str, &str) = ("#030712", "dark");
const GLASS: (&str, &str) = ("#22d3ee", "glass");
const LOW: (&str, &str) = ("#cbd5e1", "low");
const DROP: (&str, &str) = ("#92400e", "drop");
const MOVER: &str = "#a78bfa";
const PERSON: &str = "#db2777";
const TRAIL: &str = "#2563eb";
const GUARDED: &str = "#f59e0b";
const GOAL: &str = "#16a34a";
const CONTACT: &str = "#dc2626";

/// The robot at one tick.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Waypoint {
    /// The time since it was switched on.
    pub time_s: f64,
    /// Where it was.
    pub pose: Pose,
    /// Whether the guard cut its command.
    pub guarded: bool,
}

/// What a picture shows.
#[derive(Clone, Copy, Debug)]
pub struct Picture<'a> {
    /// The line of text at the top.
    pub caption: &'a str,
    /// The obstacles and the goal.
    pub course: &'a Course,
    /// The robot's outline.
    pub footprint: Footprint,
    /// Where it went.
    pub trail: &'a [Waypoint],
    /// Where people went.
    pub people: &'a Trails,
    /// The waypoints of its mission, if it had one.
    pub goals: &'a [sidestep_protocol::Waypoint],
    /// Whether it ended in contact.
    pub collided: bool,
}

fn points(points: impl IntoIterator<Item = Point>) -> String {
    points
        .into_iter()
        .map(|point| format!("{},{}", mm(point.x), mm(point.y)))
        .collect::<Vec<_>>()
        .join(" ")
}

fn disc(centre: Point, radius_m: f32) -> Circle {
    Circle::new().set("cx", mm(centre.x)).set("cy", mm(centre.y)).set("r", mm(radius_m))
}

impl Picture<'_> {
    /// The SVG document.
    pub fn to_svg(&self) -> String {
        let Excerpt { world, is_partial } = self.excerpt();
        let (low, high) = self.extent(&world);
        let size = high - low;
        let scale = (BOX.x / size.x).min(BOX.y / size.y);
        let caption_width = LETTER * self.caption.chars().count() as f32;
        let width = ((size.x * scale).max(caption_width) + 2.0 * MARGIN).max(MIN_WIDTH).round();
        let height = (size.y * scale + 2.0 * (MARGIN + CAPTION)).round();
        let corner = Point::new(0.5 * (width - size.x * scale), MARGIN + CAPTION);

        let pixel_m = 1.0 / scale;
        let mut plan = Group::new()
            .set("transform", format!("scale({scale} -{scale}) translate({} {})", -low.x, -high.y));
        plan.append(obstacles(&world, self.end_s(), pixel_m));
        if let Some(grid) = &world.grid {
            plan.append(map(grid, low, high));
        }
        for goal in self.goal_places() {
            plan.append(
                disc(goal, self.course.judging.goal_radius_m)
                    .set("fill", GOAL)
                    .set("fill-opacity", 0.25),
            );
            plan.append(disc(goal, 3.0 * pixel_m).set("fill", GOAL));
        }
        for goal in self.goals {
            let tip = goal.yaw.map(|yaw| goal.point + Point::toward(yaw) * (18.0 * pixel_m));
            if let Some(tip) = tip {
                let heading = Polyline::new().set("points", points([goal.point, tip]));
                plan.append(heading.set("stroke", GOAL).set("stroke-width", 3.0 * pixel_m));
            }
        }
        if !self.people.lines.is_empty() {
            plan.append(people(self.people, pixel_m));
        }
        plan.append(self.drive(pixel_m));
        // An inner document clips a large map to the part that is shown.
        let plan = Document::new()
            .set("x", corner.x)
            .set("y", corner.y)
            .set("width", size.x * scale)
            .set("height", size.y * scale)
            .add(plan);

        Document::new()
            .set("viewBox", (0.0, 0.0, width, height))
            .set("width", width)
            .set("height", height)
            .set("font-family", "sans-serif")
            .set("font-size", 13)
            .add(Rectangle::new().set("width", "100%").set("height", "100%").set("fill", "white"))
            .add(
                Text::new(printable(self.caption))
                    .set("x", MARGIN)
                    .set("y", MARGIN + 10.0)
                    .set("font-size", 15),
            )
            .add(plan)
            .add(
                legend(
                    &world,
                    !self.people.lines.is_empty(),
                    is_partial && world.grid.is_none(),
                    scale,
                    width,
                )
                .set("transform", format!("translate(0 {})", height - MARGIN)),
            )
            .to_string()
    }

    fn end_s(&self) -> f64 {
        self.trail.last().map_or(0.0, |last| last.time_s)
    }

    fn goal_places(&self) -> impl Iterator<Item = Point> {
        self.goals
            .iter()
            .map(|goal| goal.point)
            .chain(self.course.goal.filter(|_| self.goals.is_empty()))
    }

    /// The start, the goals and the trail.
    fn places(&self) -> impl Iterator<Item = Point> {
        let trail = self.trail.iter().map(|at| at.pose.position());
        [self.course.start.position()].into_iter().chain(self.goal_places()).chain(trail)
    }

    /// As much of the world as the picture can hold, with its movers.
    fn excerpt(&self) -> Excerpt {
        let (whole, mut places) = (&self.course.world, self.places().collect::<Vec<_>>());
        let end = *places.last().expect("there is a start");
        if whole.grid.is_some() {
            places = corners(self.extent(whole)).into();
        }
        let mut excerpt = whole.excerpt(&places, MAX_CELLS);
        excerpt.world.movers = whole.drawn_movers(end, self.end_s()).into_iter().cloned().collect();
        excerpt
    }

    /// The corners of the ground to show of `world`.
    fn extent(&self, world: &World) -> (Point, Point) {
        let is_open = !self.people.lines.is_empty() && world.bounds().is_none();
        let room_m = if world.grid.is_some() || is_open {
            MAP_MARGIN_M
        } else {
            self.footprint.turning_radius().max(self.course.judging.goal_radius_m)
        };
        let shapes = world
            .bounds()
            .filter(|_| world.grid.is_none())
            .into_iter()
            .flat_map(|(low, high)| [low, high]);
        let around =
            self.places().flat_map(|place| [-room_m, room_m].map(|by| place + Point::new(by, by)));
        let (low, high) = Point::bounds(around.chain(shapes)).expect("there is a start");
        let border = Point::new(1.0, 1.0) * (0.01 * (high - low).norm());
        (low - border, high + border)
    }

    fn drive(&self, pixel_m: f32) -> Group {
        let mut group =
            Group::new().set("fill", "none").set("stroke", TRAIL).set("stroke-width", pixel_m);
        let mut next_s = 0.0;
        for at in self.trail {
            if at.time_s >= next_s {
                group.append(self.outline(at.pose).set("stroke-opacity", 0.35));
                next_s += 1.0;
            }
        }
        let line = |trail: &[Waypoint]| {
            Polyline::new().set("points", points(trail.iter().map(|at| at.pose.position())))
        };
        group.append(
            line(self.trail).set("stroke-width", 2.5 * pixel_m).set("stroke-linejoin", "round"),
        );
        let mut guarded: Vec<Point> =
            self.trail.iter().filter(|at| at.guarded).map(|at| at.pose.position()).collect();
        // A robot that is stuck would otherwise leave thousands of dots in one place.
        guarded.dedup_by(|next, kept| (*next - *kept).norm() < pixel_m);
        for place in guarded {
            group.append(disc(place, 2.5 * pixel_m).set("fill", GUARDED).set("stroke", "none"));
        }
        let colour = if self.collided { CONTACT } else { TRAIL };
        let last = self.outline(self.trail.last().map_or(self.course.start, |at| at.pose));
        group.add(
            last.set("stroke", colour)
                .set("stroke-width", 2.0 * pixel_m)
                .set("fill", colour)
                .set("fill-opacity", 0.2),
        )
    }

    /// The footprint, with a line to its front.
    fn outline(&self, pose: Pose) -> Group {
        let (frame, radius_m) = (pose.frame(), self.footprint.turning_radius());
        let (body, front_m): (Box<dyn Node>, f32) = match self.footprint.corners() {
            Some(corners) => (
                Polygon::new()
                    .set("points", points(corners.into_iter().map(|corner| frame.to_outer(corner))))
                    .into(),
                self.footprint.edge_m(Point::new(1.0, 0.0)),
            ),
            None => (disc(frame.origin, radius_m).into(), radius_m),
        };
        Group::new().add(body).add(
            Polyline::new()
                .set("points", points([frame.origin, frame.to_outer(Point::new(front_m, 0.0))])),
        )
    }
}

fn style(surface: Surface) -> Option<(&'static str, &'static str)> {
    match surface {
        Surface::Plain => None,
        Surface::Dark(_) => Some(DARK),
        Surface::Glass => Some(GLASS),
        Surface::Low => Some(LOW),
        Surface::Drop => Some(DROP),
    }
}

/// `shape`, filled as `surface` is if that differs from its group.
fn filled(mut shape: impl Node, surface: Surface) -> impl Node {
    style(surface).inspect(|&(colour, _)| shape.assign("fill", colour));
    shape
}

fn obstacles(world: &World, time_s: f64, pixel_m: f32) -> Group {
    let mut group = Group::new().set("fill", OBSTACLE);
    for circle in &world.circles {
        // A chair's leg would be too thin to see.
        group.append(filled(
            disc(circle.centre, circle.radius_m.max(1.5 * pixel_m)),
            circle.surface,
        ));
    }
    for polygon in &world.polygons {
        let shape = Polygon::new()
            .set("points", points(polygon.corners.iter().copied()))
            .set("stroke-linejoin", "round");
        group.append(filled(
            shape
                .set("stroke", style(polygon.surface).map_or(OBSTACLE, |(colour, _)| colour))
                .set("stroke-width", if polygon.corners.len() == 2 { 3.0 * pixel_m } else { 0.0 }),
            polygon.surface,
        ));
    }
    for mover @ Mover { path, .. } in &world.movers {
        let corners = path.iter().copied().step_by(path.len().div_ceil(MAX_MOVER_CORNERS));
        let path = Polygon::new().set("points", points(corners)).set("fill", "none");
        group.append(path.set("stroke", MOVER).set("stroke-width", pixel_m));
        group.append(disc(mover.at(time_s).centre, mover.radius_m).set("fill", MOVER));
    }
    group
}

/// Their trails, and their bodies and legs at the end.
fn people(trails: &Trails, pixel_m: f32) -> Group {
    let mut group = Group::new().set("fill", PERSON).set("stroke-width", pixel_m);
    for line in trails.lines.values() {
        let line = Polyline::new().set("points", points(line.iter().copied())).set("fill", "none");
        group.append(line.set("stroke", PERSON).set("stroke-opacity", 0.3));
    }
    for Person { body, legs, .. } in &trails.last {
        group.append(disc(body.centre, body.radius_m).set("fill-opacity", 0.3));
        legs.iter().for_each(|leg| group.append(disc(leg.centre, leg.radius_m)));
    }
    group
}

fn corners((low, high): (Point, Point)) -> [Point; 4] {
    [low, Point::new(low.x, high.y), high, Point::new(high.x, low.y)]
}

/// One rectangle for each run of solid cells in a row, over the area from `low` to `high`.
fn map(grid: &Grid, low: Point, high: Point) -> Path {
    let cells = corners((low, high))
        .map(|corner| grid.origin.frame().to_inner(corner) * (1.0 / grid.cell_m));
    let (first, last) = Point::bounds(cells).expect("there are corners");
    let span = |from: f32, to: f32, count: usize| {
        (from as usize).min(count)..(to.ceil() as usize).min(count)
    };
    let columns = span(first.x, last.x, grid.width);
    let mut data = String::new();
    for y in span(first.y, last.y, grid.height()) {
        let mut x = columns.start;
        for run in grid.solid[y * grid.width..][columns.clone()].chunk_by(|a, b| a == b) {
            if run[0] {
                data += &format!("M{x} {y}h{0}v1h-{0}z", run.len());
            }
            x += run.len();
        }
    }
    let Pose { x, y, yaw } = grid.origin;
    Path::new().set("fill", OBSTACLE).set("d", data).set(
        "transform",
        format!("translate({x} {y}) rotate({}) scale({})", yaw.to_degrees(), grid.cell_m),
    )
}

/// The key, and a bar of a round length at `scale` pixels a metre.
fn legend(world: &World, has_people: bool, lacks_shapes: bool, scale: f32, width: f32) -> Group {
    let mut group = Group::new();
    let (mut x, mut y) = (MARGIN, 0);
    let always =
        [(TRAIL, "path, outline each second"), (GUARDED, "guard stepped in"), (GOAL, "goal")];
    let is_shown = |&shown: &_| world.has_surface(|surface| style(surface) == Some(shown));
    let others = world.movers.first().map(|_| (MOVER, "mover")).into_iter();
    let others = others.chain(has_people.then_some((PERSON, "person")));
    let others = others.chain([DARK, GLASS, LOW, DROP].into_iter().filter(is_shown));
    for (index, (colour, meaning)) in always.into_iter().chain(others).enumerate() {
        // The scale bar is at the right of the first line.
        if index == always.len() + 1 {
            (x, y) = (MARGIN, -17);
        }
        group.append(
            Circle::new().set("cx", x + 5.0).set("cy", y - 4).set("r", 5).set("fill", colour),
        );
        group.append(Text::new(meaning).set("x", x + 15.0).set("y", y));
        x += 28.0 + 6.8 * meaning.len() as f32;
    }
    if lacks_shapes {
        let note = Text::new("Only the obstacles nearest to the drive are drawn.");
        group.append(note.set("x", MARGIN).set("y", 17));
    }
    let decade = 10_f32.powf((80.0 / scale).log10().floor());
    let bar_m = [5.0, 2.0, 1.0]
        .map(|step| step * decade)
        .into_iter()
        .find(|bar_m| bar_m * scale <= 80.0)
        .unwrap_or(decade);
    let (left, right) = (width - MARGIN - bar_m * scale, width - MARGIN);
    group
        .add(
            Line::new()
                .set("x1", left)
                .set("x2", right)
                .set("y1", -4)
                .set("y2", -4)
                .set("stroke", "black")
                .set("stroke-width", 2),
        )
        .add(Text::new(format!("{} m", mm(bar_m))).set("x", left - 6.0).set("text-anchor", "end"))
}
