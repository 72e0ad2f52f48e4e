//! Writes a rule base as a person would: terms in columns, and rules as tables where they fit one.

use std::collections::{HashMap, HashSet};

use sidestep_fuzzy::{Membership, Rule, RuleBase, Shape, Term, Variable};

use super::grid::EMPTY;

/// The TOML of `rules`, under `comment`. Rules that were read from TOML read back the same.
pub fn rules_to_toml(rules: &RuleBase, comment: &str) -> String {
    let remark = |line: &str| format!("# {}\n", line.replace(char::is_control, " "));
    let mut text: String = comment.lines().map(remark).collect();
    text += &format!("version = 1\nsamples = {}\n", rules.samples());
    text.extend(rules.inputs().iter().map(|input| variable("inputs", input)));
    text.extend(rules.outputs().iter().map(|output| variable("outputs", output)));
    text + &table(rules).unwrap_or_else(|| in_words(rules))
}

/// `text`, fit to stand between double quotes.
fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"")
}

fn key(name: &str) -> String {
    let is_bare =
        name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-".contains(letter));
    if is_bare { name.into() } else { format!("\"{}\"", escaped(name)) }
}

/// Lines in which each word starts below the one above it.
fn aligned(rows: &[Vec<String>], between: &str) -> String {
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows[0].len()).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells: Vec<String> =
            row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}")).collect();
        format!("{}\n", cells.join(between).trim_end())
    };
    rows.iter().map(line).collect()
}

fn variable(kind: &str, variable: &Variable) -> String {
    let (name, (min, max)) = (key(variable.name()), variable.range().into_inner());
    let mut text = format!("\n[{kind}.{name}]\nrange = [{min}, {max}]\n");
    if variable.default_value() != min.midpoint(max) {
        text += &format!("default = {}\n", variable.default_value());
    }
    let terms: Vec<Vec<String>> =
        variable.terms().iter().map(|at| vec![key(&at.name), term(at)]).collect();
    text + &format!("\n[{kind}.{name}.terms]\n") + &aligned(&terms, " = ")
}

fn term(Term { upper, lower, .. }: &Term) -> String {
    // What the reader takes the lower bound's shape to be, if it is not given.
    let implied = match (upper.shape(), upper.parameters()) {
        (Shape::GaussianFlanks, &[left, right, sigma]) => vec![right, left, sigma],
        (_, parameters) => parameters.into(),
    };
    let implied = (upper.shape(), implied.as_slice());
    let fields = |bound: &Membership, usual_shape: Option<(Shape, &[f64])>, usual_height: f64| {
        let shape =
            (usual_shape != Some((bound.shape(), bound.parameters()))).then(|| shape(bound));
        let height =
            (bound.height() != usual_height).then(|| format!("height = {}", bound.height()));
        shape.into_iter().chain(height).collect::<Vec<_>>().join(", ")
    };
    match (fields(upper, None, 1.0), fields(lower, Some(implied), upper.height())) {
        (upper, lower) if lower.is_empty() => format!("{{ {upper} }}"),
        (upper, lower) => format!("{{ {upper}, lower = {{ {lower} }} }}"),
    }
}

fn shape(bound: &Membership) -> String {
    match (bound.shape(), bound.parameters()) {
        (Shape::Triangle, [a, b, c]) => format!("triangle = [{a}, {b}, {c}]"),
        (Shape::Trapezoid, [a, b, c, d]) => format!("trapezoid = [{a}, {b}, {c}, {d}]"),
        (Shape::Gaussian, [mean, sigma]) => {
            format!("gaussian = {{ mean = {mean}, sigma = {sigma} }}")
        }
        (Shape::GaussianFlanks, &[left, right, sigma]) => {
            let mean = format!("[{}, {}]", left.min(right), left.max(right));
            format!("gaussian = {{ mean = {mean}, sigma = {sigma} }}")
        }
        _ => unreachable!("every shape is written"),
    }
}

/// One table, if each rule has a cell of its own among the terms of the same two inputs.
fn table(rules: &RuleBase) -> Option<String> {
    let &[(side, _), (top, _)] = &rules.rules()[0].as_plain()?[0][..] else { return None };
    let mut cells: HashMap<[usize; 3], usize> = HashMap::new();
    let mut places = HashSet::new();
    for rule in rules.rules() {
        let [conditions, conclusions] = rule.as_plain()?;
        let &[(first, row), (second, column)] = &conditions[..] else { return None };
        ((first, second) == (side, top) && side != top && places.insert([row, column]))
            .then_some(())?;
        for (output, term) in conclusions {
            cells.insert([output, row, column], term).is_none().then_some(())?;
        }
    }
    let [side, top] = [side, top].map(|input| &rules.inputs()[input]);
    let mut text = format!(
        "\n[[rules.table]]\nrows = \"{}\"\ncolumns = \"{}\"\n",
        escaped(side.name()),
        escaped(top.name())
    );
    for (index, output) in rules.outputs().iter().enumerate() {
        let header =
            [String::new()].into_iter().chain(top.terms().iter().map(|term| escaped(&term.name)));
        let line = |(row, term): (usize, &Term)| {
            let cell = |column: usize| {
                cells.get(&[index, row, column]).map_or(EMPTY, |&term| &output.terms()[term].name)
            };
            [term.name.as_str()]
                .into_iter()
                .chain((0..top.terms().len()).map(cell))
                .map(escaped)
                .collect()
        };
        let rows: Vec<Vec<String>> = [header.collect()]
            .into_iter()
            .chain(side.terms().iter().enumerate().map(line))
            .collect();
        text += &format!("then.{} = \"\"\"\n{}\"\"\"\n", key(output.name()), aligned(&rows, "  "));
    }
    Some(text)
}

fn in_words(rules: &RuleBase) -> String {
    let clauses = |pairs: &[(usize, usize)], variables: &[Variable]| {
        let clause = |&(at, term): &(usize, usize)| {
            format!("{} is {}", variables[at].name(), variables[at].terms()[term].name)
        };
        escaped(&pairs.iter().map(clause).collect::<Vec<_>>().join(" and "))
    };
    let line = |rule: &Rule| {
        let [conditions, conclusions] = rule.as_plain().expect("every rule is plain");
        format!(
            "if {} then {}\n",
            clauses(&conditions, rules.inputs()),
            clauses(&conclusions, rules.outputs())
        )
    };
    format!(
        "\n[rules]\nwords = \"\"\"\n{}\"\"\"\n",
        rules.rules().iter().map(line).collect::<String>()
    )
}
