//! Writes a rule base as a person would: terms in columns, and rules as tables where they fit one.

use std::collections::{HashMap, HashSet};

use sidestep_fuzzy::{
    Defuzzifier, Inference, Membership, RuleBase, SNorm, Shape, TNorm, Term, Variable,
};

use super::grid::EMPTY;
use super::variable::default_inference;
use crate::rules::Layout;
use crate::rules::keywords::{DEFUZZIFIERS, S_NORMS, SAMPLINGS, T_NORMS, reducer_name};
use crate::rules::numbers::{joined, written};
use crate::rules::rule_printer::{Norms, commented, is_one_word, min_threshold, rules_in_words};
use crate::rules::shapes::{Notation, OURS, crossing};

/// The maximum column width, so that one long name does not widen a whole column.
const MAX_COLUMN_WIDTH: usize = 32;

/// The TOML of any rule base, under `comment`.
pub fn rules_to_toml(rules: &RuleBase, comment: &str) -> String {
    let mut text = commented("#", comment);
    text += &format!("version = 1\nsamples = {}\n", rules.samples());
    for input in rules.inputs() {
        let mut settings = String::from(if input.is_clamped() { "" } else { "clamp = false\n" });
        if let Some(spread) = input.spread() {
            settings += &format!("spread = \"{}\"\n", escaped(rules.inputs()[spread].name()));
        }
        text += &variable("inputs", input, &settings);
    }
    for output in rules.outputs() {
        text += &variable("outputs", output, &settings(output, rules.samples()));
    }
    let Norms { and, or } = Norms::first_in(rules.rules());
    let mut shared = String::new();
    if let Some(and) = and.filter(|&and| and != TNorm::Minimum) {
        shared += &format!("and = \"{}\"\n", T_NORMS.our_name(and));
    }
    if let Some(or) = or.filter(|&or| or != SNorm::Maximum) {
        shared += &format!("or = \"{}\"\n", S_NORMS.our_name(or));
    }
    if min_threshold(rules) > 0.0 {
        shared += &format!("threshold = {}\n", written(min_threshold(rules)));
    }
    text + &match and.and_then(|and| table(rules, and)) {
        Some(table) if shared.is_empty() => table,
        Some(table) => format!("\n[rules]\n{shared}{table}"),
        None => {
            let words = escaped(&rules_in_words(rules).join("\n"));
            format!("\n[rules]\n{shared}words = \"\"\"\n{words}\n\"\"\"\n")
        }
    }
}

/// Escapes `text` for a double-quoted string.
fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"")
}

fn key(name: &str) -> String {
    let is_bare =
        name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-".contains(letter));
    if is_bare { name.into() } else { format!("\"{}\"", escaped(name)) }
}

/// Formats rows as left-aligned columns.
fn aligned(rows: &[Vec<String>], between: &str) -> String {
    let width = |column: usize| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0).min(MAX_COLUMN_WIDTH)
    };
    let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells: Vec<String> =
            row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}")).collect();
        format!("{}\n", cells.join(between).trim_end())
    };
    rows.iter().map(line).collect()
}

fn variable(kind: &str, variable: &Variable, settings: &str) -> String {
    let (name, range) = (key(variable.name()), <[f64; 2]>::from(variable.range().into_inner()));
    let terms: Vec<Vec<String>> =
        variable.terms().iter().map(|at| vec![key(&at.name), term(at, range)]).collect();
    let (range, terms) = (joined(&range, ", "), aligned(&terms, " = "));
    let head = format!("\n[{kind}.{name}]\nrange = [{range}]\n{settings}");
    if terms.is_empty() { head } else { format!("{head}\n[{kind}.{name}.terms]\n{terms}") }
}

/// The settings of an output that differ from those that the reader assumes.
fn settings(output: &Variable, samples: usize) -> String {
    let lines = |it: Inference| {
        [
            format!("defuzzifier = \"{}\"\n", DEFUZZIFIERS.our_name(it.defuzzifier)),
            format!("implication = \"{}\"\n", T_NORMS.our_name(it.implication)),
            format!("aggregation = \"{}\"\n", S_NORMS.our_name(it.aggregation)),
            format!("reducer = \"{}\"\n", reducer_name(it.reducer)),
            format!("samples = {}\n", it.samples),
            format!("sampling = \"{}\"\n", SAMPLINGS.our_name(it.sampling)),
            it.default.map_or(String::new(), |value| format!("default = {}\n", written(value))),
            format!("clamp = {}\n", it.clamps),
            format!("hold = {}\n", it.holds),
        ]
    };
    let mut usual = default_inference(output.inference().defuzzifier);
    (usual.defuzzifier, usual.samples) = (Defuzzifier::Centroid, samples);
    let pairs = lines(output.inference()).into_iter().zip(lines(usual));
    pairs.filter(|(line, usual)| line != usual).map(|(line, _)| line).collect()
}

