//! Evaluates a table or an array of inputs, and writes the answers.

mod conveyor;
mod format;
mod inputs;
mod job;
mod lanes;
mod printer;
mod remote;

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use sidestep_fuzzy::{Backend, RuleBase};

use self::inputs::Inputs;
pub use self::job::{Evaluated, Evaluation};
use self::lanes::convey;
pub use self::printer::Destination;
use self::printer::Printer;
pub use self::remote::{answer_request, evaluate_table_by};
use super::engine;

/// The inputs and answers of one batch, for each thread of the pool, however long or wide the table is.
const NUMBERS_A_THREAD: usize = 1 << 18;
/// About how much of a file one input takes.
const BYTES_A_CELL: u64 = 8;

/// Streams the inputs at `path` in batches. A stream still gets the answers to the rows before a bad one.
pub fn evaluate_table(
    rules: &RuleBase,
    path: &Path,
    backend: Option<Backend>,
    to: Destination<impl Write + Send>,
) -> Result<()> {
    let (format, bytes) = (&to.format(rules)?, path.metadata().map_or(0, |file| file.len()));
    let count = bytes / (BYTES_A_CELL * rules.inputs().len() as u64);
    let engine = engine(rules, count, backend)?;
    let (mut inputs, mut more) = (Inputs::open(path, rules)?, Ok(true));
    let mut printer = Printer::start(to, format, engine.backend())?;
    let read = |rows: &mut Vec<f32>, enough| {
        while rows.is_empty() && more == Ok(true) {
            more = inputs.read(rows, enough);
        }
    };
    convey((rules, engine), format, read, |text| printer.print(&text.pieces, text.rows))?;
    printer.finish(more.is_ok())?;
    inputs.warn_of_gaps();
    Ok(more.map(drop)?)
}

fn rows_a_batch(rules: &RuleBase) -> usize {
    (NUMBERS_A_THREAD * rayon::current_num_threads())
        .div_ceil(rules.inputs().len() + 3 * rules.outputs().len())
}
