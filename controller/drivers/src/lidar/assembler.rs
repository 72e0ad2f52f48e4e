//! Assembles a lidar's samples into scans of evenly spaced bins, one turn at a time.
//!
//! Pass in each sample, and call `turn` when one has ended. Angles here are measured from the seam:
//! the angle behind the sensor where one turn ends and the next begins. Samples may be slightly out
//! of order. One that falls back across the seam is kept for the end of the new turn, so that its
//! obstacle is reported late and not lost.

use sidestep_types::{Lidar, Range, Scan};

use super::sample::{MAX_DISORDER_CDEG, Sample, TURN_CDEG, clockwise_cdeg};

/// The widest gap between samples whose bins are filled in. An A1's are 1.8° apart at 10 Hz.
const MAX_BRIDGE_CDEG: i32 = 250;
/// A longer pause, in scan periods, discards the partial turn.
const MAX_PAUSE_PERIODS: u32 = 2;
/// On the way into an open hall, returns fade slowly. A lidar that lately had this many in a turn, and
/// now has none, has been covered or blinded.
const MANY_RETURNS: u16 = 90;
/// What counts as lately: the count falls by one part in this many with each turn that has a return.
const FADE_TURNS: u16 = 8;

/// One turn of a lidar's head.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Turn<'a> {
    /// The ranges, in clockwise order.
    pub scan: Scan<'a>,
    /// When the first beam was taken.
    pub first_ms: u32,
    /// When the last beam was taken.
    pub last_ms: u32,
}

pub struct ScanAssembler<const BEAMS: usize> {
    layout: Layout,
    ranges: [Range; BEAMS],
    /// The furthest angle that the head has reached, and when it got there.
    head: Option<(i32, u32)>,
    latest: Sample,
    /// The samples on either side of the seam, held while the turn that they ended is borrowed.
    crossing: Option<(Sample, Sample)>,
    began_at_seam: bool,
    /// The samples with a distance in this turn, and the most in a recent one.
    returns: u16,
    recent_returns: u16,
    first_ms: u32,
    last_ms: u32,
}

impl<const BEAMS: usize> ScanAssembler<BEAMS> {
    pub const fn new() -> Self {
        Self {
            layout: Layout::NONE,
            ranges: [Range::Unknown; BEAMS],
            head: None,
            latest: Sample::new(0, 0),
            crossing: None,
            began_at_seam: false,
            returns: 0,
            recent_returns: 0,
            first_ms: 0,
            last_ms: 0,
        }
    }

    pub fn configure(&mut self, lidar: &Lidar) {
        (self.layout, self.head) = (Layout::new(lidar), None);
    }

    /// Says whether `sample` has ended a whole turn.
    pub fn handle_sample(&mut self, sample: Sample, now_ms: u32) -> bool {
        let sample = Sample::new(sample.angle_cdeg - self.layout.seam_cdeg, sample.distance_mm);
        let previous = core::mem::replace(&mut self.latest, sample);
        let crossing = self.crossing.take();
        let is_recent = |&(_, at_ms): &_| now_ms.wrapping_sub(at_ms) <= self.layout.max_pause_ms;
        let Some((head_cdeg, head_ms)) = self.head.filter(is_recent) else {
            (self.head, self.began_at_seam) = (Some((sample.angle_cdeg, now_ms)), false);
            return false;
        };
        if let Some((before, after)) = crossing {
            self.begin(head_ms);
            self.record(before, after);
        }

        // The bins up to the seam belong to the turn that may be about to end.
        if sample.angle_cdeg < previous.angle_cdeg {
            self.bridge(previous, Sample { angle_cdeg: sample.angle_cdeg + TURN_CDEG, ..sample });
        }
        if clockwise_cdeg(sample.angle_cdeg, head_cdeg) > MAX_DISORDER_CDEG {
            self.head = Some((sample.angle_cdeg, now_ms));
            if sample.angle_cdeg < head_cdeg {
                self.crossing = Some((previous, sample));
                return core::mem::replace(&mut self.began_at_seam, true);
            }
            self.time(sample, now_ms);
        }
        self.record(previous, sample);
        false
    }

