//! Where tf puts a bag's sensors and its odometry, and how fast the robot goes.

use std::f64::consts::{FRAC_PI_2, PI};

use serde_json::json;

use crate::replay::approach::{FAN, ORIGIN, SPEED, measure, place, scan, times_s};
use crate::replay::bag::{Bag, LEVEL, Place};
use crate::replay::{Replayed, assert_near, assert_refused};

const LASER: [&str; 2] = ["base_link", "laser"];

fn backward() -> Place {
    place([0.0; 3], [0.0, 0.0, PI])
}

#[test]
fn a_plain_bag_gives_the_approach() {
    Replayed::of_fixture("control.mcap", "").assert_is_the_approach(0.0);
    Bag::control().assert_is_the_approach("", 0.0);
}

#[test]
fn a_static_transform_holds_from_when_it_replaces_another() {
    Replayed::of_fixture("tf_static_corrected.mcap", "").assert_is_the_approach(0.0);
    let (mut bag, mut mount) = (Bag::default(), ORIGIN);
    bag.tf("/tf_static", 0.0, LASER, mount).approach(|bag, time_s| {
        if time_s == 1.0 {
            mount = place([0.1, 0.05, 0.0], [PI, 0.0, FRAC_PI_2]);
            bag.tf("/tf_static", time_s, LASER, mount);
        }
        bag.fan("/scan", time_s, FAN, &scan(mount, time_s));
    });
    bag.assert_is_the_approach("", 0.1);
    Replayed::of_bag(&bag, "")
        .rows
        .iter()
        .for_each(|row| assert_near(row["gap_m"], 1.771 - row["x"], 1e-3));
}

#[test]
fn a_static_transform_that_is_recorded_late_holds_from_the_start() {
    let mut bag = Bag::default();
    bag.approach(|bag, time_s| _ = bag.fan("/scan", time_s, FAN, &scan(backward(), time_s)));
    let replayed = Replayed::of_bag(bag.tf("/tf_static", 2.0, LASER, backward()), "");
    replayed.rows.iter().for_each(|row| assert_near(row["nearest_rad"], 0.0, 1e-3));
}

#[test]
fn a_lidar_on_a_joint_is_where_tf_has_it_at_each_stamp() {
    let mount = |time_s: f64| place([0.05 * time_s, 0.0, 0.0], [0.0, 0.0, 2.0 * time_s]);
    let mut bag = Bag::default();
    // The transforms fall between the scans.
    bag.tf("/tf", 0.0, LASER, mount(0.0)).approach(|bag, time_s| {
        bag.fan("/scan", time_s, FAN, &scan(mount(time_s), time_s));
        bag.tf("/tf", time_s + 0.05, LASER, mount(time_s + 0.05));
    });
    bag.assert_is_the_approach("", 0.145);
}

#[test]
fn a_tilted_lidar_is_projected_and_the_floor_is_no_obstacle() {
    for (height_m, [roll, pitch]) in
        [(0.0, [0.0, 0.4]), (0.3, [0.0, 0.3]), (0.3, [PI, -0.3]), (0.3, [0.3, 0.0])]
    {
        let (mut bag, mount) = (Bag::default(), place([0.0, 0.0, height_m], [roll, pitch, 0.0]));
        bag.tf("/tf_static", 0.0, LASER, mount);
        bag.approach(|bag, time_s| _ = bag.fan("/scan", time_s, FAN, &scan(mount, time_s)));
        let replayed = Replayed::of_bag(&bag, "");
        replayed.assert_is_the_approach(0.0);
        assert!(replayed.rows[0]["nearest_m"] >= 1.99, "{:?}", replayed.rows[0]);
    }
}

#[test]
fn sonars_that_share_a_topic_each_have_their_own_mount() {
    Replayed::of_fixture("sonars_one_topic.mcap", "").assert_sees_the_approach(0.1);
}

