//! Worlds' files, and what the readers of worlds, robots and rules must all do.

use std::io::Write;
use std::path::{Path, PathBuf};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sidestep_data::{Points, write_points};
use sidestep_formats::*;
use sidestep_fuzzy::{Membership, Rule};
use sidestep_types::{Footprint, Point, Pose};
use sidestep_world::{Picture, Surface, default_scene, read_scenes};
use tempfile::TempDir;

const MAP: &str = "image: map.pgm\nresolution: 0.5\norigin: [1, 2, 1.5707964]\nnegate: 0\n\
    occupied_thresh: 0.65\nfree_thresh: 0.196\n";
const BARN_LINE: &str = concat!(
    r#"{"id":3,"radius":0.075,"start":[0,0,1.57],"goal":[0,9],"#,
    r#""path_length":10.5,"cylinders":[[1,2]]}"#,
);
const BARN_WORLD: &str = "<sdf><world><model name='a'><pose>1 2 0 0 0 0</pose>\n\
    <link><collision><geometry><cylinder><radius>0.075</radius></cylinder></geometry>\
    </collision></link></model></world></sdf>";

fn fixture(name: &str) -> String {
    std::fs::read_to_string(
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../formats/tests/fixtures").join(name),
    )
    .unwrap()
}

/// Saves a file, beside an image whose top row is free, unknown and occupied.
pub fn saved(name: &str, bytes: impl AsRef<[u8]>) -> (PathBuf, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(
        folder.path().join("map.pgm"),
        b"P5\n# comment\n3 2\n255\n\xfe\xcd\x00\xfe\xfe\xfe",
    )
    .unwrap();
    std::fs::write(folder.path().join(name), bytes).unwrap();
    (folder.path().join(name), folder)
}

/// Whatever the file holds, as text that can be compared.
fn read(name: &str, bytes: impl AsRef<[u8]>) -> Result<String, FormatError> {
    let (path, _folder) = saved(name, bytes);
    match name.split(['-', '.']).next().unwrap() {
        "rules" => read_rules(&path).map(|rules| format!("{:?}", (&rules, rules.compile()))),
        "robot" => read_robot(&path).map(|robot| format!("{robot:?}")),
        _ => read_scenes(&path).map(|scenes| format!("{scenes:?}")),
    }
}

fn samples() -> Vec<(&'static str, String)> {
    let fixtures = ["rules-v1.toml", "robot-v1.toml", "robot-sonars-v1.toml", "world-v1.toml"]
        .map(|name| (name, fixture(name)));
    let others = [("map.yaml", MAP), ("barn.jsonl", BARN_LINE), ("world_1.world", BARN_WORLD)];
    fixtures.into_iter().chain(others.map(|(name, text)| (name, text.into()))).collect()
}

#[test]
fn a_version_1_rule_base_opens_whole() {
    let rules = read_rules(&saved("r.toml", fixture("rules-v1.toml")).0).unwrap();
    let rule = |service, food, tip| Rule::new([(0, service), (1, food)], [(0, tip)]);
    assert_eq!(rules.rules(), [rule(0, 0, 0), rule(0, 1, 1), rule(1, 0, 1), rule(1, 1, 2)]);
    let (good, tasty) = (&rules.inputs()[0].terms()[1], &rules.inputs()[1].terms()[1]);
    assert_eq!((good.upper.grade(7.5), good.lower.grade(6.0)), (1.0, (-0.5_f64).exp()));
    let ramp = Membership::triangle(0.0, 10.0, 10.0).unwrap();
    assert_eq!(
        (tasty.upper.clone(), tasty.lower.clone()),
        (ramp.with_height(0.9).unwrap(), ramp.with_height(0.5).unwrap())
    );
    assert_eq!((rules.samples(), rules.evaluate(&[f64::NAN, 5.0]).0[0].value), (101, 10.0));
}

#[test]
fn the_default_is_24_mirrored_rules_that_turn_away_from_an_obstacle() {
    let rules = default_rules();
    assert_eq!((rules.rules().len(), rules.samples()), (24, 256));
    for (direction, range) in [(0.1, 0.0), (0.5, 0.3), (1.2, 0.1), (1.75, 1.5)] {
        let (left, right) =
            (rules.evaluate(&[direction, range]).0, rules.evaluate(&[-direction, range]).0);
        assert!(left[0].value < 0.0 && (left[0].value + right[0].value).abs() < 1e-9);
        assert!(
            (left[1].value - right[1].value).abs() + (left[2].value - right[2].value).abs() < 1e-9
        );
    }
}

