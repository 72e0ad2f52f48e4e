//! `sidestep rbm`.

use serde_json::{Value, json};

use crate::support::Folder;

/// Images of 8 × 8 in `bars.csv`: upright bars, labelled 5 in `labels.txt`, and then level ones.
fn with_bars() -> Folder {
    let image = |row: usize| {
        let is_on = |pixel: usize| (if row < 32 { pixel % 8 } else { pixel / 8 }) == row % 8;
        Vec::from_iter((0..64).map(|pixel| if is_on(pixel) { "255" } else { "0" })).join(",") + "\n"
    };
    let folder = Folder::new();
    folder.write("bars.csv", &(0..64).map(image).collect::<String>());
    folder.write("labels.txt", &("5\n".repeat(32) + &"9\n".repeat(32)));
    folder
}

fn bytes(folder: &Folder, name: &str) -> Vec<u8> {
    std::fs::read(folder.path().join(name)).unwrap()
}

#[test]
fn a_stack_is_trained_drawn_and_used_to_classify() {
    let folder = with_bars();
    let words = "--layers 6c3p2,16 --epochs 20 --fine-epochs 60 --batch 8 --filters f.png";
    let json = folder.json(&format!("rbm train bars.csv --labels labels.txt --out m {words}"), 0);
    assert_eq!([&json["visible"], &json["classes"]], [&json!("grey"), &json!([5, 9])]);
    let json = folder.json("rbm classify m bars.csv --labels labels.txt --out found.txt", 0);
    assert!(json["accuracy"] == 1.0 && json["counts"]["9"] == 32 && json["backend"] == "cpu");
    assert_eq!(folder.read("found.txt"), folder.read("labels.txt"));
    folder.run("rbm sample m --out s.PNG --steps 5", 0);
    assert!(["f.png", "s.PNG"].iter().all(|name| bytes(&folder, name).starts_with(b"\x89PNG")));
}

#[test]
fn training_raises_the_exact_likelihood_and_samples_are_in_the_datas_units() {
    let folder = with_bars();
    let likelihood = |epochs: u32| {
        let words = format!("--layers 8 --visible binary --persistent --epochs {epochs}");
        folder.run(&format!("rbm train bars.csv --out m {words}"), 0);
        folder.json("rbm score m bars.csv --out rows.csv", 0)["log_likelihood"].as_f64().unwrap()
    };
    assert!((likelihood(0) + 64.0 * 2_f64.ln()).abs() < 0.1);
    // Independent pixels would give -24.1.
    let trained = likelihood(3000);
    let rows: f64 = folder.trace("rows.csv").iter().map(|row| row[2]).sum();
    assert!(trained > -15.0 && (rows / 64.0 - trained).abs() < 1e-4, "{trained}");
    folder.run("rbm sample m --out s.csv --count 3", 0);
    let samples = folder.trace("s.csv");
    assert!(samples.len() == 3 && samples.concat().iter().all(|it| [0.0, 255.0].contains(it)));
}

#[test]
fn a_run_that_is_stopped_or_made_longer_writes_the_same_file_as_an_unbroken_one() {
    let folder = with_bars();
    let train = |words: &str, status| folder.json(&format!("rbm train bars.csv {words}"), status);
    let (recipe, labels) = ("--layers 9,5 --persistent --seed 4 --epochs 3", "--labels labels.txt");
    train(&format!("--out whole {recipe} {labels} --fine-epochs 4"), 0);
    assert_eq!(train(&format!("--out parts {recipe} --seconds 0"), 1)["finished"], false);
    train(&format!("--out parts --resume {labels} --fine-epochs 2"), 0);
    train(&format!("--out parts --resume {labels} --fine-epochs 4"), 0);
    assert!(bytes(&folder, "parts") == bytes(&folder, "whole"));
}

#[cfg(unix)]
#[test]
fn ctrl_c_keeps_a_model_that_resumes() {
    let folder = with_bars();
    let mut running = folder.spawn("rbm train bars.csv --out m --epochs 4000000000 --json");
    running.wait_for_log("training on cpu");
    running.interrupt();
    assert_eq!(running.finish().0, 1);
    let place = || sidestep_data::read_model(&folder.path().join("m")).unwrap().checkpoint.place;
    let before = place().epoch;
    folder.run(&format!("rbm train bars.csv --out m --resume --epochs {}", before + 2), 0);
    assert!(before > 0 && place().epoch == before + 2);
}

