//! What to train, and for how long.

use anyhow::{Result, ensure};
use clap::ValueEnum;
use sidestep_rbm::dbn::{Design, Model, Settings, Visible};

#[derive(Clone, Copy, ValueEnum)]
enum VisibleChoice {
    /// On above the middle of their range, and otherwise off
    Binary,
    /// Shades, taken as the chance that a unit is on
    #[value(alias = "gray")]
    Grey,
    /// Real numbers, which are standardised
    Gaussian,
}

/// The settings that a model keeps for good.
#[derive(clap::Args)]
pub struct Recipe {
    /// Hidden units, as in 500,500; 32c5p2 is 32 filters of 5 × 5, pooled over 2 × 2 [default: one
    /// layer of up to 500]
    #[arg(long, value_name = "SIZES", value_delimiter = ',')]
    layers: Vec<Design>,
    /// What the values are [default: binary if all are 0 or 1, grey for images and within 0 to 1,
    /// or else gaussian]
    #[arg(long, value_name = "KIND", ignore_case = true)]
    visible: Option<VisibleChoice>,
    /// The rows of a mini-batch
    #[arg(long, value_name = "N", default_value_t = Settings::default().batch)]
    batch: usize,
    /// The first learning rate of each layer; Gaussian units take a tenth of it [default: 0.05, or
    /// 0.005 with --persistent]
    #[arg(long, value_name = "X")]
    rate: Option<f32>,
    /// That of fine-tuning
    #[arg(long, value_name = "X", default_value_t = Settings::default().fine_rate)]
    fine_rate: f32,
    /// The share of each step that the next one keeps
    #[arg(long, value_name = "X", default_value_t = Settings::default().momentum)]
    momentum: f32,
    /// The weight decay
    #[arg(long, value_name = "X", default_value_t = Settings::default().decay)]
    decay: f32,
    /// The Gibbs steps of contrastive divergence
    #[arg(long, value_name = "K", default_value_t = Settings::default().gibbs_steps)]
    cd: u32,
    /// Use persistent chains, which give better samples and likelihoods
    #[arg(long)]
    persistent: bool,
}

impl Recipe {
    pub fn layers_or(&self, usual: Design) -> Vec<Design> {
        if self.layers.is_empty() { vec![usual] } else { self.layers.clone() }
    }

    pub fn visible(&self) -> Option<Visible> {
        self.visible.map(|choice| match choice {
            VisibleChoice::Binary => Visible::Binary,
            VisibleChoice::Grey => Visible::Grey,
            VisibleChoice::Gaussian => Visible::Gaussian,
        })
    }

    /// With the epochs that are usual for so many rows.
    pub fn settings(&self, rows: usize, seed: u64) -> Settings {
        let &Self { batch, rate, fine_rate, momentum, decay, cd: gibbs_steps, persistent, .. } =
            self;
        let usual = Settings { batch, persistent, ..Settings::default() }.usual_for(rows);
        let rate = rate.unwrap_or(usual.rate);
        Settings { rate, fine_rate, momentum, decay, gibbs_steps, seed, ..usual }
    }
}

/// The settings that a resumed run may change.
#[derive(clap::Args)]
pub struct Epochs {
    /// The passes over the data for each layer [default: 20, or more for few rows]
    #[arg(long, value_name = "N")]
    epochs: Option<u32>,
    /// Those of fine-tuning [default: 20, or more for few rows]
    #[arg(long, value_name = "N", requires = "labels")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    fine_epochs: Option<u32>,
}

impl Epochs {
    pub fn apply(&self, model: &mut Model) -> Result<()> {
        let (settings, place) = (&mut model.checkpoint.settings, model.checkpoint.place);
        let is_changed = self.epochs.is_some_and(|epochs| epochs != settings.epochs);
        let is_tuned = model.classifier.is_some();
        ensure!(
            !(is_changed && is_tuned),
            "its layers are trained, and only --fine-epochs can change"
        );
        settings.epochs = self.epochs.unwrap_or(settings.epochs);
        settings.fine_epochs = self.fine_epochs.unwrap_or(settings.fine_epochs);
        let begun = u64::from(place.epoch) + u64::from(place.row > 0);
        ensure!(u64::from(model.epochs(place.stage)) >= begun, "it has had {begun} epochs already");
        Ok(())
    }
}