#[test]
fn a_version_1_world_opens_whole() {
    let scene = read_scenes(&saved("w.toml", fixture("world-v1.toml")).0).unwrap().remove(0);
    assert_eq!(
        (scene.start, scene.goal),
        (Some(Pose::new(1.0, 2.0, 0.0)), Some(Point::new(7.0, 2.0)))
    );
    assert_eq!(
        (scene.judging.goal_radius_m, scene.judging.timeout_s, scene.judging.path_length_m),
        (0.4, 60.0, Some(6.5))
    );
    assert_eq!(
        scene.world.polygons.iter().map(|polygon| polygon.corners.len()).collect::<Vec<_>>(),
        [3, 2, 2]
    );
    assert_eq!((scene.world.circles[0].radius_m, scene.world.movers[0].speed), (0.3, 0.3));
}

#[test]
fn a_world_reads_the_same_in_every_spelling_that_toml_has() {
    let plain = "goal = [1000, -0.5]\ncircles = [[16, 2, 0.25]]\n\
        [[movers]]\nradius_m = 1\nspeed = 2\npath = [[0, 0], [1, 1]]";
    let ornate = "# A room.\n\n\"goal\"=[ +1_000 ,-5e-1, ] # Far.\n\
        'circles' = [ # One.\n\t[0x10, 2.0, 25E-2],\n]\n\
        movers = [{ path = [[0,0],\n[1,1]], speed = 2, radius_m = 1 }]\n";
    assert_eq!(read("world.toml", ornate).unwrap(), read("world.toml", plain).unwrap());
    let cause = |text: String| read("world.toml", text).unwrap_err().cause;
    assert_eq!(cause(plain.replace("speed = 2", "")), "a mover needs `speed`");
    assert!(cause(format!("movers = []\n{plain}")).contains("as a list already"));
}

#[test]
fn a_maps_cells_are_those_that_nav2_makes_free_in_each_kind_of_image() {
    let solid = |fields: &str, name: &str, image: image::DynamicImage| {
        let yaml = format!("image: {name}\nresolution: 1\norigin: [0, 0, .nan]\n{fields}");
        let (path, folder) = saved("map.yaml", yaml);
        image.save(folder.path().join(name)).unwrap();
        let grid = read_scenes(&path).unwrap().remove(0).world.grid.unwrap();
        assert_eq!(grid.origin.yaw, 0.0);
        grid.solid.iter().map(|&solid| u8::from(solid)).collect::<Vec<_>>()
    };
    let greys = |greys: [u8; 2]| image::GrayImage::from_vec(2, 1, greys.into()).unwrap().into();
    for name in ["m.pgm", "m.png", "m.bmp"] {
        assert_eq!(solid("free_thresh: 0.2", name, greys([204, 203])), [0, 1]);
        assert_eq!(solid("free_thresh: 0.6", name, greys([102, 101])), [0, 1]);
        assert_eq!(solid("free_thresh: 0.2\nnegate: 1", name, greys([51, 52])), [0, 1]);
        assert_eq!(solid("free_thresh: 0", name, greys([255, 254])), [0, 1]);
        assert_eq!(solid("mode: raw", name, greys([0, 255])), [0, 1]);
    }
    assert_eq!(solid("", "m.jpg", greys([254, 0])), [0, 1]);
    let deep = image::DynamicImage::into_luma16(greys([254, 205]));
    assert_eq!(solid("", "m.png", deep.into()), [0, 1]);
    // Yellow is light, magenta is dark, and what is not opaque is unknown.
    let colours = vec![255, 255, 0, 255, 255, 0, 255, 255, 255, 255, 255, 254];
    assert_eq!(
        solid("", "m.png", image::RgbaImage::from_vec(3, 1, colours).unwrap().into()),
        [0, 1, 1]
    );
}

