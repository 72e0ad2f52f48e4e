//! `sidestep soam`. `bench/soam.py` checks its meshes of the public data.

use std::f32::consts::TAU;

use serde_json::json;

use crate::support::Folder;

/// A folder with `ball.off`, an octahedron, and `ring.csv`, points on a circle.
fn folder() -> Folder {
    let folder = Folder::new();
    let corners = "1 0 0\n0 1 0\n-1 0 0\n0 -1 0\n0 0 1\n0 0 -1\n";
    let faces = (0..4).map(|a| format!("3 {a} {b} 4\n3 {b} {a} 5\n", b = (a + 1) % 4));
    folder.write("ball.off", &format!("OFF\n6 8 0\n{corners}{}", faces.collect::<String>()));
    let angles = (0..500).map(|step| step as f32 * TAU / 500.0);
    folder.write(
        "ring.csv",
        &angles.map(|it| format!("{},{}\n", it.cos(), it.sin())).collect::<String>(),
    );
    folder
}

#[test]
fn it_writes_a_mesh_and_a_picture_in_each_form() {
    let folder = folder();
    for form in ["multi-signal", "sequential", "indexed"] {
        let json = folder.json(&format!("soam ball.off --out m.obj --form {form}"), 0);
        assert!(json["converged"] == true && json["genus"] == 0 && json["backend"] == "cpu");
        let count = |kind| folder.read("m.obj").lines().filter(|it| it.starts_with(kind)).count();
        assert!(json["vertices"] == count("v ") && json["faces"] == count("f "));
        assert_eq!(count("f "), 2 * count("v ") - 4);
    }
    assert!(folder.read("m.obj.svg").contains("1 closed surface of genus 0"));
}

#[test]
fn points_in_a_plane_make_curves() {
    let text = folder().run("soam ring.csv --out m.ply", 0).0;
    assert!(text.starts_with("Converged: 1 curve with 0 ends"), "{text}");
}

#[test]
fn a_run_that_does_not_converge_misses_its_aim_and_still_writes() {
    let folder = folder();
    let json = folder.json("soam ball.off --out m.off --signals 100 --attempts 2", 1);
    assert_eq!(
        [&json["converged"], &json["genus"], &json["attempts"]],
        [&json!(false), &json!(null), &json!(2)]
    );
    assert!(
        folder.read("m.off").starts_with("OFF")
            && folder.read("m.off.svg").contains("Not converged")
    );
}

#[test]
fn bad_input_is_named_and_leaves_no_file() {
    let folder = folder();
    folder.write("dot.xyz", "1 2 3\n");
    for (flags, words) in [
        ("dot.xyz --out m.ply", "dot.xyz: it needs faces with some area, or at least 3 points"),
        ("ball.off --out m.stl", "m.stl: a mesh is written as"),
        ("ball.off --out ./ball.off", "a file of its own"),
        ("ball.off --out m.ply --picture m.png", "written as .svg"),
        ("ball.off --out m.ply --spacing 9", "the spacing must be from"),
        ("ball.off --out m.ply --backend cuda", "NVIDIA driver"),
    ] {
        let (_, errors) = folder.run(&format!("soam {flags}"), 2);
        assert!(errors.contains(words), "{errors}");
    }
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 3);
}

#[test]
fn a_logs_scans_give_the_outline_of_the_room() {
    let folder = Folder::new();
    folder
        .write("w.toml", "version = 1\nwalls = [[[-3, -2], [3, -2], [3, 2], [-3, 2], [-3, -2]]]\n");
    folder.run("drive --world w.toml --robot burger --start=-1,0,0 --goal=1,0 --record d.mcap", 0);
    let is_outline = |seed: &u32| {
        let json = folder.json(&format!("soam d.mcap --scans --out walls.obj --seed {seed}"), 0);
        assert!(json["parts"] == 1 && json["lines"] == json["vertices"], "{json}");
        let walls = folder.read("walls.obj");
        let is_on_a_wall = |line: &str| {
            let place: Vec<f32> = line.split(' ').map(|word| word.parse().unwrap()).collect();
            (place[0].abs() - 3.0).max(place[1].abs() - 2.0).abs() < 0.15
        };
        json["boundaries"] == 0
            && walls.lines().filter_map(|it| it.strip_prefix("v ")).all(is_on_a_wall)
    };
    // Now and then the loop cuts a corner, and sends a spur into it.
    assert!((0..8).filter(is_outline).count() >= 7);
}

#[test]
#[ignore = "needs public data"]
fn part_of_a_real_log_gives_outlines_although_its_walls_are_smeared() {
    let data = std::env::var("SIDESTEP_DATA").expect("SIDESTEP_DATA names the public data");
    let lines = |window: &str| {
        let words = format!("soam {data}/logs/carmen/intel.clf.bz2 --scans {window} --out w.obj");
        Folder::new().json(&words, 0)["lines"].as_u64().unwrap()
    };
    let (part, more) = (lines("--from 80 --to 120"), lines("--to 120"));
    assert!(part > 50 && more > part, "{part} and {more}");
}

#[test]
fn a_daemon_grows_the_same_mesh() {
    let folder = folder();
    let (_daemon, address) = folder.serve("");
    folder.run("soam ball.off --out here.ply", 0);
    folder.run(&format!("soam ball.off --out there.ply --via {address}"), 0);
    assert_eq!(folder.read("here.ply"), folder.read("there.ply"));
}

#[test]
fn the_benchmark_times_each_phase_of_each_form() {
    let json = folder().json("bench soam ball.off", 0);
    let rows = json["rows"].as_array().unwrap();
    assert!(json["genus"] == 0 && rows.len() == 4 && rows[3]["converged_s"].is_number());
    assert!(rows.iter().all(|row| row["find_ns"].is_number() && row["update_ns"].is_number()));
}

#[test]
fn a_scanners_missing_points_are_skipped_and_counted() {
    let folder = Folder::new();
    let cloud = include_bytes!("../fixtures/points/torus_nan.ply");
    std::fs::write(folder.path().join("torus.ply"), cloud).unwrap();
    let (json, errors) = folder.run("soam torus.ply --out mesh.ply --json", 0);
    assert!(errors.contains("of its 4000 points are not finite, and are skipped"), "{errors}");
    assert_eq!(serde_json::from_str::<serde_json::Value>(&json).unwrap()["genus"], 1);
}