#[test]
fn a_sonar_whose_mount_is_corrected_does_not_stop_the_robot() {
    let [sideways, ahead] = [FRAC_PI_2, 0.0].map(|yaw| place([0.1, 0.0, 0.0], [0.0, 0.0, yaw]));
    let (mut bag, mut mount) = (Bag::default(), sideways);
    bag.tf("/tf_static", 0.0, ["base_link", "a"], mount).tf(
        "/tf_static",
        0.0,
        ["base_link", "z"],
        backward(),
    );
    bag.approach(|bag, time_s| {
        if time_s == 1.0 {
            mount = ahead;
            bag.tf("/tf_static", time_s, ["base_link", "a"], mount);
        }
        bag.sonar(["/sonars", "a"], time_s, measure(mount, time_s, 0.0)).sonar(
            ["/sonars", "z"],
            time_s,
            2.0,
        );
    });
    let replayed = Replayed::of_bag(&bag, "");
    assert_eq!(replayed.json["stops"], json!([]));
    assert_eq!([replayed.rows[29]["nearest_m"], replayed.rows[29]["nearest_rad"]], [0.45, 0.0]);
}

#[test]
fn lidars_that_share_a_topic_make_one_scan_of_each_round() {
    let lidars = [
        ("rear", place([-0.2, 0.0, 0.0], [0.0, 0.0, PI])),
        ("front", place([0.2, 0.0, 0.0], [0.0; 3])),
    ];
    let mut bag = Bag::default();
    bag.approach(|bag, time_s| {
        for (frame, mount) in lidars {
            bag.laser(
                ["/scan", frame],
                time_s,
                [0.5 * FAN[0], FAN[1]],
                &scan(mount, time_s)[90..=270],
            );
        }
    });
    assert_refused(bag.mcap(""), "", "neither tf nor the robot file says where `front` is");
    for (frame, mount) in lidars {
        bag.tf("/tf_static", 0.0, ["base_link", frame], mount);
    }
    bag.assert_is_the_approach("", 0.2);
    let [merged, single] =
        [&bag, &Bag::control()].map(|bag| Replayed::of_bag(bag, "").rows[29]["v"]);
    assert_near(merged, single, 0.05);
}

#[test]
fn each_robot_has_the_tf_odometry_and_commands_of_its_own_namespace() {
    for topics in ["/r2/scan,/r2/odom,/r2/cmd_vel", "/r2/scan"] {
        Replayed::of_fixture("two_robots.mcap", &format!("--topic {topics}"))
            .assert_is_the_approach(0.0);
    }
    // The other robot has no namespace, and its transform is the later.
    let mut bag = Bag::default();
    bag.tf("/b/tf_static", 0.0, LASER, backward()).tf("/tf_static", 0.0, LASER, ORIGIN);
    for time_s in times_s() {
        bag.odometry(time_s, 9.0, 0.0).command(time_s, 0.0).scan(time_s, &[5.0; 8]);
        bag.tracked(
            ["/b/base/odometry", "base_link"],
            time_s,
            ([SPEED * time_s, 0.0, 0.0], LEVEL),
            [SPEED, 0.0, 0.0],
        );
        bag.command_on("/b/cmd_vel", time_s, SPEED).fan(
            "/b/lidar/scan",
            time_s,
            FAN,
            &scan(backward(), time_s),
        );
    }
    bag.assert_is_the_approach("--topic /b/lidar/scan", 0.0);
}

#[test]
fn another_robots_tf_is_not_borrowed_even_where_it_is_all_that_is_left_of_that_robot() {
    let mut bag = Bag::default();
    bag.tf("/a/tf_static", 0.0, LASER, backward()).fan("/b/scan", 0.0, [0.0, 0.1], &[1.0]);
    let replayed = Replayed::of_bag(&bag, "");
    assert!(replayed.rows[0]["nearest_rad"].abs() < 0.1);
    replayed.assert_warns("does not say where");
}

#[test]
fn another_robots_topics_are_never_borrowed() {
    let mut bag = Bag::default();
    bag.tf("/a/tf_static", 0.0, LASER, backward()).tracked(
        ["/a/odom", "base_link"],
        0.0,
        backward(),
        [0.0; 3],
    );
    bag.fan("/a/scan", 0.0, FAN, &[1.0]).fan("/b/scan", 0.0, FAN, &[1.0]);
    let replayed = Replayed::of_bag(&bag, "--topic /b/scan");
    replayed.assert_warns("taken from the robot file");
    assert_eq!(replayed.json["topics"], json!(["/b/scan"]));

    let mut bag = Bag::default();
    bag.command_on("/a/cmd_vel", 0.0, 0.0).echo("/a/sonar", 0.0, 1.0).echo("/b/sonar", 0.0, 1.0);
    assert_refused(bag.mcap(""), "", "choose one robot's sonars with --topic");
    bag.tracked(["/b/wheels", "base_link"], 0.0, ORIGIN, [0.0; 3]).tracked(
        ["/b/camera", "cam"],
        0.0,
        ORIGIN,
        [0.0; 3],
    );
    assert_refused(bag.mcap(""), "--topic /b/sonar", "choose its odometry with --topic");
}

