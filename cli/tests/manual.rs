//! The files that the manual shows are real ones.

mod support;

use support::Folder;

#[test]
fn the_manuals_rule_base_robot_and_world_drive_together() {
    let folder = Folder::new();
    for (name, page) in [
        ("rules", include_str!("../../docs/reference/rules.md")),
        ("robot", include_str!("../../docs/reference/robots.md")),
        ("world", include_str!("../../docs/reference/worlds.md")),
    ] {
        let example = page.split_once("```toml").unwrap().1.split_once("```").unwrap().0;
        folder.write(&format!("{name}.toml"), example);
    }
    let json = folder.json("drive --rules rules.toml --robot robot.toml --world world.toml", 0);
    assert_eq!(json["outcome"], "reached");
}
