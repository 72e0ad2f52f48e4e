//! Ray casting. Each shape is tried only against the rays that its angular span covers.

use std::f32::consts::{PI, TAU};

use sidestep_types::{Point, Pose, wrap_angle};

use crate::shapes::distance_to_side;
use crate::{Polygon, World};

/// Where a ray met a surface.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    /// How far it went.
    pub distance_m: f32,
    /// The cosine of its angle of incidence: 1 head-on, and 0 when it grazes.
    pub cos_incidence: f32,
}

/// Evenly spaced rays, counter-clockwise in a sensor's frame, and what each met in the last cast.
#[derive(Clone, Debug)]
pub struct Fan {
    first_rad: f32,
    step_rad: f32,
    reach_m: f32,
    directions: Vec<Point>,
    hits: Vec<Option<Hit>>,
}

impl Fan {
    /// `rays` rays that see as far as `reach_m`, within -π to π. `step_rad` is positive.
    pub fn new(first_rad: f32, step_rad: f32, rays: usize, reach_m: f32) -> Self {
        let directions =
            (0..rays).map(|ray| Point::toward(first_rad + step_rad * ray as f32)).collect();
        Self { first_rad, step_rad, reach_m, directions, hits: vec![None; rays] }
    }

    /// The first ray's bearing, the step to the next, and how far they see.
    pub fn layout(&self) -> [f32; 3] {
        [self.first_rad, self.step_rad, self.reach_m]
    }

    /// The unit vector along each ray.
    pub fn directions(&self) -> &[Point] {
        &self.directions
    }

    /// What each ray meets from `sensor`, with the movers as they are at `time_s`.
    pub fn cast(&mut self, world: &World, sensor: Pose, time_s: f64) -> &[Option<Hit>] {
        let frame = sensor.frame();
        self.hits.fill(None);
        for circle in world.circles_at(time_s) {
            self.meet_circle(frame.to_inner(circle.centre), circle.radius_m);
        }
        for (from, to) in world.polygons.iter().flat_map(Polygon::sides) {
            self.meet_side(frame.to_inner(from), frame.to_inner(to));
        }
        if let Some(grid) = &world.grid {
            let frame = grid.localise(frame);
            for (hit, direction) in self.hits.iter_mut().zip(&self.directions) {
                let reach_m = hit.map_or(self.reach_m, |hit| hit.distance_m);
                *hit = grid.cast(frame.origin, direction.rotated(frame.heading), reach_m).or(*hit);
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
                let limit = self.hits[index].map_or(self.reach_m, |hit| hit.distance_m);
                let nearer = meet(self.directions[index])
                    .filter(|hit| (0.0..limit).contains(&hit.distance_m));
                self.hits[index] = nearer.or(self.hits[index]);
            }
        }
    }

    fn meet_circle(&mut self, centre: Point, radius_m: f32) {
        let distance = centre.norm();
        if distance <= radius_m {
            return self.meet(0.0, PI, |_| Some(Hit { distance_m: 0.0, cos_incidence: 1.0 }));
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
                Hit { distance_m: direction.dot(centre) - depth, cos_incidence: depth / radius_m }
            })
        });
    }

    fn meet_side(&mut self, from: Point, to: Point) {
        if distance_to_side(Point::default(), (from, to)) > 1.01 * self.reach_m {
            return;
        }
        let (along, start) = (to - from, from.bearing());
        let turn = wrap_angle(to.bearing() - start);
        self.meet(wrap_angle(start + 0.5 * turn), 0.5 * turn.abs(), |direction| {
            // Two sides that share a corner agree on which side of the ray it is, so none leaks.
            let between = direction.cross(from) * direction.cross(to) <= 0.0;
            let facing = direction.cross(along);
            between.then(|| Hit {
                distance_m: from.cross(along) / facing,
                cos_incidence: facing.abs() / along.norm(),
            })
        });
    }
}
