//! The paper's layout in memory: a row of antecedents and a row of samples for each rule.

use sidestep_fuzzy::{Membership, RuleBase};

/// Its left foot, its peak, its right foot and its height.
pub(crate) type Triangle = [f32; 4];

pub(crate) struct Tables {
    /// By rule, by bound (upper, then lower) and by input.
    pub antecedents: Vec<[[Triangle; 2]; 2]>,
    /// By rule, by bound and by sample.
    pub consequents: Vec<f32>,
    pub samples: usize,
}

impl Tables {
    /// Those of a [`System`](super::System)'s rule base.
    pub fn new(rules: &RuleBase) -> Self {
        let samples = rules.samples();
        let mut tables = Self { antecedents: Vec::new(), consequents: Vec::new(), samples };
        for rule in rules.rules() {
            let [conditions, conclusions] = rule.as_plain().expect("a system's rules are plain");
            let terms = [0, 1].map(|input| &rules.inputs()[input].terms()[conditions[input].1]);
            let bounds = [terms.map(|term| &term.upper), terms.map(|term| &term.lower)];
            tables.antecedents.push(bounds.map(|bound| bound.map(triangle)));
            let term = &rules.outputs()[0].terms()[conclusions[0].1];
            for bound in [&term.upper, &term.lower] {
                let grade = |sample| bound.grade(sample as f64 / (samples - 1) as f64) as f32;
                tables.consequents.extend((0..samples).map(grade));
            }
        }
        tables
    }
}

fn triangle(membership: &Membership) -> Triangle {
    let corners = membership.parameters();
    [corners[0], corners[1], corners[2], membership.height()].map(|number| number as f32)
}
