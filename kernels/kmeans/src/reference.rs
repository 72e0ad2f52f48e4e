//! The definition of the right answer: every distance and every sum afresh, in `f64`.

use std::mem::{replace, take};
use std::ops::Range;

use sidestep_device::DeviceError;

use crate::Points;
use crate::engine::{Lloyd, UNLABELLED};
use crate::points::nearest;

pub(crate) struct Reference<'a> {
    points: &'a Points<'a>,
    centres: Vec<f64>,
    labels: Vec<u32>,
}

impl<'a> Reference<'a> {
    pub fn new(points: &'a Points<'a>) -> Self {
        Self { points, centres: Vec::new(), labels: Vec::new() }
    }
}

impl Lloyd for Reference<'_> {
    fn terms_per_step(&self) -> u64 {
        100_000_000
    }

    fn begin(&mut self, centres: Vec<f64>) -> Result<(), DeviceError> {
        (self.centres, self.labels) = (centres, vec![UNLABELLED; self.points.len()]);
        Ok(())
    }

    fn assign(&mut self, points: Range<usize>) -> Result<u64, DeviceError> {
        let mut moved = 0;
        for point in points {
            let label = nearest(self.points.row(point), &self.centres);
            moved += u64::from(replace(&mut self.labels[point], label) != label);
        }
        Ok(moved)
    }

    fn update(&mut self) -> Result<(), DeviceError> {
        let columns = self.points.columns();
        let mut sums = vec![0.0; self.centres.len()];
        let mut sizes = vec![0.0; self.centres.len() / columns];
        for (point, &label) in self.labels.iter().enumerate() {
            sizes[label as usize] += 1.0;
            for (column, &value) in self.points.row(point).iter().enumerate() {
                sums[label as usize * columns + column] += f64::from(value);
            }
        }
        for (at, centre) in self.centres.iter_mut().enumerate() {
            if sizes[at / columns] > 0.0 {
                *centre = sums[at] / sizes[at / columns];
            }
        }
        Ok(())
    }

    fn end(&mut self) -> Result<(Vec<f64>, Vec<u32>), DeviceError> {
        Ok((take(&mut self.centres), take(&mut self.labels)))
    }
}
