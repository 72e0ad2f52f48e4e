//! A layer on some back end. It checks every input, so the back ends need not.

use sidestep_device::{Backend, DeviceError};

use crate::cpu::Cpu;
use crate::engine::{Engine, Output};
use crate::error::{all_finite, check_length, count_rows};
use crate::noise::Noise;
use crate::reference::Reference;
use crate::{Rates, RbmError, Settings, Shape, State, Units};

/// Rows go up or down in parts of about this many units, which bounds a back end's scratch memory.
const UNITS_PER_PART: usize = 1 << 22;

/// One restricted Boltzmann machine. Its methods take any number of whole rows.
pub struct Layer {
    shape: Shape,
    loaded_rows: usize,
    engine: Box<dyn Engine>,
}

impl Layer {
    /// Starts from `state`, which may have come from any back end.
    pub fn new(backend: Backend, shape: Shape, state: State) -> Result<Self, RbmError> {
        shape.check()?;
        state.check(&shape)?;
        let engine: Box<dyn Engine> = match backend {
            Backend::Reference => Box::new(Reference::new(shape, state)),
            Backend::Cpu => Box::new(Cpu::new(shape, state)),
            #[cfg(feature = "cuda")]
            Backend::Cuda => Box::new(crate::cuda::Cuda::new(shape, state)?),
            _ => return Err(DeviceError::NotBuilt.into()),
        };
        Ok(Self { shape, loaded_rows: 0, engine })
    }

    /// Its sizes.
    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    /// A copy of all that it needs to resume.
    pub fn state(&mut self) -> Result<State, RbmError> {
        Ok(self.engine.state()?)
    }

    /// Keeps visible `rows` to train on, in place of the last. On `cuda` they stay on the device.
    pub fn load(&mut self, rows: Vec<f32>) -> Result<(), RbmError> {
        let count = count_rows(&rows, self.shape.visible())?;
        if !all_finite(&rows) {
            return Err(RbmError::NotFinite("rows"));
        }
        self.loaded_rows = 0;
        if count > 0 {
            self.engine.load(rows)?;
        }
        self.loaded_rows = count;
        Ok(())
    }

    /// Takes a step for each mini-batch of `order`, which indexes loaded rows. The last may be
    /// short.
    pub fn train(&mut self, order: &[u32], settings: &Settings) -> Result<(), RbmError> {
        settings.check(&self.shape)?;
        let rows = self.loaded_rows;
        match order.iter().max() {
            None => Ok(()),
            Some(&row) if row as usize >= rows => Err(RbmError::NoSuchRow { row, rows }),
            Some(_) => Ok(self.engine.train(order, settings)?),
        }
    }

    /// The probabilities of the hidden units.
    pub fn up(&mut self, visible: &[f32]) -> Result<Vec<f32>, RbmError> {
        self.in_parts(visible, self.shape.visible(), |engine, part| engine.up(part, Output::Mean))
    }

    /// The inputs of the hidden units, before the sigmoid.
    pub fn activations(&mut self, visible: &[f32]) -> Result<Vec<f32>, RbmError> {
        let columns = self.shape.visible();
        self.in_parts(visible, columns, |engine, part| engine.up(part, Output::Activation))
    }

    /// The means of the visible units.
    pub fn down(&mut self, hidden: &[f32]) -> Result<Vec<f32>, RbmError> {
        self.in_parts(hidden, self.shape.hidden(), |engine, part| engine.down(part, Output::Mean))
    }

    /// For each row, its negative log-probability, up to a constant.
    pub fn free_energy(&mut self, visible: &[f32]) -> Result<Vec<f64>, RbmError> {
        let (shape, biases) = (self.shape, self.state()?.parameters.visible_bias);
        let own_energy = |(&value, &bias): (&f32, &f32)| match shape.units {
            Units::Binary => -f64::from(value) * f64::from(bias),
            Units::Gaussian => 0.5 * (f64::from(value) - f64::from(bias)).powi(2),
        };
        let softplus = |&x: &f32| f64::from(x.max(0.0)) + f64::from(-x.abs()).exp().ln_1p();
        let energy = |(row, activations): (&[f32], &[f32])| {
            let own: f64 = row.iter().zip(biases.iter().cycle()).map(own_energy).sum();
            own - activations.iter().map(softplus).sum::<f64>()
        };
        self.in_parts(visible, shape.visible(), |engine, part| {
            let activations = engine.up(part, Output::Activation)?;
            let rows = part.chunks(shape.visible()).zip(activations.chunks(shape.hidden()));
            Ok(rows.map(energy).collect())
        })
    }

    /// Moves a chain from each row by `steps` of Gibbs sampling, and gives the means of the last.
    pub fn gibbs(
        &mut self,
        visible: &mut [f32],
        steps: u32,
        seed: u64,
    ) -> Result<Vec<f32>, RbmError> {
        self.shape.check_batch(count_rows(visible, self.shape.visible())?)?;
        let mut means = visible.to_vec();
        for sweep in 0..steps {
            // Training does not reach the last step, so it never draws these numbers.
            let (noise, mut hidden) = (Noise::for_hidden(seed, u64::MAX, sweep), self.up(visible)?);
            for (unit, value) in hidden.iter_mut().enumerate() {
                *value = noise.sample(Units::Binary, unit, *value);
            }
            means = self.down(&hidden)?;
            let noise = Noise::for_visible(seed, u64::MAX, sweep);
            for (unit, (value, &mean)) in visible.iter_mut().zip(&means).enumerate() {
                *value = noise.sample(self.shape.units, unit, mean);
            }
        }
        Ok(means)
    }

    /// A loss's gradient for the visible units, from its `deltas` for the activations.
    pub fn backward(&mut self, deltas: &[f32]) -> Result<Vec<f32>, RbmError> {
        self.in_parts(deltas, self.shape.hidden(), |engine, part| engine.down(part, Output::Sum))
    }

    /// Takes a step of gradient descent on the weights and hidden biases. `deltas` is the loss's
    /// gradient for the activations of `visible`. The rows are one batch, and their gradients are
    /// added.
    pub fn descend(
        &mut self,
        visible: &[f32],
        deltas: &[f32],
        rates: &Rates,
    ) -> Result<(), RbmError> {
        let rows = count_rows(visible, self.shape.visible())?;
        self.shape.check_batch(rows)?;
        check_length("deltas", deltas, rows * self.shape.hidden())?;
        rates.check()?;
        if rows > 0 {
            self.engine.descend(visible, deltas, rates)?;
        }
        Ok(())
    }

    fn in_parts<T>(
        &mut self,
        values: &[f32],
        columns: usize,
        work: impl Fn(&mut dyn Engine, &[f32]) -> Result<Vec<T>, DeviceError>,
    ) -> Result<Vec<T>, RbmError> {
        count_rows(values, columns)?;
        let rows = UNITS_PER_PART.div_ceil(self.shape.visible().max(self.shape.hidden()));
        let mut results = Vec::new();
        for part in values.chunks(rows * columns) {
            results.append(&mut work(&mut *self.engine, part)?);
        }
        Ok(results)
    }
}
