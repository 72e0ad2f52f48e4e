//! Finds the files of a bag, and checks that they are one recording.

use std::io;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use sidestep_formats::error::{Result, listed};
use sidestep_formats::text::Text;
use sidestep_formats::{FormatError, claims, files};
use sidestep_ros_messages::{Kind, natural_order};

use super::timing::{SECOND_NS, Span};
use super::topic::Topic;
use crate::logs::format::Format;

const CONTAINERS: [&str; 3] = [".mcap", ".db3", ".bag"];
/// What may follow those: a compression suffix, or ROS 1's suffix for a bag that was never closed.
const SUFFIXES: [&str; 5] = [".zstd", ".zst", ".gz", ".bz2", ".active"];
const MAX_METADATA_MIB: u64 = 16;
/// The maximum overlap between two parts on one topic.
const MAX_OVERLAP_NS: i64 = SECOND_NS / 2;
/// The maximum gap between two parts whose names differ only in digits, and between any others.
const MAX_GAPS_NS: [i64; 2] = [60 * SECOND_NS, 5 * SECOND_NS];

#[derive(Deserialize)]
struct Metadata {
    rosbag2_bagfile_information: Information,
}

#[derive(Deserialize)]
struct Information {
    relative_file_paths: Vec<PathBuf>,
}

#[derive(Default)]
pub(super) struct Parts {
    pub files: Vec<PathBuf>,
    /// An error for each file that `metadata.yaml` lists but that is missing.
    pub missing: Vec<FormatError>,
    /// Their folder, if no metadata confirms that they belong together.
    unlisted_in: Option<PathBuf>,
}

/// A part's file name, without any compression suffix.
fn part_name(path: &Path) -> Option<String> {
    let name = path.file_name()?.to_string_lossy().to_lowercase();
    let name =
        SUFFIXES.iter().fold(name.as_str(), |name, end| name.strip_suffix(end).unwrap_or(name));
    // `rosbag reindex` keeps the original, and macOS leaves a hidden file beside each that it
    // copies.
    let is_part = CONTAINERS.iter().any(|end| name.ends_with(end)) && !name.starts_with("._");
    is_part.then(|| name.replace(".orig.bag", ".bag"))
}

/// A part's name without its digits.
fn family(path: &Path) -> Option<String> {
    Some(natural_order(&part_name(path)?).0)
}

/// The parts that a folder's `metadata.yaml` lists. A crash leaves none, or an empty one.
fn listing(folder: &Path) -> Option<Vec<PathBuf>> {
    let path = Some(folder.join("metadata.yaml")).filter(|path| path.is_file())?;
    let text = Text::read(&path, MAX_METADATA_MIB).ok()?.text;
    let metadata: Metadata = serde_yaml_ng::from_str(&text).ok()?;
    Some(metadata.rosbag2_bagfile_information.relative_file_paths)
}

impl Parts {
    /// `path` is a file of messages, a folder of them, or its `metadata.yaml`.
    pub fn find(path: &Path) -> Result<Self> {
        let folder = match Format::of(path)? {
            Format::Folder => path,
            Format::Metadata => path.parent().filter(|it| *it != "").unwrap_or(".".as_ref()),
            _ => return Ok(Self { files: vec![path.into()], ..Self::default() }),
        };
        let entries = folder
            .read_dir()
            .and_then(|all| all.map(|it| Ok(it?.path())).collect::<io::Result<_>>());
        let mut files: Vec<PathBuf> = entries.map_err(|error| files::unreadable(folder, &error))?;
        files.retain(|path| path.is_file() && part_name(path).is_some());
        // Protect every part from being overwritten, even one that is not read in the end.
        files.iter().chain([&folder.join("metadata.yaml")]).try_for_each(|it| claims::input(it))?;
        let mut listed = listing(folder).unwrap_or_default();
        // Playing a compressed bag leaves an uncompressed copy beside each part.
        files.sort_by_cached_key(|path| {
            let is_listed = listed.iter().any(|it| it.file_name() == path.file_name());
            (part_name(path).map(|name| natural_order(&name)), !is_listed, path.as_os_str().len())
        });
        files.dedup_by_key(|path| part_name(path));
        let names: Vec<_> = files.iter().map(|path| part_name(path)).collect();
        let families: Vec<_> = listed.iter().map(|path| family(path)).collect();
        // If all of the files have been renamed, they are treated as unlisted.
        let is_listed = listed.iter().any(|path| names.contains(&part_name(path)));
        if is_listed {
            files.retain(|path| families.contains(&family(path)));
        }
        listed.retain(|path| is_listed && !names.contains(&part_name(path)));
        let lost = |path: &PathBuf| {
            FormatError::new(&folder.join(path), "this part of the bag is missing")
        };
        if files.is_empty() {
            return Err(FormatError::new(folder, "this folder has no .mcap, .db3 or .bag file"));
        }
        let unlisted_in = (!is_listed).then(|| folder.into());
        Ok(Self { files, missing: listed.iter().map(lost).collect(), unlisted_in })
    }

    /// Refuses unlisted files in one folder, unless they follow each other in time.
    pub fn check(&self, topics: &[Topic]) -> Result<()> {
        let Some(folder) = &self.unlisted_in else { return Ok(()) };
        let refuse = |one: usize, other: usize, relation: &str| {
            let names = [one, other]
                .map(|it| self.files[it].file_name().unwrap_or_default().to_string_lossy());
            let names = listed(names.iter().map(AsRef::as_ref));
            let cause =
                format!("this folder holds several bags, since {names} {relation}: name one file");
            Err(FormatError::new(folder, cause))
        };
        let mut wholes = vec![None::<Span>; self.files.len()];
        for topic in topics.iter().filter(|topic| topic.kind != Kind::Transforms) {
            let spans = in_order(topic.spans.iter().copied());
            for &[(one, earlier), (other, later)] in spans.array_windows() {
                if earlier.last - later.first > MAX_OVERLAP_NS
                    || earlier == later && later.length() > 0
                {
                    return refuse(one, other, "cover the same time");
                }
            }
            for (part, span) in spans {
                wholes[part] = Some(wholes[part].map_or(span, |whole| whole.join(span)));
            }
        }
        let differ =
            |one: usize, other: usize| family(&self.files[one]) != family(&self.files[other]);
        let mut reached: Option<(usize, i64)> = None;
        for (part, span) in in_order(wholes.into_iter().enumerate()) {
            let (before, end_ns) = *reached.get_or_insert((part, span.last));
            if span.first - end_ns > MAX_GAPS_NS[usize::from(differ(before, part))] {
                return refuse(before, part, "are far apart in time");
            } else if span.last > end_ns {
                reached = Some((part, span.last));
            }
        }
        let is_empty =
            |&part: &usize| topics.iter().flat_map(|it| &it.spans).all(|it| it.0 != part);
        let Some((known, _)) = reached else { return Ok(()) };
        match (0..self.files.len()).filter(|&part| differ(known, part)).find(is_empty) {
            Some(part) => refuse(known, part, "have nothing in common"),
            None => Ok(()),
        }
    }
}

/// The parts that have a time span, sorted by its start.
fn in_order(spans: impl Iterator<Item = (usize, Option<Span>)>) -> Vec<(usize, Span)> {
    let mut spans: Vec<_> = spans.filter_map(|(part, span)| Some((part, span?))).collect();
    spans.sort_by_key(|(_, span)| span.first);
    spans
}
