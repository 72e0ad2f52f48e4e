//! The units of a table's ranges and times: from options, from names, or inferred from values.

use sidestep_ros_messages::{RangeLimits, words};
use sidestep_types::Sensor;

use super::cells::{clock_time, time};
use super::columns::Columns;
use super::header::RangeCells;
use super::sample::TableSample;
use super::{DAY_S, Parsed};
use crate::logs::{LogOptions, TableOptions, Unit};

/// Ranges are unlikely to be metres if nearly all exceed `NEAR_M` and most exceed `FAR_M`, or if
/// all are integers and most exceed `FAR_WHOLE_M`.
const NEAR_M: f32 = 2.0;
const FAR_M: f32 = 30.0;
const FAR_WHOLE_M: f32 = 10.0;
/// How many of each unit of time make a second.
const TIME_UNITS: [f64; 4] = [1.0, 1e3, 1e6, 1e9];
/// Unix times from 2001 to 2100, and the maximum step between two rows with such times.
const UNIX_TIMES_S: std::ops::Range<f64> = 1e9..4.1e9;
const MAX_UNIX_STEP_S: f64 = 600.0;
/// The same years as a spreadsheet's serial dates, in days. Rows are less than 10 s apart.
const SERIAL_DATES: std::ops::Range<f64> = 36_892.0..73_051.0;
const MAX_SERIAL_STEP: f64 = 10.0 / DAY_S;
/// Plausible periods of a range sensor. They span less than the factor between two units.
const PERIODS_S: std::ops::Range<f64> = 0.02..5.0;

fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    values.get(values.len().saturating_sub(1) / 2).copied()
}

/// A cell such as `1.350`, if the others are all like it or are integers from 100 to 999.
fn grouped<'a>(sample: &'a TableSample, columns: &[usize]) -> Option<&'a str> {
    let cells = || columns.iter().flat_map(|&column| sample.column(column));
    let is_group = |text: &str| text.len() == 3 && text.parse::<u16>().is_ok();
    let is_grouped = |cell: &&str| {
        cell.split_once('.').is_some_and(|(whole, rest)| whole != "0" && is_group(rest))
    };
    let fits = |cell: &str| is_grouped(&cell) || cell.len() <= 3 && !cell.contains(['.', ',']);
    let is_possible = sample.separator != b',' && cells().all(fits) && cells().any(is_group);
    cells().find(is_grouped).filter(|_| is_possible)
}

/// The unit of each column of ranges, or one for them all. `numbers` are the first rows' ranges.
pub(super) fn of_ranges(
    sample: &TableSample,
    columns: &Columns,
    numbers: &[f32],
    own: Option<&Sensor>,
    options: &LogOptions,
) -> Parsed<Vec<Unit>> {
    let ranges = match &columns.ranges {
        RangeCells::Each(columns) => &columns[..],
        RangeCells::List(column) | RangeCells::From(column) => std::slice::from_ref(column),
    };
    let named = |&column: &usize| {
        let words = words(sample.name(column));
        // In the middle of a name, `m` and `in` mean other things.
        let inner = words.iter().filter(|word| ["mm", "cm"].contains(&word.as_str()));
        let is_alone = words.len() == 1 && words[0].len() == 1;
        words
            .last()
            .into_iter()
            .filter(|_| !is_alone)
            .chain(inner)
            .find_map(|word| Unit::of_length(word))
    };
    if let Some(unit) = options.table.range_unit {
        return Ok(vec![unit]);
    } else if let Some(cell) = grouped(sample, ranges) {
        return Err(format!(
            "the point in `{cell}` may mark thousands: save the numbers without it, or pass \
             --range-unit if it is a decimal point"
        ));
    } else if let Some(first) = ranges.iter().find_map(named) {
        return Ok(ranges.iter().map(|column| named(column).unwrap_or(first)).collect());
    }
    let is_return = |number: &&f32| {
        number.is_normal() && **number > 0.0 && Some(**number) != options.no_return_m
    };
    let mut returns: Vec<f32> = numbers.iter().filter(is_return).copied().collect();
    returns.sort_by(f32::total_cmp);
    let (Some(&least), Some(&most), None) =
        (returns.first(), returns.last(), columns.fields.range_max)
    else {
        return Ok(vec![Unit::BASE]);
    };
    // The maximum may be the value for no return.
    let usual = returns[returns.partition_point(|&number| number < most) / 2];
    let reach_m = own.map_or(FAR_M, |sensor| RangeLimits::of(sensor).max_m);
    let is_whole = least < most && returns.iter().all(|number| number.fract() == 0.0);
    // One in twenty may be a glitch.
    let is_distant = returns[returns.len() / 20] >= NEAR_M;
    if is_distant && usual > reach_m.max(FAR_WHOLE_M) || is_whole && usual > FAR_WHOLE_M {
        return Err(format!(
            "its first ranges, from {least} to {most}, can hardly be metres: pass \
             --range-unit mm, cm or m"
        ));
    }
    Ok(vec![Unit::BASE])
}

pub(super) fn of_times(
    sample: &TableSample,
    columns: &Columns,
    options: &TableOptions,
) -> Parsed<Unit> {
    let Some(clock) = columns.time else { return Ok(Unit::BASE) };
    let name = sample.name(clock.column);
    let is_date = sample.column(clock.column).any(|cell| clock_time(cell).is_some());
    let is_rostopic = name == "%time" || name == "field.header.stamp";
    let named = words(if is_rostopic { "ns" } else { name })
        .iter()
        .rev()
        .find_map(|word| Unit::of_time(word));
    if let Some(unit) = is_date.then_some(Unit::BASE).or(options.time_unit).or(named) {
        return Ok(unit);
    }
    let times: Vec<f64> = sample.column(clock.column).filter_map(time).collect();
    let steps =
        times.array_windows().map(|[one, next]| (next - one).abs()).filter(|&step| step > 0.0);
    let (step, usual) = (median(steps.collect()).unwrap_or(0.0), median(times).unwrap_or(0.0));
    if SERIAL_DATES.contains(&usual) && step < MAX_SERIAL_STEP {
        return Ok(Unit { count: 1.0 / DAY_S });
    }
    let is_unix =
        |count: &f64| UNIX_TIMES_S.contains(&(usual / count)) && step / count <= MAX_UNIX_STEP_S;
    let is_period = |count: &f64| PERIODS_S.contains(&(step / count)) || step < PERIODS_S.start;
    let count = TIME_UNITS.into_iter().find(is_unix).or(TIME_UNITS.into_iter().find(is_period));
    count.map(|count| Unit { count }).ok_or_else(|| {
        format!(
            "its times go in steps of {step}, which leaves their unit open: pass --time-unit s, \
             ms, us or ns"
        )
    })
}
