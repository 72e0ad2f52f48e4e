//! A layer's parameters, which threads share for the upward and downward passes.

use fearless_simd::Level;

use super::fourier::Fourier;
use super::links::Links;
use super::units;
use crate::engine::Output;
use crate::{Parameters, Shape, Units};

/// The method of the full convolution, with the weights in its layout.
enum DownMethod {
    Direct(Vec<f32>),
    Fourier(Fourier),
}

pub(super) struct Model {
    pub shape: Shape,
    pub level: Level,
    pub links: Links,
    parameters: Parameters,
    down_method: DownMethod,
    /// Whether `down_method` has the current weights.
    is_ready: bool,
}

impl Model {
    pub fn new(shape: Shape, parameters: Parameters, by_fft: bool) -> Self {
        let level = Level::new();
        let down_method = if by_fft {
            DownMethod::Fourier(Fourier::new(shape, level))
        } else {
            DownMethod::Direct(Vec::new())
        };
        Self { shape, level, links: Links::new(shape), parameters, down_method, is_ready: false }
    }

    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    /// The parameters to change, and the links to do it by.
    pub fn edit(&mut self) -> (&mut Parameters, &Links) {
        self.is_ready = false;
        (&mut self.parameters, &self.links)
    }

    /// Call this between a change and [`Self::down`].
    pub fn ready(&mut self) -> &Self {
        match &mut self.down_method {
            _ if self.is_ready => {}
            DownMethod::Direct(flipped) => self.links.flip(&self.parameters.weights, flipped),
            DownMethod::Fourier(fourier) => fourier.set_weights(&self.parameters.weights),
        }
        self.is_ready = true;
        self
    }

    pub fn up(&self, visible: &[f32], hidden: &mut [f32], output: Output) {
        units::begin(hidden, self.shape.hidden(), &self.parameters.hidden_bias, output);
        self.links.add_up(visible, &self.parameters.weights, hidden);
        units::finish(self.level, hidden, Units::Binary, output);
    }

    pub fn down(&self, hidden: &[f32], visible: &mut [f32], output: Output) {
        assert!(self.is_ready, "the weights for going down are stale");
        units::begin(visible, self.shape.visible(), &self.parameters.visible_bias, output);
        match &self.down_method {
            DownMethod::Direct(flipped) => self.links.add_down(hidden, flipped, visible),
            DownMethod::Fourier(fourier) => fourier.add_down(hidden, visible),
        }
        units::finish(self.level, visible, self.shape.units, output);
    }
}
