//! Rows of small plots on the same logarithmic axes, for figures that span many orders of
//! magnitude.

use std::ops::Range;

use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::{
    AXIS, Area, Drawn, FONT, GRID, LINE, MARGIN, MIDLINE, Series, anchored, draw_legend, min_max,
    render,
};

/// A panel's size in pixels, without its axes.
const PANEL: (u32, u32) = (330, 520);
/// The axes reach this factor past the outermost points.
const ROOM: f64 = 1.3;

/// One of the small plots.
#[derive(Clone, Debug, PartialEq)]
pub struct LogPanel {
    /// Its title.
    pub title: String,
    /// By rising setting: the setting, and a value for each series. All are positive.
    pub points: Vec<(f64, Vec<f64>)>,
}

/// The contents of a grid of log-log plots.
#[derive(Clone, Debug, PartialEq)]
pub struct LogPlot {
    /// The title of the axis of settings.
    pub setting: String,
    /// The title of the axis of values.
    pub quantity: String,
    /// The name of each series.
    pub names: Vec<String>,
    /// The panels, in rows of equal length.
    pub rows: Vec<Vec<LogPanel>>,
}

impl LogPlot {
    /// The SVG document.
    pub fn to_svg(&self) -> String {
        render(|svg| self.draw(svg))
    }

    fn draw(&self, svg: &mut String) -> Drawn {
        let named = |(style, name): (usize, &String)| Series {
            name: name.clone(),
            style,
            marks: Vec::new(),
        };
        let series: Vec<Series> = self.names.iter().enumerate().map(named).collect();
        let (left, height) = (AXIS + 2 * LINE, LINE + PANEL.1 + AXIS);
        let columns = self.rows.first().map_or(0, Vec::len) as u32;
        let size = (left + columns * PANEL.0, 2 * LINE + self.rows.len() as u32 * height);
        let page = SVGBackend::with_string(svg, size).into_drawing_area();
        page.fill(&WHITE)?;
        let (legend, body) = page.split_vertically(2 * LINE);
        draw_legend(&legend, &[series.iter().collect()])?;
        let edges: Vec<u32> = (1..columns).map(|column| left + column * PANEL.0).collect();
        for (row, area) in self.rows.iter().zip(body.split_evenly((self.rows.len(), 1))) {
            let areas = area.split_by_breakpoints(&edges, [0_u32; 0]);
            for (column, (panel, area)) in row.iter().zip(areas).enumerate() {
                self.draw_panel(&area, panel, &series, if column == 0 { left } else { 0 })?;
            }
        }
        Ok(page.present()?)
    }

    /// `left` is the width of the value axis.
    fn draw_panel(&self, area: &Area, panel: &LogPanel, series: &[Series], left: u32) -> Drawn {
        let points = || self.rows.iter().flatten().flat_map(|panel| &panel.points);
        let settings = span(points().map(|point| point.0)).log_scale().base(2.0);
        let values = span(points().flat_map(|point| point.1.iter().copied())).log_scale();
        let labelled = panel.points.iter().rev().step_by(2).map(|point| point.0).collect();
        area.draw_text(
            &panel.title,
            &anchored(HPos::Center),
            ((left + PANEL.0 / 2) as i32, MIDLINE),
        )?;
        let mut chart = ChartBuilder::on(area)
            .margin(MARGIN)
            .margin_top(LINE + MARGIN)
            .x_label_area_size(AXIS)
            .y_label_area_size(left)
            .build_cartesian_2d(settings.with_key_points(labelled), values)?;
        chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(GRID)
            .light_line_style(TRANSPARENT)
            .label_style(FONT)
            .y_labels(12)
            .x_label_formatter(&super::number)
            .y_label_formatter(&super::number)
            .x_desc(&self.setting)
            .y_desc(&self.quantity)
            .draw()?;
        for (index, series) in series.iter().enumerate() {
            let line: Vec<_> =
                panel.points.iter().map(|(at, values)| (*at, values[index])).collect();
            chart.plotting_area().draw(&PathElement::new(line.clone(), series.stroke()))?;
            line.into_iter().try_for_each(|at| chart.plotting_area().draw(&series.mark(at)))?;
        }
        Ok(())
    }
}

fn span(values: impl Iterator<Item = f64>) -> Range<f64> {
    let (low, high) = min_max(values).unwrap_or((1.0, 1.0));
    low / ROOM..high * ROOM
}
