//! Evaluates, explains and checks a rule base. With no back end given, the size of the work picks one.

mod check;
mod eval;
mod explain;

use std::time::Duration;

use sidestep_fuzzy::{Answers, Backend, DeviceError, Engine, RuleBase};

pub use self::check::check;
pub use self::eval::{Destination, Evaluated, Evaluation, evaluate_table, evaluate_table_by};
pub use self::explain::explain;

/// An engine on `backend`, or on the one that suits this many rows.
fn engine(rules: &RuleBase, rows: u64, backend: Option<Backend>) -> Result<Engine, DeviceError> {
    // A core takes about a nanosecond for each five words of the program.
    let words = rules.compile().program().words().len() as u64;
    let nanoseconds = rows.saturating_mul(words) / (5 * rayon::current_num_threads() as u64);
    Engine::new(
        rules,
        backend.unwrap_or_else(|| Backend::for_work(Duration::from_nanos(nanoseconds))),
    )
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
