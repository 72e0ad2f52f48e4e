//! Bags that are split into several files.

use crate::replay::Replayed;
use crate::replay::bag::{Bag, packed};
use crate::support::Folder;

/// A folder with a third of the approach under each name, in the container and packing that it
/// says.
fn thirds(names: [&str; 3]) -> Folder {
    let ([first, rest], folder) = (Bag::control().split(32), Folder::new());
    let [second, third] = rest.split(30);
    names
        .into_iter()
        .zip([first, second, third])
        .for_each(|(name, part)| write(&folder, name, &part));
    folder
}

fn write(folder: &Folder, name: &str, bag: &Bag) {
    let contents = match name {
        _ if name.contains(".db3") => bag.sqlite(""),
        _ if name.contains(".bag") => bag.ros1("none"),
        _ => bag.mcap(""),
    };
    let packing = name.rsplit('.').next().unwrap().replace("zstd", "zst").replace("zst", "zstd");
    std::fs::write(folder.path().join(name), packed(&packing, &contents)).unwrap();
}

fn list(folder: &Folder, names: &[&str]) {
    folder.write(
        "metadata.yaml",
        &format!("rosbag2_bagfile_information:\n  relative_file_paths: {names:?}\n"),
    );
}

fn replay(folder: &Folder, path: &str) -> Replayed {
    Replayed::new(folder, &format!("{path} --robot jackal"))
}

#[test]
fn parts_are_joined_by_their_times_whatever_their_names_containers_and_packing() {
    for name in ["zstd_parts", "split_new_names"] {
        Replayed::of_fixture(name, "").assert_is_the_approach(0.0);
    }
    for names in [
        ["run_9.db3", "run_10.db3.zstd", "run_11.db3.zst"],
        ["2_run.mcap", "1_run.mcap.zstd", "0_run.mcap"],
        [
            "2026-03-01-10-00-00_0.bag",
            "2026-03-01-10-00-01_1.bag.bz2",
            "2026-03-01-10-00-02_2.bag.active",
        ],
        ["start.mcap", "middle.db3", "end.bag"],
    ] {
        let replayed = replay(&thirds(names), ".");
        replayed.assert_is_the_approach(0.0);
        assert_eq!(replayed.warnings, "");
    }
}

#[test]
fn a_copy_of_a_part_is_read_once() {
    let folder = thirds(["a_0.mcap.zstd", "a_1.bag", "a_2.mcap"]);
    for (part, copy) in [("a_0.mcap.zstd", "a_0.mcap"), ("a_1.bag", "a_1.orig.bag")] {
        std::fs::copy(folder.path().join(part), folder.path().join(copy)).unwrap();
    }
    replay(&folder, ".").assert_is_the_approach(0.0);
}

#[test]
fn metadata_says_which_files_belong_and_which_are_missing() {
    let (names, other) = (["a_0.mcap", "a_1.mcap", "a_2.mcap"], "filtered.mcap");
    let folder = thirds(names);
    write(&folder, other, &Bag::control());
    list(&folder, &names);
    replay(&folder, ".").assert_is_the_approach(0.0);
    replay(&folder, "metadata.yaml").assert_is_the_approach(0.0);

    std::fs::remove_file(folder.path().join(names[1])).unwrap();
    let replayed = replay(&folder, ".");
    replayed.assert_warns("a_1.mcap: this part of the bag is missing");
    assert_eq!((replayed.rows.len(), &replayed.json["truncated"]), (20, &true.into()));
}

#[test]
fn files_that_are_not_one_recording_are_refused() {
    let mut later = Bag::control();
    later.messages.iter_mut().for_each(|message| message.time_ns += 3_600_000_000_000);
    for (name, bag, words) in [
        ("a_3.mcap", Bag::control(), "cover the same time"),
        ("a_3.mcap", later, "`a_2.mcap`, `a_3.mcap` are far apart in time"),
        ("other.mcap", Bag::default(), "have nothing in common"),
    ] {
        let folder = thirds(["a_0.mcap", "a_1.mcap", "a_2.mcap"]);
        write(&folder, name, &bag);
        let (_, error) = folder.run("replay .", 2);
        assert!(error.contains("several bags") && error.contains(words), "{error}");
    }
}
