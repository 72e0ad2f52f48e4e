//! `sidestep eval`.

mod gaps;
mod job;
mod printer;

use std::io;
use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::Result;
use sidestep_data::Table;
use sidestep_formats::FormatError;
use sidestep_fuzzy::{Answers, RuleBase, Variable};

pub use self::job::Evaluation;
use self::printer::Printer;
use crate::Aim;
use crate::flags::Common;
use crate::jobs::Via;
use crate::output::counted;
use crate::rule_base::{RuleBaseArgs, engine};

/// The inputs and answers that are in memory at once, however long or wide the table is.
const NUMBERS_A_BATCH: usize = 1 << 19;
/// About how much of a file one input takes.
const BYTES_A_CELL: u64 = 8;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    rules: RuleBaseArgs,
    /// A table with a column for each input, or - for standard input
    #[arg(value_name = "INPUTS.csv", default_value = "-")]
    inputs: PathBuf,
    #[command(flatten)]
    via: Via,
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    let rules = args.rules.load()?;
    let names: Vec<&str> = rules.inputs().iter().map(Variable::name).collect();
    let evaluate = if args.via.is_given() { on_daemon } else { as_they_come };
    evaluate(args, &rules, &names, common)?;
    Ok(Aim::Met)
}

fn as_they_come(args: &Args, rules: &RuleBase, names: &[&str], common: &Common) -> Result<()> {
    let bytes = args.inputs.metadata().map_or(0, |file| file.len());
    let mut engine = engine(rules, bytes / (BYTES_A_CELL * names.len() as u64), common)?;
    let mut table = Table::open(&args.inputs, names)?;
    let mut printer = Printer::start(io::stdout().lock(), rules, engine.backend(), common.json)?;
    let (mut rows, mut answers, mut more) = (Vec::new(), Answers::default(), Ok(true));
    let mut gap_count = 0;
    while more == Ok(true) {
        more = read_rows(&mut table, rows_a_batch(rules), &mut rows);
        gap_count += count_gaps(&rows, names);
        gaps::evaluate(&mut engine, rules, &rows, &mut answers)?;
        printer.print(&answers)?;
    }
    printer.finish()?;
    warn_of_gaps(args, &table, gap_count);
    Ok(more.map(drop)?)
}

fn on_daemon(args: &Args, rules: &RuleBase, names: &[&str], common: &Common) -> Result<()> {
    let (mut table, mut rows) = (Table::open(&args.inputs, names)?, Vec::new());
    let more = read_rows(&mut table, usize::MAX, &mut rows);
    warn_of_gaps(args, &table, count_gaps(&rows, names));
    let job = Evaluation { rules: rules.clone(), rows };
    let (evaluated, backend) = args.via.run(job, common, &mut |_, _| ControlFlow::Continue(()))?;
    let mut printer = Printer::start(io::stdout().lock(), rules, backend, common.json)?;
    evaluated.batches(rules).try_for_each(|answers| printer.print(&answers))?;
    printer.finish()?;
    Ok(more.map(drop)?)
}

fn count_gaps(rows: &[f32], names: &[&str]) -> usize {
    rows.chunks(names.len()).filter(|row| gaps::has_gap(row)).count()
}

fn warn_of_gaps(args: &Args, table: &Table, count: usize) {
    let path = args.inputs.display();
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

/// Fills `rows` with up to `most` rows, and says whether there may be more. The rows before a bad
/// one are kept, so that they are still answered.
fn read_rows(table: &mut Table, most: usize, rows: &mut Vec<f32>) -> Result<bool, FormatError> {
    rows.clear();
    for _ in 0..most {
        let whole = rows.len();
        if !table.read_row(rows).inspect_err(|_| rows.truncate(whole))? {
            return Ok(false);
        }
    }
    Ok(true)
}
