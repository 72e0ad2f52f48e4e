//! From the data's own values to those of the visible units, and back.

use serde::{Deserialize, Serialize};

use crate::Units;
use crate::dbn::Rows;
use crate::dbn::error::{Result, require};

/// An image has no more channels than this, which tells its channels from its width.
const MAX_CHANNELS: usize = 4;
/// Rows with no axes are not taken for smaller square images than this.
const MIN_SIDE: usize = 8;

/// What the values of the data are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Visible {
    /// On above the middle of their range, and otherwise off.
    Binary,
    /// The probability that a binary unit is on, as a share of their range.
    Grey,
    /// Real numbers, each with a mean and a standard deviation.
    Gaussian,
}

/// The form and the scale of a model's data. A unit has `(value - offset) / scale`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Input {
    /// What the values are.
    pub visible: Visible,
    /// The height, width and channels of a row. One that is no image is a single pixel.
    pub image: [usize; 3],
    /// One for each channel.
    pub offsets: Vec<f32>,
    /// One for each channel.
    pub scales: Vec<f32>,
}

impl Input {
    /// Fits `rows`, each of which has these `axes`.
    ///
    /// Unless `visible` says otherwise, values that are all 0 or 1 are binary. Those within 0 to 1
    /// are grey, as are images of whole numbers within 0 to 255. Any others are Gaussian.
    /// A square number of binary or grey columns is taken for an image.
    pub fn fit(rows: &dyn Rows, axes: &[usize], visible: Option<Visible>) -> Result<Self> {
        let stated = stated_image(axes, rows.columns());
        rows.check(stated.iter().product::<usize>().max(1))?;
        let statistics = Statistics::of(rows, stated[2])?;
        let (least, most) = (statistics.least.min(0.0), statistics.most.max(1.0));
        let side = rows.columns().isqrt();
        let is_square = axes.len() == 1 && side * side == rows.columns() && side >= MIN_SIDE;
        let is_picture = (stated[1] > 1 || is_square) && statistics.is_whole && most <= 255.0;
        let visible = visible.unwrap_or(match (least, most) {
            (0.0, 1.0) if statistics.is_whole => Visible::Binary,
            (0.0, _) if most == 1.0 || is_picture => Visible::Grey,
            _ => Visible::Gaussian,
        });
        // Gaussian columns each need their own scale, which the pixels of an image do not have.
        let is_flattened = is_square && visible != Visible::Gaussian;
        let image = if is_flattened { [side, side, 1] } else { stated };
        let (offsets, scales) = match visible {
            Visible::Gaussian => statistics.moments.iter().map(Moments::mean_and_deviation).unzip(),
            _ => (vec![least; image[2]], vec![(most - least).min(f32::MAX); image[2]]),
        };
        Ok(Self { visible, image, offsets, scales })
    }

    /// How many values a row has.
    pub fn columns(&self) -> usize {
        self.image.iter().fold(1, |all, &axis| all.saturating_mul(axis))
    }

    /// Whether a row is an image, and not a list.
    pub fn is_image(&self) -> bool {
        self.image[1] > 1
    }

    pub(crate) fn units(&self) -> Units {
        if self.visible == Visible::Gaussian { Units::Gaussian } else { Units::Binary }
    }

    pub(crate) fn check(&self) -> Result<()> {
        let Self { image, offsets, scales, .. } = self;
        let are_valid = offsets.iter().all(|offset| offset.is_finite())
            && scales.iter().all(|&scale| scale > 0.0 && scale.is_finite());
        require([offsets.len(), scales.len()] == [image[2]; 2], "input lacks a channel's scale")?;
        require(are_valid, "input has a scale or an offset that is out of range")
    }

    /// Rows of data as rows of visible units. Binary units clamp values to their range.
    pub(crate) fn encode(&self, mut values: Vec<f32>) -> Vec<f32> {
        self.map(&mut values, |value, offset, scale| (value - offset) / scale);
        match self.visible {
            Visible::Binary => values.iter_mut().for_each(|unit| *unit = f32::from(*unit > 0.5)),
            Visible::Grey => values.iter_mut().for_each(|unit| *unit = unit.clamp(0.0, 1.0)),
            Visible::Gaussian => {}
        }
        values
    }

    pub(crate) fn decode(&self, mut units: Vec<f32>) -> Vec<f32> {
        self.map(&mut units, |unit, offset, scale| unit * scale + offset);
        units
    }

    fn map(&self, values: &mut [f32], change: impl Fn(f32, f32, f32) -> f32) {
        let channels = self.offsets.iter().zip(&self.scales).cycle();
        for (value, (&offset, &scale)) in values.iter_mut().zip(channels) {
            *value = change(*value, offset, scale);
        }
    }
}

fn stated_image(axes: &[usize], columns: usize) -> [usize; 3] {
    match *axes {
        [height, width] | [1, height, width] if width > 1 => [height, width, 1],
        [height, width, channels] if width > 1 && channels <= MAX_CHANNELS => {
            [height, width, channels]
        }
        _ => [1, 1, columns],
    }
}

/// The statistics from one pass over the rows.
struct Statistics {
    least: f32,
    most: f32,
    is_whole: bool,
    /// The moments of each channel.
    moments: Vec<Moments>,
}

impl Statistics {
    fn of(rows: &dyn Rows, channels: usize) -> Result<Self> {
        let (least, most, moments) = (f32::MAX, f32::MIN, vec![Moments::default(); channels]);
        let mut statistics = Self { least, most, is_whole: true, moments };
        for block in rows.blocks() {
            for pixel in block?.chunks(channels) {
                for (&value, moments) in pixel.iter().zip(&mut statistics.moments) {
                    (statistics.least, statistics.most) =
                        (statistics.least.min(value), statistics.most.max(value));
                    statistics.is_whole &= value == value as i32 as f32;
                    moments.add(value.into());
                }
            }
        }
        Ok(statistics)
    }
}

/// Sums about the first value, which stay accurate for data that lies far from zero.
#[derive(Clone, Default)]
struct Moments {
    first: Option<f64>,
    count: f64,
    sum: f64,
    squares: f64,
}

impl Moments {
    fn add(&mut self, value: f64) {
        let gap = value - *self.first.get_or_insert(value);
        self.count += 1.0;
        self.sum += gap;
        self.squares += gap * gap;
    }

    /// A channel that never changes is given a deviation of 1.
    fn mean_and_deviation(&self) -> (f32, f32) {
        let gap = self.sum / self.count;
        let deviation = (self.squares / self.count - gap * gap).sqrt() as f32;
        let mean = (self.first.unwrap_or_default() + gap) as f32;
        (mean, if deviation.is_normal() { deviation } else { 1.0 })
    }
}
