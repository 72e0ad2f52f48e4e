//! Estimates with their intervals, plotted as SVG at the size of a paper's column.

mod log;
mod rules;

use std::error::Error;
use std::ops::Range;

use plotters::coord::Shift;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use sidestep_formats::text::printable;

pub use self::log::{LogPanel, LogPlot};
pub use self::rules::RulesPlot;

/// Sizes are in pixels. At this width, text is about 8 points high in a column of 3.5 inches.
const WIDTH: u32 = 720;
const SWEEP_HEIGHT: u32 = 460;
const FONT: (&str, u32) = ("Helvetica, Arial, sans-serif", 27);
/// The width of a letter, the height and the centre of a line, and the space for an axis with its
/// labels and title.
const LETTER: u32 = 12;
const LINE: u32 = 32;
const MIDLINE: i32 = 20;
const AXIS: u32 = 72;
const MARGIN: u32 = 16;
/// The space for a marker beside a name in the legend.
const LEGEND_MARK: u32 = 56;
/// Half the width of an error bar's cap.
const CAP: i32 = 6;
/// A longer name is elided in the middle.
const MAX_LETTERS: usize = 24;
/// Series are offset by this fraction of the axis, so that their error bars do not overlap.
const DODGE: f64 = 0.016;

/// Okabe and Ito's colours, which colour-blind readers can tell apart, with grey for their yellow.
const COLOURS: [RGBColor; 8] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
    RGBColor(130, 130, 130),
];
/// Marker shapes also differ, for greyscale print: a square, a triangle, a diamond and a wedge.
const MARKS: [&[(i32, i32)]; 4] = [
    &[(-6, -6), (6, -6), (6, 6), (-6, 6)],
    &[(0, -9), (8, 6), (-8, 6)],
    &[(0, -9), (8, 0), (0, 9), (-8, 0)],
    &[(0, 9), (8, -6), (-8, -6)],
];
const GRID: RGBColor = RGBColor(228, 228, 228);

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Axes<'a> = DrawingArea<SVGBackend<'a>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;
type Drawn<T = ()> = Result<T, Box<dyn Error>>;

/// One estimate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mark {
    /// The setting at which it was made.
    pub at: f64,
    /// Its value.
    pub value: f64,
    /// Its interval, if it has one.
    pub interval: Option<[f64; 2]>,
}

/// The estimates for one of the things compared.
#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    /// Its name.
    pub name: String,
    /// The index of its colour and marker, so that it can keep them from plot to plot.
    pub style: usize,
    /// Its estimates, which are finite, by rising setting.
    pub marks: Vec<Mark>,
}

/// What a plot shows.
#[derive(Clone, Debug, PartialEq)]
pub struct Plot {
    /// The title of the axis of values.
    pub quantity: String,
    /// The title of the axis of settings. With none, each series is one row.
    pub setting: Option<String>,
    /// The baseline's name, if the values are differences from it. A line is then drawn at zero.
    pub baseline: Option<String>,
    /// The things compared.
    pub series: Vec<Series>,
}

impl Plot {
    /// The SVG document.
    pub fn to_svg(&self) -> String {
        render(|svg| self.draw(svg))
    }

    fn draw(&self, svg: &mut String) -> Drawn {
        let (legend, body) = match self.setting {
            Some(_) => (LINE * self.legend_lines().len() as u32, SWEEP_HEIGHT),
            None => (0, (self.series.len() as u32 + 1) * 3 * LINE / 2 + AXIS),
        };
        let title = if self.baseline.is_some() { LINE } else { 0 };
        let page = SVGBackend::with_string(svg, (WIDTH, title + legend + body)).into_drawing_area();
        page.fill(&WHITE)?;
        let (title, rest) = page.split_vertically(title);
        if let Some(baseline) = &self.baseline {
            let text = format!("Paired difference from {}", shortened(baseline));
            title.draw_text(&text, &anchored(HPos::Center), (WIDTH as i32 / 2, MIDLINE))?;
        }
        let (legend, body) = rest.split_vertically(legend);
        match &self.setting {
            Some(setting) => draw_legend(&legend, &self.legend_lines())
                .and_then(|()| self.draw_sweep(&body, setting))?,
            None => self.draw_rows(&body)?,
        }
        Ok(page.present()?)
    }

    fn marks(&self) -> impl Iterator<Item = &Mark> {
        self.series.iter().flat_map(|series| &series.marks)
    }

    fn values(&self) -> Range<f64> {
        let ends = self.marks().flat_map(|mark| mark.interval.unwrap_or([mark.value; 2]));
        padded(ends.chain(self.baseline.as_ref().map(|_| 0.0)))
    }

    /// The series in each line of the legend, which holds as many as fit.
    fn legend_lines(&self) -> Vec<Vec<&Series>> {
        let mut lines: Vec<Vec<&Series>> = Vec::new();
        for series in &self.series {
            match lines.last_mut() {
                Some(line) if legend_width(line) + legend_width(&[series]) <= WIDTH => {
                    line.push(series)
                }
                _ => lines.push(vec![series]),
            }
        }
        lines
    }