#[test]
fn a_ros_map_is_flipped_turned_and_thresholded() {
    let world = |yaml: &str| read_scenes(&saved("map.yaml", yaml).0).unwrap().remove(0).world;
    let solid = |yaml: &str| {
        world(yaml).grid.unwrap().solid.iter().map(|&solid| u8::from(solid)).collect::<Vec<_>>()
    };
    assert_eq!(solid(MAP), [0, 0, 0, 0, 1, 1]);
    assert_eq!(solid(&MAP.replace("0.196", "0.25")), [0, 0, 0, 0, 0, 1]);
    assert_eq!(solid(&MAP.replace("negate: 0", "negate: true")), [1, 1, 1, 1, 1, 0]);
    assert_eq!(solid(&MAP.replace("negate: 0", "negate: 1")), [1, 1, 1, 1, 1, 0]);
    // Turned a quarter, the rows run along y from (1, 2), and the top row is on the left.
    let is_free = |x, y| {
        world(MAP).clearance(Footprint::Disc { radius_m: 0.1 }, Pose::new(x, y, 0.0), 0.0, 1.0)
            > 0.0
    };
    assert_eq!(
        [is_free(0.75, 3.25), is_free(0.25, 2.25), is_free(0.25, 3.25), is_free(1.25, 2.25)],
        [true, true, false, false]
    );
}

#[test]
fn a_barn_worlds_path_is_measured_and_one_with_a_false_header_is_refused() {
    let (world, folder) = saved("world_1.world", BARN_WORLD);
    let path = folder.path().join("path_files/path_1.npy");
    std::fs::create_dir(path.parent().unwrap()).unwrap();
    // The one cell lies on the straight line from the start to the goal.
    write_points(&path, &Points { columns: 2, values: vec![15.5, 20.0] }).unwrap();
    let length_m = read_scenes(&world).unwrap()[0].judging.path_length_m.unwrap();
    assert!((length_m - 10.0).abs() < 1e-4, "{length_m}");

    write_points(&path, &Points { columns: 3, values: vec![0.0; 3] }).unwrap();
    assert!(read_scenes(&world).unwrap_err().cause.contains("but this has 3"));
    std::fs::write(&path, b"\x93NUMPY\x02\x00\xff\xff\xff\xff").unwrap();
    assert!(read_scenes(&world).unwrap_err().cause.contains("its header claims"));
}

#[test]
fn files_read_the_same_however_they_were_saved() {
    for (name, text) in samples() {
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        let mut bzip = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
        gzip.write_all(text.as_bytes()).and(bzip.write_all(text.as_bytes())).unwrap();
        for (suffix, bytes) in [
            ("", format!("\u{feff}\n{}\r\n\r\n", text.replace('\n', "\r\n")).into_bytes()),
            ("", format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()),
            (".gz", gzip.finish().unwrap()),
            (".bz2", bzip.finish().unwrap()),
            (".ZST", zstd::encode_all(text.as_bytes(), 1).unwrap()),
        ] {
            assert_eq!(
                read(&format!("{name}{suffix}"), bytes).unwrap(),
                read(name, &text).unwrap()
            );
        }
    }
}

#[test]
fn a_table_gives_its_shapes_a_surface() {
    let text = "circles = [[0, 0, 1]]\n[dark]\nreturns = 0.3\ncircles = [[3, 0, 1]]
        [glass]\nwalls = [[[0, 2], [1, 2]]]\n[low]\ncircles = [[6, 0, 1]]
        [drops]\npolygons = [[[0, 4], [1, 4], [0, 5]]]";
    let world = read_scenes(&saved("world.toml", text).0).unwrap().remove(0).world;
    let circles = world.circles.iter().map(|it| it.surface);
    assert_eq!(
        Vec::from_iter(circles.chain(world.polygons.iter().map(|it| it.surface))),
        [Surface::Plain, Surface::Dark(3), Surface::Low, Surface::Glass, Surface::Drop]
    );
    for (old, new, line, cause) in [
        ("0.3", "0.35", 3, "must be 0, 0.1, 0.2"),
        ("[low]", "[glass]", 7, "`glass` appears twice"),
        ("polygons", "walls", 10, "unknown field `walls`"),
    ] {
        let error = read("world.toml", text.replace(old, new)).unwrap_err();
        assert!(error.line == Some(line) && error.cause.contains(cause), "{error}");
    }
}

