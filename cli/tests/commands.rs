//! The commands that run by themselves, as a script would use them.

mod endings;
mod eval;
mod files;
mod golomb;
mod installed;
mod kmeans;
mod rbm;
mod rules;
mod soam;
mod worlds;

use crate::support::Folder;

#[test]
fn drive_reaches_the_goal_and_says_where_its_picture_is() {
    let folder = Folder::new();
    let text = folder.run("drive", 0).0;
    assert!(text.starts_with("Reached the goal") && text.contains("sidestep-drive.svg"), "{text}");
    assert!(folder.read("sidestep-drive.svg").starts_with("<svg"));
}

#[test]
fn drive_gives_json_and_a_trace_that_agree() {
    let folder = Folder::new();
    let json = folder.json("drive --trace t.csv --start=1,2,-0.5 --goal=12,3", 0);
    assert_eq!((&json["outcome"], &json["backend"]), (&"reached".into(), &"cpu".into()));
    assert!(folder.read("t.csv").starts_with("t,x,y,yaw,v,w,"));
    let rows = folder.trace("t.csv");
    assert_eq!(rows[0], [0.0, 1.0, 2.0, -0.5, 0.0, 0.0]);
    let path_m: f64 =
        rows.windows(2).map(|pair| (pair[1][1] - pair[0][1]).hypot(pair[1][2] - pair[0][2])).sum();
    assert!((json["path_m"].as_f64().unwrap() - path_m).abs() < 0.1);
    assert!((json["time_s"].as_f64().unwrap() - rows.last().unwrap()[0]).abs() < 0.2);
}

#[test]
fn a_drive_that_misses_its_aim_exits_1() {
    let folder = Folder::new();
    assert_eq!(folder.json("drive --timeout 2", 1)["outcome"], "timeout");
    assert_eq!(folder.json("drive --cut-link-at 2", 1)["outcome"], "stopped");
    assert_eq!(folder.json("drive --wander --timeout 2", 0)["outcome"], "timeout");
    folder.write("w.toml", "start = [0, 0, 0]\ngoal = [50, 0]\n[[movers]]\nradius_m = 3\nspeed = 9\npath = [[-9, 0], [40, 0]]");
    assert_eq!(folder.json("drive --world w.toml", 1)["outcome"], "collided");
}

#[test]
fn bad_input_exits_2_and_names_its_cause() {
    let folder = Folder::new();
    folder.write("bad.toml", "version = 1\nnonsense = [");
    folder.write("map.yaml", "image: map.pgm\nresolution: 0.1\n");
    folder.write("tip.toml", include_str!("../../formats/tests/fixtures/rules-v1.toml"));
    for (command, cause) in [
        ("drive --start=3.2,3.2,0", "inside an obstacle"),
        ("drive --rules bad.toml", "bad.toml, line 2"),
        ("drive --robot bad.toml", "bad.toml, line 2"),
        ("drive --world bad.toml", "bad.toml, line 2"),
        ("drive --world map.yaml", "needs the field `origin`"),
        ("drive --world gone.toml", "gone.toml: cannot be read"),
        ("drive --robot r2d2", "`jackal`, `burger`"),
        ("drive --rules tip.toml", "tip.toml cannot steer"),
        ("drive --trace gone/t.csv", "gone/t.csv: cannot be written"),
        ("drive --goal=1", "expected X,Y"),
        ("serve --port ./gone", "no such device"),
        ("eval default --samples 1", "from 2 to 65536"),
        // The support code hides any GPU that this machine has.
        ("drive --backend cuda", "NVIDIA driver"),
        ("bench nav --backend cuda --count 1", "NVIDIA driver"),
    ] {
        let (output, errors) = folder.run(command, 2);
        assert!(output.is_empty() && errors.contains(cause), "{command}: {errors}");
    }
    assert_eq!(
        std::fs::read_dir(folder.path()).unwrap().count(),
        3,
        "a failed run leaves no file behind"
    );
}

