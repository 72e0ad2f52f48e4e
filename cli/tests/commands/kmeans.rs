//! `sidestep kmeans`.

use serde_json::{Value, json};

use crate::support::Folder;

const TABLE: &str = "x,y\n0,0\n0,2\n10,0\n10,2\n0,4\n";

#[test]
fn it_writes_labels_and_centres() {
    let folder = Folder::new();
    folder.write("p.csv", TABLE);
    let json = folder.json("kmeans p.csv -k 3 --init first --labels l.txt --centers c.csv", 0);
    assert_eq!(
        [&json["inertia"], &json["iterations"], &json["sizes"]],
        [&json!(4.0), &json!(2), &json!([1, 2, 2])]
    );
    assert_eq!(
        [folder.read("l.txt"), folder.read("c.csv")],
        ["0\n1\n2\n2\n1\n", "0,0\n0,3\n10,1\n"]
    );
}

#[test]
fn rodinias_flags_sweep_over_k_in_either_of_its_formats() {
    let folder = Folder::new();
    let generated =
        folder.json("kmeans --generate 500x9 -k 2..4 --init first -l 2 --save p.txt", 0);
    folder.run("kmeans p.txt -k 1 --save p.bin", 0);
    for input in ["p.txt", "p.bin -b"] {
        let json = folder.json(&format!("kmeans -i {input} -n 2 -m 4 -t 0.001 -l 2 -r -o"), 0);
        assert!(json["runs"] == generated["runs"] && json["runs"][5]["k"] == 4);
        assert!(json["k"] == 4 && json["centers"][3][8].is_f64());
        assert_eq!(json["rmse"], (json["inertia"].as_f64().unwrap() / 500.0).sqrt());
    }
    assert_eq!(folder.json("kmeans -i p.txt", 0)["k"], 5);
    assert_eq!(folder.json("kmeans -i p.txt -t 499", 0)["iterations"], 2);
}

#[test]
fn a_run_that_does_not_converge_misses_its_aim_and_bad_input_is_named() {
    let folder = Folder::new();
    assert_eq!(folder.json("kmeans --generate 500x2 -k 9 --max-iters 1", 1)["converged"], false);
    folder.write("p.csv", TABLE);
    folder.write("nan.csv", &TABLE.replace("10,2", "10,nan"));
    for (flags, words) in [
        ("nan.csv -k 2", "nan.csv, line 5: row 4"),
        ("p.csv -k 6", "p.csv: k must be from 1 to 5"),
        ("p.csv -k 2 --tol 2", "from 0 to 1"),
        ("p.csv -k 2 --labels no/l.txt", "no/l.txt: cannot be written"),
        ("p.csv -k 2 --labels ./p.csv", "a file of its own"),
        ("--generate 99999999x99999999 -k 2", "ROWSxCOLUMNS"),
    ] {
        let (_, errors) = folder.run(&format!("kmeans {flags}"), 2);
        assert!(errors.contains(words), "{errors}");
    }
}

#[test]
fn a_logs_scans_cluster_into_the_posts_that_they_hit() {
    let (folder, posts) = (Folder::new(), [[2.0, 1.5], [4.0, -1.5], [6.0, 2.0]]);
    let circles: Vec<String> = posts.iter().map(|[x, y]| format!("[{x}, {y}, 0.2]")).collect();
    folder.write("w.toml", &format!("version = 1\ncircles = [{}]\n", circles.join(", ")));
    folder.run("drive --world w.toml --start=0,0,0 --goal=7,0 --record d.mcap", 0);
    let json = folder.json("kmeans d.mcap --scans -k 3", 0);
    for [x, y] in posts {
        let is_there = |it: &Value| {
            let of = |name: &str| it[name].as_f64().unwrap();
            (of("x") - x).hypot(of("y") - y) < 0.25 && of("radius_m") < 0.5
        };
        assert!(json["obstacles"].as_array().unwrap().iter().any(is_there), "{json}");
    }
}

