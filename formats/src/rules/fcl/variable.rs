//! Parses the body of a FUZZIFY or a DEFUZZIFY block.

use sidestep_fuzzy::{Defuzzifier, Membership, Shape, Term};

use super::tokens::Tokens;
use super::{choice, setting};
use crate::error::{Result, shortened};
use crate::rules::builder::VariableBuilder;
use crate::rules::keywords::{DEFUZZIFIERS, S_NORMS, Tool};
use crate::rules::names::Side;
use crate::rules::numbers::{number, numbers};
use crate::rules::shapes::{FUZZYLITE, JFUZZYLOGIC, Notation, of_term};
use crate::rules::{Checked, fuzzylite};

pub(super) fn describe<'a>(
    tokens: &mut Tokens<'a>,
    variable: &mut VariableBuilder<'a>,
    side: Side,
    tool: Tool,
) -> Result<()> {
    let text = tokens.text;
    let keywords: &[&str] = match side {
        Side::Input => &["TERM", "RANGE", "LOCK", "ENABLED", "END_FUZZIFY"],
        Side::Output => {
            &["TERM", "RANGE", "METHOD", "DEFAULT", "ACCU", "LOCK", "ENABLED", "END_DEFUZZIFY"]
        }
    };
    loop {
        let inference = &mut variable.inference;
        match tokens.expect(keywords)? {
            "TERM" => {
                let name = tokens.name()?;
                tokens.expect(&[":="])?;
                let membership = membership(tokens.until(&[";", "TERM"]), side, tool)
                    .map_err(of_term(name))
                    .map_err(text.fault_on(name))?;
                variable.terms.push((name, Term::type_1(name, membership)));
            }
            "RANGE" => range(tokens, variable)?,
            "METHOD" => inference.defuzzifier = choice(tokens, &DEFUZZIFIERS, tool)?,
            "ACCU" => inference.aggregation = choice(tokens, &S_NORMS, tool)?,
            "DEFAULT" => {
                tokens.expect(&[":="])?;
                inference.holds = tokens.take("NC");
                if !inference.holds {
                    inference.default = Some(tokens.number()?);
                    inference.holds = tokens.take("|") && tokens.expect(&["NC"]).map(|_| true)?;
                }
            }
            "LOCK" => {
                while tokens.take(":") || tokens.take("|") {
                    match tokens.expect(&["RANGE", "PREVIOUS"])? {
                        "RANGE" => variable.is_clamped = true,
                        _ => inference.holds = true,
                    }
                }
            }
            "ENABLED" => {
                let word = setting(tokens)?;
                fuzzylite::check_enabled(word).map_err(text.fault_on(word))?;
            }
            _ => break,
        }
        tokens.expect(&[";"])?;
    }
    // Singletons have no area, so COG on them can only mean COGS.
    if variable.has_values() && variable.inference.defuzzifier == Defuzzifier::Centroid {
        variable.inference.defuzzifier = Defuzzifier::WeightedAverage;
    }
    Ok(())
}

/// Parses what follows the keyword RANGE.
pub(super) fn range(tokens: &mut Tokens, variable: &mut VariableBuilder) -> Result<()> {
    let place = tokens.peek();
    tokens.take(":=");
    tokens.expect(&["("])?;
    let min = tokens.number()?;
    tokens.expect(&[".."])?;
    let max = tokens.number()?;
    tokens.expect(&[")"])?;
    variable.set_range(&[min, max]).map_err(tokens.text.fault_on(place))
}

/// Points, a singleton, or a shape's name and its numbers.
fn membership(text: &str, side: Side, tool: Tool) -> Checked<Membership> {
    let ours =
        |shape, numbers: &[f64]| Membership::new(shape, numbers).map_err(|at| at.to_string());
    if text.starts_with('(') {
        return ours(Shape::Points, &points(text)?);
    }
    match (number(text), side) {
        (Ok(x), Side::Input) => return ours(Shape::Triangle, &[x; 3]),
        (Ok(x), Side::Output) => return ours(Shape::Constant, &[x]),
        (Err(_), _) => {}
    }
    let is_end = |letter: char| letter.is_whitespace() || letter == '(';
    let (name, rest) = text.split_at(text.find(is_end).unwrap_or(text.len()));
    let tables = if tool == Tool::Fuzzylite { &[FUZZYLITE][..] } else { &[JFUZZYLOGIC, FUZZYLITE] };
    let notation = Notation::named(tables, name)?;
    let mut numbers = numbers(rest).map_err(no_variables)?;
    // jFuzzyLogic gives half of the width.
    if let (Tool::JFuzzyLogic, Shape::Cosine, [width, _]) =
        (tool, notation.shape(), &mut numbers[..])
    {
        *width *= 2.0;
    }
    notation.read(&numbers, tool == Tool::Fuzzylite)
}

fn points(text: &str) -> Checked<Vec<f64>> {
    let mut numbers = Vec::new();
    for point in text.split_inclusive(')') {
        let bare = point.trim_start_matches(|letter: char| letter.is_whitespace() || letter == ',');
        let pair = bare.strip_prefix('(').and_then(|at| at.strip_suffix(')')?.split_once(','));
        let (x, grade) =
            pair.ok_or_else(|| format!("expected `(x, grade)`, but found `{}`", shortened(bare)))?;
        numbers.extend([number(x).map_err(no_variables)?, number(grade).map_err(no_variables)?]);
    }
    Ok(numbers)
}

fn no_variables(cause: String) -> String {
    cause + ", and a variable as a parameter is not supported"
}
