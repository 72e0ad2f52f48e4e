//! Infers the roles of a table's columns from their names.

use indexmap::IndexMap;
use sidestep_formats::error::{listed, shortened};
use sidestep_ros_messages::{named_bearings, side_bearing, words};

use super::Parsed;
use super::cells::{clock_time, is_numeric, list_length, time};

use super::sample::{REST, TableSample, filled};
use crate::logs::Unit;

/// A time column's name has a time word or a unit, and otherwise only qualifiers.
const TIME_WORDS: [&str; 9] =
    ["t", "time", "ts", "elapsed", "epoch", "uptime", "datetime", "clock", "when"];
const TIME_QUALIFIERS: [&str; 14] = [
    "unix", "utc", "local", "ros", "log", "sim", "system", "date", "since", "start", "in", "rel",
    "relative", "host",
];
/// A column with one of these words in its name holds no ranges.
const OTHER_WORDS: [&str; 32] = [
    "index",
    "idx",
    "id",
    "seq",
    "unnamed",
    "sample",
    "count",
    "speed",
    "vel",
    "velocity",
    "cmd",
    "command",
    "wheel",
    "motor",
    "pwm",
    "encoder",
    "enc",
    "ticks",
    "yaw",
    "theta",
    "heading",
    "pose",
    "odom",
    "battery",
    "voltage",
    "temperature",
    "intensity",
    "intensities",
    "quality",
    "covariance",
    "label",
    "class",
];

pub(super) enum RangeCells {
    /// One range in each of these columns.
    Each(Vec<usize>),
    /// All ranges as a list in this column.
    List(usize),
    /// Ranges from this column on, perhaps followed by as many intensities.
    From(usize),
}

#[derive(Clone, Copy)]
pub(super) struct Clock {
    pub column: usize,
    /// The nanoseconds column of a ROS stamp.
    pub nanoseconds: Option<usize>,
}

/// The columns of a LaserScan or a Range that has been saved as a table.
pub(super) struct Fields {
    pub frame: Option<usize>,
    pub angle_min: Option<usize>,
    pub angle_max: Option<usize>,
    pub angle_increment: Option<usize>,
    pub field_of_view: Option<usize>,
    pub range_min: Option<usize>,
    pub range_max: Option<usize>,
}

/// A table's header, with each name split into words.
pub(super) struct Header<'a> {
    sample: &'a TableSample,
    words: Vec<Vec<String>>,
}

impl<'a> Header<'a> {
    pub fn new(sample: &'a TableSample) -> Self {
        Self { sample, words: sample.names.iter().map(|name| words(name)).collect() }
    }

    fn width(&self) -> usize {
        self.sample.rows[0].len()
    }

    /// The column with this name, or this number from 1.
    pub fn column(&self, name: &str) -> Parsed<usize> {
        let by_name = self.sample.names.iter().position(|known| known.eq_ignore_ascii_case(name));
        let by_number = name.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
        by_name.or(by_number.filter(|&column| column < self.width())).ok_or_else(|| {
            let names = listed(self.sample.names.iter().map(String::as_str));
            format!("it has no column `{}` among its {} {names}", shortened(name), self.width())
                .trim_end()
                .into()
        })
    }

    /// One column, or a span of columns in either direction, as in `2-9`.
    pub fn run(&self, name: &str) -> Parsed<Vec<usize>> {
        self.column(name).map(|column| vec![column]).or_else(|unknown| {
            let (from, to) = name.split_once('-').ok_or(unknown)?;
            let (from, to) = (self.column(from)?, self.column(to)?);
            Ok(if from <= to { (from..=to).collect() } else { (to..=from).rev().collect() })
        })
    }

    /// The first column whose name ends in one of `ends`, optionally followed by a unit.
    fn ending(&self, ends: &[&str]) -> Option<usize> {
        let is_unit =
            |word: &str| ["rad", "deg"].contains(&word) || Unit::of_length(word).is_some();
        let ends: Vec<_> = ends.iter().map(|end| words(end)).collect();
        self.words.iter().position(|words| {
            let bare =
                words.split_last().filter(|(last, _)| is_unit(last)).map_or(&words[..], |it| it.1);
            ends.iter().any(|end| bare.ends_with(end))
        })
    }

