//! Where a sensor sits on the robot, and where that is, by the tree of frames.

use std::collections::HashMap;

use nalgebra::{Isometry3, Point3, Vector3};
use sidestep_robot::{Point, Pose};

/// The most frames that are kept, and the longest chain that is followed.
const MOST_FRAMES: usize = 4096;
const LONGEST_CHAIN: usize = 32;
/// What REP 105 and REP 120 call the robot's own frame. A namespace may stand before either.
const BODY_FRAMES: [&str; 2] = ["base_link", "base_footprint"];

/// Where one frame lies in another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Transform<'a> {
    /// The outer frame.
    pub parent: &'a str,
    /// The inner one.
    pub child: &'a str,
    pub(crate) isometry: Isometry3<f32>,
}

impl Transform<'_> {
    /// Whether it puts the robot in the frame that REP 105 calls `odom`, or in the likes of
    /// `odom_combined`.
    pub fn is_odometry(&self) -> bool {
        is_body(self.child) && bare(self.parent).starts_with("odom")
    }

    /// The child as seen from above.
    pub fn pose(&self) -> Pose {
        Mount::from(self.isometry).pose
    }
}

/// A frame's name without its namespace.
fn bare(frame: &str) -> &str {
    frame.rsplit_once('/').map_or(frame, |(_, name)| name)
}

fn is_body(frame: &str) -> bool {
    BODY_FRAMES.contains(&bare(frame))
}

/// A frame as seen from above.
#[derive(Clone, Copy, Default)]
pub struct Mount {
    /// Where it is, and which way it faces.
    pub pose: Pose,
    /// Whether its z axis points down.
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

/// One transform for each frame.
#[derive(Default)]
pub struct Frames {
    parents: HashMap<String, (String, Isometry3<f32>)>,
}

impl Frames {
    /// Takes a transform, unless its child has one.
    pub fn add(&mut self, &Transform { parent, child, isometry }: &Transform) {
        if self.parents.len() < MOST_FRAMES && !self.parents.contains_key(child) {
            self.parents.insert(child.into(), (parent.into(), isometry));
        }
    }

    /// Takes a transform, in place of any that its child has.
    pub fn update(&mut self, transform: &Transform) {
        self.parents.remove(transform.child);
        self.add(transform);
    }

    /// The frame that `frame` hangs from in the end, and where it lies in that.
    fn root<'a>(&'a self, frame: &'a str) -> (&'a str, Isometry3<f32>) {
        let links = self.lineage(frame).filter_map(|frame| self.parents.get(frame));
        links.fold((frame, Isometry3::identity()), |(_, chain), (parent, isometry)| {
            (parent, isometry * chain)
        })
    }

    /// A point of the frame `from` in the frame `to`, if transforms join them.
    pub fn carry(&self, point: Point, from: &str, to: &str) -> Option<Point> {
        let ((root, from), (other_root, to)) = (self.root(from), self.root(to));
        let point = to.inverse() * from * Point3::new(point.x, point.y, 0.0);
        (root == other_root).then_some(Point::new(point.x, point.y))
    }

    /// `frame`, and those that it hangs from.
    pub fn lineage<'a>(&'a self, frame: &'a str) -> impl Iterator<Item = &'a str> {
        let parent = |frame: &&str| Some(self.parents.get(*frame)?.0.as_str());
        std::iter::successors(Some(frame), parent).take(LONGEST_CHAIN)
    }

    /// Where `frame` lies in the robot's: the odometry's `body_frame`, or else one with a usual name.
    pub fn mount<'a>(&'a self, mut frame: &'a str, body_frame: Option<&str>) -> Option<Mount> {
        let body_frame = body_frame.filter(|&body| self.lineage(frame).any(|it| it == body));
        let mut chain = Isometry3::identity();
        for _ in 0..LONGEST_CHAIN {
            if body_frame.map_or_else(|| is_body(frame), |body| body == frame) {
                return Some(chain.into());
            }
            let (parent, isometry) = self.parents.get(frame)?;
            (frame, chain) = (parent, isometry * chain);
        }
        None
    }
}
