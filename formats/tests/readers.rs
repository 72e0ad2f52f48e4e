//! What rule bases and robots hold, and how files are written.

use std::io::Write;
use std::path::{Path, PathBuf};

use sidestep_formats::*;
use sidestep_types::{Footprint, LidarModel, Pose, Sensor, Wiring};
use tempfile::TempDir;

fn fixture(name: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name))
        .unwrap()
}

/// Saves a file.
fn saved(name: &str, bytes: impl AsRef<[u8]>) -> (PathBuf, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), bytes).unwrap();
    (folder.path().join(name), folder)
}

#[test]
fn version_1_robots_open_whole() {
    let robot = read_robot(&saved("r.toml", fixture("robot-v1.toml")).0).unwrap();
    assert_eq!((robot.name.as_str(), robot.tick_ms, robot.sensor_timeout_ms), ("rover", 40, 600));
    assert_eq!(
        robot.footprint,
        Footprint::Rectangle { front_m: 0.125, rear_m: 0.375, width_m: 0.3 }
    );
    let (base, link) = (robot.base, robot.link);
    assert_eq!(
        [base.track_m, base.top.v, base.top.w, base.acceleration.v, base.acceleration.w],
        [0.25, 1.0, 2.0, 1.5, 6.0]
    );
    assert_eq!((base.delay_ticks, base.blind_speed, base.margin_m), (2, 0.05, 0.03));
    assert_eq!((link.baud, link.max_reading_age_ms, link.timeout_ms), (230_400, 150, 250));
    let wheels = robot.drivetrain.unwrap();
    assert_eq!(
        [wheels.counts_a_metre, wheels.full_speed, wheels.kp, wheels.ki],
        [4000.0, 1.25, 0.5, 6.0]
    );
    assert_eq!(wheels.motors, Wiring { swapped: true, reversed: [true, false] });
    assert_eq!(wheels.encoders, Wiring { swapped: false, reversed: [false, true] });
    let Sensor::Lidar(lidar) = robot.sensor else { panic!("{robot:?}") };
    assert_eq!(
        (lidar.model, robot.wheel_timeout_ms, link.carry_on),
        (Some(LidarModel::RplidarA1), 400, true)
    );
    assert_eq!((lidar.mount, lidar.upside_down), (Pose::new(0.1, 0.0, std::f32::consts::PI), true));
    assert_eq!(
        (lidar.beams, lidar.min_range_m, lidar.max_range_m, lidar.period_ms),
        (450, 0.05, 12.0, 125)
    );

    let robot = read_robot(&saved("r.toml", fixture("robot-sonars-v1.toml")).0).unwrap();
    let Sensor::Sonars(sonars) = robot.sensor else { panic!("{robot:?}") };
    assert_eq!(
        (sonars.mounts[2], sonars.period_ms),
        (Pose::new(0.082, 0.057, 35_f32.to_radians()), 150)
    );
}

#[test]
fn an_output_replaces_a_file_only_once_it_is_finished() {
    let (path, folder) = saved("out.csv", "old");
    for (finish, expected) in [(false, "old"), (true, "new")] {
        let mut file = OutputFile::create(&path).unwrap();
        file.write(format_args!("new")).unwrap();
        if finish {
            file.finish().unwrap()
        } else {
            drop(file)
        }
        assert_eq!(std::fs::read_to_string(&path).unwrap(), expected);
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
}

#[cfg(unix)]
#[test]
fn checking_an_output_leaves_no_draft_and_does_not_open_a_named_pipe() {
    let folder = tempfile::tempdir().unwrap();
    OutputFile::check(&folder.path().join("new.csv")).unwrap();
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    assert!(OutputFile::check(folder.path()).is_err());
    assert!(OutputFile::check(&folder.path().join("no/new.csv")).is_err());

    // With no reader, opening it would never return.
    let (pipe, (sender, checked)) = (folder.path().join("pipe"), std::sync::mpsc::channel());
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    std::thread::spawn(move || sender.send(OutputFile::check(&pipe)));
    assert_eq!(checked.recv_timeout(std::time::Duration::from_secs(30)), Ok(Ok(())));
}

#[test]
fn written_rules_read_back_the_same_whatever_their_names_and_comment() {
    let odd = r#"
        inputs.'a.b' = { range = [0, 1], terms.'"""' = { triangle = [0, 0, 1] } }
        inputs.'é' = { range = [0, 1], terms.'\n' = { triangle = [0, 1, 1] } }
        outputs.'\' = { range = [0, 1], terms.'x"' = { triangle = [0, 0, 1] } }
        rules.words = 'if a.b is """ and é is \n then \ is x"'
    "#
    .to_string();
    let files =
        [fixture("rules-v1.toml"), odd].map(|text| read_rules(&saved("r.toml", text).0).unwrap());
    let built_in = ROBOT_PRESETS.map(|(name, _)| rules_for(name));
    for rules in files.into_iter().chain(built_in) {
        let text = rules_to_toml(&rules, "one\rversion = 2\ntwo \u{1b}");
        assert_eq!(read_rules(&saved("r.toml", text).0).unwrap(), rules);
    }
}

#[test]
fn each_preset_has_rules_of_its_own_and_any_other_robot_the_dodging_ones() {
    for (name, _) in ROBOT_PRESETS {
        assert_ne!(rules_for(name), default_rules());
        assert_eq!(read_rules(Path::new(&name.to_uppercase())).unwrap(), rules_for(name));
    }
    assert_eq!(rules_for("mine"), read_rules(Path::new("dodging")).unwrap());
}

#[cfg(unix)]
#[test]
fn a_robot_is_told_from_rules_even_in_a_pipe() {
    let piped = |name: &str| {
        let (reader, mut writer) = std::io::pipe().unwrap();
        writer.write_all(fixture(name).as_bytes()).unwrap();
        drop(writer);
        let path = format!("/dev/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&reader));
        read_robot_or_rules(Path::new(&path)).unwrap()
    };
    assert!(matches!(piped("robot-v1.toml"), RobotOrRules::Robot(_)));
    assert!(matches!(piped("rules-v1.toml"), RobotOrRules::Rules(_)));
    let named = |name: &str| read_robot_or_rules(Path::new(name)).unwrap();
    assert!(matches!(named("rover"), RobotOrRules::Robot(_)));
    assert!(matches!(named("untuned"), RobotOrRules::Rules(_)));
}
