//! Random points on the input, which is scaled so that its longest side is [`SIZE`].
//!
//! Each is a function of its number alone, so any thread can draw it. `cuda/signals.cuh` is the
//! twin.

use std::array::from_fn;

use sidestep_device::split_mix;

use crate::space::{Place, distance_squared, dot, minus};
use crate::{GrowthError, Mesh};

pub(crate) const SIZE: f32 = 256.0;
/// Differences of such coordinates still fit `f32`.
const MAX_MAGNITUDE: f32 = 1e30;

pub(crate) struct Signals {
    /// A cloud's points, or else a mesh's faces, over which signals are spread evenly.
    pub points: Vec<Place>,
    pub faces: Vec<Face>,
    pub key: u64,
    /// The input's minimum corner, and the length there of 1 here.
    corner: Place,
    origin: [f64; 3],
    pub scale: f32,
}

/// An entry of Walker's alias table. `cuda/signals.cuh` has the same layout.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Face {
    corners: [Place; 3],
    /// A draw of this face goes to `alias` instead, unless 32 random bits are below `kept`.
    kept: u32,
    alias: u32,
}

impl Signals {
    pub fn new(mut mesh: Mesh, seed: u64) -> Result<Self, GrowthError> {
        let Mesh { vertices, faces, .. } = &mesh;
        if let Some(at) =
            vertices.iter().position(|it| !it.iter().all(|x| x.abs() <= MAX_MAGNITUDE))
        {
            return Err(GrowthError::Coordinate(at + 1));
        }
        let is_missing = |&corner: &u32| corner as usize >= vertices.len();
        if let Some(at) = faces.iter().position(|face| face.iter().any(is_missing)) {
            return Err(GrowthError::Corner(at + 1));
        }
        let (corner, scale) = (mesh.bounds()[0], mesh.size() / SIZE);
        if vertices.len() < 3 || !scale.is_normal() {
            return Err(GrowthError::TooLittle);
        }
        for vertex in &mut mesh.vertices {
            *vertex = minus(*vertex, corner).map(|along| along / scale);
        }
        let (faces, Mesh { vertices, origin, .. }) = (alias_table(&mesh)?, mesh);
        let points = if faces.is_empty() { vertices } else { Vec::new() };
        Ok(Self { points, faces, key: split_mix(seed, 1), corner, origin, scale })
    }

    #[inline]
    pub fn draw(&self, number: u64) -> Place {
        let bits = split_mix(self.key, 2 * number);
        let one_of = |count: usize| (((bits >> 32) * count as u64) >> 32) as usize;
        if self.faces.is_empty() {
            return self.points[one_of(self.points.len())];
        }
        let drawn = one_of(self.faces.len());
        let Face { kept, alias, .. } = self.faces[drawn];
        let face = std::hint::select_unpredictable((bits as u32) < kept, drawn, alias as usize);
        let ([a, b, c], bits) = (self.faces[face].corners, split_mix(self.key, 2 * number + 1));
        let [u, v] = [bits as u16, (bits >> 16) as u16].map(|part| f32::from(part) / 65536.0);
        // The far half of the parallelogram folds back onto the triangle.
        let (u, v) = if u + v > 1.0 { (1.0 - u, 1.0 - v) } else { (u, v) };
        [0, 1, 2].map(|axis| a[axis] + u * (b[axis] - a[axis]) + v * (c[axis] - a[axis]))
    }

    /// The median distance from a cloud's point to its nearest neighbour. Faces leave no gaps.
    pub fn gap(&self) -> f32 {
        let to_next = |signal: Place| {
            let distances = self.points.iter().map(|&point| distance_squared(signal, point));
            distances.filter(|&distance| distance > 0.0).reduce(f32::min).unwrap_or_default()
        };
        let mut gaps: [f32; 63] = from_fn(|number| to_next(self.draw(number as u64)));
        gaps.select_nth_unstable_by(31, f32::total_cmp).1.sqrt()
    }

    /// `mesh`, back in the input's coordinates.
    pub fn unscaled(&self, mut mesh: Mesh) -> Mesh {
        for vertex in &mut mesh.vertices {
            *vertex = [0, 1, 2].map(|axis| self.corner[axis] + self.scale * vertex[axis]);
        }
        Mesh { origin: self.origin, ..mesh }
    }
}

/// Vose's method: each face that is smaller than the mean gives the rest of its draws to a larger.
fn alias_table(mesh: &Mesh) -> Result<Vec<Face>, GrowthError> {
    let normals = mesh.faces.iter().map(|&face| mesh.normal(face));
    let mut areas: Vec<f64> = normals.map(|it| f64::from(dot(it, it)).sqrt()).collect();
    let mean = areas.iter().sum::<f64>() / areas.len() as f64;
    if mean == 0.0 {
        return Err(GrowthError::TooLittle);
    }
    let whole = |(alias, &face)| Face { corners: mesh.corners(face), kept: u32::MAX, alias };
    let mut faces: Vec<Face> = (0..).zip(&mesh.faces).map(whole).collect();
    let (mut small, mut large): (Vec<_>, Vec<_>) =
        (0..faces.len()).partition(|&at| areas[at] < mean);
    while let Some((giver, &taker)) = small.pop().zip(large.last()) {
        faces[giver].kept = (areas[giver] / mean * f64::from(u32::MAX)) as u32;
        faces[giver].alias = taker as u32;
        areas[taker] -= mean - areas[giver];
        if areas[taker] < mean {
            small.extend(large.pop());
        }
    }
    Ok(faces)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn faces_get_signals_by_their_areas() {
        let (mut mesh, areas) = (Mesh::default(), [1.0, 0.0, 6.0, 0.5, 2.5]);
        for (face, area) in (0..).zip(areas) {
            let z = face as f32;
            mesh.vertices.extend([[0.0, 0.0, z], [area, 0.0, z], [0.0, 2.0, z]]);
            mesh.faces.push([0, 1, 2].map(|corner| 3 * face + corner));
        }
        let (signals, mut counts) = (Signals::new(mesh, 1).unwrap(), [0.0_f32; 5]);
        let drawn = Mesh::cloud((0..100_000).map(|number| signals.draw(number)).collect());
        for [x, y, z] in signals.unscaled(drawn).vertices {
            let face = z.round() as usize;
            assert!(x >= 0.0 && y >= 0.0 && x / areas[face] + y / 2.0 < 1.0001);
            counts[face] += 1e-4;
        }
        assert!(counts.iter().zip(areas).all(|(count, area)| (count - area).abs() < 0.06));
    }
}
