//! A surface of genus 22 to benchmark on, in place of the paper's heptoroid.

use std::collections::HashMap;

use crate::Mesh;
use crate::space::{Place, towards};

/// The side of a bar, in cubes, and how often its corners are rounded off.
const BAR: i32 = 4;
const SMOOTHINGS: usize = 6;

/// Round bars along the edges of eight cubes that make a larger one, each `slenderness` times as
/// long as it is thick. The more slender they are, the more units it takes to wrap them.
///
/// The six bars to the centre are left out, and one more. That leaves 47 between 26 joints, which
/// make 47 - 26 + 1 = 22 handles.
pub fn lattice(slenderness: u8) -> Mesh {
    let pitch = BAR * i32::from(slenderness.max(2));
    let side = 2 * pitch + BAR;
    let is_solid = |cube: [i32; 3]| {
        let across = cube.iter().filter(|&along| along % pitch < BAR).count();
        let is_inner = cube.iter().all(|along| (BAR..2 * pitch).contains(along));
        let is_cut = (BAR..pitch).contains(&cube[0]) && cube[1] < BAR && cube[2] < BAR;
        cube.iter().all(|along| (0..side).contains(along)) && across >= 2 && !is_inner && !is_cut
    };
    let (mut mesh, mut indices) = (Mesh::default(), HashMap::new());
    // Only a column that is within a bar's width on x or y can hold a bar.
    let is_near = |&[x, y]: &[i32; 2]| x % pitch < BAR || y % pitch < BAR;
    let columns = (0..side * side).map(|at| [at % side, at / side]).filter(is_near);
    let cubes = columns.flat_map(|[x, y]| (0..side).map(move |z| [x, y, z]));
    for cube in cubes.filter(|&cube| is_solid(cube)) {
        for (axis, outwards) in [(0, -1), (0, 1), (1, -1), (1, 1), (2, -1), (2, 1)] {
            let shifted =
                |offset: [i32; 3]| [0, 1, 2].map(|at| cube[at] + offset[(at + 3 - axis) % 3]);
            if is_solid(shifted([outwards, 0, 0])) {
                continue;
            }
            let [a, b, c, d] = [[0, 0], [1, 0], [1, 1], [0, 1]].map(|[u, v]| {
                let corner = shifted(if outwards > 0 { [1, u, v] } else { [0, v, u] });
                *indices.entry(corner).or_insert_with(|| {
                    mesh.vertices.push(corner.map(|along| along as f32));
                    mesh.vertices.len() as u32 - 1
                })
            });
            mesh.faces.extend([[a, b, c], [a, c, d]]);
        }
    }
    (0..SMOOTHINGS).for_each(|_| smooth(&mut mesh));
    mesh
}

/// Moves each vertex half-way to the mean of its neighbours.
fn smooth(mesh: &mut Mesh) {
    let mut means: Vec<(Place, f32)> = vec![Default::default(); mesh.vertices.len()];
    for &[a, b, c] in &mesh.faces {
        for (from, to) in [(a, b), (b, c), (c, a)] {
            let (mean, count) = &mut means[from as usize];
            *count += 1.0;
            *mean = towards(*mean, mesh.vertices[to as usize], 1.0 / *count);
        }
    }
    for (vertex, (mean, _)) in mesh.vertices.iter_mut().zip(means) {
        *vertex = towards(*vertex, mean, 0.5);
    }
}
