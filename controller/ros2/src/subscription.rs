//! A subscription to one topic.

use sidestep_ros_messages::{Encoding, Kind, Message, decode};

use crate::dds::{Participant, Qos, Reader};
use crate::graph::Graph;
use crate::{RosError, Topic};

pub(crate) struct Subscription {
    topic: Topic,
    /// The accepted types. With more than one, it subscribes once a publisher shows which to use.
    kinds: &'static [Kind],
    qos: Qos,
    reader: Option<(Kind, Reader)>,
    metres: Vec<f32>,
    pub has_messages: bool,
    has_warned: bool,
}

impl Subscription {
    pub fn new(topic: &Topic, kinds: &'static [Kind], qos: Qos) -> Self {
        let (topic, metres) = (topic.clone(), Vec::new());
        Self { topic, kinds, qos, reader: None, metres, has_messages: false, has_warned: false }
    }

    /// Subscribes, unless it already has or the type is still unknown.
    pub fn open(&mut self, dds: &Participant, graph: &Graph) -> Result<(), RosError> {
        let only = self.kinds.first().copied().filter(|_| self.kinds.len() == 1);
        if self.reader.is_none()
            && let Some(kind) = only.or_else(|| graph.published(&self.topic, self.kinds))
        {
            self.reader = Some((kind, dds.reader(&self.topic, kind, self.qos)?));
        }
        Ok(())
    }

    /// Calls `visit` with each received message. It warns once of messages that cannot be decoded.
    pub fn read(&mut self, mut visit: impl FnMut(Message)) {
        let Some((kind, reader)) = &self.reader else { return };
        for bytes in reader.take() {
            match decode(*kind, Encoding::Cdr, &bytes, &mut self.metres) {
                Ok(message) => {
                    self.has_messages = true;
                    visit(message);
                }
                Err(cause) if !std::mem::replace(&mut self.has_warned, true) => {
                    log::warn!("a message on {} is skipped: {cause}", self.topic);
                }
                Err(_) => {}
            }
        }
    }

    /// Why no message has been received, if none has.
    pub fn explain_silence(&self, graph: &Graph) -> Option<String> {
        (!self.has_messages).then(|| graph.explain_silence(&self.topic, self.kinds))
    }
}
