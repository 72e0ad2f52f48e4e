//! One scan in polar form: its hits, and the free depth at each bearing.

use std::f32::consts::{PI, TAU};

use sidestep_steer::Sweep;
use sidestep_types::{Footprint, Frame, Point, Pose, Range, SECTORS, Sectors, wrap_angle};

/// A bin holds this many beams, so that one dropped range leaves no gap.
const BEAMS_PER_BIN: f32 = 2.0;
const MAX_BINS: usize = 1024;
/// The maximum number of hiding places along one occlusion, from its near end.
const MAX_HIDDEN_PER_EDGE: usize = 3;
/// The iterations that correct a sector's distance for the footprint's shape.
const CORRECTIONS: usize = 4;

/// A scan, placed in the world's frame.
#[derive(Clone)]
pub(crate) struct ScanView {
    /// The sensor, at the last beam.
    pub sensor: Frame,
    pub time_ms: u32,
    /// In the order of their beams.
    pub hits: Vec<Point>,
    /// The estimated standard deviation of its ranges.
    pub noise_m: f32,
    /// The free depth in equal bins of bearing, from straight behind. NaN is unknown.
    depths_m: Vec<f32>,
    /// Whether each bin has a beam with no return, and so may hold something dark.
    doubts: Vec<bool>,
    /// The angle to each side of a point that must also be free for the view to have seen past it.
    spread_rad: f32,
}

impl ScanView {
    /// The view of a sweep in which every `stride`th beam was sent, as far as `reach_m`.
    pub fn of_sweep(
        sweep: &Sweep,
        stride: usize,
        time_ms: u32,
        footprint: Footprint,
        reach_m: f32,
    ) -> Self {
        let Sweep { bodies: [first, last], mount, scan, .. } = *sweep;
        let bin_rad = BEAMS_PER_BIN * stride as f32 * scan.step_rad.abs();
        let bins = ((TAU / bin_rad) as usize).clamp(SECTORS, MAX_BINS);
        let mut view = Self::blank(last.then(mount), time_ms, bins, 0.5 * TAU / bins as f32);
        let (chord, turn_rad) =
            (last.position() - first.position(), wrap_angle(last.yaw - first.yaw));
        for (beam, &range) in scan.ranges.iter().enumerate() {
            let distance_m = match range {
                Range::Unknown => continue,
                Range::Clear | Range::NoReturn => sweep.max_range_m,
                Range::TooClose => sweep.min_range_m,
                Range::Distance(distance_m) => distance_m,
            };
            let share = beam as f32 / (scan.ranges.len().max(2) - 1) as f32;
            let heading = Point::toward(first.yaw + turn_rad * share);
            let body = Frame { origin: first.position() + chord * share, heading };
            let along = Point::toward(mount.yaw + scan.first_rad + scan.step_rad * beam as f32);
            let end = mount.position() + along * distance_m.min(reach_m);
            let has_ended =
                !matches!(range, Range::Clear | Range::NoReturn) && distance_m < reach_m;
            let is_hit = has_ended && footprint.gap(end) > 0.0 && !sweep.mask.hides(along, None);
            let bin = view.add(body.to_outer(end), is_hit);
            view.doubts[bin] |= range == Range::NoReturn;
        }
        view.noise_m = noise_m(&view.hits);
        view
    }

    /// The view of a reading's sectors, for a robot at `body`, as far as `reach_m`.
    pub fn of_sectors(
        sectors: &Sectors,
        body: Pose,
        time_ms: u32,
        footprint: Footprint,
        reach_m: f32,
    ) -> Self {
        let mut view = Self::blank(body, time_ms, SECTORS, 0.0);
        for sector in sectors {
            let gap_m = match sector.range {
                Range::Unknown => continue,
                Range::Clear | Range::NoReturn => reach_m,
                Range::TooClose => 0.0,
                Range::Distance(gap_m) => gap_m.min(reach_m),
            };
            let along = Point::toward(sector.bearing_rad);
            let distance_m = (0..CORRECTIONS)
                .fold(gap_m + footprint.turning_radius(), |at_m, _| {
                    at_m + gap_m - footprint.gap(along * at_m)
                });
            view.add(view.sensor.to_outer(along * distance_m), gap_m < reach_m);
        }
        view
    }

