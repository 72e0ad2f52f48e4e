//! Reads `.fcl`: IEC 61131-7, with what jFuzzyLogic and fuzzylite add to it.

mod tokens;
mod variable;

use std::collections::HashSet;

use sidestep_fuzzy::{SNorm, TNorm};

use self::tokens::{Tokens, without_comments};
use super::block::{Block, add_rules};
use super::builder::{RulesBuilder, VariableBuilder};
use super::keywords::{Keywords, S_NORMS, T_NORMS, Tool, boolean};
use super::names::{Index, Side};
use super::{RulesFile, fuzzylite};
use crate::error::{Result, shortened};
use crate::text::Text;

const SECTIONS: [&str; 6] =
    ["VAR_INPUT", "VAR_OUTPUT", "FUZZIFY", "DEFUZZIFY", "RULEBLOCK", "END_FUNCTION_BLOCK"];
const IN_A_BLOCK: [&str; 7] = ["RULE", "AND", "OR", "ACT", "ACCU", "ENABLED", "END_RULEBLOCK"];

/// A block that gives only AND or only OR gets the dual operator too. All but the last pair obey De
/// Morgan's laws; that one is jFuzzyLogic's.
const DUALS: [(TNorm, SNorm); 6] = [
    (TNorm::Minimum, SNorm::Maximum),
    (TNorm::Product, SNorm::ProbabilisticSum),
    (TNorm::BoundedDifference, SNorm::BoundedSum),
    (TNorm::DrasticProduct, SNorm::DrasticSum),
    (TNorm::NilpotentMinimum, SNorm::NilpotentMaximum),
    (TNorm::HamacherProduct, SNorm::EinsteinSum),
];

struct Parser<'a> {
    tokens: Tokens<'a>,
    tool: Tool,
    builder: RulesBuilder<'a>,
}

pub(super) fn parse(file: &Text) -> Result<RulesFile> {
    let (text, tool) = (&without_comments(file)?, Tool::JFuzzyLogic.or_fuzzylite(&file.text));
    let mut parser = Parser { tokens: Tokens::new(text), tool, builder: RulesBuilder::new(text) };
    let blocks = parser.function_block()?;
    let mut builder = parser.builder;
    add_rules(&mut builder, &blocks, tool)?;
    if tool == Tool::Fuzzylite {
        fuzzylite::apply_quirks(&mut builder)?;
        if let Some(output) =
            builder.outputs.iter().find(|at| !at.inference.defuzzifier.is_weighted())
        {
            let cause = "fuzzylite's .fcl keeps no resolution, so its default of 100 is taken";
            builder.warn(output.place, cause);
        }
    }
    builder.finish()
}

