//! `sidestep bench soam`: Parigi et al.'s table of time by phase, on this machine.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use clap::value_parser;
use serde_json::{Map, Value, json};
use sidestep_data::{MeshFile, read_mesh};
use sidestep_device::{Backend, Workload};
use sidestep_soam::{Effort, Ending, Form, Growth, Mesh, Outcome, Settings, lattice};

use crate::Aim;
use crate::flags::Common;
use crate::output::files::Output;
use crate::output::{significant, table};

#[derive(clap::Args)]
pub struct Args {
    /// A closed surface [default: a lattice of genus 22]
    points: Option<PathBuf>,
    /// How many times longer than thick the lattice's bars are
    #[arg(long, value_name = "N", default_value_t = 60, conflicts_with = "points")]
    #[arg(value_parser = value_parser!(u8).range(2..=64))]
    slenderness: u8,
    /// Write the lattice, as .ply, .obj or .off, and time nothing
    #[arg(long, value_name = "MESH", conflicts_with = "points")]
    save: Option<Output>,
}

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

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    if let Some(path) = &args.save {
        MeshFile::create(path)?.finish(&lattice(args.slenderness))?;
        common.print(&json!({ "backend": "cpu" }), &format!("Wrote {}.", path.display()))?;
        return Ok(Aim::Met);
    }
    let input = args.points.as_deref().map_or_else(|| Ok(lattice(args.slenderness)), read_mesh)?;
    let bench = Bench { input, settings: Settings { seed: common.seed, ..Settings::default() } };
    let backend = common.backend(Duration::MAX);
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
    common.print(&json, &format!("{}\n\nThe genus is {genus}. {note}", table(&rows)))?;
    Ok(Aim::Met)
}
