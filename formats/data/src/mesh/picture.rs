//! A reconstruction, drawn as SVG: a surface beside its input, or curves on top of theirs.

use std::fmt::Write;

use nalgebra::{Rotation3, Vector3};
use sidestep_formats::text::printable;
use sidestep_soam::{Mesh, Place};
use svg::node::element::{Group, Path, Rectangle, Text};
use svg::{Document, Node};

/// The width of the picture, and the margins round its panels, in pixels.
const WIDTH: f32 = 1200.0;
const MARGIN: f32 = 16.0;
const CAPTION: f32 = 52.0;
/// The maximum number of input points that are drawn.
const MAX_DOTS: usize = 20_000;
/// The rotations of the three views of a surface, about y and then x.
const VIEWS: [(&str, f32, f32); 3] =
    [("the input", -0.45, 0.3), ("the mesh", -0.45, 0.3), ("from behind and below", 2.5, -0.5)];

const DOT: &str = "#6b7280";
const LINE: &str = "#2563eb";
const FAULT: &str = "#dc2626";

/// What a picture of a reconstruction shows.
#[derive(Clone, Copy, Debug)]
pub struct MeshPicture<'a> {
    /// The line of text at the top.
    pub caption: &'a str,
    /// The input points, with the same origin as the mesh.
    pub input: &'a [Place],
    /// The reconstructed mesh.
    pub mesh: &'a Mesh,
    /// Vertices to mark.
    pub faults: &'a [u32],
}

/// An orthographic camera that fits points to a panel.
struct Camera {
    turn: Rotation3<f32>,
    centre: Vector3<f32>,
    scale: f32,
    /// The panel's width and height.
    size: [f32; 2],
}

impl Camera {
    /// A camera that shows all of `places` in a panel that is `width` wide, and no taller.
    fn new(turn: Rotation3<f32>, places: &[Place], width: f32) -> Self {
        let turned = places.iter().map(|&place| (turn * Vector3::from(place)).into());
        let [low, high] = Mesh::cloud(turned.collect()).bounds().map(Vector3::from);
        let scale = (width - 2.0 * MARGIN) / (high - low).xy().max().max(f32::MIN_POSITIVE);
        let size = [width, scale * (high.y - low.y) + 2.0 * MARGIN];
        Self { turn, centre: low.lerp(&high, 0.5), scale, size }
    }

    /// Projects a point to pixels right, down and towards the eye, from the panel's centre.
    fn see(&self, place: Place) -> Vector3<f32> {
        let seen = (self.turn * Vector3::from(place) - self.centre) * self.scale;
        Vector3::new(seen.x, -seen.y, seen.z)
    }

    fn path(&self, places: impl IntoIterator<Item = Place>) -> String {
        places.into_iter().fold("M".into(), |mut data: String, place| {
            let seen = self.see(place);
            write!(data, "{:.1} {:.1} ", seen.x, seen.y).expect("a string takes any text");
            data
        })
    }

    fn dots(&self, places: impl Iterator<Item = Place>, colour: &str, width: f32) -> Path {
        let data: String = places.map(|place| self.path([place]) + "h0").collect();
        stroke(data, colour, width)
    }
}

fn stroke(data: String, colour: &str, width: f32) -> Path {
    Path::new().set("d", data).set("stroke", colour).set("stroke-width", width)
}

