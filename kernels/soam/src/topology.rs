//! Extracts a mesh from a net, and counts its parts, rims and handles.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::net::{Unit, edges};
use crate::space::{dot, minus};
use crate::{Mesh, Shape};

/// The kind of manifold that a mesh is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Topology {
    /// Its connected parts.
    pub parts: usize,
    /// The rims of a surface, or the ends of curves.
    pub boundaries: usize,
    /// The handles of all parts together. Curves have none.
    pub genus: Option<usize>,
}

/// The mesh of any net, and its topology if it is a manifold of `shape` that has two sides.
pub(crate) fn read(units: &[Unit], shape: Shape) -> (Mesh, Option<Topology>) {
    let mut mesh = Mesh::cloud(units.iter().map(|unit| unit.place).collect());
    let is_manifold = units.iter().all(|unit| unit.state.suits(shape));
    let parts = count_parts(units.len(), edges(units));
    if shape.is_curve() {
        mesh.lines = edges(units).collect();
        let boundaries = units.iter().filter(|unit| unit.degree == 1).count();
        return (mesh, is_manifold.then_some(Topology { parts, boundaries, genus: None }));
    }
    let is_whole = add_faces(&mut mesh, units);
    let topology = (is_manifold && is_whole).then(|| {
        let rim = || edges(units).filter(|&edge| apexes(units, edge).count() == 1);
        // Each unit off the rims is a part by itself, and the rims have as many edges as units.
        let boundaries = count_parts(units.len(), rim()) - (units.len() - rim().count());
        let twice_genus =
            2 * parts + edges(units).count() - units.len() - mesh.faces.len() - boundaries;
        Topology { parts, boundaries, genus: Some(twice_genus / 2) }
    });
    (mesh, topology)
}

/// The units that make a triangle with `edge`.
fn apexes(units: &[Unit], [a, b]: [u32; 2]) -> impl Iterator<Item = u32> {
    let common = move |&other: &u32| units[b as usize].is_joined_to(other);
    units[a as usize].neighbours().iter().copied().filter(common)
}

/// Flood-fills the triangles with a consistent orientation, and leaves out any that would reuse a
/// directed edge. Returns whether none was left out.
fn add_faces(mesh: &mut Mesh, units: &[Unit]) -> bool {
    let sides = |[a, b, c]: [u32; 3]| [([a, b], c), ([b, c], a), ([c, a], b)];
    let mut apex_of: HashMap<[u32; 2], u32> = HashMap::new();
    let mut triangles = 0;
    for edge @ [a, b] in edges(units) {
        for c in apexes(units, edge).filter(|&c| c > b) {
            triangles += 1;
            let (first, mut waiting) = (mesh.faces.len(), vec![[a, b, c]]);
            while let Some(face @ [a, b, c]) = waiting.pop() {
                if sides(face).iter().any(|(side, _)| apex_of.contains_key(side))
                    || apex_of.get(&[b, a]) == Some(&c)
                {
                    continue;
                }
                mesh.faces.push(face);
                apex_of.extend(sides(face));
                for (side @ [from, to], own) in sides(face) {
                    let beyond = apexes(units, side).filter(|&apex| apex != own);
                    waiting.extend(beyond.map(|apex| [to, from, apex]));
                }
            }
            turn_outwards(mesh, first);
        }
    }
    triangles == mesh.faces.len()
}

/// Reverses the faces from `first` on if they hold a negative volume.
fn turn_outwards(mesh: &mut Mesh, first: usize) {
    let Some(&face) = mesh.faces.get(first) else { return };
    let tip = mesh.corners(face)[0];
    let cone = |&face: &[u32; 3]| dot(mesh.normal(face), minus(mesh.corners(face)[0], tip));
    if mesh.faces[first..].iter().map(cone).map(f64::from).sum::<f64>() < 0.0 {
        mesh.faces[first..].iter_mut().for_each(|face| face.reverse());
    }
}

fn count_parts(vertices: usize, edges: impl Iterator<Item = [u32; 2]>) -> usize {
    let mut parents: Vec<usize> = (0..vertices).collect();
    let merges = edges.filter(|edge| {
        let [a, b] = edge.map(|end| {
            let mut at = end as usize;
            while parents[at] != at {
                parents[at] = parents[parents[at]];
                at = parents[at];
            }
            at
        });
        parents[a] = b;
        a != b
    });
    vertices - merges.count()
}
