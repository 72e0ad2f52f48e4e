//! The cuda back end. Rows, parameters and chains stay on the device, and training waits for it
//! only once a call. A step of CD-1 is four launches, or six for a convolution.
#![allow(unsafe_code)]

mod arguments;
mod kernels;
mod tiling;

use std::sync::Arc;

use sidestep_device::driver::{CudaSlice, CudaStream};
use sidestep_device::{Gpu, address, fetch};

use self::arguments::{Gather, Pass, Step};
use self::kernels::{Kernels, Scratch};
use crate::engine::{Engine, Output, Result};
use crate::noise::Noise;
use crate::{Parameters, Rates, Settings, Shape, State};

/// The maximum batches gathered at once, and the maximum units, which must stay in the cache.
const BATCHES_PER_GATHER: usize = 16;
const UNITS_PER_GATHER: usize = 1 << 21;

pub(crate) struct Cuda {
    shape: Shape,
    stream: Arc<CudaStream>,
    kernels: Kernels,
    /// Weights, then hidden biases, then visible biases.
    parameters: CudaSlice<f32>,
    velocities: CudaSlice<f32>,
    chains: Option<CudaSlice<f32>>,
    steps: u64,
    rows: Option<CudaSlice<f32>>,
    visible: Scratch,
    hidden: Scratch,
}

/// The address of a value of a buffer.
fn offset(start: u64, values: usize) -> u64 {
    start + (values * size_of::<f32>()) as u64
}

impl Cuda {
    pub fn new(shape: Shape, state: State) -> Result<Self> {
        let gpu = Gpu::get()?;
        let stream = gpu.stream()?;
        let upload = |Parameters { weights, visible_bias, hidden_bias }| {
            stream.clone_htod(&[weights, hidden_bias, visible_bias].concat())
        };
        Ok(Self {
            shape,
            kernels: Kernels::new(gpu, stream.clone(), shape)?,
            parameters: upload(state.parameters)?,
            velocities: upload(state.velocity)?,
            chains: (!state.chains.is_empty())
                .then(|| stream.clone_htod(&state.chains))
                .transpose()?,
            steps: state.steps,
            rows: None,
            visible: Scratch::default(),
            hidden: Scratch::default(),
            stream,
        })
    }

    fn fetch_chains(&self) -> Result<Vec<f32>> {
        self.chains.as_ref().map_or(Ok(Vec::new()), fetch)
    }

    fn fetch_parameters(&self, values: &CudaSlice<f32>) -> Result<Parameters> {
        let mut weights = fetch(values)?;
        let visible_bias = weights.split_off(self.shape.weights() + self.shape.filters);
        let hidden_bias = weights.split_off(self.shape.weights());
        Ok(Parameters { weights, visible_bias, hidden_bias })
    }

    /// The address of the chains, resized to `values` values.
    fn chains(&mut self, values: usize) -> Result<u64> {
        if let Some(chains) = self.chains.as_ref().filter(|chains| chains.len() == values) {
            return Ok(address(chains));
        }
        let mut chains = self.fetch_chains()?;
        chains.resize(values, 0.0);
        Ok(address(self.chains.insert(self.stream.clone_htod(&chains)?)))
    }

    fn pass(&self, rows: usize, output: Output) -> Pass {
        let parameters = address(&self.parameters);
        Pass { parameters, rows: rows as u32, output, sign: 1.0, ..Pass::default() }
    }

    fn step(&self, &Rates { learning, momentum, decay }: &Rates) -> Step {
        let [parameters, velocities] = [&self.parameters, &self.velocities].map(address);
        Step { parameters, velocities, learning, momentum, decay, ..Step::default() }
    }