impl<'a> Parser<'a> {
    fn function_block(&mut self) -> Result<Vec<Block<'a>>> {
        let text = self.tokens.text;
        self.tokens.expect(&["FUNCTION_BLOCK"])?;
        self.tokens.skip_title(&SECTIONS);
        let mut section = self.tokens.expect(&SECTIONS)?;
        while let Some(kind) = section.strip_prefix("VAR_") {
            self.declarations(if kind == "INPUT" { Side::Input } else { Side::Output })?;
            section = self.tokens.expect(&SECTIONS)?;
        }
        let (declared, mut described) = (self.builder.names().variables, HashSet::new());
        let mut blocks = Vec::new();
        while section != "END_FUNCTION_BLOCK" {
            match section {
                "FUZZIFY" => self.description(Side::Input, &declared, &mut described)?,
                "DEFUZZIFY" => self.description(Side::Output, &declared, &mut described)?,
                _ => blocks.push(self.block()?),
            }
            section = self.tokens.expect(&SECTIONS[2..])?;
        }
        self.tokens.take(";");
        if !self.tokens.peek().is_empty() {
            let place = self.tokens.peek();
            self.tokens.expect(&["FUNCTION_BLOCK"])?;
            return Err(text.error_on(place, "a second function block in a file is not supported"));
        }
        let mut outputs = self.builder.outputs.iter().enumerate();
        match outputs.find(|&(at, _)| !described.contains(&(Side::Output as usize, at))) {
            Some((_, VariableBuilder { place, name, .. })) => Err(text.error_on(
                place,
                format!(
                    "an output with no DEFUZZIFY, as `{}` is, is not supported",
                    shortened(name)
                ),
            )),
            None => Ok(blocks),
        }
    }

    fn side(&mut self, side: Side) -> &mut Vec<VariableBuilder<'a>> {
        if side == Side::Input { &mut self.builder.inputs } else { &mut self.builder.outputs }
    }

    fn declarations(&mut self, side: Side) -> Result<()> {
        while !self.tokens.take("END_VAR") {
            let mut names = vec![self.tokens.name()?];
            while self.tokens.expect(&[":", ","])? == "," {
                names.push(self.tokens.name()?);
            }
            self.tokens.expect(&["REAL", "LREAL", "INT", "DINT"])?;
            self.tokens.expect(&[";"])?;
            let mut ahead = self.tokens;
            let has_range = ahead.take("RANGE") && ahead.peek() == ":=";
            for name in names {
                let mut variable = VariableBuilder::new(name, name, self.tool);
                if has_range {
                    self.tokens = ahead;
                    variable::range(&mut self.tokens, &mut variable)?;
                    self.tokens.expect(&[";"])?;
                }
                self.side(side).push(variable);
            }
        }
        Ok(())
    }

    /// Parses a FUZZIFY or a DEFUZZIFY block.
    fn description(
        &mut self,
        side: Side,
        declared: &[Index; 2],
        described: &mut HashSet<(usize, usize)>,
    ) -> Result<()> {
        let (name, tool, mut tokens) = (self.tokens.name()?, self.tool, self.tokens);
        let fault = |cause| tokens.text.error_on(name, format!("`{}` {cause}", shortened(name)));
        let undeclared = ["is not in VAR_INPUT", "is not in VAR_OUTPUT"][side as usize];
        let index = declared[side as usize].find(name).ok_or_else(|| fault(undeclared))?;
        if !described.insert((side as usize, index)) {
            return Err(fault("is described twice"));
        }
        variable::describe(&mut tokens, &mut self.side(side)[index], side, tool)?;
        self.tokens = tokens;
        Ok(())
    }

    fn block(&mut self) -> Result<Block<'a>> {
        let (tokens, tool) = (&mut self.tokens, self.tool);
        let mut block = Block { implication: Some(TNorm::Minimum), ..Block::default() };
        tokens.skip_title(&IN_A_BLOCK);
        loop {
            match tokens.expect(&IN_A_BLOCK)? {
                "AND" => block.and = Some(choice(tokens, &T_NORMS, tool)?),
                "OR" => block.or = Some(choice(tokens, &S_NORMS, tool)?),
                "ACT" => block.implication = Some(choice(tokens, &T_NORMS, tool)?),
                "ACCU" => block.aggregation = Some(choice(tokens, &S_NORMS, tool)?),
                "ENABLED" => {
                    let word = setting(tokens)?;
                    block.is_disabled = !boolean(word).map_err(tokens.text.fault_on(word))?;
                }
                "RULE" => {
                    tokens.name()?;
                    tokens.expect(&[":"])?;
                    // fuzzylite ends a rule with no semicolon.
                    block.sentences.push(tokens.until(&[";", "RULE", "END_RULEBLOCK"]));
                }
                _ => break,
            }
            tokens.take(";");
        }
        let is_given = |&(and, or): &_| block.and == Some(and) || block.or == Some(or);
        let (and, or) = DUALS.into_iter().find(is_given).unwrap_or(DUALS[0]);
        Ok(Block { and: block.and.or(Some(and)), or: block.or.or(Some(or)), ..block })
    }
}

/// The word after a colon.
fn setting<'a>(tokens: &mut Tokens<'a>) -> Result<&'a str> {
    tokens.expect(&[":"])?;
    tokens.name()
}

fn choice<T: Copy + PartialEq>(tokens: &mut Tokens, table: &Keywords<T>, tool: Tool) -> Result<T> {
    let word = setting(tokens)?;
    table.read_or_borrow(tool, word).map_err(tokens.text.fault_on(word))
}
