//! Where a sensor sits on the robot, by a bag's tree of frames.

use std::collections::HashMap;

use nalgebra::{Isometry3, Vector3};
use sidestep_robot::{Point, Pose};

/// The most frames that are kept, and the longest chain that is followed.
const MOST_FRAMES: usize = 4096;
const LONGEST_CHAIN: usize = 32;
/// What REP 105 and REP 120 call the robot's own frame. A namespace may stand before either.
const BODY_FRAMES: [&str; 2] = ["base_link", "base_footprint"];

/// Where the frame `child` lies in `parent`.
pub(super) struct Transform<'a> {
    pub parent: &'a str,
    pub child: &'a str,
    pub isometry: Isometry3<f32>,
}

/// A frame as seen from above.
#[derive(Clone, Copy, Default)]
pub(super) struct Mount {
    pub pose: Pose,
    pub is_upside_down: bool,
    /// How far its plane is from level.
    pub tilt_rad: f32,
}

impl From<Isometry3<f32>> for Mount {
    fn from(Isometry3 { rotation, translation }: Isometry3<f32>) -> Self {
        let (ahead, up) = (rotation * Vector3::x(), rotation * Vector3::z());
        Self {
            pose: Pose::new(translation.x, translation.y, Point::new(ahead.x, ahead.y).bearing()),
            is_upside_down: up.z < 0.0,
            tilt_rad: up.z.abs().min(1.0).acos(),
        }
    }
}

/// The first transform that was seen for each frame.
#[derive(Default)]
pub(super) struct Frames {
    parents: HashMap<String, (String, Isometry3<f32>)>,
}

impl Frames {
    pub fn add(&mut self, &Transform { parent, child, isometry }: &Transform) {
        if self.parents.len() < MOST_FRAMES && !self.parents.contains_key(child) {
            self.parents.insert(child.into(), (parent.into(), isometry));
        }
    }

    /// Where `frame` lies in the robot's, which has a usual name or is the odometry's `body_frame`.
    pub fn mount<'a>(&'a self, mut frame: &'a str, body_frame: Option<&str>) -> Option<Mount> {
        let mut chain = Isometry3::identity();
        for _ in 0..LONGEST_CHAIN {
            let is_usual = frame.rsplit('/').next().is_some_and(|name| BODY_FRAMES.contains(&name));
            if is_usual || Some(frame) == body_frame {
                return Some(chain.into());
            }
            let (parent, isometry) = self.parents.get(frame)?;
            (frame, chain) = (parent, isometry * chain);
        }
        None
    }
}