    pub fn fields(&self) -> Fields {
        Fields {
            frame: self.ending(&["frame_id"]),
            angle_min: self.ending(&["angle_min", "min_angle", "start_angle"]),
            angle_max: self.ending(&["angle_max", "max_angle", "end_angle"]),
            angle_increment: self.ending(&["angle_increment", "angle_inc", "angle_step"]),
            field_of_view: self.ending(&["field_of_view"]),
            range_min: self.ending(&["range_min", "min_range"]),
            range_max: self.ending(&["range_max", "max_range"]),
        }
    }

    /// The columns of times. A stamp comes first, since it is the sensor's own.
    pub fn clocks(&self) -> Vec<Clock> {
        let is_stamp = |words: &[String]| {
            words.iter().any(|word| word.ends_with("stamp") || word.ends_with("stamps"))
        };
        let is_time = |&column: &usize| {
            let words = &self.words[column];
            let is_core = |word: &String| {
                TIME_WORDS.contains(&word.as_str()) || Unit::of_time(word).is_some()
            };
            let is_known =
                |word: &String| is_core(word) || TIME_QUALIFIERS.contains(&word.as_str());
            // Alone, `s` and `us` are as likely to be a sonar.
            let is_sonar = matches!(&words[..], [word] if ["s", "us"].contains(&word.as_str()));
            let is_numbered =
                self.sample.name(column).contains(|letter: char| letter.is_ascii_digit());
            is_stamp(words) && !is_numbered
                || words.iter().any(is_core)
                    && words.iter().all(is_known)
                    && !is_sonar
                    && !is_numbered
                || self.sample.column(column).any(|cell| clock_time(cell).is_some())
        };
        let unit = |column: usize| Some(Unit::of_time(self.words.get(column)?.last()?)?.count);
        let clock = |column: usize| {
            let is_pair = unit(column) == Some(1.0) && unit(column + 1) == Some(1e9);
            // A time that is repeated in both units has nanoseconds of 1e9 or more.
            let is_fraction = || self.sample.column(column + 1).filter_map(time).all(|it| it < 1e9);
            let is_whole =
                || self.sample.column(column).filter_map(time).all(|it| it.fract() == 0.0);
            Clock {
                column,
                nanoseconds: (is_pair && is_fraction() && is_whole()).then_some(column + 1),
            }
        };
        let mut clocks: Vec<_> = (0..self.words.len()).filter(is_time).map(clock).collect();
        clocks.sort_by_key(|clock| !is_stamp(&self.words[clock.column]));
        clocks
    }

    pub fn is_list(&self, column: usize) -> bool {
        let is_list =
            |cell| list_length(cell).is_some() && !is_numeric(cell, self.sample.separator);
        self.sample.column(column).any(is_list)
    }

    /// Whether a column's name shows that it does not hold ranges.
    fn is_other(&self, column: usize) -> bool {
        let Some(words) = self.words.get(column) else { return false };
        let has = |word: &str| {
            self.words.iter().any(|words| words.first().is_some_and(|first| first == word))
        };
        let is_place = || words.first().is_some_and(|first| ["x", "y"].contains(&first.as_str()));
        words.iter().any(|word| OTHER_WORDS.contains(&word.as_str()))
            || is_place() && words.len() <= 2 && has("x") && has("y")
            // pandas gives its index no name.
            || column == 0 && self.sample.name(0).is_empty()
    }

    /// Finds the ranges outside the `other` columns, and any bearings that their names give.
    pub fn ranges(
        &self,
        fields: &Fields,
        other: &[usize],
    ) -> Parsed<(RangeCells, Option<Vec<f32>>)> {
        let sample = self.sample;
        let free: Vec<_> =
            (0..self.width()).filter(|at| !other.contains(at) && !self.is_other(*at)).collect();
        let sides = self.sided(&free);
        let family = self.numbered(&free);
        let names =
            |columns: &[usize]| columns.iter().map(|&at| sample.name(at)).collect::<Vec<_>>();
        let bearings = named_bearings(names(&sides));
        let cells = if let Some(column) = sample.names.iter().position(|name| name == REST) {
            if self.is_list(column) { RangeCells::List(column) } else { RangeCells::From(column) }
        } else if let Some(column) = fields.field_of_view.and(self.bare_range()) {
            RangeCells::Each(vec![column])
        } else if let Some(&column) = free.iter().find(|&&column| self.is_list(column)) {
            RangeCells::List(column)
        } else if sides.len() >= family.len().max(2) && bearings.is_some() {
            return Ok((RangeCells::Each(sides), bearings));
        } else if sides.len() >= family.len().max(2) && sides.iter().any(|at| !family.contains(at))
        {
            return Err(format!(
                "the names {} do not say which sensor is which: list the ranges with \
                 --range-columns, in the order of the robot's sonars",
                listed(names(&sides))
            ));
        } else if !family.is_empty() {
            return Ok(self.in_order(family));
        } else if fields.frame.is_some() || fields.angle_min.is_some() {
            return Err(
                "it is a topic with no ranges. If it has some, name them with --range-columns"
                    .into(),
            );
        } else {
            RangeCells::Each(self.numeric(free))
        };
        Ok((cells, None))
    }

