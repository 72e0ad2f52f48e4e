//! `sidestep golomb`.

use std::collections::HashSet;

use serde_json::json;

use crate::support::Folder;

#[test]
fn a_small_order_is_proven() {
    let folder = Folder::new();
    let json = folder.json("golomb 8", 0);
    assert_eq!(json["marks"], json!([0, 1, 4, 9, 15, 22, 32, 34]));
    assert_eq!((&json["length"], &json["proven_optimal"]), (&34.into(), &true.into()));
    assert_eq!(json["backend"], "cpu");
    let text = folder.run("golomb 4 --method exact --backend reference", 0).0;
    assert!(text.starts_with("0 1 4 6\nLength 6, proven optimal"), "{text}");
}

#[test]
fn disjoint_rulers_share_no_difference() {
    let json = Folder::new().json("golomb 4 --disjoint 4 --target 24 --steps 500", 0);
    let rulers: Vec<[u32; 4]> = serde_json::from_value(json["rulers"].clone()).unwrap();
    let differences =
        rulers.iter().flat_map(|[a, b, c, d]| [b - a, c - a, d - a, c - b, d - b, d - c]);
    assert_eq!(differences.collect::<HashSet<u32>>(), (1..=24).collect());
    assert_eq!(json["marks"], json["rulers"][3]);
}

#[test]
fn the_steps_of_a_timed_search_repeat_it_on_any_threads() {
    let (folder, command) = (Folder::new(), "golomb 15 --method memetic --population 8 --seed 3");
    let timed = folder.json(&format!("{command} --seconds 0.05"), 0);
    let again = folder.json(&format!("{command} --steps {} --threads 1", timed["steps"]), 0);
    assert_eq!(timed["marks"], again["marks"]);
}

#[test]
fn an_unfinished_proof_and_a_missed_target_exit_1() {
    let folder = Folder::new();
    assert_eq!(folder.json("golomb 16 --method exact --steps 20", 1)["proven_optimal"], false);
    assert_eq!(folder.json("golomb 20 --method construct --target 282", 1)["length"], 283);
}

#[test]
fn ctrl_c_gives_the_best_so_far() {
    let folder = Folder::new();
    let mut running =
        folder.spawn("golomb 16 --method memetic --seconds 1000 --population 2 --json");
    running.wait_for_log("searching on cpu");
    running.interrupt();
    let (status, output) = running.finish();
    let json: serde_json::Value = serde_json::from_str(&output).unwrap();
    assert_eq!((status, &json["interrupted"]), (0, &true.into()));
    assert_eq!(json["marks"].as_array().unwrap().len(), 16);
}

#[test]
fn bad_requests_exit_2_and_name_their_cause() {
    let folder = Folder::new();
    for (command, cause) in [
        ("golomb 0", "the order must be from 1 to 256, but is 0"),
        ("golomb 18 --method exact", "from 1 to 17"),
        ("golomb 5 --method exact --disjoint 2", "one ruler"),
        ("golomb 5 --seconds nan", "the seconds must be above 0"),
        ("golomb 5 --seconds 1 --steps 1", "cannot be used with"),
        ("golomb 5 --backend cuda", "NVIDIA"),
        ("bench golomb --backend cuda", "NVIDIA"),
    ] {
        let errors = folder.run(command, 2).1;
        assert!(errors.contains(cause), "{command}: {errors}");
    }
}

#[test]
fn the_benchmark_has_each_row_of_the_paper() {
    let json = Folder::new().json("bench golomb --threads 1", 0);
    let rows = json["rows"].as_array().unwrap();
    assert_eq!(
        (rows.len(), &rows[7]["order"], &rows[7]["population"]),
        (8, &13.into(), &128.into())
    );
    assert!(rows.iter().all(|row| row["cpu_1_ms"].is_f64() && row["cuda_ms"].is_null()));
}
