//! Other people's worlds and maps, from the folder that `SIDESTEP_DATA` names.

use std::path::PathBuf;

use serde_json::Value;
use sidestep_world::read_scenes;

fn data(name: &str) -> PathBuf {
    PathBuf::from(
        std::env::var_os("SIDESTEP_DATA").expect("SIDESTEP_DATA names the folder of public data"),
    )
    .join(name)
}

#[test]
#[ignore = "needs public data"]
fn barn_as_published_matches_barn_as_json_lines() {
    let (published, lines) = (
        read_scenes(&data("barn/original")).unwrap(),
        read_scenes(&data("barn/worlds.jsonl")).unwrap(),
    );
    assert_eq!((published.len(), lines.len()), (3, 250));
    for scene in published {
        let twin = lines.iter().find(|twin| twin.id == scene.id).unwrap();
        assert_eq!(
            (scene.start, scene.goal, scene.world.circles.len()),
            (twin.start, twin.goal, twin.world.circles.len())
        );
        assert!(scene.world.circles.iter().all(|circle| twin.world.circles.contains(circle)));
        assert!(
            (scene.judging.path_length_m.unwrap() - twin.judging.path_length_m.unwrap()).abs()
                < 1e-4
        );
    }
}

#[test]
#[ignore = "needs public data"]
fn every_ros_map_has_the_expected_size_and_free_cells() {
    let facts: Value =
        serde_json::from_slice(&std::fs::read(data("logs-and-maps.json")).unwrap()).unwrap();
    let maps: Vec<_> =
        facts.as_object().unwrap().iter().filter(|(name, _)| name.starts_with("maps/")).collect();
    assert_eq!(maps.len(), 7);
    for (name, facts) in maps {
        let grid = read_scenes(&data(name)).unwrap().remove(0).world.grid.unwrap();
        assert_eq!(facts["size"], Value::from([grid.width, grid.height()]), "{name}");
        assert_eq!(facts["free"], grid.solid.iter().filter(|&&solid| !solid).count(), "{name}");
    }
}
