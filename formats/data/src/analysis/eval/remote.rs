//! Has another process evaluate a table.
//!
//! A request is a [`Heading`] in postcard, and then the rows. Its answer is the chosen columns, row after
//! row. Both are bare little-endian `f32`s, which neither side decodes more than a batch of at a time.

use std::io::Write;
use std::ops::ControlFlow;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use sidestep_device::Progress;
use sidestep_formats::rules_as_toml;
use sidestep_fuzzy::{Backend, RuleBase};

use super::format::{Format, Style};
use super::inputs::Inputs;
use super::lanes::{Text, convey};
use super::printer::{Destination, Printer};
use super::{engine, rows_a_batch};

/// An array is read this many values at a time, which stay in the cache.
const VALUES_A_READ: usize = 1 << 16;

#[derive(Serialize, Deserialize)]
struct Heading {
    #[serde(with = "rules_as_toml")]
    rules: RuleBase,
    columns: Vec<String>,
}

/// Like [`super::evaluate_table`], but it reads all the inputs first, and has `send` take them to
/// [`answer_request`].
pub fn evaluate_table_by(
    rules: &RuleBase,
    path: &Path,
    send: impl FnOnce(Vec<u8>) -> Result<(Vec<u8>, Backend)>,
    to: Destination<impl Write>,
) -> Result<()> {
    let (format, mut inputs) = (&to.format(rules)?, Inputs::open(path, rules)?);
    let heading = Heading { rules: rules.clone(), columns: to.columns.into() };
    let mut request = postcard::to_extend(&heading, Vec::new())?;
    let (mut values, mut count, mut more) = (Vec::new(), 0, Ok(true));
    while more == Ok(true) {
        values.clear();
        more = inputs.read(&mut values, VALUES_A_READ);
        request.extend(Vec::from_iter(values.iter().map(|it| it.to_le_bytes())).as_flattened());
        count += values.len() / rules.inputs().len();
    }
    inputs.warn_of_gaps();

    let ((array, backend), row_bytes) = (send(request)?, format.row_bytes());
    ensure!(
        array.len() == count * row_bytes,
        "the answer does not have the {count} rows asked for"
    );
    let (mut printer, mut pieces) = (Printer::start(to, format, backend)?, Vec::new());
    for batch in array.chunks(rows_a_batch(rules) * row_bytes) {
        let rows = batch.len() / row_bytes;
        if format.style == Style::Npy {
            printer.print(&[batch], rows)?;
        } else {
            format.rows_of_array(batch, &mut pieces);
            printer.print(&pieces, rows)?;
        }
    }
    printer.finish(more.is_ok())?;
    Ok(more.map(drop)?)
}

/// Writes the answer to `out` batch after batch, until `watch` breaks.
pub fn answer_request(
    request: &[u8],
    backend: Option<Backend>,
    mut watch: impl FnMut(Progress) -> ControlFlow<()>,
    mut out: impl Write + Send,
) -> Result<Backend> {
    let (Heading { rules, columns }, bytes) =
        postcard::take_from_bytes(request).context("the request does not begin with rules")?;
    let (format, inputs) = (Format::new(Style::Npy, &rules, &columns)?, rules.inputs().len());
    let is_whole = bytes.len().is_multiple_of(size_of::<f32>() * inputs);
    ensure!(is_whole, "{} bytes are not rows of {inputs} numbers", bytes.len());
    let mut left = bytes.as_chunks().0;
    let total = (left.len() / inputs) as u64;
    let engine = engine(&rules, total, backend)?;
    let backend = engine.backend();
    let read = |rows: &mut Vec<f32>, enough: usize| {
        let done = total - (left.len() / inputs) as u64;
        if watch(Progress { done, total: Some(total), figure: None }).is_continue() {
            let batch;
            (batch, left) = left.split_at(enough.min(left.len()));
            rows.extend(batch.iter().map(|&value| f32::from_le_bytes(value)));
        }
    };
    let write = |text: &Text| Ok(text.pieces.iter().try_for_each(|it| out.write_all(it))?);
    convey((&rules, engine), &format, read, write).map(|()| backend)
}
