//! Point-to-line ICP with a Cauchy kernel, and the directions that it leaves blind.
//!
//! Along a corridor, or in a round room, some motion changes no residual. Those directions are the
//! small eigenvalues of the information matrix, and along them the pose keeps to its prior.

use nalgebra::{Matrix3, Vector3};
use sidestep_types::{Point, Pose, wrap_angle};

use super::cloud::Surfel;
use super::surfaces::{Cell, Surfaces};

const MAX_ITERATIONS: usize = 12;
/// The kernel's scale is the first of these at first, and is halved down to the second.
const KERNEL_M: [f32; 2] = [0.16, 0.04];
/// A step under this ends the iteration.
const CONVERGED_M: f32 = 0.002;
/// A point agrees with the map by a half at this distance.
const AGREEMENT_M: f32 = 0.08;
/// A turn is weighed as the motion of a point this far off.
const LEVER_M: f32 = 2.0;
/// The weights of a point that is not settled, where it may move and where it seems still, of one
/// with no normal, and of the prior.
const UNSETTLED: [f32; 2] = [0.02, 0.3];
const ROUND: f32 = 0.5;
const PRIOR: f32 = 0.2;
/// A direction is blind with less weight than this.
const MIN_INFORMATION: f32 = 0.6;

/// A match.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fit {
    pub pose: Pose,
    /// How many of the points agree with the map.
    pub agreement: f32,
    /// The projection of a motion onto the blind directions.
    blind: Matrix3<f32>,
}

fn vector(shift: Point, turn_rad: f32) -> Vector3<f32> {
    Vector3::new(shift.x, shift.y, turn_rad * LEVER_M)
}

fn offset(from: Pose, to: Pose) -> Vector3<f32> {
    vector(to.position() - from.position(), wrap_angle(to.yaw - from.yaw))
}

fn moved(pose: Pose, by: Vector3<f32>) -> Pose {
    Pose::new(pose.x + by.x, pose.y + by.y, wrap_angle(pose.yaw + by.z / LEVER_M))
}

impl Fit {
    /// That of a scan which says nothing.
    pub fn blind_at(pose: Pose) -> Self {
        Self { pose, agreement: 0.0, blind: Matrix3::identity() }
    }

    pub fn is_blind_in_any_direction(&self) -> bool {
        self.blind != Matrix3::zeros()
    }

    /// The part of the shift and the turn from one pose to another that the scan cannot see.
    pub fn unseen(&self, from: Pose, to: Pose) -> (Point, f32) {
        let unseen = self.blind * offset(from, to);
        (Point::new(unseen.x, unseen.y), unseen.z / LEVER_M)
    }
}

/// Each surfel at `pose`, turned into the map's frame, with its match and the square of its residual.
pub(super) fn matches<'a>(
    map: &'a Surfaces,
    cloud: &'a [Surfel],
    pose: Pose,
) -> impl Iterator<Item = (Surfel, &'a Cell, f32)> {
    let body = pose.frame();
    cloud.iter().filter_map(move |surfel| {
        let [point, normal] = [surfel.point, surfel.normal].map(|it| it.rotated(body.heading));
        let cell = map.nearest(body.origin + point, normal)?;
        let miss = cell.point - body.origin - point;
        let square_m2 =
            if surfel.wobble.is_some() { miss.dot(normal).powi(2) } else { miss.dot(miss) };
        Some((Surfel { point, normal, ..*surfel }, cell, square_m2))
    })
}

fn agreement_of(square_m2: f32) -> f32 {
    1.0 / (1.0 + (square_m2 / (AGREEMENT_M * AGREEMENT_M)).powi(2))
}

/// How many of the points agree with the map at `pose`.
pub(super) fn agreement(map: &Surfaces, cloud: &[Surfel], pose: Pose) -> f32 {
    matches(map, cloud, pose).map(|(_, _, square_m2)| agreement_of(square_m2)).sum()
}

/// Matches `cloud` to `map`, from `seed`. Where that is blind, the pose is `prior`'s.
pub(super) fn align(map: &Surfaces, cloud: &[Surfel], seed: Pose, prior: Pose) -> Fit {
    let (mut pose, mut kernel_m) = (seed, KERNEL_M[0]);
    let (mut information, mut agreement) = (Matrix3::zeros(), 0.0);
    for _ in 0..MAX_ITERATIONS {
        let (mut hessian, mut noise, mut gradient) =
            (Matrix3::zeros(), Matrix3::zeros(), Vector3::zeros());
        agreement = 0.0;
        for (Surfel { point, normal, wobble, seems_still, .. }, cell, square_m2) in
            matches(map, cloud, pose)
        {
            let trust = if cell.is_settled { 1.0 } else { UNSETTLED[usize::from(seems_still)] };
            let weight = trust / (1.0 + square_m2 / (kernel_m * kernel_m));
            let (miss, tangent) =
                (cell.point - pose.position() - point, Point::new(-normal.y, normal.x));
            let row = |along: Point| vector(along, point.cross(along) / (LEVER_M * LEVER_M));
            let mut add = |along: Point, weight: f32| {
                hessian += row(along) * (row(along) * weight).transpose();
                gradient += row(along) * (weight * miss.dot(along));
            };
            match wobble {
                Some(wobble) => {
                    add(normal, weight);
                    // A normal that is off seems to say something about the motion along its wall.
                    noise += row(tangent) * (row(tangent) * (weight * wobble)).transpose();
                }
                None => [normal, tangent].into_iter().for_each(|along| add(along, ROUND * weight)),
            }
            agreement += agreement_of(square_m2);
        }
        information = hessian - noise;
        let pulled = (hessian + Matrix3::identity() * PRIOR).try_inverse();
        let Some(step) = pulled.map(|it| it * (gradient + offset(pose, prior) * PRIOR)) else {
            break;
        };
        pose = moved(pose, step);
        let is_small = step.norm() < CONVERGED_M;
        if is_small && kernel_m == KERNEL_M[1] {
            break;
        }
        kernel_m = KERNEL_M[1].max(if step.norm() < KERNEL_M[1] { 0.0 } else { 0.5 * kernel_m });
    }
    if !(pose.is_finite() && information.iter().all(|it| it.is_finite())) {
        return Fit::blind_at(prior);
    }
    let (eigen, mut blind) = (information.symmetric_eigen(), Matrix3::zeros());
    for (value, direction) in eigen.eigenvalues.iter().zip(eigen.eigenvectors.column_iter()) {
        if *value < MIN_INFORMATION {
            blind += direction * direction.transpose();
        }
    }
    Fit { pose: moved(pose, blind * offset(pose, prior)), agreement, blind }
}
