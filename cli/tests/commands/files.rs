//! No command loses a file.

use std::collections::BTreeMap;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use crate::support::Folder;

const WORLD: &str = "start = [0, 0, 0]\ngoal = [1, 0]";

fn contents(folder: &Folder) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let paths = folder.path().read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| (path.clone(), std::fs::read(path).ok())).collect()
}

#[track_caller]
fn assert_refused(folder: &Folder, command: &str) {
    let before = contents(folder);
    let errors = folder.run(command, 2).1;
    assert!(errors.contains("needs a file of its own"), "{command}: {errors}");
    assert!(contents(folder) == before, "{command}");
}

#[test]
fn an_output_never_replaces_an_input_by_whatever_name() {
    let folder = Folder::new();
    folder.write("a", "precious");
    symlink("a", folder.path().join("link")).unwrap();
    symlink(".", folder.path().join("here")).unwrap();
    std::fs::hard_link(folder.path().join("a"), folder.path().join("twin")).unwrap();
    for command in [
        "tune --robot a --out",
        "tune --bind a --out",
        "tune --worlds a --out",
        "tune --via 0 --key-file a --out",
        "drive --world a --trace",
        "drive --rules a --picture",
        "drive --robot a --report",
        "drive --firmware a --record",
        "sim --pty --world a --trace",
        "replay a --out",
        "replay log --compare a --report",
        "convert a",
        "plot a",
        "kmeans a -k 2 --labels",
        "kmeans -i a --save",
        "kmeans log -k 2 --scans --robot a --centers",
        "soam a --out",
        "rbm train a --out",
        "rbm train rows --labels a --out m --filters",
        "rbm sample a --out",
        "rbm score m a --out",
        "rbm classify m rows --labels a --out",
        "rbm repair a log --out",
        "control --lidar l --motors m --robot a --store",
    ] {
        assert_refused(&folder, &format!("{command} a"));
    }
    for name in ["./a", "link", "twin", "here/here/a"] {
        assert_refused(&folder, &format!("drive --world a --trace {name}"));
    }
}

#[test]
fn nor_one_that_only_another_input_names() {
    let folder = Folder::new();
    folder.write("map.pgm", &format!("P2 40 40 255\n{}", "254 ".repeat(1600)));
    folder.write(
        "map.yaml",
        "image: map.pgm\nresolution: 0.1\norigin: [0, 0, 0]\nnegate: 0\n\
         occupied_thresh: 0.65\nfree_thresh: 0.2\n",
    );
    assert_refused(&folder, "drive --world map.yaml --start=1,1,0 --goal=2,1 --trace map.pgm");
    folder.write("metadata.yaml", "precious");
    folder.write("part_0.mcap", "precious");
    for name in ["metadata.yaml", "part_0.mcap"] {
        assert_refused(&folder, &format!("replay . --out {name}"));
    }
    folder.write("sidestep-drive.svg", WORLD);
    assert_refused(&folder, "drive --world sidestep-drive.svg");
    folder.write("mesh.obj.svg", "0 0 0\n");
    assert_refused(&folder, "soam mesh.obj.svg --out mesh.obj");
}

#[test]
fn two_outputs_never_share_a_file_but_may_share_a_device() {
    let folder = Folder::new();
    symlink(".", folder.path().join("here")).unwrap();
    for command in [
        "drive --trace new --picture here/new",
        "drive --record new --report new",
        "drive --trace sidestep-drive.svg",
        "sim --pty --trace new --picture new",
        "replay log --out new --report new",
        "kmeans --generate 9x2 -k 2 --labels new --centers ./new",
        "soam points --out new --picture new",
    ] {
        assert_refused(&folder, command);
    }
    folder.write("world.toml", WORLD);
    folder.run("drive --world world.toml --trace /dev/null --picture /dev/null", 0);
}

#[test]
fn a_file_that_is_replaced_stays_private() {
    let folder = Folder::new();
    folder.write("labels", "old");
    let path = folder.path().join("labels");
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o600)).unwrap();
    folder.run("kmeans --generate 9x2 -k 2 --labels labels", 0);
    assert_eq!(folder.read("labels").lines().count(), 9);
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_recording_is_replaced_only_by_that_of_a_drive() {
    let folder = Folder::new();
    folder.write("old.mcap", "precious");
    let before = contents(&folder);
    let silent = sidestep_sim::Pty::open().unwrap();
    let errors =
        folder.run(&format!("drive --port {} --wander --record old.mcap", silent.path()), 2);
    assert!(errors.1.contains("could be armed") && contents(&folder) == before);

    let (_robot, device) = folder.start("sim --pty --stay");
    folder.run(&format!("drive --port {device} --goal=2,2.5 --record old.mcap"), 0);
    assert_eq!(folder.json("replay old.mcap --verify", 0)["verified"], true);
}
