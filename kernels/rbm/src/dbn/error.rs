//! Why a model cannot be made, trained or used.

use crate::RbmError;

/// Why a model cannot be made, trained or used.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum DbnError {
    /// A layer of the stack is not valid.
    #[error("layer {number}: {cause}")]
    Layer {
        /// Its place in the stack, from 1.
        number: usize,
        /// What is wrong with it.
        cause: String,
    },
    /// The parts of a model do not fit together.
    #[error("the model's {0}")]
    Model(&'static str),
    /// The rows are not as wide as the model's input.
    #[error("the model takes rows of {expected} values, but these have {found}")]
    Columns {
        /// What the model takes.
        expected: usize,
        /// What the rows have.
        found: usize,
    },
    /// There are no rows, or too many.
    #[error("expected from 1 to {} rows", u32::MAX)]
    Rows,
    /// The rows' store has failed.
    #[error("the rows cannot be read: {0}")]
    Unreadable(String),
    /// The labels do not go with the rows.
    #[error("there are {rows} rows, but {labels} labels")]
    Labels {
        /// How many rows there are.
        rows: usize,
        /// How many labels.
        labels: usize,
    },
    /// The labels are all alike, or nearly all different.
    #[error(
        "the labels must name from 2 to {most} classes, but name {0}",
        most = crate::dbn::Classifier::MAX_CLASSES
    )]
    Classes(usize),
    /// Training would resume with different data.
    #[error("the model's training was under way on other rows or labels, and needs the same")]
    OtherData,
    /// The model has never been fine-tuned.
    #[error("the model cannot classify, as it was trained without labels")]
    NoClassifier,
    /// The model did not learn from a robot's scans.
    #[error("the model was not trained on a log's scans")]
    NoSensors,
    /// The scans are of another robot.
    #[error("the model has {expected} sensors, but these scans have {found}")]
    Sensors {
        /// How many the model has.
        expected: usize,
        /// How many a scan has.
        found: usize,
    },
    /// There is too little in some scans to learn from.
    #[error("there are too few scans, or their ranges never vary")]
    NoRanges,
    /// Some weights are no longer finite.
    #[error("training has diverged: try a lower learning rate")]
    Diverged,
    /// A setting is out of range, or a back end has failed.
    #[error(transparent)]
    Rbm(#[from] RbmError),
}

pub(crate) type Result<T> = std::result::Result<T, DbnError>;

pub(crate) fn require(holds: bool, fault: &'static str) -> Result<()> {
    if holds { Ok(()) } else { Err(DbnError::Model(fault)) }
}
