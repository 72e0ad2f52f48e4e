//! A stack of layers as plain data, with its training's checkpoint.

use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::dbn::error::{Result, require};
use crate::dbn::pool::Pool;
use crate::dbn::settings::{Place, Purpose};
use crate::dbn::{DbnError, Design, Input, Settings, sensors};
use crate::{Parameters, Shape, Units};

/// The standard deviation of the first weights, as in Hinton's practical guide.
const FIRST_DEVIATION: f32 = 0.01;

/// An RBM, or a stack of them. One that comes from outside must pass [`Self::check`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Model {
    /// The form and the scale of its data.
    pub input: Input,
    /// From the one that sees the data up.
    pub layers: Vec<Tier>,
    /// What fine-tuning has made of the layers.
    pub classifier: Option<Classifier>,
    /// How a robot's scans become its data, if they do.
    pub sensors: Option<sensors::Code>,
    /// What its training needs to resume.
    pub checkpoint: Checkpoint,
}

/// One RBM of a stack.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tier {
    /// Its sizes.
    pub shape: Shape,
    /// The side of the max-pooling window.
    pub pool: usize,
    /// What it has learnt.
    pub parameters: Parameters,
}

/// A copy of the layers with a softmax on top. The originals stay a model of the data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Classifier {
    /// The label of each output.
    pub classes: Vec<i32>,
    /// The copies, and then the softmax's.
    pub layers: Vec<Tier>,
}

/// What training needs to resume.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    /// How it trains.
    pub settings: Settings,
    /// How far it has come.
    pub place: Place,
    /// A checksum of the data of the stage, once that has begun.
    pub digest: u64,
    /// One for each layer that the stage changes, once it has begun.
    pub motions: Vec<Motion>,
}

/// A learning layer's optimiser state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Motion {
    /// The last change to each parameter.
    pub velocity: Parameters,
    /// The hidden states of any persistent chains.
    pub chains: Vec<f32>,
    /// The mini-batches so far.
    pub steps: u64,
}

impl Classifier {
    /// The maximum number of classes. More than this are likely to be no labels at all.
    pub const MAX_CLASSES: usize = 10_000;
}

impl Tier {
    /// How a user would describe it.
    pub fn design(&self) -> Design {
        let filter = (!self.shape.is_dense()).then_some(self.shape.filter_width);
        Design { hidden: self.shape.filters, filter, pool: self.pool }
    }

    pub(crate) fn pooling(&self) -> Pool {
        Pool::new(&self.shape, self.pool)
    }
}

impl Model {
    /// The maximum layers in a stack.
    const MAX_LAYERS: usize = 32;
    /// The maximum weights in all of them. With fine-tuning, their file takes 12 bytes for each.
    const MAX_WEIGHTS: u64 = 1 << 28;

    /// A stack with small random weights, at the start of its training.
    pub fn new(input: Input, designs: &[Design], settings: Settings) -> Result<Self> {
        let mut layers = Vec::new();
        for (shape, design) in Self::shapes(&input, designs, None)?.into_iter().zip(designs) {
            let seed = settings.rng(Purpose::Weights, layers.len(), 0).random();
            let parameters = Parameters::random(&shape, FIRST_DEVIATION, seed);
            layers.push(Tier { shape, pool: design.pool, parameters });
        }
        let checkpoint =
            Checkpoint { settings, place: Place::default(), digest: 0, motions: Vec::new() };
        let model = Self { input, layers, classifier: None, sensors: None, checkpoint };
        model.check().map(|()| model)
    }

    /// The shapes of a stack of these layers, with a softmax over any `classes` as the last.
    pub fn shapes(input: &Input, designs: &[Design], classes: Option<usize>) -> Result<Vec<Shape>> {
        let are_few = (1..=Self::MAX_LAYERS).contains(&designs.len());
        require(are_few, "layers must number from 1 to 32")?;
        let (mut image, mut units, mut shapes) = (input.image, input.units(), Vec::new());
        for (design, number) in designs.iter().copied().chain(classes.map(Design::dense)).zip(1..) {
            let shape = design.shape(image, units);
            let shape = shape.map_err(|cause| DbnError::Layer { number, cause })?;
            (image, units) = (Pool::new(&shape, design.pool).output(), Units::Binary);
            shapes.push(shape);
        }
        let weights: u64 = shapes.iter().map(|shape| shape.weights() as u64).sum();
        require(weights <= Self::MAX_WEIGHTS, "weights must number no more than 2²⁸")?;
        Ok(shapes)
    }

    /// How a user would describe its layers.
    pub fn designs(&self) -> Vec<Design> {
        self.layers.iter().map(Tier::design).collect()
    }

    /// Whether its training has had all the epochs that were asked for.
    pub fn is_trained(&self) -> bool {
        self.checkpoint.place.stage + 1 >= self.layers.len() && self.is_stage_over()
    }

    /// The epochs that a stage is to have.
    pub fn epochs(&self, stage: usize) -> u32 {
        let Settings { epochs, fine_epochs, .. } = self.checkpoint.settings;
        if stage < self.layers.len() { epochs } else { fine_epochs }
    }

    pub(crate) fn is_stage_over(&self) -> bool {
        let Place { stage, epoch, .. } = self.checkpoint.place;
        epoch >= self.epochs(stage)
    }

    /// The layers that the present stage changes.
    pub fn learning(&self) -> &[Tier] {
        match &self.classifier {
            Some(classifier) => &classifier.layers,
            None => std::slice::from_ref(&self.layers[self.checkpoint.place.stage]),
        }
    }

    /// Whether its parts fit together.
    pub fn check(&self) -> Result<()> {
        let Checkpoint { settings, place, motions, .. } = &self.checkpoint;
        self.input.check()?;
        self.check_layers(&self.layers, None)?;
        if let Some(Classifier { classes, layers }) = &self.classifier {
            require(classes.is_sorted_by(|a, b| a < b), "classes are out of order")?;
            self.check_layers(layers, Some(classes.len()))?;
        }
        let stages = 0..self.layers.len();
        let is_in_place = match self.classifier {
            Some(_) => place.stage == stages.end,
            None => stages.contains(&place.stage),
        };
        require(is_in_place, "training is at a stage that it does not have")?;
        let learning = self.learning();
        require([0, learning.len()].contains(&motions.len()), "training lacks a layer")?;
        for (Motion { velocity, .. }, tier) in motions.iter().zip(learning) {
            check_parameters(velocity, &tier.shape)?;
        }
        self.layers.iter().try_for_each(|tier| settings.check(&tier.shape))?;
        self.sensors.as_ref().map_or(Ok(()), |code| code.check(self))
    }

    fn check_layers(&self, layers: &[Tier], classes: Option<usize>) -> Result<()> {
        let shapes = Self::shapes(&self.input, &self.designs(), classes)?;
        let pools = self.layers.iter().map(|tier| tier.pool).chain([1]);
        let expected = shapes.into_iter().zip(pools);
        let do_fit = expected.eq(layers.iter().map(|tier| (tier.shape, tier.pool)));
        require(do_fit, "layers do not fit each other")?;
        layers.iter().try_for_each(|tier| check_parameters(&tier.parameters, &tier.shape))
    }
}

fn check_parameters(parameters: &Parameters, shape: &Shape) -> Result<()> {
    let Parameters { weights, visible_bias, hidden_bias } = parameters;
    let lengths = [weights, visible_bias, hidden_bias].map(Vec::len);
    let expected = [shape.weights(), shape.channels, shape.filters];
    require(lengths == expected, "weights do not fit their layer")?;
    require(parameters.is_finite(), "weights are not all finite")
}
