//! Places each sensor's readings in the world, and knows how old they are.

use sidestep_robot::{Footprint, Pose, Range, Scan, Sectors, Sensor, Sonars};
use sidestep_steer::{Guard, Sectoring, Sweep};

/// An echo may come from anywhere across a cone, so it stands for this many beams.
const BEAMS_A_CONE: usize = 17;

pub(crate) struct Senses {
    sectoring: Sectoring,
    /// When the lidar, or each sonar, last gave data.
    heard_ms: [Option<u32>; Sonars::MAX],
}

impl Senses {
    pub fn new(footprint: Footprint) -> Self {
        Self { sectoring: Sectoring::new(footprint), heard_ms: [None; Sonars::MAX] }
    }

    pub fn absorb_scan(
        &mut self,
        sensor: &Sensor,
        scan: Scan,
        body: Pose,
        guard: &mut Guard,
        time_ms: u32,
    ) {
        let Sensor::Lidar(lidar) = sensor else { return };
        let says_nothing = scan.ranges.iter().all(|&range| range == Range::Unknown);
        if says_nothing || !(scan.first_rad + scan.step_rad).is_finite() {
            return;
        }
        let mirror = if lidar.upside_down { -1.0 } else { 1.0 };
        let sweep = Sweep {
            body,
            mount: lidar.mount,
            scan: Scan {
                first_rad: mirror * scan.first_rad,
                step_rad: mirror * scan.step_rad,
                ..scan
            },
            min_range_m: lidar.min_range_m,
            max_range_m: lidar.max_range_m,
        };
        self.sectoring.absorb_scan(&sweep);
        guard.absorb(&sweep);
        self.heard_ms[0] = Some(time_ms);
    }

    pub fn absorb_echo(
        &mut self,
        sensor: &Sensor,
        (sonar, range): (usize, Range),
        body: Pose,
        guard: &mut Guard,
        time_ms: u32,
    ) {
        let Sensor::Sonars(sonars) = sensor else { return };
        let Some(&mount) = sonars.mounts.get(sonar).filter(|_| range != Range::Unknown) else {
            return;
        };
        let step_rad = sonars.cone_rad / (BEAMS_A_CONE - 1) as f32;
        let sweep = Sweep {
            body,
            mount,
            scan: Scan {
                first_rad: -0.5 * sonars.cone_rad,
                step_rad,
                ranges: &[range; BEAMS_A_CONE],
            },
            min_range_m: sonars.min_range_m,
            max_range_m: sonars.max_range_m,
        };
        self.sectoring.absorb_echo(sonar, &sweep);
        guard.absorb(&sweep);
        self.heard_ms[sonar] = Some(time_ms);
    }

    /// The sectors around a robot at `body`. A few sonars see little at a time, so for them the
    /// guard's memory fills the gaps.
    pub fn sectors(&self, sensor: &Sensor, body: Pose, guard: &Guard) -> Sectors {
        let remembered = matches!(sensor, Sensor::Sonars(_)).then(|| guard.remembered());
        self.sectoring.sectors(body, remembered.into_iter().flatten())
    }

    /// The age of the oldest data, unless some sensor has given none within `timeout_ms`.
    pub fn age_ms(&mut self, sensor: &Sensor, timeout_ms: u16, now_ms: u32) -> Option<u16> {
        let count = if let Sensor::Sonars(sonars) = sensor { sonars.mounts.len() } else { 1 };
        let age = |heard_ms: u32| now_ms.wrapping_sub(heard_ms);
        // Stale times are forgotten, so that the clock's wrapping cannot make them fresh again.
        for heard in &mut self.heard_ms[..count] {
            *heard = heard.filter(|&heard_ms| age(heard_ms) <= timeout_ms.into());
        }
        self.heard_ms[..count]
            .iter()
            .try_fold(0, |oldest, heard| Some(oldest.max(age((*heard)?) as u16)))
    }
}
