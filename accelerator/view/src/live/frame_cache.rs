//! The latest frames of each robot, ready to be served, and how each robot and the whole run ended.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::Receiver;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::Instant;

use serde_json::{Value, json};

use crate::frame::FrameBuilder;
use crate::{Moment, Stage};

/// The maximum frames sent to a page that has just chosen a robot, and to one that has fallen
/// behind, which skips the older ones.
const MAX_FRAMES: usize = 1200;
const MAX_NEW_FRAMES: usize = 200;
/// This many robots are still listed after they have gone.
const MAX_GONE: usize = 8;

/// One feed. A robot that restarts or connects again has a new one.
pub(super) struct Source {
    key: u64,
    robot: u32,
    stage: Stage,
    /// Why its robot has gone, once it has.
    pub gone: OnceLock<String>,
}

impl Source {
    pub fn new(robot: u32, stage: Stage) -> Arc<Self> {
        static KEYS: AtomicU64 = AtomicU64::new(0);
        let key = KEYS.fetch_add(1, Ordering::Relaxed);
        Arc::new(Self { key, robot, stage, gone: OnceLock::new() })
    }
}

/// What the cache is filled from.
pub(super) enum Input {
    /// A moment, and when it was queued.
    Moment(Arc<Source>, Box<Moment>, Instant),
    /// How the run ended.
    Ending(String),
}

/// One feed's JSON.
struct Row {
    source: Arc<Source>,
    stage: String,
    frames: VecDeque<String>,
    /// How many older frames have been dropped.
    dropped: usize,
    /// When the newest frame's moment was queued.
    heard: Instant,
}

#[derive(Default)]
struct Contents {
    rows: BTreeMap<u64, Row>,
    ending: Option<String>,
    /// When a page last polled, and whether the reply had the ending.
    last_poll: Option<(Instant, bool)>,
}

#[derive(Default)]
pub(super) struct FrameCache(Mutex<Contents>);

impl FrameCache {
    fn contents(&self) -> MutexGuard<'_, Contents> {
        self.0.lock().expect("nothing panics while it holds the cache")
    }

    /// Makes a frame of each moment that comes.
    pub fn fill(&self, inputs: Receiver<Input>) {
        let mut builders: BTreeMap<u64, FrameBuilder> = BTreeMap::new();
        for input in inputs {
            let (source, moment, heard) = match input {
                Input::Moment(source, moment, heard) => (source, moment, heard),
                Input::Ending(ending) => {
                    self.contents().ending = Some(ending);
                    continue;
                }
            };
            let is_new = !builders.contains_key(&source.key);
            let stage = is_new.then(|| source.stage.to_json().to_string());
            let builder =
                builders.entry(source.key).or_insert_with(|| FrameBuilder::new(&source.stage));
            let frame = serde_json::to_string(&builder.frame(&moment)).expect("a frame is JSON");

            let rows = &mut self.contents().rows;
            if let Some(stage) = stage {
                make_room(rows, source.robot);
                let (source, frames) = (source.clone(), VecDeque::new());
                rows.insert(source.key, Row { source, stage, frames, dropped: 0, heard });
                builders.retain(|key, _| rows.contains_key(key));
            }
            rows.get_mut(&source.key).expect("each framer has a row").push(frame, heard);
        }
    }

    /// When a page last polled, and whether the reply had the ending.
    pub fn last_poll(&self) -> Option<(Instant, bool)> {
        self.contents().last_poll
    }

    /// The list of feeds, and the frames of the feed `key` from the number `from` on. A page that
    /// gives no number has just chosen the feed, and gets its stage too.
    pub fn news(&self, now_ms: u64, key: Option<u64>, from: Option<usize>) -> String {
        let Contents { rows, ending, last_poll } = &mut *self.contents();
        *last_poll = Some((Instant::now(), ending.is_some()));
        let (feeds, ending) = (rows.values().map(Row::label).collect::<Value>(), json!(ending));
        let head = format!(r#""now_ms":{now_ms},"ending":{ending},"feeds":{feeds}"#);
        let Some(row) = key.and_then(|key| rows.get(&key)) else {
            return format!("{{{head}}}");
        };
        let next = row.dropped + row.frames.len();
        let count = from.map_or(MAX_FRAMES, |from| next.saturating_sub(from).min(MAX_NEW_FRAMES));
        let frames = row.frames.range(row.frames.len().saturating_sub(count)..);
        let frames = frames.map(String::as_str).collect::<Vec<_>>().join(",");
        let stage = if from.is_none() { &row.stage } else { "null" };
        format!(r#"{{{head},"stage":{stage},"next":{next},"frames":[{frames}]}}"#)
    }
}

/// Removes the previous feed of `robot`, and the oldest of the gone robots beyond [`MAX_GONE`].
fn make_room(rows: &mut BTreeMap<u64, Row>, robot: u32) {
    rows.retain(|_, row| row.source.robot != robot);
    let gone = rows.values().filter(|row| row.source.gone.get().is_some());
    let keys: Vec<u64> = gone.rev().skip(MAX_GONE).map(|row| row.source.key).collect();
    rows.retain(|key, _| !keys.contains(key));
}

impl Row {
    fn push(&mut self, frame: String, heard: Instant) {
        if self.frames.len() == MAX_FRAMES {
            self.frames.pop_front();
            self.dropped += 1;
        }
        self.frames.push_back(frame);
        self.heard = heard;
    }

    fn label(&self) -> Value {
        let Source { key, robot, stage, gone } = &*self.source;
        json!({
            "key": key,
            "robot": robot,
            "name": stage.robot.name.as_str(),
            "gone": gone.get(),
            "age_ms": self.heard.elapsed().as_millis() as u64,
        })
    }
}
