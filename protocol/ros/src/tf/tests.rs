use nalgebra::Vector3;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;

pub(crate) fn random_isometry(random: &mut ChaCha8Rng) -> Isometry3<f64> {
    let mut vector = |size: f64| Vector3::from_fn(|_, _| random.random_range(-size..size));
    Isometry3::new(vector(0.2), vector(2.0))
}

/// A tree of static transforms, each with its parent and its child.
pub(crate) fn tree(links: &[(&str, &str, Isometry3<f64>)]) -> TfTree {
    let mut frames = TfTree::default();
    for &(frame, child, isometry) in links {
        let header = Header { stamp: Duration::ZERO, frame };
        frames.update(TfTopic::named("/tf_static"), 0.0, &Transform { header, child, isometry });
    }
    frames
}

/// Puts the laser `x` ahead of the body.
fn shift(frames: &mut TfTree, topic: &str, [time_s, stamp_s]: [u32; 2], x: f64) {
    let header = Header { stamp: Duration::from_secs(stamp_s.into()), frame: BODY_FRAME };
    let isometry = Isometry3::translation(x, 0.0, 0.0);
    frames.update(
        TfTopic::named(topic),
        time_s.into(),
        &Transform { header, child: "laser", isometry },
    );
}

fn laser_x(frames: &TfTree, stamp_s: f64) -> f32 {
    let header = Header { stamp: Duration::from_secs_f64(stamp_s), frame: "laser" };
    frames.mount(header, BODY_FRAME).unwrap().pose.x
}

#[test]
fn the_latest_static_transform_holds_unless_the_robots_own_namespace_has_one() {
    let mut frames = TfTree::default();
    // Among transforms that arrive together, the one with the later stamp wins.
    for (topic, times_s, x, expected) in [
        ("/tf_static", [0, 9], 1.0, 1.0),
        ("/tf_static", [1, 5], 2.0, 1.0),
        ("/tf_static", [3, 5], 2.0, 2.0),
        ("/tf_static", [3, 0], 3.0, 3.0),
        ("/r2/tf_static", [3, 0], 4.0, 4.0),
        ("/tf_static", [9, 9], 5.0, 4.0),
    ] {
        shift(&mut frames, topic, times_s, x);
        assert_eq!(laser_x(&frames, 7.0), expected);
    }
}

#[test]
fn a_moving_frame_is_interpolated_and_a_stamp_of_another_clock_gets_the_latest() {
    let mut frames = TfTree::default();
    (100..1000).for_each(|stamp_s| shift(&mut frames, "/tf", [stamp_s; 2], stamp_s.into()));
    assert_eq!(frames.links["laser"].history.len(), MAX_HISTORY);
    let found = [950.25, 871.5, 2000.0, 5.0, 0.0].map(|stamp_s| laser_x(&frames, stamp_s));
    assert_eq!(found, [950.25, 872.0, 999.0, 999.0, 999.0]);
    shift(&mut frames, "/tf", [1000, 3], -1.0);
    assert_eq!(laser_x(&frames, 950.0), -1.0);
}

#[test]
fn a_lookup_does_not_depend_on_which_frame_is_the_root() {
    let mut random = ChaCha8Rng::seed_from_u64(4);
    for _ in 0..100 {
        let [camera, laser] = [(); 2].map(|()| random_isometry(&mut random));
        let body = ("camera", BODY_FRAME, camera.inverse());
        for frames in [
            tree(&[(BODY_FRAME, "camera", camera), (BODY_FRAME, "laser", laser)]),
            tree(&[body, (BODY_FRAME, "laser", laser)]),
            tree(&[body, ("camera", "laser", camera.inv_mul(&laser))]),
        ] {
            assert_eq!(frames.body("laser", "camera"), BODY_FRAME);
            let (found, _) = frames.lookup("laser", BODY_FRAME, Duration::ZERO).unwrap();
            assert!((found.to_matrix() - laser.to_matrix()).amax() < 1e-9);
        }
    }
}

#[test]
fn a_body_with_an_unusual_name_is_the_root_of_the_robots_static_frames() {
    let links = [("odom", "chassis"), ("chassis", "camera"), ("chassis", "laser")];
    let frames = tree(&links.map(|(parent, child)| (parent, child, Isometry3::identity())));
    assert_eq!([frames.body("laser", "camera"), frames.body("laser", "chassis")], ["chassis"; 2]);
}

#[test]
fn a_loop_of_frames_ends() {
    let frames = tree(&[("a", "b", Isometry3::identity()), ("b", "a", Isometry3::identity())]);
    let header = Header { stamp: Duration::ZERO, frame: "a" };
    assert_eq!(frames.mount(header, frames.body("a", "b")), None);
}
