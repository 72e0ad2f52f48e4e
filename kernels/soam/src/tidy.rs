//! The last step for curves that may have ends. A false gap or a false bridge leaves those as much
//! a manifold as before, so growth may stop with some.

use crate::Shape;
use crate::cpu::{Finder, Index};
use crate::net::{Unit, connect, drop_idle, edges};
use crate::signals::Signals;
use crate::space::distance_squared;

/// The signals for each unit that are used to locate the input.
const SIGNALS_PER_UNIT: u64 = 128;
/// The maximum edge, in spacings. Input in the middle of a longer one would have split it.
const MAX_EDGE: f32 = 3.0;

pub(crate) fn tidy(units: &mut Vec<Unit>, signals: &Signals, shape: Shape, spacing: f32) {
    drop_stranded_units(units, signals);
    // A bridge can take the place of a true edge.
    drop_needless_edges(units, spacing);
    join_neighbours(units, signals, shape);
    drop_needless_edges(units, spacing);
}

/// The two nearest units to each of many signals.
fn survey<'a>(units: &[Unit], signals: &'a Signals) -> impl Iterator<Item = [u32; 2]> + use<'a> {
    let index = Index::new(units);
    let drawn = (0..SIGNALS_PER_UNIT * units.len() as u64).map(|number| signals.draw(number));
    drawn.map(move |signal| index.nearest(signal)).map(|[winner, second, _]| [winner, second])
}

/// A young net leaves units beside its input, which never win again.
fn drop_stranded_units(units: &mut Vec<Unit>, signals: &Signals) {
    units.iter_mut().for_each(|unit| unit.idle = f32::INFINITY);
    for [winner, _] in survey(units, signals) {
        units[winner as usize].idle = 0.0;
    }
    drop_idle(units, 0);
}

fn join_neighbours(units: &mut [Unit], signals: &Signals, shape: Shape) {
    for ends @ [a, b] in survey(units, signals) {
        if shape == Shape::Network || ends.iter().all(|&end| units[end as usize].degree < 2) {
            connect(units, a, b);
        }
    }
}

/// A signal joins its two nearest units even across a gap, such as a doorway. And where the input
/// is thick, units make triangles, of which the two shorter sides are enough.
fn drop_needless_edges(units: &mut [Unit], spacing: f32) {
    let unit = |index: u32| &units[index as usize];
    let length = |a: u32, b: u32| distance_squared(unit(a).place, unit(b).place).sqrt();
    let is_needless = |&[a, b]: &[u32; 2]| {
        let mut apexes = unit(a).neighbours().iter().filter(|&&apex| unit(b).is_joined_to(apex));
        length(a, b) > MAX_EDGE * spacing
            || apexes.any(|&apex| length(a, apex).max(length(b, apex)) < length(a, b))
    };
    for [a, b] in edges(units).filter(is_needless).collect::<Vec<_>>() {
        units[a as usize].detach(b);
        units[b as usize].detach(a);
    }
}
