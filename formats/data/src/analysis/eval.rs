//! Evaluates a table or an array of inputs, and writes the answers.
//!
//! One thread reads batches and deals them to a few *lanes* in turn. Each lane has a thread and an engine,
//! and evaluates and formats its batches. Another thread collects them in the same order, and writes them.
//! The pool's threads share the parsing, the rules and the formatting, so one lane's work fills the gaps
//! that the end of another's batch leaves.

mod conveyor;
mod format;
mod inputs;
mod job;
mod printer;

use std::cell::LazyCell;
use std::io::Write;
use std::panic::resume_unwind;
use std::path::Path;

use anyhow::Result;
use sidestep_fuzzy::{Answers, Backend, DeviceError, Engine, RuleBase};

use self::conveyor::{Consumer, Producer, conveyor};
use self::format::Format;
use self::inputs::Inputs;
pub use self::job::{Evaluated, Evaluation};
pub use self::printer::Destination;
use self::printer::Printer;
use super::engine;

/// The inputs and answers of one batch, for each thread of the pool, however long or wide the table is.
const NUMBERS_A_THREAD: usize = 1 << 18;
/// One lane may be waiting for the reader and one for the writer, while a third keeps the pool busy.
const LANES: usize = 3;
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
    let first = engine(rules, count, backend)?;
    let (backend, mut first) = (first.backend(), Some(first));
    let (mut inputs, mut more) = (Inputs::open(path, rules)?, Ok(true));
    let mut printer = Printer::start(to, format, backend)?;
    // An output that holds its last answer needs its rows in order.
    let holds = rules.outputs().iter().any(|output| output.inference().holds);
    let lanes = if holds || backend == Backend::Cuda { 1 } else { LANES };
    let batch = rows_a_batch(rules) * rules.inputs().len();
    std::thread::scope(|scope| {
        let (mut readers, mut texts, mut threads) = (Vec::new(), Vec::new(), Vec::new());
        for _ in 0..lanes {
            let ((read, rows), (formatted, text), engine) = (conveyor(), conveyor(), first.take());
            let engine = move || engine.map_or_else(|| Engine::new(rules, backend), Ok);
            threads.push(scope.spawn(move || answer(engine, (format, batch), rows, formatted)));
            readers.push(read);
            texts.push(text);
        }
        threads.push(scope.spawn(|| print(&mut printer, texts)));
        for read in readers.iter().cycle() {
            let mut rows: Vec<f32> = read.buffer();
            rows.clear();
            while rows.is_empty() && more == Ok(true) {
                more = inputs.read(&mut rows, batch);
            }
            if rows.is_empty() || !read.send(rows) {
                break;
            }
        }
        drop(readers);
        threads
            .into_iter()
            .try_for_each(|it| it.join().unwrap_or_else(|panic| resume_unwind(panic)))
    })?;
    printer.finish(more.is_ok())?;
    inputs.warn_of_gaps();
    Ok(more.map(drop)?)
}

/// The bytes of some answers.
#[derive(Default)]
struct Text {
    pieces: Vec<Vec<u8>>,
    rows: usize,
    /// Whether it is the last for what its lane was dealt.
    ends_turn: bool,
}

/// Runs a lane, at most `batch` values at a time. It makes its engine only if it is dealt any rows.
fn answer(
    engine: impl FnOnce() -> Result<Engine, DeviceError>,
    (format, batch): (&Format, usize),
    dealt: Consumer<Vec<f32>>,
    texts: Producer<Text>,
) -> Result<()> {
    let mut engine = LazyCell::new(|| engine().map(Engine::propagating_nan));
    let mut answers = Answers::default();
    let mut take = |rows: &Vec<f32>| -> Result<bool> {
        let engine = LazyCell::force_mut(&mut engine).as_mut().map_err(|error| error.clone())?;
        for (part, left) in rows.chunks(batch).zip((0..rows.len().div_ceil(batch)).rev()) {
            engine.evaluate(part, &mut answers)?;
            let mut text = texts.buffer();
            format.rows(&answers, &mut text.pieces);
            (text.rows, text.ends_turn) = (answers.fired.len(), left == 0);
            if !texts.send(text) {
                return Ok(false);
            }
        }
        Ok(true)
    };
    while dealt.next(&mut take).transpose()? == Some(true) {}
    Ok(())
}

/// Prints each lane's answers in turn, until one has no more.
fn print<W: Write>(printer: &mut Printer<W>, lanes: Vec<Consumer<Text>>) -> Result<()> {
    let mut turn = 0;
    let mut print = |text: &Text| printer.print(&text.pieces, text.rows).map(|()| text.ends_turn);
    while let Some(ends_turn) = lanes[turn].next(&mut print).transpose()? {
        turn = (turn + usize::from(ends_turn)) % lanes.len();
    }
    Ok(())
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
        more = inputs.read(&mut rows, NUMBERS_A_THREAD);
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
    (NUMBERS_A_THREAD * rayon::current_num_threads())
        .div_ceil(rules.inputs().len() + 3 * rules.outputs().len())
}
