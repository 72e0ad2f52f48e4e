//! Tables with a row for each scan, and a column for each beam or sonar, or one cell for them all.
//!
//! A [`TableSample`] of the first rows determines the layout: the role of the [`columns`], their
//! [`units`], and the [`Geometry`] of the ranges. An ambiguous table is refused, and the error
//! names the flag that resolves it.

mod cells;
mod columns;
mod geometry;
mod header;
mod sample;
mod units;

use std::io::Read;

use sidestep_formats::error::shortened;
use sidestep_ros_messages::{LaserScan, RangeLimits, plausible};
use sidestep_types::Robot;

use self::cells::{list, next_row, range, split, time};
use self::columns::Columns;
use self::geometry::Geometry;
use self::header::RangeCells;
use self::sample::{TableSample, filled};
use super::lines::Lines;
use super::{Ranges, Reading, Sink};
use crate::logs::flow::Flow;
use crate::logs::{LogOptions, Unit};
use crate::table::cells::{is_comment, parse};

/// The topic name under which the ranges are listed.
const TOPIC: &str = "ranges";
/// The UCI wall-following table has 24 sonars at 9 Hz, and ends each row in one of these.
const UCI_CLASSES: [&str; 4] =
    ["Move-Forward", "Slight-Right-Turn", "Sharp-Right-Turn", "Slight-Left-Turn"];
const UCI_SONARS: usize = 24;
const UCI_PERIOD_S: f64 = 1.0 / 9.0;
const DAY_S: f64 = 86_400.0;

type Parsed<T> = Result<T, String>;

fn not(what: &str, cell: &str) -> String {
    format!("expected {what}, but found `{}`", shortened(cell))
}

/// The columns and the units of a row's numbers.
struct Layout {
    separator: u8,
    /// The maximum number of cells in a row.
    width: usize,
    columns: Columns,
    /// The unit of each range column, or one for them all.
    range_units: Vec<Unit>,
    time_unit: Unit,
}

pub(super) struct Table {
    /// The number of the line on which the first row ends.
    first_line: u64,
    layout: Layout,
    geometry: Geometry,
    /// The period of the rows, if they have no times.
    period_s: f64,
    is_time_of_day: bool,
}

impl Table {
    pub fn open(text: impl Read, robot: &Robot, options: &LogOptions) -> Parsed<Self> {
        let sample = TableSample::read(text)?;
        let own = Some(&robot.sensor).filter(|_| !options.is_stand_in);
        let columns = Columns::find(&sample, own, &options.table)?;
        let TableSample { separator, first_line, ref names, ref rows } = sample;
        let width = rows[0].len().max(names.len());
        let mut layout = Layout {
            separator,
            width,
            columns,
            range_units: vec![Unit::BASE],
            time_unit: Unit::BASE,
        };
        let read = |row: &Vec<String>| {
            let mut numbers = Vec::new();
            layout.read_ranges(row, &mut numbers).ok().map(|()| numbers)
        };
        let numbers: Vec<_> = rows.iter().filter_map(read).collect();
        let count = match &layout.columns.ranges {
            RangeCells::Each(columns) => columns.len(),
            _ => numbers.first().map_or(0, Vec::len),
        };
        let is_uci =
            count == UCI_SONARS && rows[0].iter().any(|cell| UCI_CLASSES.contains(&cell.as_str()));
        layout.range_units =
            units::of_ranges(&sample, &layout.columns, &numbers.concat(), own, options)?;
        layout.time_unit = units::of_times(&sample, &layout.columns, &options.table)?;
        let geometry = match is_uci {
            true => Geometry::UCI,
            false => Geometry::find(&sample, &layout.columns, count, robot, own)?,
        };
        let period_s =
            if is_uci { options.period_s.unwrap_or(UCI_PERIOD_S) } else { options.period_s(robot) };
        if layout.columns.time.is_none() && options.period_s.is_none() && own.is_none() && !is_uci {
            log::warn!(
                "the table has no times, so `t` counts {period_s} s for each row. Give their \
                 period with --period"
            );
        }
        let is_time_of_day = layout
            .columns
            .time
            .is_some_and(|it| sample.column(it.column).any(|cell| cell.contains(':')));
        Ok(Self { first_line, layout, geometry, period_s, is_time_of_day })
    }

