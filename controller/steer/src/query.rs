//! Builds the rules' input rows from a robot's sectors and goal.

use sidestep_fuzzy::Program;
use sidestep_types::{Point, Range, SECTORS, Sector, Sectors};

use crate::{Bindings, Quantity, Scale, Wedge};

/// The distance of a clear sector. Any scale takes it beyond the end of an input's range.
const CLEAR_M: f32 = f32::MAX;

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
fn sense(quantity: Quantity, sectors: &Sectors, goal: Option<Point>) -> Option<f32> {
    match quantity {
        Quantity::Nearest(wedge) | Quantity::NearestBearing(wedge) => {
            let [bearing_rad, gap_m] = nearest(sectors, wedge)?;
            Some(if matches!(quantity, Quantity::Nearest(_)) { gap_m } else { bearing_rad })
        }
        Quantity::GoalBearing => Some(goal.map_or(0.0, Point::bearing)),
        Quantity::GoalDistance => Some(goal.map_or(CLEAR_M, Point::norm)),
        Quantity::Direction | Quantity::Range | Quantity::Constant => Some(0.0),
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
    /// Each row's bearing and gap, before scaling.
    sightings: heapless::Vec<[f32; 2], SECTORS>,
}

impl Query {
    /// The rows for `sectors`. `bindings` must match `program`.
    ///
    /// An obstacle beyond the rules' range is treated as a clear sector, so it has no effect.
    pub fn new(
        program: &Program,
        bindings: &Bindings,
        sectors: &Sectors,
        outlook: Outlook,
    ) -> Self {
        let mut query = Self {
            row: [0.0; _],
            inputs: bindings.inputs().len(),
            gauges: Gauge::of_sectors(program, bindings),
            sightings: heapless::Vec::new(),
        };
        for (index, &(quantity, scale)) in bindings.inputs().iter().enumerate() {
            let Some(sensed) = sense(quantity, sectors, outlook.goal) else { return query };
            Gauge::new(program, index, scale).show(sensed, &mut query.row);
        }
        let Some([direction, range]) = query.gauges else {
            query.sightings.extend([[0.0; 2]]);
            return query;
        };
        query.sightings.extend(sectors.iter().enumerate().filter_map(|(index, sector)| {
            let (bearing_rad, gap_m) = match gap_m(sector.range)? {
                gap_m if range.is_near(gap_m) => (sector.bearing_rad, gap_m),
                _ => (Sector::middle_rad(index), CLEAR_M),
            };
            direction.covers(bearing_rad).then_some([bearing_rad + outlook.skew_rad, gap_m])
        }));
        query
    }

    /// Keeps only the row of the nearest obstacle. On a tie, as when all is clear, that is the one
    /// closest to straight ahead.
    pub fn keep_nearest(&mut self) {
        let rank = |[bearing_rad, gap_m]: [f32; 2]| (gap_m, bearing_rad.abs());
        let all = self.sightings.iter().copied();
        let nearest = all.reduce(|best, next| if rank(next) < rank(best) { next } else { best });
        self.sightings = nearest.into_iter().collect();
    }

    /// Each row's bearing and gap, if there is a row for each sector.
    pub fn sightings(&self) -> Option<&[[f32; 2]]> {
        self.gauges.map(|_| self.sightings.as_slice())
    }

    /// Calls `take` with each row in turn.
    pub fn each_row(&self, mut take: impl FnMut(&[f32])) {
        let mut row = self.row;
        for &[bearing_rad, gap_m] in &self.sightings {
            if let Some([direction, range]) = &self.gauges {
                direction.show(bearing_rad, &mut row);
                range.show(gap_m, &mut row);
            }
            take(&row[..self.inputs]);
        }
    }
}
