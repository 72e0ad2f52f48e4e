extern crate std;

use std::vec::Vec;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::testing::{ORIGIN, sweep};

/// One lane of a group.
#[derive(Clone, Copy)]
pub struct Bundle {
    pub body: Frame,
    pub direction: Point,
    pub seen_m: f32,
    pub is_certain: bool,
    pub lengths_m: [f32; 3],
    pub ending: Option<BeamEnd>,
}

impl Bundle {
    /// A certain one, whose shortest beam has no neighbours.
    pub fn new(body: Frame, direction: Point, seen_m: f32, ending: Option<BeamEnd>) -> Self {
        Self { body, direction, seen_m, is_certain: true, lengths_m: [f32::NAN; 3], ending }
    }

    /// Those of `sweep`, on a robot that is too small to hide anything.
    pub fn all_of(sweep: &Sweep) -> Vec<Self> {
        let mut all = Vec::new();
        sweep.bundles(&Footprint::Disc { radius_m: 0.02 }).each(|group| {
            all.extend((0..group.count).map(|lane| Self {
                body: group.body(lane),
                direction: group.directions.get(lane),
                seen_m: group.seen_m[lane],
                is_certain: group.is_certain[lane],
                lengths_m: group.lengths_m.map(|it| it[lane]),
                ending: group.ending(lane),
            }));
        });
        all
    }
}

impl EachGroup for &[Bundle] {
    fn each(self, mut take: impl FnMut(&Bundles)) {
        for chunk in self.chunks(LANES.min(5)) {
            let mut group = Bundles { count: chunk.len(), ..Bundles::NONE };
            for (lane, bundle) in chunk.iter().enumerate() {
                group.origins.set(lane, bundle.body.origin);
                group.headings.set(lane, bundle.body.heading);
                group.directions.set(lane, bundle.direction);
                (group.seen_m[lane], group.is_certain[lane]) = (bundle.seen_m, bundle.is_certain);
                (0..3).for_each(|it| group.lengths_m[it][lane] = bundle.lengths_m[it]);
                group.ends.set(lane, bundle.ending.map(|it| it.point).unwrap_or_default());
                group.gaps_m[lane] =
                    bundle.ending.map_or(f32::NAN, |it| it.gap_m.unwrap_or(f32::INFINITY));
            }
            take(&group);
        }
    }
}

#[test]
fn each_bundle_of_any_scan_is_as_its_fields_say() {
    let rng = &mut ChaCha8Rng::seed_from_u64(1);
    for (count, is_circle) in [1, 17, 32, 128, 129, 360, 719, 720, 1081]
        .into_iter()
        .flat_map(|it| [(it, true), (it, false)])
    {
        let others =
            [Range::Unknown, Range::Unknown, Range::Clear, Range::NoReturn, Range::TooClose];
        let mut draw = || match others.get(rng.random_range(0..16)) {
            Some(&other) => other,
            None => Range::Distance(0.25 * rng.random_range(1..9) as f32),
        };
        let ranges: Vec<Range> = (0..count).map(|_| draw()).collect();
        let mut sweep = Sweep { min_range_m: 0.1, ..sweep(ORIGIN, &ranges) };
        sweep.scan.step_rad = if is_circle { core::f32::consts::TAU } else { 0.5 } / count as f32;
        let length_m = |beam: usize| match ranges.get(beam) {
            Some(&Range::Distance(metres)) => metres,
            Some(Range::Clear) => sweep.max_range_m,
            Some(Range::NoReturn) => sweep.max_range_m.next_up(),
            Some(Range::TooClose) => 0.0,
            Some(_) => f32::INFINITY,
            None => f32::NAN,
        };
        let (size, all) = (sweep.bundle_size(), Bundle::all_of(&sweep));
        assert_eq!(all.len(), usize::div_ceil(count, size));
        for (first, bundle) in (0..).step_by(size).zip(all) {
            let end = count.min(first + size);
            let next_m = if end < count || sweep.wraps() { length_m(end % count) } else { 0.0 };
            let wedge: Vec<f32> = (first..end).map(length_m).chain([next_m]).collect();
            let has_gap = wedge.windows(2).any(|pair| pair.iter().all(|it| it.is_infinite()));
            let least_m = wedge.iter().copied().fold(f32::INFINITY, f32::min);
            assert_eq!(bundle.seen_m, if has_gap { 0.0 } else { least_m }, "{count}: {first}");
            assert_eq!(bundle.is_certain, wedge.iter().all(|&it| it <= sweep.max_range_m));

            let beam = (first..end).min_by(|&a, &b| length_m(a).total_cmp(&length_m(b))).unwrap();
            let around = [beam, beam.wrapping_sub(1), beam + 1].map(length_m);
            assert_eq!(
                bundle.lengths_m.map(f32::to_bits),
                around.map(f32::to_bits),
                "{count}: {beam}"
            );
            let along = Point::toward(sweep.scan.first_rad + beam as f32 * sweep.scan.step_rad);
            let expected = match ranges[beam] {
                Range::Unknown => None,
                Range::Distance(metres) => Some((metres, true)),
                Range::TooClose => Some((0.02, true)),
                _ => Some((sweep.max_range_m, false)),
            };
            assert_eq!(bundle.ending.map(|it| it.gap_m.is_some()), expected.map(|it| it.1));
            if let (Some(ending), Some((metres, _))) = (bundle.ending, expected) {
                assert!((ending.point - along * metres).norm() < 1e-3, "{count}: {beam}");
            }
        }
    }
}
