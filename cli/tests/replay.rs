//! `sidestep replay` and its readers, on logs that the tests write, and on other people's.

mod approach;
mod bag;
mod explaining;
mod field_faults;
mod frames;
mod parts;
mod playing;
mod public_data;
mod reading;
mod tables;
mod times;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::replay::bag::Bag;
use crate::support::Folder;

/// All that one replay gave.
struct Replayed {
    json: Value,
    warnings: String,
    rows: Vec<HashMap<String, f32>>,
}

impl Replayed {
    #[track_caller]
    fn new(folder: &Folder, words: &str) -> Self {
        let (json, warnings) = folder.run(&format!("replay {words} --json --out out.csv"), 0);
        let mut table = csv::Reader::from_path(folder.path().join("out.csv")).unwrap();
        let rows: Vec<_> = table.deserialize().map(Result::unwrap).collect();
        let json: Value = serde_json::from_str(&json).unwrap();
        assert_eq!(json["scans"], rows.len());
        Self { json, warnings, rows }
    }

    /// The replay of a file with these contents, as a Jackal's unless `flags` name a robot.
    #[track_caller]
    fn of(contents: impl AsRef<[u8]>, flags: &str) -> Self {
        Self::new(&holding(contents), &format!("log {}", with_robot(flags)))
    }

    /// Likewise for a log among the fixtures.
    #[track_caller]
    fn of_fixture(name: &str, flags: &str) -> Self {
        let folder = Folder::new();
        std::os::unix::fs::symlink(fixture(name), folder.path().join("log")).unwrap();
        Self::new(&folder, &format!("log {}", with_robot(flags)))
    }

    #[track_caller]
    fn of_bag(bag: &Bag, flags: &str) -> Self {
        Self::of(bag.mcap(""), flags)
    }

    fn column(&self, name: &str) -> Vec<f32> {
        self.rows.iter().map(|row| row[name]).collect()
    }

    #[track_caller]
    fn assert_warns(&self, words: &str) {
        assert_eq!(self.warnings.matches(words).count(), 1, "{}", self.warnings);
    }
}

fn with_robot(flags: &str) -> String {
    if flags.contains("--robot") {
        flags.into()
    } else {
        format!("--robot jackal {flags}").trim_end().into()
    }
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/logs").join(name)
}

/// A folder with a file called `log`.
fn holding(contents: impl AsRef<[u8]>) -> Folder {
    let folder = Folder::new();
    std::fs::write(folder.path().join("log"), contents).unwrap();
    folder
}

#[track_caller]
fn assert_refused(contents: impl AsRef<[u8]>, flags: &str, words: &str) {
    let (_, error) = holding(contents).run(&format!("replay log {}", with_robot(flags)), 2);
    assert!(error.contains(words), "{error}");
}

#[track_caller]
fn assert_near(found: f32, expected: f32, tolerance: f32) {
    assert!((found - expected).abs() <= tolerance, "{found} is not {expected}");
}

/// A CARMEN line of 181 beams, from a robot at `x`, with a post `metres` away at 45° to the left.
fn flaser(time_s: f64, x: f32, metres: f32) -> String {
    let beam = |index| if index == 135 { format!("{metres:.2} ") } else { "81.83 ".into() };
    let ranges: String = (0..181).map(beam).collect();
    format!("FLASER 181 {ranges}{x} 0 0 {x} 0 0 {time_s:.3} host {time_s:.3}\n")
}
