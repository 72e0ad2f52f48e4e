//! The ROS 2 messages of a recording.

pub(crate) mod schemas;
mod sectors;
mod topics;

use std::borrow::Cow;

use sidestep_ros_messages::Cdr;

use self::schemas::Schema;
pub(crate) use self::topics::Topics;

pub(crate) const STATIC_TRANSFORMS: &str = "/tf_static";

/// A serialised message, with its topic and its schema.
pub(crate) struct Message {
    pub topic: Cow<'static, str>,
    pub schema: &'static Schema,
    pub cdr: Vec<u8>,
}

impl Message {
    pub fn new(topic: impl Into<Cow<'static, str>>, schema: &'static Schema, cdr: Cdr) -> Self {
        Self { topic: topic.into(), schema, cdr: cdr.into_bytes() }
    }
}