#[test]
fn bad_input_is_refused_by_name_and_leaves_the_model_alone() {
    let folder = with_bars();
    folder.write("small.csv", "0.5,7\n2,-1\n9,4\n");
    folder.write("three.txt", "1\n1\n1\n");
    folder.run("rbm train bars.csv --out m --layers 4 --epochs 9 --seconds 0", 1);
    let model = bytes(&folder, "m");
    for (words, cause) in [
        ("train bars.csv --out bars.csv", "a file of its own"),
        ("train bars.csv --out m --labels three.txt", "64 rows, but 3 labels"),
        ("train small.csv --out m --labels three.txt", "from 2 to 10000 classes"),
        ("train small.csv --out m --layers 4c3", "small.csv: layer 1: filters need images"),
        ("train small.csv --out m --rate 1e9", "diverged"),
        ("train small.csv --out m --batch 0", "the batch must be"),
        ("train small.csv --out m --momentum 1", "the momentum must be"),
        ("train small.csv --out m --resume", "rows of 64 values, but these have 2"),
        ("train bars.csv --out m --resume --layers 5", "cannot be used with"),
        ("train bars.csv --out m --resume --epochs 0", "has had 1 epochs already"),
        ("train bars.csv --out m --backend cuda", "NVIDIA"),
        ("score bars.csv m", "bars.csv: it is not a model"),
        ("classify m bars.csv", "without labels"),
        ("sample m --out s.jpg", "must end in"),
        ("sample m --out s.png --count 4000000000", "fewer"),
        ("repair m small.csv", "not trained on a log's scans"),
    ] {
        let (_, error) = folder.run(&format!("rbm {words}"), 2);
        assert!(error.contains(cause), "{words}: {error}");
    }
    assert!(bytes(&folder, "m") == model);
}

#[test]
fn a_stuck_sonar_is_flagged_and_filled_in() {
    let range =
        |scan: u16, sonar: u16| 1.0 + 0.5 * (0.05 * f32::from(scan) + f32::from(sonar)).sin();
    let log = |is_stuck: bool| -> String {
        let middle = |scan| range(if is_stuck { u16::min(scan, 200) } else { scan }, 1);
        (0..300).map(|at| format!("{},{},{}\n", range(at, 0), middle(at), range(at, 2))).collect()
    };
    let folder = Folder::new();
    folder.write("sound.csv", &log(false));
    folder.write("stuck.csv", &log(true));
    folder.run("rbm train sound.csv --scans --robot three-sonar --layers 32 --out m", 0);
    assert_eq!(folder.json("rbm repair m sound.csv --robot three-sonar", 0)["faults"], json!([]));
    let json = folder.json("rbm repair m stuck.csv --robot three-sonar --out mended.csv", 0);
    let [fault] = &json["faults"].as_array().unwrap()[..] else { panic!("{json}") };
    assert!(fault["sensor"] == 1 && fault["kind"] == "stuck", "{json}");
    for (scan, row) in (0..).zip(folder.trace("mended.csv")).skip(210) {
        assert!(row[1] as f32 == range(scan, 0) && (row[2] as f32 - range(scan, 1)).abs() < 0.15);
    }
    assert_eq!(folder.json("replay mended.csv --robot three-sonar", 0)["skipped"], 0);
}

/// The share of the readings in `log` that the model `m` flags.
fn flagged_share(folder: &Folder, log: &str) -> f64 {
    let json = folder.json(&format!("rbm repair m {log}"), 0);
    let [filled, scans, sensors] =
        ["filled", "scans", "sensors"].map(|it| json[it].as_f64().unwrap());
    filled / (scans * sensors)
}

