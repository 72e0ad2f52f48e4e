//! Rule bases that can steer.

use std::sync::Arc;

use sidestep_controller::protocol::Refusal;
use sidestep_controller::{RULE_WORDS, SCRATCH_FLOATS, check_rules};
use sidestep_fuzzy::{Compiled, RuleBase, Variable};
use sidestep_steer::{Bindings, BindingsError, Effect};

/// A rule base that is fit to steer.
#[derive(Clone, Debug)]
pub struct SteeringRules {
    rules: RuleBase,
    compiled: Compiled,
    bindings: Bindings,
    image: Arc<[u32]>,
}

impl SteeringRules {
    /// Binds the variables of `rules` by their names.
    pub fn new(rules: RuleBase) -> Result<Self, BindingsError> {
        let [inputs, outputs] = [rules.inputs(), rules.outputs()]
            .map(|all| all.iter().map(Variable::name).collect::<Vec<_>>());
        let bindings = Bindings::by_name(&inputs, &outputs)?;
        for (name, &(effect, _)) in outputs.iter().zip(bindings.outputs()) {
            if effect == Effect::Nothing {
                log::warn!(
                    "the output `{name}` does not steer: only `deviation`, `speed` and `pull` do"
                );
            }
        }
        Ok(Self::with_bindings(rules, bindings))
    }

    /// Binds them by `bindings`, which are whole and fit them.
    pub fn with_bindings(rules: RuleBase, bindings: Bindings) -> Self {
        // An engine's last answer may have been for another sector, or another robot.
        let rules = rules.with_inference(|inference| inference.holds = false);
        let rules = rules.expect("they are no less valid");
        let compiled = rules.compile();
        let image = bindings.image(&compiled.program()).collect();
        Self { rules, compiled, bindings, image }
    }

    /// The rules themselves, and what their variables mean.
    pub fn parts(&self) -> (&RuleBase, &Bindings) {
        (&self.rules, &self.bindings)
    }

    /// The program that they compile to.
    pub fn compiled(&self) -> &Compiled {
        &self.compiled
    }

    /// The form in which a controller holds them.
    pub fn image(&self) -> &Arc<[u32]> {
        &self.image
    }

    /// The image for a controller: this one, or that of the untuned rules if this is too large.
    pub fn onboard_image(&self) -> Arc<[u32]> {
        let Err(refusal) = check_fit(&self.image) else { return self.image.clone() };
        log::warn!("{refusal}. For now, the untuned rules will bridge late commands");
        Self::new(crate::default_rules()).expect("they can steer").image
    }
}

/// Checks that a controller can hold and run a rules image, and otherwise says why not.
pub fn check_fit(image: &[u32]) -> Result<(), String> {
    let (Err(refusal @ Refusal::TooLarge), Some(program)) =
        (check_rules(image), Bindings::check_image(image))
    else {
        return check_rules(image).map_err(|refusal| refusal.to_string());
    };
    let (what, needed, limit) = if image.len() > RULE_WORDS {
        ("compile to", image.len(), RULE_WORDS)
    } else {
        ("need a working memory of", program.scratch_len(), SCRATCH_FLOATS)
    };
    Err(format!(
        "{refusal}: they {what} {} bytes, and it has room for {}. Fewer rules, terms or `samples` \
         would make them smaller, and a host can steer by them as they are",
        size_of::<u32>() * needed,
        size_of::<u32>() * limit
    ))
}
