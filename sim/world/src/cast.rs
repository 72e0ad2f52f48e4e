//! Ray casting. Each shape is tried only against the rays that its angular span covers.

use std::f32::consts::{PI, TAU};

use sidestep_types::{Point, Pose, wrap_angle};

use crate::shapes::distance_to_side;
use crate::surface::Tag;
use crate::{Vision, World};

/// Where a ray met a surface.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    /// How far it went.
    pub distance_m: f32,
    /// The cosine of its angle of incidence: 1 head-on, and 0 when it grazes.
    pub cos_incidence: f32,
    /// The tenths of such rays that the surface returns.
    pub tenths: u32,
}

impl Hit {
    /// A distance keeps 20 of its 24 bits, so that a GPU can hold the tenths in the same word.
    pub(crate) fn new(distance_m: f32, cos_incidence: f32, tenths: u32) -> Self {
        Self { distance_m: f32::from_bits(distance_m.to_bits() & !15), cos_incidence, tenths }
    }

    /// That word, by which hits sort from the nearest. Those behind the sensor come last.
    pub(crate) fn order(&self) -> u32 {
        self.distance_m.to_bits() | self.tenths
    }
}

/// Evenly spaced rays, counter-clockwise in a sensor's frame, and what each met in the last cast.
#[derive(Clone, Debug)]
pub struct Fan {
    first_rad: f32,
    step_rad: f32,
    reach_m: f32,
    /// What the rays meet. At first that is what a lidar's do.
    pub vision: Vision,
    directions: Vec<Point>,
    hits: Vec<Option<Hit>>,
}

impl Fan {
    /// `rays` rays that see as far as `reach_m`, within -π to π. `step_rad` is positive.
    pub fn new(first_rad: f32, step_rad: f32, rays: usize, reach_m: f32) -> Self {
        let directions =
            (0..rays).map(|ray| Point::toward(first_rad + step_rad * ray as f32)).collect();
        let reach_m = Hit::new(reach_m, 0.0, 0).distance_m;
        Self {
            first_rad,
            step_rad,
            reach_m,
            vision: Vision::default(),
            directions,
            hits: vec![None; rays],
        }
    }

    /// The first ray's bearing, the step to the next, and how far they see.
    pub fn layout(&self) -> [f32; 3] {
        [self.first_rad, self.step_rad, self.reach_m]
    }

    /// The unit vector along each ray.
    pub fn directions(&self) -> &[Point] {
        &self.directions
    }

    /// Where the rays of the last cast met something, in the sensor's frame.
    pub(crate) fn ends(&self) -> impl Iterator<Item = Point> {
        self.hits
            .iter()
            .zip(&self.directions)
            .filter_map(|(hit, &along)| Some(along * (*hit)?.distance_m))
    }

    /// What each ray meets from `sensor`, with the movers as they are at `time_s`.
    pub fn cast(&mut self, world: &World, sensor: Pose, time_s: f64) -> &[Option<Hit>] {
        let frame = sensor.frame();
        self.hits.fill(None);
        let movers = world.movers.iter().map(|mover| (mover.at(time_s), mover.tag()));
        for (circle, tag) in
            world.circles.iter().map(|&circle| (circle, circle.tag())).chain(movers)
        {
            if let Some(tenths) = self.vision.tenths(tag) {
                self.meet_circle(frame.to_inner(circle.centre), circle.radius_m, tenths);
            }
        }
        for polygon in &world.polygons {
            let Some(tenths) = self.vision.tenths(polygon.tag()) else { continue };
            for (from, to) in polygon.sides() {
                self.meet_side(frame.to_inner(from), frame.to_inner(to), tenths);
            }
        }
        if let Some(grid) = &world.grid {
            let frame = grid.localise(frame);
            for (hit, direction) in self.hits.iter_mut().zip(&self.directions) {
                let reach_m = hit.map_or(self.reach_m, |hit| hit.distance_m);
                let found = grid.cast(frame.origin, direction.rotated(frame.heading), reach_m);
                let of_cell = |(distance_m, cell)| {
                    Some(Hit::new(distance_m, 1.0, self.vision.tenths(Tag::of_cell(cell))?))
                };
                *hit = found.and_then(of_cell).or(*hit);
            }
        }
        &self.hits
    }

    /// Tries `meet` on the rays within `spread_rad` of `bearing_rad`, and keeps what is nearer.
    fn meet(&mut self, bearing_rad: f32, spread_rad: f32, meet: impl Fn(Point) -> Option<Hit>) {
        for middle in [bearing_rad - TAU, bearing_rad, bearing_rad + TAU] {
            // One ray to spare on each side absorbs the rounding of the angles.
            let ray = |angle: f32| (angle - self.first_rad) / self.step_rad;
            let end = ((ray(middle + spread_rad) + 2.0) as usize).min(self.hits.len());
            for index in ray(middle - spread_rad) as usize..end {
                let limit = self.hits[index].map_or(self.reach_m.to_bits(), |hit| hit.order());
                let nearer = meet(self.directions[index]).filter(|hit| hit.order() < limit);
                self.hits[index] = nearer.or(self.hits[index]);
            }
        }
    }

    fn meet_circle(&mut self, centre: Point, radius_m: f32, tenths: u32) {
        let distance = centre.norm();
        if distance <= radius_m {
            return self.meet(0.0, PI, |_| Some(Hit::new(0.0, 1.0, tenths)));
        }
        if distance - radius_m > self.reach_m {
            return;
        }
        // The tangent of the half-angle is no smaller than the angle, and needs no arc sine.
        let spread = (radius_m / (distance * distance - radius_m * radius_m).sqrt()).min(0.5 * PI);
        self.meet(centre.bearing(), spread, |direction| {
            let miss = direction.cross(centre);
            let depth_squared = radius_m * radius_m - miss * miss;
            (depth_squared >= 0.0).then(|| {
                let depth = depth_squared.sqrt();
                Hit::new(direction.dot(centre) - depth, depth / radius_m, tenths)
            })
        });
    }

    fn meet_side(&mut self, from: Point, to: Point, tenths: u32) {
        if distance_to_side(Point::default(), (from, to)) > 1.01 * self.reach_m {
            return;
        }
        let (along, start) = (to - from, from.bearing());
        let turn = wrap_angle(to.bearing() - start);
        self.meet(wrap_angle(start + 0.5 * turn), 0.5 * turn.abs(), |direction| {
            // Two sides that share a corner agree on which side of the ray it is, so none leaks.
            let between = direction.cross(from) * direction.cross(to) <= 0.0;
            let facing = direction.cross(along);
            between
                .then(|| Hit::new(from.cross(along) / facing, facing.abs() / along.norm(), tenths))
        });
    }
}
