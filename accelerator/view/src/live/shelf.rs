//! The latest frames of each robot, ready to be served.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::Receiver;
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use serde_json::{Value, json};

use crate::frame::Framer;
use crate::{Moment, Stage};

/// A page that is opened late gets this many of a robot's frames, so many at a time.
const MOST_FRAMES: usize = 1200;
const MOST_AT_ONCE: usize = 200;

/// One feed. A robot that restarts or connects again has a new one.
pub(super) struct Source {
    key: u64,
    robot: u32,
    stage: Stage,
}

impl Source {
    pub fn new(robot: u32, stage: Stage) -> Arc<Self> {
        static KEYS: AtomicU64 = AtomicU64::new(0);
        Arc::new(Self { key: KEYS.fetch_add(1, Ordering::Relaxed), robot, stage })
    }
}

/// One feed's JSON.
struct Row {
    source: Weak<Source>,
    label: Value,
    stage: String,
    frames: VecDeque<String>,
    /// How many older frames have gone.
    dropped: usize,
}

#[derive(Default)]
pub(super) struct Shelf(Mutex<BTreeMap<u64, Row>>);

impl Shelf {
    /// The rows of the feeds that still exist.
    fn rows(&self) -> MutexGuard<'_, BTreeMap<u64, Row>> {
        let mut rows = self.0.lock().expect("nothing panics while it holds the shelf");
        rows.retain(|_, row| row.source.strong_count() > 0);
        rows
    }

    /// Makes a frame of each moment that comes.
    pub fn fill(&self, moments: Receiver<(Arc<Source>, Moment)>) {
        let mut framers: BTreeMap<u64, Framer> = BTreeMap::new();
        for (source, moment) in moments {
            let framer = framers.entry(source.key).or_insert_with(|| self.open(&source));
            let frame = serde_json::to_string(&framer.frame(&moment)).expect("a frame is JSON");
            let mut rows = self.rows();
            framers.retain(|key, _| rows.contains_key(key));
            let row = rows.get_mut(&source.key).expect("its source is held here");
            if row.frames.len() == MOST_FRAMES {
                row.frames.pop_front();
                row.dropped += 1;
            }
            row.frames.push_back(frame);
        }
    }

    fn open(&self, source: &Arc<Source>) -> Framer {
        let Source { key, robot, stage } = &**source;
        let row = Row {
            source: Arc::downgrade(source),
            label: json!({ "key": key, "robot": robot, "name": stage.robot.name.as_str() }),
            stage: stage.to_json().to_string(),
            frames: VecDeque::new(),
            dropped: 0,
        };
        self.rows().insert(*key, row);
        Framer::new(stage)
    }

    /// The list of feeds, and the frames of the feed `key` from the number `from` on. A page that
    /// gives no number has just chosen the feed, and gets its stage too.
    pub fn news(&self, key: Option<u64>, from: Option<usize>) -> String {
        let rows = self.rows();
        let feeds: Value = rows.values().map(|row| row.label.clone()).collect();
        let Some(row) = key.and_then(|key| rows.get(&key)) else {
            return format!(r#"{{"feeds":{feeds}}}"#);
        };
        let skipped = from.unwrap_or(0).saturating_sub(row.dropped).min(row.frames.len());
        let frames: Vec<&str> =
            row.frames.iter().skip(skipped).take(MOST_AT_ONCE).map(String::as_str).collect();
        let (next, frames) = (row.dropped + skipped + frames.len(), frames.join(","));
        let stage = if from.is_none() { &row.stage } else { "null" };
        format!(r#"{{"feeds":{feeds},"stage":{stage},"next":{next},"frames":[{frames}]}}"#)
    }
}
