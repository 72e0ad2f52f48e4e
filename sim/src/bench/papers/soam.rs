//! Parigi et al.'s table of time by phase.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use serde_json::{Map, Value, json};
use sidestep_data::report::{Report, significant, table};
use sidestep_device::{Backend, Workload};
use sidestep_soam::{Effort, Ending, Form, Growth, Mesh, Outcome, Settings};

use crate::bench::Options;

/// The forms that would be slow over a whole run are timed on this many signals, or a few more.
const SAMPLE: u64 = 200_000;

struct Bench {
    input: Mesh,
    settings: Settings,
}

impl Bench {
    /// A whole run, and the time that it took with any opening of a GPU.
    fn whole(&self, backend: Backend) -> Result<(Outcome, Duration)> {
        let began = Instant::now();
        let growth = Growth::new(self.input.clone(), self.settings, Some(backend))?;
        Ok((growth.run(|_| ControlFlow::Continue(()))?.0, began.elapsed()))
    }

    /// Grows the net for `signals` on `quickest`, and then times some more in another form.
    fn sample(
        &self,
        signals: u64,
        quickest: Backend,
        form: (Form, Backend),
    ) -> Result<(Effort, usize)> {
        let mut growth = Growth::new(self.input.clone(), self.settings, Some(quickest))?;
        while growth.effort().signals < signals && growth.step()?.is_continue() {}
        growth.go_on_as(form.0, form.1)?;
        let before = growth.effort();
        while growth.effort().signals < before.signals + SAMPLE && growth.step()?.is_continue() {}
        Ok((growth.effort().since(before), growth.units()))
    }
}

fn row(name: &str, effort: Effort, units: usize, wall: Option<Duration>) -> Map<String, Value> {
    let each_ns = |time: Duration| significant(1e9 * time.as_secs_f64() / effort.signals as f64);
    let Value::Object(row) = json!({
        "form": name,
        "units": units,
        "rounds": effort.rounds,
        "signals": effort.signals,
        "discarded": effort.discarded,
        "sample_ns": each_ns(effort.sampling),
        "find_ns": each_ns(effort.finding),
        "update_ns": each_ns(effort.updating()),
        "signal_ns": each_ns(effort.total),
        "converged_s": wall.map(|wall| significant(wall.as_secs_f64())),
    }) else {
        unreachable!("it is written as an object")
    };
    row
}

/// `input` is a closed surface.
pub fn soam(input: Mesh, options: &Options) -> Result<Report> {
    let bench = Bench { input, settings: Settings { seed: options.seed, ..Settings::default() } };
    let backend = options.backend(Duration::MAX);
    let (outcome, wall) = bench.whole(backend)?;
    let Ending::Converged(topology) = outcome.ending else { bail!("it does not converge") };
    let (units, half) = (outcome.mesh.vertices.len(), outcome.effort.signals / 2);

    let mut rows = Vec::new();
    for (name, form) in [
        ("sequential", (Form::Sequential, Backend::Cpu)),
        ("indexed", (Form::Indexed, Backend::Cpu)),
        ("multi-signal reference", (Form::MultiSignal, Backend::Reference)),
    ] {
        let (effort, units) = bench.sample(half, backend, form)?;
        rows.push(row(name, effort, units, None));
    }
    if backend == Backend::Cuda {
        let (other, wall) = bench.whole(Backend::Cpu)?;
        ensure!(other.mesh == outcome.mesh, "cpu and cuda grew different meshes");
        rows.push(row("multi-signal cpu", other.effort, units, Some(wall)));
    }
    rows.push(row(&format!("multi-signal {backend}"), outcome.effort, units, Some(wall)));

    let genus = topology.genus.unwrap_or_default();
    let json = json!({ "backend": backend.to_string(), "genus": genus, "rows": rows });
    let note = "Times are for each signal. The first three rows are samples from half-way.";
    Ok(Report::new(json, format!("{}\n\nThe genus is {genus}. {note}", table(&rows))))
}
