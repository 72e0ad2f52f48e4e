//! A log's ranges, as a row for each scan and a column for each sensor.

use std::ops::ControlFlow;
use std::path::Path;

use anyhow::{Result, ensure};
use sidestep_data::Entry;
use sidestep_protocol::{Range, Sensor};
use sidestep_rbm::dbn::Matrix;
use sidestep_rbm::dbn::sensors::Code;
use sidestep_ros_messages::metres;

use crate::commands::replay::LogFlags;

/// A scan with too many beams is cut into this many sectors, each of which has its nearest range.
const SECTORS: usize = 36;

pub struct Scans {
    pub times_s: Vec<f64>,
    /// In metres. NaN is no reading, +∞ is clear and -∞ is too close.
    pub ranges: Matrix,
}

impl Scans {
    pub fn read(path: &Path, flags: &LogFlags) -> Result<Self> {
        let log = flags.open(path)?;
        let sonars = match &log.robot().sensor {
            Sensor::Sonars(sonars) | Sensor::Tof(sonars) => sonars.mounts.len(),
            _ => 0,
        };
        let mut scans =
            Self { times_s: Vec::new(), ranges: Matrix { columns: sonars, values: Vec::new() } };
        let mut have_fired = vec![true; sonars];
        log.read(|time_s, entry| {
            match entry {
                Entry::Scan { scan, beams, .. } if beams.lidar == 0 => {
                    scans.add_beams(time_s, scan.ranges)
                }
                Entry::Echo { ranger: sonar, range, .. } if sonar < sonars => {
                    // Sonars fire in turn, so a scan is over when one of them fires again.
                    if have_fired[sonar] {
                        have_fired.fill(false);
                        scans.begin(time_s);
                    }
                    have_fired[sonar] = true;
                    scans.last()[sonar] = metres(range);
                }
                _ => {}
            }
            ControlFlow::Continue(())
        })?;
        ensure!(!scans.times_s.is_empty(), "{}: it has no ranges", path.display());
        Ok(scans)
    }

    fn begin(&mut self, time_s: f64) {
        self.times_s.push(time_s);
        self.ranges.values.extend(std::iter::repeat_n(f32::NAN, self.ranges.columns));
    }

    fn last(&mut self) -> &mut [f32] {
        let start = self.ranges.values.len() - self.ranges.columns;
        &mut self.ranges.values[start..]
    }

    /// The first scan that has any beams settles the columns.
    fn add_beams(&mut self, time_s: f64, beams: &[Range]) {
        if self.ranges.columns == 0 {
            self.ranges.columns =
                if beams.len() > Code::MAX_SENSORS { SECTORS } else { beams.len() };
        }
        if self.ranges.columns > 0 {
            self.begin(time_s);
        }
        let row = self.last();
        for (beam, &range) in beams.iter().enumerate() {
            let nearest = &mut row[beam * row.len() / beams.len()];
            *nearest = nearest.min(metres(range));
        }
    }
}
