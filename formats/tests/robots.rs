//! Robots with several sensors, a polygon or motion bounds.

use sidestep_formats::{FormatError, read_robot};
use sidestep_types::{Footprint, Robot, SensorKind};

const VACUUM: &str = include_str!("../../examples/vacuum.toml");
const CAMERA: &str = include_str!("../../examples/depth-camera.toml");

fn read(text: &str) -> Result<Robot, FormatError> {
    let file = tempfile::Builder::new().suffix(".toml").tempfile().unwrap();
    std::fs::write(&file, text).unwrap();
    read_robot(file.path())
}

#[test]
fn every_table_of_sensors_is_read_and_a_lidar_is_the_main_one() {
    use SensorKind::*;
    let kinds = |robot: &Robot| Vec::from_iter(robot.sensors().map(|it| it.kind()));
    let (vacuum, camera) = (read(VACUUM).unwrap(), read(CAMERA).unwrap());
    assert_eq!(kinds(&vacuum), [Lidar, Sonars, Tof, Bumpers, Cliffs]);
    assert_eq!(kinds(&camera), [Lidar, Lidar]);
    assert!(vacuum.has_gyro && !camera.has_gyro);
    let (_, lidar) = vacuum.lidars().next().unwrap();
    assert_eq!(lidar.ignored_rad[0], [174.0, 186.0].map(f32::to_radians));
}

#[test]
fn a_polygon_stands_for_its_hull() {
    let notched = CAMERA.replace("[-0.25, 0.2], ", "[-0.25, 0.2], [-0.1, 0], ");
    let [plain, notched] = [CAMERA, &notched].map(|text| read(text).unwrap().footprint);
    assert!(matches!(plain, Footprint::Polygon(hull) if hull.corners().len() == 6));
    assert_eq!(plain, notched);
}

#[test]
fn a_box_on_a_middle_axle_is_taken_to_skid_unless_its_file_says_otherwise() {
    let motion = |shape, base| {
        let text = VACUUM.replace("radius_m = 0.17", shape).replace("gyro = true", base);
        read(&text).unwrap().motion
    };
    let square = "length_m = 0.5\nwidth_m = 0.4";
    assert_eq!(motion(square, "").turn_gain, [0.7, 1.4]);
    assert_eq!(motion("radius_m = 0.17", "").turn_gain, [0.85, 1.15]);
    let stated = motion(square, "pivot_m = [0, 0.1]\nturn_gain = [1, 1.25]\nlag_ms = 0");
    assert_eq!((stated.pivot_m, stated.turn_gain, stated.lag_s), ([0.0, 0.1], [1.0, 1.25], 0.0));
}

#[test]
fn a_fault_is_reported_with_its_line_and_cause() {
    for (old, new, cause) in [
        ("gyro = true", "kind = \"Ackermann\"", "car-like steering is not supported"),
        ("gyro = true", "max_steering_deg = 30", "car-like steering is not supported"),
        ("gyro = true", "kind = \"mecanum\"", "sideways motion is not supported"),
        ("gyro = true", "kind = \"legs\"", "the kinds are `differential`"),
        ("gyro = true", "turn_gain = [1.2]", "[minimum, maximum]"),
        ("radius_m = 0.17", "polygon = [[0, 0], [1, 1], [2, 2]]", "convex hull"),
        ("[174, -174]", "[174]", "[from, to]"),
        ("[0.16, 0]", "[0.16, 0, 0]", "[x, y]"),
        ("cone_deg = 25", "cone = 25", "unknown field `cone`"),
    ] {
        let error = read(&VACUUM.replace(old, new)).unwrap_err();
        let line = VACUUM.lines().position(|line| line.contains(old)).unwrap() + 1;
        assert!(error.line == Some(line) && error.cause.contains(cause), "{error}");
    }
    let reversed = read(&VACUUM.replace("gyro = true", "turn_gain = [1.2, 0.8]")).unwrap_err();
    assert!(reversed.cause.contains("turn_gain"), "{reversed}");
}