#[test]
fn with_no_k_a_logs_discs_hug_its_walls_and_posts() {
    let folder = Folder::new();
    folder.write(
        "w.toml",
        "circles = [[3, 1, 0.1]]\nwalls = [[[0, 0], [6, 0], [6, 4], [0, 4], [0, 0]]]",
    );
    folder.run("drive --world w.toml --start=1,2,0 --goal=5,2 --record d.mcap", 0);
    let json = folder.json("kmeans d.mcap --scans --save hits.csv", 0);
    let disc = |it: &Value| ["x", "y", "radius_m"].map(|name| it[name].as_f64().unwrap());
    let discs: Vec<_> = json["obstacles"].as_array().unwrap().iter().map(disc).collect();
    assert!((50..200).contains(&discs.len()), "{}", discs.len());
    for &[x, y, radius_m] in &discs {
        let gaps = [x, y, 6.0 - x, 4.0 - y, (x - 3.0).hypot(y - 1.0)];
        assert!(radius_m <= 0.2 && gaps.iter().any(|gap| gap.abs() < 0.15), "{x} {y} {radius_m}");
    }
    for hit in folder.trace("hits.csv") {
        assert!(
            discs.iter().any(|[x, y, radius_m]| (hit[0] - x).hypot(hit[1] - y) < radius_m + 1e-3)
        );
    }
    assert!(folder.run("kmeans d.mcap --scans -k 4", 0).0.contains("With no -k"));
}

#[test]
fn posts_in_a_surveys_coordinates_keep_their_millimetres() {
    let folder = Folder::new();
    folder.write("p.csv", include_str!("../fixtures/points/posts_utm.csv"));
    let json = folder.json("kmeans p.csv -k 2 -o --centers c.npy", 0);
    assert_eq!(json["sizes"], json!([50, 50]));
    assert!((json["inertia"].as_f64().unwrap() - 0.01818).abs() < 5e-6, "{json}");
    let again = folder.json("kmeans c.npy -k 2 -o --init first", 0);
    for (label, axis) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
        let [first, second] =
            [&json, &again].map(|it| it["centers"][label][axis].as_f64().unwrap());
        assert!((first - [5e5, 5.4e6][axis]).abs() < 1.0 && (first - second).abs() < 1e-6);
    }
}

#[test]
fn a_column_of_text_is_skipped_and_named_here_and_by_rbm() {
    let folder = Folder::new();
    folder.write("p.csv", "x,y,kind\n0,0,a\n0,2,a\n10,0,b\n10,2,b\n");
    for command in ["kmeans p.csv -k 2", "rbm train p.csv --epochs 1 --out m"] {
        let errors = folder.run(command, 0).1;
        assert!(errors.contains("p.csv: column 3 holds text, and is skipped"), "{errors}");
    }
    assert_eq!(folder.json("kmeans p.csv -k 2", 0)["inertia"], 4.0);
}

fn gives_scikit_learns_answers(backend: &str) {
    let data = std::env::var("SIDESTEP_DATA").unwrap();
    let expected = std::fs::read_to_string(format!("{data}/kmeans/expected.json")).unwrap();
    let expected: Value = serde_json::from_str(&expected).unwrap();
    let cases = expected["first_k"].as_array().unwrap();
    assert_eq!(cases.len(), 5);
    for case in cases {
        let file = match case["file"].as_str().unwrap() {
            name if name.starts_with("mnist") => format!("{data}/mnist/t10k-images-idx3-ubyte.gz"),
            name => format!("{data}/kmeans/{name}"),
        };
        // A `Folder` would hide the GPU.
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_sidestep"));
        command.args(["kmeans", &file, "-k", &case["k"].to_string(), "--backend", backend]);
        let output = command.args(["--init=first", "--json"]).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        let json: Value = serde_json::from_slice(&output.stdout).unwrap();
        let ratio = json["inertia"].as_f64().unwrap() / case["inertia"].as_f64().unwrap();
        assert!((ratio - 1.0).abs() < 1e-9, "{json}");
        assert_eq!([&json["sizes"], &json["iterations"]], [&case["sizes"], &case["n_iter"]]);
    }
}

#[test]
#[ignore = "needs public data"]
fn the_processor_and_the_reference_give_scikit_learns_answers() {
    gives_scikit_learns_answers("cpu");
    gives_scikit_learns_answers("reference");
}

#[test]
#[ignore = "needs a GPU and public data"]
fn gpu_gives_scikit_learns_answers() {
    gives_scikit_learns_answers("cuda");
}
