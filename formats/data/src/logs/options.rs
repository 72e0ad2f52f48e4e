//! Options that supply what a log does not record.

use sidestep_types::Robot;

/// Options that supply what a log does not record.
#[derive(Clone, Debug, Default)]
pub struct LogOptions {
    /// Whether the log's own robot is unknown, so that the one given is only a stand-in.
    pub is_stand_in: bool,
    /// Topics to use, of any kind. Kinds that are not named here are selected automatically.
    pub topics: Vec<String>,
    /// The value that the sensor's driver writes for no return.
    pub no_return_m: Option<f32>,
    /// The scan period, if the log has no times.
    pub period_s: Option<f64>,
    /// How to read a table.
    pub table: TableOptions,
}

impl LogOptions {
    /// The period that is given, or else that of the robot's sensor.
    pub(super) fn period_s(&self, robot: &Robot) -> f64 {
        self.period_s.unwrap_or(1e-3 * f64::from(robot.sensor.period_ms()))
    }
}

/// Options that resolve an ambiguous table. A column is given by name, or by its number from 1.
#[derive(Clone, Debug, Default)]
pub struct TableOptions {
    /// The columns of ranges, in the order of the beams or sonars. `2-9` is a span of columns.
    pub columns: Vec<String>,
    /// Their unit.
    pub range_unit: Option<Unit>,
    /// The column of times, or `none`.
    pub time_column: Option<String>,
    /// Its unit.
    pub time_unit: Option<Unit>,
}

/// A unit of length or of time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Unit {
    /// How many make a metre, or a second.
    pub(super) count: f64,
}

type Names = [(&'static [&'static str], f64)];

impl Unit {
    pub(super) const BASE: Self = Self { count: 1.0 };

    /// The unit of length with this name.
    pub fn of_length(name: &str) -> Option<Self> {
        let units: &Names = &[
            (&["m", "metre", "meter", "metres", "meters"], 1.0),
            (&["cm", "centimetres", "centimeters"], 1e2),
            (&["mm", "millimetres", "millimeters"], 1e3),
            (&["in", "inch", "inches"], 1.0 / 0.0254),
            (&["ft", "feet"], 1.0 / 0.3048),
        ];
        Self::among(units, name)
    }

    /// The unit of time with this name.
    pub fn of_time(name: &str) -> Option<Self> {
        let units: &Names = &[
            (&["s", "sec", "secs", "second", "seconds"], 1.0),
            (&["ms", "msec", "msecs", "millis", "milliseconds"], 1e3),
            (&["us", "µs", "μs", "usec", "usecs", "micros", "microseconds"], 1e6),
            (&["ns", "nsec", "nsecs", "nanos", "nanosec", "nanoseconds"], 1e9),
        ];
        Self::among(units, name)
    }

    fn among(units: &Names, name: &str) -> Option<Self> {
        units.iter().find(|(names, _)| names.contains(&name)).map(|&(_, count)| Self { count })
    }
}
