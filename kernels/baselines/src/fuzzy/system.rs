//! Rule bases of the paper's sizes. It does not give their terms or rules, so those are ours.

use sidestep_fuzzy::{Membership, Rule, RuleBase, Term, Variable};

/// The numbers of rules in the paper's grid.
pub const RULES: [usize; 5] = [32, 64, 128, 256, 512];
/// Its numbers of samples.
pub const SAMPLES: [usize; 6] = [256, 512, 1024, 2048, 4096, 8192];

/// The consequents of the paper's own controller.
const SHARED_TERMS: usize = 6;
/// A lower bound has this share of its upper bound's width and height.
const LOWER: f64 = 0.8;
/// An antecedent that reaches this far has both bounds above zero over the whole range.
const EVERYWHERE: f64 = 1.5;
/// Multiples of the golden ratio spread evenly, and never repeat.
const GOLDEN: f64 = 1.618_033_988_749_895;

/// How many of the rules fire for each row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Firing {
    /// At most four rules fire, and all share six consequents.
    Sparse,
    /// Every rule fires, and has a consequent of its own that is 20% to 100% of the range wide.
    Full,
}

/// A full table of rules over two inputs, with triangles for terms. Each variable is in [0, 1].
#[derive(Clone, Copy, Debug)]
pub struct System {
    /// A power of two, from 4.
    pub rules: usize,
    /// The output's samples, as many as a [`RuleBase`] may have.
    pub samples: usize,
    /// How many rules fire.
    pub firing: Firing,
}

impl System {
    /// Its terms and rules.
    pub fn rule_base(self) -> RuleBase {
        let columns = 1 << (self.rules.ilog2() / 2);
        let inputs =
            [("direction", self.rules / columns), ("range", columns)].map(|(name, count)| {
                let step = 1.0 / (count - 1) as f64;
                let reach = if self.firing == Firing::Sparse { step } else { EVERYWHERE };
                variable(name, (0..count).map(|index| (index as f64 * step, reach)))
            });
        let shared = 1.0 / (SHARED_TERMS + 1) as f64;
        let own = |rule: f64| (rule / (self.rules - 1) as f64, 0.1 + 0.4 * (rule * GOLDEN).fract());
        let output = match self.firing {
            Firing::Sparse => {
                variable("deviation", (1..=SHARED_TERMS).map(|term| (term as f64 * shared, shared)))
            }
            Firing::Full => variable("deviation", (0..self.rules).map(|rule| own(rule as f64))),
        };
        let rules = (0..self.rules).map(|rule| {
            let (row, column) = (rule / columns, rule % columns);
            let term = if self.firing == Firing::Sparse {
                (row + 2 * column) % SHARED_TERMS
            } else {
                rule
            };
            Rule::new([(0, row), (1, column)], [(0, term)])
        });
        let rules = RuleBase::new(inputs.into(), vec![output], rules.collect());
        rules
            .and_then(|rules| rules.with_samples(self.samples))
            .expect("the sizes are as documented")
    }
}

/// Each term is its peak and its half width.
fn variable(name: &str, terms: impl Iterator<Item = (f64, f64)>) -> Variable {
    let term = |(index, (peak, reach)): (usize, (f64, f64))| {
        let triangle = |reach: f64| Membership::triangle(peak - reach, peak, peak + reach);
        let lower = triangle(LOWER * reach)?.with_height(LOWER)?;
        Ok(Term::new(format!("t{index}"), triangle(reach)?, lower))
    };
    let terms: Result<Vec<Term>, _> = terms.enumerate().map(term).collect();
    terms.and_then(|terms| Variable::new(name, 0.0..=1.0, terms)).expect("the terms are sound")
}
