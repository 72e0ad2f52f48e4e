//! Norms and hedges, by their numbers. `logic.rs` defines them.

use super::lanes::Lanes;
use crate::logic::JUMP;
use crate::{Hedge, SNorm, TNorm};

pub const MINIMUM: u32 = TNorm::Minimum as u32;
const PRODUCT: u32 = TNorm::Product as u32;
pub const MAXIMUM: u32 = SNorm::Maximum as u32;
const SUM: u32 = SNorm::Sum as u32;

#[inline(always)]
pub fn join<L: Lanes>(lanes: L, norm: u32, a: L::F, b: L::F) -> L::F {
    match norm {
        MINIMUM => lanes.min(a, b),
        PRODUCT => a * b,
        MAXIMUM => lanes.max(a, b),
        SUM => a + b,
        _ => lanes.out_of_line(
            #[inline(always)]
            move || join_cold(lanes, norm, a, b),
        ),
    }
}

#[inline(always)]
fn join_cold<L: Lanes>(lanes: L, norm: u32, a: L::F, b: L::F) -> L::F {
    let (zero, one, jump) = (lanes.splat(0.0), lanes.splat(1.0), lanes.splat(JUMP as f32));
    let (low, high) = (lanes.min(lanes.min(a, b), one), lanes.min(lanes.max(a, b), one));
    let (room, both) = (one - high, low * high);
    // The norm is the first value where the mask holds, and elsewhere the second.
    let (holds, yes, no) = match norm {
        _ if norm == TNorm::BoundedDifference as u32 => {
            (lanes.less(jump, low - room), low - room, zero)
        }
        _ if norm == TNorm::DrasticProduct as u32 => (lanes.less(room, jump), low, zero),
        _ if norm == TNorm::EinsteinProduct as u32 => return both / ((one - low) * room + 1.0),
        _ if norm == TNorm::HamacherProduct as u32 => {
            (lanes.less(zero, high), low * (high / (high + low * room)), zero)
        }
        _ if norm == TNorm::NilpotentMinimum as u32 => (lanes.less(jump, low - room), low, zero),
        _ if norm == SNorm::ProbabilisticSum as u32 => return high + low * room,
        _ if norm == SNorm::BoundedSum as u32 => return lanes.min(low + high, one),
        _ if norm == SNorm::DrasticSum as u32 => (lanes.less(low, jump), high, one),
        _ if norm == SNorm::EinsteinSum as u32 => return (low + high) / (both + 1.0),
        _ if norm == SNorm::HamacherSum as u32 => {
            let shared = high * (one - low);
            (lanes.less(zero, room), (shared + low * room) / (shared + room), one)
        }
        _ => (lanes.less(jump, room - low), high, one),
    };
    lanes.select(holds, yes, no)
}

/// The upper and the lower grade under a hedge.
#[inline(always)]
pub fn hedged<L: Lanes>(lanes: L, hedge: u32, mut pair: [L::F; 2]) -> [L::F; 2] {
    let one = lanes.splat(1.0);
    if hedge == Hedge::Not as u32 {
        pair.reverse();
    }
    for grade in &mut pair {
        let x = lanes.min(*grade, one);
        *grade = match hedge {
            _ if hedge == Hedge::Not as u32 => one - x,
            _ if hedge == Hedge::Very as u32 => x * x,
            _ if hedge == Hedge::Somewhat as u32 => lanes.sqrt(x),
            _ if hedge == Hedge::Extremely as u32 => extremely(lanes, x),
            _ => seldom(lanes, x),
        };
    }
    pair
}

#[inline(always)]
pub fn extremely<L: Lanes>(lanes: L, x: L::F) -> L::F {
    let (one, rest) = (lanes.splat(1.0), lanes.splat(1.0) - x);
    lanes.select(lanes.less(rest, x), one - rest * rest * 2.0, x * x * 2.0)
}

#[inline(always)]
pub fn seldom<L: Lanes>(lanes: L, x: L::F) -> L::F {
    let (one, rest) = (lanes.splat(1.0), lanes.splat(1.0) - x);
    let root = lanes.sqrt(lanes.min(x, rest) * 0.5);
    lanes.select(lanes.less(rest, x), one - root, root)
}
