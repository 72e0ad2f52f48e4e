//! Plots a rule base: each variable's terms, and then each output's control surface.

mod surface;
mod terms;

use anyhow::{Context, ensure};
use std::ops::Range;

use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;
use sidestep_fuzzy::{Estimate, RuleBase, Shape, Variable};

use super::{
    AXIS, Area, Drawn, FONT, GRID, LINE, MARGIN, MIDLINE, WIDTH, anchored, number, render,
    shortened,
};
use crate::analysis::input_named;

const COLUMNS: usize = 2;
const PANEL_HEIGHT: u32 = 520;
/// The maximum number of inputs, and of outputs, that are drawn.
const MAX_VARIABLES: usize = 24;
/// The cells along each side of a surface, and the points of a curve.
const CELLS: usize = 60;
const POINTS: usize = 300;

type Chart<'a, 'svg> =
    ChartContext<'a, SVGBackend<'svg>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;

/// A picture of a rule base. Its caller evaluates [`Self::rows`], on any back end.
#[derive(Clone, Debug)]
pub struct RulesPlot<'a> {
    /// What is drawn.
    pub rules: &'a RuleBase,
    /// The input on the x axis of each output's panel.
    pub across: usize,
    /// The input on the y axis. With none, each output is a curve and not a surface.
    pub up: Option<usize>,
    /// A value for each input. Inputs that have no axis are held at these.
    pub held: Vec<f64>,
}

impl<'a> RulesPlot<'a> {
    /// A picture `over` the inputs with these names, or else the first two that are not held `at` a value.
    /// Any other is held at the middle of its range.
    pub fn new(rules: &'a RuleBase, over: &[String], at: &[(String, f64)]) -> anyhow::Result<Self> {
        let mut held = vec![None; rules.inputs().len()];
        for (name, value) in at {
            held[input_named(rules, name)?] = Some(*value);
        }
        let over: Vec<usize> = match over {
            [] => (0..held.len()).filter(|&input| held[input].is_none()).take(2).collect(),
            names => {
                names.iter().map(|name| input_named(rules, name)).collect::<anyhow::Result<_>>()?
            }
        };
        let (across, up) = (over.first().copied(), over.get(1).copied());
        let across = across.context("--at holds every input, which leaves none to plot over")?;
        ensure!(
            over.len() <= 2 && up != Some(across),
            "--over takes one input, or two that differ"
        );
        ensure!(over.iter().all(|&input| held[input].is_none()), "--at holds an input of --over");
        let value = |(held, input): (Option<f64>, &Variable)| {
            held.unwrap_or(input.range().start().midpoint(*input.range().end()))
        };
        Ok(Self {
            rules,
            across,
            up,
            held: held.into_iter().zip(rules.inputs()).map(value).collect(),
        })
    }

    /// The input rows that the caller must evaluate.
    pub fn rows(&self) -> Vec<Vec<f64>> {
        let row = |index: usize| {
            let (mut row, inputs) = (self.held.clone(), self.rules.inputs());
            if let Some(up) = self.up {
                row[self.across] = cell_place(&inputs[self.across], (index % CELLS) as f64 + 0.5);
                row[up] = cell_place(&inputs[up], (index / CELLS) as f64 + 0.5);
            } else {
                row[self.across] = point_place(&inputs[self.across], index);
            }
            row
        };
        (0..if self.up.is_some() { CELLS * CELLS } else { POINTS }).map(row).collect()
    }

    /// The SVG document, given every output's answer to each of [`Self::rows`]. NaN is a gap.
    pub fn to_svg(&self, estimates: &[Estimate]) -> String {
        render(|svg| self.draw(svg, estimates))
    }

