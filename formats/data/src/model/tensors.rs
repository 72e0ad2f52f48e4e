//! Named tensors of `f32` in a safetensors file, with one text beside them.

use std::collections::HashMap;
use std::io::Read;

use safetensors::tensor::{Metadata, TensorView};
use safetensors::{Dtype, SafeTensorError};
use sidestep_rbm::dbn::{Parameters, Shape};

use super::Parsed;
use crate::dataset::{from_bytes, to_bytes};

const KEY: &str = "sidestep";
const MAX_HEADER_BYTES: u64 = 1 << 20;
/// An upper bound on the largest model, with its classifier, its velocities and its chains.
const MAX_DATA_BYTES: u64 = 8 << 30;

/// The name and the axes of a layer's weights, of its visible biases and of its hidden biases.
fn layout(layer: &str, shape: &Shape) -> [(String, Vec<usize>); 3] {
    let filter = [shape.filter_height, shape.filter_width];
    let filter = if shape.is_dense() { &[][..] } else { &filter };
    [
        (format!("{layer}.weights"), [filter, &[shape.channels, shape.filters]].concat()),
        (format!("{layer}.visible_bias"), vec![shape.channels]),
        (format!("{layer}.hidden_bias"), vec![shape.filters]),
    ]
}

#[derive(Default)]
pub(super) struct Writer(Vec<(String, Vec<usize>, Vec<u8>)>);

impl Writer {
    pub fn add(&mut self, name: String, axes: Vec<usize>, values: &[f32]) {
        self.0.push((name, axes, to_bytes(values)));
    }

    pub fn add_parameters(&mut self, layer: &str, shape: &Shape, parameters: &Parameters) {
        let Parameters { weights, visible_bias, hidden_bias } = parameters;
        let parts = layout(layer, shape).into_iter().zip([weights, visible_bias, hidden_bias]);
        parts.for_each(|((name, axes), values)| self.add(name, axes, values));
    }

    pub fn finish(&self, text: String) -> Result<Vec<u8>, SafeTensorError> {
        let mut views = Vec::new();
        for (name, axes, bytes) in &self.0 {
            views.push((name, TensorView::new(Dtype::F32, axes.clone(), bytes)?));
        }
        safetensors::serialize(views, Some(HashMap::from([(KEY.into(), text)])))
    }
}

pub(super) struct Reader {
    header: Metadata,
    data: Vec<u8>,
}

impl Reader {
    /// Also returns the metadata text. The header is validated before the data is read, and memory
    /// is allocated only as bytes arrive.
    pub fn new(mut bytes: impl Read) -> Parsed<(String, Self)> {
        let mut up_to = |length: u64| {
            let mut part = Vec::new();
            let read = bytes.by_ref().take(length).read_to_end(&mut part);
            read.map(|_| part).map_err(|error| format!("cannot be read: {error}"))
        };
        let length = up_to(8)?.try_into().ok().map(u64::from_le_bytes);
        let length = length.filter(|&length| length <= MAX_HEADER_BYTES);
        let length = length.ok_or("it is not a model: it does not begin as safetensors do")?;
        let header: Metadata = serde_json::from_slice(&up_to(length)?)
            .map_err(|error| format!("it is not a model, or its header is damaged: {error}"))?;
        let text = header.metadata().as_ref().and_then(|texts| texts.get(KEY)).cloned();
        let text = text.ok_or("it holds safetensors, but not those of `sidestep rbm train`")?;
        let claim = header.data_len() as u64;
        let misfit = |but: &str| format!("its header says {claim} bytes of tensors, {but}").into();
        if claim > MAX_DATA_BYTES {
            return Err(misfit("which no model has"));
        }
        let data = up_to(claim + 1)?;
        match data.len() as u64 {
            length if length < claim => Err(misfit(&format!("but it ends after {length}"))),
            length if length > claim => Err(misfit("but more follows them")),
            _ => Ok((text, Self { header, data })),
        }
    }

    pub fn get(&self, name: &str, axes: &[usize]) -> Parsed<Vec<f32>> {
        let info = self.header.info(name).ok_or(format!("it has no tensor `{name}`"))?;
        if info.dtype != Dtype::F32 || info.shape != axes {
            let (dtype, found) = (info.dtype, &info.shape[..info.shape.len().min(8)]);
            return Err(format!("`{name}` should be F32 {axes:?}, but is {dtype} {found:?}").into());
        }
        let (start, end) = info.data_offsets;
        Ok(from_bytes(&self.data[start..end]).collect())
    }

    /// A tensor of any number of rows.
    pub fn rows(&self, name: &str, columns: usize) -> Parsed<Vec<f32>> {
        let rows = self.header.info(name).and_then(|info| info.shape.first());
        self.get(name, &[rows.copied().unwrap_or_default(), columns])
    }

    pub fn parameters(&self, layer: &str, shape: &Shape) -> Parsed<Parameters> {
        let [weights, visible, hidden] =
            layout(layer, shape).map(|(name, axes)| self.get(&name, &axes));
        Ok(Parameters { weights: weights?, visible_bias: visible?, hidden_bias: hidden? })
    }
}
