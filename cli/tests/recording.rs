//! Recordings: what they hold, what they survive, and that they repeat.

mod disks;
mod verifying;

use std::fs::File;

use sidestep_pilot::Entry;
use sidestep_protocol::{Deframer, Reading, ToHost};
use sidestep_replay::recording::{Recorder, Recording, Setup};

use crate::support::Folder;

impl Folder {
    fn bytes(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path().join(name)).unwrap()
    }

    /// The names of the recordings in its folder `tapes`, oldest first.
    fn tapes(&self) -> Vec<String> {
        let files = std::fs::read_dir(self.path().join("tapes")).unwrap();
        let mut names: Vec<_> =
            files.map(|file| format!("tapes/{}", file.unwrap().file_name().display())).collect();
        names.sort();
        names
    }
}

/// Shows `visit` each entry of a recording, and says whether that has lost its end.
fn each_entry(file: &[u8], mut visit: impl FnMut(Entry)) -> bool {
    let (mut recording, _) = Recording::open(file).unwrap();
    while let Some(page) = recording.next_page().unwrap() {
        Entry::all_of(page.entries).map(Result::unwrap).for_each(&mut visit);
    }
    recording.is_truncated()
}

fn readings(file: &[u8]) -> Vec<Reading> {
    let (mut deframer, mut readings) = (Deframer::new(), Vec::new());
    each_entry(file, |entry| {
        let Entry::Received(mut bytes) = entry else { return };
        while let Some(frame) = deframer.next_frame(&mut bytes) {
            if let Ok(ToHost::Reading(reading)) = frame.and_then(|frame| frame.decode()) {
                readings.push(reading);
            }
        }
    });
    readings
}

#[test]
fn recording_changes_nothing_in_a_simulated_drive() {
    let folder = Folder::new();
    for flags in ["--pilot host", "--pilot onboard", "--pilot lookahead", "--robot burger"] {
        let drive = format!("drive --conditions rough --wander --timeout 3 {flags}");
        folder.run(&format!("{drive} --trace plain.csv"), 0);
        let json = folder.json(&format!("{drive} --trace recorded.csv --record d.mcap"), 0);
        assert_eq!(json["recording"]["dropped"], 0);
        assert!(folder.read("plain.csv") == folder.read("recorded.csv"), "{flags}");
    }
}

#[test]
fn a_path_that_cannot_be_a_recording_is_refused_before_anything_moves() {
    let folder = Folder::new();
    folder.write("rules.toml", "mine");
    for (command, error) in [
        ("drive --record rules.toml", "rules.toml: a recording's name ends in .mcap"),
        ("drive --record no/d.mcap", "no/d.mcap: cannot be written"),
        ("serve --record rules.toml", "rules.toml: cannot make the folder"),
    ] {
        let (output, errors) = folder.run(command, 2);
        assert!(output.is_empty() && errors.contains(error), "{errors}");
    }
    assert_eq!(folder.read("rules.toml"), "mine");
}

#[test]
fn a_recording_that_is_cut_at_any_byte_gives_its_intact_part() {
    let folder = Folder::new();
    folder.run("drive --robot three-sonar --wander --timeout 0.1 --record d.mcap", 0);
    // The rules are left out, since they would be parsed again for every byte.
    let (file, bare) = (folder.bytes("d.mcap"), folder.path().join("bare.mcap"));
    let (mut recording, setup) = Recording::open(file.as_slice()).unwrap();
    let setup = Setup { rules: Vec::new(), ..setup }.into();
    let (mut recorder, writer) =
        Recorder::start("bare", setup, || File::create(bare), || Ok(())).unwrap();
    while let Some(page) = recording.next_page().unwrap() {
        recorder.add(page.time, page.entries);
    }
    drop(recorder);
    assert_eq!(writer.finish().dropped, 0);

    let file = folder.bytes("bare.mcap");
    let pages = |length: usize| {
        let (mut recording, _) = Recording::open(&file[..length]).ok()?;
        let next = || Some(recording.next_page().unwrap()?.entries.to_vec());
        let pages: Vec<_> = std::iter::from_fn(next).collect();
        assert_eq!(recording.is_truncated(), length < file.len());
        Some(pages)
    };
    let whole = pages(file.len()).unwrap();
    let mut counts = Vec::new();
    for length in 0..file.len() {
        match pages(length) {
            Some(pages) => {
                assert!(whole.starts_with(&pages));
                // A page is there from the very byte that ends it.
                if counts.last().is_some_and(|&count| count < pages.len()) {
                    assert!(file[..length].ends_with(pages.last().unwrap()));
                }
                counts.push(pages.len());
            }
            None => assert!(counts.is_empty(), "only a cut in the setup leaves nothing"),
        }
    }
    counts.dedup();
    assert!(whole.len() > 5 && counts.into_iter().eq(0..=whole.len()));
}

#[cfg(unix)]
#[test]
fn killing_the_daemon_loses_at_most_the_last_200_ms() {
    let folder = Folder::new();
    let (_robot, device) = folder.start("sim --pty --wander");
    let (daemon, address) = folder.serve(&format!("--arm --port {device} --record tapes"));
    let seen =
        crate::support::wait_for(&address, 1, |robot, _| robot.commands > 15).reading.unwrap();
    drop(daemon);
    let file = folder.bytes(&folder.tapes()[0]);
    let last = readings(&file).pop().unwrap();
    assert!(each_entry(&file, |_| {}), "it was killed");
    assert!(last.stamp.time_ms + 200 >= seen.stamp.time_ms, "{last:?}");
}
