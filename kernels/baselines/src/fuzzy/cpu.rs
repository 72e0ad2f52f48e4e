//! The paper's pipeline on one core: plain loops, which the compiler may vectorise.

use sidestep_device::DeviceError;

use super::tables::{Tables, Triangle};
use super::{Stages, Weights};

pub(crate) struct Cpu {
    tables: Tables,
    /// The upper bound's samples, then the lower's.
    aggregate: Vec<f32>,
}

impl Cpu {
    pub fn new(tables: Tables) -> Self {
        Self { aggregate: vec![0.0; 2 * tables.samples], tables }
    }
}

fn grade([left, peak, right, height]: Triangle, x: f32) -> f32 {
    height * ((x - left) / (peak - left)).min((right - x) / (right - peak)).max(0.0)
}

impl Stages for Cpu {
    fn aggregate(&mut self, [x, y]: [f32; 2]) -> Result<(), DeviceError> {
        let Tables { antecedents, consequents, samples } = &self.tables;
        self.aggregate.fill(0.0);
        let rows = antecedents.as_flattened().iter().zip(consequents.chunks(*samples));
        for (index, (&[first, second], consequent)) in rows.enumerate() {
            let strength = grade(first, x).min(grade(second, y));
            for (total, &own) in self.aggregate[index % 2 * samples..].iter_mut().zip(consequent) {
                // Unlike `f32::min` and `max`, each of these is one instruction.
                let clipped = if own < strength { own } else { strength };
                *total = if clipped > *total { clipped } else { *total };
            }
        }
        Ok(())
    }

    fn centroid(&mut self, weights: Weights) -> Result<f32, DeviceError> {
        let (upper, lower) = self.aggregate.split_at(self.tables.samples);
        let (mut mass, mut moment) = (0.0_f64, 0.0_f64);
        for (sample, (&upper, &lower)) in (0_u32..).zip(upper.iter().zip(lower)) {
            let weight = match weights {
                Weights::Mean => upper + lower,
                Weights::UpperBefore(switch) if sample < switch => upper,
                Weights::LowerBefore(switch) if sample >= switch => upper,
                _ => lower,
            };
            mass += f64::from(weight);
            moment += f64::from(weight) * f64::from(sample);
        }
        Ok((moment / mass) as f32)
    }
}
