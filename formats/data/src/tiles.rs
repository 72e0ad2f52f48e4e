//! Small images side by side in a PNG: a model's filters, or its samples.

use std::io::Cursor;
use std::path::Path;

use image::{ImageFormat, Rgb, RgbImage};
use sidestep_formats::error::Result;
use sidestep_formats::{FormatError, OutputFile};
use sidestep_rbm::dbn::{Matrix, Model, Visible};

/// Tiles are enlarged by a whole factor, to make the picture about this many pixels across.
const USUAL_SIDE: usize = 900;
/// Tiles are left out once the others have this many values.
const MAX_VALUES: usize = 1 << 22;
const GAP: usize = 2;
const GAP_COLOUR: Rgb<u8> = Rgb([70, 90, 120]);

/// Images of one size, with values from 0 for black to 1 for white.
pub struct Tiles {
    /// Their height, width and channels. Three channels or more are drawn in colour.
    image: [usize; 3],
    values: Vec<f32>,
}

impl Tiles {
    /// The weights of each hidden unit or filter of the first layer. Zero is grey, and each tile is
    /// scaled by its own maximum magnitude.
    pub fn of_filters(model: &Model) -> Self {
        let (shape, weights) = (model.layers[0].shape, &model.layers[0].parameters.weights);
        let filter = |index: usize| {
            let own = weights[index..].iter().step_by(shape.filters);
            let largest = own.clone().fold(f32::MIN_POSITIVE, |most, it| most.max(it.abs()));
            own.map(move |weight| 0.5 + 0.5 * weight / largest)
        };
        let patch = [shape.filter_height, shape.filter_width, shape.channels];
        let image = if shape.is_dense() { drawn_as(model) } else { patch };
        Self { image, values: (0..shape.filters).flat_map(filter).collect() }
    }

    /// Rows of a model's data. Gaussian values are shown to two standard deviations each way.
    pub fn of_samples(model: &Model, samples: &Matrix) -> Self {
        let input = &model.input;
        let channels = input.offsets.iter().zip(&input.scales).cycle();
        let shade = |(value, (offset, scale)): (&f32, (&f32, &f32))| match input.visible {
            Visible::Gaussian => 0.5 + 0.25 * (value - offset) / scale,
            _ => (value - offset) / scale,
        };
        Self {
            image: drawn_as(model),
            values: samples.values.iter().zip(channels).map(shade).collect(),
        }
    }

    /// Writes them as a PNG, row after row.
    pub fn write(&self, path: &Path) -> Result<()> {
        let [height, width, channels] = self.image;
        let size = height * width * channels;
        let count = (self.values.len() / size).min(MAX_VALUES.div_ceil(size));
        let across = (count * height / width).isqrt().clamp(1, count.max(1));
        let down = count.div_ceil(across);
        let zoom = (USUAL_SIDE / (across * width).max(down * height)).max(1);
        let (wide, tall) = (width * zoom + GAP, height * zoom + GAP);
        let (all_wide, all_tall) = ((across * wide + GAP) as u32, (down * tall + GAP) as u32);
        let mut picture = RgbImage::from_pixel(all_wide, all_tall, GAP_COLOUR);
        for (index, tile) in self.values.chunks(size).take(count).enumerate() {
            let (left, top) = (index % across * wide + GAP, index / across * tall + GAP);
            for (x, y) in (0..height * zoom).flat_map(|y| (0..width * zoom).map(move |x| (x, y))) {
                let pixel = &tile[(y / zoom * width + x / zoom) * channels..][..channels];
                let colour = pixel.first_chunk().copied().unwrap_or([pixel[0]; 3]);
                let colour = Rgb(colour.map(|shade| (255.0 * shade).round() as u8));
                picture.put_pixel((left + x) as u32, (top + y) as u32, colour);
            }
        }
        let mut bytes = Cursor::new(Vec::new());
        picture.write_to(&mut bytes, ImageFormat::Png).map_err(|it| FormatError::new(path, it))?;
        OutputFile::save(path, bytes.get_ref())
    }
}

/// A row that is not an image is drawn as a strip, and a scan as one strip for each sensor.
fn drawn_as(model: &Model) -> [usize; 3] {
    let (input, strips) = (&model.input, model.sensors.as_ref().map_or(1, |code| code.sensors));
    if input.is_image() { input.image } else { [strips, input.columns() / strips, 1] }
}