    /// The turn that has just ended.
    pub fn turn(&mut self) -> Turn<'_> {
        let ranges = &mut self.ranges[..self.layout.beams];
        if self.returns == 0 && self.recent_returns >= MANY_RETURNS {
            ranges.fill(Range::Unknown);
        }
        let (first_rad, step_rad) = self.layout.fan_rad;
        let scan = Scan { first_rad: -first_rad, step_rad: -step_rad, ranges };
        Turn { scan, first_ms: self.first_ms, last_ms: self.last_ms }
    }

    fn begin(&mut self, at_ms: u32) {
        self.ranges[..self.layout.beams].fill(Range::Unknown);
        if self.returns > 0 {
            let faded = self.recent_returns - self.recent_returns / FADE_TURNS;
            self.recent_returns = faded.max(self.returns);
        }
        (self.returns, self.first_ms, self.last_ms) = (0, at_ms, at_ms);
    }

    /// Advances each timestamp until the head has passed its end of the field of view.
    fn time(&mut self, sample: Sample, now_ms: u32) {
        let bin = self.layout.bin(sample);
        if bin < 0 {
            self.first_ms = now_ms;
        }
        if bin < self.layout.beams as i32 {
            self.last_ms = now_ms;
        }
    }

    fn record(&mut self, mut previous: Sample, sample: Sample) {
        if previous.angle_cdeg > sample.angle_cdeg {
            previous.angle_cdeg -= TURN_CDEG;
        }
        self.bridge(previous, sample);
        self.mark(self.layout.bin(sample), self.layout.range(sample));
        self.returns = self.returns.saturating_add((sample.distance_mm != 0).into());
    }

    /// Fills the bins between two samples. One of their angles may lie beyond the seam.
    fn bridge(&mut self, from: Sample, to: Sample) {
        if to.angle_cdeg - from.angle_cdeg <= MAX_BRIDGE_CDEG {
            for bin in self.layout.bin(from) + 1..self.layout.bin(to) {
                self.mark(bin, nearer(self.layout.range(from), self.layout.range(to)));
            }
        }
    }

    fn mark(&mut self, bin: i32, range: Range) {
        if (0..self.layout.beams as i32).contains(&bin) {
            let held = &mut self.ranges[bin as usize];
            *held = nearer(*held, range);
        }
    }
}

fn nearer(a: Range, b: Range) -> Range {
    let order = |range| match range {
        Range::TooClose => 0.0,
        Range::Distance(metres) => metres,
        Range::Clear | Range::NoReturn => f32::MAX,
        Range::Unknown => f32::INFINITY,
    };
    if order(b) < order(a) { b } else { a }
}

/// A lidar's description, in the units of its samples.
struct Layout {
    beams: usize,
    fan_rad: (f32, f32),
    /// The lidar's own angle at the seam. It is half a bin short of 180°, so that no bin is split.
    seam_cdeg: i32,
    fov_cdeg: i32,
    /// How many steps from beam to beam make up the field of view.
    steps: i32,
    min_range_m: f32,
    max_range_m: f32,
    max_pause_ms: u32,
}

impl Layout {
    const NONE: Self = Self {
        beams: 0,
        fan_rad: (0.0, 0.0),
        seam_cdeg: 0,
        fov_cdeg: 0,
        steps: 0,
        min_range_m: 0.0,
        max_range_m: 0.0,
        max_pause_ms: 0,
    };

    fn new(lidar: &Lidar) -> Self {
        let round = |value: f32| (value + 0.5) as i32;
        let cdeg = |angle_rad: f32| round(angle_rad.to_degrees() * 100.0);
        let fan_rad @ (_, step_rad) = lidar.fan_rad();
        Self {
            beams: lidar.beams.into(),
            fan_rad,
            seam_cdeg: TURN_CDEG / 2 - cdeg(0.5 * step_rad),
            fov_cdeg: cdeg(lidar.fov_rad),
            steps: round(lidar.fov_rad / step_rad),
            min_range_m: lidar.min_range_m,
            max_range_m: lidar.max_range_m,
            max_pause_ms: MAX_PAUSE_PERIODS * u32::from(lidar.period_ms),
        }
    }

    /// The beam nearest to `sample`, counting on past either end of the field of view.
    fn bin(&self, sample: Sample) -> i32 {
        let edge_cdeg = (TURN_CDEG - self.fov_cdeg) / 2;
        ((sample.angle_cdeg - edge_cdeg) * self.steps).div_euclid(self.fov_cdeg)
    }

    fn range(&self, sample: Sample) -> Range {
        let metres = f32::from(sample.distance_mm) / 1000.0;
        if sample.distance_mm == 0 {
            Range::NoReturn
        } else if metres > self.max_range_m {
            Range::Clear
        } else if metres < self.min_range_m {
            Range::TooClose
        } else {
            Range::Distance(metres)
        }
    }
}
