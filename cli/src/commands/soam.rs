//! `sidestep soam`. `docs/reference/soam.md` describes it.

mod report;
mod walls;

use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use indicatif::ProgressBar;
use serde::{Deserialize, Serialize};
use sidestep_data::{MeshPicture, check_mesh_path, read_mesh, write_mesh};
use sidestep_device::{Backend, Workload};
use sidestep_formats::paths::may_hold;
use sidestep_formats::{OutputFile, claims};
use sidestep_soam::{Ending, Form, Growth, Mesh, Outcome, Settings, Shape};

use super::replay::{LogFlags, Window};
use crate::Aim;
use crate::flags::Common;
use crate::jobs::{Interrupt, Job, Via, Watch};
use crate::output::files::Output;

#[derive(clap::Args)]
#[command(mut_group("Window", |group| group.requires("scans")))]
#[command(mut_group("LogFlags", |group| group.requires("scans")))]
pub struct Args {
    /// A PLY, OBJ, OFF or XYZ file; or with --scans, a log
    points: PathBuf,
    /// Write the mesh, as .ply, .obj or .off
    #[arg(long, value_name = "MESH")]
    out: Output,
    /// Draw it there [default: the mesh's name with .svg added]
    #[arg(long, value_name = "FILE.svg")]
    picture: Option<Output>,
    /// What the points lie on [default: closed, or a network if they are all at one height]
    #[arg(long, ignore_case = true)]
    shape: Option<ShapeChoice>,
    /// The furthest that a point may be from the mesh's vertices, in the input's units [default:
    /// 16% of its size, 2% for curves, or 0.25 m for a log]
    #[arg(long, value_name = "LENGTH")]
    spacing: Option<f32>,
    /// Use only the input's vertices, even if it has faces
    #[arg(long)]
    vertices: bool,
    /// How signals are taken
    #[arg(long, default_value = "multi-signal", ignore_case = true)]
    form: FormChoice,
    /// The signals that an attempt may take [default: by the size of the net]
    #[arg(long, value_name = "N")]
    signals: Option<u64>,
    /// How many attempts it may make
    #[arg(long, value_name = "N", default_value_t = Settings::default().attempts)]
    attempts: u32,
    /// Outline the walls that the log's scans hit
    #[arg(long)]
    scans: bool,
    #[command(flatten)]
    log: LogFlags,
    #[command(flatten)]
    window: Window,
    #[command(flatten)]
    via: Via,
}

#[derive(Clone, Copy, ValueEnum)]
enum ShapeChoice {
    /// Surfaces with no rim; small gaps are bridged
    Closed,
    /// Surfaces that may have rims
    Open,
    /// Closed curves
    Loops,
    /// Curves that may have ends
    Curves,
    /// Curves that may also branch, as walls do
    Network,
}

#[derive(Clone, Copy, ValueEnum)]
enum FormChoice {
    /// Many at once, on any back end
    MultiSignal,
    /// One at a time, measuring the distance to every unit
    Sequential,
    /// One at a time, with a hash index of the units
    Indexed,
}

impl Args {
    fn load(&self, seed: u64) -> Result<Reconstruction> {
        let (mut input, spacing) = if self.scans {
            let spacing = self.spacing.unwrap_or(walls::DEFAULT_SPACING_M);
            let hits =
                sidestep_replay::returns(&self.log.open(&self.points)?, &self.window.times_s()?)?;
            let cloud = walls::cloud(&hits, spacing);
            ensure!(!cloud.vertices.is_empty(), "{}: its scans hit no wall", self.points.display());
            (cloud, Some(spacing))
        } else {
            (read_mesh(&self.points)?, self.spacing)
        };
        if self.vertices {
            input.faces.clear();
        }
        let is_drawing = input.is_flat() && input.faces.is_empty();
        let usual_shape = if is_drawing { ShapeChoice::Network } else { ShapeChoice::Closed };
        let shape = match self.shape.unwrap_or(usual_shape) {
            ShapeChoice::Closed => Shape::Closed,
            ShapeChoice::Open => Shape::Open,
            ShapeChoice::Loops => Shape::Loops,
            ShapeChoice::Curves => Shape::Curves,
            ShapeChoice::Network => Shape::Network,
        };
        let form = match self.form {
            FormChoice::MultiSignal => Form::MultiSignal,
            FormChoice::Sequential => Form::Sequential,
            FormChoice::Indexed => Form::Indexed,
        };
        let (signals, attempts) = (self.signals, self.attempts);
        Ok(Reconstruction {
            settings: Settings { shape, form, spacing, signals, attempts, seed },
            input,
        })
    }
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    let usual_picture = args.out.with_added_extension("svg");
    let picture = match args.picture.as_deref() {
        Some(path) => path,
        None => {
            claims::output(&usual_picture, "the default of --picture").map(|()| &usual_picture)?
        }
    };
    ensure!(may_hold(picture, "svg"), "{}: the picture is written as .svg", picture.display());
    check_mesh_path(&args.out)?;
    OutputFile::check(picture)?;

    let job = args.load(common.seed)?;
    let (shape, input) = (job.settings.shape, job.input.vertices.clone());
    let (interrupt, spinner) = (Interrupt::default(), ProgressBar::new_spinner());
    let grown = args.via.run(job, common, &mut |_, note| {
        spinner.set_message(note.to_owned());
        interrupt.check()
    });
    spinner.finish_and_clear();
    let (outcome, backend) = grown.with_context(|| args.points.display().to_string())?;

    let Outcome { mesh, faults, .. } = &outcome;
    write_mesh(&args.out, mesh)?;
    let caption = &report::headline(&outcome, shape);
    OutputFile::save(picture, MeshPicture { caption, input: &input, mesh, faults }.to_svg())?;
    let wrote = format!("Wrote {} and {}.", args.out.display(), picture.display());
    let text = format!("{}\n{wrote}", report::text(&outcome, shape, backend));
    common.print(&report::json(&outcome, backend), &text)?;
    Ok(Aim::met_if(matches!(outcome.ending, Ending::Converged(_))))
}

#[derive(Serialize, Deserialize)]
pub struct Reconstruction {
    settings: Settings,
    input: Mesh,
}

impl Job for Reconstruction {
    const KIND: &str = "soam/1";
    type Output = Outcome;

    fn run(self, common: &Common, watch: Watch) -> Result<(Outcome, Backend)> {
        let mut growth = Growth::new(self.input, self.settings, common.chosen_backend())?;
        while let ControlFlow::Continue(progress) = growth.step()? {
            let (attempt, units) = (growth.attempt(), growth.units());
            let wrong = (progress.figure.unwrap_or_default() * units as f64).round();
            let note = format!("attempt {attempt}: {units} units, of which {wrong} are unfinished");
            if watch(progress, &note).is_break() {
                break;
            }
        }
        Ok(growth.finish()?)
    }
}
