//! Which of a table's columns are its ranges, its time, and the fields of a ROS message.

use sidestep_types::Sensor;

use super::Parsed;
use super::cells::{clock_time, list_length, time};
use super::header::{Clock, Fields, Header, RangeCells};
use super::sample::{TableSample, filled};
use crate::logs::TableOptions;

/// The maximum plausible range, even in millimetres.
const MAX_RANGE: f64 = 1e6;
/// A first column that rises over at least this many rows may be the time.
const MIN_RISING_ROWS: usize = 3;

pub(super) struct Columns {
    pub ranges: RangeCells,
    /// The bearing of each range, if the column names give it.
    pub bearings_rad: Option<Vec<f32>>,
    pub time: Option<Clock>,
    pub fields: Fields,
}

impl Columns {
    /// `own` is the sensor of the table's robot, if that is known.
    pub fn find(
        sample: &TableSample,
        own: Option<&Sensor>,
        options: &TableOptions,
    ) -> Parsed<Self> {
        let header = Header::new(sample);
        let fields = header.fields();
        let mut clocks = header.clocks();
        let chosen = options
            .columns
            .iter()
            .map(|name| header.run(name))
            .collect::<Parsed<Vec<_>>>()?
            .concat();
        let mut other: Vec<_> = clocks.iter().map(|clock| clock.column).collect();
        match options.time_column.as_deref() {
            Some("none") => clocks.clear(),
            Some(name) => {
                let column = header.column(name)?;
                clocks = vec![Clock { column, nanoseconds: None }];
                other.push(column);
            }
            None if sample.names.is_empty() && !chosen.contains(&0) => {
                let first = first_column(sample, own)?;
                clocks.extend(
                    (first == First::Time).then_some(Clock { column: 0, nanoseconds: None }),
                );
                other.extend((first != First::Range).then_some(0));
            }
            None => {}
        }
        let moves = |clock: &&Clock| {
            let changes = |column| {
                sample.column(column).any(|cell| Some(cell) != sample.column(column).next())
            };
            changes(clock.column) || clock.nanoseconds.is_some_and(changes)
        };
        let time = clocks.iter().find(moves).or(clocks.first()).copied();
        let (ranges, bearings_rad) = match chosen[..] {
            [] => header.ranges(&fields, &other)?,
            [column] if header.is_list(column) => (RangeCells::List(column), None),
            _ => (RangeCells::Each(chosen), None),
        };
        Ok(Self { ranges, bearings_rad, time, fields })
    }
}

#[derive(PartialEq)]
enum First {
    Time,
    /// The number of the row.
    Index,
    Range,
}

/// Classifies the first column of a table with no header.
fn first_column(sample: &TableSample, own: Option<&Sensor>) -> Parsed<First> {
    let values: Vec<f64> = sample.column(0).filter_map(time).collect();
    let steps = || values.array_windows().map(|[one, next]| next - one);
    let (width, count) = (filled(&sample.rows[0]), own.map(count_of));
    let is_never_a_range =
        values.iter().filter(|value| **value > MAX_RANGE).count() * 2 > values.len();
    // Times may repeat. But a few ranges may rise by chance, so a short column must rise evenly.
    let mean = steps().sum::<f64>() / steps().len() as f64;
    let is_even = steps().all(|step| step > 0.0 && (step - mean).abs() <= 0.5 * mean);
    let mostly_rises = 2 * steps().filter(|&step| step > 0.0).count() > values.len();
    let rises = is_even
        || values.len() > 2 * MIN_RISING_ROWS && mostly_rises && steps().all(|step| step >= 0.0);
    let has_list = sample.rows[0].iter().skip(1).any(|cell| list_length(cell).is_some());
    Ok(if sample.column(0).any(|cell| clock_time(cell).is_some()) || is_never_a_range {
        First::Time
    } else if width < 2 || count == Some(width) && !has_list || !rises {
        First::Range
    } else if values.len() >= MIN_RISING_ROWS && values[0] <= 1.0 && steps().all(|step| step == 1.0)
    {
        First::Index
    } else if has_list || count == Some(width - 1) || values.len() > 1 && values[0] == 0.0 {
        First::Time
    } else if values.len() >= MIN_RISING_ROWS {
        return Err("it has no header, and its first column rises as a time would: pass \
                    --time-column 1, or --time-column none if those are ranges"
            .into());
    } else {
        First::Range
    })
}

/// How many ranges a sensor gives at a time.
pub(super) fn count_of(sensor: &Sensor) -> usize {
    match sensor {
        Sensor::Lidar(lidar) => lidar.beams.into(),
        _ => sensor.mounts().len(),
    }
}
