//! Parses a rule written as a sentence, as in our TOML, `.fll` and `.fcl`.
//!
//! ```text
//! rule       = "if" condition "then" conclusion {("and" | ",") conclusion} ["with" N] ["from" N]
//! condition  = all {"or" all}
//! all        = part {"and" part}
//! part       = {hedge} ("(" condition ")" | NAME "is" {hedge} (NAME | "any") | "always" | "never")
//! conclusion = NAME "is" {hedge} NAME
//! ```
//! No word is reserved: where a name can stand and the rule base has that name, it is the name.

use sidestep_fuzzy::{Conclusion, Condition, Hedge, Rule, SNorm, TNorm};

use super::Checked;
use super::keywords::{HEDGES, Keywords, S_NORMS, T_NORMS, Tool};
use super::names::{Index, Names, Side};
use super::numbers::number;
use crate::error::shortened;

/// How deeply parentheses and hedges may nest.
pub(super) const MAX_DEPTH: usize = 64;
/// In our own conclusions `not` is the complement, so this is the hedge that negates a strength.
pub(super) const INVERSELY: &str = "inversely";
const AFTER_A_TERM: [&str; 9] = ["and", "or", "then", "with", "from", ")", ",", ";", ""];

/// The names and the operators with which rules are parsed.
pub(super) struct Grammar<'a> {
    pub names: &'a Names,
    pub tool: Tool,
    pub and: Option<TNorm>,
    pub or: Option<SNorm>,
}

pub(super) struct Sentence {
    pub rule: Rule,
    /// Whether it would mean something else if `and` did not bind before `or`.
    pub rests_on_precedence: bool,
}

impl Grammar<'_> {
    pub fn parse(&self, text: &str) -> Checked<Sentence> {
        let mut parser = Parser { grammar: self, rest: text, rests_on_precedence: false };
        let rule = parser.rule()?;
        Ok(Sentence { rule, rests_on_precedence: parser.rests_on_precedence })
    }
}

/// A rule's whole condition in the form that [`Rule::new`] gives it.
pub(super) fn whole(condition: Condition) -> Condition {
    match condition {
        Condition::All(..) | Condition::Any(..) => condition,
        _ => Condition::All(TNorm::Minimum, vec![condition]),
    }
}

pub(super) fn always() -> Condition {
    Condition::All(TNorm::Minimum, Vec::new())
}

pub(super) fn never() -> Condition {
    Condition::Any(SNorm::Maximum, Vec::new())
}

/// Whether a name must be quoted so that no parser takes it for a keyword.
pub(super) fn is_keyword(word: &str) -> bool {
    let others = ["if", "is", "any", "always", "never", INVERSELY];
    AFTER_A_TERM.iter().chain(&others).any(|keyword| is(word, keyword))
        || HEDGES.find(Tool::Sidestep, word).is_some()
}

/// Whether `word` is `keyword`, to which `and:product` adds a norm.
fn is(word: &str, keyword: &str) -> bool {
    word.split(':').next().is_some_and(|bare| bare.eq_ignore_ascii_case(keyword))
}

/// The name between single quotes at the start of `text`, in which a quote is doubled, and the
/// rest.
fn quoted(text: &str) -> Option<(String, &str)> {
    let (mut name, mut rest) = (String::new(), text.strip_prefix('\'')?);
    loop {
        let (piece, after) = rest.split_once('\'')?;
        name += piece;
        let Some(more) = after.strip_prefix('\'') else { return Some((name, after)) };
        (name, rest) = (name + "'", more);
    }
}

struct Parser<'a> {
    grammar: &'a Grammar<'a>,
    rest: &'a str,
    rests_on_precedence: bool,
}

impl<'a> Parser<'a> {
    fn rule(&mut self) -> Checked<Rule> {
        self.expect("if")?;
        let condition = whole(self.condition(MAX_DEPTH)?);
        if !self.take("then") {
            return Err(self.unexpected("`and`, `or` or `then`"));
        }
        let mut rule = Rule::when(condition, self.conclusions()?);
        if self.take("with") {
            rule.weight = number(self.next())?;
        }
        if self.take("from") {
            rule.threshold = number(self.next())?;
        }
        self.rest = self.rest.trim_start_matches([';', '.', ' ', '\t']);
        if self.peek().is_empty() { Ok(rule) } else { Err(self.unexpected("the end of the rule")) }
    }

