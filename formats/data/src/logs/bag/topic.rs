//! What is known of a topic once all of its messages have been seen.

use sidestep_ros_messages::{Encoding, Kind, Message, Shape, Source, TfTopic};
use sidestep_types::Sonars;

use super::sorter::Meta;
use super::timing::{SECOND_NS, Span, Timing, seconds};

/// Dynamic transforms sort this much earlier, so that a scan can interpolate between two of them.
const TF_LEAD_NS: i64 = SECOND_NS / 10;

#[derive(Default)]
pub(super) struct Topic {
    pub name: String,
    pub kind: Kind,
    /// Whether it has static transforms.
    pub is_static: bool,
    /// Whether it has had any message.
    pub has_messages: bool,
    /// A sensor for each frame that its ranges have.
    pub sources: Vec<Source>,
    /// The child frame of its odometry.
    pub tracked: String,
    pub timing: Timing,
    /// The error of the first message that cannot be read.
    pub first_error: Option<String>,
    /// How many messages have no time at all, and are left out.
    pub timeless: u64,
    /// Its time span in each file that has it, with that file's index.
    pub spans: Vec<(usize, Option<Span>)>,
}

impl Topic {
    pub fn new(name: String, kind: Kind) -> Self {
        let is_static = kind == Kind::Transforms && TfTopic::named(&name).is_static();
        Self { name, kind, is_static, ..Self::default() }
    }

    pub fn has_ranges(&self) -> bool {
        Kind::RANGES.contains(&self.kind)
    }

    /// Whether a sensor's messages all have one time.
    pub fn has_frozen_time(&self) -> bool {
        self.timing.count > self.sources.len() as u64
            && self.timing.span.is_some_and(|span| span.length() == 0)
    }

    /// Formats the error of a message that cannot be read.
    pub fn fault(&self, time_ns: i64, cause: &str) -> String {
        format!("`{}` at {:.3}: {cause}", self.name, seconds(time_ns))
    }

    pub fn note(&mut self, message: &Message) {
        if let Message::Odometry(odometry) = message {
            odometry.tracked.clone_into(&mut self.tracked);
        } else if let Some((header, shape)) = message.header().zip(Shape::of(message)) {
            let is_its = |source: &Source| source.frame == header.frame;
            if self.sources.len() <= Sonars::MAX && !self.sources.iter().any(is_its) {
                self.sources.extend(Source::new(&self.name, header.frame, shape));
            }
            if let Some(source) = self.sources.iter_mut().find(|source| is_its(source)) {
                source.note(header.stamp.as_secs_f64(), shape.0);
            }
        }
    }

    pub fn add_time(&mut self, part: usize, time_ns: i64, stamp_ns: Option<i64>) {
        self.timing.add(time_ns, stamp_ns);
        if self.spans.last().is_none_or(|&(last, _)| last != part) {
            self.spans.push((part, None));
        }
        Span::cover(&mut self.spans.last_mut().expect("one was pushed").1, time_ns);
    }

    /// The sort metadata of one of its messages. `topic` is this topic's index.
    pub fn head(&self, topic: usize, encoding: Encoding, time_ns: i64, has_stamp: bool) -> Meta {
        let leads = self.kind == Kind::Transforms && has_stamp && !self.is_static;
        Meta {
            key: time_ns.saturating_sub(if leads { TF_LEAD_NS } else { 0 }),
            time_ns,
            topic,
            encoding,
        }
    }
}
