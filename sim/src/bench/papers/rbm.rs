//! The networks and tables of Wicht et al.

use std::time::Duration;

use anyhow::{Result, ensure};
use rayon::ThreadPoolBuilder;
use serde_json::{Map, Value, json};
use sidestep_baselines::rbm::{
    CONVOLUTIONS, EPOCH, FullConvolutions, Method, NETWORKS, Network, Sums, Trainer, relative_error,
};
use sidestep_data::report::{Report, significant, table};
use sidestep_device::Backend;

use crate::bench::Options;
use crate::bench::times::Times;

/// A time is the median of up to this many runs, within a budget of time.
const RUNS: usize = 5;
const TIME_BUDGET: Duration = Duration::from_secs(1);
/// On the processor, a run has the whole batches that should take about this long.
const RUN_S: f64 = 0.1;
/// On the GPU, it has as many rows as make this many units of the larger side.
const UNITS_ON_GPU: usize = 1 << 27;

/// Which table to make.
#[derive(Clone, Copy, PartialEq)]
pub enum RbmTable {
    /// The time of an epoch.
    Epochs,
    /// That for each rung from plain loops to the tuned path.
    Ladder,
    /// Full convolutions, direct and by FFT.
    Convolutions,
}

/// The names of the paper's networks.
pub fn rbm_networks() -> impl Iterator<Item = &'static str> {
    NETWORKS.iter().map(|it| it.name)
}

/// Times the networks with these `names`, or all of them.
pub fn rbm(which: RbmTable, names: &[String], options: &Options) -> Result<Report> {
    let (on_cpu, seed) = (which != RbmTable::Epochs, options.seed);
    let backend = options.backend(if on_cpu { Duration::ZERO } else { Duration::MAX });
    ensure!(!on_cpu || backend == Backend::Cpu, "--ladder and --fft time only the cpu back end");
    let networks = NETWORKS.iter().filter(|it| names.is_empty() || names.contains(&it.name.into()));
    let rows: Vec<Value> = match which {
        RbmTable::Epochs => networks.map(|network| epoch(network, backend, seed)).collect(),
        RbmTable::Ladder => networks.map(|network| ladder(network, seed)).collect(),
        RbmTable::Convolutions => {
            on_threads(1, || CONVOLUTIONS.iter().map(|&sizes| convolutions(sizes, seed)).collect())
        }
    }?;
    let threads = rayon::current_num_threads();
    let text = table(&rows.iter().map(plain_fields).collect::<Vec<_>>());
    Ok(Report::new(
        json!({ "backend": backend.to_string(), "threads": threads, "rows": rows }),
        text,
    ))
}

fn plain_fields(row: &Value) -> Map<String, Value> {
    let fields = row.as_object().cloned().into_iter().flatten();
    fields.filter(|(_, value)| !value.is_array() && !value.is_object()).collect()
}

fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    ThreadPoolBuilder::new().num_threads(threads).build()?.install(work)
}

/// The first run warms up, and counts only if it has used up all the time.
fn median_s(mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    Ok(1e-6 * Times::within(TIME_BUDGET, 1..=RUNS + 1, 1, |_| work())?.median_us())
}

/// The last step of one pass over `rows` rows.
fn last_step(network: &Network, method: Method, rows: usize, seed: u64) -> Result<[Vec<f32>; 3]> {
    let mut trainer = Trainer::new(network, method, rows, seed)?;
    trainer.train()?;
    Ok(trainer.last_step()?)
}

/// Fails unless each method takes the reference's step for a row.
fn check(network: &Network, methods: &[Method], seed: u64) -> Result<()> {
    let expected = last_step(network, Method::Tuned(Backend::Reference), 1, seed)?;
    for &method in methods {
        for (got, expected) in last_step(network, method, 1, seed)?.iter().zip(&expected) {
            let error = relative_error(got, expected);
            ensure!(error < 1e-3, "{method:?} is {error:e} from the reference on {}", network.name);
        }
    }
    Ok(())
}

