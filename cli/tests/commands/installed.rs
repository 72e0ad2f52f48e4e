//! What a user with only the binary needs.

use std::process::Command;

use crate::support::Folder;

#[test]
fn the_version_is_the_packages() {
    let expected = format!("sidestep {}\n", env!("CARGO_PKG_VERSION"));
    assert_eq!(Folder::new().run("--version", 0).0, expected);
}

#[test]
fn bash_completes_commands_and_flags() {
    let script = Folder::new().run("completions bash", 0).0;
    let complete = |words: &str| {
        let folder = Folder::new();
        let ask = r#"COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
            _sidestep sidestep "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}""#;
        folder.write("ask", &format!("{script}\nCOMP_WORDS=({words})\n{ask}"));
        let output = Command::new("bash").arg(folder.path().join("ask")).output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    };
    assert_eq!(complete("sidestep dr"), "drive\n");
    assert_eq!(complete("sidestep drive --guard"), "--guard-only\n");
}

#[test]
fn a_printed_preset_drives_as_the_preset_does() {
    let folder = Folder::new();
    folder.write("mine.toml", &folder.run("preset Rover", 0).0);
    let drive = |robot| folder.json(&format!("drive --robot {robot} --wander --timeout 2"), 0);
    assert_eq!(drive("mine.toml"), drive("rover"));
    assert!(folder.run("preset r2d2", 2).1.contains("jackal, burger"));
}

#[test]
fn the_systemd_units_command_is_one_that_the_binary_takes() {
    let unit = include_str!("../../../examples/sidestep.service");
    let words = unit.lines().find_map(|line| line.strip_prefix("ExecStart=")?.split_once(' '));
    let errors = Folder::new().run(&words.unwrap().1.replace("%S/sidestep", "."), 2).1;
    assert!(errors.contains("/dev/serial/by-id/YOUR-ROBOT"), "{errors}");
}

#[cfg(not(feature = "ros2"))]
#[test]
fn a_build_without_ros_says_how_to_get_it() {
    for command in ["drive", "serve", "sim"] {
        let errors = Folder::new().run(&format!("{command} --ros2 --robot burger"), 2).1;
        assert!(errors.contains("--features ros2"), "{errors}");
    }
}