    fn blank(sensor: Pose, time_ms: u32, bins: usize, spread_rad: f32) -> Self {
        let depths_m = vec![f32::NAN; bins];
        Self {
            sensor: sensor.frame(),
            time_ms,
            hits: Vec::new(),
            noise_m: 0.0,
            depths_m,
            doubts: vec![false; bins],
            spread_rad,
        }
    }

    /// About the angle between its beams.
    pub fn beam_rad(&self) -> f32 {
        self.spread_rad
    }

    /// The bin of `bearing_rad`, plus one whole turn of bins.
    fn bin(&self, bearing_rad: f32) -> usize {
        ((bearing_rad + PI + TAU) * (self.depths_m.len() as f32 / TAU)) as usize
    }

    /// Returns the bin that it went into.
    fn add(&mut self, end: Point, is_hit: bool) -> usize {
        let seen = self.sensor.to_inner(end);
        let bin = self.bin(seen.bearing()) % self.depths_m.len();
        self.depths_m[bin] = self.depths_m[bin].min(seen.norm());
        if is_hit && end.is_finite() {
            self.hits.push(end);
        }
        bin
    }

    /// Each disc of `radius_m` that could hide behind an occluding edge: the edge, a point that far into the
    /// opening beside it, and the disc's centre.
    pub fn hiding_places(&self, radius_m: f32) -> impl Iterator<Item = [Point; 3]> {
        let bins = self.depths_m.len();
        (0..bins).flat_map(move |bin| {
            let (right_m, left_m) = (self.depths_m[bin], self.depths_m[(bin + 1) % bins]);
            let fitting = ((left_m - right_m).abs() / (2.0 * radius_m)) as usize;
            (0..fitting.min(MAX_HIDDEN_PER_EDGE)).map(move |index| {
                let out_m = left_m.min(right_m) + (2 * index + 1) as f32 * radius_m;
                let place = Point::new(out_m, radius_m.copysign(right_m - left_m));
                let along = Point::toward((bin + 1) as f32 * TAU / bins as f32 - PI);
                let edge = Point::new(left_m.min(right_m), 0.0);
                [edge, Point::new(edge.x, -place.y), place]
                    .map(|it| self.sensor.to_outer(it.rotated(along)))
            })
        })
    }

    /// The minimum free depth within `tolerance_rad` of a bearing from the sensor.
    pub fn depth_m(&self, bearing_rad: f32, tolerance_rad: f32) -> f32 {
        let spread_rad = (self.spread_rad + tolerance_rad).min(PI);
        let bins = self.bin(bearing_rad - spread_rad)..=self.bin(bearing_rad + spread_rad);
        let depths_m = bins.map(|bin| self.depths_m[bin % self.depths_m.len()]);
        depths_m
            .fold(f32::INFINITY, |least, depth| if depth > 0.0 { least.min(depth) } else { 0.0 })
    }

    /// Whether a beam towards `place` had no return.
    pub fn doubts(&self, place: Point) -> bool {
        let bearing_rad = self.sensor.to_inner(place).bearing();
        let mut bins =
            self.bin(bearing_rad - self.spread_rad)..=self.bin(bearing_rad + self.spread_rad);
        bins.any(|bin| self.doubts[bin % self.doubts.len()])
    }

    /// Whether it saw more than `tolerance_m` past `place`, within `tolerance_rad` of its bearing.
    pub fn sees_past(&self, place: Point, tolerance_m: f32, tolerance_rad: f32) -> bool {
        let seen = self.sensor.to_inner(place);
        self.depth_m(seen.bearing(), tolerance_rad) > seen.norm() + tolerance_m
    }
}

/// Estimates noise from each hit's distance to the midpoint of its neighbours. The median ignores
/// edges, and is 0.83 standard deviations.
fn noise_m(hits: &[Point]) -> f32 {
    let kink_m = |&[before, hit, after]: &[Point; 3]| (hit - (before + after) * 0.5).norm();
    let mut kinks_m: Vec<f32> = hits.array_windows().map(kink_m).collect();
    let middle = kinks_m.len() / 2;
    if middle == 0 { 0.0 } else { *kinks_m.select_nth_unstable_by(middle, f32::total_cmp).1 / 0.83 }
}