/// The seconds of an epoch, scaled from `rows` rows.
fn epoch_s(network: &Network, method: Method, rows: usize, seed: u64) -> Result<f64> {
    let mut trainer = Trainer::new(network, method, rows, seed)?;
    Ok(significant(median_s(|| Ok(trainer.train()?))? * EPOCH as f64 / rows as f64))
}

/// For a method that is `slowness` times slower than `cpu`.
fn rows_to_time(network: &Network, slowness: f64) -> usize {
    let row_s = slowness * network.shape.training_time(1).as_secs_f64();
    ((RUN_S / row_s) as usize).max(1).next_multiple_of(network.batch).min(EPOCH)
}

fn epoch(network: &Network, backend: Backend, seed: u64) -> Result<Value> {
    let (&Network { name, shape, batch, .. }, method) = (network, Method::Tuned(backend));
    let rows = match backend {
        Backend::Cuda => {
            let rows = UNITS_ON_GPU / shape.visible().max(shape.hidden());
            rows.next_multiple_of(batch).min(EPOCH)
        }
        Backend::Reference => rows_to_time(network, 30.0),
        _ => rows_to_time(network, 1.0),
    };
    check(network, &[method], seed)?;
    // With these, another program can check that it takes the same steps.
    let second_step = last_step(network, method, 2 * batch, seed)?;
    let spread =
        |part: &Vec<f32>| Vec::from_iter(part.iter().copied().step_by((part.len() / 256) | 1));
    Ok(json!({
        "network": name,
        "batch": batch,
        "rows_timed": rows,
        "epoch_s": epoch_s(network, method, rows, seed)?,
        "shape": shape,
        "second_step": second_step.each_ref().map(spread),
    }))
}

fn ladder(network: &Network, seed: u64) -> Result<Value> {
    let (all, by_row) = (rayon::current_num_threads(), Network { batch: 1, ..*network });
    let tuned = Method::Tuned(Backend::Cpu);
    let [loops, vectors, library] =
        [Sums::Loops, Sums::Vectors, Sums::Library].map(Method::Baseline);
    check(network, &[loops, vectors, library, tuned], seed)?;
    let mut row = json!({ "network": network.name });
    for (name, network, method, threads, slowness) in [
        ("loops_s", &by_row, loops, 1, 50.0),
        ("vectors_s", &by_row, vectors, 1, 15.0),
        ("batches_s", network, vectors, 1, 6.0),
        ("library_s", network, library, 1, 2.0),
        ("threads_s", network, library, all, 2.0),
        ("tuned_1_s", network, tuned, 1, 1.0),
        ("tuned_s", network, tuned, all, 1.0),
    ] {
        let time = || epoch_s(network, method, rows_to_time(network, slowness), seed);
        row[name] = on_threads(threads, time)?.into();
    }
    [row["paper_first_s"], row["paper_last_s"]] = network.paper_s.map(Value::from);
    Ok(row)
}

fn convolutions((image, filter, paper): (usize, usize, f64), seed: u64) -> Result<Value> {
    let mut ways = [false, true].map(|by_fft| FullConvolutions::new(image, filter, by_fft, seed));
    let error = relative_error(&ways[1].run()?, &ways[0].run()?);
    ensure!(error < 1e-4, "the FFT is {error:e} from the direct sum on an image of {image}");
    let [direct, by_fft] = ways.each_mut().map(|way| median_s(|| Ok(way.run().map(drop)?)));
    let [direct, by_fft] = [direct?, by_fft?].map(|s| 1e6 * s / FullConvolutions::COUNT as f64);
    Ok(json!({
        "image": image,
        "filter": filter,
        "direct_us": significant(direct),
        "by_fft_us": significant(by_fft),
        "speedup": significant(direct / by_fft),
        "paper_speedup": paper,
        "takes_fft": ways[0].prefers_fft,
    }))
}