#[test]
fn a_map_whose_unknown_grey_loads_as_free_is_driven_with_a_warning() {
    let folder = Folder::new();
    folder.write("map.pgm", &format!("P2 8 8 255\n{}", "205 ".repeat(64)));
    let drive = |free_thresh, status| {
        let fields = "image: map.pgm\nresolution: 1\norigin: [0, 0, 0]\nfree_thresh";
        folder.write("map.yaml", &format!("{fields}: {free_thresh}\n"));
        folder.run("drive --world map.yaml --start=2,4,0 --goal=5,4", status).1
    };
    assert!(drive(0.25, 0).contains("warning: map.yaml: grey 205 usually means unknown"));
    let errors = drive(0.196, 2);
    assert!(errors.contains("inside an obstacle") && !errors.contains("warning"), "{errors}");
}

#[test]
fn eval_matches_columns_by_name_or_by_position_on_any_back_end() {
    let folder = Folder::new();
    folder.write("named.csv", "Range;note;direction\r\n0,3;x;0,4\r\n");
    folder.write("plain.csv", "0.4,0.3\n");
    let csv = folder.run("eval default named.csv", 0).0;
    assert_eq!(csv, folder.run("eval default plain.csv --reducer EIASC", 0).0);
    assert!(
        csv.starts_with("deviation,deviation_left,deviation_right,speed,")
            && csv.contains(",fired\n")
    );
    let exact = folder.json("eval default plain.csv --backend reference", 0);
    for (cell, exact) in
        csv.lines().nth(1).unwrap().split(',').zip(exact["rows"][0].as_array().unwrap())
    {
        assert!((cell.parse::<f64>().unwrap() - exact.as_f64().unwrap()).abs() < 1e-5);
    }

    folder.write("broken.csv", "0.4,0.3\n0.1,oops\n");
    let (before, errors) = folder.run("eval default broken.csv", 2);
    assert!(before == csv && errors.contains("broken.csv, line 2"), "{errors}");
}

#[test]
fn bench_nav_gives_the_same_figures_on_any_number_of_threads() {
    let folder = Folder::new();
    let json = folder
        .json("bench nav --count 4 --seed 1 --conditions rough --threads 3 --trace-dir traces", 0);
    assert_eq!(json, folder.json("bench nav --count 4 --seed 1 --conditions rough --threads 1", 0));
    assert!(json["episodes"] == 4 && json["collided"] == 0 && json["reached"].as_u64() > Some(0));
    assert!(
        (0.05..=0.5).contains(&json["score"].as_f64().unwrap())
            && json["mean_time_s"].as_f64() > Some(4.0)
    );
    assert!(folder.trace("traces/1000003.csv").len() > 50);
}

#[test]
fn the_papers_grid_is_a_table_and_a_plot() {
    let folder = Folder::new();
    let json = folder.json("bench fuzzy --paper --samples 64 --each-ms 1", 0);
    let cells = json["cells"].as_array().unwrap();
    assert!(cells.len() == 10 && cells[9]["rules"] == 512 && cells[9]["firing"] == "full");
    assert!(
        cells.iter().all(|cell| cell["paper_cpu_us"].is_number() && cell["cuda_call_us"].is_null())
    );
    let svg = folder.read("sidestep-paper.svg");
    assert!(roxmltree::Document::parse(&svg).is_ok() && svg.contains("512 rules, all fire"));
}

#[test]
fn a_benchmark_takes_its_inputs_from_a_table() {
    let folder = Folder::new();
    folder.write("rows.csv", "range,direction\n0.3,0.4\n1.1,-0.2\n0.1,0\n");
    assert!(
        folder.json("bench fuzzy --inputs rows.csv --each-ms 1", 0)["batch"].as_u64() > Some(0)
    );
    folder.write("none.csv", "range,direction\n");
    assert!(folder.run("bench fuzzy --inputs none.csv", 2).1.contains("none.csv: it has no rows"));
}

#[test]
fn the_other_benchmarks_and_the_doctor_report_their_fields() {
    let folder = Folder::new();
    let guard = folder.json("bench guard --count 1 --timeout 8", 0);
    assert!(guard["episodes"] == 4 && guard["collided"] == 0 && guard["ram"]["bold"] == 1);
    let fuzzy = folder.json("bench fuzzy --threads 1 --samples 64 --each-ms 20", 0);
    assert!(
        ["evals_per_s", "latency_us_p50", "latency_us_p99"]
            .iter()
            .all(|field| fuzzy[field].is_number())
    );
    let doctor = folder.json("doctor", 0);
    assert!(
        doctor["simd"]["ok"] == true && doctor["gpu"]["ok"] == false && doctor["backend"] == "cpu"
    );
}
