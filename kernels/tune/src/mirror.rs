//! Finds out whether rules treat left and right alike, so that tuning can keep them so.

use std::collections::HashMap;

use sidestep_fuzzy::{Rule, RuleBase, Term, Variable};
use sidestep_steer::{Bindings, Effect, Quantity};

use crate::reshape::across;

/// The mirror image of each direction, each deviation and each rule, by their indices.
pub(crate) struct Mirror {
    /// The input and the output that change sides.
    pub direction: usize,
    pub deviation: usize,
    pub directions: Vec<usize>,
    pub deviations: Vec<usize>,
    pub rules: Vec<usize>,
}

/// Whether following `images` twice leads back to the start.
fn is_mutual(images: &[usize]) -> bool {
    images.iter().enumerate().all(|(index, &image)| images[image] == index)
}

fn term_images(variable: &Variable) -> Option<Vec<usize>> {
    let reflects = |one: &Term, other: &Term| {
        let bounds = [(&one.upper, &other.upper), (&one.lower, &other.lower)];
        across(variable)
            .all(|x| bounds.iter().all(|(a, b)| (a.grade(x) - b.grade(-x)).abs() < 1e-9))
    };
    let (terms, range) = (variable.terms(), variable.range());
    let image = |term: &Term| terms.iter().position(|other| reflects(term, other));
    let images: Vec<usize> = terms.iter().map(image).collect::<Option<_>>()?;
    (*range.start() == -range.end() && is_mutual(&images)).then_some(images)
}

impl Mirror {
    /// That of `rules`, if every part of them has an image.
    pub fn of(rules: &RuleBase, bindings: &Bindings) -> Option<Self> {
        let direction = bindings.input(Quantity::Direction)?;
        let deviation = bindings.output(Effect::Deviation).or(bindings.output(Effect::TurnRate))?;
        let directions = term_images(&rules.inputs()[direction])?;
        let deviations = term_images(&rules.outputs()[deviation])?;
        let sorted = |pairs: &[(usize, usize)], flipped: Option<(usize, &[usize])>| {
            let flip = |&(variable, term): &(usize, usize)| match flipped {
                Some((at, images)) if at == variable => (variable, images[term]),
                _ => (variable, term),
            };
            let mut pairs: Vec<_> = pairs.iter().map(flip).collect();
            pairs.sort_unstable();
            pairs
        };
        let all: Vec<_> = rules.rules().iter().map(Rule::as_plain).collect::<Option<_>>()?;
        let plain = all.iter().map(|[when, then]| [sorted(when, None), sorted(then, None)]);
        let known: HashMap<_, usize> = plain.zip(0..).collect();
        let images = all.iter().map(|[when, then]| {
            let conditions = sorted(when, Some((direction, &directions)));
            known.get(&[conditions, sorted(then, Some((deviation, &deviations)))]).copied()
        });
        let rules: Vec<usize> = images.collect::<Option<_>>()?;
        is_mutual(&rules).then_some(Self { direction, deviation, directions, deviations, rules })
    }
}