    fn condition(&mut self, depth_left: usize) -> Checked<Condition> {
        let (mut parts, mut norm) = (vec![self.all(depth_left)?.0], None);
        while self.connective("or", self.grammar.or, &S_NORMS, &mut norm)? {
            let (part, has_and) = self.all(depth_left)?;
            self.rests_on_precedence |= has_and;
            parts.push(part);
        }
        Ok(match norm {
            Some(norm) => Condition::Any(norm, parts),
            None => parts.remove(0),
        })
    }

    /// Also says whether there was an `and`.
    fn all(&mut self, depth_left: usize) -> Checked<(Condition, bool)> {
        let (mut parts, mut norm) = (vec![self.part(depth_left)?], None);
        while self.connective("and", self.grammar.and, &T_NORMS, &mut norm)? {
            parts.push(self.part(depth_left)?);
        }
        Ok(match norm {
            Some(norm) => (Condition::All(norm, parts), true),
            None => (parts.remove(0), false),
        })
    }

    /// Takes `keyword` if it is next. Its norm must be that of the `chain` so far.
    fn connective<Norm: Copy + PartialEq>(
        &mut self,
        keyword: &str,
        usual: Option<Norm>,
        table: &Keywords<Norm>,
        chain: &mut Option<Norm>,
    ) -> Checked<bool> {
        if !is(self.peek(), keyword) {
            return Ok(false);
        }
        let norm = match self.next().split_once(':') {
            Some((_, name)) => table.read(Tool::Sidestep, name)?,
            None => usual.ok_or_else(|| format!("its block gives `{keyword}` no meaning"))?,
        };
        match chain.replace(norm) {
            Some(other) if other != norm => {
                Err(format!("two kinds of `{keyword}` need parentheses"))
            }
            _ => Ok(true),
        }
    }

    fn part(&mut self, depth_left: usize) -> Checked<Condition> {
        let mut hedges = Vec::new();
        let inner = loop {
            if let Some((side, variable)) = self.subject() {
                break self.predicate(side, variable, &mut hedges)?;
            } else if self.take("(") {
                let depth_left =
                    depth_left.checked_sub(hedges.len().max(1)).ok_or_else(too_deep)?;
                let inner = self.condition(depth_left)?;
                self.expect(")")?;
                break inner;
            } else if self.take("always") {
                break always();
            } else if self.take("never") {
                break never();
            } else if !self.hedge(&mut hedges)? {
                return Err(self.no_subject(Side::Input));
            }
        };
        Ok(hedges.into_iter().rev().fold(inner, Condition::hedged))
    }

    /// Takes a variable that can be in a condition, and its `is`.
    fn subject(&mut self) -> Option<(Side, usize)> {
        // jFuzzyLogic would take an output's last answer, and not what the rules have concluded.
        let sides = [Side::Input, Side::Output];
        let count = if self.grammar.tool == Tool::JFuzzyLogic { 1 } else { 2 };
        sides[..count].iter().find_map(|&side| Some((side, self.variable(side)?)))
    }

    fn predicate(&mut self, side: Side, of: usize, hedges: &mut Vec<Hedge>) -> Checked<Condition> {
        loop {
            match (self.term(side, of), side) {
                (Some(term), Side::Input) => return Ok(Condition::Input(of, term)),
                (Some(term), Side::Output) => return Ok(Condition::Output(of, term)),
                _ if self.take("any") => return Ok(always()),
                _ if self.hedge(hedges)? => {}
                _ => return Err(self.no_term(side, of)),
            }
        }
    }

    /// Parentheses among conclusions mean nothing, but must match.
    fn conclusions(&mut self) -> Checked<Vec<Conclusion>> {
        let (mut conclusions, mut open) = (Vec::new(), 0_usize);
        loop {
            let Some(output) = self.variable(Side::Output) else {
                open += 1;
                match self.take("(") {
                    true if open > MAX_DEPTH => return Err(too_deep()),
                    true => continue,
                    false => return Err(self.no_subject(Side::Output)),
                }
            };
            conclusions.push(self.conclusion(output)?);
            while open > 0 && self.take(")") {
                open -= 1;
            }
            if !self.take("and") && !self.take(",") {
                return if open == 0 { Ok(conclusions) } else { Err(self.unexpected("`)`")) };
            }
        }
    }

    fn conclusion(&mut self, output: usize) -> Checked<Conclusion> {
        let mut conclusion = Conclusion::new(output, 0);
        conclusion.term = loop {
            if let Some(term) = self.term(Side::Output, output) {
                break term;
            } else if self.grammar.tool != Tool::Fuzzylite && self.take("not") {
                conclusion.is_complement ^= true;
            } else if conclusion.hedges.len() < MAX_DEPTH && self.take(INVERSELY) {
                conclusion.hedges.push(Hedge::Not);
            } else if !self.hedge(&mut conclusion.hedges)? {
                return Err(self.no_term(Side::Output, output));
            }
        };
        conclusion.hedges.reverse();
        Ok(conclusion)
    }

