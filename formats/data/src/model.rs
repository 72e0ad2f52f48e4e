//! RBMs and their stacks, as safetensors. `docs/reference/rbm.md` lists the tensors.
//!
//! Everything but the tensors is JSON, under the single metadata key `sidestep`. The library writes
//! multiple keys in arbitrary order, so equal models would not give equal files.

mod tensors;

use std::path::Path;

use serde::{Deserialize, Serialize};
use sidestep_formats::error::Result;
use sidestep_formats::{FormatError, OutputFile, files};
use sidestep_rbm::dbn::{
    Checkpoint, Classifier, Design, Input, Model, Motion, Place, Settings, Shape, Tier, Visible,
    sensors,
};

use self::tensors::{Reader, Writer};

const VERSION: u32 = 2;

/// The field that every version has.
#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

#[derive(Serialize, Deserialize)]
struct Description {
    version: u32,
    visible: Visible,
    image: [usize; 3],
    /// Each as `--layers` takes it.
    layers: Vec<String>,
    classes: Option<Vec<i32>>,
    sensors: Option<sensors::Code>,
    settings: Settings,
    place: Place,
    digest: u64,
    /// The step count of each layer that is being trained.
    steps: Vec<u64>,
}

/// Writes a model, with the checkpoint that is needed to resume its training.
pub fn write_model(path: &Path, model: &Model) -> Result<()> {
    let Model { input, layers, classifier, sensors, checkpoint } = model;
    let description = Description {
        version: VERSION,
        visible: input.visible,
        image: input.image,
        layers: model.designs().iter().map(Design::to_string).collect(),
        classes: classifier.as_ref().map(|classifier| classifier.classes.clone()),
        sensors: sensors.clone(),
        settings: checkpoint.settings,
        place: checkpoint.place,
        digest: checkpoint.digest,
        steps: checkpoint.motions.iter().map(|motion| motion.steps).collect(),
    };
    let mut tensors = Writer::default();
    tensors.add("input.offset".into(), vec![input.offsets.len()], &input.offsets);
    tensors.add("input.scale".into(), vec![input.scales.len()], &input.scales);
    let tuned = classifier.as_ref().map_or(&[][..], |classifier| &classifier.layers);
    for (group, tiers) in [("layers", &layers[..]), ("classifier", tuned)] {
        for (index, tier) in tiers.iter().enumerate() {
            tensors.add_parameters(&format!("{group}.{index}"), &tier.shape, &tier.parameters);
        }
    }
    for (index, (motion, tier)) in checkpoint.motions.iter().zip(model.learning()).enumerate() {
        tensors.add_parameters(&format!("velocity.{index}"), &tier.shape, &motion.velocity);
        let hidden = tier.shape.hidden();
        let axes = vec![motion.chains.len() / hidden, hidden];
        tensors.add(format!("chains.{index}"), axes, &motion.chains);
    }
    let text = serde_json::to_string(&description).expect("its keys are all strings");
    OutputFile::save(path, tensors.finish(text).map_err(|cause| FormatError::new(path, cause))?)
}

/// Reads a model, which has passed [`Model::check`].
pub fn read_model(path: &Path) -> Result<Model> {
    parse(files::open(path)?).map_err(|cause| FormatError::new(path, cause))
}

/// A result whose error is only a message.
type Parsed<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn parse(bytes: impl std::io::Read) -> Parsed<Model> {
    let (text, tensors) = Reader::new(bytes)?;
    let damaged = |error| format!("its description is damaged: {error}");
    let Versioned { version } = serde_json::from_str(&text).map_err(damaged)?;
    if !(1..=VERSION).contains(&version) {
        let cause = format!(
            "it has version {version} of the format, and this Sidestep reads up to {VERSION}"
        );
        return Err(cause.into());
    }
    let Description {
        visible,
        image,
        layers,
        classes,
        sensors,
        settings,
        place,
        digest,
        steps,
        ..
    } = serde_json::from_str(&text).map_err(damaged)?;
    let input = Input {
        visible,
        image,
        offsets: tensors.get("input.offset", &image[2..])?,
        scales: tensors.get("input.scale", &image[2..])?,
    };
    let designs = layers.iter().map(|layer| layer.parse().map_err(Into::into));
    let designs: Vec<Design> = designs.collect::<Parsed<_>>()?;
    let tiers = |group: &str, classes: Option<usize>| -> Parsed<Vec<Tier>> {
        let tier = |(index, shape): (usize, Shape)| {
            let parameters = tensors.parameters(&format!("{group}.{index}"), &shape)?;
            Ok(Tier { shape, pool: designs.get(index).map_or(1, |it| it.pool), parameters })
        };
        Model::shapes(&input, &designs, classes)?.into_iter().enumerate().map(tier).collect()
    };
    let classifier = classes.map(|classes| {
        tiers("classifier", Some(classes.len())).map(|layers| Classifier { classes, layers })
    });
    let (layers, classifier) = (tiers("layers", None)?, classifier.transpose()?);
    let checkpoint = Checkpoint { settings, place, digest, motions: Vec::new() };
    let mut model = Model { input, layers, classifier, sensors, checkpoint };
    // The layers in training are known only once the checkpoint's position has been validated.
    model.check()?;
    let motion = |(index, (tier, steps)): (usize, (&Tier, u64))| {
        let velocity = tensors.parameters(&format!("velocity.{index}"), &tier.shape)?;
        let chains = tensors.rows(&format!("chains.{index}"), tier.shape.hidden())?;
        Ok(Motion { velocity, chains, steps })
    };
    let motions = model.learning().iter().zip(steps).enumerate().map(motion);
    model.checkpoint.motions = motions.collect::<Parsed<_>>()?;
    model.check()?;
    Ok(model)
}
