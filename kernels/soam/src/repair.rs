//! Two tests that Piastra's rules lack, which let a large net converge everywhere at once.
//! `cuda/repair.cuh` is the twin.

use crate::net::{State, Unit};
use crate::space::{dot, minus};
use crate::state::link;

/// The cosine of the widest [`notch`].
pub(crate) const WIDEST_NOTCH: f32 = -0.5;

/// Whether two disks are the far corners of two triangles. An edge between them would only cross
/// the one that those share, and spoil four finished units until one of the two had aged.
pub(crate) fn is_across_an_edge(units: &[Unit], a: &Unit, b: &Unit) -> bool {
    let mut common = a.neighbours().iter().filter(|&&unit| b.is_joined_to(unit));
    [a.state, b.state] == [State::Disk; 2]
        && matches!([(); 3].map(|()| common.next()),
            [Some(&left), Some(&right), None] if units[left as usize].is_joined_to(right))
}

/// The ends of a half-disk's link, if it lacks only a narrow triangle between them. Where the input
/// has a gap, no signal would ever ask for that.
pub(crate) fn notch(units: &[Unit], unit: &Unit) -> Option<[u32; 2]> {
    // With fewer neighbours the triangle would make a tetrahedron.
    if unit.state != State::HalfDisk || unit.degree < 4 {
        return None;
    }
    let spoke = |neighbour: u32| minus(units[neighbour as usize].place, unit.place);
    let linked = || unit.neighbours().iter().copied().zip(link(unit, units));
    let mut ends = linked().filter(|(_, joined)| joined.count_ones() == 1);
    let ends = [ends.next()?.0, ends.next()?.0];
    let [left, right] = ends.map(spoke);
    // The triangle is on the narrow side only if the other neighbours lean away from it.
    let others = unit.neighbours().iter().filter(|neighbour| !ends.contains(neighbour));
    let lean: f32 = others.map(|&it| dot(spoke(it), left) + dot(spoke(it), right)).sum();
    let widest = WIDEST_NOTCH * (dot(left, left) * dot(right, right)).sqrt();
    (lean < 0.0 && dot(left, right) > widest).then_some(ends)
}
