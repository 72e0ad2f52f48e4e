//! Transforms each sensor's readings into the odometry frame, and tracks their age.

use sidestep_protocol::{
    Footprint, Lidar, Pose, Range, Robot, Scan, Sectors, Sensor, Sonars, StopCause,
};
use sidestep_steer::{Guard, Sectoring, Sweep};

use crate::freeze::{FreezeWatch, ScanChange};
use crate::odometry::{Odometry, apart_ms};

pub(crate) struct Sensors {
    footprint: Footprint,
    sectoring: Sectoring,
    freeze: FreezeWatch,
    is_frozen: bool,
    /// When the lidar, or each sonar, last gave data.
    heard_ms: [Option<u32>; Sonars::MAX],
}

impl Sensors {
    pub fn new(footprint: Footprint) -> Self {
        Self {
            footprint,
            sectoring: Sectoring::new(footprint),
            freeze: FreezeWatch::default(),
            is_frozen: false,
            heard_ms: [None; Sonars::MAX],
        }
    }

    pub fn absorb_scan(
        &mut self,
        lidar: &Lidar,
        scan: Scan,
        taken_ms: [u32; 2],
        odometry: &Odometry,
        guard: &mut Guard,
    ) {
        let says_nothing = scan.ranges.iter().all(|&range| range == Range::Unknown);
        if says_nothing || !(scan.first_rad + scan.step_rad).is_finite() {
            return;
        }
        let mirror = if lidar.upside_down { -1.0 } else { 1.0 };
        let sweep = Sweep {
            bodies: taken_ms.map(|time_ms| odometry.pose_at(time_ms)),
            mount: lidar.mount,
            scan: Scan {
                first_rad: mirror * scan.first_rad,
                step_rad: mirror * scan.step_rad,
                ..scan
            },
            min_range_m: lidar.min_range_m,
            max_range_m: lidar.max_range_m,
        };
        let change = self.freeze.judge(&sweep, self.footprint);
        if change == ScanChange::New {
            self.sectoring.absorb_scan(&sweep, guard, odometry.pose().position());
        }
        self.is_frozen = change == ScanChange::Frozen;
        if !self.is_frozen {
            self.heard_ms[0] = Some(taken_ms[0]);
        }
    }

    pub fn absorb_echo(
        &mut self,
        sonars: &Sonars,
        (sonar, range): (usize, Range),
        time_ms: u32,
        odometry: &Odometry,
        guard: &mut Guard,
    ) {
        let Some(&mount) = sonars.mounts.get(sonar).filter(|_| range != Range::Unknown) else {
            return;
        };
        let ranges = [range; Sweep::BEAMS_A_CONE];
        let sweep = Sweep::echo(sonars, mount, odometry.pose_at(time_ms), &ranges);
        self.sectoring.absorb_echo(sonar, &sweep, guard, odometry.pose().position());
        self.heard_ms[sonar] = Some(time_ms);
    }

    /// The sectors around a robot at `body`. A few sonars see little at a time, so for them the
    /// guard's memory fills the gaps.
    pub fn sectors(&self, sensor: &Sensor, body: Pose, guard: &Guard) -> Sectors {
        let remembered = matches!(sensor, Sensor::Sonars(_)).then(|| guard.remembered());
        self.sectoring.sectors(body, remembered.into_iter().flatten())
    }

    /// The age of the oldest data, or the stop cause if a sensor has timed out.
    pub fn age_ms(&mut self, robot: &Robot, now_ms: u32) -> Result<u16, StopCause> {
        let count =
            if let Sensor::Sonars(sonars) = &robot.sensor { sonars.mounts.len() } else { 1 };
        let age = |heard_ms: u32| apart_ms(heard_ms, now_ms);
        // Stale times are forgotten, so that the clock's wrapping cannot make them fresh again.
        for heard in &mut self.heard_ms[..count] {
            *heard = heard.filter(|&heard_ms| age(heard_ms) <= robot.sensor_timeout_ms.into());
        }
        self.heard_ms[..count]
            .iter()
            .try_fold(0, |oldest, heard| Some(oldest.max(age((*heard)?) as u16)))
            .ok_or(if self.is_frozen { StopCause::SensorFrozen } else { StopCause::SensorStale })
    }
}
