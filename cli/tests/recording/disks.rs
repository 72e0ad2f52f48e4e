//! Disks that stall, and disks that are full.

use std::io::{self, Write};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use sidestep_formats::{SteeringRules, default_rules};
use sidestep_fuzzy::Backend;
use sidestep_pilot::Rulebook;
use sidestep_replay::recording::{Recorder, Recording, Setup, Writer};

use crate::support::{Folder, eventually};

/// A page whose one entry says that no bytes came.
const PAGE: &[u8] = &[1, 0];

/// A file that stalls for as long as its bytes are locked.
#[derive(Clone)]
struct Disk {
    bytes: Arc<Mutex<Vec<u8>>>,
    room: usize,
}

impl Write for Disk {
    fn write(&mut self, new: &[u8]) -> io::Result<usize> {
        let mut bytes = self.bytes.lock().unwrap();
        let fitting = &new[..new.len().min(self.room - bytes.len())];
        bytes.extend_from_slice(fitting);
        Some(fitting.len()).filter(|&count| count > 0).ok_or(io::ErrorKind::StorageFull.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn rulebook() -> Rulebook {
    Rulebook::new(&SteeringRules::new(default_rules()).unwrap(), Backend::Cpu).unwrap()
}

impl Disk {
    fn record(room: usize) -> (Self, Recorder, Writer) {
        let disk = Self { bytes: Arc::default(), room };
        let (file, setup) = (disk.clone(), Setup::new(&rulebook(), 0));
        let (recorder, writer) =
            Recorder::start("disk", setup.into(), || Ok(file), || Ok(())).unwrap();
        (disk, recorder, writer)
    }

    /// For each page that it holds, how many were dropped just before.
    fn gaps(&self) -> Vec<u64> {
        let bytes = self.bytes.lock().unwrap();
        let Ok((mut recording, _)) = Recording::open(bytes.as_slice()) else { return Vec::new() };
        std::iter::from_fn(|| Some(recording.next_page().unwrap()?.dropped)).collect()
    }
}

#[test]
fn each_page_reaches_the_disk_without_waiting_for_another() {
    let (disk, mut recorder, _writer) = Disk::record(usize::MAX);
    for count in 1..=3 {
        recorder.offer(Duration::ZERO, PAGE);
        eventually(|| (disk.gaps().len() == count).then_some(()));
    }
}

#[test]
fn a_stalled_disk_holds_nothing_up_and_each_gap_is_marked() {
    let (disk, mut recorder, writer) = Disk::record(usize::MAX);
    let stall = |recorder: &mut Recorder| {
        let _stalled = disk.bytes.lock().unwrap();
        (0..5000).for_each(|_| recorder.offer(Duration::ZERO, PAGE));
    };
    stall(&mut recorder);
    recorder.add(Duration::ZERO, PAGE);
    stall(&mut recorder);
    drop(recorder);
    let (tally, gaps) = (writer.finish(), disk.gaps());
    assert!(tally.pages == 10_001 && tally.error.is_none());
    assert!(gaps.iter().filter(|&&gap| gap > 0).count() >= 2);
    assert_eq!(gaps.iter().sum::<u64>(), tally.dropped);
    // The last page is empty, and only marks the gap at the end.
    assert_eq!(gaps.len() as u64 - 1, tally.pages - tally.dropped);
}

#[test]
fn verifying_stops_at_a_gap_and_does_not_pass() {
    let folder = Folder::new();
    folder.run("drive --rules untuned --record d.mcap --wander --timeout 60 --conditions rough", 0);
    let file = folder.bytes("d.mcap");
    let (mut whole, _) = Recording::open(file.as_slice()).unwrap();
    let (disk, mut recorder, writer) = Disk::record(usize::MAX);
    let (mut stalled, mut count) = (Some(disk.bytes.lock().unwrap()), 0);
    while let Some(page) = whole.next_page().unwrap() {
        count += 1;
        stalled.take_if(|_| count > 5000);
        let keep = if stalled.is_some() { Recorder::offer } else { Recorder::add };
        keep(&mut recorder, page.time, page.entries);
    }
    drop((stalled, recorder));
    let (tally, bytes) = (writer.finish(), disk.bytes.lock().unwrap());
    std::fs::write(folder.path().join("gap.mcap"), &*bytes).unwrap();
    let json = folder.json("replay gap.mcap --verify", 1);
    assert!(count > 6000 && tally.dropped > 0 && json["answers"].as_u64() > Some(100), "{json}");
    assert!(json["dropped"] == tally.dropped && json["mismatches"] == 0, "{json}");
    assert_eq!(json["verified"], false);
}

#[test]
fn a_full_disk_ends_a_recording_and_keeps_what_it_has() {
    let (disk, mut recorder, writer) = Disk::record(30_000);
    (0..10_000).for_each(|_| recorder.add(Duration::ZERO, PAGE));
    drop(recorder);
    let (tally, kept) = (writer.finish(), disk.gaps().len() as u64);
    assert_eq!(tally.error.unwrap().kind(), io::ErrorKind::StorageFull);
    assert!(kept > 100 && kept + tally.dropped == 10_000);
}

#[cfg(target_os = "linux")]
#[test]
fn a_robot_reaches_its_goal_while_the_disk_is_full_or_stalled() {
    let folder = Folder::new();
    let pipe = folder.path().join("stalled.mcap");
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let _never_read = std::fs::File::options().read(true).write(true).open(pipe).unwrap();
    let (_robot, device) = folder.start("sim --pty --stay");
    for (goal, file, cause) in
        [("2,2.5", "/dev/full", "No space left"), ("2,4", "stalled.mcap", "the disk has stalled")]
    {
        let drive = format!("drive --port {device} --goal={goal} --record {file} --json");
        let (output, errors) = folder.run(&drive, 2);
        let json: serde_json::Value = serde_json::from_str(&output).unwrap();
        assert!(json["outcome"] == "reached" && json["host_ticks"].as_u64() > Some(10), "{json}");
        assert!(json["recording"]["dropped"].as_u64() > Some(0), "{json}");
        assert!(errors.contains(&format!("{file}: cannot be written: {cause}")), "{errors}");
    }
}