#[test]
fn the_odometry_of_a_sensors_frame_is_carried_to_the_body() {
    Replayed::of_fixture("odom_of_rear_camera.mcap", "").assert_is_the_approach(0.0);
    // A camera's optical frame has its z axis forward.
    let (at, optical) = place([0.1, 0.2, 0.3], [-FRAC_PI_2, 0.0, -FRAC_PI_2]);
    let mut bag = Bag::mounted(0.0, LEVEL);
    bag.tf("/tf_static", 0.0, ["base_link", "optical"], (at, optical));
    for time_s in times_s() {
        let pose = ([at[0] + SPEED * time_s, at[1], at[2]], optical);
        bag.tracked(["/odom", "optical"], time_s, pose, [0.0, 0.0, SPEED]).command(time_s, SPEED);
        bag.fan("/scan", time_s, FAN, &scan(ORIGIN, time_s));
    }
    bag.assert_is_the_approach("", 0.0);
}

#[test]
fn the_poses_overrule_a_twist_that_is_zero_or_in_another_frame() {
    Replayed::of_fixture("twist_zero.mcap", "").assert_is_the_approach(0.0);
    for heading in [0.5, FRAC_PI_2, PI] {
        let (mut bag, along) = (Bag::mounted(0.0, LEVEL), [heading.cos(), heading.sin(), 0.0]);
        for time_s in times_s() {
            let pose = place(along.map(|it| it * SPEED * time_s), [0.0, 0.0, heading]);
            bag.tracked(["/odom", "base_link"], time_s, pose, along.map(|it| it * SPEED));
            bag.command(time_s, SPEED).fan("/scan", time_s, FAN, &scan(ORIGIN, time_s));
        }
        let replayed = Replayed::of_bag(&bag, "");
        replayed.rows[1..].iter().for_each(|row| assert_near(row["odom_v"], 0.5, 1e-3));
        assert_eq!(replayed.json["stops"], json!([]));
    }
}

#[test]
fn a_range_sensor_that_looks_down_or_up_is_left_out() {
    let replayed = Replayed::of_fixture("cliff_sensor.mcap", "");
    replayed.assert_sees_the_approach(0.1);
    assert_eq!(replayed.json["topics"][0], "/front");
    replayed.assert_warns("`/cliff` points at the floor, but is not in the robot file");
    let mut bag = Bag::default();
    for (frame, pitch) in [("cliff", 0.4), ("ceiling", -FRAC_PI_2), ("front", 0.0)] {
        bag.tf("/tf_static", 0.0, ["base_link", frame], place([0.1, 0.0, 0.0], [0.0, pitch, 0.0]));
    }
    assert_refused(bag.clone().echo("cliff", 0.0, 0.1).mcap(""), "", "points at the floor");
    bag.approach(|bag, time_s| {
        bag.sonar(["/ir", "cliff"], time_s, 0.05).sonar(["/ir", "ceiling"], time_s, 0.2);
        bag.sonar(["/ir", "front"], time_s, 1.9 - (SPEED * time_s) as f32);
    });
    for contents in bag.in_each_container() {
        Replayed::of(contents, "").assert_sees_the_approach(0.1);
    }
}

#[test]
fn sonars_with_no_tf_go_to_the_sides_that_their_names_say() {
    let mut bag = Bag::default();
    bag.echo("/front", 0.0, 1.0).echo("/left", 0.0, 0.5).echo("/right", 0.0, 1.5);
    let bearing = |flags| Replayed::of_bag(&bag, flags).rows[0]["nearest_rad"].to_degrees().round();
    assert_eq!([bearing("--robot three-sonar"), bearing("--robot rover")], [35.0, 45.0]);
}

#[test]
fn a_multi_echo_scan_is_read_by_its_nearest_echoes() {
    Replayed::of_fixture("multi_echo.mcap", "").assert_is_the_approach(0.0);
    let mut bag = Bag::mounted(0.0, LEVEL);
    bag.approach(|bag, time_s| _ = bag.multi_echo(time_s, FAN, &scan(ORIGIN, time_s)));
    bag.assert_is_the_approach("", 0.0);
}
