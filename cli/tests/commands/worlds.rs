//! Worlds as users have them: Nav2's maps, far from the origin, and very large.

use std::fmt::Write;

use crate::support::Folder;

const WORLDS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/worlds");

#[test]
fn maps_in_bmp_with_a_nan_yaw_or_with_cells_at_the_threshold_are_driven() {
    let folder = Folder::new();
    for map in ["room_bmp", "room_nan", "room_at_threshold"] {
        let drive = format!("drive --robot burger --world {WORLDS}/{map}.yaml");
        let json = folder.json(&format!("{drive} --start=1,1,0 --goal=5,1"), 0);
        assert_eq!(json["outcome"], "reached", "{map}");
    }
}

#[test]
fn a_world_far_from_the_origin_is_driven_as_it_is_near_it() {
    let folder = Folder::new();
    let far = format!("{WORLDS}/far.toml");
    folder.write("near.toml", &std::fs::read_to_string(&far).unwrap().replace("900", ""));
    for flags in ["--robot burger", "--robot rover --pilot onboard", "--pilot lookahead"] {
        let [far, near] = [&far, "near.toml"].map(|world| {
            folder.json(&format!("drive {flags} --world {world}"), 0)["time_s"].as_f64().unwrap()
        });
        assert!((far / near - 1.0).abs() < 0.05, "{flags}: {far} s against {near}");
    }
    folder.write("slant.toml", "start = [-9990, 5000, 0.7]\ngoal = [-9980, 5009]");
    assert_eq!(folder.json("drive --robot burger --world slant.toml", 0)["outcome"], "reached");
}

/// A world of 8 MiB, from `head`, an `item` at each of many places, and `tail`.
fn large(head: &str, item: fn(f32, f32) -> String, tail: &str) -> String {
    let (mut text, mut index) = (head.to_owned(), 0_u32);
    while text.len() < 8 << 20 {
        // Multiplicative hashing scatters them, so that they do not compress.
        let [x, y] = [2_654_435_761, 2_246_822_519_u32].map(|by| index.wrapping_mul(by) >> 14);
        write!(text, "{}", item(20.0 + x as f32 / 100.0, y as f32 / 100.0)).unwrap();
        index += 1;
    }
    text + tail
}

#[test]
#[cfg(target_os = "linux")]
fn a_large_world_of_any_kind_takes_memory_in_proportion_and_its_drawings_stay_small() {
    let folder = Folder::new();
    let circle = |x, y| format!("[{x:.2},{y:.2},0.1],\n");
    let point = |x, y| format!(",[{x:.2},{y:.2}]");
    let barn = r#"{"id":1,"radius":0.1,"start":[0,0,0],"goal":[1,0],"cylinders":[[2,2]"#;
    let cylinder = |x, y| {
        let link = "<link><collision><geometry><cylinder><radius>0.1</radius></cylinder>";
        format!("<model><pose>{x} {y} 0 0 0 0</pose>{link}</geometry></collision></link></model>")
    };
    folder.write("circles.toml", &large("circles = [", circle, "]"));
    folder.write("wall.toml", &large("walls = [[[20, 0]", point, "]]"));
    folder.write("barn.jsonl", &large(barn, point, "]}"));
    folder.write("barn.world", &large("<sdf><world>", cylinder, "</world></sdf>"));
    // A chequerboard, with a free corner at the bottom left.
    let grey = |at: usize| match (at % 5000, at / 5000) {
        (x, y) if x < 100 && y > 1500 || (x + y) % 2 == 0 => 255,
        _ => 0,
    };
    let image = b"P5 5000 1600 255\n".iter().copied().chain((0..5000 * 1600).map(grey));
    std::fs::write(folder.path().join("map.pgm"), image.collect::<Vec<u8>>()).unwrap();
    folder.write("map.yaml", "image: map.pgm\nresolution: 0.05\norigin: [-2, -2, 0]");

    for world in ["circles.toml", "wall.toml", "barn.jsonl", "barn.world", "map.yaml"] {
        let drive = format!("drive --world {world} --start=0,0,0 --goal=1,0 --report r.html");
        let limited = format!("ulimit -d {} && exec \"$0\" {drive} --backend cpu", 160 << 10);
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", &limited, env!("CARGO_BIN_EXE_sidestep")]).current_dir(folder.path());
        let output = shell.output().unwrap();
        assert!(output.status.success(), "{world}: {output:?}");
        for drawing in ["r.html", "sidestep-drive.svg"] {
            assert!(folder.read(drawing).len() < 4 << 20, "{drawing} of {world}");
        }
    }
}