    fn draw_sweep(&self, area: &Area, setting: &str) -> Drawn {
        let settings = padded(self.marks().map(|mark| mark.at));
        let dodge = DODGE * (settings.end - settings.start);
        let aside = 0.5 * dodge * (self.series.len() as f64 - 1.0);
        let mut chart = ChartBuilder::on(area)
            .margin(MARGIN)
            .x_label_area_size(AXIS)
            .y_label_area_size(AXIS + LINE)
            .build_cartesian_2d(settings.start - aside..settings.end + aside, self.values())?;
        chart
            .configure_mesh()
            .disable_x_mesh()
            .max_light_lines(0)
            .bold_line_style(GRID)
            .label_style(FONT)
            .x_labels(7)
            .y_labels(7)
            .x_label_formatter(&number)
            .y_label_formatter(&number)
            .x_desc(setting)
            .y_desc(&self.quantity)
            .draw()?;
        let area = chart.plotting_area();
        if self.baseline.is_some() {
            let Range { start, end } = chart.x_range();
            area.draw(&PathElement::new([(start, 0.0), (end, 0.0)], BLACK))?;
        }
        for (index, series) in self.series.iter().enumerate() {
            let place = |mark: &Mark, value| (mark.at - aside + dodge * index as f64, value);
            let line: Vec<_> = series.marks.iter().map(|mark| place(mark, mark.value)).collect();
            area.draw(&PathElement::new(line, series.stroke()))?;
            for mark in &series.marks {
                if let Some(ends) = mark.interval {
                    series.draw_bar(area, ends.map(|end| place(mark, end)), (CAP, 0))?;
                }
                area.draw(&series.mark(place(mark, mark.value)))?;
            }
        }
        Ok(())
    }

    fn draw_rows(&self, area: &Area) -> Drawn {
        let rows = self.series.len() as f64;
        let mut chart = ChartBuilder::on(area)
            .margin(MARGIN)
            .margin_left(2 * MARGIN + self.series.iter().map(Series::name_width).max().unwrap_or(0))
            .margin_right(2 * MARGIN)
            .x_label_area_size(AXIS)
            .build_cartesian_2d(self.values(), 0.0..rows)?;
        chart
            .configure_mesh()
            .disable_y_mesh()
            .max_light_lines(0)
            .bold_line_style(GRID)
            .label_style(FONT)
            .x_labels(6)
            .x_label_formatter(&number)
            .x_desc(&self.quantity)
            .draw()?;
        let area = chart.plotting_area();
        if self.baseline.is_some() {
            area.draw(&PathElement::new([(0.0, 0.0), (0.0, rows)], BLACK))?;
        }
        for (index, series) in self.series.iter().enumerate() {
            let y = rows - 0.5 - index as f64;
            let name = Text::new(shortened(&series.name), (-10, 0), anchored(HPos::Right));
            area.draw(&(EmptyElement::at((chart.x_range().start, y)) + name))?;
            for &Mark { value, interval, .. } in &series.marks {
                if let Some(ends) = interval {
                    series.draw_bar(area, ends.map(|end| (end, y)), (0, CAP))?;
                }
                area.draw(&series.mark((value, y)))?;
            }
        }
        Ok(())
    }
}

impl Series {
    fn name_width(&self) -> u32 {
        LETTER * shortened(&self.name).chars().count() as u32
    }

    /// Draws an error bar, whose caps reach `(x, y)` pixels to each side.
    fn draw_bar(&self, axes: &Axes, ends: [(f64, f64); 2], (x, y): (i32, i32)) -> Drawn {
        for end in ends {
            axes.draw(
                &(EmptyElement::at(end) + PathElement::new([(-x, -y), (x, y)], self.stroke())),
            )?;
        }
        Ok(axes.draw(&PathElement::new(ends, self.stroke()))?)
    }

    fn stroke(&self) -> ShapeStyle {
        COLOURS[self.style % COLOURS.len()].stroke_width(2)
    }

    fn mark<'a, Place: Clone + 'a>(&self, at: Place) -> DynElement<'a, SVGBackend<'a>, Place> {
        let shape = Polygon::new(MARKS[self.style % MARKS.len()], self.stroke().filled());
        (EmptyElement::at(at) + shape).into_dyn()
    }
}

fn draw_legend(area: &Area, lines: &[Vec<&Series>]) -> Drawn {
    for (line, y) in lines.iter().zip((MIDLINE..).step_by(LINE as usize)) {
        let mut x = (area.dim_in_pixel().0 + LEGEND_MARK - legend_width(line)) as i32 / 2;
        for series in line {
            area.draw(&series.mark((x, y)))?;
            area.draw_text(&shortened(&series.name), &anchored(HPos::Left), (x + 16, y))?;
            x += legend_width(&[series]) as i32;
        }
    }
    Ok(())
}

fn legend_width(line: &[&Series]) -> u32 {
    line.iter().map(|series| series.name_width() + LEGEND_MARK).sum()
}

fn render(draw: impl FnOnce(&mut String) -> Drawn) -> String {
    let mut svg = String::new();
    draw(&mut svg).expect("drawing into a string cannot fail");
    svg
}

fn min_max(values: impl Iterator<Item = f64>) -> Option<(f64, f64)> {
    values.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

/// The range of `values`, with a small margin at each end.
fn padded(values: impl Iterator<Item = f64>) -> Range<f64> {
    let (low, high) = min_max(values).unwrap_or_default();
    // A range as narrow as its rounding error would have no ticks.
    let is_flat = high - low <= 1e-6 * high.abs().max(1.0);
    let room = 0.05 * if is_flat { high.abs().max(1.0) } else { high - low };
    low - room..high + room
}

fn anchored(side: HPos) -> TextStyle<'static> {
    TextStyle::from(FONT).pos(Pos::new(side, VPos::Center))
}

/// Formats a tick label, without rounding noise and with a true minus sign.
fn number(value: &f64) -> String {
    ((value * 1e9).round() / 1e9 + 0.0).to_string().replace('-', "−")
}

fn shortened(name: &str) -> String {
    let letters: Vec<char> = printable(name).chars().collect();
    if letters.len() <= MAX_LETTERS {
        return letters.into_iter().collect();
    }
    let (head, tail) =
        (&letters[..MAX_LETTERS / 2 - 1], &letters[letters.len() - MAX_LETTERS / 2..]);
    head.iter().chain(&['…']).chain(tail).collect()
}