    /// Takes a step for `rows` of `data`, after which there must be room for as many more.
    unsafe fn train_batch(&mut self, data: u64, rows: usize, settings: &Settings) -> Result<()> {
        let (&Settings { batch, seed, persistent, gibbs_steps, .. }, shape) =
            (settings, self.shape);
        let positive = self.hidden.reserve(&self.stream, 3 * batch * shape.hidden())?;
        let (fantasy, negative) =
            (offset(data, rows * shape.visible()), offset(positive, rows * shape.hidden()));
        let states = if persistent {
            self.chains(batch * shape.hidden())?
        } else {
            offset(negative, rows * shape.hidden())
        };

        let pass = self.pass(rows, Output::Mean);
        let mut first_up = Pass { from: data, values: positive, ..pass };
        if !persistent {
            (first_up.samples, first_up.noise) = (states, Noise::for_hidden(seed, self.steps, 0));
        }
        // SAFETY: the hidden rows have room for both phases and the states, and the caller vouches
        // for the visible.
        unsafe { self.kernels.up(batch, first_up) }?;
        for sweep in 0..gibbs_steps {
            let mut down =
                Pass { from: states, noise: Noise::for_visible(seed, self.steps, sweep), ..pass };
            *(if settings.sample_visible { &mut down.samples } else { &mut down.values }) = fantasy;
            let noise = Noise::for_hidden(seed, self.steps, sweep + 1);
            let samples = if persistent || sweep + 1 < gibbs_steps { states } else { 0 };
            let up = Pass { from: fantasy, values: negative, sign: -1.0, samples, noise, ..pass };
            // SAFETY: likewise.
            unsafe { self.kernels.down(batch, down).and_then(|()| self.kernels.up(batch, up)) }?;
        }
        let step = Step {
            visible: data,
            hidden: positive,
            rows: 2 * rows as u32,
            positive_rows: rows as u32,
            moves_visible_bias: 1,
            scale: 1.0 / (rows * shape.positions()) as f32,
            ..self.step(&settings.rates)
        };
        self.steps = self.steps.wrapping_add(1);
        // SAFETY: likewise.
        unsafe { self.kernels.ascend(2 * batch, step) }
    }

    /// Takes `rows` of `from` values to rows of `to` values, by `Kernels::up` or `Kernels::down`.
    fn run_pass(
        &mut self,
        rows: &[f32],
        [from, to]: [usize; 2],
        output: Output,
        launch: unsafe fn(&mut Kernels, usize, Pass) -> Result<()>,
    ) -> Result<Vec<f32>> {
        let count = rows.len() / from;
        let (rows, results) = (self.stream.clone_htod(rows)?, self.stream.alloc_zeros(count * to)?);
        let pass =
            Pass { from: address(&rows), values: address(&results), ..self.pass(count, output) };
        // SAFETY: both buffers have `count` rows.
        unsafe { launch(&mut self.kernels, count, pass) }?;
        fetch(&results)
    }
}

impl Engine for Cuda {
    fn load(&mut self, rows: Vec<f32>) -> Result<()> {
        self.rows = None;
        self.rows = Some(self.stream.clone_htod(&rows)?);
        Ok(self.stream.synchronize()?)
    }

    fn train(&mut self, order: &[u32], settings: &Settings) -> Result<()> {
        let (batch, units) = (settings.batch, settings.batch * self.shape.visible());
        let together = (UNITS_PER_GATHER / units).clamp(1, BATCHES_PER_GATHER);
        let batches = self.visible.reserve(&self.stream, together * 2 * units)?;
        let rows = address(self.rows.as_ref().expect("the layer has checked the order"));
        let indices = self.stream.clone_htod(order)?;
        for (first, part) in (0..).step_by(together * batch).zip(order.chunks(together * batch)) {
            let (order, count) = (offset(address(&indices), first), part.len() as u32);
            // SAFETY: the layer has checked the order against the rows, and each batch has twice
            // its room.
            unsafe {
                self.kernels.gather(Gather { rows, order, batches, count, batch: batch as u32 })?;
                for (index, rows) in part.chunks(batch).enumerate() {
                    self.train_batch(offset(batches, index * 2 * units), rows.len(), settings)?;
                }
            }
        }
        Ok(self.stream.synchronize()?)
    }

    fn up(&mut self, visible: &[f32], output: Output) -> Result<Vec<f32>> {
        self.run_pass(visible, [self.shape.visible(), self.shape.hidden()], output, Kernels::up)
    }

    fn down(&mut self, hidden: &[f32], output: Output) -> Result<Vec<f32>> {
        self.run_pass(hidden, [self.shape.hidden(), self.shape.visible()], output, Kernels::down)
    }

    fn descend(&mut self, visible: &[f32], deltas: &[f32], rates: &Rates) -> Result<()> {
        let rows = visible.len() / self.shape.visible();
        let buffers = [self.stream.clone_htod(visible)?, self.stream.clone_htod(deltas)?];
        let [visible, hidden] = buffers.each_ref().map(address);
        let step = Step { visible, hidden, rows: rows as u32, scale: -1.0, ..self.step(rates) };
        // SAFETY: the layer has checked that both have `rows` rows.
        unsafe { self.kernels.ascend(rows, step) }?;
        Ok(self.stream.synchronize()?)
    }

    fn state(&mut self) -> Result<State> {
        Ok(State {
            parameters: self.fetch_parameters(&self.parameters)?,
            velocity: self.fetch_parameters(&self.velocities)?,
            chains: self.fetch_chains()?,
            steps: self.steps,
        })
    }
}