    /// The `range` column of a `Range` message.
    fn bare_range(&self) -> Option<usize> {
        let is_limit = |word: &String| ["min", "max"].contains(&word.as_str());
        self.words.iter().position(|words| {
            words.last().is_some_and(|last| last == "range") && !words.iter().any(is_limit)
        })
    }

    /// The `free` columns that are named for sides. In `a,b,c`, `b` is not short for back, so a
    /// single letter counts only if every column has a side.
    fn sided(&self, free: &[usize]) -> Vec<usize> {
        let mut columns: Vec<_> = free.iter().copied().filter(|&at| self.has_numbers(at)).collect();
        if columns.iter().any(|&at| side_bearing(self.sample.name(at)).is_none()) {
            let is_side = |word: &String| word.len() > 1 && side_bearing(word).is_some();
            columns.retain(|&at| self.words.get(at).is_some_and(|words| words.iter().any(is_side)));
        }
        columns
    }

    fn has_numbers(&self, column: usize) -> bool {
        self.sample
            .column(column)
            .any(|cell| cell.is_empty() || is_numeric(cell, self.sample.separator))
    }

    /// The `free` columns from the first numeric one to the last. Text between two ranges is an
    /// error, since skipping it would shift the bearings of the other beams.
    fn numeric(&self, mut free: Vec<usize>) -> Vec<usize> {
        let sample = self.sample;
        let is_range = |&column: &usize| {
            let is_inside = !sample.name(column).is_empty() || column < filled(&sample.rows[0]);
            sample.column(column).any(|cell| is_numeric(cell, sample.separator))
                || sample.rows[0][column].is_empty() && is_inside
        };
        free.truncate(free.iter().rposition(is_range).map_or(0, |last| last + 1));
        free.split_off(free.iter().position(is_range).unwrap_or(0))
    }

    /// The largest group of two or more names that differ only by a number.
    fn numbered(&self, free: &[usize]) -> Vec<usize> {
        let mut families = IndexMap::<&[String], Vec<usize>>::new();
        for &column in free.iter().filter(|&&at| number_in(self.sample.name(at)).is_some()) {
            families.entry(&self.words[column]).or_default().push(column);
        }
        let largest = families.into_values().rev().max_by_key(Vec::len);
        largest.filter(|columns| columns.len() >= 2).unwrap_or_default()
    }

    /// Sorts such a group by its numbers, or returns those as bearings if they are angles.
    fn in_order(&self, mut family: Vec<usize>) -> (RangeCells, Option<Vec<f32>>) {
        let number = |&column: &usize| number_in(self.sample.name(column)).unwrap_or_default();
        let (numbers, words) = (Vec::from_iter(family.iter().map(number)), &self.words[family[0]]);
        let is_angle =
            |word: &String| ["deg", "degrees", "angle", "bearing", "rad"].contains(&word.as_str());
        // In `sonar-1`, the hyphen is not a minus sign.
        let is_signed = numbers.iter().any(|&it| it < 0.0) && numbers.iter().any(|&it| it > 0.0);
        let is_sparse =
            words.is_empty() && numbers.array_windows().all(|[one, next]| next - one > 1.0);
        if !(words.iter().any(is_angle) || is_signed || is_sparse) {
            family.sort_by(|one, other| number(one).abs().total_cmp(&number(other).abs()));
            return (RangeCells::Each(family), None);
        }
        let is_radians =
            numbers.iter().all(|it| it.abs() < 6.3) && numbers.iter().any(|it| it.fract() != 0.0);
        let bearings = numbers.iter().map(|&it| if is_radians { it } else { it.to_radians() });
        (RangeCells::Each(family), Some(bearings.collect()))
    }
}

/// The last number in a name, with any sign and fraction.
fn number_in(name: &str) -> Option<f32> {
    let name = &name[..=name.rfind(|letter: char| letter.is_ascii_digit())?];
    let digits = name.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
    let number: f32 = name[digits.len()..].trim_start_matches('.').parse().ok()?;
    Some(if digits.ends_with('-') { -number } else { number }).filter(|number| number.is_finite())
}
