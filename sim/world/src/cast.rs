//! Ray casting. Each shape is tried only against the blocks of rays that its angular span covers,
//! with a ray in each SIMD lane.

use std::f32::consts::{PI, TAU};

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16, mask32x16, u32x16};
use sidestep_steer::quick_bearing;
use sidestep_types::{Frame, Point, Pose, SensorKind};

use crate::shapes::distance_to_side;
use crate::surface::{BRIGHT, Tag};
use crate::{Crowd, Vision, World};

/// The rays in a block, and the shapes in a group.
const BLOCK: usize = 16;
/// Added to each side of a span. It is more than the error of a quick bearing.
const SPARE_RAD: f32 = 1e-3;

/// Where a ray met a surface: its distance, with the tenths of such rays that the surface returns
/// in place of the lowest four bits. So hits sort from the nearest, and those behind come last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hit(u32);

impl Hit {
    /// That of a ray which meets nothing.
    pub const NONE: Self = Self::new(f32::INFINITY, BRIGHT);

    const fn new(distance_m: f32, tenths: u32) -> Self {
        Self(distance_m.to_bits() & !15 | tenths)
    }

    /// How far the ray went.
    #[inline(always)]
    pub fn distance_m(self) -> f32 {
        f32::from_bits(self.0 & !15)
    }

    #[inline(always)]
    pub(crate) fn tenths(self) -> u32 {
        self.0 & 15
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
    blocks: Vec<Block>,
    hits: Vec<Hit>,
}

#[derive(Clone, Debug)]
#[repr(align(64))]
struct Block {
    /// The unit vectors.
    xs: [f32; BLOCK],
    ys: [f32; BLOCK],
    /// The bits of the nearest hits so far, or of the reach.
    nearest: [u32; BLOCK],
    /// The cosines of their angles of incidence. They are kept only for a sonar.
    cosines: [f32; BLOCK],
}

/// Shapes of one kind that wait to be tried: circles as a centre and a radius, or sides by their ends.
#[derive(Default)]
struct Group {
    count: usize,
    numbers: [[f32; BLOCK]; 4],
    tenths: [u32; BLOCK],
}

impl Group {
    /// Adds a shape, and returns whether the group is full.
    #[inline(always)]
    fn add(&mut self, numbers: [f32; 4], tenths: u32) -> bool {
        let lane = self.count % BLOCK;
        for (column, number) in self.numbers.iter_mut().zip(numbers) {
            column[lane] = number;
        }
        self.tenths[lane] = tenths;
        self.count += 1;
        self.count == BLOCK
    }

    #[inline(always)]
    fn point(&self, index: usize, lane: usize) -> Point {
        Point::new(self.numbers[2 * index][lane], self.numbers[2 * index + 1][lane])
    }
}

impl Fan {
    /// `rays` rays that see as far as `reach_m`, within -π to π. `step_rad` is positive.
    pub fn new(first_rad: f32, step_rad: f32, rays: usize, reach_m: f32) -> Self {
        let block = |first: usize| {
            let directions: [Point; BLOCK] = std::array::from_fn(|ray| {
                Point::toward(first_rad + step_rad * (first + ray) as f32)
            });
            let (xs, ys) = (directions.map(|it| it.x), directions.map(|it| it.y));
            Block { xs, ys, nearest: [0; _], cosines: [0.0; _] }
        };
        Self {
            first_rad,
            step_rad,
            reach_m: Hit::new(reach_m, 0).distance_m(),
            vision: Vision::default(),
            blocks: (0..rays).step_by(BLOCK).map(block).collect(),
            hits: vec![Hit::NONE; rays],
        }
    }

    /// The first ray's bearing, the step to the next, and how far they see.
    pub fn layout(&self) -> [f32; 3] {
        [self.first_rad, self.step_rad, self.reach_m]
    }

    /// The unit vector along each ray.
    pub fn directions(&self) -> impl ExactSizeIterator<Item = Point> {
        (0..self.hits.len()).map(|ray| self.blocks[ray / BLOCK].direction(ray % BLOCK))
    }

    /// What each ray met in the last cast.
    pub(crate) fn hits(&self) -> &[Hit] {
        &self.hits
    }

    /// The cosine of the angle at which a sonar's `ray` met its hit: 1 head-on, and 0 when it grazes.
    pub(crate) fn cos_incidence(&self, ray: usize) -> f32 {
        self.blocks[ray / BLOCK].cosines[ray % BLOCK]
    }

    /// Where the rays of the last cast met something, in the sensor's frame.
    pub(crate) fn ends(&self) -> impl Iterator<Item = Point> {
        let met = self.hits.iter().zip(self.directions()).filter(|&(&hit, _)| hit != Hit::NONE);
        met.map(|(hit, along)| along * hit.distance_m())
    }

