//! Builds the rules' input rows from a robot's sectors and goal.

use sidestep_fuzzy::Program;
use sidestep_types::{Detail, Point, Range, SECTORS, Sector, Sectors, Senses};

use crate::tracker::TRACKED_M;
use crate::{Bindings, Quantity, Scale, Wedge};

/// The distance of a clear sector. Any scale takes it beyond the end of an input's range.
const CLEAR_M: f32 = f32::MAX;
/// A miss is worked out for the gap plus this, about half of a robot. With the gap alone, what is about to
/// touch would pass on neither side.
pub(crate) const MISS_BASE_M: f32 = 0.3;
/// Below this relative speed in m/s, the miss fades to 0.
pub(crate) const MIN_MISS_SPEED: f32 = 0.05;

/// The policy's contribution to a query.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Outlook {
    /// What is added to the bearing of each sector.
    pub skew_rad: f32,
    /// The goal, in the robot's own frame.
    pub goal: Option<Point>,
}

/// Scales and clamps a quantity into one input of a row.
#[derive(Clone, Copy, Debug)]
pub struct Gauge {
    index: usize,
    scale: Scale,
    min: f32,
    max: f32,
}

impl Gauge {
    fn new(program: &Program, index: usize, scale: Scale) -> Self {
        let (min, max) = program.input_range(index).expect("the bindings fit").into_inner();
        Self { index, scale, min, max }
    }

    /// Those for a sector's direction and range, if the rules are evaluated for each sector.
    /// `bindings` must match `program`.
    pub fn of_sectors(program: &Program, bindings: &Bindings) -> Option<[Self; 2]> {
        let of = |quantity| {
            bindings.input(quantity).map(|at| Self::new(program, at, bindings.inputs()[at].1))
        };
        Some([of(Quantity::Direction)?, of(Quantity::Range)?])
    }

    /// Writes `quantity`, scaled and clamped, to this input's column of `row`.
    #[inline]
    pub fn show(&self, quantity: f32, row: &mut [f32]) {
        let value = self.scale.apply(quantity);
        // `f32::min` and `max` are library calls on a Cortex-M4.
        let value = if value < self.min { self.min } else { value };
        row[self.index] = if value > self.max { self.max } else { value };
    }

    /// Whether the input's range holds `quantity`.
    pub fn covers(&self, quantity: f32) -> bool {
        (self.min..=self.max).contains(&self.scale.apply(quantity))
    }

    /// The minimum and maximum quantity that it covers.
    pub fn span(&self) -> [f32; 2] {
        let Scale { factor, offset } = self.scale;
        let [one, other] = [self.min, self.max].map(|end| (end - offset) / factor);
        [one.min(other), one.max(other)]
    }

    /// Whether the input can distinguish this gap from a clear sector.
    fn is_near(&self, gap_m: f32) -> bool {
        let value = self.scale.apply(gap_m);
        gap_m == 0.0 || if self.scale.factor > 0.0 { value < self.max } else { value > self.min }
    }
}

/// The largest gap that can affect the inputs of `program`. `bindings` must match it.
pub fn reach_m(program: &Program, bindings: &Bindings) -> f32 {
    let reach_m = |(index, &(quantity, scale))| match quantity {
        Quantity::Range | Quantity::Nearest(_) => Gauge::new(program, index, scale).span()[1],
        Quantity::NearestBearing(_) => f32::INFINITY,
        _ if Quantity::is_a_detail(quantity) => TRACKED_M,
        _ => 0.0,
    };
    bindings.inputs().iter().enumerate().map(reach_m).fold(0.0, f32::max)
}

fn gap_m(range: Range) -> Option<f32> {
    match range {
        Range::Unknown => None,
        Range::TooClose => Some(0.0),
        Range::Distance(gap_m) => Some(gap_m),
        Range::Clear | Range::NoReturn => Some(CLEAR_M),
    }
}

/// The bearing and gap of the first nearest obstacle in `wedge`, unless all is unknown.
fn nearest(sectors: &Sectors, wedge: Wedge) -> Option<[f32; 2]> {
    let mut nearest: Option<[f32; 2]> = None;
    for index in wedge.first..wedge.first + wedge.count {
        let Sector { range, bearing_rad } = sectors[usize::from(index) % SECTORS];
        if let Some(gap_m) = gap_m(range)
            && nearest.is_none_or(|[_, least_m]| gap_m < least_m)
        {
            nearest = Some([if gap_m < CLEAR_M { bearing_rad } else { wedge.middle_rad() }, gap_m]);
        }
    }
    nearest
}

/// A quantity that is the same for every sector, unless it is unknown.
fn sense(quantity: Quantity, senses: Senses, goal: Option<Point>) -> Option<f32> {
    match quantity {
        Quantity::Nearest(wedge) | Quantity::NearestBearing(wedge) => {
            let [bearing_rad, gap_m] = nearest(senses.sectors, wedge)?;
            Some(if matches!(quantity, Quantity::Nearest(_)) { gap_m } else { bearing_rad })
        }
        Quantity::GoalBearing => Some(goal.map_or(0.0, Point::bearing)),
        Quantity::GoalDistance => Some(goal.map_or(CLEAR_M, Point::norm)),
        Quantity::OwnSpeed => Some(senses.speed),
        _ => Some(0.0),
    }
}

/// One sector's obstacle, as the rules are told of it.
#[derive(Clone, Copy, Debug, Default)]
struct Sighting {
    /// Without the skew.
    bearing_rad: f32,
    gap_m: f32,
    detail: Detail,
}

