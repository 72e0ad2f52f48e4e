//! A block of rules in `.fll` or `.fcl`, which share their operators.

use sidestep_fuzzy::{SNorm, TNorm};

use super::builder::RulesBuilder;
use super::keywords::Tool;
use super::rule_parser::Grammar;
use crate::error::{Result, shortened};

#[derive(Default)]
pub(super) struct Block<'a> {
    pub and: Option<TNorm>,
    pub or: Option<SNorm>,
    pub implication: Option<TNorm>,
    /// With none, each output has its own.
    pub aggregation: Option<SNorm>,
    pub threshold: f64,
    pub is_disabled: bool,
    pub sentences: Vec<&'a str>,
}

/// Reads the rules, and gives each output the operators of the blocks that conclude on it.
pub(super) fn add_rules<'a>(
    builder: &mut RulesBuilder<'a>,
    blocks: &[Block<'a>],
    tool: Tool,
) -> Result<()> {
    let (text, names) = (builder.text, &builder.names());
    let mut settled = vec![None; builder.outputs.len()];
    for block in blocks.iter().filter(|block| !block.is_disabled) {
        let grammar = Grammar { names, tool, and: block.and, or: block.or };
        for &place in &block.sentences {
            let mut sentence = grammar.parse(place).map_err(text.fault_on(place))?;
            if sentence.rests_on_precedence && tool == Tool::JFuzzyLogic {
                let cause = "AND binds before OR, as IEC 61131-7 says, but jFuzzyLogic goes from \
                             left to right: add parentheses";
                builder.warn(place, cause);
            }
            for index in sentence.rule.conclusions.iter().map(|conclusion| conclusion.output) {
                let output = &mut builder.outputs[index];
                let (name, inference) = (&output.name, &mut output.inference);
                let fault = |cause| text.error_on(place, format!("`{}` {cause}", shortened(name)));
                if !inference.defuzzifier.is_weighted() {
                    inference.implication = block
                        .implication
                        .ok_or_else(|| fault("needs an implication in this block"))?;
                }
                inference.aggregation = block.aggregation.unwrap_or(inference.aggregation);
                let operators = (inference.implication, inference.aggregation);
                if *settled[index].get_or_insert(operators) != operators {
                    return Err(fault(
                        "has another implication or accumulation in an earlier block, and more \
                         than one for an output is not supported",
                    ));
                }
            }
            sentence.rule.threshold = block.threshold;
            builder.rules.push((place, sentence.rule));
        }
    }
    Ok(())
}
