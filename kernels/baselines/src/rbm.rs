//! The experiments of Wicht, Fischer and Hennebert (2016), "On CPU performance optimization of
//! Restricted Boltzmann Machine and Convolutional RBM", ready to be timed.

mod baseline;
mod sums;

use rayon::prelude::*;
use sidestep_device::Backend;
use sidestep_rbm::{
    FullConvolution, Layer, Noise, Parameters, RbmError, Settings, Shape, State, Units,
};

use self::baseline::Baseline;
pub use self::sums::Sums;

/// The rows of the paper's epoch.
pub const EPOCH: usize = 60_000;

/// One of its networks.
#[derive(Clone, Copy, Debug)]
pub struct Network {
    /// Such as `rbm-a`.
    pub name: &'static str,
    /// Its sizes.
    pub shape: Shape,
    /// The rows of a mini-batch.
    pub batch: usize,
    /// The seconds of an epoch on its Core i7-2600: before any tuning, and after all.
    pub paper_s: [f64; 2],
}

const fn dense(name: &'static str, visible: usize, hidden: usize, paper_s: [f64; 2]) -> Network {
    Network { name, shape: Shape::dense(visible, hidden), batch: 128, paper_s }
}

const fn convolutional(name: &'static str, sizes: [usize; 4], paper_s: [f64; 2]) -> Network {
    let [channels, side, filters, filter] = sizes;
    let shape = Shape::convolutional([side, side, channels], [filter; 2], filters);
    Network { name, shape, batch: 64, paper_s }
}

/// Those of its tables 2 to 4.
pub const NETWORKS: [Network; 8] = [
    dense("rbm-a", 784, 500, [161.99, 5.35]),
    dense("rbm-b", 500, 500, [47.00, 3.94]),
    dense("rbm-c", 500, 2000, [167.20, 14.57]),
    dense("rbm-d", 2000, 10, [70.78, 4.39]),
    convolutional("crbm-a", [1, 28, 40, 9], [380.37, 28.45]),
    convolutional("crbm-b", [40, 20, 40, 5], [3013.82, 241.79]),
    convolutional("crbm-c", [40, 16, 96, 5], [3947.46, 336.56]),
    convolutional("crbm-d", [96, 12, 8, 5], [338.16, 40.12]),
];

/// Its table 5: the sides of an image and of a filter, and how many times quicker the FFT was.
pub const CONVOLUTIONS: [(usize, usize, f64); 8] = [
    (12, 5, 0.42),
    (16, 5, 0.33),
    (16, 9, 0.83),
    (28, 9, 1.07),
    (50, 17, 3.00),
    (128, 17, 5.45),
    (128, 31, 4.19),
    (256, 31, 11.85),
];

/// `count` values, of which a quarter are 1 and the rest 0.
fn seeded_values(count: usize, seed: u64) -> Vec<f32> {
    let noise = Noise::for_visible(seed, u64::MAX, 0);
    (0..count).into_par_iter().map(|unit| noise.sample(Units::Binary, unit, 0.25)).collect()
}

fn first_state(shape: &Shape, seed: u64) -> State {
    State::new(Parameters::random(shape, 0.01, seed))
}

/// What does the training.
#[derive(Clone, Copy, Debug)]
pub enum Method {
    /// A rung of the paper's ladder. Threads share the rows of a batch.
    Baseline(Sums),
    /// A [`Layer`].
    Tuned(Backend),
}

enum Learner {
    Baseline(Box<Baseline>),
    Tuned(Layer),
}

/// CD-1 on seeded rows, from seeded weights.
pub struct Trainer {
    learner: Learner,
    settings: Settings,
    order: Vec<u32>,
}

impl Trainer {
    /// A trainer with `rows` rows loaded.
    pub fn new(
        network: &Network,
        method: Method,
        rows: usize,
        seed: u64,
    ) -> Result<Self, RbmError> {
        let (shape, settings) =
            (network.shape, Settings { batch: network.batch, seed, ..Settings::default() });
        settings.check(&shape)?;
        shape.check_batch(rows)?;
        let (state, values) =
            (first_state(&shape, seed), seeded_values(rows * shape.visible(), seed));
        let learner = match method {
            Method::Baseline(sums) => {
                Learner::Baseline(Box::new(Baseline { shape, sums, state, rows: values }))
            }
            Method::Tuned(backend) => {
                let mut layer = Layer::new(backend, shape, state)?;
                layer.load(values)?;
                Learner::Tuned(layer)
            }
        };
        Ok(Self { learner, settings, order: (0..rows as u32).collect() })
    }

