//! A subscription to one topic.

use sidestep_ros_messages::{Encoding, Kind, Message, decode};

use crate::bus::{Bus, Delivery, Reader};
use crate::graph::Graph;
use crate::{RosError, Topic};

pub(crate) struct Inlet {
    topic: Topic,
    /// The accepted types. With more than one, it subscribes once a publisher shows which to use.
    kinds: &'static [Kind],
    delivery: Delivery,
    reader: Option<(Kind, Reader)>,
    metres: Vec<f32>,
    is_heard: bool,
    has_warned: bool,
}

impl Inlet {
    pub fn new(topic: &Topic, kinds: &'static [Kind], delivery: Delivery) -> Self {
        let (topic, metres) = (topic.clone(), Vec::new());
        Self { topic, kinds, delivery, reader: None, metres, is_heard: false, has_warned: false }
    }

    /// Subscribes, unless it already has or the type is still unknown.
    pub fn open(&mut self, bus: &Bus, graph: &Graph) -> Result<(), RosError> {
        let only = self.kinds.first().copied().filter(|_| self.kinds.len() == 1);
        if self.reader.is_none()
            && let Some(kind) = only.or_else(|| graph.published(&self.topic, self.kinds))
        {
            self.reader = Some((kind, bus.reader(&self.topic, kind, self.delivery)?));
        }
        Ok(())
    }

    /// Calls `visit` with each received message. It warns once of messages that cannot be decoded.
    pub fn read(&mut self, mut visit: impl FnMut(Message)) {
        let Some((kind, reader)) = &self.reader else { return };
        for bytes in reader.take() {
            match decode(*kind, Encoding::Cdr, &bytes, &mut self.metres) {
                Ok(message) => {
                    self.is_heard = true;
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
        (!self.is_heard).then(|| graph.explain_silence(&self.topic, self.kinds))
    }
}
