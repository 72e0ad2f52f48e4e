//! Overlaps the reading, the evaluation and the writing of batches.
//!
//! One thread reads batches and deals them to a few *lanes* in turn. Each lane has a thread and an engine,
//! and evaluates and formats its batches. Another thread collects them in the same order, and writes them.
//! The pool's threads share the parsing, the rules and the formatting, so one lane's work fills the gaps
//! that the end of another's batch leaves.

use std::cell::LazyCell;
use std::panic::resume_unwind;

use anyhow::Result;
use sidestep_fuzzy::{Answers, Backend, DeviceError, Engine, RuleBase};

use super::conveyor::{Consumer, Producer, conveyor};
use super::format::Format;
use super::rows_a_batch;

/// One lane may be waiting for the reader and one for the writer, while a third keeps the pool busy.
const LANES: usize = 3;

/// Evaluates what `read` appends, about so many values at a time, until it appends nothing. Each lane's
/// engine is like the `first`.
pub(super) fn convey(
    (rules, first): (&RuleBase, Engine),
    format: &Format,
    mut read: impl FnMut(&mut Vec<f32>, usize),
    write: impl FnMut(&Text) -> Result<()> + Send,
) -> Result<()> {
    let (backend, mut first) = (first.backend(), Some(first));
    // An output that holds its last answer needs its rows in order.
    let holds = rules.outputs().iter().any(|output| output.inference().holds);
    let lanes = if holds || backend == Backend::Cuda { 1 } else { LANES };
    let batch = rows_a_batch(rules) * rules.inputs().len();
    std::thread::scope(|scope| {
        let (mut readers, mut texts, mut threads) = (Vec::new(), Vec::new(), Vec::new());
        for _ in 0..lanes {
            let ((reader, rows), (formatted, text), engine) =
                (conveyor(), conveyor(), first.take());
            let engine = move || engine.map_or_else(|| Engine::new(rules, backend), Ok);
            threads.push(scope.spawn(move || answer(engine, (format, batch), rows, formatted)));
            readers.push(reader);
            texts.push(text);
        }
        threads.push(scope.spawn(|| collect(texts, write)));
        for reader in readers.iter().cycle() {
            let mut rows: Vec<f32> = reader.buffer();
            rows.clear();
            read(&mut rows, batch);
            if rows.is_empty() || !reader.send(rows) {
                break;
            }
        }
        drop(readers);
        threads
            .into_iter()
            .try_for_each(|it| it.join().unwrap_or_else(|panic| resume_unwind(panic)))
    })
}

/// The bytes of some answers.
#[derive(Default)]
pub(super) struct Text {
    pub pieces: Vec<Vec<u8>>,
    pub rows: usize,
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

/// Writes each lane's answers in turn, until one has no more.
fn collect(lanes: Vec<Consumer<Text>>, mut write: impl FnMut(&Text) -> Result<()>) -> Result<()> {
    let mut turn = 0;
    let mut write = |text: &Text| write(text).map(|()| text.ends_turn);
    while let Some(ends_turn) = lanes[turn].next(&mut write).transpose()? {
        turn = (turn + usize::from(ends_turn)) % lanes.len();
    }
    Ok(())
}
