//! One rule: a condition, and what follows from it.

use crate::{Hedge, SNorm, TNorm};

/// What must hold for a rule to fire. Variables and terms are named by their indices.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Condition {
    /// An input is one of its terms.
    Input(usize, usize),
    /// An output is one of its terms, as strongly as the rules before this one have concluded so.
    Output(usize, usize),
    /// A condition, qualified.
    Hedged(Hedge, Box<Condition>),
    /// All of these hold. If there are none, it holds fully.
    All(TNorm, Vec<Condition>),
    /// One of these holds. If there are none, it does not hold.
    Any(SNorm, Vec<Condition>),
}

impl Condition {
    /// This condition, qualified.
    #[must_use]
    pub fn hedged(self, hedge: Hedge) -> Self {
        Self::Hedged(hedge, Box::new(self))
    }

    /// The conditions that it is directly made of.
    pub fn parts(&self) -> &[Self] {
        match self {
            Self::Input(..) | Self::Output(..) => &[],
            Self::Hedged(_, part) => std::slice::from_ref(part),
            Self::All(_, parts) | Self::Any(_, parts) => parts,
        }
    }

    /// Adds its (input, term) pairs, if it is no more than their minimum.
    fn flatten(&self, pairs: &mut Vec<(usize, usize)>) -> Option<()> {
        match (self, self.parts()) {
            (&Self::Input(input, term), _) => pairs.push((input, term)),
            (Self::All(..) | Self::Any(..), [part]) => part.flatten(pairs)?,
            (Self::All(TNorm::Minimum, _), parts) => {
                parts.iter().try_for_each(|part| part.flatten(pairs))?;
            }
            _ => return None,
        }
        Some(())
    }
}

/// An output is one of its terms.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Conclusion {
    /// The output's index.
    pub output: usize,
    /// The term's index.
    pub term: usize,
    /// Whether the set is the term's complement, as for MATLAB's *not*. Only for sampled outputs.
    pub is_complement: bool,
    /// What qualifies the strength of a rule that fires, as in fuzzylite. The first applies first.
    pub hedges: Vec<Hedge>,
}

impl Conclusion {
    /// One that is not qualified.
    pub fn new(output: usize, term: usize) -> Self {
        Self { output, term, is_complement: false, hedges: Vec::new() }
    }
}

/// *If* the condition holds, *then* every conclusion does.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Rule {
    /// What must hold.
    pub condition: Condition,
    /// What then does.
    pub conclusions: Vec<Conclusion>,
    /// Its strength is this, from 0 to 1, times the grade of its condition.
    pub weight: f64,
    /// It fires if its upper strength is above zero, and at least this.
    pub threshold: f64,
}

impl Rule {
    /// A *plain* rule: the minimum of (input, term) indices concludes (output, term) indices.
    pub fn new(
        conditions: impl IntoIterator<Item = (usize, usize)>,
        conclusions: impl IntoIterator<Item = (usize, usize)>,
    ) -> Self {
        let conditions = conditions.into_iter().map(|(input, term)| Condition::Input(input, term));
        Self::when(
            Condition::All(TNorm::Minimum, conditions.collect()),
            conclusions.into_iter().map(|(output, term)| Conclusion::new(output, term)).collect(),
        )
    }

    /// A rule of any form, with a weight of 1 and no threshold.
    pub fn when(condition: Condition, conclusions: Vec<Conclusion>) -> Self {
        Self { condition, conclusions, weight: 1.0, threshold: 0.0 }
    }

    /// The arguments from which [`Self::new`] makes an equivalent rule, if there are any.
    #[doc(hidden)]
    pub fn as_plain(&self) -> Option<[Vec<(usize, usize)>; 2]> {
        let mut conditions = Vec::new();
        self.condition.flatten(&mut conditions)?;
        let pair = |then: &Conclusion| {
            (!then.is_complement && then.hedges.is_empty()).then_some((then.output, then.term))
        };
        let conclusions = self.conclusions.iter().map(pair).collect::<Option<_>>()?;
        (self.weight == 1.0 && self.threshold == 0.0).then_some([conditions, conclusions])
    }
}
