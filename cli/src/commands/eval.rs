//! `sidestep eval`.

mod printer;

use std::io;
use std::path::PathBuf;

use anyhow::Result;
use sidestep_formats::Table;
use sidestep_fuzzy::{Answers, Variable};

use self::printer::Printer;
use crate::Aim;
use crate::flags::Common;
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
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    let rules = args.rules.load()?;
    let names: Vec<&str> = rules.inputs().iter().map(Variable::name).collect();
    let bytes = args.inputs.metadata().map_or(0, |file| file.len());
    let mut engine = engine(&rules, bytes / (BYTES_A_CELL * names.len() as u64), common)?;
    let mut table = Table::open(&args.inputs, &names)?;
    let mut printer = Printer::start(io::stdout().lock(), &rules, engine.backend(), common.json)?;

    let rows_a_batch = NUMBERS_A_BATCH.div_ceil(names.len() + 3 * rules.outputs().len());
    let (mut rows, mut answers, mut more) = (Vec::new(), Answers::default(), Ok(true));
    while more == Ok(true) {
        rows.clear();
        while more == Ok(true) && rows.len() < rows_a_batch * names.len() {
            more = table.read_row(&mut rows);
        }
        // The rows before a bad one are still answered.
        rows.truncate(rows.len() - rows.len() % names.len());
        engine.evaluate(&rows, &mut answers)?;
        printer.print(&answers)?;
    }
    printer.finish()?;
    more?;
    Ok(Aim::Met)
}