    /// What each ray meets from `sensor`, with the movers as they are at `time_s`.
    pub fn cast(&mut self, world: &World, sensor: Pose, time_s: f64) -> &[Hit] {
        self.cast_among((world, &Crowd::default()), sensor, time_s)
    }

    /// Likewise, with the legs of a crowd too.
    pub fn cast_among(
        &mut self,
        (world, crowd): (&World, &Crowd),
        sensor: Pose,
        time_s: f64,
    ) -> &[Hit] {
        let frame = sensor.frame();
        dispatch!(Level::new(), simd => self.meet_shapes(simd, (world, crowd), frame, time_s));
        if let Some(grid) = &world.grid {
            let frame = grid.localise(frame);
            for (ray, hit) in self.hits.iter_mut().enumerate() {
                let block = &mut self.blocks[ray / BLOCK];
                let direction = block.direction(ray % BLOCK).rotated(frame.heading);
                if let Some((distance_m, cell)) =
                    grid.cast(frame.origin, direction, hit.distance_m().min(self.reach_m))
                    && let Some(tenths) = self.vision.tenths(Tag::of_cell(cell))
                {
                    (*hit, block.cosines[ray % BLOCK]) = (Hit::new(distance_m, tenths), 1.0);
                }
            }
        }
        &self.hits
    }

    #[inline(always)]
    fn meet_shapes<S: Simd>(
        &mut self,
        simd: S,
        (world, crowd): (&World, &Crowd),
        frame: Frame,
        time_s: f64,
    ) {
        let (reach, within_m, group) =
            (self.reach_m.to_bits(), 1.01 * self.reach_m, &mut Group::default());
        for block in &mut self.blocks {
            block.nearest = [reach; BLOCK];
        }
        for index in 0..world.circles.len() + world.movers.len() {
            let (circle, tag) = match world.circles.get(index) {
                Some(circle) => (*circle, circle.tag()),
                None => {
                    let mover = &world.movers[index - world.circles.len()];
                    (mover.at(time_s), mover.tag())
                }
            };
            if circle.is_within(frame.origin, within_m)
                && let Some(tenths) = self.vision.tenths(tag)
                && group.add([circle.centre.x, circle.centre.y, circle.radius_m, 0.0], tenths)
            {
                self.meet_circles(simd, group, frame);
            }
        }
        for (legs, tag) in crowd.legs(time_s, frame.origin, within_m) {
            let Some(tenths) = self.vision.tenths(tag) else { continue };
            for leg in legs {
                if group.add([leg.centre.x, leg.centre.y, leg.radius_m, 0.0], tenths) {
                    self.meet_circles(simd, group, frame);
                }
            }
        }
        self.meet_circles(simd, group, frame);
        for polygon in &world.polygons {
            let Some(tenths) = self.vision.tenths(polygon.tag()) else { continue };
            for (from, to) in polygon.sides() {
                if group.add([from.x, from.y, to.x, to.y], tenths) {
                    self.meet_sides(simd, group, frame);
                }
            }
        }
        self.meet_sides(simd, group, frame);
        for (hits, block) in self.hits.chunks_mut(BLOCK).zip(&self.blocks) {
            let nearest = u32x16::from_slice(simd, &block.nearest);
            let bits = nearest.simd_lt(reach).select(nearest, u32x16::splat(simd, Hit::NONE.0));
            match <&mut [Hit; BLOCK]>::try_from(&mut *hits) {
                Ok(hits) => *hits = <[u32; BLOCK]>::from(bits).map(Hit),
                Err(_) => hits.iter_mut().zip(*bits).for_each(|(hit, bits)| *hit = Hit(bits)),
            }
        }
    }

    /// The span within `spread_rad` of `bearing_rad`, in blocks. It begins within the first turn.
    #[inline(always)]
    fn span(&self, bearing_rad: f32, spread_rad: f32) -> [f32; 2] {
        let start_rad = bearing_rad - spread_rad - SPARE_RAD - self.first_rad;
        let start_rad = start_rad - TAU * (start_rad * (1.0 / TAU)).floor();
        let per_rad = 1.0 / (BLOCK as f32 * self.step_rad);
        [start_rad * per_rad, (start_rad + 2.0 * (spread_rad + SPARE_RAD)) * per_rad]
    }

