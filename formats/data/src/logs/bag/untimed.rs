//! Messages with no recorded time, which a recorder writes until it receives a simulator's clock.

use std::io;

use sidestep_ros_messages::{Encoding, Kind};

use super::sorter::{Meta, Sorter};
use super::timing::{MAX_LATENESS_NS, Span};
use super::topic::Topic;
use crate::logs::flow::Flow;

#[derive(Default)]
pub(super) struct Untimed {
    /// Each message's time is its own stamp, and its key is the latest stamp on any topic.
    sorter: Sorter,
    last_stamp_ns: i64,
}

impl Untimed {
    pub fn push(
        &mut self,
        topic: usize,
        encoding: Encoding,
        stamp_ns: Option<i64>,
        message: &[u8],
    ) -> io::Result<()> {
        self.last_stamp_ns = stamp_ns.unwrap_or(self.last_stamp_ns);
        let (key, time_ns) = (self.last_stamp_ns, stamp_ns.unwrap_or(0));
        self.sorter.push(Meta { key, time_ns, topic, encoding }, message)
    }

    /// Inserts each message into `timed` by its stamp. With no usable stamp, a transform or a
    /// command goes first, and a range or a pose is dropped unless the bag really begins at 0.
    pub fn place(self, topics: &mut [Topic], timed: &mut Sorter) -> Flow {
        let timings =
            || topics.iter().filter(|it| it.kind != Kind::Transforms).map(|it| &it.timing);
        let span = timings().filter_map(|timing| timing.span).reduce(Span::join);
        let steps =
            timings().map(|timing| timing.count).max().unwrap_or(0).saturating_sub(1).max(1);
        let period_ns = span.map_or(0, |span| span.length() / steps.cast_signed());
        let slack_ns = period_ns.saturating_add(MAX_LATENESS_NS);
        let is_near = |&time_ns: &i64| {
            span.is_none_or(|it| {
                (it.first - slack_ns..=it.last.saturating_add(slack_ns)).contains(&time_ns)
            })
        };
        let any_anchor = timings().filter_map(|timing| timing.anchor).min();
        let anchors: Vec<_> = topics.iter().map(|topic| topic.timing.anchor).collect();
        self.sorter.read(|Meta { key, time_ns: stamp_ns, topic: index, encoding }, message| {
            let (anchor, topic) = (anchors[index], &mut topics[index]);
            let delay_ns =
                anchor.or(any_anchor).map_or(0, |(time_ns, stamp_ns)| time_ns - stamp_ns);
            let by_stamp = (key > 0).then(|| key.saturating_add(delay_ns)).filter(is_near);
            let known = by_stamp.or(Some(0).filter(is_near));
            let time_ns = match topic.kind {
                Kind::Transforms => Some(by_stamp.filter(|_| !topic.is_static).unwrap_or(0)),
                Kind::Command { .. } => known.or(span.map(|span| span.first)),
                // A sensor has one reading for each stamp, so this duplicates its first timed one.
                _ if topic.sources.len() <= 1 && anchor.is_some_and(|it| it.1 == stamp_ns) => {
                    return Ok(());
                }
                _ => known,
            };
            let Some(time_ns) = time_ns else {
                topic.timeless += 1;
                return Ok(());
            };
            topic.timing.add(time_ns, (stamp_ns > 0).then_some(stamp_ns));
            Ok(timed.push(topic.head(index, encoding, time_ns, stamp_ns > 0), message)?)
        })
    }
}
