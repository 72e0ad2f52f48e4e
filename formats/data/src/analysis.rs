//! Evaluates, explains and checks a rule base. With no back end given, the size of the work picks one.

mod check;
mod eval;
mod explain;

use std::time::Duration;

use sidestep_formats::error::listed;
use sidestep_formats::text::same_name;
use sidestep_fuzzy::{Answers, Backend, DeviceError, Engine, RuleBase, Variable};

pub use self::check::check;
pub use self::eval::{
    Destination, Evaluated, Evaluation, answer_request, evaluate_table, evaluate_table_by,
};
pub use self::explain::explain;

/// About how long `engine`'s rules take for this many rows on the processor's current pool.
pub fn cpu_time(engine: &Engine, rows: u64) -> Duration {
    // A core takes about a nanosecond for each ten words of the program.
    let words = engine.program().words().len() as u64;
    Duration::from_nanos(rows.saturating_mul(words) / (10 * rayon::current_num_threads() as u64))
}

/// An engine on `backend`, or on the one that suits this many rows.
fn engine(rules: &RuleBase, rows: u64, backend: Option<Backend>) -> Result<Engine, DeviceError> {
    let engine = Engine::new(rules, backend.unwrap_or(Backend::Cpu))?;
    match backend.unwrap_or_else(|| Backend::for_work(cpu_time(&engine, rows))) {
        best if best == engine.backend() => Ok(engine),
        best => Engine::new(rules, best),
    }
}

/// The index of the input with this name, in any letter case.
pub fn input_named(rules: &RuleBase, name: &str) -> anyhow::Result<usize> {
    let names = || rules.inputs().iter().map(Variable::name);
    let found = names().position(|it| same_name(it, name.trim()));
    found.ok_or_else(|| {
        anyhow::anyhow!("there is no input `{name}`; the inputs are {}", listed(names()))
    })
}

/// The answers to `rows`, with NaN for an output that has none, and the back end that was used.
pub fn evaluate_showing_gaps(
    rules: &RuleBase,
    rows: &[Vec<f64>],
    backend: Option<Backend>,
) -> Result<(Answers, Backend), DeviceError> {
    let marked =
        rules.clone().with_inference(|it| (it.default, it.holds) = (Some(f64::NAN), false));
    let mut engine = engine(&marked.expect("NaN is a valid default"), rows.len() as u64, backend)?;
    let values: Vec<f32> = rows.iter().flatten().map(|&value| value as f32).collect();
    let mut answers = Answers::default();
    engine.evaluate(&values, &mut answers)?;
    Ok((answers, engine.backend()))
}