    fn hedge(&mut self, hedges: &mut Vec<Hedge>) -> Checked<bool> {
        let Some(hedge) = HEDGES.find(Tool::Sidestep, self.peek()) else { return Ok(false) };
        self.next();
        hedges.push(hedge);
        if hedges.len() > MAX_DEPTH { Err(too_deep()) } else { Ok(true) }
    }

    /// Takes a variable and its `is`, or nothing.
    fn variable(&mut self, side: Side) -> Option<usize> {
        let before = self.rest;
        let found = self.name(&self.grammar.names.variables[side as usize]);
        found.filter(|_| self.take("is")).or_else(|| self.back_to(before))
    }

    /// Takes a term, unless its name is also a hedge and another term follows.
    fn term(&mut self, side: Side, variable: usize) -> Option<usize> {
        let (before, word) = (self.rest, self.peek());
        let found = self.name(&self.grammar.names.terms[side as usize][variable])?;
        let is_last = AFTER_A_TERM.iter().any(|keyword| is(self.peek(), keyword));
        if is_last || !is_keyword(word) { Some(found) } else { self.back_to(before) }
    }

    fn back_to(&mut self, before: &'a str) -> Option<usize> {
        self.rest = before;
        None
    }

    /// Takes a name. One with no quotes may hold parentheses, or be followed by a full stop.
    fn name(&mut self, known: &Index) -> Option<usize> {
        let (text, word) = (self.rest.trim_start(), self.peek());
        if word == "(" {
            return None;
        }
        let bare = |name: &str| Some((known.find(name)?, &text[name.len()..]));
        let is_end = |letter: char| letter.is_whitespace() || ",;#".contains(letter);
        // No name is longer, and the cap avoids quadratic time on a line with no spaces.
        let with_parentheses = || text[..text.floor_char_boundary(1024)].split(is_end).next();
        let found;
        (found, self.rest) = quoted(text)
            .and_then(|(name, rest)| Some((known.find(&name)?, rest)))
            .or_else(|| bare(word).filter(|(_, rest)| !rest.starts_with('(')))
            .or_else(|| bare(with_parentheses()?))
            .or_else(|| bare(word.trim_end_matches('.')))?;
        Some(found)
    }

    /// The next word or mark, which is empty at the end or at a comment.
    fn peek(&self) -> &'a str {
        let text = self.rest.trim_start();
        let is_end = |letter: char| letter.is_whitespace() || "(),;#".contains(letter);
        match text.find(is_end).unwrap_or(text.len()) {
            0 if text.starts_with(['(', ')', ',', ';']) => &text[..1],
            length => &text[..length],
        }
    }

    fn next(&mut self) -> &'a str {
        let word = self.peek();
        self.rest = &self.rest.trim_start()[word.len()..];
        word
    }

    fn take(&mut self, keyword: &str) -> bool {
        self.peek().eq_ignore_ascii_case(keyword) && !self.next().is_empty()
    }

    fn expect(&mut self, keyword: &str) -> Checked<()> {
        if self.take(keyword) { Ok(()) } else { Err(self.unexpected(&format!("`{keyword}`"))) }
    }

    fn unexpected(&self, expected: &str) -> String {
        match self.peek() {
            "" => format!("expected {expected}, but the rule ends"),
            word => format!("expected {expected}, but found `{}`", shortened(word)),
        }
    }

    fn next_name(&self) -> String {
        quoted(self.rest.trim_start()).map_or_else(|| self.peek().into(), |(name, _)| name)
    }

    fn no_subject(&mut self, side: Side) -> String {
        let names = self.grammar.names;
        if self.peek().is_empty() {
            self.unexpected("a variable")
        } else if self.name(&names.variables[side as usize]).is_some() {
            self.unexpected("`is`")
        } else {
            names.no_variable(side, &self.next_name())
        }
    }

    fn no_term(&self, side: Side, variable: usize) -> String {
        match self.peek() {
            "" => self.unexpected("a term"),
            _ => self.grammar.names.no_term(side, variable, &self.next_name()),
        }
    }
}

fn too_deep() -> String {
    format!("parentheses and hedges may nest at most {MAX_DEPTH} deep")
}
