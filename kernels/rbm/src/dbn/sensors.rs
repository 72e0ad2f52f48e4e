//! Learns a robot's normal ranges, and then flags a faulty sensor and fills it in.
//!
//! Scans are the rows of a [`Matrix`], in metres, with a column for each sensor. As in REP 117, NaN
//! is no reading, +∞ is clear and -∞ is too close. An RBM learns what each sensor reads, and how
//! much that changes, together with all the others. A [`Monitor`] tests each sensor for the signs
//! of a fault, and asks the RBM which of those are normal and what the sensor should read.

mod belief;
mod code;
mod median;
mod monitor;
mod signs;
mod trial;

use std::ops::ControlFlow;

use sidestep_device::{Backend, Progress, Workload};

pub use self::code::Code;
use self::code::Coded;
pub use self::monitor::{Fault, Monitor, Verdict};
pub use self::trial::{Detection, Outcome, Trial};
use crate::dbn::error::Result;
use crate::dbn::{Design, Input, Matrix, Model, Rows, Settings, Trained, Training, Visible};

/// The one layer of a usual model.
pub const USUAL_DESIGN: Design = Design::dense(128);

/// An untrained model of `scans`. It must have one dense layer.
pub fn model(scans: &Matrix, designs: &[Design], settings: Settings) -> Result<Model> {
    let code = Code::fit(scans)?;
    let units = code.units();
    let (offsets, scales) = (vec![0.0; units], vec![1.0; units]);
    let input = Input { visible: Visible::Binary, image: [1, 1, units], offsets, scales };
    let model = Model { sensors: Some(code), ..Model::new(input, designs, settings)? };
    model.check().map(|()| model)
}

/// Trains such a model, and then sets its alarms so that none would ring for `scans`.
pub fn learn(
    model: Model,
    scans: &Matrix,
    backend: Backend,
    watch: impl FnMut(Progress) -> ControlFlow<()>,
) -> Result<Trained> {
    let code = Code::of(&model, scans)?.clone();
    let rows = Coded { code: &code, scans };
    let mut trained = Training::new(model, &rows, None, backend)?.run(watch)?;
    let mut monitor = Monitor::new(&trained.model)?;
    let thresholds = monitor.calibrate((0..scans.count()).map(|index| scans.row(index)));
    trained.model.sensors = Some(Code { thresholds, ..code });
    Ok(trained)
}
