//! Evaluates a table of inputs, and prints the answers as CSV or as JSON.

mod gaps;
mod job;
mod printer;

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use sidestep_formats::FormatError;
use sidestep_fuzzy::{Answers, Backend, RuleBase, Variable};

pub use self::job::{Evaluated, Evaluation};
use self::printer::Printer;
use super::engine;
use crate::Table;
use crate::report::counted;

/// The inputs and answers that are in memory at once, however long or wide the table is.
const NUMBERS_A_BATCH: usize = 1 << 19;
/// About how much of a file one input takes.
const BYTES_A_CELL: u64 = 8;

/// Streams the table at `path` in batches. The rows before a bad one are still answered.
pub fn evaluate_table(
    rules: &RuleBase,
    path: &Path,
    backend: Option<Backend>,
    (out, is_json): (impl Write, bool),
) -> Result<()> {
    let (names, bytes) = (&input_names(rules), path.metadata().map_or(0, |file| file.len()));
    let mut engine = engine(rules, bytes / (BYTES_A_CELL * names.len() as u64), backend)?;
    let mut table = Table::open(path, names)?;
    let mut printer = Printer::start(out, rules, engine.backend(), is_json)?;
    let (mut rows, mut answers, mut more) = (Vec::new(), Answers::default(), Ok(true));
    let mut gap_count = 0;
    while more == Ok(true) {
        more = read_rows(&mut table, rows_a_batch(rules), &mut rows);
        gap_count += count_gaps(&rows, names);
        gaps::evaluate(&mut engine, rules, &rows, &mut answers)?;
        printer.print(&answers)?;
    }
    printer.finish()?;
    warn_of_gaps(path, &table, gap_count);
    Ok(more.map(drop)?)
}

/// Likewise, but it reads the whole table first, and has `run` evaluate it, perhaps elsewhere.
pub fn evaluate_table_by(
    rules: &RuleBase,
    path: &Path,
    run: impl FnOnce(Evaluation) -> Result<(Evaluated, Backend)>,
    (out, is_json): (impl Write, bool),
) -> Result<()> {
    let names = &input_names(rules);
    let (mut table, mut rows) = (Table::open(path, names)?, Vec::new());
    let more = read_rows(&mut table, usize::MAX, &mut rows);
    warn_of_gaps(path, &table, count_gaps(&rows, names));
    let (evaluated, backend) = run(Evaluation { rules: rules.clone(), rows })?;
    let mut printer = Printer::start(out, rules, backend, is_json)?;
    evaluated.batches(rules).try_for_each(|answers| printer.print(&answers))?;
    printer.finish()?;
    Ok(more.map(drop)?)
}

fn input_names(rules: &RuleBase) -> Vec<&str> {
    rules.inputs().iter().map(Variable::name).collect()
}

fn count_gaps(rows: &[f32], names: &[&str]) -> usize {
    rows.chunks(names.len()).filter(|row| gaps::has_gap(row)).count()
}

fn warn_of_gaps(path: &Path, table: &Table, count: usize) {
    let path = path.display();
    if count > 0 {
        let rows = counted(count, "row");
        log::warn!("{path}: an input is missing in {rows}, for which the answer is NaN");
    }
    if let count @ 1.. = table.empty_rows() {
        let rows = counted(count, "row");
        log::warn!(
            "{path}: no answer is printed for {rows} of empty cells; write `nan` to get one"
        );
    }
}

fn rows_a_batch(rules: &RuleBase) -> usize {
    NUMBERS_A_BATCH.div_ceil(rules.inputs().len() + 3 * rules.outputs().len())
}

/// Fills `rows` with up to `limit` rows, and says whether there may be more. It keeps the rows
/// before a bad one.
fn read_rows(table: &mut Table, limit: usize, rows: &mut Vec<f32>) -> Result<bool, FormatError> {
    rows.clear();
    for _ in 0..limit {
        let whole = rows.len();
        if !table.read_row(rows).inspect_err(|_| rows.truncate(whole))? {
            return Ok(false);
        }
    }
    Ok(true)
}