fn term(term @ Term { upper, lower, .. }: &Term, range: [f64; 2]) -> String {
    let is_alike = upper.shape() == lower.shape();
    // The term's own shape, and whether the reader gets the lower one from it.
    let (own, implies_lower) = match (upper.shape(), upper.parameters(), lower.parameters()) {
        (Shape::GaussianFlanks, &[left, right, sigma], mirrored)
            if is_alike && left <= right && mirrored == [right, left, sigma] =>
        {
            let (mean, sigma) = (joined(&[left, right], ", "), written(sigma));
            (format!("gaussian = {{ mean = [{mean}], sigma = {sigma} }}"), true)
        }
        (Shape::Constant, &[upper], &[lower]) if is_alike && upper != lower => {
            (format!("constant = [{}]", joined(&[lower, upper], ", ")), true)
        }
        (_, above, below) => (shape(upper), is_alike && above == below),
    };
    let height = |bound: &Membership, usual: f64| {
        (bound.height() != usual).then(|| format!("height = {}", written(bound.height())))
    };
    let fields = |fields: [Option<String>; 3]| {
        let fields: Vec<String> = fields.into_iter().flatten().collect();
        (!fields.is_empty()).then(|| format!("{{ {} }}", fields.join(", ")))
    };
    let cut = crossing(term, range).map(|_| "cut = true".into());
    let lower =
        fields([(!implies_lower).then(|| shape(lower)), height(lower, upper.height()), cut]);
    fields([Some(own), height(upper, 1.0), lower.map(|lower| format!("lower = {lower}"))])
        .unwrap_or_default()
}

fn shape(bound: &Membership) -> String {
    let (name, numbers) = Notation::write(OURS, bound).expect("our own format has every shape");
    match (bound.shape(), &numbers[..]) {
        (Shape::Constant, &[value]) => format!("{name} = {}", written(value)),
        (Shape::Gaussian, &[mean, sigma]) => {
            format!("{name} = {{ mean = {}, sigma = {} }}", written(mean), written(sigma))
        }
        (Shape::Points, _) => {
            let points: Vec<String> = numbers.chunks(2).map(|point| joined(point, ", ")).collect();
            format!("{name} = [[{}]]", points.join("], ["))
        }
        _ => format!("{name} = [{}]", joined(&numbers, ", ")),
    }
}

/// One table, if the rules are its cells, and in the order in which they would be read back.
fn table(rules: &RuleBase, and: TNorm) -> Option<String> {
    let (layout, threshold) = (Layout::of(rules, and)?, min_threshold(rules));
    let (mut cells, mut order) = (HashMap::new(), Vec::new());
    for (rule, &place) in rules.rules().iter().zip(&layout.places) {
        let is_bare =
            rule.conclusions.iter().all(|then| then.hedges.is_empty() && !then.is_complement)
                && rule.conclusions.is_sorted_by(|a, b| a.output < b.output)
                && (rule.weight, rule.threshold) == (1.0, threshold);
        is_bare.then_some(())?;
        order.push((rule.conclusions[0].output, place));
        cells.extend(rule.conclusions.iter().map(|then| ((then.output, place), then.term)));
    }
    let sides = Vec::from_iter(layout.sides.iter().map(|&side| &rules.inputs()[side]));
    let top = &rules.inputs()[layout.top];
    let mut terms =
        sides.iter().copied().chain([top]).chain(rules.outputs()).flat_map(Variable::terms);
    let size = layout.rows.len() * top.terms().len() * rules.outputs().len();
    let is_distinct = HashSet::<_>::from_iter(&layout.places).len() == layout.places.len();
    if !order.is_sorted()
        || !is_distinct
        || size > 4 * cells.len()
        || !terms.all(|term| is_one_word(&term.name))
    {
        return None;
    }
    let quoted = |input: &&Variable| format!("\"{}\"", escaped(input.name()));
    let names = Vec::from_iter(sides.iter().map(quoted)).join(", ");
    let names = if sides.len() == 1 { names } else { format!("[{names}]") };
    let mut text = format!("\n[[rules.table]]\nrows = {names}\ncolumns = {}\n", quoted(&top));
    for (index, output) in rules.outputs().iter().enumerate() {
        let name = |of: &Variable, term: Option<usize>| {
            escaped(term.map_or(EMPTY, |at| &of.terms()[at].name))
        };
        let header = sides.iter().map(|_| String::new());
        let header = header.chain(top.terms().iter().map(|term| escaped(&term.name))).collect();
        let line = |(row, labels): (usize, &Vec<Option<usize>>)| {
            let cell = |column| name(output, cells.get(&(index, [row, column])).copied());
            let labels = sides.iter().zip(labels).map(|(side, &term)| name(side, term));
            labels.chain((0..top.terms().len()).map(cell)).collect()
        };
        let rows =
            Vec::from_iter([header].into_iter().chain(layout.rows.iter().enumerate().map(line)));
        text += &format!("then.{} = \"\"\"\n{}\"\"\"\n", key(output.name()), aligned(&rows, "  "));
    }
    Some(text)
}