    fn draw(&self, svg: &mut String, estimates: &[Estimate]) -> Drawn {
        let [inputs, outputs] = [self.rules.inputs(), self.rules.outputs()].map(|all| {
            if all.len() > MAX_VARIABLES {
                log::warn!("only the first {MAX_VARIABLES} of {} variables are drawn", all.len());
            }
            &all[..all.len().min(MAX_VARIABLES)]
        });
        // A linear term is a plane over all of the inputs, which has no outline.
        let has_outlines = |variable: &&Variable| {
            let mut bounds = variable.terms().iter().flat_map(|term| [&term.upper, &term.lower]);
            bounds.all(|bound| bound.shape() != Shape::Linear)
        };
        let outlined: Vec<&Variable> = inputs.iter().chain(outputs).filter(has_outlines).collect();
        let rows = (outlined.len() + outputs.len()).div_ceil(COLUMNS);
        let size = (COLUMNS as u32 * WIDTH, rows as u32 * PANEL_HEIGHT + LINE + MARGIN);
        let page = SVGBackend::with_string(svg, size).into_drawing_area();
        page.fill(&WHITE)?;
        let (body, foot) = page.split_vertically(rows as u32 * PANEL_HEIGHT);
        let panels = body.split_evenly((rows, COLUMNS));
        for (variable, panel) in outlined.iter().zip(&panels) {
            terms::draw(panel, variable)?;
        }
        let (across, count) = (&self.rules.inputs()[self.across], self.rules.outputs().len());
        for ((index, output), panel) in outputs.iter().enumerate().zip(&panels[outlined.len()..]) {
            let answers: Vec<Estimate> =
                estimates[index..].iter().step_by(count).copied().collect();
            match self.up {
                Some(up) => {
                    surface::draw(panel, [across, &self.rules.inputs()[up], output], &answers)?
                }
                None => surface::draw_curve(panel, [across, output], &answers)?,
            }
        }
        foot.draw_text(&self.footnote(), &anchored(HPos::Center), (WIDTH as i32, MIDLINE))?;
        Ok(page.present()?)
    }

    /// Where the other inputs are held.
    fn footnote(&self) -> String {
        const MAX_NAMED: usize = 3;
        let inputs = self.rules.inputs().iter().zip(&self.held).enumerate();
        let mut held = inputs
            .filter(|&(index, _)| index != self.across && Some(index) != self.up)
            .map(|(_, (input, value))| format!("{} = {}", shortened(input.name()), number(value)));
        let named = held.by_ref().take(MAX_NAMED).collect::<Vec<_>>().join(", ");
        match held.count() {
            _ if named.is_empty() => named,
            0 => format!("Held: {named}"),
            more => format!("Held: {named}, and {more} more"),
        }
    }
}

fn span(variable: &Variable) -> Range<f64> {
    *variable.range().start()..*variable.range().end()
}

/// The value that lies this many cells into a variable's range.
fn cell_place(variable: &Variable, cells: f64) -> f64 {
    let Range { start, end } = span(variable);
    start + (end - start) * cells / CELLS as f64
}

fn point_place(variable: &Variable, index: usize) -> f64 {
    cell_place(variable, (index * CELLS) as f64 / (POINTS - 1) as f64)
}

/// Draws two axes, each with its title.
fn chart<'a, 'svg>(
    area: &'a Area<'svg>,
    (x_title, x): (&str, Range<f64>),
    (y_title, y): (&str, Range<f64>),
) -> Drawn<Chart<'a, 'svg>> {
    let mut chart = ChartBuilder::on(area)
        .margin(MARGIN)
        .margin_right(2 * MARGIN)
        .x_label_area_size(AXIS)
        .y_label_area_size(AXIS + LINE)
        .build_cartesian_2d(x, y)?;
    chart
        .configure_mesh()
        .max_light_lines(0)
        .bold_line_style(GRID)
        .label_style(FONT)
        .x_labels(6)
        .y_labels(6)
        .x_label_formatter(&number)
        .y_label_formatter(&number)
        .x_desc(shortened(x_title))
        .y_desc(shortened(y_title))
        .draw()?;
    Ok(chart)
}

/// Shades what lies between two lines.
fn band(upper: &[(f64, f64)], lower: &[(f64, f64)], colour: RGBColor) -> Polygon<(f64, f64)> {
    let outline: Vec<_> = upper.iter().chain(lower.iter().rev()).copied().collect();
    Polygon::new(outline, colour.mix(0.25))
}
