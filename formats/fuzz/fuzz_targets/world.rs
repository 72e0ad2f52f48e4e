//! No bytes make a reader of worlds panic or hang, as any kind of world or as a map's image.
#![no_main]

const MAP: &str = "image: image\nresolution: 0.05\norigin: [0, 0, 0]";

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("image"), data).unwrap();
    let worlds = ["w.toml", "w.jsonl", "w.world", "w.yaml"].map(|name| (name, data));
    for (name, bytes) in worlds.into_iter().chain([("map.yaml", MAP.as_bytes())]) {
        let path = folder.path().join(name);
        std::fs::write(&path, bytes).unwrap();
        for scene in sidestep_world::read_scenes(&path).unwrap_or_default() {
            let world = scene.world;
            assert!(world.bounds().is_none_or(|(low, high)| low.is_finite() && high.is_finite()));
            assert!(world.grid.is_none_or(|grid| grid.solid.len() == grid.width * grid.height()));
        }
    }
});
