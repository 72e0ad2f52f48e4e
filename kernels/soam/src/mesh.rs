//! The mesh that is both input and output.

use serde::{Deserialize, Serialize};

use crate::space::{Place, cross, minus};

/// Points, and any triangles or lines between them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mesh {
    /// The points, which are offsets from `origin`.
    pub vertices: Vec<Place>,
    /// It keeps detail that `f32` would lose in a survey's coordinates.
    pub origin: [f64; 3],
    /// The vertices of each triangle, counter-clockwise from outside.
    pub faces: Vec<[u32; 3]>,
    /// The ends of each line of a curve.
    pub lines: Vec<[u32; 2]>,
}

impl Mesh {
    /// Only points.
    pub fn cloud(vertices: Vec<Place>) -> Self {
        Self { vertices, ..Self::default() }
    }

    /// The minimum and maximum corners of its bounding box.
    pub fn bounds(&self) -> [Place; 2] {
        let end = |pick: fn(f32, f32) -> f32, axis: usize| {
            self.vertices.iter().map(|vertex| vertex[axis]).reduce(pick).unwrap_or_default()
        };
        [f32::min, f32::max].map(|pick| [0, 1, 2].map(|axis| end(pick, axis)))
    }

    /// The longest side of its bounding box.
    pub fn size(&self) -> f32 {
        let [low, high] = self.bounds();
        minus(high, low).into_iter().fold(0.0, f32::max)
    }

    /// Whether every vertex has the same z.
    pub fn is_flat(&self) -> bool {
        let [low, high] = self.bounds();
        low[2] == high[2]
    }

    /// Where the corners of `face` are.
    pub fn corners(&self, face: [u32; 3]) -> [Place; 3] {
        face.map(|corner| self.vertices[corner as usize])
    }

    /// The outward normal of `face`, as long as twice its area.
    pub fn normal(&self, face: [u32; 3]) -> Place {
        let [a, b, c] = self.corners(face);
        cross(minus(b, a), minus(c, a))
    }
}
