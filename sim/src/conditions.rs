//! How far the sensors, the odometry and the link are from perfect.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use sidestep_world::{Noise, Realism};

use crate::Fault;

/// The faults of a run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Conditions {
    /// The standard deviation of the noise on each range.
    pub range_noise_m: f32,
    /// The share of ranges that come back unknown.
    pub dropped_ranges: f32,
    /// The share by which odometry misjudges distance, and turn. The seed picks each one's sign.
    pub drift: f32,
    /// The delay in each direction, on top of the time that the bytes take.
    pub link_delay_ms: u32,
    /// The share of frames lost in each direction.
    pub lost_frames: f32,
    /// The share that arrive with a bit flipped.
    pub damaged_frames: f32,
    /// The share that arrive a second time, up to half a second later.
    pub repeated_frames: f32,
    /// The share that are held up for as long, so that others overtake them.
    pub late_frames: f32,
    /// What the controller's clock reads when the robot is switched on.
    pub clock_start_ms: u32,
    /// The share of its stated braking that the base really has.
    pub brakes: f32,
    /// Whether it has the [faults of real robots](sidestep_world::Realism): slip, dark things and so on.
    pub is_real: bool,
    /// Whether the controller has its guard. Only one in this process can be without.
    pub is_guarded: bool,
    /// Something that breaks, and how long after switching on.
    pub fault: Option<(Fault, u64)>,
}

impl Conditions {
    /// No faults.
    pub const CLEAN: Self = Self {
        range_noise_m: 0.0,
        dropped_ranges: 0.0,
        drift: 0.0,
        link_delay_ms: 0,
        lost_frames: 0.0,
        damaged_frames: 0.0,
        repeated_frames: 0.0,
        late_frames: 0.0,
        clock_start_ms: 0,
        brakes: 1.0,
        is_real: false,
        is_guarded: true,
        fault: None,
    };

    /// What the controller's clock reads this long after the robot was switched on.
    pub(crate) fn clock_ms(&self, true_ms: u64) -> u32 {
        self.clock_start_ms.wrapping_add(true_ms as u32)
    }

    /// The hidden faults of the drive with this seed.
    pub(crate) fn realism(&self, seed: u64) -> Realism {
        Realism { seed: (seed ^ seed >> 32) as u32, is_real: self.is_real }
    }

    /// A cheap sensor, worn wheels and a radio link.
    pub const ROUGH: Self = Self {
        range_noise_m: 0.03,
        dropped_ranges: 0.05,
        drift: 0.02,
        link_delay_ms: 50,
        lost_frames: 0.05,
        ..Self::CLEAN
    };

    /// A base that slips within its bounds, and ranges as real sensors give them.
    pub const REAL: Self = Self { range_noise_m: 0.01, drift: 0.01, is_real: true, ..Self::CLEAN };
}

/// Gaussian range noise and dropped beams, drawn in turn from one stream.
pub(crate) struct RandomNoise(pub Conditions, pub ChaCha8Rng);

impl Noise for RandomNoise {
    fn errors_m(&mut self, _: u64, _: u32, errors_m: &mut [f32]) {
        let Self(Conditions { range_noise_m, dropped_ranges, .. }, rng) = self;
        errors_m.fill_with(|| {
            if *dropped_ranges > 0.0 && rng.random::<f32>() < *dropped_ranges {
                return f32::NAN;
            }
            *range_noise_m * if *range_noise_m > 0.0 { rng.sample(StandardNormal) } else { 0.0 }
        });
    }
}

/// Each source of randomness has its own stream, so that changing one does not affect the others.
#[derive(Clone, Copy)]
pub(crate) enum Stream {
    Drift,
    Sensors,
    Uplink,
    Downlink,
    UplinkScans,
    DownlinkScans,
}

impl Stream {
    pub fn rng(self, seed: u64) -> ChaCha8Rng {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        rng.set_stream(self as u64 + 1);
        rng
    }
}