    pub fn walk(&self, text: impl Read, sink: &mut dyn Sink) -> Flow {
        let (mut lines, mut metres, mut rows) = (Lines::new(text), Vec::new(), 0_u64);
        let mut last_s = f64::NEG_INFINITY;
        while next_row(&mut lines)? {
            if lines.number() < self.first_line || is_comment(lines.last()) {
                continue;
            }
            let cells = split(lines.last(), self.layout.separator);
            if cells.is_empty() {
                continue;
            }
            match self.read(&cells, rows as f64 * self.period_s, &mut metres) {
                Ok(mut reading) => {
                    // A time of day wraps at midnight.
                    if self.is_time_of_day && reading.time_s < DAY_S {
                        reading.time_s +=
                            DAY_S * ((last_s - reading.time_s) / DAY_S).round().max(0.0);
                    }
                    last_s = reading.time_s;
                    self.geometry.deliver(reading, sink)?;
                }
                Err(cause) => lines.reject(cause, sink)?,
            }
            rows += 1;
        }
        Ok(())
    }

    /// Parses a row as one reading. Sensor fields in the row override the table's geometry.
    fn read<'a>(
        &self,
        cells: &'a [String],
        counted_s: f64,
        metres: &'a mut Vec<f32>,
    ) -> Parsed<Reading<'a>> {
        let (layout, fields) = (&self.layout, &self.layout.columns.fields);
        layout.read_ranges(cells, metres)?;
        let time_s = layout.read_time(cells)?.unwrap_or(counted_s);
        let length = |column: Option<usize>| {
            let number = layout.number(cells, column)?;
            Parsed::Ok(number.map(|number| (number / layout.range_units[0].count) as f32))
        };
        let RangeLimits { min_m, max_m } = self.geometry.reach();
        let reach = RangeLimits {
            min_m: length(fields.range_min)?.unwrap_or(min_m),
            max_m: length(fields.range_max)?.unwrap_or(max_m),
        };
        let ranges = match (layout.number(cells, fields.field_of_view)?, &metres[..]) {
            (Some(cone_rad), &[metres]) => {
                Ranges::Echo { cone_rad: cone_rad as f32, reach, metres }
            }
            _ => {
                let fan = layout.read_fan(cells, metres.len())?;
                let (first_rad, step_rad) =
                    fan.map_or_else(|| self.geometry.fan(metres.len()), Ok)?;
                Ranges::Scan(LaserScan { first_rad, step_rad, reach, metres })
            }
        };
        let frame = fields.frame.map_or(Ok("laser"), |column| layout.cell(cells, column))?;
        Ok(Reading {
            time_s,
            topic: TOPIC,
            frame,
            mount: self.geometry.mount(),
            pose: None,
            ranges,
        })
    }
}

impl Layout {
    fn misfit(&self, cells: &[String]) -> String {
        format!("it has {} cells, but the table has {}", cells.len(), self.width)
    }

