//! One variable's terms, with the footprint of uncertainty of each shaded.

use std::ops::Range;

use plotters::prelude::*;
use plotters::style::text_anchor::HPos;
use sidestep_fuzzy::{Membership, Shape, Term, Variable};

use super::{POINTS, band, chart, point_place, span};
use crate::plot::{
    Area, COLOURS, Drawn, LETTER, LINE, MARGIN, MIDLINE, WIDTH, anchored, padded, shortened,
};

/// The maximum number of terms drawn. Only those that fit in the legend are named.
const MAX_TERMS: usize = 100;
const LEGEND_LINES: u32 = 3;
/// The size of a term's colour swatch in the legend.
const PATCH: i32 = 16;

pub(super) fn draw(panel: &Area, variable: &Variable) -> Drawn {
    let terms = &variable.terms()[..variable.terms().len().min(MAX_TERMS)];
    let body = panel.margin(LINE * draw_legend(panel, variable.terms())?, 0, 0, 0);
    // A constant may lie outside the range.
    let values = terms.iter().flat_map(|term| [&term.upper, &term.lower]).filter_map(constant);
    let Range { start, end } = span(variable);
    let across = match values.clone().next() {
        Some(_) => padded(values.chain([start, end])),
        None => start..end,
    };
    let chart = chart(&body, (variable.name(), across), ("Grade", 0.0..1.04))?;
    let axes = chart.plotting_area();
    for (term, colour) in terms.iter().zip(COLOURS.into_iter().cycle()) {
        let [upper, lower] = outlines(variable, term);
        if upper != lower {
            axes.draw(&band(&upper, &lower, colour))?;
            axes.draw(&PathElement::new(lower, colour.stroke_width(2)))?;
        }
        axes.draw(&PathElement::new(upper, colour.stroke_width(3)))?;
    }
    Ok(())
}

/// Returns the number of lines that the legend takes.
fn draw_legend(panel: &Area, terms: &[Term]) -> Drawn<u32> {
    let (left, right) = (2 * MARGIN as i32, WIDTH as i32);
    let (mut x, mut line) = (left, 0);
    for (term, colour) in terms.iter().zip(COLOURS.into_iter().cycle()) {
        let name = shortened(&term.name);
        let width = 3 * PATCH + (LETTER as i32 + 2) * name.chars().count() as i32;
        let is_full = x + width > right;
        if is_full && line + 1 < LEGEND_LINES {
            (x, line) = (left, line + 1);
        }
        let y = MIDLINE + (line * LINE) as i32;
        if is_full && x != left {
            panel.draw_text("…", &anchored(HPos::Left), (x - PATCH, y))?;
            break;
        }
        panel.draw(&Rectangle::new(
            [(x, y - PATCH / 2), (x + PATCH, y + PATCH / 2)],
            colour.filled(),
        ))?;
        panel.draw_text(&name, &anchored(HPos::Left), (x + 3 * PATCH / 2, y))?;
        x += width;
    }
    Ok(line + 1)
}

fn constant(bound: &Membership) -> Option<f64> {
    (bound.shape() == Shape::Constant).then(|| bound.parameters()[0])
}

/// The upper and the lower bound as polylines. A constant is drawn as a vertical stem.
fn outlines(variable: &Variable, Term { upper, lower, .. }: &Term) -> [Vec<(f64, f64)>; 2] {
    if let (Some(upper), Some(lower)) = (constant(upper), constant(lower)) {
        return [upper, lower].map(|value| vec![(value, 0.0), (value, 1.0)]);
    }
    // Every corner is among the parameters. A point on each side of it keeps an edge vertical.
    let parameters = upper.parameters().iter().chain(lower.parameters());
    let corners = parameters.flat_map(|&x| [x.next_down(), x, x.next_up()]);
    // Points along a straight line would be rounded to pixels, and make it ragged.
    let is_straight = |bound: &Membership| {
        matches!(bound.shape(), Shape::Triangle | Shape::Trapezoid | Shape::Ramp | Shape::Points)
    };
    let is_cut = |x: f64| lower.grade(x) > upper.grade(x);
    let needs_only_corners =
        is_straight(upper) && is_straight(lower) && !corners.clone().any(is_cut);
    let step = if needs_only_corners { POINTS - 1 } else { 1 };
    let evenly = (0..POINTS).step_by(step).map(|index| point_place(variable, index));
    let mut places: Vec<f64> =
        evenly.chain(corners.filter(|x| variable.range().contains(x))).collect();
    places.sort_by(f64::total_cmp);
    let lower = |x: f64| lower.grade(x).min(upper.grade(x));
    let mut points: Vec<[f64; 3]> =
        places.into_iter().map(|x| [x, upper.grade(x), lower(x)]).collect();
    // Lines along the axis would overlap, so a term is drawn only where it is above zero.
    let is_in = |&[_, upper, _]: &[f64; 3]| upper > 0.0;
    points.truncate(points.iter().rposition(is_in).map_or(0, |last| last + 2));
    points.drain(..points.iter().position(is_in).unwrap_or(0).saturating_sub(1));
    [1, 2].map(|bound| points.iter().map(|point| (point[0], point[bound])).collect())
}
