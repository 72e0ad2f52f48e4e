//! An input or an output, and its settings.

use indexmap::IndexMap;
use serde::Deserialize;
use sidestep_fuzzy::{Defuzzifier, Inference};
use toml::Spanned;

use super::setting;
use super::terms::term;
use crate::error::{Result, shortened};
use crate::rules::builder::VariableBuilder;
use crate::rules::keywords::{DEFUZZIFIERS, S_NORMS, SAMPLINGS, T_NORMS, Tool, reducer_named};
use crate::rules::names::Side;
use crate::text::Text;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct VariableSpec {
    range: Spanned<Vec<f64>>,
    clamp: Option<bool>,
    pub spread: Option<Spanned<String>>,
    #[serde(default)]
    terms: IndexMap<Spanned<String>, toml::Table>,
    default: Option<f64>,
    hold: Option<Spanned<bool>>,
    pub samples: Option<Spanned<usize>>,
    sampling: Option<Spanned<String>>,
    implication: Option<Spanned<String>>,
    aggregation: Option<Spanned<String>>,
    defuzzifier: Option<Spanned<String>>,
    reducer: Option<Spanned<String>>,
}

/// The default settings of an output with this defuzzifier.
pub(super) fn default_inference(defuzzifier: Defuzzifier) -> Inference {
    let mut usual =
        if defuzzifier.is_weighted() { Inference::sugeno() } else { Inference::default() };
    usual.defuzzifier = defuzzifier;
    usual
}

impl VariableSpec {
    pub fn build<'a>(
        &self,
        text: &'a Text,
        name: &Spanned<String>,
        side: Side,
    ) -> Result<VariableBuilder<'a>> {
        let mut variable =
            VariableBuilder::new(text.place_of(name), name.get_ref(), Tool::Sidestep);
        let range = variable.set_range(self.range.get_ref());
        let range = range.and_then(|()| variable.range.ok_or("a range must be finite".into()));
        let range = range.map_err(|cause| text.error_in(&self.range, cause))?;
        for (name, table) in &self.terms {
            let fault = |cause| format!("term `{}`: {cause}", shortened(name.get_ref()));
            let term =
                term(name.get_ref(), table, range).map_err(|at| text.error_in(name, fault(at)))?;
            variable.terms.push((text.place_of(name), term));
        }
        variable.is_clamped = self.clamp.unwrap_or(side == Side::Input);
        if side == Side::Output {
            if let Some(spread) = &self.spread {
                return Err(text.error_in(spread, "only an input has this setting"));
            }
            variable.inference = self.inference(text, variable.has_values())?;
        } else if let Some(offset) = self.setting_of_an_output() {
            return Err(text.error_at(offset, "only an output has this setting"));
        }
        Ok(variable)
    }

    fn setting_of_an_output(&self) -> Option<usize> {
        let words = [
            &self.sampling,
            &self.implication,
            &self.aggregation,
            &self.defuzzifier,
            &self.reducer,
        ];
        let others =
            [self.hold.as_ref().map(Spanned::span), self.samples.as_ref().map(Spanned::span)];
        let spans =
            words.into_iter().flatten().map(Spanned::span).chain(others.into_iter().flatten());
        spans.map(|span| span.start).min()
    }

    fn inference(&self, text: &Text, has_values: bool) -> Result<Inference> {
        let usual = if has_values { Defuzzifier::WeightedAverage } else { Defuzzifier::Centroid };
        let mut it =
            default_inference(setting(text, &self.defuzzifier, &DEFUZZIFIERS)?.unwrap_or(usual));
        it.implication = setting(text, &self.implication, &T_NORMS)?.unwrap_or(it.implication);
        it.aggregation = setting(text, &self.aggregation, &S_NORMS)?.unwrap_or(it.aggregation);
        it.sampling = setting(text, &self.sampling, &SAMPLINGS)?.unwrap_or(it.sampling);
        if let Some(name) = &self.reducer {
            it.reducer =
                reducer_named(name.get_ref()).map_err(|cause| text.error_in(name, cause))?;
        }
        it.default = self.default;
        it.holds = self.hold.as_ref().is_some_and(|hold| *hold.get_ref());
        Ok(it)
    }
}