    fn cell<'a>(&self, cells: &'a [String], column: usize) -> Parsed<&'a str> {
        cells.get(column).map(String::as_str).ok_or_else(|| self.misfit(cells))
    }

    fn number(&self, cells: &[String], column: Option<usize>) -> Parsed<Option<f64>> {
        let cell = column.map(|column| self.cell(cells, column)).transpose()?;
        cell.map(|cell| parse(cell, self.separator).ok_or_else(|| not("a number", cell)))
            .transpose()
    }

    /// Puts a row's ranges in `metres`. A blank cell is an unknown range.
    fn read_ranges(&self, cells: &[String], metres: &mut Vec<f32>) -> Parsed<()> {
        let is_ragged = matches!(self.columns.ranges, RangeCells::From(_));
        if !is_ragged && cells.iter().skip(self.width).any(|cell| !cell.is_empty()) {
            return Err(self.misfit(cells));
        }
        metres.clear();
        let mut units = self.range_units.iter().cycle();
        let mut add = |cell: &str| {
            let number = match cell {
                "" => f32::NAN,
                "..." => return Err("its ranges end in `...`: save them with --full-length".into()),
                _ => range(cell, self.separator).ok_or_else(|| not("a range", cell))?,
            };
            metres.push(number / units.next().map_or(1.0, |unit| unit.count as f32));
            Parsed::Ok(())
        };
        match self.columns.ranges {
            RangeCells::Each(ref columns) => {
                columns.iter().try_for_each(|&at| add(self.cell(cells, at)?))
            }
            RangeCells::List(column) => {
                let cell = self.cell(cells, column)?;
                list(cell).ok_or_else(|| not("a list of ranges", cell))?.try_for_each(add)
            }
            RangeCells::From(column) => {
                cells
                    .get(column..filled(cells))
                    .unwrap_or_default()
                    .iter()
                    .try_for_each(|cell| add(cell))?;
                self.drop_intensities(cells, metres)
            }
        }
    }

    /// Only the angles show whether intensities follow the ranges. Drivers may miscount by one.
    fn drop_intensities(&self, cells: &[String], numbers: &mut Vec<f32>) -> Parsed<()> {
        let fields = &self.columns.fields;
        let [first, last, step] = [fields.angle_min, fields.angle_max, fields.angle_increment]
            .map(|it| self.number(cells, it));
        let beams = first?
            .zip(last?)
            .zip(step?)
            .map_or(0.0, |((first, last), step)| (last - first) / step + 1.0);
        let is_near = |count: &usize| (*count as f64 - beams).abs() < 1.5;
        let half = Some(numbers.len() / 2).filter(|_| numbers.len().is_multiple_of(2));
        let count = Some(numbers.len()).filter(is_near).or(half.filter(is_near));
        let misfit =
            || format!("it has {} numbers, but its angles make {beams:.0} beams", numbers.len());
        let count = count.ok_or_else(misfit)?;
        numbers.truncate(count);
        Ok(())
    }

    /// The first bearing and the angle between `count` beams, if the row has them.
    fn read_fan(&self, cells: &[String], count: usize) -> Parsed<Option<(f32, f32)>> {
        let fields = &self.columns.fields;
        let Some(first) = self.number(cells, fields.angle_min)? else { return Ok(None) };
        let by_last = self
            .number(cells, fields.angle_max)?
            .map(|last| (last - first) / (count.max(2) - 1) as f64);
        let step = self.number(cells, fields.angle_increment)?.or(by_last);
        let step =
            step.ok_or("it has `angle_min`, but neither `angle_increment` nor `angle_max`")?;
        // No scan covers two turns, so larger angles must be in degrees.
        let is_degrees = first.abs().max(step.abs() * count.saturating_sub(1) as f64)
            > 2.0 * std::f64::consts::TAU;
        let [first, step] = plausible([first, step])?
            .map(|it| if is_degrees { it.to_radians() } else { it } as f32);
        Ok(Some((first, step)))
    }

    fn read_time(&self, cells: &[String]) -> Parsed<Option<f64>> {
        let Some(clock) = self.columns.time else { return Ok(None) };
        let cell = self.cell(cells, clock.column)?;
        let whole = time(cell).ok_or_else(|| not("a time", cell))? / self.time_unit.count;
        let fraction = clock.nanoseconds.map(|column| self.cell(cells, column)).transpose()?;
        let fraction =
            fraction.map_or(Ok(0.0), |cell| time(cell).ok_or_else(|| not("nanoseconds", cell)))?;
        Ok(Some(whole + 1e-9 * fraction))
    }
}
