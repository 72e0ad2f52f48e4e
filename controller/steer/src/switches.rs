//! What bumpers and cliff sensors tell the guard: where to put marks, and how the robot may move.

use core::f32::consts::{FRAC_PI_2, PI};

use sidestep_types::{
    Cut, CutCause, Footprint, Point, Pose, Range, Ranger, Scan, SensorKind, Twist,
};

use crate::body::clamp;
use crate::{Mask, Sweep};

/// A switch marks this share of its span, and nothing further than this from straight ahead or
/// behind. Marks at the robot's very side would keep it from backing away.
const MARKED_SHARE: f32 = 0.67;
const MAX_MARKED_RAD: f32 = 1.13;
/// Its marks are this far outside the outline.
const OUTSIDE_M: f32 = 0.005;

/// The marks of one switch that has tripped.
pub struct SwitchArc {
    first_rad: f32,
    step_rad: f32,
    ranges: [Range; Sweep::BEAMS_A_CONE],
}

impl SwitchArc {
    /// For the switch at `place`, which stands for `span_rad` of `footprint`.
    pub fn new(footprint: &Footprint, place: Point, span_rad: f32) -> Self {
        let half_rad = 0.5 * MARKED_SHARE * span_rad;
        let bearing_rad = place.bearing();
        let axis_rad = if bearing_rad.abs() > FRAC_PI_2 { PI.copysign(bearing_rad) } else { 0.0 };
        let first_rad =
            axis_rad + clamp(bearing_rad - axis_rad, MAX_MARKED_RAD - half_rad) - half_rad;
        let step_rad = 2.0 * half_rad / (Sweep::BEAMS_A_CONE - 1) as f32;
        let ranges = core::array::from_fn(|beam| {
            let along = Point::toward(first_rad + step_rad * beam as f32);
            Range::Distance(footprint.edge_m(along) + OUTSIDE_M)
        });
        Self { first_rad, step_rad, ranges }
    }

    /// The sweep that makes them, on a robot at `body`.
    pub fn sweep(&self, body: Pose) -> Sweep<'_> {
        let Self { first_rad, step_rad, ref ranges } = *self;
        Sweep {
            bodies: [body; 2],
            mount: Pose::default(),
            scan: Scan { first_rad, step_rad, ranges },
            min_range_m: 0.0,
            // With every beam beyond it, the sweep disproves no earlier mark.
            max_range_m: 0.0,
            mask: Mask::default(),
        }
    }
}

/// Which switches have tripped. Each set has a bit for each of the robot's rangers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Trips {
    tripped: u32,
    /// The cliff sensors that are over a drop, behind the axle and ahead of it.
    over_drop: [u32; 2],
    /// Whether any has tripped since the last tick.
    pub is_new: bool,
    /// The last one to trip: its sensor, and its place.
    last: (u8, SensorKind, Point),
}

impl Trips {
    pub const NONE: Self = Self {
        tripped: 0,
        over_drop: [0; 2],
        is_new: false,
        last: (0, SensorKind::Lidar, Point::new(0.0, 0.0)),
    };

    /// Takes the state of `switch`, which is the robot's ranger of this `number`.
    pub fn note(&mut self, number: usize, switch: Ranger, is_tripped: bool) {
        let (bit, kind, place) = (1 << number, switch.sensor.kind(), switch.mount().position());
        if is_tripped && self.tripped & bit == 0 {
            (self.is_new, self.last) = (true, (switch.index as u8, kind, place));
        }
        let set = |bits: &mut u32| *bits = if is_tripped { *bits | bit } else { *bits & !bit };
        set(&mut self.tripped);
        if kind == SensorKind::Cliffs {
            set(&mut self.over_drop[usize::from(place.x >= 0.0)]);
        }
    }

    pub fn cut(&self) -> Cut {
        let (sensor, kind, place) = self.last;
        Cut { cause: CutCause::Obstacle { sensor, kind }, place }
    }

    /// What is left of `wanted`. Over a drop that is only to go straight back, since a turn could
    /// swing a wheel over the edge.
    pub fn limit(&self, wanted: Twist) -> Twist {
        match self.over_drop {
            [0, 0] => wanted,
            sides if sides[usize::from(wanted.v > 0.0)] == 0 => Twist::new(wanted.v, 0.0),
            _ => Twist::ZERO,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    /// The bearings of the first and the last mark of a switch, all of which are just outside the box.
    fn marked(bearing_rad: f32, span_rad: f32) -> [f32; 2] {
        let arc = SwitchArc::new(&BOX, Point::toward(bearing_rad) * 0.1, span_rad);
        let sweep = arc.sweep(ORIGIN);
        assert!(
            sweep
                .endings(&BOX)
                .all(|it| it.gap_m.is_some_and(|gap| (0.002..0.0051).contains(&gap)))
        );
        [sweep.endings(&BOX).next(), sweep.endings(&BOX).nth(16)]
            .map(|it| it.unwrap().point.bearing())
    }

    #[test]
    fn a_switch_marks_two_thirds_of_its_span_but_never_the_robots_very_side() {
        for (bearing_rad, expected) in [
            (0.2, [0.2 - 0.201, 0.2 + 0.201]),
            (1.5, [1.13 - 0.402, 1.13]),
            (1.6, [PI - 1.13, PI - 1.13 + 0.402]),
            (-2.5, [-2.5 - 0.201, -2.5 + 0.201]),
        ] {
            let found = marked(bearing_rad, 0.6);
            (0..2).for_each(|end| assert_close(found[end], expected[end]));
        }
    }

    #[test]
    fn a_trip_is_new_once_and_a_drop_holds_until_every_sensor_is_off_it() {
        let (mut robot, mut trips) = (robot(DISC), Trips::NONE);
        robot.other_sensors.extend([sidestep_types::Sensor::Cliffs(switches(&[0.2, 0.1]))]);
        let ahead = Twist::new(0.1, 0.0);
        for (number, is_tripped, is_new, is_held) in [
            (0, false, false, false),
            (1, true, true, true),
            (1, true, false, true),
            (0, true, true, true),
            (1, false, false, true),
            (1, true, true, true),
            (1, false, false, true),
            (0, false, false, false),
            (0, true, true, true),
        ] {
            trips.note(number, robot.rangers().nth(number).unwrap(), is_tripped);
            assert_eq!(
                (core::mem::take(&mut trips.is_new), trips.limit(ahead) != ahead),
                (is_new, is_held)
            );
        }
        assert_eq!(trips.cut().place, Point::new(0.2, 0.0));
    }
}
