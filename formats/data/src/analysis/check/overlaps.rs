//! Finds rules that have the same condition, in whatever order its parts are written.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use sidestep_fuzzy::{Condition, RuleBase};

/// A rule, and the first before it that has its condition and says the same or the contrary.
pub struct Overlap {
    pub rules: [usize; 2],
    /// The output on which they disagree. With none, they draw the same conclusions.
    pub output: Option<usize>,
}

pub fn overlaps(rules: &RuleBase) -> Vec<Overlap> {
    // Conditions are numbered as they first appear.
    let (mut conditions, mut wholes, mut verdicts) =
        (HashMap::new(), HashMap::new(), HashMap::new());
    let mut overlaps = Vec::new();
    for (index, rule) in rules.rules().iter().enumerate() {
        let condition = *conditions.entry(canonical(&rule.condition)).or_insert(index);
        let first = *wholes.entry((condition, &rule.conclusions)).or_insert(index);
        if first != index {
            overlaps.push(Overlap { rules: [first, index], output: None });
            continue;
        }
        for then in &rule.conclusions {
            let (first, term) =
                *verdicts.entry((condition, then.output)).or_insert((index, then.term));
            if first != index && term != then.term {
                overlaps.push(Overlap { rules: [first, index], output: Some(then.output) });
            }
        }
    }
    overlaps
}

/// One form for all the ways to order a condition's parts.
fn canonical(condition: &Condition) -> Condition {
    let mut parts: Vec<Condition> = condition.parts().iter().map(canonical).collect();
    parts.sort_by_cached_key(|part| BuildHasherDefault::<DefaultHasher>::new().hash_one(part));
    match *condition {
        Condition::Hedged(hedge, _) => parts.remove(0).hedged(hedge),
        _ if parts.len() == 1 => parts.remove(0),
        Condition::All(norm, _) => Condition::All(norm, parts),
        Condition::Any(norm, _) => Condition::Any(norm, parts),
        _ => condition.clone(),
    }
}