    /// Tries a shape on the blocks of its span. From the rays' directions, `meet` gives which meet it,
    /// how far off, and the cosine of their incidence times `scale`.
    #[inline(always)]
    fn meet<S: Simd>(
        &mut self,
        simd: S,
        [start, end]: [f32; 2],
        (tenths, scale): (u32, f32),
        meet: impl Fn(f32x16<S>, f32x16<S>) -> (mask32x16<S>, f32x16<S>, f32x16<S>),
    ) {
        let (count, is_sonar) = (self.blocks.len(), self.vision.kind == SensorKind::Sonars);
        let after = |blocks: f32| ((blocks + 1.0) as u32 as usize).min(count);
        let (mut first, mut last) = (start as u32 as usize, after(end));
        let mut wrapped = end - TAU / (BLOCK as f32 * self.step_rad);
        loop {
            for block in self.blocks.get_mut(first..last).unwrap_or_default() {
                let (is_met, distance_m, facing) =
                    meet(f32x16::from_slice(simd, &block.xs), f32x16::from_slice(simd, &block.ys));
                let (old, new) =
                    (u32x16::from_slice(simd, &block.nearest), distance_m.to_bits() & !15 | tenths);
                let is_nearer = is_met & new.simd_lt(old);
                is_nearer.select(new, old).store_slice(&mut block.nearest);
                if is_sonar {
                    let old = f32x16::from_slice(simd, &block.cosines);
                    is_nearer.select(facing / scale, old).store_slice(&mut block.cosines);
                }
            }
            if wrapped < 0.0 || wrapped.is_nan() {
                return;
            }
            (first, last, wrapped) = (0, after(wrapped), -1.0);
        }
    }

    /// Tries the circles of `group`, and empties it.
    #[inline(always)]
    fn meet_circles<S: Simd>(&mut self, simd: S, group: &mut Group, frame: Frame) {
        let ([mut xs, mut ys, mut starts, mut ends], mut holds) =
            ([[0.0; BLOCK]; 4], [false; BLOCK]);
        for lane in 0..BLOCK {
            let (centre, radius_m) = (frame.to_inner(group.point(0, lane)), group.numbers[2][lane]);
            let distance = centre.norm();
            // The tangent of the half-angle is no smaller than the angle, and needs no arc sine.
            let tangent = radius_m / (distance * distance - radius_m * radius_m).sqrt();
            let spread_rad = if tangent < 0.5 * PI { tangent } else { 0.5 * PI };
            [starts[lane], ends[lane]] = self.span(quick_bearing(centre), spread_rad);
            (xs[lane], ys[lane], holds[lane]) = (centre.x, centre.y, distance <= radius_m);
        }
        for lane in 0..std::mem::take(&mut group.count) {
            let (x, y, radius_m, tenths) =
                (xs[lane], ys[lane], group.numbers[2][lane], group.tenths[lane]);
            if holds[lane] {
                let [zero, one] = [f32x16::splat(simd, 0.0), f32x16::splat(simd, 1.0)];
                let all = mask32x16::splat(simd, true);
                self.meet(
                    simd,
                    [0.0, f32::MAX],
                    (tenths, 1.0),
                    #[inline(always)]
                    |_, _| (all, zero, one),
                );
                continue;
            }
            self.meet(
                simd,
                [starts[lane], ends[lane]],
                (tenths, radius_m),
                #[inline(always)]
                |dx, dy| {
                    let miss = dx * y - dy * x;
                    let depth_squared = f32x16::splat(simd, radius_m * radius_m) - miss * miss;
                    let depth = depth_squared.abs().sqrt();
                    (depth_squared.simd_ge(0.0), dx * x + dy * y - depth, depth)
                },
            );
        }
    }

    /// Tries the sides of `group`, and empties it.
    #[inline(always)]
    fn meet_sides<S: Simd>(&mut self, simd: S, group: &mut Group, frame: Frame) {
        let ([mut starts, mut ends], mut is_near) = ([[0.0; BLOCK]; 2], [false; BLOCK]);
        for lane in 0..BLOCK {
            let (from, to) =
                (frame.to_inner(group.point(0, lane)), frame.to_inner(group.point(1, lane)));
            let (start, turn) =
                (quick_bearing(from), quick_bearing(Point::new(from.dot(to), from.cross(to))));
            [starts[lane], ends[lane]] = self.span(start + 0.5 * turn, 0.5 * turn.abs());
            is_near[lane] = distance_to_side(Point::default(), (from, to)) <= 1.01 * self.reach_m;
            let [from_x, from_y, to_x, to_y] = &mut group.numbers;
            (from_x[lane], from_y[lane], to_x[lane], to_y[lane]) = (from.x, from.y, to.x, to.y);
        }
        for lane in (0..std::mem::take(&mut group.count)).filter(|&lane| is_near[lane]) {
            let (from, to) = (group.point(0, lane), group.point(1, lane));
            let (along, span) = (to - from, [starts[lane], ends[lane]]);
            self.meet(
                simd,
                span,
                (group.tenths[lane], along.norm()),
                #[inline(always)]
                |dx, dy| {
                    // Two sides that share a corner agree on which side of the ray it is, so none leaks.
                    let sides = (dx * from.y - dy * from.x) * (dx * to.y - dy * to.x);
                    let facing = dx * along.y - dy * along.x;
                    (
                        sides.simd_le(0.0),
                        f32x16::splat(simd, from.cross(along)) / facing,
                        facing.abs(),
                    )
                },
            );
        }
    }
}

impl Block {
    fn direction(&self, lane: usize) -> Point {
        Point::new(self.xs[lane], self.ys[lane])
    }
}