impl MeshPicture<'_> {
    /// The SVG document.
    pub fn to_svg(&self) -> String {
        let is_flat = self.mesh.is_flat();
        let views = match (self.mesh.faces.is_empty(), is_flat) {
            (true, true) => &[("", 0.0, 0.0)],
            (true, false) => &VIEWS[1..2],
            (false, true) => &[(VIEWS[0].0, 0.0, 0.0), (VIEWS[1].0, 0.0, 0.0)],
            (false, false) => &VIEWS[..],
        };
        let turn = |axis, angle| Rotation3::from_axis_angle(&axis, angle);
        let width = WIDTH / views.len() as f32;
        let cameras = views.iter().map(|&(_, yaw, pitch)| {
            let turn = turn(Vector3::x_axis(), pitch) * turn(Vector3::y_axis(), yaw);
            Camera::new(turn, self.input, width)
        });
        let cameras: Vec<Camera> = cameras.collect();
        let height = cameras.iter().map(|camera| camera.size[1]).fold(0.0, f32::max).ceil();

        let mut document = Document::new()
            .set("viewBox", (0.0, 0.0, WIDTH, CAPTION + height))
            .set("width", WIDTH)
            .set("height", CAPTION + height)
            .set("font-family", "sans-serif")
            .set("font-size", 15)
            .set("stroke-linecap", "round")
            .set("stroke-linejoin", "round")
            .add(Rectangle::new().set("width", "100%").set("height", "100%").set("fill", "white"))
            .add(Text::new(printable(self.caption)).set("x", MARGIN).set("y", MARGIN + 10.0));
        for (index, (camera, (title, ..))) in cameras.iter().zip(views).enumerate() {
            let middle = (index as f32 + 0.5) * width;
            let title = Text::new(*title).set("text-anchor", "middle").set("fill", DOT);
            let panel = self.panel(camera, index == 0, index > 0 || views.len() == 1);
            document.append(title.set("x", middle).set("y", CAPTION));
            document.append(
                panel.set("transform", format!("translate({middle} {})", CAPTION + height / 2.0)),
            );
        }
        document.to_string()
    }

    fn panel(&self, camera: &Camera, shows_input: bool, shows_mesh: bool) -> Group {
        let (mut panel, place) = (Group::new(), |&index: &u32| self.mesh.vertices[index as usize]);
        if shows_input {
            let shown = self.input.iter().step_by(self.input.len().div_ceil(MAX_DOTS).max(1));
            panel.append(camera.dots(shown.copied(), DOT, 1.5));
        }
        if shows_mesh {
            let lines = self.mesh.lines.iter().map(|line| camera.path(line.iter().map(place)));
            panel.append(stroke(lines.collect(), LINE, 2.5));
            if self.mesh.faces.is_empty() {
                // A post may be one vertex, with no line.
                panel.append(camera.dots(self.mesh.vertices.iter().copied(), LINE, 4.0));
            }
            panel.append(self.faces(camera));
            panel.append(camera.dots(self.faults.iter().map(place), FAULT, 6.0));
        }
        panel
    }

    /// The faces from the furthest to the nearest: blue outside, and brown inside.
    fn faces(&self, camera: &Camera) -> Group {
        let (mesh, light) = (self.mesh, Vector3::new(-0.36, 0.48, 0.8));
        let depth =
            |face| mesh.corners(face).map(|corner| camera.see(corner).z).iter().sum::<f32>();
        let mut faces: Vec<_> = mesh.faces.iter().map(|&face| (depth(face), face)).collect();
        faces.sort_by(|a, b| a.0.total_cmp(&b.0));
        // Dense edges are drawn fainter, so that they do not hide the shading.
        let opacity = (20.0 / (faces.len() as f32).sqrt()).min(0.5);
        let group = Group::new().set("stroke", "#1e3a8a").set("stroke-opacity", opacity);
        faces.into_iter().fold(group.set("stroke-width", 0.5), |group, (_, face)| {
            let [a, b, c] = mesh.corners(face).map(|corner| camera.see(corner));
            let normal =
                (c - a).cross(&(b - a)).normalize().component_mul(&Vector3::new(1.0, -1.0, 1.0));
            let colour = if normal.z < 0.0 { [240.0, 190.0, 130.0] } else { [170.0, 205.0, 255.0] };
            let [r, g, b] =
                colour.map(|part| (part * (0.4 + 0.6 * normal.dot(&light).abs())) as u8);
            let data = camera.path(mesh.corners(face)) + "z";
            group.add(Path::new().set("d", data).set("fill", format!("#{r:02x}{g:02x}{b:02x}")))
        })
    }
}
