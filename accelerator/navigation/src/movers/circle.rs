//! Fits a circle to a run of hits. That finds the centre of something round, even if part of it is hidden.

use sidestep_types::Point;

/// A fit needs this many hits, and an arc this many times as deep as their noise.
const MIN_HITS: usize = 6;
const MIN_DEPTH: f32 = 4.0;
/// The hits may miss it by this, plus this many times their noise, in root mean square.
const MAX_MISS_M: f32 = 0.004;
const MAX_MISS_NOISES: f32 = 1.5;

/// The centre and radius of the circle whose near side, seen from `sensor`, is `hits`, if there is one.
/// It is Kåsa's fit: least squares on the circle's equation.
pub(super) fn fit(hits: &[Point], sensor: Point, noise_m: f32) -> Option<(Point, f32)> {
    if hits.len() < MIN_HITS {
        return None;
    }
    let share = 1.0 / hits.len() as f32;
    let mean =
        hits.iter().fold(Point::default(), |sum, &hit| sum + (hit - sensor)) * share + sensor;
    let ([mut xx, mut xy, mut yy], mut pull) = ([0.0; 3], Point::default());
    for at in hits.iter().map(|&hit| hit - mean) {
        (xx, xy, yy) = (xx + at.x * at.x, xy + at.x * at.y, yy + at.y * at.y);
        pull = pull + at * at.dot(at);
    }
    let offset = Point::new(yy * pull.x - xy * pull.y, xx * pull.y - xy * pull.x)
        * (0.5 / (xx * yy - xy * xy));
    let (centre, radius_m) = (mean + offset, (offset.dot(offset) + (xx + yy) * share).sqrt());
    let squares: f32 = hits.iter().map(|&hit| ((hit - centre).norm() - radius_m).powi(2)).sum();
    let miss_m = (squares * share).sqrt();
    // The mean of an arc lies a third of its depth inside it.
    let depth_m = 3.0 * (radius_m - offset.norm());
    let fits = miss_m < MAX_MISS_M + MAX_MISS_NOISES * noise_m
        && depth_m > MIN_DEPTH * (MAX_MISS_M + noise_m)
        && offset.dot(mean - sensor) > 0.0;
    fits.then_some((centre, radius_m))
}
