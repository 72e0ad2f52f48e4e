//! The ROS messages of a bag that a replay needs.

use std::io::Read;

pub(super) use sidestep_ros_messages::Encoding;
use sidestep_ros_messages::{Message as RosMessage, decode};

use super::message::{Flow, Kind, Message, Place, Sink, Topic};
use super::records::RECORD_BYTES;

const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];

/// The kind of the messages whose type has this name, if a replay reads them.
pub(super) fn kind_of(type_name: &[u8]) -> Option<Kind> {
    let kind = Kind::named(str::from_utf8(type_name).ok()?);
    kind.filter(|kind| !matches!(kind, Kind::Goal | Kind::Clock))
}

/// Room that is used again for each message.
#[derive(Default)]
pub(super) struct Decoder {
    unpacked: Vec<u8>,
    metres: Vec<f32>,
}

impl Decoder {
    /// Hands `sink` the message in `bytes`, or its fault.
    pub fn deliver(
        &mut self,
        topic: &Topic,
        time_ns: u64,
        encoding: Encoding,
        bytes: &[u8],
        sink: &mut dyn Sink,
    ) -> Flow {
        let time_s = time_ns as f64 / 1e9;
        match self.decode(topic.kind, encoding, bytes) {
            Ok(message) => return sink.take(topic, time_s, message),
            Err(cause) => sink.skip(topic, format!("`{}` at {time_s:.3}: {cause}", topic.name)),
        }
        Ok(())
    }

    fn decode<'a>(
        &'a mut self,
        kind: Kind,
        encoding: Encoding,
        mut bytes: &'a [u8],
    ) -> Result<Message<'a>, &'static str> {
        // rosbag2 can compress each message by itself.
        if encoding == Encoding::Cdr && bytes.starts_with(&ZSTD_MAGIC) {
            self.unpacked.clear();
            zstd::Decoder::with_buffer(bytes)
                .and_then(|zstd| zstd.take(RECORD_BYTES).read_to_end(&mut self.unpacked))
                .map_err(|_| "its compression is damaged")?;
            bytes = &self.unpacked;
        }
        Ok(match decode(kind, encoding, bytes, &mut self.metres)? {
            RosMessage::Scan { header, first_rad, step_rad, reach, metres, .. } => {
                let place = Place::Frame(header.frame);
                Message::Scan { place, first_rad, step_rad, reach, metres }
            }
            RosMessage::Echo { header, cone_rad, reach, metres } => {
                Message::Echo { frame: header.frame, cone_rad, reach, metres }
            }
            RosMessage::Odometry { body_frame, pose, twist, .. } => {
                Message::Odometry { body_frame, pose, twist: Some(twist) }
            }
            RosMessage::Command(twist) => Message::Command(twist),
            RosMessage::Transforms(transforms) => Message::Transforms(transforms),
            RosMessage::Goal { .. } | RosMessage::Clock(_) => return Err("a replay cannot use it"),
        })
    }
}