#[test]
fn a_fault_is_reported_with_its_line_and_cause() {
    let samples = samples();
    for (sample, old, new, cause) in [
        (0, "version = 1", "version = 2", "format version 2"),
        (0, "samples = 101", "samples = 1", "from 2 to 65536"),
        (0, "[0, 5, 10]", "[0, 11, 10]", "term `low`: points must not decrease"),
        (0, "[0, 5, 10]", "[0, 5]", "3 points, but 2 numbers"),
        (0, "[0, 0, 1, 5]", "[0, 0, 1, 9]", "lower bound is above"),
        (0, "range = [0, 30]", "range = [30, 0]", "from low to high"),
        (0, "default = 10", "defualt = 10", "unknown field `defualt`"),
        (0, "IS tasty", "IS yummy", "`food` has no term `yummy`; its terms are `bad`, `tasty`"),
        (0, "AND food", "XOR food", "expected `and`, `or` or `then`, but found `XOR`"),
        (0, "fair  -", "fair", "1 cells for 2 columns"),
        (0, "good  fair", "poor  fair", "appears twice"),
        (1, "beams = 450", "beams = \"many\"", "expected u16"),
        (1, "[0.1, 0, 180]", "[0.1, 0]", "[x, y, yaw in degrees]"),
        (3, "2.2, 0.3", "2.2, -0.3", "radius -0.3 must be above 0"),
        (3, "[7, 2]", "[7, nan]", "NaN is not a number"),
        (3, ", [5.5, 1]", "", "at least 3 points"),
        (3, "[7, 2]", "[7, 2.]", "`2.` is not a TOML number"),
        (3, "[7, 2]", "[7 2]", "expected `,` or `]`, but found `2`"),
        (3, "[7, 2]", "\"7, 2\"", "expected a list"),
        (3, "[7, 2]", "[7, 2] 3", "expected the end of the line"),
        (3, "version = 1", "version = 2", "format version 2"),
        (3, "goal =", "gaol =", "unknown field `gaol`"),
        (3, "goal =", "start =", "`start` appears twice"),
        (3, "[[movers]]", "[movers]", "the headers are `[[movers]]` and `[dark]`"),
        (4, "[1, 2,", "[-nan, 2,", "`origin` must be"),
        (4, "resolution: 0.5", "resolution: 0", "`resolution` must be"),
        (5, "[[1,2]]", "[[1]]", "expected [x, y]"),
        (6, "0.075", "wide", "`wide` is not a number"),
    ] {
        let (name, text) = &samples[sample];
        let error = read(name, text.replacen(old, new, 1)).unwrap_err();
        let line = text.lines().position(|line| line.contains(old)).unwrap() + 1;
        assert!(
            error.path.ends_with(name) && error.line == Some(line) && error.cause.contains(cause),
            "{error}"
        );
    }
    let cause = |name, text: String| read(name, text).unwrap_err().to_string();
    assert!(
        cause("robot.toml", samples[1].1.replace("speed = 1.0", "speed = 0"))
            .contains("`base.max_speed` is 0")
    );
    assert!(
        cause("map.yaml", MAP.replace("map.pgm", "gone.pgm")).contains("gone.pgm: cannot be read")
    );
    assert!(cause("barn.jsonl", [BARN_LINE; 2].join("\n")).contains("two worlds have the ID 3"));
    assert!(cause("robot.toml", " ".repeat(2 << 20)).contains("limit of 1 MiB"));
    assert!(cause("world.toml", format!("walls = {}", "[".repeat(100_000))).contains("line 1"));
    assert!(cause("world.world", "<a>".repeat(100_000)).contains("world.world"));
}

#[test]
fn damaged_files_are_read_or_refused_and_never_panic() {
    let rng = &mut ChaCha8Rng::seed_from_u64(0);
    let junk =
        ["", "-", "0", "1e39", "nan", "[", "]", "\"", "\n", "é", "\\n", "99999999999", "#", "<"];
    for (name, text) in samples() {
        let results = (0..300).map(|_| {
            let (mut text, at) = (text.clone(), rng.random_range(0..text.len() - 3));
            text.replace_range(
                at..at + rng.random_range(0..3),
                junk[rng.random_range(0..junk.len())],
            );
            read(name, text)
        });
        assert!((30..300).contains(&results.filter(Result::is_err).count()), "{name}");
    }
}

#[test]
fn a_pictures_caption_stays_text() {
    let footprint = Footprint::Disc { radius_m: 0.2 };
    let course = &default_scene().into_course(footprint, false, 0).unwrap();
    let svg = Picture {
        people: &Default::default(),
        caption: "<script>&",
        course,
        footprint,
        goals: &[],
        trail: &[],
        collided: false,
    }
    .to_svg();
    let document = roxmltree::Document::parse(&svg).unwrap();
    assert!(
        document
            .descendants()
            .any(|node| node.text().is_some_and(|text| text.trim() == "<script>&"))
    );
    assert!(
        document.descendants().filter(|node| node.has_tag_name("circle")).count()
            > course.world.circles.len()
    );
}
