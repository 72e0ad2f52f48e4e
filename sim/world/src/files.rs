//! Worlds of every kind, told apart by their extensions. `docs/reference/worlds.md` describes them.

mod barn;
mod crowd;
mod numbers;
mod shapes;
mod toml_stream;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use sidestep_data::{Occupancy, RosMap};
use sidestep_formats::error::Result;
use sidestep_formats::text::Text;
use sidestep_formats::{FormatError, files};

use crate::{Grid, Judging, Scene, World};

const LIMIT_MIB: u64 = 64;
const KINDS: &str =
    ".toml, .jsonl (BARN), .world (BARN), .yaml (a ROS map) or .txt (a recorded crowd)";

type Reader = fn(&Text, String) -> Result<Vec<Scene>>;

fn reader(path: &Path) -> Option<Reader> {
    match files::name_parts(path).1.as_str() {
        "toml" => Some(|text, id| Ok(vec![shapes::parse(text, id)?])),
        "jsonl" | "ndjson" => Some(|text, _| barn::parse_lines(text)),
        "world" | "sdf" => Some(|text, id| Ok(vec![barn::parse_published(text, id)?])),
        "yaml" | "yml" => Some(|text, id| Ok(vec![of_map(RosMap::parse(text)?, id)])),
        _ if is_table(path) => Some(|text, id| Ok(vec![crowd::parse(text, id)?])),
        _ => None,
    }
}

fn is_table(path: &Path) -> bool {
    matches!(files::name_parts(path).1.as_str(), "txt" | "csv" | "tsv")
}

/// A map's cells are solid unless they are free.
fn of_map(RosMap { origin, cell_m, width, cells }: RosMap, id: String) -> Scene {
    let solid = cells.iter().map(|&cell| cell != Occupancy::Free).collect();
    let world = World { grid: Some(Grid { origin, cell_m, width, solid }), ..World::default() };
    let judging = Judging { timeout_s: 300.0, ..Judging::default() };
    Scene { id, world, start: None, goal: None, judging }
}

/// The store room that `drive` uses unless it is given a world.
pub fn default_scene() -> Scene {
    shapes::parse(
        &Text::built_in(include_str!("../../../formats/builtin/world.toml")),
        "built-in".into(),
    )
    .expect("it is valid")
}

/// Every world in a file, or in the files of a folder. There is at least one, and no ID repeats.
pub fn read_scenes(path: &Path) -> Result<Vec<Scene>> {
    let mut scenes = Vec::new();
    let mut ids = HashSet::new();
    for file in if path.is_dir() { world_files(path)? } else { vec![path.into()] } {
        let read = reader(&file).ok_or_else(|| {
            FormatError::new(&file, format!("a world is a folder, or a file that ends in {KINDS}"))
        })?;
        for scene in read(&Text::read(&file, LIMIT_MIB)?, files::name_parts(&file).0)? {
            if !ids.insert(scene.id.clone()) {
                return Err(FormatError::new(
                    &file,
                    format!("two worlds have the ID {}", scene.id),
                ));
            }
            scenes.push(scene);
        }
    }
    if scenes.is_empty() {
        return Err(FormatError::new(
            path,
            format!("it holds no world: none of its files ends in {KINDS}"),
        ));
    }
    Ok(scenes)
}

/// A folder's world files, with `world_2` before `world_10`.
fn world_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries =
        folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = entries.map_err(|error| files::unreadable(folder, &error))?;
    paths.retain(|path| reader(path).is_some() && !files::name_parts(path).0.starts_with('.'));
    // Beside other worlds, such a file is far more likely to hold notes or results than a crowd.
    if !paths.iter().all(|path| is_table(path)) {
        paths.retain(|path| !is_table(path));
    }
    paths.sort_by_key(|path| (path.as_os_str().len(), path.clone()));
    Ok(paths)
}
