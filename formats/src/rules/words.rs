//! A rule in words: `if range is near and direction is left then speed is slow`.

use sidestep_fuzzy::Rule;

use super::names::Names;
use crate::error::shortened;

type Words<'a> = dyn Iterator<Item = &'a str> + 'a;

pub(super) fn parse(line: &str, [inputs, outputs]: &[Names; 2]) -> Result<Rule, String> {
    let line = line.trim_end_matches([';', '.']).replace(',', " , ");
    let words: &mut Words = &mut line.split_whitespace();
    keyword(words, &["if"])?;
    let mut conditions = vec![clause(words, inputs)?];
    while keyword(words, &["and", "then"])? == "and" {
        conditions.push(clause(words, inputs)?);
    }
    let mut conclusions = vec![clause(words, outputs)?];
    while let Some(word) = words.next() {
        keyword(&mut std::iter::once(word), &["and", ","])?;
        conclusions.push(clause(words, outputs)?);
    }
    Ok(Rule::new(conditions, conclusions))
}

fn clause(words: &mut Words, names: &Names) -> Result<(usize, usize), String> {
    let variable =
        names.variable(words.next().ok_or("the rule ends where a variable should be")?)?;
    keyword(words, &["is"])?;
    names.term(variable, words.next().ok_or("the rule ends where a term should be")?)
}

fn keyword(words: &mut Words, allowed: &[&'static str]) -> Result<&'static str, String> {
    let word = words.next();
    let found =
        allowed.iter().find(|allowed| word.is_some_and(|word| word.eq_ignore_ascii_case(allowed)));
    found.copied().ok_or_else(|| {
        let found =
            word.map_or("the end of the line".into(), |word| format!("`{}`", shortened(word)));
        format!("expected `{}`, but found {found}", allowed.join("` or `"))
    })
}