#[test]
fn another_drive_in_the_same_room_is_sound_unless_it_is_noisy() {
    for robot in ["jackal", "sonar-ring"] {
        let folder = Folder::new();
        let record = |flags: &str, name: &str| {
            folder.run(&format!("drive --robot {robot} --wander {flags} --record {name}.mcap"), 0);
        };
        record("--timeout 15", "first");
        record("--timeout 30 --start=12,5,3", "other");
        record("--timeout 30 --start=12,5,3 --noise 0.2", "noisy");
        folder.run("rbm train first.mcap --scans --epochs 40 --out m", 0);
        let [sound, noisy] = ["other.mcap", "noisy.mcap"].map(|log| flagged_share(&folder, log));
        assert!(sound < 0.01 && noisy > 0.2, "{robot}: {sound} and {noisy}");
    }
}

#[test]
#[ignore = "needs public data"]
fn one_half_of_a_real_log_is_sound_to_a_model_of_the_other() {
    let data = std::env::var("SIDESTEP_DATA").expect("SIDESTEP_DATA names the public data");
    let log = std::fs::File::open(format!("{data}/logs/carmen/mit-csail.clf.bz2")).unwrap();
    let log = std::io::read_to_string(bzip2::read::BzDecoder::new(log)).unwrap();
    let (lines, folder) = (Vec::from_iter(log.split_inclusive('\n')), Folder::new());
    let (first, second) = lines.split_at(lines.len() / 2);
    folder.write("first.clf", &first.concat());
    folder.write("second.clf", &second.concat());
    folder.run("rbm train first.clf --scans --out m", 0);
    assert!(flagged_share(&folder, "second.clf") < 0.01);
}

/// Runs a command in which `DATA` stands for the folder of public data.
fn on_public_data(folder: &Folder, words: &str) -> Value {
    let data = std::env::var("SIDESTEP_DATA").expect("SIDESTEP_DATA names the public data");
    folder.json(&words.replace("DATA", &data), 0)
}

const TRAINING: &str = "DATA/mnist/train5k-images-idx3-ubyte.gz";
const TEST: &str = "DATA/mnist/t10k-images-idx3-ubyte.gz";

#[test]
#[ignore = "needs public data"]
fn sixteen_hidden_units_reach_a_likelihood_of_minus_165_on_mnist() {
    let (folder, flags) = (Folder::new(), "--layers 16 --visible binary --persistent");
    on_public_data(&folder, &format!("rbm train {TRAINING} {flags} --out m"));
    let json = on_public_data(&folder, &format!("rbm score m {TEST}"));
    assert!(json["log_likelihood"].as_f64().unwrap() >= -165.0, "{json}");
}

/// How many of MNIST's test images a stack that is trained with these flags gets right.
fn correct_on_mnist(flags: &str) -> u64 {
    let labels = |images: &str| images.replace("images-idx3", "labels-idx1");
    let (folder, flags) = (Folder::new(), format!("--labels {} {flags}", labels(TRAINING)));
    on_public_data(&folder, &format!("rbm train {TRAINING} {flags} --out m"));
    let json = on_public_data(&folder, &format!("rbm classify m {TEST} --labels {}", labels(TEST)));
    json["correct"].as_u64().unwrap()
}

#[test]
#[ignore = "needs public data"]
fn a_stack_classifies_94_percent_of_mnist() {
    let correct = correct_on_mnist("--layers 500,200");
    assert!(correct >= 9400, "{correct}");
}

#[test]
#[ignore = "needs public data"]
fn the_usual_rates_suit_the_wide_and_bright_output_of_filters() {
    let correct = correct_on_mnist("--layers 16c5p2,50 --epochs 1 --fine-epochs 2");
    assert!(correct >= 7000, "{correct}");
}

#[test]
#[ignore = "needs public data"]
fn faults_in_the_uci_sonars_are_found_and_filled_in_better_than_by_medians() {
    let json =
        on_public_data(&Folder::new(), "bench sensors DATA/logs/uci/sensor_readings_24.data");
    assert!(json["false_flags"]["rbm"].as_u64().unwrap() < 40, "{json}");
    for fault in ["stuck", "dead", "noisy"] {
        let outcome = &json["faults"][fault];
        let error_m = |way: &str| outcome["error_m"][way].as_f64().unwrap();
        assert!(outcome["found"]["rbm"].as_u64().unwrap() >= 22, "{json}");
        assert!(error_m("rbm") < error_m("median_of_neighbours"), "{json}");
    }
}
