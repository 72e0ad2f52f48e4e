//! Max pooling between convolutional layers. Squares at the far edges may be cut short.

use crate::Shape;

/// The pooling of one layer's hidden rows.
#[derive(Clone, Copy)]
pub(crate) struct Pool {
    input: [usize; 3],
    side: usize,
}

impl Pool {
    pub fn new(shape: &Shape, side: usize) -> Self {
        Self { input: [shape.hidden_height(), shape.hidden_width(), shape.filters], side }
    }

    /// The height, width and channels of what it gives.
    pub fn output(self) -> [usize; 3] {
        let [height, width, channels] = self.input;
        [height.div_ceil(self.side), width.div_ceil(self.side), channels]
    }

    /// The maximum in each square of `hidden`, which are probabilities.
    pub fn up(self, hidden: &[f32]) -> Vec<f32> {
        let channels = self.input[2];
        let rows = hidden.len() / self.input.iter().product::<usize>();
        let mut pooled = vec![0.0_f32; rows * self.output().iter().product::<usize>()];
        for (pixel, start) in hidden.chunks(channels).zip(self.squares(rows)) {
            for (most, &value) in pooled[start..].iter_mut().zip(pixel) {
                *most = most.max(value);
            }
        }
        pooled
    }

    /// Upsamples `pooled`, by repeating each value over its square.
    pub fn down(self, pooled: &[f32]) -> Vec<f32> {
        let rows = pooled.len() / self.output().iter().product::<usize>();
        self.squares(rows).flat_map(|start| &pooled[start..][..self.input[2]]).copied().collect()
    }

    /// Routes each of `gradients` to the first unit that gave its square's value in `pooled`.
    pub fn backward(self, hidden: &[f32], pooled: &[f32], mut gradients: Vec<f32>) -> Vec<f32> {
        let channels = self.input[2];
        let rows = hidden.len() / self.input.iter().product::<usize>();
        let mut handed = Vec::with_capacity(hidden.len());
        for (pixel, start) in hidden.chunks(channels).zip(self.squares(rows)) {
            let square = pooled[start..].iter().zip(&mut gradients[start..]);
            handed.extend(pixel.iter().zip(square).map(|(value, (most, gradient))| {
                if value == most { std::mem::take(gradient) } else { 0.0 }
            }));
        }
        handed
    }

    /// For each pixel of `rows` hidden rows, where its square's values start.
    fn squares(self, rows: usize) -> impl Iterator<Item = usize> {
        let ([height, width, channels], [tall, wide, _]) = (self.input, self.output());
        (0..rows * height).flat_map(move |line| {
            let first = (line / height * tall + line % height / self.side) * wide;
            (0..width).map(move |x| (first + x / self.side) * channels)
        })
    }
}
