//! One output's answers: as colours over two inputs, or as a curve over one.

use std::ops::Range;

use plotters::prelude::*;
use plotters::style::text_anchor::HPos;
use sidestep_fuzzy::{Estimate, Variable};

use super::{CELLS, band, cell_place, chart, point_place, span};
use crate::plot::{
    AXIS, Area, COLOURS, Drawn, FONT, LINE, MARGIN, MIDLINE, WIDTH, anchored, number, padded,
    shortened,
};

/// The width of the colour bar and its labels.
const SCALE_WIDTH: u32 = 130;
const GAP: RGBColor = RGBColor(190, 190, 190);

pub(super) fn draw(
    panel: &Area,
    [across, up, output]: [&Variable; 3],
    answers: &[Estimate],
) -> Drawn {
    let (body, scale) = titled(panel, output, answers)?.split_horizontally(WIDTH - SCALE_WIDTH);
    let values = answers.iter().map(|answer| f64::from(answer.value));
    let Range { start, end } = padded(values.clone().filter(|value| value.is_finite()));
    let colour = |value: f64| match value.is_finite() {
        true => ViridisRGB::get_color((value - start) / (end - start)).filled(),
        false => GAP.filled(),
    };
    let chart = chart(&body, (across.name(), span(across)), (up.name(), span(up)))?;
    for (index, value) in values.enumerate() {
        let (column, row) = ((index % CELLS) as f64, (index / CELLS) as f64);
        // Each cell overlaps the next, or the background would show through at the seams.
        let corners =
            [0.0, 2.0].map(|far| (cell_place(across, column + far), cell_place(up, row + far)));
        chart.plotting_area().draw(&Rectangle::new(corners, colour(value)))?;
    }

    let mut scale = ChartBuilder::on(&scale)
        .margin_top(MARGIN)
        .margin_bottom(MARGIN + AXIS)
        .right_y_label_area_size(SCALE_WIDTH - 24)
        .build_cartesian_2d(0.0..1.0, start..end)?;
    scale
        .configure_mesh()
        .disable_mesh()
        .label_style(FONT)
        .y_labels(6)
        .y_label_formatter(&number)
        .draw()?;
    let step = (end - start) / CELLS as f64;
    for low in (0..CELLS).map(|index| start + step * index as f64) {
        let corners = [(0.0, low), (1.0, end)];
        scale.plotting_area().draw(&Rectangle::new(corners, colour(low + 0.5 * step)))?;
    }
    Ok(())
}

/// The type-reduced interval is shaded.
pub(super) fn draw_curve(
    panel: &Area,
    [across, output]: [&Variable; 2],
    answers: &[Estimate],
) -> Drawn {
    let body = titled(panel, output, answers)?;
    let ends = answers.iter().flat_map(|answer| [answer.left, answer.right].map(f64::from));
    let values @ Range { start, end } = padded(ends.filter(|end| end.is_finite()));
    let chart = chart(&body, (across.name(), span(across)), (output.name(), values))?;
    let axes = chart.plotting_area();
    let points: Vec<(f64, &Estimate)> =
        (0..).map(|index| point_place(across, index)).zip(answers).collect();
    for stretch in points.chunk_by(|(_, a), (_, b)| a.value.is_finite() == b.value.is_finite()) {
        let line = |part: fn(&Estimate) -> f32| -> Vec<(f64, f64)> {
            stretch.iter().map(|&(x, answer)| (x, part(answer).into())).collect()
        };
        if stretch[0].1.value.is_finite() {
            axes.draw(&band(&line(|it| it.right), &line(|it| it.left), COLOURS[0]))?;
            axes.draw(&PathElement::new(line(|it| it.value), COLOURS[0].stroke_width(3)))?;
        } else {
            let corners = [(stretch[0].0, start), (stretch[stretch.len() - 1].0, end)];
            axes.draw(&Rectangle::new(corners, GAP.filled()))?;
        }
    }
    Ok(())
}

/// Draws the output's name, and returns the rest of the panel.
fn titled<'a>(panel: &Area<'a>, output: &Variable, answers: &[Estimate]) -> Drawn<Area<'a>> {
    let has_gaps = answers.iter().any(|answer| answer.value.is_nan());
    let title = shortened(output.name()) + if has_gaps { " (grey: no answer)" } else { "" };
    panel.draw_text(&title, &anchored(HPos::Center), (WIDTH as i32 / 2, MIDLINE))?;
    Ok(panel.margin(LINE, 0, 0, 0))
}
