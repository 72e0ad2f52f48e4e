//! Evaluates a table or an array of inputs, and writes the answers.
//!
//! Reading, evaluating and writing each have a thread, with a batch or two between them, and the
//! pool's threads share the parsing, the rules and the formatting.

mod format;
mod inputs;
mod job;
mod printer;

use std::io::Write;
use std::panic::resume_unwind;
use std::path::Path;
use std::sync::mpsc::{Receiver, channel, sync_channel};

use anyhow::Result;
use sidestep_fuzzy::{Answers, Backend, Engine, RuleBase};

use self::format::Format;
use self::inputs::Inputs;
pub use self::job::{Evaluated, Evaluation};
pub use self::printer::Destination;
use self::printer::Printer;
use super::engine;

/// The inputs and answers of one batch, however long or wide the table is.
const NUMBERS_A_BATCH: usize = 1 << 20;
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
    let engine = engine(rules, bytes / (BYTES_A_CELL * rules.inputs().len() as u64), backend)?;
    let (mut inputs, mut more) = (Inputs::open(path, rules)?, Ok(true));
    let printer = Printer::start(to, format, engine.backend())?;
    let printer = std::thread::scope(|scope| {
        let (sender, batches) = sync_channel(1);
        let answering = scope
            .spawn(move || answer(engine.propagating_nan(), rules, batches, (format, printer)));
        while more == Ok(true) {
            let mut rows = Vec::new();
            more = inputs.read(&mut rows, rows_a_batch(rules) * rules.inputs().len());
            if sender.send(rows).is_err() {
                break;
            }
        }
        drop(sender);
        answering.join().unwrap_or_else(|panic| resume_unwind(panic))
    })?;
    printer.finish(more.is_ok())?;
    inputs.warn_of_gaps();
    Ok(more.map(drop)?)
}

/// Evaluates and prints `batches` until they end, and gives the printer back.
fn answer<'a, W: Write + Send>(
    mut engine: Engine,
    rules: &RuleBase,
    batches: Receiver<Vec<f32>>,
    (format, mut printer): (&Format, Printer<'a, W>),
) -> Result<Printer<'a, W>> {
    let (sender, texts) = sync_channel::<(Vec<_>, _)>(1);
    let (recycler, spent) = channel();
    std::thread::scope(|scope| {
        let printing = scope.spawn(move || {
            for (pieces, rows) in texts {
                printer.print(&pieces, rows)?;
                recycler.send(pieces).unwrap_or(());
            }
            Ok(printer)
        });
        let (sender, mut answers) = (sender, Answers::default());
        'batches: for rows in batches {
            for rows in rows.chunks(rows_a_batch(rules) * rules.inputs().len()) {
                engine.evaluate(rows, &mut answers)?;
                let mut pieces = spent.try_recv().unwrap_or_default();
                format.rows(&answers, &mut pieces);
                if sender.send((pieces, answers.fired.len())).is_err() {
                    break 'batches;
                }
            }
        }
        drop(sender);
        printing.join().unwrap_or_else(|panic| resume_unwind(panic))
    })
}

/// Like [`evaluate_table`], but it reads all the inputs first, and has `run` evaluate them, perhaps elsewhere.
pub fn evaluate_table_by(
    rules: &RuleBase,
    path: &Path,
    run: impl FnOnce(Evaluation) -> Result<(Evaluated, Backend)>,
    to: Destination<impl Write>,
) -> Result<()> {
    let (format, mut inputs) = (&to.format(rules)?, Inputs::open(path, rules)?);
    let (mut rows, mut more) = (Vec::new(), Ok(true));
    while more == Ok(true) {
        more = inputs.read(&mut rows, NUMBERS_A_BATCH);
    }
    inputs.warn_of_gaps();
    let (evaluated, backend) = run(Evaluation { rules: rules.clone(), rows })?;
    let (mut printer, mut pieces) = (Printer::start(to, format, backend)?, Vec::new());
    for answers in evaluated.batches(rules) {
        format.rows(&answers, &mut pieces);
        printer.print(&pieces, answers.fired.len())?;
    }
    printer.finish(more.is_ok())?;
    Ok(more.map(drop)?)
}

fn rows_a_batch(rules: &RuleBase) -> usize {
    NUMBERS_A_BATCH.div_ceil(rules.inputs().len() + 3 * rules.outputs().len())
}
