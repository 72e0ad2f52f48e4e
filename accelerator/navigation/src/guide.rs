//! Leads a pilot that plans no long routes along a route on a known one, by a goal that stays a little ahead.

use sidestep_types::{Point, Robot};

use crate::cost_to_go::{AT_GOAL, CostToGo, HOPS};
use crate::costmap::{Costmap, SQUARES};
use crate::map::Map;
use crate::model::Model;
use crate::{KnownMap, Target};

/// The goal is this many turning radii along the route.
const LEAD_RADII: f32 = 5.0;

pub(crate) struct Guide {
    radius_m: f32,
    costmap: Costmap,
    field: CostToGo,
    /// The place that the field leads to, or will once its search ends, and whether it has.
    goal: Option<(Point, bool)>,
}

impl Guide {
    /// For the part of `known` that a look-ahead map round `position` would hold.
    pub fn new(robot: &Robot, known: &KnownMap, position: Point) -> Self {
        let model = Model::new(robot);
        let mut map = Map::new(model.cell_m, position);
        map.add_known(known);
        let mut costmap = Costmap::new(&model, &map);
        costmap.refresh(&mut map, &[]);
        Self { radius_m: model.radius_m, costmap, field: CostToGo::new(), goal: None }
    }

    /// Where a robot at `position` should make for, unless that is the `target` itself, or no route is known.
    pub fn aim(&mut self, position: Point, target: Target) -> Option<Point> {
        let (costmap, mut at) = (&self.costmap, self.costmap.square_at(position));
        self.goal.take_if(|(goal, _)| (*goal - target.point).norm() > self.radius_m);
        let route =
            |field: &CostToGo, [column, row]: [usize; 2]| field.routes()[row * SQUARES + column];
        if self.goal.is_none_or(|(_, is_ready)| is_ready && route(&self.field, at) == 0) {
            self.field.begin(costmap, position, target.point, target.within_m.max(self.radius_m));
            self.goal = Some((target.point, false));
        }
        let (_, is_ready) = self.goal.as_mut()?;
        *is_ready |= self.field.advance(costmap).is_some();
        if !*is_ready {
            return None;
        }
        let middle = |[x, y]: [usize; 2]| {
            costmap.corner + Point::new(x as f32 + 0.5, y as f32 + 0.5) * costmap.square_m
        };
        let mut left_m = LEAD_RADII * self.radius_m;
        while left_m > 0.0 {
            let route = Some(route(&self.field, at)).filter(|&it| it != 0 && it != AT_GOAL)?;
            let hop = HOPS[route as usize % HOPS.len()];
            let next = [0, 1].map(|axis| at[axis].wrapping_add_signed(hop[axis] as isize));
            (left_m, at) = (left_m - (middle(next) - middle(at)).norm(), next);
        }
        Some(middle(at))
    }
}