    /// Trains for one pass over the rows.
    pub fn train(&mut self) -> Result<(), RbmError> {
        match &mut self.learner {
            Learner::Baseline(baseline) => baseline.train(&self.settings),
            Learner::Tuned(layer) => layer.train(&self.order, &self.settings)?,
        }
        Ok(())
    }

    /// The last step of the weights, the visible biases and the hidden biases.
    pub fn last_step(&mut self) -> Result<[Vec<f32>; 3], RbmError> {
        let Parameters { weights, visible_bias, hidden_bias } = match &mut self.learner {
            Learner::Baseline(baseline) => baseline.state.velocity.clone(),
            Learner::Tuned(layer) => layer.state()?.velocity,
        };
        Ok([weights, visible_bias, hidden_bias])
    }
}

/// The norm of the difference, relative to that of `expected`.
pub fn relative_error(got: &[f32], expected: &[f32]) -> f64 {
    let square = |value: f32| f64::from(value).powi(2);
    let error: f64 = got.iter().zip(expected).map(|(got, expected)| square(got - expected)).sum();
    (error / expected.iter().copied().map(square).sum::<f64>()).sqrt()
}

/// Full convolutions of seeded images on the cpu back end, in a layer of one channel.
pub struct FullConvolutions {
    convolution: FullConvolution,
    hidden: Vec<f32>,
    /// Whether the back end would take the FFT for these sizes.
    pub prefers_fft: bool,
}

impl FullConvolutions {
    const ROWS: usize = 4;
    const FILTERS: usize = 16;
    /// How many one run does.
    pub const COUNT: usize = Self::ROWS * Self::FILTERS;

    /// For a square image and filter with these sides.
    pub fn new(image: usize, filter: usize, by_fft: bool, seed: u64) -> Self {
        let side = image + filter - 1;
        let shape = Shape::convolutional([side, side, 1], [filter; 2], Self::FILTERS);
        let convolution = FullConvolution::new(shape, first_state(&shape, seed), by_fft);
        let hidden = seeded_values(Self::ROWS * shape.hidden(), seed);
        Self { prefers_fft: convolution.prefers_fft(), convolution, hidden }
    }

    /// For each row, the sum of its filters' convolutions.
    pub fn run(&mut self) -> Result<Vec<f32>, RbmError> {
        Ok(self.convolution.run(&self.hidden)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_same_steps(network: &Network, rows: usize, methods: [Method; 2], tolerance: f64) {
        let [got, expected] = methods.map(|method| {
            let mut trainer = Trainer::new(network, method, rows, 3).unwrap();
            trainer.train().unwrap();
            trainer.last_step().unwrap()
        });
        for (got, expected) in got.iter().zip(&expected) {
            let error = relative_error(got, expected);
            assert!(error < tolerance, "{methods:?} differ by {error} on {}", network.name);
        }
    }

    #[test]
    fn every_rung_takes_the_steps_of_the_reference() {
        for network in
            [dense("dense", 30, 21, [0.0; 2]), convolutional("small", [3, 7, 10, 3], [0.0; 2])]
        {
            for sums in [Sums::Loops, Sums::Vectors, Sums::Library] {
                let methods = [Method::Baseline(sums), Method::Tuned(Backend::Reference)];
                assert_same_steps(&Network { batch: 5, ..network }, 12, methods, 1e-4);
            }
        }
    }

    #[test]
    fn both_ways_give_the_same_full_convolutions() {
        for (image, filter, _) in &CONVOLUTIONS[..5] {
            let [direct, by_fft] = [false, true]
                .map(|by_fft| FullConvolutions::new(*image, *filter, by_fft, 0).run().unwrap());
            assert!(relative_error(&by_fft, &direct) < 1e-5, "{image} by {filter}");
        }
    }

    /// Among a million samples one may fall the other way, so this is looser than rounding.
    #[test]
    #[ignore = "needs a GPU"]
    fn gpu_takes_the_steps_of_the_cpu_on_the_papers_networks() {
        NETWORKS.par_iter().for_each(|network| {
            let methods = [Backend::Cuda, Backend::Cpu].map(Method::Tuned);
            assert_same_steps(network, 2 * network.batch + 7, methods, 1e-2);
        });
    }
}