impl Sighting {
    /// Its closing speed and its miss, for a robot that goes straight on at `speed`.
    fn approach(self, speed: f32) -> [f32; 2] {
        if self.gap_m == CLEAR_M {
            return [0.0; 2];
        }
        let along = Point::toward(self.bearing_rad);
        let relative = self.detail.velocity() - Point::new(speed, 0.0);
        let speed = relative.norm();
        let sine =
            along.cross(relative) / if speed > MIN_MISS_SPEED { speed } else { MIN_MISS_SPEED };
        [-along.dot(relative), (self.gap_m + MISS_BASE_M) * sine]
    }
}

/// One tick's input rows: one for each sector that the rules cover, or else a single row. There are
/// none if an input is bound to a wedge that is wholly unknown.
#[derive(Clone, Debug)]
pub struct Query {
    /// What every row has in common.
    row: [f32; Bindings::MAX_INPUTS],
    inputs: usize,
    gauges: Option<[Gauge; 2]>,
    /// The inputs that take a detail of each sector.
    details: heapless::Vec<(Quantity, Gauge), { Bindings::MAX_INPUTS }>,
    speed: f32,
    skew_rad: f32,
    sightings: heapless::Vec<Sighting, SECTORS>,
}

impl Query {
    /// The rows for `senses`. `bindings` must match `program`.
    ///
    /// An obstacle beyond the rules' range is treated as a clear sector, so it has no effect, unless it
    /// moves and they can tell that.
    pub fn new(program: &Program, bindings: &Bindings, senses: Senses, outlook: Outlook) -> Self {
        let mut query = Self {
            row: [0.0; _],
            inputs: bindings.inputs().len(),
            gauges: Gauge::of_sectors(program, bindings),
            details: heapless::Vec::new(),
            speed: senses.speed,
            skew_rad: outlook.skew_rad,
            sightings: heapless::Vec::new(),
        };
        for (index, &(quantity, scale)) in bindings.inputs().iter().enumerate() {
            let Some(sensed) = sense(quantity, senses, outlook.goal) else { return query };
            let gauge = Gauge::new(program, index, scale);
            gauge.show(sensed, &mut query.row);
            query.details.extend(quantity.is_a_detail().then_some((quantity, gauge)));
        }
        let Some([direction, range]) = query.gauges else {
            query.sightings.extend([Sighting::default()]);
            return query;
        };
        let sees_movers = bindings.sees_movers();
        let all = senses.sectors.iter().zip(senses.details).enumerate();
        query.sightings.extend(all.filter_map(|(index, (sector, &detail))| {
            let sighting = match gap_m(sector.range)? {
                gap_m if range.is_near(gap_m) || sees_movers && detail.is_moving() => {
                    Sighting { bearing_rad: sector.bearing_rad, gap_m, detail }
                }
                _ => Sighting {
                    bearing_rad: Sector::middle_rad(index),
                    gap_m: CLEAR_M,
                    detail: Detail::default(),
                },
            };
            direction.covers(sighting.bearing_rad).then_some(sighting)
        }));
        query
    }

    /// The one row for a fixed obstacle, whose range is sure, as the robot drives on. `bindings` must match
    /// `program`, and [see only a sector](Bindings::sees_only_a_sector).
    pub fn of_fixed(program: &Program, bindings: &Bindings, bearing_rad: f32, gap_m: f32) -> Self {
        let sectors = &[Sector { range: Range::Unknown, bearing_rad }; SECTORS];
        let senses = Senses { sectors, details: &[Detail::default(); SECTORS], speed: 1.0 };
        let mut query = Self::new(program, bindings, senses, Outlook::default());
        query.sightings.extend([Sighting { bearing_rad, gap_m, detail: Detail::default() }]);
        query
    }

    /// Keeps only the row of the nearest obstacle. On a tie, as when all is clear, that is the one
    /// closest to straight ahead.
    pub fn keep_nearest(&mut self) {
        let rank = |it: Sighting| (it.gap_m, (it.bearing_rad + self.skew_rad).abs());
        let all = self.sightings.iter().copied();
        let nearest = all.reduce(|best, next| if rank(next) < rank(best) { next } else { best });
        self.sightings = nearest.into_iter().collect();
    }

    /// The bearing of the row with this index, if there is a row for each sector.
    pub fn bearing_rad(&self, row: usize) -> Option<f32> {
        self.gauges.map(|_| self.sightings[row].bearing_rad)
    }

    /// Calls `take` with each row in turn.
    pub fn each_row(&self, mut take: impl FnMut(&[f32])) {
        let mut row = self.row;
        for &sighting in &self.sightings {
            if let Some([direction, range]) = &self.gauges {
                direction.show(sighting.bearing_rad + self.skew_rad, &mut row);
                range.show(sighting.gap_m, &mut row);
            }
            if !self.details.is_empty() {
                self.show_details(sighting, &mut row);
            }
            take(&row[..self.inputs]);
        }
    }

    fn show_details(&self, sighting: Sighting, row: &mut [f32]) {
        let ([closing, miss_m], Sighting { gap_m, detail, .. }) =
            (sighting.approach(self.speed), sighting);
        for (quantity, gauge) in &self.details {
            let sensed = match quantity {
                Quantity::Closing => closing,
                Quantity::Miss => miss_m,
                Quantity::Doubt => detail.doubt_m(),
                _ if detail.is_moving() && closing > 0.0 => gap_m / closing,
                _ => f32::MAX,
            };
            gauge.show(sensed, row);
        }
    }
}
